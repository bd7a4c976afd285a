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

bool hl_iterations_track_is_wanted(const hl_trace *trace, const hl_iterations_options *options,
                                   uint32_t track)
{
    const hl_track *asked = &trace->tracks.at[track];
    const hl_process *process = &trace->processes.at[asked->process];
    return is_known_as(trace, process->name, process->pid, options->choice.process) &&
           is_known_as(trace, asked->name, asked->tid, options->choice.swap_chain);
}

void hl_iterations_describe_stream(const hl_trace *trace, uint32_t track, hl_buf *out)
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

void hl_iterations_list_streams(const hl_trace *trace, uint32_t except, hl_buf *out)
{
    enum { MOST_LISTED = 8 };
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(trace->tracks.len, by_spans, trace->tracks.at);
    size_t count = 0;
    for (size_t i = 0; i < trace->tracks.len; i++) {
        size_t spans = trace->tracks.at[order[i]].spans.len;
        bool is_alike = except == HL_NONE || trace->tracks.at[order[i]].iterations ==
                                                 trace->tracks.at[except].iterations;
        if (order[i] == except || !is_alike || spans == 0 || count++ >= MOST_LISTED)
            continue;
        hl_buf_add_text(out, count > 1 ? ", " : "");
        hl_iterations_describe_stream(trace, order[i], out);
        hl_buf_printf(out, " with %zu", spans);
    }
    if (count > MOST_LISTED)
        hl_buf_printf(out, " and %zu more", count - MOST_LISTED);
}

/* Null unless the track's spans are presents. */
static const hl_screen *screen_of(const hl_track *track)
{
    bool is_stated = track->spans.len && (track->spans.at->flags & HL_SPAN_ITERATION);
    return is_stated ? track->iterations->screen : NULL;
}

static hl_str program_of(const hl_trace *trace, uint32_t track)
{
    return hl_trace_text(trace, hl_track_process(trace, track)->name);
}

typedef enum { COMPOSITOR, BYSTANDER, CANDIDATE } standing;

static bool is_among(hl_str program, const char *names)
{
    if (program.len > 4 && strcasecmp(program.ptr + program.len - 4, ".exe") == 0)
        program.len -= 4;
    for (hl_str rest = hl_str_of(names), name; hl_str_split(&rest, ',', &name);)
        if (name.len == program.len && strncasecmp(name.ptr, program.ptr, name.len) == 0)
            return true;
    return false;
}

static standing standing_of(const hl_trace *trace, uint32_t track)
{
    const hl_iteration_kind *kind = trace->tracks.at[track].iterations;
    if (!kind || !kind->screen)
        return CANDIDATE;
    if (is_among(program_of(trace, track), kind->screen->compositors))
        return COMPOSITOR;
    return is_among(program_of(trace, track), kind->screen->bystanders) ? BYSTANDER : CANDIDATE;
}

/* The stream that is most likely under test, by each track's count of iterations. One with hardly
 * any is a window that was repainted once or twice. */
static uint32_t likeliest_stream(const hl_trace *trace, const size_t *counts)
{
    uint32_t best = 0;
    for (uint32_t t = 1; t < trace->tracks.len; t++)
        best = counts[t] > counts[best] ? t : best;
    size_t fewest = HL_MAX(counts[best] / 100, 2);
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        if (counts[t] < fewest)
            continue;
        standing own = standing_of(trace, t);
        standing rival = standing_of(trace, best);
        if (own > rival || (own == rival && counts[t] > counts[best]))
            best = t;
    }
    return best;
}

/* HL_NONE unless the trace is a frame-time capture. */
static uint32_t own_stream(const hl_trace *trace)
{
    HL_AUTOFREE size_t *counts = HL_NEW(size_t, trace->tracks.len + 1);
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        if (screen_of(track))
            counts[t] = track->spans.len;
    }
    uint32_t best = likeliest_stream(trace, counts);
    return counts[best] ? best : HL_NONE;
}

/* The iterations in the busiest stream of a program. */
static size_t iterations_of(const hl_trace *trace, hl_str program)
{
    size_t most = 0;
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        if (strcasecmp(program_of(trace, t).ptr, program.ptr) == 0)
            most = HL_MAX(most, trace->tracks.at[t].spans.len);
    return most;
}

bool hl_iterations_agree_on_program(const hl_trace *const *traces, size_t count, const char **out,
                                    hl_error *err)
{
    *out = NULL;
    HL_AUTOFREE hl_str *own = HL_NEW(hl_str, count);
    HL_AUTOFREE standing *standings = HL_NEW(standing, count);
    size_t highest = 0;
    size_t lowest = 0;
    bool named = true;
    for (size_t i = 0; named && i < count; i++) {
        uint32_t stream = own_stream(traces[i]);
        own[i] = stream == HL_NONE ? HL_S("") : program_of(traces[i], stream);
        named = own[i].len;
        standings[i] = named ? standing_of(traces[i], stream) : CANDIDATE;
        highest = standings[i] > standings[highest] ? i : highest;
        lowest = standings[i] < standings[lowest] ? i : lowest;
    }
    standing best = standings[highest];
    size_t most = 0;
    for (size_t i = 0; named && i < count; i++) {
        bool is_in_all = standings[i] == best;
        for (size_t k = 0; is_in_all && k < count; k++)
            is_in_all = iterations_of(traces[k], own[i]);
        if (is_in_all && iterations_of(traces[i], own[i]) > most) {
            most = iterations_of(traces[i], own[i]);
            *out = own[i].ptr;
        }
    }
    /* Builds of one game can differ in name, but the desktop is no stand-in for a game that is
     * gone. */
    return !named || *out || standings[lowest] == best ||
           (standings[lowest] == BYSTANDER && traces[lowest]->processes.len == 1) ||
           hl_fail(err, HL_ERR_INPUT,
                   "one capture has frames of %s and another has none, only those of %s and the "
                   "like; --process chooses a program that both have",
                   own[highest].ptr, own[lowest].ptr);
}

void hl_iterations_keep_one_stream(hl_iterations *iterations, const hl_observer *observer)
{
    const hl_trace *trace = iterations->trace;
    size_t *counts = HL_NEW(size_t, trace->tracks.len);
    for (size_t i = 0; i < iterations->all.len; i++)
        counts[iterations->all.at[i].track]++;
    uint32_t chosen = likeliest_stream(trace, counts);
    free(counts);

    size_t kept = 0;
    for (size_t i = 0; i < iterations->all.len; i++)
        if (iterations->all.at[i].track == chosen)
            iterations->all.at[kept++] = iterations->all.at[i];
    if (kept == iterations->all.len)
        return;
    iterations->all.len = kept;
    HL_AUTO(hl_buf) taken = {0};
    HL_AUTO(hl_buf) others = {0};
    hl_iterations_describe_stream(trace, chosen, &taken);
    hl_iterations_list_streams(trace, chosen, &others);
    hl_notify(observer, HL_NOTICE_CHOICE,
              "taking the stream %s with %zu frames; --process and --swap-chain choose "
              "another: %s",
              hl_buf_cstr(&taken), kept, hl_buf_cstr(&others));
}
