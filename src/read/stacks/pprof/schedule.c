/* The schedule that `hotlap record --off-cpu` adds to a pprof file. */
#include "read/stacks/pprof/reader.h"

/* So that the sum of a time and two lengths is still a time of a trace. */
#define LATEST_NS (HL_TIME_LIMIT / 4)

/* Its wake-ups are a recording's flows. It makes sense only for a whole recording. */
bool hl_pprof_wants_schedule(const hl_pprof_reader *reader)
{
    const hl_read_request *request = reader->request;
    return reader->schedule.len && (request->needs.parts & HL_NEED_FLOWS) &&
           !request->needs.converts && !request->time.given && !reader->joins_others;
}

bool hl_pprof_read_schedule(hl_pprof_reader *reader)
{
    enum { KIND, TID, STEP, SAMPLE, DURATION, WAKER, WOKEN, FIELDS };
    if (!hl_pprof_wants_schedule(reader)) {
        reader->profile->schedule.len = 0; /* That of an earlier file is no longer the whole. */
        reader->profile->has_unread_schedule = reader->schedule.len;
        return true;
    }
    hl_proto numbers = hl_proto_over(reader->schedule);
    for (uint64_t ns = 0; numbers.at != numbers.end;) {
        uint64_t at[FIELDS] = {0};
        for (size_t i = 0; i < (at[KIND] == HL_THREAD_RUNS ? DURATION : FIELDS); i++)
            if (!hl_proto_varint(&numbers, &at[i]))
                return hl_pprof_fail(reader, reader->schedule, "the schedule is cut short");
        ns += at[STEP] & 1 ? ~(at[STEP] >> 1) : at[STEP] >> 1;
        if (at[KIND] >= HL_THREAD_EVENT_KINDS || at[TID] >= HL_NONE || at[WAKER] >= HL_NONE ||
            ns > LATEST_NS || at[DURATION] > LATEST_NS || at[WOKEN] > at[DURATION] ||
            at[SAMPLE] > reader->sample_stacks.len)
            return hl_pprof_fail(reader, reader->schedule,
                                 "an event of the schedule has a field that is out of range");
        HL_PUSH(reader->profile->schedule,
                (hl_thread_event){(int64_t)ns, (int64_t)at[DURATION], (int64_t)at[WOKEN],
                                  (uint32_t)at[TID], (uint32_t)at[WAKER],
                                  at[SAMPLE] ? reader->sample_stacks.at[at[SAMPLE] - 1] : HL_ROOT,
                                  (hl_thread_event_kind)at[KIND]});
    }
    return true;
}
