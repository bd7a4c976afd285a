/* What `show` says of the ranks of a distributed job. */
#include "present/trace/sections.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/trace/ranks/ranks.h"
#include "base/sort.h"

enum { RANKS_SHOWN = 8, SPANS_SHOWN = 5, NUMBERS_LISTED = 8 };

typedef struct {
    hl_document *document;
    const hl_ranks *ranks;
    double divisor;  /* People see the mean step, or without steps the whole. */
    const char *per; /* " a step", or empty. */
    const hl_view_options *view;
} section;

static hl_str name_to_show(const section *s, hl_str name)
{
    return name.len && hl_view_removes_name(s->view, name) ? HL_LEFT_OUT_NAME : name;
}

static hl_value us_of(double ns)
{
    return hl_us_of_ns((hl_fixed)round(ns));
}

static hl_value shown(const section *s, double ns)
{
    return us_of(ns / s->divisor);
}

static const char *time_text(const section *s, double ns)
{
    return hl_document_figure(s->document, shown(s, ns), HL_AS_US);
}

static const char *share_text(const section *s, double ns)
{
    return hl_document_percent(s->document, ns / HL_MAX(s->ranks->duration, 1));
}

static void add_overview(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    HL_ADD_OBJECT(s->document, "collectives", {"ranks", hl_count(ranks->all.len)},
                  {"world_size", ranks->world_size ? hl_count(ranks->world_size) : HL_NULL},
                  {"matched", hl_count(ranks->matched.len)},
                  {"unmatched_spans", hl_count(ranks->unmatched_parts)},
                  {"steps", ranks->by_step ? hl_count(ranks->steps) : HL_NULL},
                  {"duration_us", us_of(ranks->duration)},
                  {"wait_us", ranks->matched.len ? us_of(ranks->others_wait) : HL_NULL});
    HL_AUTO(hl_buf) text = {0};
    hl_buf_printf(&text, "Ranks: %zu", ranks->all.len);
    if (ranks->world_size > ranks->all.len)
        hl_buf_printf(&text, " of %" PRIu64, ranks->world_size);
    if (ranks->matched.len)
        hl_buf_printf(&text, ", with %zu collective%s in ", ranks->matched.len,
                      hl_plural(ranks->matched.len));
    if (ranks->matched.len && ranks->by_step)
        hl_buf_printf(&text, "%zu step%s of ", ranks->steps, hl_plural(ranks->steps));
    if (ranks->matched.len)
        hl_buf_add_text(&text, time_text(s, ranks->duration));
    hl_say_heading(s->document, "%s", hl_buf_cstr(&text));
}

static void explain_no_figures(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    const char *cause = ranks->trace->dialect->no_collectives;
    if (ranks->repeated_rank != HL_NONE)
        cause = hl_cstr_printf(&s->document->arena,
                               "rank %" PRIu32 " has the same steps twice. Give one run's traces",
                               ranks->repeated_rank);
    else if (ranks->unmatched_parts)
        cause = "their collectives do not match up. Check that the traces are of the same steps "
                "of one run";
    hl_say(s->document, "hotlap cannot look for a straggler: %s.", cause);
}

static void add_longest_wait(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    const hl_wait *wait = &ranks->longest_wait;
    if (wait->to == wait->from)
        return;
    const hl_rank_part *part = &ranks->parts.at[ranks->matched.at[wait->collective].first];
    uint32_t culprit = ranks->all.at[wait->culprit].number;
    hl_str name = name_to_show(s, ranks->series.at[part->series].name);
    HL_ADD_OBJECT(s->document, "longest_wait", {"rank", hl_count(culprit)},
                  {"wait_us", hl_us_of_ns(wait->to - wait->from)},
                  {"start_us", hl_us_of_ns(wait->from - ranks->trace->origin)},
                  {"step", ranks->by_step ? hl_count(part->step_number) : HL_NULL},
                  {"name", hl_text(name)});
    if (ranks->straggler == HL_NONE)
        hl_say(s->document,
               "The longest single wait is %s: the others wait for rank %" PRIu32
               " in %s, starting at %s.",
               hl_document_duration(s->document, wait->to - wait->from), culprit, name.ptr,
               hl_document_duration(s->document, wait->from - ranks->trace->origin));
}

