/* Android's frame timeline. For each layer of each frame, SurfaceFlinger records when it expected
 * the work to start and end, when it did, and why the frame was janky. The layers of one process
 * and vsync id are one frame. It becomes an async span, since frames overlap each other, and the
 * spans of the threads already hold the work. */
#include "read/traces/iteration_kinds.h"
#include "read/traces/perfetto/reader.h"

static const hl_iteration_column columns[] = {
    {HL_SHOWS_TIME, NULL, "Time ms", 1e3, 2},
    {HL_SHOWS_NUMBER, "deadline_ms", "Deadline ms", 1, 2},
    {HL_SHOWS_NUMBER, "overrun_ms", "Overrun ms", 1, 2},
    {HL_SHOWS_START, NULL, "Start s", 1e6, 3},
    {HL_SHOWS_NUMBER, HL_VSYNC_ID},
    {HL_SHOWS_FLAG, "dropped"},
    {HL_SHOWS_TEXT, "jank", "Jank"},
    {0},
};

static const hl_screen screen = {
    .compositors = "surfaceflinger,/system/bin/surfaceflinger",
    .bystanders = "system_server,com.android.systemui,ndroid.systemui,com.android.launcher3,"
                  "com.google.android.apps.nexuslauncher,com.sec.android.app.launcher,"
                  "com.google.android.inputmethod.latin",
    .rendered_types = "",
};

const hl_iteration_kind hl_timeline_iterations = {
    .category = "frame_timeline",
    .name = "Frame",
    .link = HL_VSYNC_ID,
    .jank = "jank",
    .screen = &screen,
    .is_rendered = true,
    .columns = columns,
    .how_timed = "from its start until it was ready to be shown",
};

/* By the bits of JankType, in the words of Perfetto's UI. The first bit means that there is none.
 */
static const char *const jank_names[] = {
    NULL,
    "SurfaceFlinger Scheduling",
    "Prediction Error",
    "Display HAL",
    "SurfaceFlinger CPU Deadline Missed",
    "SurfaceFlinger GPU Deadline Missed",
    "App Deadline Missed",
    "Buffer Stuffing",
    "Unknown Jank",
    "SurfaceFlinger Stuffing",
    "Dropped Frame",
    "Non Animating",
    "App Resynced Jitter",
    "Display not ON",
    "ModeChange in progress",
    "PowerModeChange in progress",
};

bool pf_read_timeline(pf_system *system, pf_stamp time, hl_str message)
{
    enum { EXPECTED_DISPLAY = 1, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE, END };
    enum { COOKIE = 1, TOKEN, DISPLAY_PID, DISPLAY_PRESENT, DISPLAY_JANK = 7 };
    enum { PID = 4, LAYER, PRESENT, JANK = 9, PRESENT_DROPPED = 4 };
    hl_proto_field event;
    hl_proto proto = hl_proto_over(message);
    if (!hl_proto_next(&proto, &event) || time.clock == HL_NONE)
        return false;
    uint32_t kind = event.tag >> 3;
    hl_str fields = event.bytes;
    if (kind == END) {
        uint32_t open = hl_map_get(&system->open_entries, pf_number(fields, COOKIE), 0);
        if (open != HL_NONE)
            system->timeline.at[open].end = time;
    }
    if (kind >= END)
        return true;
    bool is_display = kind <= ACTUAL_DISPLAY;
    pf_timeline_entry entry = {
        time,
        {.clock = HL_NONE},
        pf_number(fields, TOKEN),
        (uint32_t)pf_number(fields, is_display ? DISPLAY_PID : PID),
        hl_trace_string(system->ftrace.trace, pf_bytes(fields, LAYER)),
        (uint32_t)pf_number(fields, is_display ? DISPLAY_JANK : JANK),
        .is_expected = kind == EXPECTED_DISPLAY || kind == EXPECTED_SURFACE,
        .is_composition = is_display,
        .is_dropped = pf_number(fields, is_display ? DISPLAY_PRESENT : PRESENT) == PRESENT_DROPPED,
    };
    hl_map_intern(&system->open_entries, pf_number(fields, COOKIE), 0, system->timeline.len);
    HL_PUSH(system->timeline, entry);
    return true;
}

typedef struct {
    pf_timeline_entry layers;   /* The first, with the jank of all. */
    hl_window actual, expected; /* Each ends before it starts until it is known. */
} frame;

