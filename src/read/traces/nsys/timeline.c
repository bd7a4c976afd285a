/* The GPU work, calls and NVTX ranges of an Nsight Systems export. Categories, and the names of
 * copies and arguments, are those of PyTorch's profiler, so that the two kinds of trace compare,
 * and a converted file reads back the same. */
#include <inttypes.h>

#include "base/sort.h"
#include "model/trace/build.h"
#include "read/traces/nsys/db.h"
#include "read/traces/span_roles.h"

/* Every query starts with the first three. OWNER is a globalTid, or for GPU work a globalPid. */
enum { START, END, OWNER, CORRELATION, DEVICE, STREAM, DETAILS };
enum { KERNEL_NAME = DETAILS, SHORT_NAME, GRID, BLOCK = GRID + 3, REGISTERS = BLOCK + 3 };
enum { BYTES = DETAILS, FROM_MEMORY, TO_MEMORY, DIRECTION };
enum { EVENT = DETAILS };
enum { CALL_NAME = CORRELATION + 1 };
enum { NVTX_TYPE = OWNER + 1, NVTX_TEXT, NVTX_TEXT_ID, NVTX_DOMAIN, NVTX_PAYLOADS };

#define GPU_COLUMNS "start, end, globalPid?, correlationId?, deviceId?, streamId?, "
#define CALL_COLUMNS "start, end, globalTid?, correlationId?, nameId?"

/* A call of cudaEventRecord. */
typedef struct {
    int64_t event, correlation, stream;
} event_record;

HL_DEFINE_SORT(sort_records, event_record,
               a->event != b->event ? a->event < b->event : a->correlation < b->correlation)

typedef struct {
    hl_nsys_db *db;
    hl_trace *trace;
    unsigned needs;
    sqlite3_stmt *row;
    hl_buf args;
    hl_map threads, streams; /* To tracks. */
    hl_map gpus;             /* From a process's own number for a device to the machine's. */
    hl_map launches;         /* From a process and a correlation id to a flow. */
    hl_map domains;          /* To their names. */
    hl_map gpu_users;        /* The processes that have streams. */
    HL_VEC(event_record) records;
    uint64_t first_machine, ranges, skipped;
    const char *first_skipped;
} timeline_reader;

static int64_t number(const timeline_reader *reader, int column)
{
    return sqlite3_column_int64(reader->row, column);
}

static bool has(const timeline_reader *reader, int column)
{
    return sqlite3_column_type(reader->row, column) != SQLITE_NULL;
}

static uint64_t owning_process(const timeline_reader *reader)
{
    return (uint64_t)number(reader, OWNER) >> 24;
}

static uint32_t intern(timeline_reader *reader, hl_str text)
{
    return hl_trace_string(reader->trace, text);
}

static void put_column(timeline_reader *reader, hl_key key, int column)
{
    if (has(reader, column))
        hl_args_put_int(&reader->args, key, number(reader, column));
}

/* The bits above the pid tell machines apart, real or virtual. Each has its own pids. */
static hl_identity pid_of(timeline_reader *reader, int64_t global)
{
    uint64_t machine = (uint64_t)global >> 48;
    if (!reader->first_machine)
        reader->first_machine = machine;
    if (machine == reader->first_machine || machine == 0)
        return hl_numbered(hl_nsys_pid(global));
    return (hl_identity){HL_NO_ID,
                         hl_trace_printf(reader->trace, "process %" PRId64 " on machine %" PRIu64,
                                         hl_nsys_pid(global), machine)};
}

static uint32_t thread_track(timeline_reader *reader)
{
    int64_t global = number(reader, OWNER);
    uint32_t track = hl_map_get(&reader->threads, (uint64_t)global, 0);
    if (track != HL_NONE)
        return track;
    hl_trace *trace = reader->trace;
    uint32_t process = hl_trace_process(trace, pid_of(reader, global));
    track = hl_trace_thread(trace, process, hl_numbered(hl_nsys_tid(global)));
    trace->processes.at[process].name = intern(reader, hl_nsys_process_name(reader->db, global));
    trace->tracks.at[track].name = intern(reader, hl_nsys_thread_name(reader->db, global));
    return hl_map_intern(&reader->threads, (uint64_t)global, 0, track);
}

