/* The tables of a profile. */
#include <math.h>

#include "io/json_value.h"
#include "model/profile/tags.h"
#include "read/export/export.h"

typedef struct {
    hl_export_reader *reader;
    hl_database *db;
    hl_profile *profile;
    hl_map frames, stacks; /* From the tables' ids to the profile's. */
    bool has_details;
} builder;

static uint32_t string_at(builder *self, sqlite3_stmt *query, int column)
{
    return hl_profile_string(self->profile, hl_database_text(query, column));
}

static int64_t id_at(sqlite3_stmt *query, int column)
{
    return hl_database_is_null(query, column) ? HL_NO_ID : sqlite3_column_int64(query, column);
}

static hl_map details_by_frame(builder *self, const char *key)
{
    hl_map values = {0};
    sqlite3_stmt *query = hl_export_details(self->reader, key);
    while (hl_database_next(self->db, &query))
        hl_map_intern(&values, (uint64_t)sqlite3_column_int64(query, 0), 0,
                      (size_t)(sqlite3_column_int(query, 1) & INT32_MAX));
    return values;
}

static void read_frames(builder *self)
{
    enum { ID, FUNCTION, NAME, MODULE, SOURCE_FILE, LINE, KERNEL };
    static const uint32_t column_flags[] = {HL_FRAME_KERNEL, HL_FRAME_JIT, HL_FRAME_INLINED,
                                            HL_FRAME_UNKNOWN};
    HL_AUTO(hl_map) flags = details_by_frame(self, HL_DETAIL_FRAME_FLAGS);
    HL_AUTO(hl_map) start_lines = details_by_frame(self, HL_DETAIL_START_LINE);
    sqlite3_stmt *query = hl_database_select(
        self->db, "frames",
        "id, function, full_name, module, file, line, kernel, jit, inlined, unknown", "");
    while (hl_database_next(self->db, &query)) {
        hl_frame frame = {string_at(self, query, NAME), string_at(self, query, MODULE),
                          string_at(self, query, SOURCE_FILE),
                          (uint32_t)sqlite3_column_int(query, LINE)};
        for (int i = 0; i < (int)HL_COUNT(column_flags); i++)
            frame.flags |= sqlite3_column_int(query, KERNEL + i) ? column_flags[i] : 0;
        hl_str name = hl_profile_text(self->profile, frame.name);
        if (!hl_str_eq(hl_database_text(query, FUNCTION), name))
            frame.flags |= HL_FRAME_SYMBOL;
        if (hl_str_eq(name, HL_S("[Broken backtraces]")))
            frame.flags |= HL_FRAME_BROKEN;
        uint32_t stated = hl_export_id(&flags, query, ID);
        frame.flags = stated == HL_NONE ? frame.flags : stated;
        stated = hl_export_id(&start_lines, query, ID);
        frame.start_line = stated == HL_NONE ? 0 : stated;
        hl_map_intern(&self->frames, (uint64_t)sqlite3_column_int64(query, ID), 0,
                      hl_profile_frame(self->profile, frame));
    }
}

static uint32_t stack_at(const builder *self, sqlite3_stmt *query, int column)
{
    return hl_database_is_null(query, column) ? HL_ROOT
                                              : hl_export_id(&self->stacks, query, column);
}

/* A parent's id is lower than its children's. */
static void read_stacks(builder *self)
{
    sqlite3_stmt *query =
        hl_database_select(self->db, "stacks", "id, parent_id, frame_id", "ORDER BY 1");
    while (hl_database_next(self->db, &query)) {
        uint32_t parent = stack_at(self, query, 1);
        uint32_t frame = hl_export_id(&self->frames, query, 2);
        if (parent == HL_NONE || frame == HL_NONE)
            self->reader->skipped++;
        else
            hl_map_intern(&self->stacks, (uint64_t)sqlite3_column_int64(query, 0), 0,
                          hl_tree_child(&self->profile->tree, parent, frame));
    }
}

static uint32_t tags_of(builder *self, hl_str object)
{
    HL_AUTO(hl_arena) arena = {0};
    HL_AUTO(hl_buf) text = {0};
    HL_AUTOFREE HL_VEC(hl_tag) tags = {0};
    for (hl_json_walk at = hl_json_walk_of(object); hl_json_walk_next(&at);) {
        hl_tag tag = {hl_str_copy(&arena, hl_json_decode(at.key, &text))};
        hl_str value = hl_str_copy(&arena, hl_json_as_text(at.value, &text));
        if (hl_str_starts(at.value, HL_S("\"")))
            tag.text = value;
        else
            tag.number = strtoll(value.ptr, NULL, 10);
        HL_PUSH(tags, tag);
    }
    text.len = 0;
    if (tags.len)
        hl_tags_pack(tags.at, tags.len, &text);
    return hl_profile_string(self->profile, hl_buf_str(&text));
}

/* Negative if it is out of range. */
static hl_fixed weight_at(sqlite3_stmt *query, int column)
{
    if (sqlite3_column_type(query, column) == SQLITE_INTEGER)
        return sqlite3_column_int64(query, column) * HL_FIXED_ONE;
    double weight = sqlite3_column_double(query, column);
    return weight >= 0 && weight < 0x1p90 ? (hl_fixed)round(weight * 1e9) : -1;
}

