/* trace_buffers.h: what Perfetto's recorder says its buffers lost, in its protobuf or in JSON. */
#ifndef HL_TRACE_BUFFERS_H
#define HL_TRACE_BUFFERS_H

#include "base/observer.h"

typedef struct {
    uint64_t discarded;   /* Chunks that came after a buffer was full. */
    uint64_t overwritten; /* Chunks that a ring buffer wrote over. */
    uint64_t gaps;        /* Places where a writer's packets are missing. */
} hl_buffer_losses;

void hl_report_buffer_losses(const hl_buffer_losses *losses, const char *file,
                             const hl_observer *observer);

#endif
