/* The tables of a trace. Nesting and self times are worked out again. */
#include "model/trace/build.h"
#include "read/export/export.h"
#include "read/traces/iteration_kinds.h"
#include "read/traces/json_args.h"
#include "read/traces/span_roles.h"

/* What a flow needs to find a span again. */
typedef struct {
    int64_t start, end;
    uint32_t thread, name;
    uint32_t depth; /* HL_NONE unless it nests. */
} place;

/* A span whose end was lost, which later rows may still lie in. */
typedef struct {
    uint32_t thread, index;
    int64_t depth;
} incomplete;

typedef struct {
    hl_export_reader *reader;
    hl_database *db;
    hl_trace *trace;
    hl_map threads; /* By tracks.id. */
    hl_map place_ids;
    HL_VEC(place) places;
    HL_VEC(incomplete) open;
    uint64_t faults; /* Damage that closing the trace will count again. */
    hl_buf args, text;
    hl_json_scratch scratch;
} builder;

static uint32_t string_at(builder *self, sqlite3_stmt *query, int column)
{
    return hl_trace_string(self->trace, hl_database_text(query, column));
}

static hl_identity identity_at(builder *self, sqlite3_stmt *query, int column)
{
    return sqlite3_column_type(query, column) == SQLITE_INTEGER
               ? hl_numbered(sqlite3_column_int64(query, column))
               : (hl_identity){HL_NO_ID, string_at(self, query, column)};
}

/* The files of a merge can have the same pid, so a later one's process then gets a new one. */
static uint32_t process_of(builder *self, hl_identity pid, uint32_t input, hl_map *known)
{
    enum { FIRST_SPARE_PID = 1 << 23 };
    hl_trace *trace = self->trace;
    uint32_t process = hl_map_get(known, (uint64_t)pid.number, hl_pair(pid.text, input));
    if (process != HL_NONE)
        return process;
    size_t fresh = trace->processes.len;
    process = hl_trace_process(trace, pid);
    for (int64_t spare = FIRST_SPARE_PID + (int64_t)fresh; process != fresh; spare++)
        process = hl_trace_process(trace, hl_numbered(spare));
    return hl_map_intern(known, (uint64_t)pid.number, hl_pair(pid.text, input), process);
}

/* The table has a label, such as "thread 12", for what had no name. */
static uint32_t name_unless_label(builder *self, hl_str name, uint32_t otherwise)
{
    bool is_label = hl_str_eq(name, hl_buf_str(&self->text));
    self->text.len = 0;
    return is_label ? otherwise : hl_trace_string(self->trace, name);
}

static void read_tracks(builder *self)
{
    enum { ID, NAME, KIND, TID, PROCESS, PID, INPUT };
    hl_trace *trace = self->trace;
    HL_AUTO(hl_map) processes = {0};
    const char *order = hl_database_has_table(self->db, HL_DETAILS_TABLE)
                            ? "LEFT JOIN " HL_DETAILS_TABLE " AS d ON d.key = '" HL_DETAIL_TRACK
                              "' AND d.number = tracks.id ORDER BY d.rowid"
                            : "";
    sqlite3_stmt *query =
        hl_database_select(self->db, "tracks", "id, name, kind, tid, process, pid, input", order);
    while (hl_database_next(self->db, &query)) {
        uint32_t process = process_of(self, identity_at(self, query, PID),
                                      string_at(self, query, INPUT), &processes);
        hl_process *owner = &trace->processes.at[process];
        hl_process_label(trace, owner, &self->text);
        owner->name = name_unless_label(self, hl_database_text(query, PROCESS), owner->name);
        uint32_t thread = hl_trace_thread(trace, process, identity_at(self, query, TID));
        hl_map_intern(&self->threads, (uint64_t)sqlite3_column_int64(query, ID), 0, thread);
        hl_str kind = hl_database_text(query, KIND);
        hl_track track = trace->tracks.at[thread];
        track.kind = hl_str_eq(kind, HL_S("gpu")) ? HL_TRACK_GPU : HL_TRACK_THREAD;
        hl_track_label(trace, &track, &self->text);
        trace->tracks.at[thread].name =
            name_unless_label(self, hl_database_text(query, NAME), track.name);
    }
}

/* Reads the first two columns, which are `track_id` and `ts`. */
static bool take_place(builder *self, sqlite3_stmt *query, uint32_t *thread, int64_t *time)
{
    *thread = hl_export_id(&self->threads, query, 0);
    *time = sqlite3_column_int64(query, 1);
    bool is_sound = *thread != HL_NONE && *time >= -HL_TIME_LIMIT && *time <= HL_TIME_LIMIT;
    self->reader->skipped += !is_sound;
    return is_sound;
}

