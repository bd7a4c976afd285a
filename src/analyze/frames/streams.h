/* streams.h: choosing among a capture's processes and swap chains. A stream is a track. */
#ifndef HL_ITERATIONS_STREAMS_H
#define HL_ITERATIONS_STREAMS_H

#include "analyze/frames/iterations.h"

/* Whether the track is where the options say to look. */
bool hl_iterations_track_is_wanted(const hl_trace *trace, const hl_iterations_options *options,
                                   uint32_t track);

/* Keeps the iterations of the busiest stream that is not the compositor's or another known
 * bystander's, if there is one, and says what else there is. */
void hl_iterations_keep_one_stream(hl_iterations *iterations, const hl_observer *observer);

/* Chooses one program for all of these frame-time captures, whose name lives in one of them. It is
 * null if they are of another kind, or if each has a program of its own. Fails if only some have
 * one. */
bool hl_iterations_agree_on_program(const hl_trace *const *traces, size_t count, const char **out,
                                    hl_error *err);

/* Append descriptions: of one, and of the busiest few besides `except`. */
void hl_iterations_describe_stream(const hl_trace *trace, uint32_t track, hl_buf *out);
void hl_iterations_list_streams(const hl_trace *trace, uint32_t except, hl_buf *out);

#endif
