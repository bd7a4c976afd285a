/* The CPU samples of an Nsight Systems export. */
#include <inttypes.h>

#include "read/traces/nsys/db.h"

enum { EVENT_ID, EVENT_START, EVENT_THREAD, EVENT_CYCLES };
enum { FRAME_SAMPLE, FRAME_SYMBOL, FRAME_MODULE, FRAME_KERNEL, FRAME_UNRESOLVED };

typedef struct {
    hl_nsys_db *db;
    hl_profile *profile;
    uint32_t input;
    sqlite3_stmt *frames; /* Stands on the first frame not yet used, or is null. */
    hl_map frame_ids;
    uint64_t orphans, weightless;
    int64_t first_orphan;
} sample_reader;

static uint32_t add_frame(sample_reader *reader, uint32_t flags)
{
    hl_str symbol = hl_nsys_string(reader->db, reader->frames, FRAME_SYMBOL);
    hl_str module = hl_nsys_string(reader->db, reader->frames, FRAME_MODULE);
    if (hl_str_eq(symbol, HL_S("[Broken backtraces]")))
        flags = HL_FRAME_BROKEN;
    else if (symbol.len == 0 || hl_str_starts(symbol, HL_S("0x")))
        flags |= HL_FRAME_UNKNOWN;
    else if (!(flags & HL_FRAME_UNKNOWN))
        flags |= HL_FRAME_SYMBOL;
    if (flags == HL_FRAME_BROKEN || hl_str_eq(module, HL_S("[Unknown]")))
        module.len = 0;
    hl_frame frame = {.flags = flags};
    frame.name = hl_profile_string(reader->profile, symbol.len ? symbol : HL_S("[unknown]"));
    frame.module = hl_profile_string(reader->profile, module);
    return hl_profile_frame(reader->profile, frame);
}

/* The frame in the current row, or HL_NONE for the marker of a stack that was too deep. */
static uint32_t current_frame(sample_reader *reader)
{
    sqlite3_stmt *row = reader->frames;
    uint32_t flags = (sqlite3_column_int(row, FRAME_KERNEL) ? HL_FRAME_KERNEL : 0U) |
                     (sqlite3_column_int(row, FRAME_UNRESOLVED) ? HL_FRAME_UNKNOWN : 0U);
    uint64_t symbol = (uint64_t)sqlite3_column_int64(row, FRAME_SYMBOL);
    uint64_t rest = (uint64_t)sqlite3_column_int64(row, FRAME_MODULE) << 8 | flags;
    uint32_t frame = hl_map_get(&reader->frame_ids, symbol, rest);
    if (frame != HL_NONE ||
        hl_str_eq(hl_nsys_string(reader->db, row, FRAME_SYMBOL), HL_S("[Max depth]")))
        return frame;
    return hl_map_intern(&reader->frame_ids, symbol, rest, add_frame(reader, flags));
}

static void skip_orphans_before(sample_reader *reader, int64_t sample)
{
    while (reader->frames) {
        int64_t owner = sqlite3_column_int64(reader->frames, FRAME_SAMPLE);
        if (owner >= sample && sample != INT64_MAX)
            return;
        if (reader->orphans++ == 0)
            reader->first_orphan = owner;
        hl_database_next(&reader->db->file, &reader->frames);
    }
}

/* Both tables are read in the order of the samples' ids, and frames with the innermost first. */
static uint32_t take_stack(sample_reader *reader, int64_t sample, hl_ids *path)
{
    skip_orphans_before(reader, sample);
    path->len = 0;
    while (reader->frames && sqlite3_column_int64(reader->frames, FRAME_SAMPLE) == sample) {
        uint32_t frame = current_frame(reader);
        if (frame != HL_NONE)
            HL_PUSH(*path, frame);
        hl_database_next(&reader->db->file, &reader->frames);
    }
    uint32_t stack = HL_ROOT;
    for (size_t i = path->len; i-- > 0;)
        stack = hl_tree_child(&reader->profile->tree, stack, path->at[i]);
    return stack;
}

