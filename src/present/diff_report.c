#include "present/diff_report.h"

#include <math.h>

#include "model/units.h"
#include "present/gate_report.h"
#include "present/profile/tables.h"

hl_str hl_describe_change(hl_arena *arena, double change)
{
    if (!isfinite(change))
        return isnan(change) ? HL_S("-") : HL_S("from 0");
    if (fabs(change) < 0.0005)
        return HL_S("0.0%");
    return hl_str_printf(arena, change < 10 ? "%+.1f%%" : "%+.0f%%", 100 * change);
}

static hl_str describe_interval(hl_arena *arena, hl_change change)
{
    return hl_str_printf(arena, "%s to %s", hl_describe_change(arena, change.low).ptr,
                         hl_describe_change(arena, change.high).ptr);
}

static bool has_interval(hl_change change)
{
    return isfinite(change.low) && isfinite(change.high);
}

/* As for an exact count, whose interval would only repeat the change twice. */
static bool is_point(hl_arena *arena, hl_change change)
{
    return hl_str_eq(hl_describe_change(arena, change.low), hl_describe_change(arena, change.high));
}

const char *hl_describe_change_and_interval(hl_arena *arena, hl_change change)
{
    const char *size = hl_describe_change(arena, change.change).ptr;
    if (!has_interval(change))
        return hl_cstr_printf(arena, "%s (no interval)", size);
    if (is_point(arena, change))
        return size;
    return hl_cstr_printf(arena, "%s (95%% interval %s)", size,
                          describe_interval(arena, change).ptr);
}

hl_str hl_describe_verdict(hl_arena *arena, const hl_diff *diff)
{
    size_t moved = hl_count_significant(&diff->rows, 0);
    const char *verdict = hl_verdict_name(diff->verdict);
    if (diff->normalized && moved)
        return hl_str_printf(arena, "%zu share%s moved significantly", moved, hl_plural(moved));
    if (diff->normalized)
        return hl_str_printf(arena, "%s: no share moved significantly", verdict);
    return hl_str_printf(arena, "%s: %s", verdict,
                         hl_describe_change_and_interval(arena, diff->change));
}

/* Means have fractions that people need only in small numbers. */
static void format_count(hl_buf *out, double count)
{
    if (fabs(count) >= 1000 && fabs(count) < 1e25)
        hl_format_grouped(out, (hl_fixed)round(count) * HL_FIXED_ONE);
    else
        hl_format_for_people(out, hl_real(count), HL_AS_NUMBER);
}

void hl_format_diff_weight(hl_buf *out, const hl_diff *diff, double weight)
{
    hl_style style = diff->normalized ? HL_AS_PERCENT : hl_style_of_unit(diff->unit);
    double seconds = weight * hl_seconds_in(diff->unit);
    if (style == HL_AS_NUMBER && !isnan(seconds))
        hl_format_for_people(out, hl_real(seconds), HL_AS_SECONDS);
    else if (style == HL_AS_NUMBER)
        format_count(out, weight);
    else
        hl_format_for_people(out, hl_real(weight), style);
}

hl_str hl_describe_diff_weight(hl_arena *arena, const hl_diff *diff, double weight, bool with_sign)
{
    hl_buf text = {0};
    if (with_sign && fabs(weight) > 0)
        hl_buf_add_byte(&text, weight > 0 ? '+' : '-');
    hl_format_diff_weight(&text, diff, with_sign ? fabs(weight) : weight);
    return hl_str_from_buf(arena, &text);
}

static hl_str describe_counts(hl_arena *arena, const hl_diff *diff, const hl_diff_row *row)
{
    hl_buf text = {0};
    format_count(&text, row->counts[HL_BASE]);
    if (row->counts[HL_BASE] != row->counts[HL_NEW_SIDE]) {
        hl_buf_add_text(&text, diff->kind == HL_DIFF_OF_RUNS ? ", " : " → ");
        format_count(&text, row->counts[HL_NEW_SIDE]);
    }
    return hl_str_from_buf(arena, &text);
}

