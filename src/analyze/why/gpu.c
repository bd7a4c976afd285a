/* The links of GPU work: with its launch, with other streams, and with the threads that wait for
 * it. Few traces say what a wait was for. It is then inferred from the order of the calls, and only
 * where the recorded times agree. */
#include "analyze/why/build.h"
#include "base/sort.h"

enum {
    TINY_WORK_NS = 50000,
    SKEW_NS = 20000, /* By which a GPU's clock may be behind the CPU's. */
    DEEP_QUEUE = 256 /* From here on, a launch may block until there is room. */
};

typedef struct {
    int64_t issued;       /* The start of its launch, and never less than that of the one before. */
    uint64_t correlation; /* Never less either. */
    hl_span_ref launch;
    uint32_t span, begin; /* Its end is the next node. */
    uint32_t done;        /* The last end of this work and all before it, which can overlap it. */
} work_item;

typedef struct {
    uint32_t track;
    HL_VEC(work_item) work;
} stream;

/* What a call put on a stream last. */
typedef struct {
    uint32_t stream, item;
} queued;

typedef struct {
    hl_graph_builder *build;
    hl_graph *graph;
    HL_VEC(stream) streams;
    hl_ids *streams_of; /* For each process, those that it launches on. */
    queued **queued_by; /* For each track that launches, by span. All zero is nothing. */
    hl_map stream_ids;  /* By the device's process and the stream's number. */
    hl_map stated;      /* From a wait's correlation and input to the node that it waits for. */
} linker;

static int64_t end_of(const linker *link, const work_item *item)
{
    return link->graph->nodes.at[item->done].time;
}

static size_t issued_by(const stream *queue, int64_t time)
{
    return HL_COUNT_LEADING(i, queue->work.len, queue->work.at[i].issued <= time);
}

static size_t ended_by(const linker *link, const stream *queue, int64_t time)
{
    return HL_COUNT_LEADING(i, queue->work.len, end_of(link, &queue->work.at[i]) <= time);
}

static void list_work(linker *link, uint32_t index)
{
    hl_graph_builder *build = link->build;
    const hl_trace *trace = build->trace;
    const hl_track *track = &trace->tracks.at[index];
    uint32_t id = (uint32_t)link->streams.len;
    stream queue = {index};
    work_item item = {INT64_MIN};
    bool has_launcher = false;
    for (item.span = 0; item.span < track->spans.len; item.span++) {
        item.begin = build->span_nodes[index][item.span].begin;
        item.launch = hl_gpu_launch_of(&build->launches, index, item.span);
        uint64_t correlation;
        if (item.begin == HL_NONE)
            continue;
        if (queue.work.len == 0 || hl_span_end(&track->spans.at[item.span]) >= end_of(link, &item))
            item.done = item.begin + 1;
        if (hl_span_correlation(trace, &track->spans.at[item.span], &correlation))
            item.correlation = HL_MAX(item.correlation, correlation);
        if (hl_nodes_of(build, item.launch).begin == HL_NONE) {
            item.launch.track = HL_NONE;
            link->graph->links.unlaunched += has_launcher;
        } else {
            const hl_track *thread = &trace->tracks.at[item.launch.track];
            queued **calls = &link->queued_by[item.launch.track];
            *calls = *calls ? *calls : HL_ARENA_NEW(&build->arena, queued, thread->spans.len);
            (*calls)[item.launch.span] = (queued){id, (uint32_t)queue.work.len};
            item.issued = HL_MAX(item.issued, hl_span_at(trace, item.launch)->start);
            if (!has_launcher)
                HL_PUSH(link->streams_of[thread->process], id);
            has_launcher = true;
        }
        HL_PUSH(queue.work, item);
    }
    if (!has_launcher)
        link->graph->links.unlaunched += queue.work.len;
    hl_map_intern(&link->stream_ids, track->process, (uint64_t)track->tid.number, id);
    HL_PUSH(link->streams, queue);
}

static size_t called_before(const stream *queue, uint64_t correlation)
{
    return HL_COUNT_LEADING(i, queue->work.len, queue->work.at[i].correlation < correlation);
}

/* Notes what the records of waits on a GPU's track state, and links those of streams. */
static void read_stated_waits(linker *link, const stream *own)
{
    const hl_trace *trace = link->build->trace;
    const hl_track *track = &trace->tracks.at[own->track];
    HL_EACH (const hl_span, mirror, track->spans) {
        uint64_t call;
        if (!(mirror->flags & HL_SPAN_WAIT) || !hl_span_correlation(trace, mirror, &call))
            continue;
        hl_awaited awaited = trace->dialect->identify_awaited(trace, mirror);
        uint32_t id = hl_map_get(&link->stream_ids, track->process, (uint64_t)awaited.stream);
        if (awaited.stream < 0 || awaited.before < 0 || id >= link->streams.len)
            continue;
        const stream *other = &link->streams.at[id];
        size_t count = called_before(other, (uint64_t)awaited.before);
        uint32_t done = count ? other->work.at[count - 1].done : 0; /* No end is node 0. */
        hl_map_intern(&link->stated, call, hl_track_process(trace, own->track)->input, done);
        size_t next = called_before(own, call);
        if (awaited.by_stream && done && other != own && next < own->work.len)
            hl_add_edge(link->graph, done, own->work.at[next].begin, HL_CONTEXT_QUEUE_GAP);
    }
}

