/* The writing of records into the channel's lanes. */
#include <errno.h>
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <string.h>

#include "agent/agent.h"

enum { LAST_SPARE_LANE = 3, PAUSE_NS = 200 * 1000 };

static uint64_t bytes_waiting(const hl_agent_lane *lane)
{
    return __atomic_load_n(&lane->head, __ATOMIC_RELAXED) -
           __atomic_load_n(&lane->tail, __ATOMIC_ACQUIRE);
}

static bool has_room(const hl_agent_lane *lane)
{
    return bytes_waiting(lane) <= HL_AGENT_LANE_BYTES - HL_AGENT_LARGEST_RECORD;
}

static bool has_ended(uint32_t thread)
{
    return HL_SYSCALL(kill, thread, 0) == -ESRCH;
}

/* The lowest lanes come first, so that a quiet program touches few pages. With `reclaims` it also
 * takes a lane whose writer was killed while it held it. */
static bool take_lane(hl_agent_record *record, bool reclaims)
{
    for (record->lane = 0; record->lane < HL_AGENT_LANES; record->lane++) {
        hl_agent_lane *lane = &hl_agent->lanes[record->lane];
        uint32_t writer = __atomic_load_n(&lane->writer, __ATOMIC_RELAXED);
        /* A heap recording would rather wait than make many lanes resident in the program. */
        if (!has_room(lane) && record->lane >= LAST_SPARE_LANE && hl_agent_wants(HL_AGENT_HEAP))
            return false;
        if (!has_room(lane) || (writer && !(reclaims && has_ended(writer))) ||
            !__atomic_compare_exchange_n(&lane->writer, &writer, record->trailer.tid, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        if (has_room(lane))
            return true;
        __atomic_store_n(&lane->writer, 0, __ATOMIC_RELEASE);
    }
    return false;
}

static bool is_closed(void)
{
    return __atomic_load_n(&hl_agent->is_closed, __ATOMIC_RELAXED);
}

static bool wait_for_lane(hl_agent_record *record, hl_agent_patience patience)
{
    while (!is_closed()) {
        if (take_lane(record, false) || take_lane(record, true))
            return true;
        if (has_ended(hl_agent->recorder))
            __atomic_store_n(&hl_agent->is_closed, 1, __ATOMIC_RELAXED);
        if (patience == HL_AGENT_MAY_DROP) {
            __atomic_add_fetch(&hl_agent->lost, 1, __ATOMIC_RELAXED);
            return false;
        }
        struct timespec pause = {.tv_nsec = PAUSE_NS};
        HL_SYSCALL(nanosleep, &pause);
    }
    return false;
}

bool hl_agent_begin_stamped(hl_agent_record *record, hl_agent_trailer stamp,
                            hl_agent_patience patience)
{
    record->trailer = stamp;
    if (!wait_for_lane(record, patience))
        return false;
    record->start =
        hl_agent->records[record->lane] + hl_agent->lanes[record->lane].head % HL_AGENT_LANE_BYTES;
    record->at = record->start + sizeof(struct perf_event_header);
    record->end = record->start + HL_AGENT_LARGEST_RECORD - sizeof record->trailer;
    return true;
}

bool hl_agent_begin(hl_agent_record *record, hl_agent_patience patience)
{
    if (!hl_agent_wants(UINT32_MAX))
        return false;
    /* A child of vfork or clone shares its parent's variables, so the ids cannot be kept. */
    hl_agent_trailer stamp = {(uint32_t)HL_SYSCALL(getpid), (uint32_t)HL_SYSCALL(gettid),
                              .event_id = HL_AGENT_EVENT_ID};
    if (!hl_agent_begin_stamped(record, stamp, patience))
        return false;
    record->trailer.time_ns = hl_agent_clock_ns(CLOCK_MONOTONIC);
    return true;
}

bool hl_agent_put(hl_agent_record *record, const void *bytes, size_t size)
{
    if (size > (size_t)(record->end - record->at))
        return false;
    memcpy(record->at, bytes, size);
    record->at += size;
    return true;
}

void hl_agent_end(hl_agent_record *record, uint32_t type, uint16_t misc)
{
    while ((uintptr_t)record->at % sizeof(uint64_t))
        *record->at++ = 0;
    if (type != PERF_RECORD_SAMPLE) {
        memcpy(record->at, &record->trailer, sizeof record->trailer);
        record->at += sizeof record->trailer;
    }
    struct perf_event_header header = {type, misc, (uint16_t)(record->at - record->start)};
    memcpy(record->start, &header, sizeof header);
    char *ring = hl_agent->records[record->lane];
    char *ring_end = ring + HL_AGENT_LANE_BYTES;
    if (record->at > ring_end)
        memcpy(ring, ring_end, (size_t)(record->at - ring_end));

    hl_agent_lane *lane = &hl_agent->lanes[record->lane];
    __atomic_store_n(&lane->head, lane->head + header.size, __ATOMIC_RELEASE);
    __atomic_store_n(&lane->writer, 0, __ATOMIC_RELEASE);
    if (bytes_waiting(lane) > HL_AGENT_LANE_BYTES / 2 &&
        !__atomic_exchange_n(&hl_agent->doorbell, 1, __ATOMIC_RELAXED))
        HL_SYSCALL(futex, &hl_agent->doorbell, FUTEX_WAKE, 1);
}

bool hl_agent_send(uint32_t type, const void *body, size_t size, hl_agent_patience patience)
{
    hl_agent_record record;
    if (!hl_agent_begin(&record, patience))
        return false;
    hl_agent_put(&record, body, size);
    hl_agent_end(&record, type, PERF_RECORD_MISC_USER);
    return true;
}