static hl_str cause_of(const hl_diff_row *row)
{
    static const char *const causes[3][3] = {
        {"fewer, faster calls", "fewer calls", "fewer, slower calls"},
        {"faster calls", "", "slower calls"},
        {"more, faster calls", "more calls", "more, slower calls"},
    };
    return hl_str_of(causes[row->calls_moved + 1][row->cost_moved + 1]);
}

static const char *const presences[] = {"both", "new", "vanished"};

static bool knows_calls(const hl_diff *diff)
{
    if (diff->kind == HL_DIFF_OF_PROFILES)
        return diff->counts_calls && !diff->by_path;
    return diff->kind != HL_DIFF_OF_RUNS;
}

/* For programs, with every figure unrounded. */
static void add_data(hl_document *document, const hl_diff *diff, const char *key,
                     const hl_diff_rows *rows, size_t most)
{
    bool of_runs = diff->kind == HL_DIFF_OF_RUNS;
    bool with_calls = knows_calls(diff);
    const hl_column columns[] = {
        {"name"},
        {"base"},
        {"new"},
        {"delta"},
        {"significant"},
        {"change"},
        {"interval"},
        {"p"},
        {"presence"},
        {of_runs ? "base_n" : NULL},
        {of_runs ? "new_n" : NULL},
        {with_calls ? "base_calls" : NULL},
        {with_calls ? "new_calls" : NULL},
        {with_calls ? "cause" : NULL},
    };
    hl_table *table = hl_document_table(document, key, columns, HL_COUNT(columns));
    HL_EACH_OF (const hl_diff_row, row, rows->at, HL_MIN(rows->len, most))
        hl_table_add_row(table, (hl_value[]){
                                    hl_text(row->name),
                                    hl_real(row->sides[HL_BASE].value),
                                    hl_real(row->sides[HL_NEW_SIDE].value),
                                    hl_real(hl_diff_delta(row)),
                                    hl_bool(row->significant),
                                    hl_real(row->change.change),
                                    hl_interval(document, row->change.low, row->change.high),
                                    hl_real(row->p),
                                    hl_text(hl_str_of(presences[row->presence])),
                                    hl_real(row->counts[HL_BASE]),
                                    hl_real(row->counts[HL_NEW_SIDE]),
                                    hl_real(row->counts[HL_BASE]),
                                    hl_real(row->counts[HL_NEW_SIDE]),
                                    hl_text_or_null(cause_of(row)),
                                });
}

hl_str hl_shorten_path(hl_arena *arena, hl_str path, int most_frames)
{
    size_t start = path.len;
    for (int i = 0; i < most_frames && start != HL_NOWHERE; i++)
        start = hl_str_find_last_byte(hl_str_slice(path, 0, start), ';');
    return start == HL_NOWHERE
               ? path
               : hl_str_printf(arena, "…%.*s", HL_STR_ARG(hl_str_from(path, start)));
}

static hl_str judge(const hl_diff *diff, const hl_diff_row *row)
{
    if (!row->significant)
        return HL_S("no");
    if (diff->kind == HL_DIFF_OF_RUNS)
        return (hl_diff_delta(row) > 0) == diff->more_is_better ? HL_S("yes, faster")
                                                                : HL_S("yes, slower");
    return HL_S("yes");
}

const char *hl_diff_row_noun(const hl_diff *diff)
{
    static const char *const nouns[] = {"function", "span", "span", "benchmark"};
    static const char *const groupings[] = {[HL_BY_MODULE] = "module", [HL_BY_THREAD] = "thread"};
    if (diff->by_path)
        return "call path";
    return diff->by ? groupings[diff->by] : nouns[diff->kind];
}