static void add_sync(linker *link, uint32_t from, uint32_t call_end)
{
    hl_add_wait(link->graph, from, call_end);
    HL_LAST(link->graph->edges).is_sync = true;
}

/* The work that ended last in `window`, of what the process had issued by `time`. Or null. */
static const work_item *last_to_end(const linker *link, const hl_ids *streams, int64_t time,
                                    hl_window window)
{
    const work_item *last = NULL;
    for (size_t i = 0; i < streams->len; i++) {
        const stream *queue = &link->streams.at[streams->at[i]];
        size_t count = issued_by(queue, time);
        size_t ended = ended_by(link, queue, window.to);
        count = HL_MIN(count, ended);
        if (count && end_of(link, &queue->work.at[count - 1]) > window.from) {
            last = &queue->work.at[count - 1];
            window.from = end_of(link, last);
        }
    }
    return last;
}

/* Work that starts much later than its launch and its stream allow, and just after other work has
 * ended, has waited for that. */
static void explain_delay(linker *link, const work_item *item, int64_t ready)
{
    hl_graph *graph = link->graph;
    int64_t start = graph->nodes.at[item->begin].time;
    if (start - ready < HL_LONGEST_LATENCY_NS / 2)
        return;
    uint32_t process = link->build->trace->tracks.at[item->launch.track].process;
    hl_window window = {HL_MAX(ready, start - HL_LONGEST_LATENCY_NS), start};
    const work_item *cause = last_to_end(link, &link->streams_of[process], item->issued, window);
    if (cause && cause != item) {
        hl_add_edge(graph, cause->done, item->begin, HL_CONTEXT_QUEUE_GAP);
        graph->links.inferred++;
    }
}

/* A call that blocks on its own copy returns when that has ended or, where the driver stages the
 * data, once it has begun. */
static void link_launch(linker *link, const stream *queue, const work_item *item)
{
    hl_graph_builder *build = link->build;
    hl_graph *graph = link->graph;
    const hl_span *span = hl_span_at(build->trace, (hl_span_ref){queue->track, item->span});
    const hl_span *call = hl_span_at(build->trace, item->launch);
    hl_span_nodes nodes = hl_nodes_of(build, item->launch);
    bool is_early = span->start < hl_span_end(call);
    hl_meaning meaning = hl_meaning_of(build, span);
    uint32_t *context = &graph->nodes.at[nodes.end].context;
    if (is_early && (span->flags & HL_SPAN_COPY) &&
        ((call->flags & HL_SPAN_WAIT) || meaning == HL_MEANS_PAGEABLE_COPY)) {
        *context = hl_context_of_copying(build, *context, meaning);
        add_sync(link, item->begin + (hl_span_end(span) <= hl_span_end(call)), nodes.end);
    }
    hl_add_edge(graph, is_early ? nodes.begin : nodes.end, item->begin,
                is_early ? *context : HL_CONTEXT_LAUNCH_LATENCY);
    int64_t ready = is_early ? call->start : hl_span_end(call);
    explain_delay(link, item,
                  item > queue->work.at ? HL_MAX(ready, end_of(link, item - 1)) : ready);
    graph->links.launches++;
    graph->links.tiny_launches += span->duration < TINY_WORK_NS;
}

static void link_full_queue(linker *link, queued put, const hl_span *call, uint32_t call_end)
{
    const stream *queue = &link->streams.at[put.stream];
    if (put.item < DEEP_QUEUE ||
        end_of(link, &queue->work.at[put.item - DEEP_QUEUE]) <= call->start)
        return;
    size_t ended = ended_by(link, queue, hl_span_end(call));
    if (ended && ended <= put.item && end_of(link, &queue->work.at[ended - 1]) > call->start)
        hl_add_wait(link->graph, queue->work.at[ended - 1].done, call_end);
}

/* The last work that the stream had been given by `time`, if that ended by `deadline`. */
static const work_item *drained(const linker *link, const stream *queue, int64_t time,
                                int64_t deadline)
{
    size_t count = issued_by(queue, time);
    const work_item *last = count ? &queue->work.at[count - 1] : NULL;
    return last && end_of(link, last) <= deadline ? last : NULL;
}

/* A thread's place in its calls. */
typedef struct {
    const hl_ids *streams;
    uint32_t input;
    uint32_t last_stream;   /* That it has launched on, or 0. */
    int64_t stream_wait_at; /* When it told a stream to wait, since that launch; or INT64_MIN. */
} caller;

