#include "present/runs/bench_report.h"

#include <math.h>

enum { VERSION = 1, PLOT_WIDTH = 24, MOST_COLUMNS = 32, LONGEST_ADVICE_S = 1800 };

static const char *const stop_names[] = {"settled", "time", "runs", "interrupt"};

/* A row that is put together with its columns, which depend on what was measured. */
typedef struct {
    hl_field at[MOST_COLUMNS];
    size_t len;
} row;

static void put(row *cells, const char *key, const char *heading, hl_style style, hl_value value)
{
    cells->at[cells->len++] = (hl_field){key, value, heading, style};
}

static hl_value text_of(const char *text)
{
    return hl_text(hl_str_of(text));
}

static bool was_measured(const hl_bench_result *result, hl_gauge gauge)
{
    return hl_bench_spread(result, 0, gauge).observations > 0;
}

static hl_gauge gauge_beside(const hl_bench_result *result)
{
    return result->question.metric == HL_WALL ? HL_CPU : HL_WALL;
}

const char *hl_spell_change(hl_document *document, hl_change change, int places)
{
    hl_arena *arena = &document->arena;
    if (!isfinite(change.change))
        return "unknown";
    if (isnan(change.low) || change.low == change.high)
        return hl_cstr_printf(arena, "%+.*f%%", places, 100 * change.change);
    return hl_cstr_printf(arena, "%+.*f%% (%+.*f%% to %+.*f%%)", places, 100 * change.change,
                          places, 100 * change.low, places, 100 * change.high);
}

/* `change` is inconclusive, and has an interval from paired rounds. */
static void say_what_is_open(hl_document *document, const hl_bench_result *result, hl_change change,
                             hl_str name)
{
    double needed = hl_bench_rounds_needed(result, change);
    double seconds = ceil(needed * result->elapsed_s / (double)result->runs_of[0].len);
    const char *advice = "Settling it would take over half an hour, or a larger --min-change.";
    if (seconds <= LONGEST_ADVICE_S)
        advice = hl_cstr_printf(&document->arena,
                                "About %.0f rounds (--max-time %.0f) may settle it, or a larger "
                                "--min-change.",
                                needed, seconds);
    /* Rounded outwards, so as to claim no more than the interval does. */
    hl_say_item(document, "%.*s%s change below %+.1f%% or above %+.1f%% is ruled out. %s",
                HL_STR_ARG(name), name.len ? ": a" : "A", floor(1000 * change.low) / 10,
                ceil(1000 * change.high) / 10, advice);
}

static void say_what_would_settle(hl_document *document, const hl_bench_result *result,
                                  const hl_match *match)
{
    hl_change change = match->outcome.change;
    if (match->samples.design == HL_AS_PAIRS && isfinite(change.high - change.low))
        say_what_is_open(document, result, change, HL_S(""));
    else if (result->paired)
        hl_say_item(document, "An interval needs two rounds or more, with figures above 0.");
    else
        hl_say_item(document, "--interleave may settle it, or a larger --min-change.");
}

/* The change is the typical ratio of two runs, which the table's figures need not bear out. */
static void say_how_table_differs(hl_document *document, const hl_bench_result *result,
                                  size_t subject)
{
    hl_match match = hl_bench_compare(result, subject, HL_WALL, NULL);
    hl_series_spread before = hl_bench_spread(result, result->subjects[subject].base, HL_WALL);
    hl_series_spread after = hl_bench_spread(result, subject, HL_WALL);
    double medians = after.median / before.median - 1;
    double means = after.mean / before.mean - 1;
    if (!hl_change_is_at_odds(match.outcome.change, medians) &&
        !hl_change_is_at_odds(match.outcome.change, means))
        return;
    if (match.with_overhead)
        hl_say_item(document,
                    "The changes include the shell's start, and the times in the table do not.");
    else
        hl_say_item(document,
                    "The change in wall time is %s. The table's medians differ by %+.1f%% and its "
                    "means by %+.1f%%.",
                    match.samples.design == HL_AS_PAIRS
                        ? "the typical ratio of two runs in one round"
                        : "that of the geometric means",
                    100 * medians, 100 * means);
}

