/* Go's benchmark format, as `go test -bench` prints it and golang.org/x/perf/benchfmt defines it.
 */
#include <math.h>

#include "read/results/go_config.h"
#include "read/results/go_lines.h"
#include "read/results/results.h"

typedef struct {
    hl_results *results;
    hl_go_lines lines;
    hl_go_config config;
    HL_VEC(hl_str) unit_lines; /* Less their first word. */
    hl_arena texts;
    size_t untimed;

    /* The line with the name of the benchmark that is running, until its figures come. */
    hl_str running;
    bool is_surely_running; /* Otherwise the line may be something that a benchmark printed. */
    bool is_verbose;        /* With -v, nothing marks when a benchmark is running. */
    bool failure_is_explained;
} go_reader;

/* A result is evidence under Go's own header, or else with a name that starts its line and a unit
 * such as "ns/op" or "text-bytes": "Benchmark 2 10 runs" is prose. */
static bool detect(hl_str head)
{
    HL_AUTO(hl_go_lines) lines = {head};
    bool has_header = false;
    bool has_name = false; /* At the start of a line, or anywhere under the header. */
    bool found = false;
    while (!found && hl_go_lines_next(&lines)) {
        hl_str rest = lines.line;
        hl_str name;
        hl_str figures;
        bool is_sure;
        has_header |= hl_str_starts(rest, HL_S("goos: ")) || hl_str_starts(rest, HL_S("pkg: "));
        bool is_named = hl_go_take_name(&rest, &name, &is_sure) &&
                        (has_header || name.ptr == hl_str_trim_start(lines.line).ptr);
        has_name |= is_named;
        found = (is_named || (has_name && has_header)) &&
                hl_go_find_figures(rest, !is_named, &figures) &&
                (has_header || hl_str_contains(figures, HL_S("/")) ||
                 hl_str_contains(figures, HL_S("-")));
    }
    return found;
}

/* NaN unless it is the unit of a benchmark's time. benchfmt's tools write the second. */
static double seconds_of(hl_str unit, double value)
{
    if (hl_str_eq(unit, HL_S("ns/op")))
        return value / 1e9;
    return hl_str_eq(unit, HL_S("sec/op")) ? value : NAN;
}

static void add_result(go_reader *in, hl_str figures)
{
    hl_results *results = in->results;
    double value;
    hl_str unit;
    bool timed = false;
    for (hl_str rest = figures; !timed && hl_go_take_figure(&rest, &value, &unit);) {
        timed = hl_results_add(results, seconds_of(unit, value));
        /* Go prints "0 NaN ns/op" for a benchmark that panics. */
        if (!timed && !isnan(seconds_of(unit, 1))) {
            hl_results_skip(results, in->lines.source);
            in->running.len = 0;
            return;
        }
    }
    if (!timed)
        hl_results_add_untimed(results);
    in->untimed += !timed;
    for (hl_str rest = figures; hl_go_take_figure(&rest, &value, &unit);)
        if (isnan(seconds_of(unit, 1)))
            hl_results_add_figure(results, unit, unit, value);
    hl_go_config_apply(&in->config, results->runs);
    in->running.len = 0;
}

/* Whether the file ends inside a unit: it is the start of a longer one that is known. */
static bool is_cut(const go_reader *in, hl_str figures)
{
    static const char *const usual[] = {"ns/op", "MB/s", "B/op", "allocs/op"};
    if (in->lines.is_ended)
        return false;
    hl_str last = hl_str_trim_end(figures);
    last = hl_str_from(last, hl_str_find_last_byte(last, ' ') + 1);
    const hl_runs *runs = in->results->runs;
    for (size_t i = 0; i < HL_COUNT(usual) + runs->metrics.len; i++) {
        hl_str known = i < HL_COUNT(usual)
                           ? hl_str_of(usual[i])
                           : hl_runs_text(runs, runs->metrics.at[i - HL_COUNT(usual)].unit);
        if (known.len > last.len && hl_str_starts(known, last))
            return true;
    }
    return false;
}

static void give_up_running(go_reader *in)
{
    if (in->running.len)
        hl_results_skip(in->results, in->running);
    in->running.len = 0;
}

static bool take_result(go_reader *in, hl_str line)
{
    hl_str name;
    hl_str figures;
    bool is_sure;
    bool is_named = hl_go_take_name(&line, &name, &is_sure);
    bool has_figures = (is_named || in->running.len) &&
                       hl_go_find_figures(line, !is_named, &figures) && !is_cut(in, figures);
    if (is_named && !is_sure && !has_figures) {
        if (in->running.len && in->is_surely_running)
            return true;
        /* -v prints each name alone first. */
        if (hl_str_trim(line).len == 0 && in->lines.is_ended)
            return in->is_verbose = true;
        if (hl_str_eq(name, HL_S("Benchmark")))
            return true;
    }
    if (is_named) {
        if (is_sure && !in->is_surely_running)
            in->running.len = 0;
        give_up_running(in);
        in->running = in->lines.source;
        in->is_surely_running = is_sure;
        hl_buf_set(&in->results->name, name);
    }
    if (has_figures)
        add_result(in, figures);
    return is_named || has_figures;
}