static void add_table(hl_document *document, const hl_diff *diff, const hl_diff_rows *rows,
                      size_t most)
{
    hl_arena *arena = &document->arena;
    bool of_runs = diff->kind == HL_DIFF_OF_RUNS;
    bool with_calls = knows_calls(diff);
    bool with_intervals = false;
    for (size_t i = 0; of_runs && i < HL_MIN(rows->len, most); i++)
        with_intervals |= has_interval(rows->at[i].change) && !is_point(arena, rows->at[i].change);
    hl_table *table = hl_add_table(document, NULL);
    HL_EACH_OF (const hl_diff_row, row, rows->at, HL_MIN(rows->len, most)) {
        bool has_calls = row->counts[HL_BASE] + row->counts[HL_NEW_SIDE] > 0;
        hl_str cause = row->significant ? cause_of(row) : HL_S("");
        HL_ADD_ROW(
            table,
            {NULL, hl_text(hl_describe_diff_weight(arena, diff, row->sides[HL_BASE].value, false)),
             "base", HL_AS_NUMBER},
            {NULL,
             hl_text(hl_describe_diff_weight(arena, diff, row->sides[HL_NEW_SIDE].value, false)),
             "new", HL_AS_NUMBER},
            {NULL, hl_text(hl_describe_diff_weight(arena, diff, hl_diff_delta(row), true)),
             of_runs ? NULL : "delta", HL_AS_NUMBER},
            {NULL,
             hl_text(row->presence ? hl_str_of(presences[row->presence])
                                   : hl_describe_change(arena, row->change.change)),
             "change", HL_AS_NUMBER},
            {NULL,
             has_interval(row->change) ? hl_text(describe_interval(arena, row->change)) : HL_NULL,
             with_intervals ? "95% interval" : NULL, HL_AS_NUMBER},
            {NULL, hl_text(describe_counts(arena, diff, row)), of_runs ? "n" : NULL, HL_AS_NUMBER},
            {NULL, has_calls ? hl_text(describe_counts(arena, diff, row)) : HL_NULL,
             with_calls ? "calls" : NULL, HL_AS_NUMBER},
            {NULL,
             hl_text(cause.len ? hl_str_printf(arena, "yes, %s", cause.ptr) : judge(diff, row)),
             "significant"},
            {NULL, hl_text(rows == &diff->paths ? hl_shorten_path(arena, row->name, 3) : row->name),
             rows == &diff->paths ? "call path" : hl_diff_row_noun(diff)});
    }
}

typedef struct {
    const char *how;
    hl_str command; /* Empty if nothing is left to settle. */
} cure;

static cure cure_for(hl_arena *arena, const hl_diff *diff)
{
    enum { FEWEST_ROUNDS = 10 };
    if (diff->verdict != HL_INCONCLUSIVE || diff->normalized || diff->is_of_rounds)
        return (cure){0};
    if (diff->coverage == HL_COVERS_PAIRS)
        return (cure){"run more rounds; four times as many halve the interval",
                      hl_str_printf(arena, "hotlap bench --runs %.0f 'OLD' 'NEW'",
                                    4 * diff->rows.at->counts[HL_BASE])};
    if (diff->is_of_heap_recordings)
        return (cure){"record each side again, several times and with every allocation counted",
                      HL_S("hotlap record --heap --heap-interval 0 --runs 5 -o FILE COMMAND")};
    if (diff->kind == HL_DIFF_OF_PROFILES && !hl_str_eq(diff->unit, HL_S("bytes")) &&
        !diff->is_steady)
        return (cure){"have the old and the new program timed and profiled in turns",
                      HL_S("hotlap bench --explain 'OLD' 'NEW'")};
    /* Four times as many captures halve the interval. */
    size_t rounds = diff->order == HL_IN_TURNS ? 4 * diff->captures[HL_BASE] : 0;
    return (cure){"take the sides in turns. OLD and NEW are commands that print a capture of each; "
                  "add the flags that you gave here",
                  hl_str_printf(arena,
                                "d=$(mktemp -d); for i in $(seq %zu); do OLD > $d/old$i; NEW > "
                                "$d/new$i; done; hotlap diff $d/old* --vs $d/new* --noise 0",
                                HL_MAX(rounds, (size_t)FEWEST_ROUNDS))};
}

