/* Compares the straggler's self time in each span with that of the other ranks. */
#include "analyze/trace/ranks/steps.h"
#include "base/sort.h"
#include "stats/series.h"

#define LEFT_OUT (HL_NONE - 1)

typedef struct {
    uint32_t name, within; /* In the ranks' `names`. */
    double time;           /* On the current rank. */
} place;

typedef struct {
    hl_ranks *ranks;
    hl_span_groups spellings;
    hl_ids names; /* For each of those groups, its id in the ranks' `names`. */
    hl_map place_ids;
    HL_VEC(place) places; /* Those that the straggler has. */
    bool adds_places;
    const hl_rank_figures *rank;
    HL_VEC(int64_t) waited_before; /* Each of its waits. */
} comparer;

/* All steps share the empty name. Python's names hold addresses, which differ between ranks. */
static uint32_t name_of(comparer *work, uint32_t track, const hl_span *span)
{
    if (span->flags & HL_SPAN_STATED_STEP)
        return 0;
    if (span->flags & HL_SPAN_COLLECTIVE)
        return LEFT_OUT;
    uint32_t group = hl_span_group(&work->spellings, track, span);
    while (work->names.len <= group) {
        hl_str name = hl_span_group_name(&work->spellings, (uint32_t)work->names.len);
        name.len = HL_MIN(name.len, hl_str_find(name, HL_S(" at 0x")));
        HL_PUSH(work->names, hl_strings_intern(&work->ranks->names, name));
    }
    return work->names.at[group];
}

/* `time` is on the rank's own clock. */
static int64_t waited_until(const comparer *work, int64_t time)
{
    const hl_wait *waits = work->rank->waits.at;
    time += work->rank->shift;
    size_t low = HL_COUNT_LEADING(i, work->rank->waits.len, waits[i].from < time);
    return low ? work->waited_before.at[low - 1] + HL_MIN(time, waits[low - 1].to) -
                     waits[low - 1].from
               : 0;
}

/* A thread that blocks on a collective does so in no span of its own, but in the step or annotation
 * around it, where the straggler may lose just as much. Leaves keep their time, since they are work
 * that goes on during the wait. */
static void take_out_waiting(comparer *work, uint32_t index, int64_t *self)
{
    const hl_track *track = &work->ranks->trace->tracks.at[index];
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        int64_t waited = waited_until(work, hl_span_end(span)) - waited_until(work, span->start);
        if ((i + 1 < track->spans.len && span[1].parent == i) || name_of(work, index, span) == 0)
            self[i] -= waited;
        if (span->parent != HL_NONE)
            self[span->parent] += waited;
    }
}

static void add_time(comparer *work, place more)
{
    uint64_t key = hl_pair(more.name, more.within);
    uint32_t id = work->adds_places ? hl_map_intern(&work->place_ids, key, 0, work->places.len)
                                    : hl_map_get(&work->place_ids, key, 0);
    if (id == work->places.len)
        HL_PUSH(work->places, more);
    else if (id != HL_NONE)
        work->places.at[id].time += more.time;
}

static void add_track(comparer *work, uint32_t index)
{
    const hl_trace *trace = work->ranks->trace;
    const hl_track *track = &trace->tracks.at[index];
    const hl_rank_figures *rank = work->rank;
    hl_window window = {rank->window.from - rank->shift, rank->window.to - rank->shift};
    HL_AUTOFREE int64_t *self = HL_NEW(int64_t, track->spans.len);
    HL_AUTOFREE uint32_t *annotations =
        HL_NEW(uint32_t, track->spans.len); /* That each one's children are in. */
    hl_track_self_times(track, &window, self);
    if (track->kind == HL_TRACK_THREAD)
        take_out_waiting(work, index, self);
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        uint32_t name = name_of(work, index, span);
        uint32_t within = span->parent == HL_NONE ? 0 : annotations[span->parent];
        annotations[i] = name != LEFT_OUT && (span->flags & HL_SPAN_ANNOTATION) ? name : within;
        bool is_work = track->kind == HL_TRACK_GPU ? span->flags & HL_SPAN_GPU_WORK
                                                   : !(span->flags & HL_SPAN_WAIT);
        if (is_work && name != LEFT_OUT && self[i] > 0)
            add_time(work, (place){name, within, (double)self[i]});
    }
}

static void time_rank(comparer *work, const hl_rank_figures *rank)
{
    work->rank = rank;
    work->waited_before.len = 0;
    int64_t waited = 0;
    for (size_t i = 0; i < rank->waits.len; i++) {
        HL_PUSH(work->waited_before, waited);
        waited += rank->waits.at[i].to - rank->waits.at[i].from;
    }
    for (size_t i = 0; i < work->places.len; i++)
        work->places.at[i].time = 0;
    for (size_t i = 0; i < rank->tracks.len; i++)
        if (work->ranks->trace->tracks.at[rank->tracks.at[i]].kind != HL_TRACK_ASYNC)
            add_track(work, rank->tracks.at[i]);
}

typedef struct {
    uint32_t place;
    double own;
    HL_VEC(double) others;
} suspect;

typedef HL_VEC(suspect) suspects;

static int largest_first(const void *a, const void *b)
{
    const hl_rank_excess *x = a;
    const hl_rank_excess *y = b;
    int order = HL_COMPARE(y->own - y->typical, x->own - x->typical);
    order = order ? order : hl_str_compare(x->name, y->name);
    return order ? order : hl_str_compare(x->within, y->within);
}

static void keep_excess(comparer *work, suspects *all, double least)
{
    hl_ranks *ranks = work->ranks;
    HL_EACH (suspect, one, *all) {
        const place *where = &work->places.at[one->place];
        double typical = hl_median(one->others.at, one->others.len);
        if (one->own - typical >= least)
            HL_PUSH(ranks->excess, (hl_rank_excess){hl_strings_get(&ranks->names, where->name),
                                                    hl_strings_get(&ranks->names, where->within),
                                                    one->own, typical});
        free(one->others.at);
    }
    if (ranks->excess.len)
        qsort(ranks->excess.at, ranks->excess.len, sizeof *ranks->excess.at, largest_first);
    free(all->at);
}

void hl_ranks_find_excess(hl_ranks *ranks, const hl_view_options *view)
{
    const hl_rank_figures *straggler = &ranks->all.at[ranks->straggler];
    double least = straggler->lead / 50;
    comparer work = {ranks, hl_span_groups_by_name(ranks->trace, view, false), .adds_places = true};
    time_rank(&work, straggler);
    work.adds_places = false;
    suspects all = {0};
    for (uint32_t i = 0; i < work.places.len; i++)
        if (work.places.at[i].time >= least)
            HL_PUSH(all, (suspect){i, work.places.at[i].time});
    for (size_t r = 0; r < ranks->all.len; r++) {
        if (ranks->all.at[r].island != straggler->island || ranks->all.at[r].straggles)
            continue;
        time_rank(&work, &ranks->all.at[r]);
        for (size_t i = 0; i < all.len; i++)
            HL_PUSH(all.at[i].others, work.places.at[all.at[i].place].time);
    }
    keep_excess(&work, &all, least);
    hl_span_groups_free(&work.spellings);
    hl_map_free(&work.place_ids);
    free(work.names.at);
    free(work.places.at);
    free(work.waited_before.at);
}
