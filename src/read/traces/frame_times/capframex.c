/* CapFrameX's JSON: for each run, an array for each of PresentMon's columns. The runs of a file are
 * one stream, as they are in CapFrameX. */
#include <inttypes.h>
#include <math.h>

#include "io/json_value.h"
#include "model/trace/build.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/frame_times/rows.h"
#include "read/traces/iteration_kinds.h"

typedef struct {
    hl_str file;
    hl_present_rows rows;
    uint32_t track;
    uint64_t timeless;
    hl_damage damage;
} json_reader;

static hl_str next_of(hl_json_walk *column)
{
    return hl_json_walk_next(column) ? column->value : HL_S("");
}

/* A column that was not captured is full of zeros. */
static double next_ms(hl_json_walk *column)
{
    double ms = hl_json_as_real(next_of(column));
    return ms > 0 ? ms : NAN;
}

static void read_run(json_reader *reader, hl_str run)
{
    enum { TIME, DROPPED, CPU, GPU, DISPLAYED, COLUMNS };
    static const char *const keys[] = {"MsBetweenPresents", "Dropped", "CpuActive", "GpuActive",
                                       "MsBetweenDisplayChange"};
    hl_str arrays[COLUMNS];
    hl_json_walk columns[COLUMNS];
    hl_json_pick(hl_json_member(run, "CaptureData"), keys, COLUMNS, arrays);
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = hl_json_walk_of(arrays[i]);
    for (hl_str time; (time = next_of(&columns[TIME])).len;) {
        hl_present_row row = {.track = reader->track,
                              .cpu_busy_ms = next_ms(&columns[CPU]),
                              .gpu_busy_ms = next_ms(&columns[GPU]),
                              .displayed_ms = next_ms(&columns[DISPLAYED])};
        hl_str dropped = next_of(&columns[DROPPED]);
        if (dropped.len)
            row.fate = hl_str_eq(dropped, HL_S("true")) ? HL_PRESENT_DROPPED : HL_PRESENT_SHOWN;
        if (!hl_parse_fixed(time, &row.time) || row.time > 1000000 * HL_FIXED_ONE)
            hl_damage_add(&reader->damage, (uint64_t)(time.ptr - reader->file.ptr), time);
        else if (row.time)
            hl_present_rows_add(&reader->rows, row, 0);
        else
            reader->timeless++;
    }
}

static uint32_t make_track(hl_trace *trace, hl_str info)
{
    hl_buf scratch = {0};
    uint32_t process = hl_trace_process(trace, hl_numbered(HL_NO_ID));
    trace->processes.at[process].name =
        hl_trace_string(trace, hl_json_as_text(hl_json_member(info, "ProcessName"), &scratch));
    hl_buf_free(&scratch);
    uint32_t track = hl_trace_thread(trace, process, hl_numbered(HL_NO_ID));
    trace->tracks.at[track].name = hl_trace_string(trace, HL_S("frames"));
    return track;
}

static void lay_out(json_reader *reader, hl_trace *trace, bool with_args)
{
    hl_span span = {.name = hl_trace_string(trace, hl_str_of(hl_presented_iterations.name))};
    span.category = hl_trace_string(trace, hl_str_of(hl_presented_iterations.category));
    for (size_t i = 0; i < reader->rows.len && span.start < HL_TIME_LIMIT / 2; i++) {
        span.duration = hl_present_ns(&reader->rows.at[i], 1000000);
        span.args = with_args ? hl_present_rows_args(&reader->rows, i, trace) : 0;
        hl_trace_add_span(trace, reader->track, span);
        span.start += span.duration;
    }
    trace->synthetic_clock = true;
}

static bool read_capframex(hl_source *source, const hl_read_request *request, hl_capture *out,
                           hl_error *err)
{
    static const char *const keys[] = {"Info", "Runs"};
    const char *name = hl_source_name(source);
    json_reader reader = {.damage.in_bytes = true};
    if (!hl_source_peek_all(source, &reader.file, err))
        return false;
    hl_str values[HL_COUNT(keys)];
    bool is_whole = hl_json_pick(reader.file, keys, HL_COUNT(keys), values);
    reader.track = make_track(hl_trace_open_input(&out->trace, name), values[0]);
    for (hl_json_walk at = hl_json_walk_of(values[1]); hl_json_walk_next(&at);)
        read_run(&reader, at.value);
    bool ok = reader.rows.len || hl_damage_refuse(&reader.damage, "frame time", err);
    if (ok) {
        lay_out(&reader, out->trace, request->needs.parts);
        hl_damage_report(&reader.damage, name, "skipped values that are no frame time",
                         request->observer);
        if (!is_whole)
            hl_notify(request->observer, HL_NOTICE_DAMAGE,
                      "%s: the JSON is cut off or corrupt; the frames before that were read", name);
        if (reader.timeless)
            hl_notify(request->observer, HL_NOTICE_CHOICE,
                      "%s: frames whose time is 0, left out: %" PRIu64, name, reader.timeless);
        out->damaged = reader.damage.count + !is_whole;
        out->usable = reader.rows.len;
    }
    hl_present_rows_free(&reader.rows);
    return ok;
}

static bool detect(hl_str head)
{
    return hl_json_member(hl_json_first(hl_json_member(head, "Runs")), "CaptureData").len;
}

const hl_format hl_format_capframex = {"capframex", detect, read_capframex, .ignores_lines = true};