static uint32_t labels_of(sample_reader *reader, sqlite3_stmt *event)
{
    hl_labels labels = {HL_NO_ID, HL_NO_ID, .input = reader->input};
    if (!hl_database_is_null(event, EVENT_THREAD)) {
        int64_t global = sqlite3_column_int64(event, EVENT_THREAD);
        hl_str name = hl_nsys_thread_name(reader->db, global);
        labels.pid = hl_nsys_pid(global);
        labels.tid = hl_nsys_tid(global);
        labels.thread = hl_profile_string(reader->profile, name);
    }
    return hl_profile_labels(reader->profile, labels);
}

/* Most versions store 1 for every sample, and then the weights are plain counts. */
static uint32_t add_metric(hl_nsys_db *db, hl_profile *profile)
{
    bool weighted = false;
    sqlite3_stmt *events = hl_database_select(&db->file, "COMPOSITE_EVENTS", "cpuCycles?", "");
    while (!weighted && hl_database_next(&db->file, &events))
        weighted = sqlite3_column_int64(events, 0) > 1;
    sqlite3_finalize(events);
    return weighted ? hl_profile_metric(profile, HL_S("cycles"), HL_S("count"), true)
                    : hl_profile_metric(profile, HL_S("samples"), HL_S("samples"), true);
}

static bool read_events(sample_reader *reader, const hl_read_request *request, hl_error *err)
{
    hl_nsys_db *db = reader->db;
    uint32_t metric = add_metric(db, reader->profile);
    sqlite3_stmt *events = hl_database_select(&db->file, "COMPOSITE_EVENTS",
                                              "id, start?, globalTid?, cpuCycles?", "ORDER BY id");
    hl_ids path = {0};
    uint64_t session_start = (uint64_t)hl_nsys_session_start(db);
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;
    bool ok = true;
    while (ok && hl_database_next(&db->file, &events)) {
        uint32_t stack = take_stack(reader, sqlite3_column_int64(events, EVENT_ID), &path);
        int64_t start_ns =
            (int64_t)((uint64_t)sqlite3_column_int64(events, EVENT_START) - session_start);
        bool unweighted = hl_database_is_null(events, EVENT_CYCLES);
        int64_t cycles = unweighted ? 1 : sqlite3_column_int64(events, EVENT_CYCLES);
        reader->weightless += cycles <= 0;
        if (cycles <= 0 || !hl_time_range_holds(&request->time, start_ns))
            continue;
        first_ns = HL_MIN(first_ns, start_ns);
        last_ns = HL_MAX(last_ns, start_ns);
        hl_row row = {cycles * HL_FIXED_ONE, 1, stack, labels_of(reader, events), metric};
        ok = hl_add_activity(request, reader->profile, row, start_ns, err);
    }
    if (last_ns <= first_ns ||
        __builtin_sub_overflow(last_ns, first_ns, &reader->profile->duration_ns))
        reader->profile->duration_ns = 0;
    sqlite3_finalize(events);
    free(path.at);
    return ok;
}

bool hl_nsys_read_samples(hl_nsys_db *db, const char *name, const hl_read_request *request,
                          hl_capture *out, hl_error *err)
{
    sample_reader reader = {db, out->profile = hl_profile_new()};
    reader.input = hl_profile_string(reader.profile, hl_str_of(name));
    reader.frames = hl_database_select(&db->file, "SAMPLING_CALLCHAINS",
                                       "id, symbol, module?, kernelMode?, unresolved?",
                                       "ORDER BY id, stackDepth");
    hl_database_next(&db->file, &reader.frames);
    bool ok = read_events(&reader, request, err);
    skip_orphans_before(&reader, INT64_MAX);
    hl_map_free(&reader.frame_ids);
    if (!ok || !hl_database_check(&db->file, err))
        return false;
    out->damaged += reader.orphans;
    if (reader.orphans)
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: skipped rows of SAMPLING_CALLCHAINS that belong to no sample: %" PRIu64
                  ", the first with id %" PRId64,
                  name, reader.orphans, reader.first_orphan);
    if (reader.weightless)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: left out %" PRIu64 " backtraces with no weight (cpuCycles is 0), which nsys "
                  "takes when a thread is scheduled out",
                  name, reader.weightless);
    return true;
}