/* A device is a process, and its streams are threads. Each process numbers its own streams. */
static uint32_t stream_track(timeline_reader *reader)
{
    uint32_t device = (uint32_t)number(reader, DEVICE);
    uint32_t stream = (uint32_t)number(reader, STREAM);
    uint32_t track = hl_map_get(&reader->streams, owning_process(reader), hl_pair(device, stream));
    if (track != HL_NONE)
        return track;
    hl_map_intern(&reader->gpu_users, owning_process(reader), 0, 0);
    hl_trace *trace = reader->trace;
    int64_t pid = hl_nsys_pid(number(reader, OWNER));
    uint32_t gpu = hl_map_get(&reader->gpus, (uint64_t)pid, device);
    uint32_t name = hl_trace_printf(trace, "GPU %" PRIu32, gpu == HL_NONE ? device : gpu);
    uint32_t process = hl_trace_process(trace, (hl_identity){HL_NO_ID, name});
    hl_identity tid = hl_numbered(stream);
    if (hl_trace_find_track(trace, process, tid, HL_TRACK_THREAD) != HL_NONE)
        tid =
            (hl_identity){HL_NO_ID, hl_trace_printf(trace, "stream %" PRIu32 " of process %" PRId64,
                                                    stream, pid)};
    track = hl_trace_thread(trace, process, tid);
    return hl_map_intern(&reader->streams, owning_process(reader), hl_pair(device, stream), track);
}

static void add_flow_point(timeline_reader *reader, uint32_t track, const hl_span *span,
                           uint32_t flow, char phase)
{
    hl_flow_point point = {.time = span->start, .id = (uint64_t)flow + 1, .track = track};
    point.name = point.category = intern(reader, HL_S("ac2g"));
    point.span_name = span->name;
    point.binding = HL_BIND_EXACT;
    point.phase = phase;
    hl_trace_add_flow_point(reader->trace, point);
}

static void add_gpu_work(timeline_reader *reader, hl_span span)
{
    if (reader->needs & HL_NEED_ARGS) {
        put_column(reader, HL_KEY("device"), DEVICE);
        put_column(reader, HL_KEY("stream"), STREAM);
    }
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_SUMMARY))
        put_column(reader, HL_KEY("correlation"), CORRELATION);
    span.args = hl_trace_take_args(reader->trace, &reader->args);
    uint32_t track = stream_track(reader);
    hl_trace_add_span(reader->trace, track, span);
    uint64_t correlation = (uint64_t)number(reader, CORRELATION);
    /* Processes use the same correlations, so only flows tell their launches apart. */
    if (!(reader->needs & (HL_NEED_FLOWS | HL_NEED_SUMMARY)) || correlation == 0)
        return;
    hl_map *launches = &reader->launches;
    uint32_t flow = hl_map_intern(launches, owning_process(reader), correlation, launches->len);
    add_flow_point(reader, track, &span, flow, 'f');
}

static void put_dimensions(timeline_reader *reader, hl_key key, int first_column)
{
    if (!has(reader, first_column))
        return;
    hl_args_put(&reader->args, HL_ARG_ARRAY, key);
    for (int i = 0; i < 3; i++)
        put_column(reader, HL_NO_KEY, first_column + i);
    hl_args_put_end(&reader->args);
}

static void add_kernel(timeline_reader *reader, hl_span span)
{
    hl_str name = hl_nsys_string(reader->db, reader->row, KERNEL_NAME);
    span.name =
        intern(reader, name.len ? name : hl_nsys_string(reader->db, reader->row, SHORT_NAME));
    span.flags = HL_SPAN_KERNEL;
    if (reader->needs & HL_NEED_ARGS) {
        put_dimensions(reader, HL_KEY("grid"), GRID);
        put_dimensions(reader, HL_KEY("block"), BLOCK);
        put_column(reader, HL_KEY("registers per thread"), REGISTERS);
    }
    add_gpu_work(reader, span);
}

/* CUPTI's numbers for these are part of its binary interface. */
static const char *const memories[] = {"Pageable", "Pinned",        "Device",        "Array",
                                       "Managed",  "Device Static", "Managed Static"};
static const char *const directions[] = {
    "Unknown", "HtoD", "DtoH", "HtoA", "AtoH",         "AtoA",         "AtoD",
    "DtoA",    "DtoD", "HtoH", "PtoP", "Unified HtoD", "Unified DtoH", "Unified DtoD"};

static const char *word_for(const timeline_reader *reader, int column, const char *const *words,
                            size_t count)
{
    uint64_t index = (uint64_t)number(reader, column);
    return has(reader, column) && index < count ? words[index] : "Unknown";
}

static const char *memory_of(const timeline_reader *reader, int column)
{
    return word_for(reader, column, memories, HL_COUNT(memories));
}

static void add_transfer(timeline_reader *reader, hl_span span)
{
    span.flags = HL_SPAN_COPY;
    put_column(reader, HL_KEY("bytes"), BYTES);
    add_gpu_work(reader, span);
}

