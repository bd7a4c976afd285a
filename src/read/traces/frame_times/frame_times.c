/* Frame-time CSV. Each swap chain becomes a track of "Frame" spans, laid end to end. */
#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "model/trace/build.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/frame_times/columns.h"
#include "read/traces/frame_times/rows.h"
#include "read/traces/iteration_kinds.h"

enum { MOST_LINES_ABOVE_HEADER = 200, NS_PER_MS = 1000000 };

typedef struct {
    const hl_read_request *request;
    hl_trace *trace;
    hl_present_columns columns;
    bool past_header;
    bool has_whole_header; /* From the end of Unreal's file. */
    bool awaits_header;    /* That one. */
    hl_unreal_backlog backlog;
    uint64_t lines, timeless;
    hl_damage damage;
    hl_csv_cells cells;
    hl_present_rows rows;
    uint64_t events_lost;

    /* MangoHud's. */
    int64_t votes_for_us; /* Less those against. fps times frametime is 1,000, or 1,000,000. */
    size_t votes_for_ms;
} frame_reader;

static hl_str cell_of(const frame_reader *reader, hl_present_column column)
{
    size_t at = reader->columns.at[column];
    return at < reader->cells.len ? reader->cells.at[at] : HL_S("");
}

static bool number_of(const frame_reader *reader, hl_present_column column, hl_fixed *out)
{
    return hl_csv_number(cell_of(reader, column), out) == HL_CSV_NUMBER;
}

static uint32_t track_of(frame_reader *reader)
{
    hl_trace *trace = reader->trace;
    hl_identity pid = hl_numbered(HL_NO_ID);
    hl_fixed number;
    if (number_of(reader, HL_COLUMN_PROCESS, &number) && number >= 0 &&
        number / HL_FIXED_ONE <= UINT32_MAX)
        pid.number = (int64_t)(number / HL_FIXED_ONE);
    else
        pid.text = hl_trace_string(trace, cell_of(reader, HL_COLUMN_PROCESS));
    uint32_t process = hl_trace_process(trace, pid);
    if (!trace->processes.at[process].name)
        trace->processes.at[process].name =
            hl_trace_string(trace, cell_of(reader, HL_COLUMN_APPLICATION));
    hl_identity swap_chain = {HL_NO_ID,
                              hl_trace_string(trace, cell_of(reader, HL_COLUMN_SWAP_CHAIN))};
    uint32_t track = hl_trace_thread(trace, process, swap_chain);
    if (!swap_chain.text && !trace->tracks.at[track].name)
        trace->tracks.at[track].name = hl_trace_string(trace, HL_S("frames"));
    return track;
}

static double real_of(const frame_reader *reader, hl_present_column column)
{
    hl_fixed value;
    return number_of(reader, column, &value) ? hl_fixed_to_double(value) : NAN;
}

/* PresentMon 2 has no column for it, and leaves a dropped frame's display times out. The time since
 * the last change of the display is also missing for the first frame, which has the other one. */
static hl_present_fate fate_of(const frame_reader *reader)
{
    const size_t *at = reader->columns.at;
    hl_fixed dropped;
    if (number_of(reader, HL_COLUMN_DROPPED, &dropped))
        return dropped ? HL_PRESENT_DROPPED : HL_PRESENT_SHOWN;
    if (at[HL_COLUMN_DROPPED] != HL_NOWHERE || at[HL_COLUMN_DISPLAYED] >= reader->cells.len)
        return HL_PRESENT_FATE_UNKNOWN;
    return real_of(reader, HL_COLUMN_DISPLAYED) > 0 ||
                   real_of(reader, HL_COLUMN_UNTIL_DISPLAYED) > 0
               ? HL_PRESENT_SHOWN
               : HL_PRESENT_DROPPED;
}

