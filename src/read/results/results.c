#include "read/results/results.h"

#include <math.h>

#include "base/hash.h"
#include "base/number.h"

#define SIZE_LIMIT ((size_t)1 << 30)

static bool read_whole(hl_source *source, hl_buf *text, hl_error *err)
{
    for (size_t got = HL_HEAD_SIZE; got == HL_HEAD_SIZE; text->len += got) {
        if (text->len > SIZE_LIMIT)
            return hl_fail(err, HL_ERR_INPUT, "benchmark results are limited to 1 GiB");
        if (!hl_source_read(source, hl_buf_reserve(text, HL_HEAD_SIZE), HL_HEAD_SIZE, &got, err))
            return false;
    }
    return true;
}

/* Results that were appended to one file would otherwise be lost without a word. */
static void check_json_end(hl_results *results)
{
    hl_json json = hl_json_over(results->text);
    int first = hl_json_peek(&json);
    if (first != '{' && first != '[')
        return;
    if (!hl_json_skip(&json) && !results->damage.count)
        results->cut_off = true;
    else if (hl_json_peek(&json) >= 0)
        hl_results_skip(results, (hl_str){json.at, (size_t)(json.end - json.at)});
}

/* The first metric is the default, so time must not stay there if nothing has one. */
static void drop_time_if_unused(hl_runs *runs)
{
    for (size_t i = 0; i < runs->values.len; i++)
        if (runs->values.at[i].metric == 0)
            return;
    for (size_t i = 0; i < runs->values.len; i++)
        runs->values.at[i].metric--;
    if (runs->values.len)
        memmove(runs->metrics.at, runs->metrics.at + 1,
                --runs->metrics.len * sizeof(hl_run_metric));
}

hl_results hl_results_start(const hl_source *source, const hl_read_request *request,
                            hl_capture *out)
{
    out->runs = HL_NEW(hl_runs, 1);
    return (hl_results){.file = hl_source_name(source),
                        request->observer,
                        out->runs,
                        hl_runs_metric(out->runs, HL_S(HL_TIME_METRIC), HL_S("s"), false)};
}

bool hl_results_read(hl_source *source, const hl_read_request *request,
                     void (*parse)(hl_results *results), hl_capture *out, hl_error *err)
{
    hl_buf text = {0};
    bool ok = read_whole(source, &text, err);
    hl_results results = hl_results_start(source, request, out);
    results.text = hl_buf_str(&text);
    if (ok)
        parse(&results);
    hl_buf_free(&text);
    return hl_results_finish(&results, ok, out, err);
}

bool hl_results_stream(hl_source *source, const hl_read_request *request,
                       void (*parse)(hl_results *results), hl_capture *out, hl_error *err)
{
    hl_json_stream stream = hl_json_stream_of(source);
    hl_results results = hl_results_start(source, request, out);
    results.stream = &stream;
    parse(&results);
    hl_str following;
    bool is_whole = hl_json_stream_end_document(&stream, &following);
    if (stream.faults)
        hl_damage_add(&results.damage, stream.first_fault_line,
                      hl_buf_str(&stream.first_fault_text));
    results.cut_off = !is_whole && !results.damage.count;
    if (following.len)
        hl_results_skip(&results, following);
    return hl_results_finish(&results, hl_json_stream_close(&stream, err), out, err);
}

bool hl_results_finish(hl_results *results, bool ok, hl_capture *out, hl_error *err)
{
    drop_time_if_unused(results->runs);
    if (ok && results->runs->measurements.len == 0 && results->runs->failures.len)
        ok = hl_fail(err, HL_ERR_INPUT, "its benchmarks failed, so it holds no time");
    if (ok && results->runs->measurements.len == 0)
        ok = results->damage.count
                 ? hl_damage_refuse(&results->damage, "whole benchmark result", err)
                 : hl_fail(err, HL_ERR_INPUT,
                           "it holds no benchmark with a time; check that the benchmarks ran");
    if (ok)
        hl_damage_report(&results->damage, results->file, "skipped results that are not usable",
                         results->observer);
    if (ok && results->cut_off)
        hl_notify(results->observer, HL_NOTICE_DAMAGE,
                  "%s: the JSON is cut off; its whole entries were read", results->file);
    out->damaged += results->damage.count + results->cut_off;
    out->usable = results->runs->measurements.len;
    hl_map_free(&results->repeats);
    free(results->repeat_counts.at);
    hl_buf_free(&results->name);
    hl_buf_free(&results->scope);
    hl_buf_free(&results->scratch);
    return ok;
}