static void add_copy(timeline_reader *reader, hl_span span)
{
    const char *direction = word_for(reader, DIRECTION, directions, HL_COUNT(directions));
    span.name = has(reader, FROM_MEMORY) || has(reader, TO_MEMORY)
                    ? hl_trace_printf(reader->trace, "Memcpy %s (%s -> %s)", direction,
                                      memory_of(reader, FROM_MEMORY), memory_of(reader, TO_MEMORY))
                    : hl_trace_printf(reader->trace, "Memcpy %s", direction);
    add_transfer(reader, span);
}

static void add_fill(timeline_reader *reader, hl_span span)
{
    span.name = has(reader, FROM_MEMORY)
                    ? hl_trace_printf(reader->trace, "Memset (%s)", memory_of(reader, FROM_MEMORY))
                    : intern(reader, HL_S("Memset"));
    add_transfer(reader, span);
}

/* Unless told `--cuda-graph-trace=node`, nsys records a graph as one piece, without its kernels. */
static void add_graph(timeline_reader *reader, hl_span span)
{
    span.name = hl_trace_printf(reader->trace, "CUDA graph %" PRId64, number(reader, DETAILS));
    span.flags = HL_SPAN_PASS;
    add_gpu_work(reader, span);
}

static bool has_id(const timeline_reader *reader, int column)
{
    return has(reader, column) && (uint32_t)number(reader, column) != UINT32_MAX;
}

/* An event can be recorded again and again, and a wait is for the latest time. */
static const event_record *find_record(const timeline_reader *reader)
{
    const event_record *all = reader->records.at;
    int64_t event = number(reader, EVENT);
    int64_t call = number(reader, CORRELATION);
    size_t before =
        HL_COUNT_LEADING(i, reader->records.len,
                         all[i].event != event ? all[i].event < event : all[i].correlation < call);
    return before && all[before - 1].event == event ? &all[before - 1] : NULL;
}

/* What a call waited for, as a span on the stream that waits or is waited for. The ids say which
 * kind of wait it is. `syncType` does not: Nsight 2025.3 gives cudaStreamSynchronize the type of
 * cudaStreamWaitEvent. Correlations identify a call only within one process. */
static void add_wait(timeline_reader *reader, hl_span span)
{
    const event_record *record = has_id(reader, EVENT) ? find_record(reader) : NULL;
    bool has_stream = has_id(reader, STREAM);
    if (reader->gpu_users.len != 1 ||
        hl_map_get(&reader->gpu_users, owning_process(reader), 0) == HL_NONE ||
        (!record && (has_id(reader, EVENT) || !has_stream)))
        return;
    int64_t stream = has_stream ? number(reader, STREAM) : record->stream;
    uint32_t track = hl_map_get(&reader->streams, owning_process(reader),
                                hl_pair((uint32_t)number(reader, DEVICE), (uint32_t)stream));
    if (track == HL_NONE)
        return;
    const char *name = has_stream ? "Stream Wait Event" : "Event Sync";
    span.name = intern(reader, hl_str_of(record ? name : "Stream Sync"));
    span.flags = hl_span_role(hl_trace_text(reader->trace, span.category), HL_S(""));
    hl_args_put_int(&reader->args, HL_KEY("stream"), stream);
    put_column(reader, HL_KEY("correlation"), CORRELATION);
    if (record) {
        hl_args_put_int(&reader->args, HL_KEY("wait_on_stream"), record->stream);
        hl_args_put_int(&reader->args, HL_KEY("wait_on_cuda_event_record_corr_id"),
                        record->correlation);
    }
    span.args = hl_trace_take_args(reader->trace, &reader->args);
    hl_trace_add_span(reader->trace, track, span);
}

static void add_call(timeline_reader *reader, hl_span span)
{
    hl_str name = hl_nsys_string(reader->db, reader->row, CALL_NAME);
    span.name = intern(reader, name);
    span.flags = hl_span_role(hl_trace_text(reader->trace, span.category), name);
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_SUMMARY))
        put_column(reader, HL_KEY("correlation"), CORRELATION);
    span.args = hl_trace_take_args(reader->trace, &reader->args);
    uint32_t track = thread_track(reader);
    hl_trace_add_span(reader->trace, track, span);
    uint32_t flow = hl_map_get(&reader->launches, owning_process(reader),
                               (uint64_t)number(reader, CORRELATION));
    if (flow != HL_NONE)
        add_flow_point(reader, track, &span, flow, 's');
}

