/* hyperfine's --export-json, in both its schemas. */
#include <math.h>

#include "read/results/results.h"

enum { NEWEST_SCHEMA = 2 };

static bool detect(hl_str head)
{
    static const char *const keys[] = {"command", "times", "measurements", "mean"};
    hl_str values[HL_COUNT(keys)];
    hl_json_pick(hl_json_first(hl_json_member(head, "results")), keys, HL_COUNT(keys), values);
    return values[0].len && (values[1].len || values[2].len || values[3].len);
}

/* In schema 2 a figure is {"value": 1, "unit": "second"}. */
static bool add_measurement(hl_results *results, hl_str measurement)
{
    hl_str wall = hl_json_member(measurement, "time_wall_clock");
    if (!hl_json_is(hl_json_member(wall, "unit"), "second") ||
        !hl_results_add(results, hl_json_real_member(wall, "value")))
        return false;
    for (hl_json_walk at = hl_json_walk_of(measurement); hl_json_walk_next(&at);) {
        hl_str name = at.key.raw;
        hl_str unit = hl_json_as_text(hl_json_member(at.value, "unit"), &results->scratch);
        hl_str_take(&name, HL_S("time_"));
        if (at.value.ptr != wall.ptr)
            hl_results_add_figure(results, name, hl_str_eq(unit, HL_S("second")) ? HL_S("s") : unit,
                                  hl_json_real_member(at.value, "value"));
    }
    return true;
}

static bool is_failure(hl_str exit_code)
{
    return exit_code.len && hl_json_as_real(exit_code) != 0;
}

/* Schema 1 has a custom name in place of the command, and schema 2 beside it. A parameter or a
 * variable that neither shows still makes another benchmark. */
static bool take_name(hl_results *results, hl_str entry)
{
    if (!hl_results_name(results, hl_json_member(entry, "name")) &&
        !hl_results_name(results, hl_json_member(entry, "command")))
        return false;
    static const char *const settings[] = {"parameters", "environment"};
    for (size_t i = 0; i < HL_COUNT(settings); i++) {
        hl_json_walk at = hl_json_walk_of(hl_json_member(entry, settings[i]));
        while (hl_json_walk_next(&at)) {
            hl_str inner = hl_json_member(at.value, "value");
            hl_results_add_scope(results, at.key.raw, inner.len ? inner : at.value);
        }
    }
    hl_results_keep_apart(results);
    return true;
}

/* Schema 1's memory is the peak of all of hyperfine's children so far, so for a later command that
 * did not raise it, it is an earlier command's. Where it is not measured, it is 0. */
typedef struct {
    double peak;
    size_t inherited;
} memory_so_far;

static size_t add_times(hl_results *results, hl_str entry, memory_so_far *memory)
{
    double earlier_peak = memory->peak;
    size_t runs = 0;
    hl_json_walk bytes = hl_json_walk_of(hl_json_member(entry, "memory_usage_byte"));
    hl_json_walk at = hl_json_walk_of(hl_json_member(entry, "times"));
    for (; hl_json_walk_next(&at); runs++) {
        double used = hl_json_walk_next(&bytes) ? hl_json_as_real(bytes.value) : 0;
        memory->peak = fmax(memory->peak, used);
        memory->inherited += used > 0 && used == earlier_peak;
        if (!hl_results_add(results, hl_json_as_real(at.value)))
            hl_results_skip(results, at.value);
        else if (used > 0 && used != earlier_peak)
            hl_results_add_figure(results, HL_S("memory"), HL_S("bytes"), used);
    }
    return runs;
}

/* People take the times out to keep a file small. */
static bool add_summary(hl_results *results, hl_str entry)
{
    hl_str summary = hl_json_member(hl_json_member(entry, "summary"), "time_wall_clock");
    summary = summary.len ? summary : entry;
    double mean = hl_json_real_member(summary, "mean");
    if (!hl_results_add(results, hl_json_real_member(summary, "median")) &&
        !hl_results_add(results, mean))
        return false;
    hl_runs_set_summary(results->runs, hl_json_real_member(summary, "count"),
                        hl_json_real_member(summary, "stddev") / mean);
    return true;
}

static bool take_entry(hl_results *results, hl_str entry)
{
    if (!take_name(results, entry))
        return false;
    size_t runs = add_times(results, entry, results->own);
    size_t failed = 0;
    hl_json_walk at;
    for (at = hl_json_walk_of(hl_json_member(entry, "exit_codes")); hl_json_walk_next(&at);)
        failed += is_failure(at.value);
    at = hl_json_walk_of(hl_json_member(entry, "measurements"));
    for (; hl_json_walk_next(&at); runs++) {
        failed += is_failure(hl_json_member(at.value, "exit_code"));
        if (!add_measurement(results, at.value))
            hl_results_skip(results, at.value);
    }
    for (size_t i = 0; i < failed; i++)
        hl_results_add_failure(results, true);
    if (failed)
        hl_notify(results->observer, HL_NOTICE_DAMAGE,
                  "%s: %zu of the %zu runs of '%s' failed, and their times are counted",
                  results->file, failed, runs, hl_buf_cstr(&results->name));
    return runs || add_summary(results, entry);
}

static void parse(hl_results *results)
{
    hl_results_check_version(results, hl_json_member(results->text, "schema_version"),
                             NEWEST_SCHEMA);
    memory_so_far memory = {0};
    results->own = &memory;
    hl_results_each(results, hl_json_member(results->text, "results"), take_entry);
    if (memory.inherited)
        hl_notify(results->observer, HL_NOTICE_CHOICE,
                  "%s: left out the memory of %zu runs, for which hyperfine 1 gives the peak of an "
                  "earlier command",
                  results->file, memory.inherited);
    hl_str primary =
        hl_json_as_text(hl_json_member(results->text, "primary_metric"), &results->scratch);
    hl_str_take(&primary, HL_S("time_"));
    if (primary.len && !hl_str_eq(primary, HL_S("wall_clock")))
        hl_notify(results->observer, HL_NOTICE_CHOICE,
                  "%s: hyperfine compared its commands by %.*s; --metric %.*s does so too",
                  results->file, HL_STR_ARG(primary), HL_STR_ARG(primary));
}

const hl_format hl_format_hyperfine = {"hyperfine", detect, .parse_results = parse,
                                       .ignores_lines = true};