static void say_none_straggles(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    double lead = 0;
    for (size_t i = 0; i < ranks->all.len; i++)
        lead = HL_MAX(lead, ranks->all.at[i].lead);
    hl_say(s->document,
           "No rank is a straggler: %s. Each waits %s%s for the others, %s of its time.",
           lead < HL_LEAST_STRAGGLE * ranks->duration
               ? "none is behind the rest by as much as 5% of the time"
               : "the differences between them could be chance",
           time_text(s, ranks->others_wait), s->per, share_text(s, ranks->others_wait));
}

static bool straggles_too(const hl_ranks *ranks, size_t index)
{
    return ranks->all.at[index].straggles && index != ranks->straggler;
}

static bool is_unmeasured(const hl_ranks *ranks, size_t index)
{
    return ranks->all.at[index].island == HL_NONE;
}

static void list_ranks(const section *s, const char *lead, bool (*wanted)(const hl_ranks *, size_t))
{
    HL_AUTO(hl_buf) list = {0};
    size_t count = 0;
    for (size_t i = 0; i < s->ranks->all.len; i++)
        if (wanted(s->ranks, i) && count++ < NUMBERS_LISTED)
            hl_buf_printf(&list, "%s%" PRIu32, list.len ? ", " : "", s->ranks->all.at[i].number);
    if (count > NUMBERS_LISTED)
        hl_buf_printf(&list, " and %zu more", count - NUMBERS_LISTED);
    if (count)
        hl_say_item(s->document, "%s: rank%s %s.", lead, hl_plural(count), hl_buf_cstr(&list));
}

static void add_straggler(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    const hl_rank_figures *rank = &ranks->all.at[ranks->straggler];
    bool confirmed = ranks->steps >= HL_FEWEST_STEPS_TO_CONFIRM;
    HL_ADD_OBJECT(s->document, "straggler", {"rank", hl_count(rank->number)},
                  {"behind_us", us_of(rank->lead)}, {"others_wait_us", us_of(ranks->others_wait)},
                  {"others_wait_share", hl_real(ranks->others_wait / ranks->duration)},
                  {"confirmed", hl_bool(confirmed)});
    hl_str how_often = ranks->by_step
                           ? hl_str_printf(&s->document->arena, ", and late in %zu of %zu steps",
                                           rank->late_steps, ranks->steps)
                           : HL_S("");
    hl_say(s->document,
           "Rank %" PRIu32 " is the straggler: it is %s%s behind the others%s. They each "
           "wait %s%s in collectives, %s of their time.",
           rank->number, time_text(s, rank->lead), s->per, how_often.ptr,
           time_text(s, ranks->others_wait), s->per, share_text(s, ranks->others_wait));
    list_ranks(s, "Also straggling", straggles_too);
    if (!confirmed)
        hl_say_item(s->document,
                    "The recording is too short to rule out chance; take at least %d steps.",
                    HL_FEWEST_STEPS_TO_CONFIRM);
}

static void add_caveats(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    if (ranks->world_size > ranks->all.len)
        hl_say_item(s->document,
                    "Ranks whose traces are missing: %" PRIu64
                    ". One of them may be later still; waiting for it is not counted.",
                    ranks->world_size - ranks->all.len);
    if (ranks->unmatched_parts)
        hl_say_item(s->document,
                    "Spans of collectives that do not match the other ranks', and are left "
                    "out: %zu.",
                    ranks->unmatched_parts);
    list_ranks(s, "In no matched collective", is_unmeasured);
}

static int most_behind_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_rank_figures *all = context;
    return HL_COMPARE(all[b].lead, all[a].lead);
}

static hl_value file_of(const hl_ranks *ranks, const hl_rank_figures *rank)
{
    return hl_text(hl_trace_text(ranks->trace, ranks->trace->inputs.at[rank->input]));
}

static void add_rank_data(const section *s)
{
    static const hl_column columns[] = {{"rank"},       {"file"},           {"collective_us"},
                                        {"wait_us"},    {"caused_wait_us"}, {"behind_us"},
                                        {"late_steps"}, {"straggles"},      {"clock_shift_us"}};
    hl_table *table = hl_document_table(s->document, "ranks", columns, HL_COUNT(columns));
    HL_EACH (const hl_rank_figures, rank, s->ranks->all) {
        hl_value cells[] = {
            hl_count(rank->number),
            file_of(s->ranks, rank),
            hl_us_of_ns(rank->in_collectives),
            hl_us_of_ns(rank->waited),
            us_of(rank->caused),
            us_of(rank->lead),
            s->ranks->by_step ? hl_count(rank->late_steps) : HL_NULL,
            hl_bool(rank->straggles),
            hl_us_of_ns(rank->moved + rank->shift),
        };
        for (size_t k = 2; k < HL_COUNT(cells) && rank->island == HL_NONE; k++)
            cells[k] = HL_NULL;
        hl_table_add_row(table, cells);
    }
}