static void add_fields(hl_document *document, const hl_diff *diff)
{
    static const char *const kinds[] = {"profile", "trace", "trace", "runs"};
    static const char *const coverages[] = {"nothing", "sampling", "calls", "frames",
                                            "repeats", "repeats",  "pairs", "runs"};
    hl_document_field(document, "verdict", hl_text(hl_str_of(hl_verdict_name(diff->verdict))));
    hl_document_field(document, "change", hl_real(diff->change.change));
    hl_document_field(document, "interval",
                      hl_interval(document, diff->change.low, diff->change.high));
    hl_document_field(document, "kind", hl_text(hl_str_of(kinds[diff->kind])));
    hl_document_field(document, "metric", hl_text(diff->metric));
    hl_document_field(document, "unit", hl_text(diff->unit));
    hl_document_field(document, "frame", hl_text_or_null(diff->iteration));
    hl_document_field(document, "base", hl_real(diff->totals[HL_BASE]));
    hl_document_field(document, "new", hl_real(diff->totals[HL_NEW_SIDE]));
    hl_document_field(document, "base_n",
                      diff->counts[HL_BASE] ? hl_count(diff->counts[HL_BASE]) : HL_NULL);
    hl_document_field(document, "new_n",
                      diff->counts[HL_NEW_SIDE] ? hl_count(diff->counts[HL_NEW_SIDE]) : HL_NULL);
    hl_document_field(document, "min_change", hl_real(diff->min_change));
    hl_document_field(document, "noise_covers", hl_text(hl_str_of(coverages[diff->coverage])));
    static const char *const orders[] = {
        [HL_ORDER_UNKNOWN] = "", [HL_IN_BLOCKS] = "blocks", [HL_IN_TURNS] = "turns"};
    hl_document_field(document, "order", hl_text_or_null(hl_str_of(orders[diff->order])));
    hl_document_field(document, "cure", hl_text_or_null(cure_for(&document->arena, diff).command));
    hl_document_field(document, "assumed_noise", hl_real(diff->assumed_noise));
    hl_document_field(document, "drift", hl_real(diff->drift));
    hl_table *notes = hl_document_table(document, "notes", (hl_column[]){{"text"}}, 1);
    for (size_t i = 0; i < diff->notes.len; i++)
        hl_table_add_row(notes, (hl_value[]){hl_text(diff->notes.at[i])});
    document->main_table = NULL;
}

/* Whether each sample weighs 1, so that the totals are the numbers of samples. */
static bool totals_are_samples(const hl_diff *diff)
{
    return diff->kind == HL_DIFF_OF_PROFILES && !diff->normalized &&
           hl_str_is_in(diff->metric, "count samples samples/count") &&
           diff->totals[HL_BASE] == (double)diff->counts[HL_BASE] &&
           diff->totals[HL_NEW_SIDE] == (double)diff->counts[HL_NEW_SIDE];
}

/* The figures beside it show the unit. */
static hl_str metric_of(const hl_diff *diff)
{
    return hl_metric_without_unit(diff->metric, diff->unit);
}

static hl_str describe_measure(hl_arena *arena, const hl_diff *diff)
{
    if (diff->kind == HL_DIFF_OF_ITERATIONS)
        return hl_str_printf(arena, "Mean time of %sone '%s'",
                             diff->filtered ? "the work that the filters keep in " : "",
                             diff->iteration.ptr);
    if (diff->kind == HL_DIFF_OF_SPANS)
        return HL_S("Self time of all spans");
    if (totals_are_samples(diff))
        return HL_S("Samples");
    if (diff->kind == HL_DIFF_OF_PROFILES)
        return hl_str_printf(arena, "Total %.*s", HL_STR_ARG(metric_of(diff)));
    if (diff->compared == 1)
        return hl_str_printf(arena, "Geometric mean of %s", diff->metric.ptr);
    return hl_str_printf(arena, "Geometric mean of %s over %zu benchmarks", diff->metric.ptr,
                         diff->compared);
}

static hl_str describe_side(hl_document *document, const hl_diff *diff, hl_side side)
{
    static const char *const nouns[] = {"sample", "span", "frame", "measurement"};
    hl_arena *arena = &document->arena;
    uint64_t count = diff->counts[side];
    if (count == 0 || totals_are_samples(diff))
        return diff->titles[side];
    return hl_str_printf(arena, "%s (%s %s%s)", diff->titles[side].ptr,
                         hl_document_count(document, count), nouns[diff->kind], hl_plural(count));
}