static bool read_samples(builder *self, hl_error *err)
{
    enum { STACK, WEIGHT, COUNT, METRIC, UNIT, PID, TID, THREAD, INPUT, LABELS };
    hl_profile *profile = self->profile;
    sqlite3_stmt *query = hl_database_select(
        self->db, "samples",
        "stack_id, weight, count, metric, unit, pid, tid, thread, input, labels?", "");
    bool ok = true;
    while (ok && hl_database_next(self->db, &query)) {
        bool is_counted = !hl_database_is_null(query, COUNT);
        int64_t count = sqlite3_column_int64(query, COUNT);
        hl_row row = {weight_at(query, WEIGHT), (uint64_t)count, stack_at(self, query, STACK)};
        if (row.stack == HL_NONE || row.weight < 0 || count < 0) {
            self->reader->skipped++;
            continue;
        }
        hl_labels labels = {id_at(query, PID), id_at(query, TID), string_at(self, query, THREAD),
                            string_at(self, query, INPUT),
                            tags_of(self, hl_database_text(query, LABELS))};
        /* Of the formats of version 0.1.0, it was perf's that had both. */
        profile->rooted_at_threads |= !self->has_details && labels.thread && labels.tid != HL_NO_ID;
        row.labels = hl_profile_labels(profile, labels);
        row.metric = hl_profile_metric(profile, hl_database_text(query, METRIC),
                                       hl_database_text(query, UNIT), is_counted);
        ok = hl_profile_add(profile, row, err);
    }
    sqlite3_finalize(query);
    return ok;
}

#define CALL_COLUMNS "calls, self, total, metric, unit, pid, tid, input, "

static void read_calls(builder *self, const char *table, const char *columns)
{
    enum { COUNT, SELF, TOTAL, METRIC, UNIT, PID, TID, INPUT, CALLEE, CALLER, SITE };
    if (!hl_database_has_table(self->db, table))
        return;
    hl_profile *profile = self->profile;
    sqlite3_stmt *query = hl_database_select(self->db, table, columns, "");
    while (hl_database_next(self->db, &query)) {
        hl_labels labels = {id_at(query, PID), id_at(query, TID),
                            .input = string_at(self, query, INPUT)};
        hl_stated_call call = {
            hl_export_id(&self->frames, query, CALLER),
            hl_export_id(&self->frames, query, SITE),
            hl_export_id(&self->frames, query, CALLEE),
            hl_profile_labels(profile, labels),
            hl_profile_metric(profile, hl_database_text(query, METRIC),
                              hl_database_text(query, UNIT), false),
            (hl_database_is_null(query, SELF) ? HL_NO_SELF : 0U) |
                (hl_database_is_null(query, TOTAL) ? HL_NO_TOTAL : 0U),
            (uint64_t)sqlite3_column_int64(query, COUNT),
            weight_at(query, SELF),
            weight_at(query, TOTAL),
        };
        if (call.callee == HL_NONE || (call.caller == HL_NONE) != (call.site == HL_NONE) ||
            call.self < 0 || call.total < 0)
            self->reader->skipped++;
        else
            hl_profile_add_call(profile, call);
    }
}

static void read_details(builder *self)
{
    hl_export_reader *reader = self->reader;
    hl_profile *profile = self->profile;
    hl_str name = {0};
    sqlite3_stmt *query = hl_export_details(reader, HL_DETAIL_METRIC);
    while (hl_database_next(self->db, &query)) {
        hl_str unit = hl_database_text(query, 1);
        if (hl_str_split(&unit, '\t', &name))
            hl_profile_metric(profile, name, unit, sqlite3_column_int(query, 0));
    }
    /* The tables do not say which of pprof's metrics is the default, but it is not the count. */
    query =
        self->has_details
            ? NULL
            : hl_database_select(self->db, "samples", "metric, unit, count",
                                 "WHERE metric LIKE '%/%seconds' OR metric LIKE '%/bytes' LIMIT 1");
    while (hl_database_next(self->db, &query))
        hl_profile_metric(profile, hl_database_text(query, 0), hl_database_text(query, 1),
                          !hl_database_is_null(query, 2));
    hl_period period = {0};
    for (query = hl_export_details(reader, HL_DETAIL_PERIOD); hl_database_next(self->db, &query);) {
        hl_str unit = hl_database_text(query, 1);
        if (hl_str_split(&unit, '\t', &name))
            period = (hl_period){hl_profile_string(profile, name), hl_profile_string(profile, unit),
                                 sqlite3_column_int64(query, 0) & INT64_MAX};
    }
    hl_profile_add_recording(profile, hl_export_number(reader, HL_DETAIL_STARTED) & INT64_MAX,
                             hl_export_number(reader, HL_DETAIL_DURATION) & INT64_MAX, period);
    profile->rooted_at_threads = hl_export_number(reader, HL_DETAIL_ROOTED);
    profile->counts_spans = hl_export_number(reader, HL_DETAIL_OF_SPANS);
    profile->has_base = hl_export_number(reader, HL_DETAIL_HAS_BASE);
}

bool hl_export_read_profile(hl_export_reader *reader, hl_error *err)
{
    if (reader->request->time.given)
        return hl_fail(err, HL_ERR_INPUT,
                       "an export's samples have no times, so --time cannot apply");
    builder self = {reader, &reader->db, reader->out->profile = hl_profile_new(),
                    .has_details = hl_database_has_table(&reader->db, HL_DETAILS_TABLE)};
    read_details(&self);
    read_frames(&self);
    read_stacks(&self);
    bool ok = read_samples(&self, err);
    read_calls(&self, "functions", CALL_COLUMNS "frame_id, caller_id?, site_id?");
    read_calls(&self, "calls", CALL_COLUMNS "callee_id, caller_id, site_id");
    if (self.profile->metrics.len == 0)
        hl_profile_metric(self.profile, HL_S("samples"), HL_S("samples"), true);
    hl_map_free(&self.frames);
    hl_map_free(&self.stacks);
    return ok;
}