static void add_row(frame_reader *reader, hl_fixed time)
{
    hl_present_row row = {
        .time = time,
        .track = track_of(reader),
        .type = hl_trace_string(reader->trace, cell_of(reader, HL_COLUMN_FRAME_TYPE)),
        .fate = fate_of(reader),
        .cpu_busy_ms = real_of(reader, HL_COLUMN_CPU_BUSY),
        .gpu_busy_ms = real_of(reader, HL_COLUMN_GPU_BUSY),
        .displayed_ms = real_of(reader, HL_COLUMN_DISPLAYED),
        .elapsed_ns = real_of(reader, HL_COLUMN_ELAPSED),
        .game_ms = real_of(reader, HL_COLUMN_GAME_THREAD),
        .render_ms = real_of(reader, HL_COLUMN_RENDER_THREAD),
        .rhi_ms = real_of(reader, HL_COLUMN_RHI_THREAD),
        .events = hl_trace_string(reader->trace, cell_of(reader, HL_COLUMN_EVENTS)),
    };
    if (row.type && row.cpu_busy_ms == 0) /* A generated frame's work is not measured. */
        row.cpu_busy_ms = row.gpu_busy_ms = NAN;
    /* With no stamps, the CPU time alone must tell a present from its further showings. */
    hl_str stamp = cell_of(reader, HL_COLUMN_STAMP);
    bool can_merge = row.type && (stamp.len || cell_of(reader, HL_COLUMN_CPU_BUSY).len);
    hl_present_rows_add(&reader->rows, row, can_merge ? hl_digest_of(stamp).low : 0);
    hl_fixed lost; /* A running total. */
    if (number_of(reader, HL_COLUMN_EVENTS_LOST, &lost) && lost > 0)
        reader->events_lost = HL_MAX(reader->events_lost, (uint64_t)(lost / HL_FIXED_ONE));
}

static bool is_blank_row(const frame_reader *reader)
{
    for (size_t i = 0; i < reader->cells.len; i++)
        if (reader->cells.at[i].len)
            return hl_is_comment(reader->cells.at[i]) ||
                   hl_str_starts(reader->cells.at[i], HL_S("//"));
    return true;
}

/* A row that stops at its time may have lost digits, unless the header stops there too. */
static hl_csv_reading time_of(const frame_reader *reader, hl_fixed *time)
{
    const hl_present_columns *columns = &reader->columns;
    bool in_parts = columns->at[HL_COLUMN_TIME_REST] != HL_NOWHERE;
    size_t last =
        HL_MAX(columns->at[HL_COLUMN_TIME], in_parts ? columns->at[HL_COLUMN_TIME_REST] : 0);
    if (!columns->is_unreal && reader->cells.len < HL_MIN(last + 2, columns->count))
        return HL_CSV_NOT_NUMBER;
    hl_fixed rest = 0;
    hl_csv_reading reading = hl_csv_number(cell_of(reader, HL_COLUMN_TIME), time);
    if (reading == HL_CSV_NUMBER && in_parts)
        reading = hl_csv_number(cell_of(reader, HL_COLUMN_TIME_REST), &rest);
    if (reading != HL_CSV_NUMBER)
        return reading;
    *time += rest;
    if (*time > (hl_fixed)1000000000 * HL_FIXED_ONE)
        return HL_CSV_NOT_NUMBER;
    return *time > 0 ? HL_CSV_NUMBER : HL_CSV_MISSING;
}

/* More cells than the header has means that they are not under their names. */
static bool is_overfull(const frame_reader *reader)
{
    if (reader->columns.is_unreal)
        return false;
    bool has_free_text =
        reader->columns.at[HL_COLUMN_APPLICATION] != HL_NOWHERE && reader->rows.len == 0;
    for (size_t i = reader->columns.count; i < reader->cells.len && !has_free_text; i++)
        if (reader->cells.at[i].len)
            return true;
    return false;
}

/* The sum or mean that a spreadsheet adds under the rows. */
static bool is_summary_row(const frame_reader *reader)
{
    static const char *const labels[] = {"Total", "Totals", "Sum", "Average", "Mean", "GrandTotal"};
    for (size_t i = 0; i < HL_COUNT(labels); i++)
        if (hl_csv_is_named(reader->cells.at[0], labels[i]))
            return true;
    return false;
}

static void note_mangohud(frame_reader *reader, hl_fixed time)
{
    hl_fixed value;
    if (number_of(reader, HL_COLUMN_FPS, &value)) {
        double one_second = hl_fixed_to_double(value) * hl_fixed_to_double(time);
        reader->votes_for_us += one_second > 30000 ? 1 : -1;
        reader->votes_for_ms += one_second > 30 && one_second <= 30000;
    }
}

/* Its metadata is "[key],value,...". */
static bool is_unreal_remark(const frame_reader *reader, hl_str line)
{
    return reader->columns.is_unreal && ((reader->has_whole_header && hl_is_unreal_header(line)) ||
                                         hl_str_contains(line, HL_S("[HasHeaderRowAtEnd]")) ||
                                         hl_str_contains(line, HL_S("[platform]")));
}

