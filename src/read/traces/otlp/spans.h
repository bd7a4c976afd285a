/* spans.h: OpenTelemetry's spans, between parsing them and giving them tracks. */
#ifndef HL_OTLP_SPANS_H
#define HL_OTLP_SPANS_H

#include "base/hash.h"
#include "model/trace/build.h"

typedef struct {
    int64_t start, end;
    hl_digest id, parent_id; /* Of the trace's id and the span's. The second is 0 for a root. */
    uint64_t offset;         /* In the file. */
    hl_str own_args;         /* Those that its own JSON gives, packed, as far as they are needed. */
    hl_str events;           /* As JSON, if marks will be made of them. */
    uint32_t name, service, args;

    /* hl_otlp_lay_out sets these. */
    uint32_t parent;  /* Or HL_NONE. */
    uint32_t request; /* The span that stands for its request. HL_NONE if it is its own ancestor. */
    uint32_t track;
    bool nests; /* It lies within its parent, on the same track. */
} hl_otlp_span;

typedef struct {
    HL_VEC(hl_otlp_span) spans;
    hl_map ids;
} hl_otlp_spans;

/* Finds each span's parent and request, and gives it a track in the process of its request's
 * service. Returns those that have a request, each after its parent, for the caller to free. */
hl_ids hl_otlp_lay_out(hl_otlp_spans *all, hl_trace *trace);

#endif
