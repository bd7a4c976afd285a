/* The one serial pass: follows which GC and packets are open, and mends what lost records broke. */
#include "base/threads.h"
#include "read/traces/mmtk/log.h"

/* `begin` is HL_NONE while nothing is open. */
typedef struct {
    uint32_t begin, last;
} open_span;

typedef struct {
    hl_mmtk_log *log;
    hl_mmtk_records records; /* These two become the log's when they are handed over. */
    hl_ids next;
    hl_helper *building;
    open_span gc;
    hl_map threads;
    HL_VEC(open_span) packets; /* For each thread. */
    size_t open_count;
} linker;

static inline open_span *packet_of(linker *links, int64_t tid)
{
    uint32_t thread =
        HL_INTERN(&links->threads, (uint64_t)tid, 0, links->packets, (open_span){HL_NONE});
    return &links->packets.at[thread];
}

static void append(linker *links, open_span *open, uint32_t record)
{
    links->next.at[open->last] = record;
    open->last = record;
}

static void make_up_end(linker *links, open_span *open, uint32_t displacer)
{
    hl_mmtk_log *log = links->log;
    hl_mmtk_record *begin = &links->records.at[open->begin];
    hl_mmtk_note(log, HL_MMTK_LOST_END, begin);
    begin->flags |= HL_MMTK_INCOMPLETE;
    links->records.at[displacer].flags |= HL_MMTK_DISPLACES;

    hl_mmtk_record end = *begin;
    end.time = links->records.at[displacer].time;
    end.phase = 'E';
    end.flags = 0;
    append(links, open, (uint32_t)links->records.len);
    HL_PUSH(links->records, end);
    HL_PUSH(links->next, HL_NONE);
}

static void take_begin(linker *links, open_span *open, uint32_t index)
{
    if (open->begin != HL_NONE)
        make_up_end(links, open, index);
    else
        links->open_count++;
    *open = (open_span){index, index};
}

static void take_end(linker *links, open_span *open, uint32_t index)
{
    hl_mmtk_log *log = links->log;
    hl_mmtk_record *end = &links->records.at[index];
    if (open->begin == HL_NONE) {
        hl_mmtk_note(log, HL_MMTK_LOST_BEGIN, end);
        end->flags |= HL_MMTK_STRAY;
        return;
    }
    hl_mmtk_record *begin = &links->records.at[open->begin];
    if (hl_mmtk_rule_of(end)->role == HL_MMTK_PACKET && end->value != begin->value) {
        hl_mmtk_note(log, HL_MMTK_LOST_BOTH, end);
        begin->flags |= HL_MMTK_INCOMPLETE;
        end->value = begin->value;
    }
    append(links, open, index);
    open->begin = HL_NONE;
    links->open_count--;
}

static void offer(linker *links, uint32_t index)
{
    hl_mmtk_log *log = links->log;
    if (!log->request->handler)
        return;
    uint32_t packet = packet_of(links, links->records.at[index].tid)->begin;
    HL_PUSH(log->offers, (hl_mmtk_offer){index, links->gc.begin, packet});
}

static void take_meta(linker *links, open_span *open, uint32_t index)
{
    if (open->begin != HL_NONE) {
        append(links, open, index);
        return;
    }
    hl_mmtk_note(links->log, HL_MMTK_NO_TARGET, &links->records.at[index]);
    offer(links, index);
}

static void take_unknown(linker *links, uint32_t index)
{
    hl_mmtk_log *log = links->log;
    const hl_read_request *request = log->request;
    const hl_mmtk_record *record = &links->records.at[index];
    bool is_meta = record->phase == HL_MMTK_META;
    offer(links, index);
    if (request->keep_fields && is_meta) {
        open_span *packet = packet_of(links, record->tid);
        open_span *target = packet->begin != HL_NONE ? packet : &links->gc;
        if (target->begin != HL_NONE)
            append(links, target, index);
        else if (!request->handler)
            hl_mmtk_note(log, HL_MMTK_NO_TARGET, record);
    } else if (!request->keep_fields && !request->handler &&
               (request->needs.parts & HL_NEED_ARGS) &&
               (is_meta || hl_mmtk_fields(log, record).len)) {
        hl_mmtk_note(log, HL_MMTK_FIELDS_UNUSED, record);
    }
}

static inline void take_record(linker *links, uint32_t index)
{
    const hl_mmtk_record *record = &links->records.at[index];
    hl_mmtk_role role = hl_mmtk_rule_of(record)->role;
    if (role == HL_MMTK_OTHER) {
        take_unknown(links, index);
        return;
    }
    if (role == HL_MMTK_REQUEST || role == HL_MMTK_STAGE)
        return;
    bool of_gc = role == HL_MMTK_GC || role == HL_MMTK_ON_GC;
    open_span *open = of_gc ? &links->gc : packet_of(links, record->tid);
    if (record->phase == HL_MMTK_META)
        take_meta(links, open, index);
    else if (record->phase == 'B')
        take_begin(links, open, index);
    else if (record->phase == 'E')
        take_end(links, open, index);
}

static inline void add_record(linker *links, const hl_mmtk_record *record)
{
    HL_PUSH(links->records, *record);
    HL_PUSH(links->next, HL_NONE);
}

static void hand_over(linker *links)
{
    hl_mmtk_log *log = links->log;
    hl_helper_finish(&links->building);
    hl_mmtk_records spare_records = log->records;
    hl_ids spare_next = log->next;
    log->records = links->records;
    log->next = links->next;
    links->records = spare_records;
    links->next = spare_next;
    links->records.len = links->next.len = 0;
}

static void build_records(void *build)
{
    hl_mmtk_build(build);
}

/* Another thread builds one batch while this one links the next. */
static void link_and_build(linker *links, const hl_mmtk_unpacker *from, hl_mmtk_builder *build)
{
    const hl_read_request *request = links->log->request;
    size_t enough = request->tuning.block_size / 16;
    bool describes_packets = request->needs.parts & HL_NEED_ARGS;
    for (size_t i = 0; i < from->due; i++) {
        const hl_mmtk_record *record = &from->records.at[i];
        if (!describes_packets && hl_mmtk_rule_of(record)->role == HL_MMTK_ON_PACKET &&
            packet_of(links, record->tid)->begin != HL_NONE)
            continue;
        add_record(links, record);
        take_record(links, (uint32_t)links->records.len - 1);
        if (links->records.len < enough || links->open_count)
            continue;
        hand_over(links);
        links->building = hl_helper_start(request->tuning.threads, build_records, build);
    }
}

void hl_mmtk_link(hl_mmtk_log *log, hl_mmtk_builder *build)
{
    linker links = {log, .gc = {HL_NONE}};
    hl_mmtk_unpacker from = {0};
    hl_mmtk_start_unpacking(log);
    while (hl_mmtk_unpack_more(log, &from)) {
        if (!log->request->handler)
            link_and_build(&links, &from, build);
        for (size_t i = 0; log->request->handler && i < from.due; i++)
            add_record(&links, &from.records.at[i]);
    }
    size_t unlinked = log->request->handler ? links.records.len : 0;
    for (uint32_t i = 0; i < unlinked; i++)
        take_record(&links, i);
    hand_over(&links);
    free(links.records.at);
    free(links.next.at);
    free(from.records.at);
    hl_map_free(&links.threads);
    free(links.packets.at);
}