/* Adds the members of a JSON object to those in `args`, and stores them all. */
static uint32_t store_args(builder *self, hl_str object)
{
    hl_json json = hl_json_over(object);
    if (object.len && !hl_args_put_json_members(&self->args, &json, &self->scratch))
        self->reader->skipped++;
    return hl_trace_take_args(self->trace, &self->args);
}

/* The category says most; `kind` has the rest for formats whose reader knew more. */
static uint32_t role_of(hl_str category, hl_str name, hl_str kind)
{
    uint32_t role = hl_span_role(category, name);
    if (hl_str_eq(kind, HL_S("kernel")))
        return HL_SPAN_KERNEL;
    if (hl_str_eq(kind, HL_S("copy")))
        return HL_SPAN_COPY;
    if (hl_str_eq(kind, HL_S("pass")))
        return HL_SPAN_PASS;
    return hl_str_eq(kind, HL_S("wait")) ? role | HL_SPAN_WAIT : role;
}

/* Call it for the span that was added last. One whose end was lost has no duration in the table,
 * and gets the least that holds the spans inside it. */
static void stretch_incomplete(builder *self, uint32_t thread, int64_t depth)
{
    hl_track *track = &self->trace->tracks.at[thread];
    const hl_span *span = &HL_LAST(track->spans);
    while (self->open.len &&
           (HL_LAST(self->open).thread != thread || HL_LAST(self->open).depth >= depth))
        self->open.len--;
    for (size_t i = self->open.len; i-- > 0;) {
        hl_span *outer = &track->spans.at[self->open.at[i].index];
        if (hl_span_end(outer) >= hl_span_end(span))
            break;
        outer->duration = HL_MIN(hl_span_end(span) - outer->start, HL_TIME_LIMIT);
    }
    if (span->flags & HL_SPAN_INCOMPLETE)
        HL_PUSH(self->open, (incomplete){thread, (uint32_t)track->spans.len - 1, depth});
}

/* The columns of read_spans's query. */
enum { DUR = 2, ID, SPAN_NAME, SPAN_CATEGORY, KIND, ARGS, DEPTH, OVERLAPPING };

static void add_thread_span(builder *self, sqlite3_stmt *query, uint32_t thread, hl_span span)
{
    span.flags |= role_of(hl_trace_text(self->trace, span.category),
                          hl_trace_text(self->trace, span.name), hl_database_text(query, KIND));
    hl_trace_add_span(self->trace, thread, span);
    bool overlaps = sqlite3_column_int(query, OVERLAPPING);
    self->faults += overlaps || (span.flags & HL_SPAN_UNFINISHED);
    if (!overlaps)
        stretch_incomplete(self, thread, sqlite3_column_int64(query, DEPTH));
}

static void read_spans(builder *self, bool are_async)
{
    unsigned needs = self->reader->request->needs.parts;
    sqlite3_stmt *query = hl_database_select(
        self->db, are_async ? "async_spans" : "spans",
        "track_id, ts, dur, id, full_name, category, kind?, args, depth?, overlapping?", "");
    while (hl_database_next(self->db, &query)) {
        uint32_t thread;
        hl_span span = {.duration = sqlite3_column_int64(query, DUR)};
        if (!take_place(self, query, &thread, &span.start))
            continue;
        if (span.duration < 0 || span.duration > HL_TIME_LIMIT) {
            self->reader->skipped++;
            continue;
        }
        int64_t id = sqlite3_column_int64(query, ID);
        span.name = string_at(self, query, SPAN_NAME);
        span.category = string_at(self, query, SPAN_CATEGORY);
        if (hl_database_is_null(query, DUR))
            span.flags = hl_str_contains(hl_database_text(query, ARGS), HL_S("\"incomplete\":true"))
                             ? HL_SPAN_PAIRED | HL_SPAN_INCOMPLETE
                             : HL_SPAN_BEGIN_EVENT;
        if (are_async) {
            hl_args_put(&self->args, HL_ARG_FIELDS, HL_NO_KEY);
            hl_args_put_int(&self->args, HL_KEY("id"), id);
            hl_args_put_end(&self->args);
        }
        span.args = store_args(self, needs ? hl_database_text(query, ARGS) : HL_S(""));
        if (are_async) {
            span.flags |= HL_SPAN_PAIRED;
            hl_trace_add_async(self->trace, thread, (uint64_t)id, span);
        } else {
            add_thread_span(self, query, thread, span);
        }
        bool nests = !are_async && !span.flags && !hl_database_is_null(query, DEPTH) &&
                     !sqlite3_column_int(query, OVERLAPPING);
        uint32_t depth = nests ? (uint16_t)sqlite3_column_int(query, DEPTH) : HL_NONE;
        if ((needs & HL_NEED_FLOWS) &&
            hl_map_intern(&self->place_ids, (uint64_t)id, 0, self->places.len) == self->places.len)
            HL_PUSH(self->places,
                    (place){span.start, hl_span_end(&span), thread, span.name, depth});
    }
}

