/* pauses.h: the JVM's GC pauses as a trace. A pause's event comes before that of its collection,
 * which names the collector and can lie in a later chunk, so the trace is built at the end. */
#ifndef HL_JFR_PAUSES_H
#define HL_JFR_PAUSES_H

#include "model/trace/trace.h"
#include "read/stacks/jfr/chunk.h"

/* A pause or a collection. */
typedef struct {
    int64_t start, duration;
    uint64_t gc_id;
    uint32_t recording;
    uint32_t name, cause; /* In `strings`. */
} hl_jfr_gc_event;

/* Chunks that follow each other without a gap. A file that was joined with `cat` has several. */
typedef struct {
    hl_window time;
    int64_t pid;
} hl_jfr_recording;

/* All zero is empty. */
typedef struct {
    hl_strings strings;
    HL_VEC(hl_jfr_gc_event) pauses, collections;
    hl_map collections_by_id;
    HL_VEC(hl_jfr_recording) recordings; /* The open chunk is in the last. */
} hl_jfr_pauses;

/* Comes before the chunk's events. */
void hl_jfr_pauses_start_chunk(hl_jfr_pauses *all, hl_window time);

/* Takes a jdk.GCPhasePause, or else a jdk.GarbageCollection. */
void hl_jfr_pauses_add(hl_jfr_pauses *all, hl_jfr_chunk *chunk, const hl_jfr_record *event,
                       int64_t start, bool is_pause);
void hl_jfr_pauses_free(hl_jfr_pauses *all);

/* Fills the trace's open input, with a process for each recording. */
void hl_jfr_pauses_to_trace(const hl_jfr_pauses *all, hl_trace *trace);

/* Gives those spans their roles by their categories, so that a converted file has them too. */
void hl_jfr_state_roles(hl_trace *trace);
/* Whether that gives any to this track. */
bool hl_jfr_track_has_roles(const hl_trace *trace, const hl_track *track);

#endif
