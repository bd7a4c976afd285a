#include "analyze/frames/streams.h"

#include <inttypes.h>
#include <strings.h>

#include "base/sort.h"

/* Writers pad an address to different widths. */
static const char *bare_address(const char *text)
{
    return strncasecmp(text, "0x", 2) == 0 ? text + 2 + strspn(text + 2, "0") : text;
}

static bool is_known_as(const hl_trace *trace, uint32_t name, hl_identity id, const char *word)
{
    uint64_t number;
    return !word || (hl_parse_u64(hl_str_of(word), &number) && number == (uint64_t)id.number) ||
           (name && strcasecmp(hl_trace_text(trace, name).ptr, word) == 0) ||
           (id.text &&
            strcasecmp(bare_address(hl_trace_text(trace, id.text).ptr), bare_address(word)) == 0);
}

bool hl_frames_track_is_wanted(const hl_trace *trace, const hl_frames_options *options,
                               uint32_t track)
{
    const hl_track *asked = &trace->tracks.at[track];
    const hl_process *process = &trace->processes.at[asked->process];
    return is_known_as(trace, process->name, process->pid, options->choice.process) &&
           is_known_as(trace, asked->name, asked->tid, options->choice.swap_chain);
}

void hl_frames_describe_stream(const hl_trace *trace, uint32_t track, hl_buf *out)
{
    const hl_track *stream = &trace->tracks.at[track];
    const hl_process *process = &trace->processes.at[stream->process];
    hl_process_label(trace, process, out);
    if (process->name && process->pid.number != HL_NO_ID)
        hl_buf_printf(out, " (%" PRId64 ")", process->pid.number);
    if (stream->tid.text)
        hl_buf_printf(out, " %s", hl_trace_text(trace, stream->tid.text).ptr);
    if (trace->inputs.len > 1)
        hl_buf_printf(out, " in %s", hl_trace_text(trace, trace->inputs.at[process->input]).ptr);
}

static int by_spans(const void *context, uint32_t a, uint32_t b)
{
    const hl_track *tracks = context;
    return HL_COMPARE(tracks[b].spans.len, tracks[a].spans.len);
}

void hl_frames_list_streams(const hl_trace *trace, uint32_t except, hl_buf *out)
{
    enum { MOST_LISTED = 8 };
    uint32_t *order = hl_sorted_ids(trace->tracks.len, by_spans, trace->tracks.at);
    size_t count = 0;
    for (size_t i = 0; i < trace->tracks.len; i++) {
        size_t spans = trace->tracks.at[order[i]].spans.len;
        if (order[i] == except || spans == 0 || count++ >= MOST_LISTED)
            continue;
        hl_buf_add_text(out, count > 1 ? ", " : "");
        hl_frames_describe_stream(trace, order[i], out);
        hl_buf_printf(out, " with %zu", spans);
    }
    if (count > MOST_LISTED)
        hl_buf_printf(out, " and %zu more", count - MOST_LISTED);
    free(order);
}

void hl_frames_keep_busiest_stream(hl_frames *frames, const hl_observer *observer)
{
    const hl_trace *trace = frames->trace;
    size_t *counts = HL_NEW(size_t, trace->tracks.len);
    for (size_t i = 0; i < frames->all.len; i++)
        counts[frames->all.at[i].track]++;
    uint32_t busiest = 0;
    for (uint32_t t = 1; t < trace->tracks.len; t++)
        busiest = counts[t] > counts[busiest] ? t : busiest;
    free(counts);

    size_t kept = 0;
    for (size_t i = 0; i < frames->all.len; i++)
        if (frames->all.at[i].track == busiest)
            frames->all.at[kept++] = frames->all.at[i];
    if (kept == frames->all.len)
        return;
    frames->all.len = kept;
    hl_buf taken = {0};
    hl_buf others = {0};
    hl_frames_describe_stream(trace, busiest, &taken);
    hl_frames_list_streams(trace, busiest, &others);
    hl_notify(observer, HL_NOTICE_CHOICE,
              "taking the busiest stream, %s with %zu frames; --process and --swap-chain choose "
              "another: %s",
              hl_buf_cstr(&taken), kept, hl_buf_cstr(&others));
    hl_buf_free(&taken);
    hl_buf_free(&others);
}