/* "Unit hits/op better=higher assume=exact". It holds for the whole file. */
static bool take_unit(go_reader *in, hl_str line)
{
    if (!hl_str_eq(hl_str_take_word(&line), HL_S("Unit")))
        return false;
    HL_PUSH(in->unit_lines, hl_str_copy(&in->texts, line));
    return true;
}

static void apply_unit(hl_runs *runs, hl_str line)
{
    hl_str unit = hl_str_take_word(&line);
    for (hl_str word; (word = hl_str_take_word(&line)).len;) {
        HL_EACH (hl_run_metric, metric, runs->metrics) {
            if (!hl_str_eq(hl_runs_text(runs, metric->unit), unit))
                continue;
            if (hl_str_starts(word, HL_S("better=")))
                metric->more_is_better = hl_str_eq(word, HL_S("better=higher"));
            if (hl_str_starts(word, HL_S("assume=")))
                metric->is_exact = hl_str_eq(word, HL_S("assume=exact"));
        }
    }
}

/* What a running benchmark prints is no configuration, though it may look so. */
static void take_config(go_reader *in, hl_str line)
{
    hl_str key;
    hl_str value;
    if (!hl_go_config_split(hl_str_trim_start(line), &key, &value))
        return;
    bool may_be_print = in->running.len || in->is_verbose || hl_is_blank(line.ptr[0]);
    if (hl_str_eq(key, HL_S("pkg"))) {
        hl_buf_set(&in->results->scope, value);
    } else if ((hl_go_config_is_of_machine(key) || !may_be_print) &&
               !hl_go_config_set(&in->config, key, value)) {
        hl_results_skip(in->results, in->lines.source);
    }
}

/* Takes "--- FAIL: BenchmarkName", which can follow the name on its line, and the "FAIL package"
 * that ends a package. That is a failure of its own unless the benchmarks named before it are its
 * whole cause, which `explained` keeps track of. */
static bool take_failure(hl_results *results, hl_str line, bool *explained)
{
    hl_str rest = line;
    hl_str first = hl_str_take_word(&rest);
    hl_str name = HL_S("");
    size_t mark = hl_str_find(line, HL_S("--- FAIL: Benchmark"));
    if (mark != HL_NOWHERE) {
        rest = hl_str_from(line, mark + strlen("--- FAIL: "));
        name = hl_str_take_word(&rest);
        /* A parent is reported after its sub-benchmarks, and fails because they did. */
        const hl_runs *runs = results->runs;
        hl_str last = hl_runs_text(runs, *explained ? HL_LAST(runs->failures).run.benchmark : 0);
        if (hl_str_take(&last, name) && hl_str_starts(last, HL_S("/")))
            return true;
        *explained = true;
    } else if (hl_str_eq(first, HL_S("FAIL"))) {
        bool names_package = hl_str_trim(rest).len;
        bool is_known = names_package ? *explained : results->runs->failures.len;
        *explained &= !names_package;
        if (is_known)
            return true;
    } else {
        *explained &= !hl_str_eq(first, HL_S("panic:"));
        return false;
    }
    hl_runs_add_failure(results->runs, name, HL_S(""), false);
    return true;
}

static void take_line(go_reader *in, hl_str line)
{
    hl_str rest = line;
    hl_str first = hl_str_take_word(&rest);
    bool ends_package = hl_str_eq(first, HL_S("PASS")) || hl_str_eq(first, HL_S("FAIL"));
    in->is_verbose &= !ends_package;
    if (take_failure(in->results, line, &in->failure_is_explained) ||
        hl_str_contains(line, HL_S("--- SKIP: Benchmark")))
        in->running.len = 0;
    else if (ends_package)
        give_up_running(in);
    else if (!take_result(in, line) && !take_unit(in, line))
        take_config(in, line);
}

static void parse(hl_results *results)
{
    go_reader in = {results, {results->text}};
    while (hl_go_lines_next(&in.lines)) {
        if (hl_has_hole(in.lines.source))
            hl_results_skip(results, in.lines.source);
        else
            take_line(&in, in.lines.line);
    }
    give_up_running(&in);
    if (hl_go_lines_stop_in_event(&in.lines))
        hl_results_skip(results, in.lines.source);
    hl_runs *runs = results->runs;
    hl_go_config_part_scopes(&in.config, runs);
    /* As in benchfmt, a later line cannot overrule an earlier one. */
    for (size_t i = in.unit_lines.len; i-- > 0;)
        apply_unit(runs, in.unit_lines.at[i]);
    if (runs->failures.len && runs->measurements.len)
        hl_notify(results->observer, HL_NOTICE_DAMAGE,
                  "%s: benchmarks or packages that failed: %zu", results->file, runs->failures.len);
    if (in.untimed && in.untimed < runs->measurements.len)
        hl_notify(results->observer, HL_NOTICE_CHOICE,
                  "%s: results with no ns/op, which only --metric shows: %zu", results->file,
                  in.untimed);
    hl_go_lines_free(&in.lines);
    hl_go_config_free(&in.config);
    free(in.unit_lines.at);
    hl_arena_free(&in.texts);
}

const hl_format hl_format_go_bench = {"go-bench", detect, .parse_results = parse};