static void say_failures(hl_document *document, const hl_bench_result *result, size_t subject)
{
    size_t failed = hl_bench_failures(result, subject);
    if (failed)
        hl_say_item(document, "%s failed in %zu of %zu runs, which are counted.",
                    result->subjects[subject].label, failed, result->runs_of[subject].len);
}

/* A large change is easier to grasp as a factor. Empty for a small one. */
static const char *spell_factor(hl_arena *arena, double ratio, hl_gauge metric)
{
    if (!isnormal(ratio) || (ratio < 1.5 && ratio > 1 / 1.5))
        return "";
    if (ratio > 1)
        return hl_cstr_printf(arena, ", or %.2f times as much", ratio);
    if (metric == HL_WALL || metric == HL_CPU)
        return hl_cstr_printf(arena, ", or %.2f times as fast", 1 / ratio);
    return hl_cstr_printf(arena, ", or %.3g times as much", ratio);
}

static void say_verdict(hl_document *document, const hl_bench_result *result, size_t subject,
                        const hl_match *main, hl_change beside)
{
    const hl_question *question = &result->question;
    const hl_subject_spec *spec = &result->subjects[subject];
    const char *base = result->subjects[spec->base].label;
    hl_say_heading(document, "%s: %s, against %s", hl_verdict_name(main->verdict), spec->label,
                   base);
    int places = question->margin < 0.01 ? 2 : 1;
    double ratio = 1 + main->outcome.change.change;
    const char *factor = spell_factor(&document->arena, ratio, question->metric);
    hl_say_item(document, "%s %s%s", hl_gauges[question->metric].prose,
                hl_spell_change(document, main->outcome.change, places), factor);
    if (!result->simulated)
        hl_say_item(document, "%s %s", hl_gauges[gauge_beside(result)].prose,
                    hl_spell_change(document, beside, places));
    say_failures(document, result, spec->base);
    say_failures(document, result, subject);
    say_how_table_differs(document, result, subject);
    if (main->verdict == HL_INCONCLUSIVE)
        say_what_would_settle(document, result, main);
}

static void add_comparisons(hl_document *document, const hl_bench_result *result)
{
    hl_table *table = hl_add_table(document, "comparisons");
    hl_gauge other = gauge_beside(result);
    for (size_t i = 0; i < result->count; i++) {
        if (!hl_bench_has_base(result, i))
            continue;
        const hl_subject_spec *spec = &result->subjects[i];
        hl_match main = hl_bench_compare(result, i, result->question.metric, NULL);
        hl_change beside = hl_bench_compare(result, i, other, NULL).outcome.change;
        HL_ADD_ROW(
            table, {"command", text_of(spec->name)},
            {"base", text_of(result->subjects[spec->base].name)},
            {"verdict", text_of(hl_verdict_name(main.verdict))},
            {"change", hl_real(main.outcome.change.change)},
            {"interval", hl_interval(document, main.outcome.change.low, main.outcome.change.high)},
            {"with_shell", hl_bool(main.with_overhead)},
            {"beside_metric", text_of(hl_gauges[other].name)},
            {"beside_change", hl_real(beside.change)},
            {"beside_interval", hl_interval(document, beside.low, beside.high)});
        say_verdict(document, result, i, &main, beside);
    }
}

static hl_value spell_memory(hl_document *document, double bytes, double floor)
{
    if (isnan(bytes))
        return HL_NULL;
    return hl_text(
        hl_str_printf(&document->arena, "%s%s", bytes <= floor ? "≤ " : "",
                      hl_document_figure(document, hl_real(fmax(bytes, floor)), HL_AS_BYTES)));
}

static hl_value parameters_of(hl_document *document, const hl_subject_spec *spec)
{
    hl_field *fields = HL_ARENA_NEW(&document->arena, hl_field, spec->parameter_count);
    for (size_t i = 0; i < spec->parameter_count; i++)
        fields[i] =
            (hl_field){hl_str_copy(&document->arena, hl_str_of(spec->parameters[i].name)).ptr,
                       text_of(spec->parameters[i].value)};
    return hl_object(document, fields, spec->parameter_count);
}

