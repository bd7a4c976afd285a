#include "analyze/trace/gc.h"

#include "base/sort.h"

HL_DEFINE_SORT(sort_costliest_first, hl_packet_cost, a->sum > b->sum)

typedef struct {
    int64_t start, end;
    bool timed, sampled;
} pause;

typedef HL_VEC(int64_t) durations;

typedef struct {
    const hl_trace *trace;
    const hl_window *window;
    hl_span_filter filter;
    hl_gc_report *out;
    durations all, by_kind[HL_PAUSE_KINDS];
    int64_t longest;
    uint32_t *cost_of_name;
    HL_VEC(pause) pauses; /* Of the input in hand, by start. */
    bool nested;          /* Some of them overlap. */
    size_t last_found;
} gc_meter;

static void take_pauses(gc_meter *meter, const hl_track *track)
{
    meter->pauses.len = 0;
    HL_EACH (const hl_span, span, track->spans) {
        if (!(span->flags & HL_SPAN_PAUSE))
            continue;
        int64_t end = span->flags & HL_SPAN_UNFINISHED ? INT64_MAX : hl_span_end(span);
        bool timed = hl_span_counts(span, meter->window);
        meter->nested |= meter->pauses.len && HL_LAST(meter->pauses).end > span->start;
        HL_PUSH(meter->pauses, (pause){span->start, end, timed});
        if (!timed) {
            meter->out->untimed_pauses +=
                hl_window_meets(meter->window, span->start, hl_span_end(span));
            continue;
        }
        int64_t duration = hl_window_overlap(meter->window, span->start, end);
        if (meter->all.len == 0 || duration > meter->longest) {
            meter->longest = duration;
            meter->out->longest_start = span->start;
        }
        durations *of_kind = &meter->by_kind[hl_pause_kind_of(span)];
        HL_PUSH(*of_kind, duration);
        HL_PUSH(meter->all, duration);
    }
}

/* The first pause that does not end before `time`. It is mostly the same as for the last packet. */
static size_t first_pause_after(gc_meter *meter, int64_t time)
{
    const pause *all = meter->pauses.at;
    size_t at = meter->last_found;
    if (at < meter->pauses.len && all[at].start <= time && time < all[at].end && !meter->nested)
        return at;
    return meter->last_found = HL_COUNT_LEADING(i, meter->pauses.len, all[i].end <= time);
}

/* Says whether the track is a worker's. */
static bool mark_sampled(gc_meter *meter, const hl_track *track)
{
    bool works = false;
    HL_EACH (const hl_span, span, track->spans) {
        if (!(span->flags & HL_SPAN_PACKET))
            continue;
        works = true;
        size_t at = first_pause_after(meter, span->start);
        if (at < meter->pauses.len && meter->pauses.at[at].start <= span->start)
            meter->pauses.at[at].sampled = true;
    }
    return works;
}

static void add_cost(gc_meter *meter, uint32_t name, int64_t duration)
{
    hl_gc_report *out = meter->out;
    if (meter->cost_of_name[name] == HL_NONE) {
        meter->cost_of_name[name] = (uint32_t)out->packets.len;
        HL_PUSH(out->packets, (hl_packet_cost){name});
    }
    hl_packet_cost *cost = &out->packets.at[meter->cost_of_name[name]];
    cost->count++;
    cost->sum += duration;
    cost->max = HL_MAX(cost->max, duration);
    out->packet_time += duration;
}

/* Returns the part of the packet that lies in sampled pauses. */
static int64_t take_packet(gc_meter *meter, const hl_span *span)
{
    const hl_window part = {HL_MAX(span->start, meter->window->from),
                            HL_MIN(hl_span_end(span), meter->window->to)};
    int64_t outside = part.to - part.from;
    add_cost(meter, span->name, outside);
    int64_t busy = 0;
    for (size_t i = first_pause_after(meter, part.from);
         i < meter->pauses.len && meter->pauses.at[i].start < part.to; i++) {
        const pause *during = &meter->pauses.at[i];
        int64_t shared = hl_window_overlap(&part, during->start, during->end);
        outside -= HL_MIN(shared, outside);
        busy += during->timed && during->sampled ? shared : 0;
    }
    meter->out->concurrent += outside;
    return busy;
}

