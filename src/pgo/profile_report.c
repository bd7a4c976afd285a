#include "pgo/profile_report.h"

#include <math.h>
#include <unistd.h>

#include "analyze/names.h"
#include "base/sort.h"
#include "pgo/overlap.h"

static hl_value whole(hl_fixed number)
{
    return hl_exact(number * HL_FIXED_ONE);
}

static const char *figure(hl_document *document, hl_fixed number)
{
    return hl_document_figure(document, whole(number), HL_AS_NUMBER);
}

static void add_summary(hl_document *document, const char *subject,
                        const hl_counts_summary *summary)
{
    double reached = hl_fixed_share(summary->reached, summary->functions);
    hl_document_field(document, "functions", hl_count(summary->functions));
    hl_document_field(document, "reached", hl_count(summary->reached));
    hl_document_field(document, "reached_share", hl_real(reached));
    hl_document_field(document, "counters", hl_count(summary->counters));
    hl_document_field(document, "counters_reached", hl_count(summary->counters_reached));
    hl_document_field(document, "context_sensitive", hl_count(summary->context_sensitive));
    hl_document_field(document, "total", whole(summary->total));
    hl_say(
        document,
        "%s: %s of %s functions reached (%s), and %s of their counters. The counts add up to %s.",
        subject, figure(document, summary->reached), figure(document, summary->functions),
        hl_document_percent(document, reached),
        hl_document_percent(document, hl_fixed_share(summary->counters_reached, summary->counters)),
        figure(document, summary->total));
}

static hl_table *add_parts(hl_document *document, const hl_contributions *parts)
{
    hl_fixed total =
        HL_SUM(hl_fixed, i, parts->len, parts->at[i].summary.total * parts->at[i].weight);
    hl_say_heading(document, "What each workload adds");
    hl_table *table = hl_add_table(document, "workloads");
    HL_EACH (const hl_contribution, part, *parts)
        HL_ADD_ROW(
            table,
            {"share", hl_real(hl_fixed_share(part->summary.total * part->weight, total)),
             "share of counts", HL_AS_PERCENT},
            {"weight", hl_count(part->weight), "weight", HL_AS_NUMBER},
            {"total", whole(part->summary.total), NULL, HL_AS_NUMBER},
            {"reached", hl_count(part->summary.reached), "functions reached", HL_AS_NUMBER},
            {"own_functions", hl_count(part->own_functions), "only by it", HL_AS_NUMBER},
            {"own_counters", hl_count(part->own_counters), "counters only it reached",
             HL_AS_NUMBER},
            {"attempts", part->attempts ? hl_count(part->attempts) : HL_NULL, NULL, HL_AS_NUMBER},
            {"name", hl_text_of(part->name), "workload", HL_AS_TEXT});
    return table;
}

void hl_report_training(hl_document *document, const hl_training_plan *plan,
                        const hl_training_result *result)
{
    if (result->parts.len == 0) {
        hl_document_field(document, "work_dir", hl_text(hl_str_of(plan->executor.folder)));
        hl_say(document,
               "Shard %zu of %zu is done. Gather every shard's %s in one place, and run "
               "the same command with --merge in place of --shard.",
               plan->executor.shard.number, plan->executor.shard.count, plan->executor.folder);
        return;
    }
    hl_document_field(document, "profile", hl_text_of(plan->output));
    hl_document_field(document, "tool", hl_text_of(result->tool));
    hl_document_field(document, "order_file", hl_text_of(plan->order_file));
    add_summary(document, plan->output, &result->summary);
    add_parts(document, &result->parts);
    if (plan->order_file)
        hl_say(document,
               "%s orders %s functions. It takes effect only with -ffunction-sections, "
               "and lld's --symbol-ordering-file.",
               plan->order_file, figure(document, result->ordered_functions));
}

/* A static function's name starts with its file, and a semicolon or, before LLVM 17, a colon. */
static hl_value name_of(hl_document *document, hl_str name, const hl_profile_view *view)
{
    size_t end = hl_str_find_byte(name, ';');
    if (end == HL_NOWHERE)
        end = hl_str_find(name, HL_S(":_Z"));
    size_t start = end == HL_NOWHERE ? 0 : end + 1;
    HL_AUTO(hl_namer) namer = {view->full_names ? HL_NAMES_FULL : HL_NAMES_SHORT};
    HL_AUTO(hl_buf) text = {0};
    hl_buf_add(&text, hl_str_slice(name, 0, start));
    hl_namer_spell(&namer, hl_str_from(name, start), true, false, &text);
    return hl_text(hl_str_copy(&document->arena, hl_buf_str(&text)));
}

static int hottest_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_counted_function *functions = context;
    int order = HL_COMPARE(functions[b].total, functions[a].total);
    return order ? order : hl_str_compare(functions[a].name, functions[b].name);
}

static void add_functions(hl_document *document, const hl_counts *counts, hl_fixed total,
                          const hl_profile_view *view)
{
    static const hl_column columns[] = {
        {"share", "share of counts", HL_AS_PERCENT},
        {"total", "sum of counts", HL_AS_NUMBER},
        {"max", "largest count", HL_AS_NUMBER},
        {"counters_reached", "counters reached", HL_AS_NUMBER},
        {"counters", "counters in all", HL_AS_NUMBER},
        {"name", "function", HL_AS_TEXT},
    };
    hl_say_heading(document, "Hottest functions");
    hl_table *table = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    HL_AUTOFREE uint32_t *order =
        hl_sorted_ids(counts->functions.len, hottest_first, counts->functions.at);
    bool in_context = hl_counts_are_all_in_context(counts);
    for (size_t i = 0;
         i < counts->functions.len && (!view->top || hl_table_rows(table) < view->top); i++) {
        const hl_counted_function *function = &counts->functions.at[order[i]];
        uint64_t max = 0;
        size_t reached = 0;
        for (size_t k = function->first; k < function->first + function->count; k++) {
            max = HL_MAX(max, counts->counters.at[k]);
            reached += counts->counters.at[k] > 0;
        }
        if (reached && function->is_context_sensitive == in_context)
            hl_table_add_row(table, (hl_value[]){hl_real(hl_fixed_share(function->total, total)),
                                                 whole(function->total), hl_count(max),
                                                 hl_count(reached), hl_count(function->count),
                                                 name_of(document, function->name, view)});
    }
    if (counts->header.format == HL_COUNTS_GCDA)
        hl_say(document, "gcc's profiles give a function only as its object file and a number.");
}

