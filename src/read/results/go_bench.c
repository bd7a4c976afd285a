/* The output of `go test -bench`: "BenchmarkName-8  1000  612 ns/op  48 B/op" among other lines. */
#include "base/number.h"
#include "read/results/results.h"

static hl_str take_word(hl_str *rest)
{
    *rest = hl_str_trim_start(*rest);
    size_t end = 0;
    while (end < rest->len && !hl_is_blank(rest->ptr[end]))
        end++;
    hl_str word = hl_str_slice(*rest, 0, end);
    *rest = hl_str_from(*rest, end);
    return word;
}

static bool take_figure(hl_str *rest, double *value, hl_str *unit)
{
    if (!hl_parse_real(take_word(rest), value))
        return false;
    *unit = take_word(rest);
    return unit->len && !hl_is_digit(unit->ptr[0]);
}

/* "Benchmarking" and the like name no benchmark. */
static bool is_name(hl_str word)
{
    return hl_str_take(&word, HL_S("Benchmark")) &&
           !(word.len && word.ptr[0] >= 'a' && word.ptr[0] <= 'z');
}

/* Whether what follows a name is a count of iterations and one or more figures. */
static bool is_result(hl_str *rest)
{
    uint64_t iterations;
    if (!hl_parse_u64(take_word(rest), &iterations))
        return false;
    hl_str figures = *rest;
    double value;
    hl_str unit;
    while (take_figure(&figures, &value, &unit))
        if (hl_str_trim(figures).len == 0)
            return true;
    return false;
}

static bool detect(hl_str head, const char *path)
{
    (void)path;
    for (hl_str line; hl_str_split(&head, '\n', &line);)
        if (is_name(take_word(&line)) && is_result(&line))
            return true;
    return false;
}

static bool add_result(hl_results *results, hl_str figures)
{
    double value;
    hl_str unit;
    bool timed = false;
    for (hl_str rest = figures; !timed && take_figure(&rest, &value, &unit);)
        timed = hl_str_eq(unit, HL_S("ns/op")) && hl_results_add(results, value / 1e9);
    for (hl_str rest = figures; timed && take_figure(&rest, &value, &unit);)
        if (!hl_str_eq(unit, HL_S("ns/op")))
            hl_results_add_figure(results, unit, unit, value);
    return timed;
}

/* Takes "--- FAIL: BenchmarkName", which can follow the name on its line, and the "FAIL package"
 * that ends a package. That is a failure of its own unless the benchmarks named before it are its
 * whole cause, which `explained` keeps track of. */
static bool take_failure(hl_results *results, hl_str line, bool *explained)
{
    hl_str rest = line;
    hl_str first = take_word(&rest);
    hl_str name = HL_S("");
    size_t mark = hl_str_find(line, HL_S("--- FAIL: Benchmark"));
    if (mark != HL_NOWHERE) {
        rest = hl_str_from(line, mark + strlen("--- FAIL: "));
        name = take_word(&rest);
        /* A parent is reported after its sub-benchmarks, and fails because they did. */
        const hl_runs *runs = results->runs;
        hl_str last = hl_runs_text(runs, *explained ? HL_LAST(runs->failures).benchmark : 0);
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

static void parse(hl_results *results)
{
    size_t untimed = 0;
    bool explained = false;
    for (hl_str line, text = results->text; hl_str_split(&text, '\n', &line);) {
        if (take_failure(results, line, &explained))
            continue;
        hl_str rest = line;
        hl_str first = take_word(&rest);
        if (hl_str_eq(first, HL_S("pkg:"))) {
            results->scope.len = 0;
            hl_buf_add(&results->scope, hl_str_trim(rest));
        }
        bool cut = line.ptr + line.len == results->text.ptr + results->text.len &&
                   !hl_str_contains(line, HL_S("ns/op"));
        /* -v prints each name alone first. */
        if (!is_name(first) || (hl_str_trim(rest).len == 0 && !cut))
            continue;
        results->name.len = 0;
        hl_buf_add(&results->name, first);
        if (cut || !is_result(&rest))
            hl_results_skip(results, line);
        else
            untimed += !add_result(results, rest);
    }
    if (results->runs->failures.len && results->runs->measurements.len)
        hl_notify(results->observer, HL_NOTICE_DAMAGE,
                  "%s: benchmarks or packages that failed: %zu", results->file,
                  results->runs->failures.len);
    if (untimed)
        hl_notify(results->observer, HL_NOTICE_CHOICE, "%s: left out results with no ns/op: %zu",
                  results->file, untimed);
}

static bool read_go(hl_source *source, hl_str head, const hl_read_request *request, hl_capture *out,
                    hl_error *err)
{
    (void)head;
    return hl_results_read(source, request, parse, out, err);
}

const hl_format hl_format_go_bench = {"go-bench", detect, read_go};