static void take_worker(gc_meter *meter, size_t index, hl_fixed sampled_time)
{
    const hl_track *track = &meter->trace->tracks.at[index];
    hl_gc_report *out = meter->out;
    uint8_t *verdicts = hl_span_filter_judge(&meter->filter, index);
    hl_fixed busy = 0;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if ((verdicts && verdicts[i]) || !(span->flags & HL_SPAN_PACKET))
            continue;
        if (hl_span_counts(span, meter->window))
            busy += take_packet(meter, span);
        else
            out->untimed_packets += hl_window_meets(meter->window, span->start, hl_span_end(span));
    }
    free(verdicts);
    out->workers++;
    if (sampled_time == 0)
        return;
    double share = hl_fixed_share(busy, sampled_time);
    out->least_busy = out->capacity ? HL_MIN(out->least_busy, share) : share;
    out->most_busy = HL_MAX(out->most_busy, share);
    out->busy += busy;
    out->capacity += sampled_time;
}

/* Several runs share one clock, in separate inputs or in a file that was merged from them, so each
 * one's extent is then taken from its spans. */
static hl_window extent_of(const hl_trace *trace, uint32_t process)
{
    size_t runs = HL_SUM(size_t, i, trace->tracks.len, trace->tracks.at[i].has_pauses);
    if (trace->inputs.len == 1 && runs == 1)
        return (hl_window){trace->start, trace->end};
    hl_window extent = HL_EMPTY_WINDOW;
    HL_EACH (const hl_track, track, trace->tracks)
        for (size_t k = 0; track->process == process && k < track->spans.len; k++)
            hl_window_widen(&extent, track->spans.at[k].start, hl_span_end(&track->spans.at[k]));
    return extent;
}

static void take_input(gc_meter *meter, const hl_track *pause_track)
{
    const hl_trace *trace = meter->trace;
    hl_window extent = extent_of(trace, pause_track->process);
    meter->out->run += hl_window_overlap(meter->window, extent.from, extent.to);
    take_pauses(meter, pause_track);

    HL_AUTOFREE hl_ids workers = {0};
    for (uint32_t i = 0; i < trace->tracks.len; i++)
        if (trace->tracks.at[i].process == pause_track->process &&
            mark_sampled(meter, &trace->tracks.at[i]) && hl_span_filter_track(&meter->filter, i))
            HL_PUSH(workers, i);
    hl_fixed sampled_time = 0;
    HL_EACH (const pause, one, meter->pauses) {
        if (one->timed && one->sampled) {
            meter->out->sampled_pauses++;
            sampled_time += hl_window_overlap(meter->window, one->start, one->end);
        }
    }
    for (size_t i = 0; i < workers.len; i++)
        take_worker(meter, workers.at[i], sampled_time);
}

static hl_spread spread_and_free(durations *values)
{
    hl_spread spread = hl_spread_of(values->at, values->len);
    free(values->at);
    return spread;
}

bool hl_measure_gc(const hl_trace *trace, const hl_span_scope *scope, hl_gc_report *out)
{
    *out = (hl_gc_report){0};
    size_t first = HL_COUNT_WHILE(i, trace->tracks.len, !trace->tracks.at[i].has_pauses);
    if (first == trace->tracks.len)
        return false;
    gc_meter meter = {trace, &scope->window, .out = out};
    meter.cost_of_name = hl_alloc_ids(hl_strings_count(&trace->strings));
    meter.filter = hl_span_filter_new(trace, scope, NULL);
    for (size_t i = first; i < trace->tracks.len; i++)
        if (trace->tracks.at[i].has_pauses)
            take_input(&meter, &trace->tracks.at[i]);
    hl_error reported_elsewhere;
    hl_span_filter_end(&meter.filter, &reported_elsewhere);

    out->pauses = spread_and_free(&meter.all);
    for (size_t i = 0; i < HL_PAUSE_KINDS; i++)
        out->by_kind[i] = spread_and_free(&meter.by_kind[i]);
    sort_costliest_first(out->packets.at, out->packets.len);
    free(meter.cost_of_name);
    free(meter.pauses.at);
    return true;
}
