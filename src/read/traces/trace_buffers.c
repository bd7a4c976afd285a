#include "read/traces/trace_buffers.h"

#include <inttypes.h>

void hl_report_buffer_losses(const hl_buffer_losses *losses, const char *file,
                             const hl_observer *observer)
{
    if (losses->discarded)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: the trace ends early: its buffer filled up, and the recorder discarded "
                  "%" PRIu64 " chunks after that; record with a larger buffer",
                  file, losses->discarded);
    if (losses->overwritten)
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: the start of the trace is missing: its ring buffer wrapped around, "
                  "overwriting %" PRIu64 " chunks; record with a larger buffer",
                  file, losses->overwritten);
    if (losses->gaps)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: places where the recorder lost packets: %" PRIu64
                  "; record with a larger buffer",
                  file, losses->gaps);
}
