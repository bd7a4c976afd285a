/* CapFrameX's JSON: for each run, an array for each of PresentMon's columns. The runs of a file are
 * one stream, as they are in CapFrameX. */
#include <inttypes.h>
#include <math.h>

#include "io/json_stream.h"
#include "model/trace/build.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/frame_times/rows.h"
#include "read/traces/iteration_kinds.h"

typedef enum { TIME, DROPPED, CPU, GPU, DISPLAYED, COLUMNS } column;
static const char *const column_keys[COLUMNS] = {"MsBetweenPresents", "Dropped", "CpuActive",
                                                 "GpuActive", "MsBetweenDisplayChange"};

typedef struct {
    hl_json_stream stream;
    hl_trace *trace;
    bool with_args;
    uint32_t process, track;
    HL_VEC(double) columns[COLUMNS]; /* Of the run in hand. Times are in nanoseconds. */
    hl_present_rows row;             /* The one in hand. */
    hl_span span;                    /* The next frame's. */
    uint64_t frames, timeless;
    hl_damage damage;
} json_reader;

/* NaN for a cell that says nothing. A column that was not captured is full of zeros. */
static double value_of(json_reader *reader, column kind, hl_str cell)
{
    if (kind == DROPPED)
        return hl_str_eq(cell, HL_S("true"));
    if (kind != TIME) {
        double ms = hl_json_as_real(cell);
        return ms > 0 ? ms : NAN;
    }
    hl_present_row row = {0};
    if (!hl_parse_fixed(cell, &row.time) || row.time > 1000000 * HL_FIXED_ONE)
        hl_damage_add(&reader->damage, hl_json_stream_offset(&reader->stream, cell), cell);
    else if (row.time)
        return (double)hl_present_ns(&row, 1000000);
    else
        reader->timeless++;
    return NAN;
}

static void read_column(json_reader *reader, column kind)
{
    reader->columns[kind].len = 0;
    for (hl_json_level list = hl_json_enter(&reader->stream, '['); hl_json_level_next(&list);) {
        hl_str cell = hl_json_stream_value(&reader->stream);
        if (!reader->stream.is_cut)
            HL_PUSH(reader->columns[kind], value_of(reader, kind, cell));
    }
}

static double cell_of(const json_reader *reader, column kind, size_t frame)
{
    return frame < reader->columns[kind].len ? reader->columns[kind].at[frame] : NAN;
}

static uint32_t args_of(json_reader *reader, size_t frame)
{
    hl_present_row row = {.cpu_busy_ms = cell_of(reader, CPU, frame),
                          .gpu_busy_ms = cell_of(reader, GPU, frame),
                          .displayed_ms = cell_of(reader, DISPLAYED, frame)};
    double dropped = cell_of(reader, DROPPED, frame);
    if (!isnan(dropped))
        row.fate = dropped > 0 ? HL_PRESENT_DROPPED : HL_PRESENT_SHOWN;
    reader->row.len = 0;
    hl_present_rows_add(&reader->row, row, 0);
    return hl_present_rows_args(&reader->row, 0, reader->trace);
}

static void read_capture_data(json_reader *reader)
{
    for (column kind = 0; kind < COLUMNS; kind++)
        reader->columns[kind].len = 0;
    for (hl_json_level data = hl_json_enter(&reader->stream, '{'); hl_json_level_next(&data);)
        for (column kind = 0; kind < (reader->with_args ? COLUMNS : TIME + 1); kind++)
            if (hl_json_level_at(&data, column_keys[kind]))
                read_column(reader, kind);
    hl_span *span = &reader->span;
    for (size_t i = 0; i < reader->columns[TIME].len && span->start < HL_TIME_LIMIT / 2; i++) {
        if (isnan(cell_of(reader, TIME, i)))
            continue;
        span->duration = (int64_t)cell_of(reader, TIME, i);
        span->args = reader->with_args ? args_of(reader, i) : 0;
        hl_trace_add_span(reader->trace, reader->track, *span);
        span->start += span->duration;
        reader->frames++;
    }
}

static void read_info(json_reader *reader)
{
    hl_buf scratch = {0};
    hl_str name = hl_json_member(hl_json_stream_value(&reader->stream), "ProcessName");
    reader->trace->processes.at[reader->process].name =
        hl_trace_string(reader->trace, hl_json_as_text(name, &scratch));
    hl_buf_free(&scratch);
}

static void read_runs(json_reader *reader)
{
    hl_json_stream *stream = &reader->stream;
    for (hl_json_level runs = hl_json_enter(stream, '['); hl_json_level_next(&runs);)
        for (hl_json_level run = hl_json_enter(stream, '{');
             hl_json_level_find(&run, "CaptureData");)
            read_capture_data(reader);
}

/* Says whether the JSON was whole and sound. */
static bool read_document(json_reader *reader)
{
    hl_trace *trace = reader->trace;
    trace->synthetic_clock = true;
    reader->process = hl_trace_process(trace, hl_numbered(HL_NO_ID));
    reader->track = hl_trace_thread(trace, reader->process, hl_numbered(HL_NO_ID));
    trace->tracks.at[reader->track].name = hl_trace_string(trace, HL_S("frames"));
    reader->span.name = hl_trace_string(trace, hl_str_of(hl_presented_iterations.name));
    reader->span.category = hl_trace_string(trace, hl_str_of(hl_presented_iterations.category));
    hl_json_level top = hl_json_enter(&reader->stream, '{');
    while (hl_json_level_next(&top)) {
        if (hl_json_level_at(&top, "Info"))
            read_info(reader);
        else if (hl_json_level_at(&top, "Runs"))
            read_runs(reader);
    }
    hl_str following;
    return hl_json_stream_end_document(&reader->stream, &following) && top.closed &&
           !following.len && !reader->stream.faults;
}

static bool read_capframex(hl_source *source, const hl_read_request *request, hl_capture *out,
                           hl_error *err)
{
    const char *name = hl_source_name(source);
    json_reader reader = {hl_json_stream_of(source), hl_trace_open_input(&out->trace, name),
                          request->needs.parts != 0, .damage.in_bytes = true};
    bool is_whole = read_document(&reader);
    bool ok = hl_json_stream_close(&reader.stream, err) &&
              (reader.frames || hl_damage_refuse(&reader.damage, "frame time", err));
    if (ok) {
        hl_damage_report(&reader.damage, name, "skipped values that are no frame time",
                         request->observer);
        if (!is_whole)
            hl_notify(request->observer, HL_NOTICE_DAMAGE,
                      "%s: the JSON is cut off or corrupt; the frames before that were read", name);
        if (reader.timeless)
            hl_notify(request->observer, HL_NOTICE_CHOICE,
                      "%s: frames whose time is 0, left out: %" PRIu64, name, reader.timeless);
        out->damaged = reader.damage.count + !is_whole;
        out->usable = reader.frames;
    }
    for (column kind = 0; kind < COLUMNS; kind++)
        free(reader.columns[kind].at);
    hl_present_rows_free(&reader.row);
    return ok;
}

static bool detect(hl_str head)
{
    return hl_json_member(hl_json_first(hl_json_member(head, "Runs")), "CaptureData").len;
}

const hl_format hl_format_capframex = {"capframex", detect, read_capframex, .ignores_lines = true};