static void add_commands(hl_document *document, const hl_bench_result *result,
                         hl_bench_detail detail)
{
    hl_table *table = hl_add_table(document, "commands");
    for (size_t i = 0; i < result->count; i++) {
        const hl_subject_spec *spec = &result->subjects[i];
        hl_series_spread wall = hl_bench_spread(result, i, HL_WALL);
        double peak = hl_bench_spread(result, i, HL_MEMORY).max;
        row cells = {0};
        put(&cells, "command", NULL, HL_AS_TEXT, text_of(spec->name));
        put(&cells, "label", "command", HL_AS_TEXT, text_of(spec->label));
        bool shows_line = detail == HL_BENCH_WHOLE || strstr(spec->name, spec->line);
        put(&cells, "line", NULL, HL_AS_TEXT, shows_line ? text_of(spec->line) : HL_NULL);
        put(&cells, "n", "runs", HL_AS_NUMBER, hl_count(result->runs_of[i].len));
        put(&cells, "median_s", "median", HL_AS_SECONDS, hl_real(wall.median));
        put(&cells, "mean_s", "mean", HL_AS_SECONDS, hl_real(wall.mean));
        put(&cells, "stddev_s", "σ", HL_AS_SECONDS, hl_real(wall.deviation));
        put(&cells, "min_s", NULL, HL_AS_SECONDS, hl_real(wall.min));
        put(&cells, "max_s", NULL, HL_AS_SECONDS, hl_real(wall.max));
        for (hl_gauge gauge = HL_USER; gauge <= HL_SYSTEM; gauge++)
            put(&cells, hl_gauges[gauge].key, hl_gauges[gauge].name, HL_AS_SECONDS,
                hl_real(hl_bench_spread(result, i, gauge).mean));
        put(&cells, hl_gauges[HL_MEMORY].key, NULL, HL_AS_NUMBER, hl_real(peak));
        put(&cells, NULL, "memory", HL_AS_NUMBER, spell_memory(document, peak, result->peak_floor));
        for (hl_gauge gauge = HL_FIRST_COUNTER; gauge < HL_GAUGES; gauge++) {
            double median = hl_bench_spread(result, i, gauge).median;
            if (was_measured(result, gauge))
                put(&cells, hl_gauges[gauge].key, hl_gauges[gauge].name, HL_AS_NUMBER,
                    isnan(median) ? HL_NULL : hl_count((uint64_t)median));
        }
        if (result->subjects[result->count - 1].parameter_count && detail != HL_BENCH_TO_PUBLISH)
            put(&cells, "parameters", NULL, HL_AS_TEXT, parameters_of(document, spec));
        for (size_t k = 0; result->simulated && k < cells.len; k++)
            if (cells.at[k].value.kind == HL_VALUE_NULL) /* A simulated run has no times. */
                cells.at[k].heading = NULL;
        hl_table_add_fields(table, cells.at, cells.len);
    }
    document->main_table = table;
}