static void put_jank(pf_reader *reader, uint32_t bits)
{
    hl_buf *text = &reader->text;
    text->len = 0;
    for (size_t bit = 1; bit < 32; bit++) {
        if (!(bits >> bit & 1))
            continue;
        hl_buf_add_text(text, text->len ? ", " : "");
        if (bit < HL_COUNT(jank_names))
            hl_buf_add_text(text, jank_names[bit]);
        else
            hl_buf_printf(text, "jank type %u", 1U << bit);
    }
    if (text->len)
        hl_args_put_text(&reader->args, HL_ARG_TEXT, HL_KEY("jank"), hl_buf_str(text));
}

static uint32_t args_of(pf_reader *reader, const frame *one)
{
    hl_buf *args = &reader->args;
    hl_args_put_uint(args, HL_KEY(HL_VSYNC_ID), one->layers.vsync_id);
    hl_args_put_bool(args, HL_KEY("dropped"), one->layers.is_dropped);
    if (one->expected.from <= one->expected.to) {
        hl_args_put_real(args, HL_KEY("deadline_ms"),
                         (double)(one->expected.to - one->expected.from) / 1e6);
        hl_args_put_real(args, HL_KEY("overrun_ms"),
                         (double)(one->actual.to - one->expected.to) / 1e6);
    }
    if (one->layers.layer)
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("layer"),
                         hl_trace_text(reader->trace, one->layers.layer));
    put_jank(reader, one->layers.jank);
    return hl_trace_take_args(reader->trace, args);
}

/* A recording need not list its processes. An activity's layer is "TX - PACKAGE/ACTIVITY#12". */
static uint32_t process_of(pf_reader *reader, const pf_timeline_entry *entry)
{
    hl_trace *trace = reader->trace;
    uint32_t process = hl_ftrace_process(&reader->system.ftrace, entry->pid);
    hl_str layer = hl_trace_text(trace, entry->layer);
    hl_str_take(&layer, HL_S("TX - "));
    size_t slash = hl_str_find_byte(layer, '/');
    hl_str name = hl_str_slice(layer, 0, slash == HL_NOWHERE ? 0 : slash);
    bool is_package = hl_str_contains(name, HL_S(".")) && !hl_str_contains(name, HL_S(" "));
    if (!trace->processes.at[process].name && (is_package || entry->is_composition))
        trace->processes.at[process].name =
            hl_trace_string(trace, entry->is_composition ? HL_S("surfaceflinger") : name);
    return process;
}

static void add_frame(pf_reader *reader, const frame *one)
{
    hl_trace *trace = reader->trace;
    uint32_t title = hl_trace_string(trace, HL_S("frame timeline"));
    uint32_t track =
        hl_trace_thread(trace, process_of(reader, &one->layers), hl_numbered(HL_MADE_UP_PIDS));
    trace->tracks.at[track].name = title;
    hl_span span = {one->actual.from, one->actual.to - one->actual.from, .flags = HL_SPAN_PAIRED};
    span.name = hl_trace_string(trace, hl_str_of(hl_timeline_iterations.name));
    span.category = hl_trace_string(trace, hl_str_of(hl_timeline_iterations.category));
    span.args = args_of(reader, one);
    hl_trace_add_async(trace, track, one->layers.vsync_id, span);
}

void pf_finish_timeline(pf_reader *reader)
{
    HL_VEC(frame) frames = {0};
    hl_map ids = {0};
    for (size_t i = 0; i < reader->system.timeline.len; i++) {
        const pf_timeline_entry *entry = &reader->system.timeline.at[i];
        hl_window time;
        if (!pf_stamp_time(reader, entry->start, &time.from) ||
            !pf_stamp_time(reader, entry->end, &time.to) || time.to < time.from) {
            reader->unread.packets[PF_UNREAD_OPEN_FRAMES] += !entry->is_expected;
            continue;
        }
        uint32_t id = HL_INTERN(&ids, entry->vsync_id, entry->pid, frames,
                                (frame){*entry, HL_EMPTY_WINDOW, HL_EMPTY_WINDOW});
        frame *one = &frames.at[id];
        if (!entry->is_expected) {
            bool is_first = one->actual.from > one->actual.to;
            one->layers.is_dropped = entry->is_dropped && (is_first || one->layers.is_dropped);
            one->layers.jank |= entry->jank;
        }
        hl_window_widen(entry->is_expected ? &one->expected : &one->actual, time.from, time.to);
    }
    for (size_t i = 0; i < frames.len; i++)
        if (frames.at[i].actual.from <= frames.at[i].actual.to)
            add_frame(reader, &frames.at[i]);
    free(frames.at);
    hl_map_free(&ids);
}