static void put_nvtx_args(timeline_reader *reader)
{
    if (!(reader->needs & HL_NEED_ARGS))
        return;
    uint32_t domain =
        hl_map_get(&reader->domains, owning_process(reader), (uint64_t)number(reader, NVTX_DOMAIN));
    if (domain != HL_NONE)
        hl_args_put_text(&reader->args, HL_ARG_TEXT, HL_KEY("domain"),
                         hl_trace_text(reader->trace, domain));
    int at = NVTX_PAYLOADS;
    while (at < sqlite3_column_count(reader->row) - 1 && !has(reader, at))
        at++;
    if (sqlite3_column_type(reader->row, at) == SQLITE_FLOAT)
        hl_args_put_real(&reader->args, HL_KEY("payload"), sqlite3_column_double(reader->row, at));
    else if (at == NVTX_PAYLOADS)
        hl_args_put_uint(&reader->args, HL_KEY("payload"), (uint64_t)number(reader, at));
    else
        put_column(reader, HL_KEY("payload"), at);
}

static uint32_t nvtx_name(timeline_reader *reader)
{
    hl_str text = hl_database_text(reader->row, NVTX_TEXT);
    return intern(reader, text.len ? text : hl_nsys_string(reader->db, reader->row, NVTX_TEXT_ID));
}

/* The second of each pair is for events imported from an NVTXT file. */
#define NVTX_MARKS "34, 65"
#define NVTX_NESTED "59, 70"
#define NVTX_FREE "60, 71"

static void add_nvtx(timeline_reader *reader, hl_span span)
{
    int64_t type = number(reader, NVTX_TYPE);
    bool is_free = type == 60 || type == 71;
    if (is_free) {
        hl_args_put(&reader->args, HL_ARG_FIELDS, HL_NO_KEY);
        hl_args_put_uint(&reader->args, HL_KEY("id"), ++reader->ranges);
        hl_args_put_end(&reader->args);
    }
    put_nvtx_args(reader);
    span.args = hl_trace_take_args(reader->trace, &reader->args);
    span.name = nvtx_name(reader);
    span.flags |= hl_span_role(hl_trace_text(reader->trace, span.category),
                               hl_trace_text(reader->trace, span.name));
    uint32_t track = thread_track(reader);
    if (type == 34 || type == 65) {
        hl_mark mark = {span.start, track, span.name, span.category, span.args, 'i'};
        hl_trace_add_mark(reader->trace, mark);
    } else if (is_free) {
        span.flags |= HL_SPAN_PAIRED;
        hl_trace_add_async(reader->trace, track, reader->ranges, span);
    } else {
        hl_trace_add_span(reader->trace, track, span);
    }
}

typedef struct {
    const char *name, *category, *columns, *clauses;
    void (*add)(timeline_reader *reader, hl_span span);
} event_table;

/* GPU work comes before the calls, so that a call knows whether it launched any. Of two spans
 * with the same times, the earlier here is the parent. */
static const event_table tables[] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL", "kernel",
     GPU_COLUMNS "demangledName?, shortName?, gridX?, gridY?, gridZ?, blockX?, blockY?, blockZ?, "
                 "registersPerThread?",
     "", add_kernel},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", "gpu_memcpy",
     GPU_COLUMNS "bytes?, srcKind?, dstKind?, copyKind?", "", add_copy},
    {"CUPTI_ACTIVITY_KIND_MEMSET", "gpu_memset", GPU_COLUMNS "bytes?, memKind?", "", add_fill},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "gpu_graph", GPU_COLUMNS "graphId?", "", add_graph},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "cuda_sync", GPU_COLUMNS "eventId?", "", add_wait},
    {"NVTX_EVENTS", "nvtx",
     "start, end?, globalTid?, eventType, text?, textId?, domainId?, uint64Value?, int64Value?, "
     "doubleValue?, uint32Value?, int32Value?, floatValue?",
     "WHERE eventType IN (" NVTX_MARKS ", " NVTX_NESTED ", " NVTX_FREE ")", add_nvtx},
    {"CUDNN_EVENTS", "cudnn", CALL_COLUMNS, "", add_call},
    {"CUBLAS_EVENTS", "cublas", CALL_COLUMNS, "", add_call},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", "cuda_runtime", CALL_COLUMNS, "", add_call},
    {"OSRT_API", "os_runtime", CALL_COLUMNS, "", add_call},
};

static bool is_time(const timeline_reader *reader, int column)
{
    return sqlite3_column_type(reader->row, column) == SQLITE_INTEGER &&
           number(reader, column) >= -HL_TIME_LIMIT && number(reader, column) <= HL_TIME_LIMIT;
}