static void add_rank_table(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    hl_say_heading(s->document, "Each rank%s, the furthest behind first",
                   ranks->by_step ? " in the mean step" : "");
    hl_table *table = hl_add_table(s->document, NULL);
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(ranks->all.len, most_behind_first, ranks->all.at);
    size_t measured = 0;
    for (size_t i = 0; i < ranks->all.len; i++) {
        const hl_rank_figures *rank = &ranks->all.at[order[i]];
        if (rank->island == HL_NONE || measured++ >= RANKS_SHOWN)
            continue;
        HL_ADD_ROW(table, {NULL, hl_count(rank->number), "Rank", HL_AS_DIGITS},
                   {NULL, shown(s, (double)rank->in_collectives), "In collectives", HL_AS_US},
                   {NULL, shown(s, (double)rank->waited), "Of that, waiting", HL_AS_US},
                   {NULL, hl_real(hl_fixed_share(rank->waited, rank->active)), "% of its time",
                    HL_AS_PERCENT},
                   {NULL, shown(s, rank->caused), "Delay to others", HL_AS_US},
                   {NULL, file_of(ranks, rank), "File"});
    }
    if (measured > RANKS_SHOWN)
        hl_say(s->document, "--json lists the %zu other ranks too.", measured - RANKS_SHOWN);
}

static void add_excess(const section *s)
{
    const hl_ranks *ranks = s->ranks;
    hl_document *document = s->document;
    hl_say_heading(document, "Where rank %" PRIu32 " loses time%s",
                   ranks->all.at[ranks->straggler].number,
                   ranks->by_step ? ", in the mean step" : "");
    if (ranks->excess.len == 0)
        hl_say(document, "No span takes it notably longer than the others. The time may go between "
                         "spans, or to many small ones; compare it with `hotlap diff`.");
    hl_table *all = hl_add_table(document, "straggler_spans");
    hl_table *table = hl_add_table(document, NULL);
    hl_str in_step =
        hl_str_printf(&document->arena, "%s (in no other span)", ranks->trace->dialect->step_name);
    for (size_t i = 0; i < ranks->excess.len; i++) {
        const hl_rank_excess *row = &ranks->excess.at[i];
        hl_value name = hl_text(name_to_show(s, row->name.len ? row->name : in_step));
        hl_value within = hl_text_or_null(name_to_show(s, row->within));
        HL_ADD_ROW(all, {"name", name}, {"within", within},
                   {"excess_us", us_of(row->own - row->typical)}, {"self_us", us_of(row->own)},
                   {"others_self_us", us_of(row->typical)});
        if (i < SPANS_SHOWN)
            HL_ADD_ROW(table, {NULL, shown(s, row->own - row->typical), "Extra", HL_AS_US},
                       {NULL, shown(s, row->own), "This rank", HL_AS_US},
                       {NULL, shown(s, row->typical), "Other ranks", HL_AS_US},
                       {NULL, name, "Span"}, {NULL, within, "Within"});
    }
}

static void add_section(hl_document *document, const hl_ranks *ranks, const hl_view_options *view)
{
    bool per_step = ranks->by_step && ranks->steps;
    section s = {document, ranks, per_step ? (double)ranks->steps : 1, per_step ? " a step" : "",
                 view};
    add_overview(&s);
    if (ranks->straggler == HL_NONE)
        hl_document_field(document, "straggler", HL_NULL);
    add_rank_data(&s);
    if (ranks->matched.len == 0) {
        explain_no_figures(&s);
        return;
    }
    if (ranks->straggler == HL_NONE)
        say_none_straggles(&s);
    else
        add_straggler(&s);
    add_longest_wait(&s);
    add_caveats(&s);
    add_rank_table(&s);
    if (ranks->straggler != HL_NONE)
        add_excess(&s);
}

bool hl_summarise_ranks(hl_document *document, const hl_trace *trace, const hl_span_scope *scope)
{
    HL_AUTO(hl_ranks) ranks = hl_measure_ranks(trace, scope);
    bool several = ranks.all.len > 1;
    if (several)
        add_section(document, &ranks, scope->view);
    else if (ranks.all.len && ranks.world_size > 1)
        hl_say(document,
               "This is rank %" PRIu32 " of %" PRIu64
               "; give the other ranks' traces with it to find a straggler.",
               ranks.all.at->number, ranks.world_size);
    return several;
}