/* The stream that was told to wait is taken to be that of the next launch. */
static void link_stream_wait(linker *link, const caller *thread, queued next)
{
    const work_item *item = &link->streams.at[next.stream].work.at[next.item];
    for (size_t i = 0; i < thread->streams->len; i++) {
        const work_item *last =
            drained(link, &link->streams.at[thread->streams->at[i]], thread->stream_wait_at,
                    link->graph->nodes.at[item->begin].time);
        if (last && thread->streams->at[i] != next.stream) {
            hl_add_edge(link->graph, last->done, item->begin, HL_CONTEXT_QUEUE_GAP);
            link->graph->links.inferred++;
        }
    }
}

/* The node that the trace says the call waits for, 0 if for nothing, or HL_NONE. */
static uint32_t stated_for(const linker *link, const caller *thread, const hl_span *call)
{
    uint64_t correlation;
    return link->stated.len && hl_span_correlation(link->build->trace, call, &correlation)
               ? hl_map_get(&link->stated, correlation, thread->input)
               : HL_NONE;
}

/* A wait for less than the whole device is taken to be for the stream that the thread used last.
 * If that does not explain it, it was for whatever ended last before it returned. */
static void link_sync(linker *link, const caller *thread, const hl_span *call, uint32_t call_end)
{
    uint32_t stated = stated_for(link, thread, call);
    if (stated != HL_NONE) {
        if (stated)
            add_sync(link, stated, call_end);
        return;
    }
    bool is_for_all = hl_meaning_of(link->build, call) == HL_MEANS_DEVICE_WAIT;
    int64_t explained_to = call->start;
    for (size_t i = 0; i < thread->streams->len; i++) {
        uint32_t id = thread->streams->at[i];
        const work_item *last =
            is_for_all || id == thread->last_stream
                ? drained(link, &link->streams.at[id], call->start, hl_span_end(call) + SKEW_NS)
                : NULL;
        if (last) {
            add_sync(link, last->done, call_end);
            explained_to = HL_MAX(explained_to, end_of(link, last));
        }
    }
    if (hl_span_end(call) - explained_to < HL_LONGEST_LATENCY_NS / 2)
        return;
    const work_item *cause = last_to_end(link, thread->streams, call->start,
                                         (hl_window){explained_to, hl_span_end(call)});
    if (cause) {
        add_sync(link, cause->done, call_end);
        link->graph->links.inferred++;
    }
}

static void link_calls(linker *link, uint32_t index)
{
    hl_graph_builder *build = link->build;
    const hl_track *track = &build->trace->tracks.at[index];
    caller thread = {&link->streams_of[track->process],
                     hl_track_process(build->trace, index)->input, 0, INT64_MIN};
    for (uint32_t i = 0; thread.streams->len && i < track->spans.len; i++) {
        const hl_span *call = &track->spans.at[i];
        uint32_t end = build->span_nodes[index][i].end;
        queued put = link->queued_by[index] ? link->queued_by[index][i] : (queued){0};
        if (end == HL_NONE)
            continue;
        hl_meaning meaning = hl_meaning_of(build, call);
        if (put.stream) {
            if (thread.stream_wait_at != INT64_MIN)
                link_stream_wait(link, &thread, put);
            link_full_queue(link, put, call, end);
            thread.last_stream = put.stream;
            thread.stream_wait_at = INT64_MIN;
        } else if (meaning == HL_MEANS_STREAM_WAIT) {
            if (stated_for(link, &thread, call) == HL_NONE)
                thread.stream_wait_at = call->start;
        } else if ((call->flags & HL_SPAN_WAIT) || meaning == HL_MEANS_DEVICE_WAIT) {
            link_sync(link, &thread, call, end);
        }
    }
}

void hl_link_gpus(hl_graph_builder *build)
{
    const hl_trace *trace = build->trace;
    linker link = {build, build->graph, .streams_of = HL_NEW(hl_ids, trace->processes.len),
                   .queued_by = HL_ARENA_NEW(&build->arena, queued *, trace->tracks.len)};
    HL_PUSH(link.streams, (stream){HL_NONE}); /* So that 0 is no stream. */
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        if (trace->tracks.at[t].kind == HL_TRACK_GPU)
            list_work(&link, t);
    for (size_t s = 1; s < link.streams.len; s++) {
        const stream *queue = &link.streams.at[s];
        read_stated_waits(&link, queue);
        for (size_t i = 0; i < queue->work.len; i++)
            if (queue->work.at[i].launch.track != HL_NONE)
                link_launch(&link, queue, &queue->work.at[i]);
    }
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        if (trace->tracks.at[t].kind == HL_TRACK_THREAD)
            link_calls(&link, t);
    for (size_t s = 0; s < link.streams.len; s++)
        free(link.streams.at[s].work.at);
    for (size_t p = 0; p < trace->processes.len; p++)
        free(link.streams_of[p].at);
    free(link.streams.at);
    free(link.streams_of);
    hl_map_free(&link.stream_ids);
    hl_map_free(&link.stated);
}
