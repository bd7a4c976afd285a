/* BenchmarkDotNet's JSON exporters, brief and full. Times are nanoseconds for each operation, with
 * the overhead and the outliers already removed. */
#include "read/results/results.h"

static bool detect(hl_str head)
{
    return hl_json_member(head, "HostEnvironmentInfo").len &&
           hl_json_member(head, "Benchmarks").len;
}

static void add_to_name(hl_results *results, const char *before, hl_str value, const char *after)
{
    hl_str text = hl_json_as_text(value, &results->scratch);
    if (text.len)
        hl_buf_printf(&results->name, "%s%.*s%s", before, HL_STR_ARG(text), after);
}

/* DisplayInfo is "Type.Method: Job(Settings) [Parameters]". A job without a name gets one such as
 * "Job-QWERTY" by lot, so only its settings can match it in another file. */
static void set_job(hl_results *results, hl_str entry)
{
    hl_str job = hl_json_as_text(hl_json_member(entry, "DisplayInfo"), &results->scratch);
    size_t start = hl_str_find(job, HL_S(": "));
    if (start == HL_NOWHERE)
        return;
    job = hl_str_from(job, start + 2);
    job.len = HL_MIN(job.len, hl_str_find(job, HL_S(" [")));
    size_t settings = hl_str_find_byte(job, '(');
    if (hl_str_starts(job, HL_S("Job-")) && settings != HL_NOWHERE &&
        hl_str_take_end(&job, HL_S(")")))
        job = hl_str_from(job, settings + 1);
    if (!hl_str_eq(job, HL_S("DefaultJob")))
        hl_buf_add(&results->scope, job);
}

static bool set_name(hl_results *results, hl_str entry)
{
    if (!hl_results_name(results, hl_json_member(entry, "FullName"))) {
        results->name.len = 0;
        add_to_name(results, "", hl_json_member(entry, "Namespace"), ".");
        add_to_name(results, "", hl_json_member(entry, "Type"), ".");
        add_to_name(results, "", hl_json_member(entry, "Method"), "");
        add_to_name(results, "(", hl_json_member(entry, "Parameters"), ")");
    }
    set_job(results, entry);
    hl_results_keep_apart(results);
    return results->name.len > 0;
}

/* The process that gave the next value, or 0 if the export does not say. */
static uint64_t next_launch(hl_json_walk *measurements)
{
    while (hl_json_walk_next(measurements)) {
        if (!hl_json_is(hl_json_member(measurements->value, "IterationStage"), "Result"))
            continue;
        double launch = hl_json_real_member(measurements->value, "LaunchIndex");
        return launch >= 1 && launch < UINT32_MAX ? (uint64_t)launch : 0;
    }
    return 0;
}

static bool take_entry(hl_results *results, hl_str entry)
{
    if (!set_name(results, entry))
        return false;
    hl_str stats = hl_json_member(entry, "Statistics");
    if (hl_str_eq(stats, HL_S("null"))) {
        hl_results_add_failure(results, false);
        return true;
    }
    double bytes = hl_json_as_real(
        hl_json_member(hl_json_member(entry, "Memory"), "BytesAllocatedPerOperation"));
    double count = hl_json_real_member(stats, "N");
    hl_str values = hl_json_member(stats, "OriginalValues");
    if (!hl_results_are_all_samples(values, count)) {
        if (!hl_results_add(results, hl_json_real_member(stats, "Median") / 1e9))
            return false;
        hl_runs_set_summary(results->runs, count,
                            hl_json_real_member(stats, "StandardDeviation") /
                                hl_json_real_member(stats, "Mean"));
        hl_results_add_figure(results, HL_S("B/op"), HL_S("B/op"), bytes);
        return true;
    }
    hl_json_walk measurements = hl_json_walk_of(hl_json_member(entry, "Measurements"));
    uint64_t launch = 1;
    for (hl_json_walk at = hl_json_walk_of(values); hl_json_walk_next(&at);) {
        hl_results_add(results, hl_json_as_real(at.value) / 1e9);
        hl_results_add_figure(results, HL_S("B/op"), HL_S("B/op"), bytes);
        launch = launch ? next_launch(&measurements) : 0;
        if (launch)
            hl_results_set_fork(results, launch);
    }
    return true;
}

static void parse(hl_results *results)
{
    hl_json_stream *stream = results->stream;
    for (hl_json_level top = hl_json_enter(stream, '{'); hl_json_level_find(&top, "Benchmarks");) {
        for (hl_json_level list = hl_json_enter(stream, '['); hl_json_level_next(&list);) {
            hl_str entry = hl_json_stream_value(stream);
            if (stream->is_cut || !take_entry(results, entry))
                hl_results_skip(results, entry);
        }
    }
}

const hl_format hl_format_benchmarkdotnet = {"benchmarkdotnet", detect, .parse_results = parse,
                                             .streams = true, .ignores_lines = true};