static void say_totals(hl_document *document, const hl_diff *diff)
{
    hl_arena *arena = &document->arena;
    const char *base = describe_side(document, diff, HL_BASE).ptr;
    const char *new = describe_side(document, diff, HL_NEW_SIDE).ptr;
    if (diff->kind == HL_DIFF_OF_RUNS && diff->compared == 0)
        hl_say(document,
               "There is no geometric mean: no benchmark has %s above 0 in both %s and %s.",
               diff->metric.ptr, base, new);
    else if (diff->normalized)
        hl_say(document, "Shares of %.*s in %s and in %s. They do not say which side is slower.",
               HL_STR_ARG(metric_of(diff)), base, new);
    else
        hl_say(document, "%s%s: %s in %s, %s in %s.", describe_measure(arena, diff).ptr,
               diff->kind != HL_DIFF_OF_RUNS &&
                       diff->captures[HL_BASE] + diff->captures[HL_NEW_SIDE] > 2
                   ? ", as the geometric mean of the captures"
                   : "",
               hl_describe_diff_weight(arena, diff, diff->totals[HL_BASE], false).ptr, base,
               hl_describe_diff_weight(arena, diff, diff->totals[HL_NEW_SIDE], false).ptr, new);
}

/* Says why the table's rows do not add up to the totals above it, if they do not. */
static void say_sums(hl_document *document, const hl_diff *diff)
{
    const double tolerance = 0.001;
    double sums[HL_SIDES] = {0};
    bool differ = false;
    for (hl_side side = 0; side < HL_SIDES; side++) {
        for (size_t i = 0; i < diff->rows.len; i++)
            sums[side] += diff->rows.at[i].sides[side].value;
        differ |= fabs(sums[side] - diff->totals[side]) > tolerance * diff->totals[side];
    }
    if (!differ || diff->normalized || diff->rows.len < diff->all_rows || diff->rows.len == 0)
        return;
    const char *why = "they are plain means of the captures, and the totals are geometric means";
    if (diff->kind == HL_DIFF_OF_ITERATIONS)
        why = "they are the time that each thread, GPU or span is busy, which can overlap or leave "
              "gaps";
    hl_say(document, "The rows add up to %s and %s: %s.",
           hl_describe_diff_weight(&document->arena, diff, sums[HL_BASE], false).ptr,
           hl_describe_diff_weight(&document->arena, diff, sums[HL_NEW_SIDE], false).ptr, why);
}

static void say_what_change_is(hl_document *document, const hl_diff *diff)
{
    bool differs = false;
    HL_EACH (const hl_diff_row, row, diff->rows) {
        double plain = row->sides[HL_NEW_SIDE].value / row->sides[HL_BASE].value - 1;
        differs |= fabs(plain - row->change.change) >= 0.0005;
    }
    if (differs)
        hl_say(document,
               "A change is the typical ratio of two runs in one round, and not new ÷ base: "
               "those are means, which a few unusual runs can move.");
}

static const char *describe_coverage(const hl_diff *diff)
{
    static const char *const covered[] = {
        [HL_COVERS_NOTHING] = "The data shows nothing of its noise.",
        [HL_COVERS_SAMPLING] = "The data shows only sampling noise, not how runs differ.",
        [HL_COVERS_CALLS] = "The data shows only how a span's calls vary, not how runs differ.",
        [HL_COVERS_ITERATIONS] =
            "The data shows only how blocks of frames vary, not how runs differ.",
        [HL_COVERS_REPEATS] =
            "The data shows only how repeats in a row vary, not how the machine drifts.",
        [HL_COVERS_PHASES] = ("The sides took turns in one run, so the interval covers the noise "
                              "between its phases, "
                              "not that between runs. The warm-up phase is left out."),
        [HL_COVERS_PAIRS] = "The sides ran in pairs, so the interval covers run-to-run noise.",
        [HL_COVERS_RUNS] =
            "Each capture counts as one run, so the interval covers run-to-run noise.",
    };
    if (diff->is_steady && !diff->noise_is_given && has_interval(diff->change))
        return "The speed of the machine has no bearing on this metric.";
    if (diff->coverage != HL_COVERS_RUNS || diff->noise_is_given)
        return covered[diff->coverage];
    if (diff->order == HL_IN_TURNS)
        return "Each capture counts as one run, and the sides were taken in turns, so the interval "
               "covers run-to-run noise.";
    if (diff->order == HL_IN_BLOCKS)
        return "Each capture counts as one run, but one side was taken after the other, and the "
               "machine may have changed in between.";
    return "Each capture counts as one run, but nothing shows that the sides were taken in turns. "
           "If "
           "they were, give --noise 0.";
}

