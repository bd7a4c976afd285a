/* pyperf's JSON, which pyperformance writes too. Metadata that all benchmarks share is at the top
 * level, even the name of a lone one, and it comes last. So the values wait until the end. */
#include "read/results/results.h"

static bool detect(hl_str head)
{
    hl_str benchmark = hl_json_first(hl_json_member(head, "benchmarks"));
    hl_str run = hl_json_first(hl_json_member(benchmark, "runs"));
    return hl_json_member(run, "values").len || hl_json_member(run, "warmups").len;
}

typedef struct {
    double value;
    uint64_t process;
} timing;

/* Both are JSON values, and empty where it has none. */
typedef struct {
    hl_str name, unit;
} metadata;

typedef struct {
    metadata own;
    size_t first, end; /* Its timings. */
} benchmark;

typedef struct {
    hl_results *results;
    HL_VEC(benchmark) benchmarks;
    HL_VEC(timing) timings;
    metadata shared;
    bool has_version; /* Which comes after the shared metadata. */
    hl_arena kept;
} reader;

static metadata read_metadata(reader *in)
{
    hl_str object = hl_json_stream_value(in->results->stream);
    return (metadata){hl_str_copy(&in->kept, hl_json_member(object, "name")),
                      hl_str_copy(&in->kept, hl_json_member(object, "unit"))};
}

/* Each run is a process. One that only calibrated has no values. Returns how many there are. */
static uint64_t read_runs(reader *in)
{
    hl_json_stream *stream = in->results->stream;
    uint64_t process = 0;
    for (hl_json_level runs = hl_json_enter(stream, '['); hl_json_level_next(&runs);) {
        process++;
        hl_json_walk at = hl_json_walk_of(hl_json_member(hl_json_stream_value(stream), "values"));
        while (hl_json_walk_next(&at)) {
            timing one = {hl_json_as_real(at.value), process};
            if (one.value >= 0)
                HL_PUSH(in->timings, one);
            else
                hl_results_skip(in->results, at.value);
        }
    }
    return process;
}

static void read_benchmark(reader *in)
{
    hl_json_stream *stream = in->results->stream;
    benchmark one = {.first = in->timings.len};
    uint64_t runs = 0;
    hl_json_level members = hl_json_enter(stream, '{');
    while (hl_json_level_next(&members)) {
        if (hl_json_level_at(&members, "metadata"))
            one.own = read_metadata(in);
        else if (hl_json_level_at(&members, "runs"))
            runs += read_runs(in);
    }
    one.end = in->timings.len;
    if (members.closed && runs)
        HL_PUSH(in->benchmarks, one);
    else
        hl_results_skip(in->results, HL_S("a benchmark without whole runs"));
}

/* --track-memory and --tracemalloc store bytes in place of seconds. */
static bool add_value(hl_results *results, hl_str unit, double value)
{
    if (!unit.len || hl_json_is(unit, "second"))
        return hl_results_add(results, value);
    bool is_memory = hl_json_is(unit, "byte");
    if (!is_memory && !hl_json_is(unit, "integer"))
        return false;
    hl_results_add_untimed(results);
    hl_results_add_figure(results, is_memory ? HL_S("memory") : HL_S("count"),
                          is_memory ? HL_S("bytes") : HL_S("count"), value);
    return true;
}

static bool add_benchmark(reader *in, const benchmark *one)
{
    hl_results *results = in->results;
    hl_str unit = one->own.unit.len ? one->own.unit : in->shared.unit;
    /* In a file that is cut off, a shared unit is lost, and bytes must not become seconds. */
    if (!(in->has_version || unit.len) ||
        !hl_results_name(results, one->own.name.len ? one->own.name : in->shared.name))
        return false;
    hl_results_keep_apart(results);
    for (size_t i = one->first; i < one->end; i++) {
        if (!add_value(results, unit, in->timings.at[i].value))
            return false;
        hl_results_set_fork(results, in->timings.at[i].process);
    }
    return true;
}

static void parse(hl_results *results)
{
    reader in = {results};
    hl_json_stream *stream = results->stream;
    for (hl_json_level top = hl_json_enter(stream, '{'); hl_json_level_next(&top);) {
        in.has_version |= hl_json_level_at(&top, "version");
        if (hl_json_level_at(&top, "metadata"))
            in.shared = read_metadata(&in);
        else if (hl_json_level_at(&top, "benchmarks"))
            for (hl_json_level list = hl_json_enter(stream, '['); hl_json_level_next(&list);)
                read_benchmark(&in);
    }
    for (size_t i = 0; i < in.benchmarks.len; i++)
        if (!add_benchmark(&in, &in.benchmarks.at[i]))
            hl_results_skip(results, HL_S("a benchmark without a name or a known unit"));
    free(in.benchmarks.at);
    free(in.timings.at);
    hl_arena_free(&in.kept);
}

const hl_format hl_format_pyperf = {"pyperf", detect, .parse_results = parse, .streams = true,
                                    .ignores_lines = true};
