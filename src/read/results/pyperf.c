/* pyperf's JSON, which pyperformance writes too. Metadata that all benchmarks share is at the top
 * level, even the name of a lone one. */
#include "read/results/results.h"

static bool detect(hl_str head)
{
    hl_str benchmark = hl_json_first(hl_json_member(head, "benchmarks"));
    hl_str run = hl_json_first(hl_json_member(benchmark, "runs"));
    return hl_json_member(run, "values").len || hl_json_member(run, "warmups").len;
}

static hl_str metadata(hl_str entry, hl_str shared, const char *key)
{
    hl_str own = hl_json_member(hl_json_member(entry, "metadata"), key);
    return own.len ? own : hl_json_member(shared, key);
}

/* --track-memory and --tracemalloc store bytes in place of seconds. */
static bool add_value(hl_results *results, hl_str unit, double value)
{
    if (!unit.len || hl_json_is(unit, "second"))
        return hl_results_add(results, value);
    bool is_memory = hl_json_is(unit, "byte");
    if (!(value >= 0) || !(is_memory || hl_json_is(unit, "integer")))
        return false;
    hl_results_add_untimed(results);
    hl_results_add_figure(results, is_memory ? HL_S("memory") : HL_S("count"),
                          is_memory ? HL_S("bytes") : HL_S("count"), value);
    return true;
}

/* Each run is a process. One that only calibrated has no values. */
static bool take_entry(hl_results *results, hl_str entry)
{
    hl_str shared = results->own ? *(hl_str *)results->own : HL_S("");
    hl_str unit = metadata(entry, shared, "unit");
    if (!(results->own || unit.len) || !hl_results_name(results, metadata(entry, shared, "name")))
        return false;
    hl_results_keep_apart(results);
    uint64_t process = 0;
    for (hl_json_walk run = hl_json_walk_of(hl_json_member(entry, "runs"));
         hl_json_walk_next(&run);) {
        process++;
        for (hl_json_walk at = hl_json_walk_of(hl_json_member(run.value, "values"));
             hl_json_walk_next(&at);) {
            if (add_value(results, unit, hl_json_as_real(at.value)))
                hl_results_set_fork(results, process);
            else
                hl_results_skip(results, at.value);
        }
    }
    return process > 0;
}

static void parse(hl_results *results)
{
    hl_str shared = hl_json_member(results->text, "metadata");
    /* In a file that is cut off, a shared unit is lost, and bytes must not become seconds. */
    results->own = hl_json_member(results->text, "version").len ? &shared : NULL;
    hl_results_each(results, hl_json_member(results->text, "benchmarks"), take_entry);
}

const hl_format hl_format_pyperf = {"pyperf", detect, .parse_results = parse,
                                    .ignores_lines = true};
