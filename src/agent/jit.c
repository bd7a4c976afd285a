#include "agent/jit.h"

enum { LARGEST_PIECE = 32 << 10 };

hl_jit_piece hl_agent_open_log(hl_jit_runtime runtime)
{
    static uint32_t count;
    return (hl_jit_piece){
        (int64_t)hl_agent_clock_ns(CLOCK_MONOTONIC), .pid = (uint32_t)HL_SYSCALL(getpid),
        .number = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED), .runtime = runtime};
}

void hl_agent_append_to_log(hl_jit_piece *log, const char *bytes, size_t size)
{
    if (!hl_agent_wants(HL_AGENT_JIT_LOGS) || HL_SYSCALL(getpid) != log->pid)
        return;
    hl_jit_piece piece = {log->opened_ns, __atomic_fetch_add(&log->offset, size, __ATOMIC_RELAXED),
                          .pid = log->pid, log->number, log->runtime};
    const hl_agent_trailer stamp = {log->pid, log->pid, .event_id = HL_AGENT_EVENT_ID};
    hl_agent_record record;
    for (size_t done = 0; done < size && hl_agent_begin_stamped(&record, stamp, HL_AGENT_MAY_WAIT);
         done += piece.size, piece.offset += piece.size) {
        piece.size = (uint32_t)(size - done < LARGEST_PIECE ? size - done : LARGEST_PIECE);
        hl_agent_put(&record, &piece, sizeof piece);
        hl_agent_put(&record, bytes + done, piece.size);
        hl_agent_end(&record, HL_AGENT_JIT_RECORD, 0);
    }
}