static void add_recorded_parts(hl_document *document, const char *path,
                               const hl_counts_summary *summary, const hl_observer *observer)
{
    const char *record = hl_parts_path(&document->arena, path);
    HL_AUTOFREE hl_contributions parts = {0};
    hl_error fault;
    if (access(record, F_OK) != 0)
        return;
    if (hl_parts_load(record, summary, &document->arena, &parts, &fault))
        add_parts(document, &parts);
    else
        hl_notify(observer, HL_NOTICE_DAMAGE, "%s, so the workloads are not shown", fault.message);
}

static int furthest_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_overlap_row *rows = context;
    int order = HL_COMPARE(fabs(rows[b].shares[0] - rows[b].shares[1]),
                           fabs(rows[a].shares[0] - rows[a].shares[1]));
    return order ? order : hl_str_compare(rows[a].name, rows[b].name);
}

static void add_overlap(hl_document *document, const char *const *paths, const hl_counts *sides,
                        const hl_profile_view *view)
{
    static const hl_column columns[] = {
        {"base", "share of the first", HL_AS_PERCENT},
        {"new", "share of the second", HL_AS_PERCENT},
        {"name", "function", HL_AS_TEXT},
    };
    hl_overlap result = hl_overlap_of(&sides[0], &sides[1]);
    hl_document_field(document, "overlap", hl_real(result.overlap));
    hl_document_field(document, "reached_in_both", hl_count(result.reached_in_both));
    hl_document_field(document, "reshaped", hl_count(result.reshaped));
    hl_say(document,
           "The profiles overlap by %s. Functions reached: %s in both, %s only in %s, and "
           "%s only in %s.",
           hl_document_percent(document, result.overlap), figure(document, result.reached_in_both),
           figure(document, result.reached_only[0]), paths[0],
           figure(document, result.reached_only[1]), paths[1]);
    hl_say_heading(document, "Where they differ most");
    hl_table *table = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(result.rows.len, furthest_first, result.rows.at);
    for (size_t i = 0; i < result.rows.len && (!view->top || i < view->top); i++) {
        const hl_overlap_row *row = &result.rows.at[order[i]];
        hl_table_add_row(table, (hl_value[]){hl_real(row->shares[0]), hl_real(row->shares[1]),
                                             name_of(document, row->name, view)});
    }
    free(result.rows.at);
}

static bool read_part(const char *path, const hl_profile_view *view, hl_counts *counts,
                      hl_contributions *parts, hl_error *err)
{
    if (!hl_counts_read(path, view->tool, counts, err))
        return false;
    HL_PUSH(*parts, (hl_contribution){path, 1, .summary = hl_counts_summarise(counts)});
    return hl_counts_require_use(&HL_LAST(*parts).summary, path, err);
}

static bool report_one(hl_document *document, const char *path, const hl_profile_view *view,
                       hl_error *err)
{
    HL_AUTO(hl_counts) counts = {0};
    HL_AUTOFREE hl_contributions parts = {0};
    bool ok = read_part(path, view, &counts, &parts, err);
    if (ok) {
        const hl_counts_summary *summary = &parts.at->summary;
        add_summary(document, path, summary);
        if (counts.header.format == HL_COUNTS_RAW)
            hl_say(document, "This is a raw profile, which a compiler can use only after "
                             "`llvm-profdata merge`.");
        add_functions(document, &counts, summary->total, view);
        add_recorded_parts(document, path, summary, view->observer);
    }
    return ok;
}

static bool report_several(hl_document *document, const char *const *paths, size_t count,
                           const hl_profile_view *view, hl_error *err)
{
    hl_counts last[2] = {0};
    HL_AUTO(hl_counts_sum) sum = {0};
    HL_AUTOFREE hl_contributions parts = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        hl_counts_free(&last[i % 2]);
        ok = read_part(paths[i], view, &last[i % 2], &parts, err);
        if (ok)
            hl_counts_sum_add(&sum, &last[i % 2], i);
    }
    if (ok) {
        hl_counts_summary summary = hl_counts_summarise(&sum.counts);
        hl_counts_sum_attribute(&sum, parts.at);
        add_summary(document, "Together", &summary);
        if (count == 2)
            add_overlap(document, paths, last, view);
        else
            add_functions(document, &sum.counts, summary.total, view);
        add_parts(document, &parts);
    }
    if (ok && sum.reshaped)
        hl_notify(view->observer, HL_NOTICE_DAMAGE,
                  "the profiles are from different builds, so one is stale: the control flow "
                  "differs in %zu of the functions, such as %.*s; train again",
                  sum.reshaped, HL_STR_ARG(sum.first_reshaped));
    hl_counts_free(&last[0]);
    hl_counts_free(&last[1]);
    return ok;
}

bool hl_report_profiles(hl_document *document, const char *const *paths, size_t count,
                        const hl_profile_view *view, hl_error *err)
{
    return count == 1 ? report_one(document, paths[0], view, err)
                      : report_several(document, paths, count, view, err);
}
