/* pprof.h: a profile as a pprof file that stands alone.
 *
 * hotlap reads back the same metrics, sample counts, threads, tags, frames and doubts. Only the
 * names of the input files are left out, and rows that differ in nothing else become one sample. */
#ifndef HL_WRITE_PPROF_H
#define HL_WRITE_PPROF_H

#include "base/observer.h"
#include "io/sink.h"
#include "model/capture.h"

/* Gzips the output, unless its name ends in .pb or .zst. Nothing may have been written to the sink
 * yet. Fails if a weight does not fit pprof's 63 bits. */
bool hl_write_pprof(const hl_capture *capture, const hl_observer *observer, hl_sink *sink,
                    hl_error *err);

#endif