static void say_noise(hl_document *document, const hl_diff *diff)
{
    hl_arena *arena = &document->arena;
    hl_str assumed = HL_S("");
    if (diff->assumed_noise > 0 && has_interval(diff->change) && diff->noise_is_given)
        assumed = hl_str_printf(
            arena, " The tests are widened by the %g%% that a rerun is assumed to vary (--noise).",
            100 * diff->assumed_noise);
    else if (diff->assumed_noise >= 1 && has_interval(diff->change))
        assumed = HL_S(" The machine was so unsteady that a rerun might differ by a factor of two "
                       "or more, which the interval includes.");
    else if (diff->assumed_noise >= 0.0005 && has_interval(diff->change))
        assumed = hl_str_printf(arena,
                                " Going by how steady the machine was, a rerun is assumed to vary "
                                "by %.1f%%, which the interval includes.",
                                100 * diff->assumed_noise);
    hl_say_item(document, "%s%s", describe_coverage(diff), assumed.ptr);
    if (diff->drifted)
        hl_say_item(document,
                    "Most rows moved together, as on a busier or quieter machine. A row is "
                    "significant only if it stands out from a common move of %s.",
                    hl_describe_change(&document->arena, diff->drift).ptr);
}

static void say_cure(hl_document *document, const hl_diff *diff)
{
    cure advice = cure_for(&document->arena, diff);
    if (!advice.command.len)
        return;
    hl_say_item(document, "To settle it, %s:", advice.how);
    hl_say_command(document, "%s", advice.command.ptr);
}

/* The largest changes come first, so the rows that did not change are at the end. They are left
 * out, unless all rows were asked for. Each benchmark's row is a result, changed or not. */
static void add_rows(hl_document *document, const hl_diff *diff, size_t most_rows)
{
    size_t most = HL_MIN(diff->rows.len, most_rows);
    size_t shown = most;
    while (diff->kind != HL_DIFF_OF_RUNS && most_rows != SIZE_MAX && shown &&
           hl_diff_delta(&diff->rows.at[shown - 1]) == 0)
        shown--;
    add_table(document, diff, &diff->rows, shown);
    size_t rest = diff->all_rows - shown;
    if (shown < most)
        hl_say(document, "%zu %s%s%s unchanged; --top 0 lists all.", rest, shown ? "other " : "",
               hl_diff_row_noun(diff), rest == 1 ? " is" : "s are");
    else if (diff->by_path)
        hl_say_more(document, diff->all_rows, shown);
    else if (rest)
        hl_say(document, "%zu more, %zu of them significant; --top 0 lists them all.", rest,
               hl_count_significant(&diff->rows, shown));
}

void hl_report_diff(hl_document *document, const hl_diff *diff, const hl_gate *gate,
                    size_t most_rows)
{
    add_fields(document, diff);
    add_data(document, diff, "rows", &diff->rows, most_rows);
    if (diff->kind == HL_DIFF_OF_PROFILES && !diff->by_path)
        add_data(document, diff, "paths", &diff->paths, SIZE_MAX);

    hl_say_heading(document, "%s", hl_describe_verdict(&document->arena, diff).ptr);
    say_totals(document, diff);
    if (diff->kind == HL_DIFF_OF_RUNS)
        say_what_change_is(document, diff);
    else
        say_sums(document, diff);
    if (!hl_gate_is_set(gate))
        hl_report_missing_results(document, gate);
    add_rows(document, diff, most_rows);
    if (diff->paths.len) {
        hl_say_heading(document, "Call paths that changed most");
        add_table(document, diff, &diff->paths, SIZE_MAX);
    }
    hl_say_heading(document, "How sure this is");
    say_noise(document, diff);
    for (size_t i = 0; i < diff->notes.len; i++)
        hl_say_item(document, "%s", diff->notes.at[i].ptr);
    say_cure(document, diff);
}