static void read_line(frame_reader *reader, hl_str line, bool is_ended)
{
    reader->lines++;
    if (!reader->past_header) {
        reader->past_header = hl_present_columns_read(line, &reader->columns);
        return;
    }
    size_t cells_before = reader->cells.len;
    hl_csv_split(hl_str_trim_end(line).len ? line : HL_S(""), reader->columns.delimiter, SIZE_MAX,
                 &reader->cells);
    if (is_blank_row(reader) || is_unreal_remark(reader, line))
        return;
    bool is_cut = !is_ended && reader->rows.len && reader->cells.len < cells_before;
    hl_fixed time = 0;
    hl_csv_reading reading =
        is_cut || hl_has_hole(line) || is_overfull(reader) || is_summary_row(reader)
            ? HL_CSV_NOT_NUMBER
            : time_of(reader, &time);
    hl_present_columns again;
    if (reading == HL_CSV_MISSING && cell_of(reader, HL_COLUMN_FRAME_TYPE).len) {
        add_row(reader, 0); /* It may be a generated frame, which has no CPU time of its own. */
    } else if (reading == HL_CSV_MISSING) {
        reader->timeless++;
    } else if (reading == HL_CSV_NUMBER) {
        note_mangohud(reader, time);
        add_row(reader, time);
    } else if (hl_present_columns_read(line, &again)) {
        reader->columns = again; /* Captures joined end to end. */
    } else {
        hl_damage_add(&reader->damage, reader->lines, line);
    }
}

static void read_lines(void *context, hl_str lines)
{
    hl_str line;
    for (hl_str rest = lines; hl_str_split(&rest, '\n', &line);)
        read_line(context, line, line.ptr + line.len < lines.ptr + lines.len);
}

/* An hour of frames is a few megabytes, so all of the work is left to the serial step. */
static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)err;
    frame_reader *reader = context;
    if (reader->awaits_header)
        hl_unreal_backlog_add(&reader->backlog, block->text);
    else
        read_lines(reader, block->text);
    return true;
}

/* MangoHud wrote microseconds under the same name until early 2023. */
static int64_t unit_in_ns(frame_reader *reader, const char *name)
{
    if (reader->votes_for_us <= 0)
        return NS_PER_MS;
    hl_notify(reader->request->observer, HL_NOTICE_CHOICE,
              "%s: its fps column shows that frametime is in microseconds", name);
    return 1000;
}

/* With a log_interval, MangoHud writes the latest frame's time whenever a timer fires. */
static bool notice_polls(const frame_reader *reader, int64_t unit_ns, const char *name)
{
    const hl_present_rows *rows = &reader->rows;
    double frames_ns = 0;
    for (size_t i = 0; i < rows->len; i++)
        frames_ns += hl_fixed_to_double(rows->at[i].time) * (double)unit_ns;
    double frames_per_row = (HL_LAST(*rows).elapsed_ns - rows->at[0].elapsed_ns) / frames_ns;
    if (!(frames_per_row > 1.5))
        return false;
    hl_report_doubt(reader->request->observer, HL_NOTICE_DOUBT, HL_POLLED_TIMES, name,
                    "record with log_interval=0",
                    "its rows are polls, one for about every %.0f frames, so counts, totals and "
                    "percentiles are those of the polls, and hitches cannot be found",
                    frames_per_row);
    return true;
}

static bool lay_out(frame_reader *reader, const char *name, hl_error *err)
{
    hl_trace *trace = reader->trace;
    int64_t unit_ns = unit_in_ns(reader, name);
    bool is_polled = notice_polls(reader, unit_ns, name);
    const hl_iteration_kind *kind =
        reader->columns.is_unreal ? &hl_engine_iterations : &hl_presented_iterations;
    hl_span span = {.name = hl_trace_string(trace, hl_str_of(kind->name))};
    span.category = hl_trace_string(trace, hl_str_of(kind->category));
    for (size_t i = 0; i < reader->rows.len; i++) {
        const hl_present_row *row = &reader->rows.at[i];
        reader->timeless += row->time == 0 && !row->is_merged;
        if (row->time == 0 || row->is_merged)
            continue;
        const hl_track *track = &trace->tracks.at[row->track];
        span.start = track->spans.len ? hl_span_end(&HL_LAST(track->spans)) : 0;
        double polled_ns = row->elapsed_ns - reader->rows.at[0].elapsed_ns;
        if (is_polled && polled_ns > (double)span.start)
            span.start = (int64_t)fmin(polled_ns, 2 * (double)HL_TIME_LIMIT);
        span.duration = hl_present_ns(row, unit_ns);
        span.args =
            reader->request->needs.parts ? hl_present_rows_args(&reader->rows, i, trace) : 0;
        if (span.start > HL_TIME_LIMIT)
            return hl_fail(err, HL_ERR_INPUT,
                           "its frame times add up to more than 73 years; check their unit");
        hl_trace_add_span(trace, row->track, span);
    }
    trace->synthetic_clock = true;
    return true;
}

