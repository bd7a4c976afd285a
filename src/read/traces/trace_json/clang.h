/* clang.h: the dialect of clang's -ftime-trace. It is recognised in the model, so that a file keeps
 * its meaning in whatever format it was converted to. */
#ifndef HL_TRACE_JSON_CLANG_H
#define HL_TRACE_JSON_CLANG_H

#include "base/observer.h"
#include "model/trace/trace.h"

/* Before the input is closed. From version 19 on, clang writes each included file as an async span,
 * though it is ordinary work of the thread. This pairs them and, unless they `stay_async` for a
 * viewer, moves them to the thread. */
void hl_clang_adopt_includes(hl_trace *trace, bool stay_async);

/* Whether that will find any. */
bool hl_clang_has_includes(const hl_trace *trace);

/* After it is closed. The file ends with its sums, as in "Total Frontend", each alone on a made-up
 * thread. This marks them as HL_SPAN_TALLY. */
void hl_clang_mark_tallies(hl_trace *trace, size_t first_track, const char *file,
                           const hl_observer *observer);

#endif