static bool has_end(const timeline_reader *reader)
{
    return is_time(reader, END) &&
           (uint64_t)(number(reader, END) - number(reader, START)) <= HL_TIME_LIMIT;
}

static bool is_read(hl_str table)
{
    for (size_t i = 0; i < HL_COUNT(tables); i++)
        if (hl_str_eq(table, hl_str_of(tables[i].name)))
            return true;
    return false;
}

static void read_table(timeline_reader *reader, const event_table *table)
{
    reader->row =
        hl_database_select(&reader->db->file, table->name, table->columns, table->clauses);
    uint32_t category = reader->row ? intern(reader, hl_str_of(table->category)) : 0;
    while (hl_database_next(&reader->db->file, &reader->row)) {
        bool is_open = table->add == add_nvtx && !has(reader, END);
        if (!is_time(reader, START) || (!is_open && !has_end(reader))) {
            if (reader->skipped++ == 0)
                reader->first_skipped = table->name;
            continue;
        }
        hl_span span = {.start = number(reader, START), .category = category};
        span.duration = is_open ? 0 : number(reader, END) - span.start;
        span.flags = is_open ? HL_SPAN_BEGIN_EVENT : 0;
        table->add(reader, span);
    }
}

static void load_domains(timeline_reader *reader)
{
    reader->row = hl_database_select(
        &reader->db->file, "NVTX_EVENTS",
        "start, end?, globalTid?, eventType, text?, textId?, domainId?", "WHERE eventType = 75");
    while (hl_database_next(&reader->db->file, &reader->row))
        hl_map_intern(&reader->domains, owning_process(reader),
                      (uint64_t)number(reader, NVTX_DOMAIN), nvtx_name(reader));
}

static void load_records(timeline_reader *reader)
{
    reader->row = hl_database_select(&reader->db->file, "CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                                     "eventId?, correlationId?, streamId?", "");
    while (hl_database_next(&reader->db->file, &reader->row))
        if (has_id(reader, 0) && has(reader, 1) && has_id(reader, 2))
            HL_PUSH(reader->records,
                    (event_record){number(reader, 0), number(reader, 1), number(reader, 2)});
    sort_records(reader->records.at, reader->records.len);
}

/* Under CUDA_VISIBLE_DEVICES, several processes can each call a different GPU device 0. */
static void load_gpus(timeline_reader *reader)
{
    reader->row = hl_database_select(&reader->db->file, "TARGET_INFO_CUDA_DEVICE",
                                     "pid?, cudaId?, gpuId?", "");
    while (hl_database_next(&reader->db->file, &reader->row))
        if (has(reader, 2) && (uint64_t)number(reader, 2) < HL_NONE)
            hl_map_intern(&reader->gpus, (uint64_t)number(reader, 0), (uint64_t)number(reader, 1),
                          (size_t)number(reader, 2));
}

bool hl_nsys_has_timeline(hl_nsys_db *db)
{
    for (size_t i = 0; i < HL_COUNT(tables); i++)
        if (tables[i].add != add_wait &&
            hl_database_has_rows(&db->file, tables[i].name, "start", tables[i].clauses))
            return true;
    return false;
}

bool hl_nsys_read_timeline(hl_nsys_db *db, const char *name, const hl_read_request *request,
                           hl_capture *out, hl_error *err)
{
    timeline_reader reader = {db, hl_trace_open_input(&out->trace, name), request->needs.parts};
    hl_trace_set_origin(reader.trace, hl_nsys_session_start(db));
    load_domains(&reader);
    load_gpus(&reader);
    load_records(&reader);
    for (size_t i = 0; i < HL_COUNT(tables); i++)
        read_table(&reader, &tables[i]);
    bool any = reader.threads.len || reader.streams.len;
    hl_buf_free(&reader.args);
    free(reader.records.at);
    hl_map *maps[] = {&reader.threads,  &reader.streams, &reader.gpus,
                      &reader.launches, &reader.domains, &reader.gpu_users};
    for (size_t i = 0; i < HL_COUNT(maps); i++)
        hl_map_free(maps[i]);
    if (!hl_database_check(&db->file, err))
        return false;
    if (!any)
        return hl_fail(err, HL_ERR_INPUT, "no row of its timeline has a usable start and end");
    hl_nsys_report_unread(db, is_read, name, request->observer);
    out->damaged += reader.skipped;
    if (reader.skipped)
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: skipped rows with no usable start and end: %" PRIu64 ", the first in %s",
                  name, reader.skipped, reader.first_skipped);
    return true;
}