/* Whether a row of numbers follows soon, or nothing does. Program text can name a column too. */
static bool has_rows(hl_str rest, const hl_present_columns *columns)
{
    enum { ROWS_TRIED = 20 };
    frame_reader trial = {.columns = *columns};
    size_t tried = 0;
    bool found = false;
    for (hl_str line; !found && tried < ROWS_TRIED && hl_str_split(&rest, '\n', &line);) {
        hl_csv_split(line, columns->delimiter, SIZE_MAX, &trial.cells);
        hl_fixed time;
        tried += !is_blank_row(&trial);
        found = number_of(&trial, HL_COLUMN_TIME, &time) ||
                (columns->unit_is_sure && hl_csv_is_named(cell_of(&trial, HL_COLUMN_TIME), "NA"));
    }
    free(trial.cells.at);
    return found || tried == 0;
}

static bool detect(hl_str head)
{
    hl_present_columns columns;
    hl_str line;
    hl_str rest = head;
    if (hl_is_unreal_header(head))
        return true;
    for (int i = 0; i < MOST_LINES_ABOVE_HEADER && hl_str_split(&rest, '\n', &line); i++) {
        /* "main;FrameTime;f 12" is a folded stack. */
        line = hl_str_trim_end(line);
        uint64_t weight;
        if (!hl_parse_u64(hl_str_from(line, hl_str_find_last_byte(line, ' ') + 1), &weight) &&
            hl_present_columns_read(line, &columns))
            return columns.rows_are_frames && has_rows(rest, &columns);
    }
    return false;
}

/* Other programs write FrameTime in seconds or microseconds, and do not say so. */
static bool check_unit(const frame_reader *reader, hl_error *err)
{
    size_t too_short = 0;
    size_t too_long = 0;
    for (size_t i = 0; i < reader->rows.len; i++) {
        too_short += reader->rows.at[i].time < HL_FIXED_ONE / 5;
        too_long += reader->rows.at[i].time > 1000 * HL_FIXED_ONE;
    }
    bool fps_agrees = reader->votes_for_us > 0 || reader->votes_for_ms * 2 > reader->rows.len;
    if (reader->columns.unit_is_sure || fps_agrees ||
        HL_MAX(too_short, too_long) * 2 <= reader->rows.len)
        return true;
    return hl_fail(
        err, HL_ERR_INPUT,
        "its FrameTime column has no unit, and most values are too %s for milliseconds; "
        "convert them to milliseconds, or if they are, call the column MsBetweenPresents",
        too_short > too_long ? "small" : "large");
}

static bool read_frame_times(hl_source *source, const hl_read_request *request, hl_capture *out,
                             hl_error *err)
{
    static const hl_block_steps steps = {.cut = hl_cut_at_line, .commit = commit};
    const char *name = hl_source_name(source);
    frame_reader reader = {request, hl_trace_open_input(&out->trace, name)};
    reader.awaits_header = hl_unreal_header_may_grow(hl_source_peeked(source));
    bool ok = hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err);
    if (ok && reader.awaits_header) {
        reader.past_header = reader.has_whole_header =
            hl_present_columns_read(hl_buf_str(&reader.backlog.header), &reader.columns);
        ok = hl_unreal_backlog_replay(&reader.backlog, read_lines, &reader, err);
    }
    hl_unreal_backlog_free(&reader.backlog);
    if (ok && !reader.past_header)
        ok = hl_fail(err, HL_ERR_INPUT,
                     "no row names a column MsBetweenPresents, FrameTime or CPUBusy; a summary "
                     "file holds no frames");
    if (ok && !reader.rows.has_time)
        ok = hl_damage_refuse(&reader.damage, "row with a frame time", err);
    ok = ok && check_unit(&reader, err) && lay_out(&reader, name, err);
    if (ok) {
        hl_damage_report(&reader.damage, name, "skipped rows that do not fit the header",
                         request->observer);
        if (reader.timeless)
            hl_notify(request->observer, HL_NOTICE_CHOICE,
                      "%s: rows with no frame time (NA or 0), left out: %" PRIu64, name,
                      reader.timeless);
        hl_report_lost_events(out, reader.events_lost, name, "PresentMon",
                              "capture again on a less busy system", HL_NOTICE_DOUBT,
                              request->observer);
        out->damaged = reader.damage.count;
        out->usable = reader.rows.len + reader.timeless;
    }
    free(reader.cells.at);
    hl_present_rows_free(&reader.rows);
    return ok;
}

const hl_format hl_format_frame_times = {"frame-times", detect, read_frame_times};