/* A histogram of wall times, on a logarithmic axis from `low` to `high`. */
static hl_value plot(hl_document *document, const hl_bench_result *result, size_t subject,
                     double low, double high)
{
    static const char *const bars[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t counts[PLOT_WIDTH] = {0};
    size_t most = 1;
    for (size_t i = 0; i < result->runs_of[subject].len; i++) {
        double value = hl_bench_value(result, subject, i, HL_WALL);
        double place = value > low ? log(value / low) / log(high / low) : 0;
        size_t bin = (size_t)fmin(place * PLOT_WIDTH, PLOT_WIDTH - 1);
        counts[bin]++;
        most = HL_MAX(most, counts[bin]);
    }
    hl_buf text = {0};
    for (size_t bin = 0; bin < PLOT_WIDTH; bin++)
        hl_buf_add_text(&text, bars[(counts[bin] * 8 + most - 1) / most]);
    return hl_text(hl_str_from_buf(&document->arena, &text));
}

static void add_plots(hl_document *document, const hl_bench_result *result)
{
    double low = INFINITY;
    double high = 0;
    for (size_t i = 0; i < result->count; i++) {
        hl_series_spread wall = hl_bench_spread(result, i, HL_WALL);
        low = fmin(low, wall.min > 0 ? wall.min : wall.max / 100);
        high = fmax(high, wall.max);
    }
    if (result->runs_of[0].len < 2 || !(low > 0 && high > low))
        return;
    const char *axis = hl_cstr_printf(&document->arena, "%s to %s",
                                      hl_document_figure(document, hl_real(low), HL_AS_SECONDS),
                                      hl_document_figure(document, hl_real(high), HL_AS_SECONDS));
    hl_table *table = hl_add_table(document, NULL);
    for (size_t i = 0; i < result->count; i++) {
        hl_series_spread wall = hl_bench_spread(result, i, HL_WALL);
        HL_ADD_ROW(table, {NULL, text_of(result->subjects[i].label), "command"},
                   {NULL, hl_real(wall.min), "min", HL_AS_SECONDS},
                   {NULL, plot(document, result, i, low, high), axis, HL_AS_NUMBER},
                   {NULL, hl_real(wall.max), "max", HL_AS_SECONDS});
    }
}

static void say_method(hl_document *document, const hl_bench_result *result)
{
    static const char *const endings[] = {"until it was settled", "until the time ran out",
                                          "as many as were asked for", "until the interrupt"};
    const char *elapsed = hl_document_figure(document, hl_real(result->elapsed_s), HL_AS_SECONDS);
    size_t rounds = result->runs_of[0].len;
    if (hl_bench_is_exact(result))
        hl_say(document, "%zu run%s of each command, in %s. A change under %g%% does not count.",
               rounds, hl_plural(rounds), elapsed, 100 * result->question.margin);
    else if (result->count > 1 && !result->paired)
        hl_say(document,
               "One command after another, in %s. Ranges are 95%% intervals, widened for "
               "what may have changed on the machine in between.",
               elapsed);
    else if (result->count > 1)
        hl_say(document,
               "%zu round%s of random order in %s, %s. Ranges are 95%% intervals; a "
               "change under %g%% does not count.",
               rounds, hl_plural(rounds), elapsed, endings[result->ending],
               100 * result->question.margin);
    else
        hl_say(document, "%zu run%s in %s, %s.", rounds, hl_plural(rounds), elapsed,
               endings[result->ending]);
}

static void add_simulation(hl_document *document, const hl_bench_result *result)
{
    /* In the order of the HL_COUNT_ bits. */
    static const char *const causes[] = {
        "a command has several threads", "a command compiles code as it runs (a JIT)",
        "a command draws a random seed, as for a hash table",
        "a process was killed or outlived its command, and is not counted",
        "the runs of a command differed by more than 0.1%"};
    hl_document_field(document, "simulated", hl_bool(result->simulated));
    if (!result->simulated)
        return;
    hl_buf why = {0};
    for (size_t i = 0; i < HL_COUNT(causes); i++)
        if (result->count_doubts & 1U << i)
            hl_buf_printf(&why, "%s%s", why.len ? "; " : "", causes[i]);
    hl_str cause = hl_str_from_buf(&document->arena, &why);
    hl_document_field(document, "repeatable", hl_bool(hl_bench_is_exact(result)));
    hl_document_field(document, "not_repeatable_because", hl_text_or_null(cause));
    hl_say(document, "The instructions are simulated, by Valgrind. The count is blind to waits, to "
                     "the kernel's work and to cache misses.");
    if (cause.len)
        hl_say(document, "The count may not be repeatable: %s.", cause.ptr);
}

static void add_runs(hl_document *document, const hl_bench_result *result)
{
    bool measured[HL_GAUGES];
    bool with_shell[HL_GAUGES]; /* `diff` needs the shell's part to repeat such a comparison. */
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++) {
        measured[gauge] = was_measured(result, gauge);
        with_shell[gauge] = hl_bench_is_mostly_shell(result, gauge);
    }
    hl_table *table = hl_add_table(document, "runs");
    for (size_t i = 0; i < result->count; i++) {
        for (size_t run = 0; run < result->runs_of[i].len; run++) {
            row cells = {0};
            put(&cells, "index", NULL, HL_AS_NUMBER, hl_count(i));
            put(&cells, "round", NULL, HL_AS_NUMBER, result->paired ? hl_count(run + 1) : HL_NULL);
            put(&cells, "exit_code", NULL, HL_AS_NUMBER,
                hl_count((uint64_t)hl_bench_exit_code(result, i, run)));
            const hl_measurement *one = hl_bench_measurement(result, i, run);
            for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++) {
                double shell = hl_measurement_overhead(result->runs, one, gauge);
                if (measured[gauge])
                    put(&cells, hl_gauges[gauge].key, NULL, HL_AS_NUMBER,
                        hl_real(hl_measurement_value(result->runs, one, gauge)));
                if (with_shell[gauge])
                    put(&cells, hl_gauges[gauge].shell_key, NULL, HL_AS_NUMBER,
                        hl_real(round(shell * 1e9) / 1e9));
            }
            hl_table_add_fields(table, cells.at, cells.len);
        }
    }
}