void hl_results_skip(hl_results *results, hl_str piece)
{
    hl_damage *damage = &results->damage;
    if (results->stream)
        hl_damage_add(damage, damage->count ? 0 : hl_json_stream_line(results->stream, piece),
                      piece);
    else
        hl_damage_add_piece(damage, results->text, piece);
}

void hl_results_each(hl_results *results, hl_str array,
                     bool (*take)(hl_results *results, hl_str entry))
{
    hl_json_walk at = hl_json_walk_of(array);
    while (hl_json_walk_next(&at))
        if (at.cut || !take(results, at.value))
            hl_results_skip(results, at.value);
    if (at.closer && !at.closed && at.json.at < at.json.end)
        hl_results_skip(results, (hl_str){at.json.at, (size_t)(at.json.end - at.json.at)});
    check_json_end(results);
}

bool hl_results_name(hl_results *results, hl_str name)
{
    results->name.len = results->scope.len = 0;
    hl_buf_add(&results->name, hl_json_as_text(name, &results->scratch));
    return hl_str_starts(name, HL_S("\""));
}

void hl_results_keep_apart(hl_results *results)
{
    hl_ids *counts = &results->repeat_counts;
    uint32_t id = hl_map_intern(&results->repeats, hl_digest_of(hl_buf_str(&results->name)).low,
                                hl_digest_of(hl_buf_str(&results->scope)).low, counts->len);
    if (id == counts->len)
        HL_PUSH(*counts, 0);
    if (++counts->at[id] > 1)
        hl_buf_printf(&results->scope, "%s#%u", results->scope.len ? " " : "", counts->at[id]);
}

void hl_results_add_scope(hl_results *results, hl_str key, hl_str value)
{
    hl_buf_printf(&results->scope, "%s%.*s=", results->scope.len ? " " : "", HL_STR_ARG(key));
    hl_buf_add(&results->scope, hl_json_as_text(value, &results->scratch));
}

void hl_results_check_version(hl_results *results, hl_str version, int newest_known)
{
    if (hl_json_as_real(version) > newest_known)
        hl_notify(results->observer, HL_NOTICE_DOUBT,
                  "%s: its schema is version %g, and this hotlap knows up to %d, so it may be "
                  "misread; update hotlap",
                  results->file, hl_json_as_real(version), newest_known);
}

void hl_results_add_untimed(hl_results *results)
{
    hl_runs_add(results->runs, hl_buf_str(&results->name), HL_S(""));
    hl_runs_set_scope(results->runs, hl_buf_str(&results->scope));
}

bool hl_results_add(hl_results *results, double seconds)
{
    if (!isfinite(seconds) || seconds < 0)
        return false;
    hl_results_add_untimed(results);
    hl_runs_add_value(results->runs, results->time, seconds);
    return true;
}

void hl_results_set_fork(hl_results *results, uint64_t number)
{
    results->scratch.len = 0;
    hl_format_u64(&results->scratch, number);
    hl_runs_add_label(results->runs, HL_S(HL_FORK_LABEL), hl_buf_str(&results->scratch));
}

bool hl_results_are_all_samples(hl_str array, double stated)
{
    size_t count = 0;
    for (hl_json_walk at = hl_json_walk_of(array); hl_json_walk_next(&at); count++)
        if (!(hl_json_as_real(at.value) >= 0))
            return false;
    return count > 0 && !((double)count < stated);
}

bool hl_results_is_rate(hl_str name, hl_str unit)
{
    return hl_str_ends_in(unit, "/s /sec") || hl_str_ends(name, HL_S("_per_second"));
}

void hl_results_add_figure(hl_results *results, hl_str name, hl_str unit, double value)
{
    if (!isfinite(value))
        return;
    bool is_rate = hl_results_is_rate(name, unit);
    hl_runs_add_value(results->runs, hl_runs_metric(results->runs, name, unit, is_rate), value);
}

void hl_results_add_failure(hl_results *results, bool timed)
{
    hl_runs_add_failure(results->runs, hl_buf_str(&results->name), HL_S(""), timed);
}