static void read_marks(builder *self, bool are_counters)
{
    enum { NAME = 2, CATEGORY, CONTENT };
    sqlite3_stmt *query =
        are_counters
            ? hl_database_select(self->db, "counters", "track_id, ts, name, category, value", "")
            : hl_database_select(self->db, "instants", "track_id, ts, name, category, args", "");
    while (hl_database_next(self->db, &query)) {
        hl_mark mark = {.phase = are_counters ? 'C' : 'i'};
        if (!take_place(self, query, &mark.track, &mark.time))
            continue;
        mark.name = string_at(self, query, NAME);
        mark.category = string_at(self, query, CATEGORY);
        if (are_counters) /* With an empty key, the counter has the mark's name. */
            hl_export_put_cell(&self->args, HL_NO_KEY, query, CONTENT);
        mark.args = store_args(self, are_counters ? HL_S("") : hl_database_text(query, CONTENT));
        /* An encoder log has no clock, which an export without details does not say. */
        self->trace->synthetic_clock |=
            hl_iteration_kind_at(self->trace, &mark) == &hl_encoded_iterations;
        hl_trace_add_mark(self->trace, mark);
    }
}

static uint32_t binding_to(const place *span, int64_t time)
{
    if (time <= span->start)
        return time < span->start ? HL_BIND_NEXT : HL_BIND_EXACT;
    return span->depth == HL_NONE
               ? HL_BIND_ENCLOSING
               : HL_BIND_BY_PLACE + hl_span_place(span->depth, time == span->end);
}

static void read_flows(builder *self)
{
    enum { SPANS = 0, TIMES = 2, NAME = 4, CATEGORY };
    sqlite3_stmt *query = hl_database_select(
        self->db, "flows", "span_out, span_in, ts_out, ts_in, name, category", "");
    for (uint64_t id = 1; hl_database_next(self->db, &query); id++) {
        for (int end = 0; end < 2; end++) {
            uint32_t index = hl_export_id(&self->place_ids, query, SPANS + end);
            int64_t time = sqlite3_column_int64(query, TIMES + end);
            if (index >= self->places.len || time < -HL_TIME_LIMIT || time > HL_TIME_LIMIT) {
                self->reader->skipped++;
                break;
            }
            place span = self->places.at[index];
            hl_flow_point point = {time,
                                   id,
                                   span.thread,
                                   string_at(self, query, NAME),
                                   string_at(self, query, CATEGORY),
                                   .span_name = span.name,
                                   .phase = end ? 'f' : 's'};
            hl_unpack_binding(&point, binding_to(&span, time));
            hl_trace_add_flow_point(self->trace, point);
        }
    }
}

static void read_bounds(builder *self)
{
    sqlite3_stmt *query =
        hl_database_select(self->db, "trace_bounds", "start_ts, end_ts, origin_ts", "");
    while (hl_database_next(self->db, &query)) {
        int64_t times[3];
        for (int i = 0; i < 3; i++) {
            int64_t time = sqlite3_column_int64(query, i);
            times[i] = HL_MAX(-HL_TIME_LIMIT, HL_MIN(time, HL_TIME_LIMIT));
        }
        hl_trace_cover(self->trace, times[0], HL_MAX(times[0], times[1]));
        if (times[2] != times[0])
            hl_trace_set_origin(self->trace, times[2]);
    }
}

void hl_export_read_trace(hl_export_reader *reader)
{
    builder self = {reader, &reader->db, hl_trace_open_input(&reader->out->trace, reader->file)};
    read_tracks(&self);
    read_spans(&self, false);
    read_spans(&self, true);
    read_marks(&self, false);
    if (reader->request->needs.parts & HL_NEED_MARKS)
        read_marks(&self, true);
    if (reader->request->needs.parts & HL_NEED_FLOWS)
        read_flows(&self);
    read_bounds(&self);
    hl_export_read_metadata(reader, &self.args);
    self.trace->facts = hl_trace_add_args(self.trace, hl_buf_str(&self.args));
    self.trace->synthetic_clock |= hl_export_number(reader, HL_DETAIL_SYNTHETIC_CLOCK) != 0;
    self.trace->is_polled = hl_export_number(reader, HL_DETAIL_POLLED) != 0;
    reader->counted_again = self.faults;
    hl_map_free(&self.threads);
    hl_map_free(&self.place_ids);
    free(self.places.at);
    free(self.open.at);
    hl_buf_free(&self.args);
    hl_buf_free(&self.text);
    hl_json_scratch_free(&self.scratch);
}