static void add_warnings(hl_document *document, const hl_bench_result *result)
{
    if (result->hint) {
        hl_document_field(document, "hint", text_of(result->hint));
        hl_say(document, "Note: %s.", result->hint);
    }
    hl_table *table = result->timed_out.len ? hl_add_table(document, "timed_out") : NULL;
    for (size_t i = 0; i < result->timed_out.len; i++) {
        HL_ADD_ROW(table, {"label", text_of(result->timed_out.at[i])});
        hl_say_heading(document, "timed out: %s, which is left out", result->timed_out.at[i]);
    }
}

void hl_report_harness_rounds(hl_document *document, const hl_bench_result *result,
                              const hl_diff *diff)
{
    enum { MOST_NAMED = 5 };
    hl_document_field(document, "rounds", hl_count(result->runs_of[0].len));
    hl_document_field(document, "stopped", text_of(stop_names[result->ending]));
    hl_document_field(document, "elapsed_s", hl_real(result->elapsed_s));
    size_t open = 0;
    for (size_t i = 0; diff && i < diff->rows.len; i++) {
        const hl_diff_row *one = &diff->rows.at[i];
        if (isfinite(one->change.high - one->change.low) &&
            hl_verdict_of(one->change, diff->min_change, diff->more_is_better) == HL_INCONCLUSIVE &&
            ++open <= MOST_NAMED)
            say_what_is_open(document, result, one->change, one->name);
    }
    if (open > MOST_NAMED)
        hl_say_item(document, "%zu more are inconclusive.", open - MOST_NAMED);
    say_method(document, result);
}

void hl_report_bench_format(hl_document *document)
{
    hl_document_field(document, "format", text_of("hotlap-bench"));
    hl_document_field(document, "version", hl_count(VERSION));
}

void hl_report_bench(hl_document *document, const hl_bench_result *result, hl_bench_detail detail)
{
    hl_report_bench_format(document);
    hl_document_field(document, "metric", text_of(hl_gauges[result->question.metric].name));
    hl_document_field(document, "min_change", hl_real(result->question.margin));
    hl_document_field(document, "error_rate", hl_real(hl_bench_error_rate_each(result)));
    hl_document_field(document, "stopped", text_of(stop_names[result->ending]));
    hl_document_field(document, "elapsed_s", hl_real(result->elapsed_s));
    hl_document_field(document, "shell_s", hl_real(result->shell.of[HL_WALL]));
    hl_document_field(document, "other_load", hl_real(result->other_load));
    hl_document_field(document, "peak_floor_bytes", hl_real(result->peak_floor));
    add_warnings(document, result);
    add_comparisons(document, result);
    add_commands(document, result, detail);
    add_plots(document, result);
    say_method(document, result);
    add_simulation(document, result);
    add_runs(document, result);
}

const hl_command_times *hl_times_to_export(hl_document *document, const hl_bench_result *result)
{
    hl_command_times *all = HL_ARENA_NEW(&document->arena, hl_command_times, result->count);
    for (size_t i = 0; i < result->count; i++) {
        size_t runs = result->runs_of[i].len;
        double *times = HL_ARENA_NEW(&document->arena, double, runs);
        int *exit_codes = HL_ARENA_NEW(&document->arena, int, runs);
        for (size_t run = 0; run < runs; run++) {
            times[run] = hl_bench_value(result, i, run, HL_WALL);
            exit_codes[run] = hl_bench_exit_code(result, i, run);
        }
        hl_series_spread wall = hl_bench_spread(result, i, HL_WALL);
        all[i] = (hl_command_times){hl_str_of(result->subjects[i].name),
                                    wall.mean,
                                    wall.deviation,
                                    wall.median,
                                    hl_bench_spread(result, i, HL_USER).mean,
                                    hl_bench_spread(result, i, HL_SYSTEM).mean,
                                    wall.min,
                                    wall.max,
                                    times,
                                    exit_codes,
                                    runs,
                                    parameters_of(document, &result->subjects[i]).table};
    }
    return all;
}
