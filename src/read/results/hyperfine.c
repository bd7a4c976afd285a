/* hyperfine's --export-json, in both its schemas. */
#include "read/results/results.h"

static bool detect(hl_str head, const char *path)
{
    (void)path;
    return hl_json_member(hl_json_first(hl_json_member(head, "results")), "command").len;
}

/* In schema 2 a figure is {"value": 1, "unit": "second"}. */
static bool add_measurement(hl_results *results, hl_str measurement)
{
    hl_str wall = hl_json_member(measurement, "time_wall_clock");
    if (!hl_json_is(hl_json_member(wall, "unit"), "second") ||
        !hl_results_add(results, hl_json_as_real(hl_json_member(wall, "value"))))
        return false;
    for (hl_json_walk at = hl_json_walk_of(measurement); hl_json_walk_next(&at);) {
        hl_str name = at.key.raw;
        hl_str unit = hl_json_as_text(hl_json_member(at.value, "unit"), &results->scratch);
        hl_str_take(&name, HL_S("time_"));
        if (at.value.ptr != wall.ptr)
            hl_results_add_figure(results, name, hl_str_eq(unit, HL_S("second")) ? HL_S("s") : unit,
                                  hl_json_as_real(hl_json_member(at.value, "value")));
    }
    return true;
}

static bool is_failure(hl_str exit_code)
{
    return exit_code.len && hl_json_as_real(exit_code) != 0;
}

static bool take_entry(hl_results *results, hl_str entry)
{
    if (!hl_results_name(results, hl_json_member(entry, "command"), HL_S("")))
        return false;
    hl_results_keep_apart(results);
    size_t runs = 0;
    size_t failed = 0;
    hl_json_walk at;
    for (at = hl_json_walk_of(hl_json_member(entry, "times")); hl_json_walk_next(&at); runs++)
        if (!hl_results_add(results, hl_json_as_real(at.value)))
            hl_results_skip(results, at.value);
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
    return runs;
}

static void parse(hl_results *results)
{
    hl_results_each(results, hl_json_member(results->text, "results"), take_entry);
}

static bool read_hyperfine(hl_source *source, hl_str head, const hl_read_request *request,
                           hl_capture *out, hl_error *err)
{
    (void)head;
    return hl_results_read(source, request, parse, out, err);
}

const hl_format hl_format_hyperfine = {"hyperfine", detect, read_hyperfine, true};
