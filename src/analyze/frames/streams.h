/* streams.h: choosing among a capture's processes and swap chains. A stream is a track. */
#ifndef HL_FRAMES_STREAMS_H
#define HL_FRAMES_STREAMS_H

#include "analyze/frames/frames.h"

/* Whether the track is where the options say to look. */
bool hl_frames_track_is_wanted(const hl_trace *trace, const hl_frames_options *options,
                               uint32_t track);

/* Keeps the frames of the track that has most, or the first such, and says what else there is. */
void hl_frames_keep_busiest_stream(hl_frames *frames, const hl_observer *observer);

/* Append descriptions: of one, and of the busiest few besides `except`. */
void hl_frames_describe_stream(const hl_trace *trace, uint32_t track, hl_buf *out);
void hl_frames_list_streams(const hl_trace *trace, uint32_t except, hl_buf *out);

#endif
