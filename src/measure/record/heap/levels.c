#include "measure/record/heap/levels.h"

#include <math.h>

#include "base/map.h"
#include "base/sort.h"

enum { FIRST_PERIOD_NS = 10 * 1000 };

/* The scouts' estimate less two standard errors. Otherwise one brief scout that stands for half a
 * megabyte would outdo a real peak that was measured closely. */
static double height_of(hl_heap_level level)
{
    return (double)level.bytes - 2 * sqrt(fmax(level.variance, 0));
}

static void break_record(hl_heap_record *record, double height, int64_t ns)
{
    *record = (hl_heap_record){height, ns, record->number + 1};
}

/* Adds the period's highest moment to the history, and starts the next period at `next_ns`. */
static void close_period(hl_heap_levels *levels, int64_t next_ns)
{
    hl_heap_history *history = &levels->history;
    uint32_t moment = (uint32_t)history->moments.len;
    size_t kept = 0;
    for (size_t i = 0; i < levels->pending.len; i++) {
        uint32_t id = levels->pending.at[i];
        hl_heap_site_level *site = &levels->sites.at[id];
        int64_t bytes = site->period_top_number == levels->period_top.number ? site->at_period_top
                                                                             : site->now.bytes;
        if (bytes != site->logged)
            HL_PUSH(history->changes, (hl_heap_change){id, moment, bytes - site->logged});
        site->logged = bytes;
        site->is_pending = bytes != site->now.bytes;
        if (site->is_pending)
            levels->pending.at[kept++] = id;
    }
    levels->pending.len = kept;
    if (moment < HL_HEAP_PERIODS)
        levels->heights[moment] = levels->period_top.height;
    HL_PUSH(history->moments, (hl_heap_moment){levels->period_top.ns});
    break_record(&levels->period_top, height_of(levels->scouted), next_ns);
}

/* Joins each two periods, keeping the higher moment. The other's changes go to the next that stays,
 * which may be that of the current period. */
static void halve(hl_heap_levels *levels)
{
    hl_heap_history *history = &levels->history;
    uint32_t moved_to[HL_HEAP_PERIODS];
    for (uint32_t i = 0; i < HL_HEAP_PERIODS / 2; i++) {
        size_t first = 2 * (size_t)i;
        bool keeps_second = levels->heights[first + 1] > levels->heights[first];
        moved_to[first] = i;
        moved_to[first + 1] = keeps_second ? i : i + 1;
        levels->heights[i] = levels->heights[first + keeps_second];
        history->moments.at[i] = history->moments.at[first + keeps_second];
    }
    history->moments.len = HL_HEAP_PERIODS / 2;
    hl_map places = {0};
    size_t kept = 0;
    for (size_t i = 0; i < history->changes.len; i++) {
        hl_heap_change change = history->changes.at[i];
        change.moment = moved_to[change.moment];
        uint32_t place = hl_map_intern(&places, hl_pair(change.row, change.moment), 0, kept);
        if (place == kept)
            history->changes.at[kept++] = change;
        else
            history->changes.at[place].bytes += change.bytes;
    }
    history->changes.len = kept;
    hl_map_free(&places);
    levels->period_ns *= 2;
}

void hl_heap_levels_advance(hl_heap_levels *levels, int64_t ns)
{
    if (!levels->period_ns) {
        levels->period_ns = FIRST_PERIOD_NS;
        levels->peak.number = levels->period_top.number = 1;
    }
    for (int64_t end_ns;
         ns >= (end_ns = (int64_t)(levels->history.moments.len + 1) * levels->period_ns);) {
        close_period(levels, end_ns);
        if (levels->history.moments.len == HL_HEAP_PERIODS)
            halve(levels);
    }
}

void hl_heap_levels_add(hl_heap_levels *levels, uint32_t id, hl_heap_level change)
{
    while (levels->sites.len <= id)
        HL_PUSH(levels->sites, (hl_heap_site_level){0});
    hl_heap_site_level *site = &levels->sites.at[id];
    if (site->peak_number != levels->peak.number) {
        site->peak_number = levels->peak.number;
        site->at_peak = site->now;
    }
    if (site->period_top_number != levels->period_top.number) {
        site->period_top_number = levels->period_top.number;
        site->at_period_top = site->now.bytes;
    }
    site->now.bytes += change.bytes;
    site->now.variance = site->now.bytes ? site->now.variance + change.variance : 0;
    if (!site->is_pending)
        HL_PUSH(levels->pending, id);
    site->is_pending = true;
}

void hl_heap_levels_scout(hl_heap_levels *levels, hl_heap_level change, int64_t ns)
{
    levels->scouted.bytes += change.bytes;
    levels->scouted.variance += change.variance;
    double height = height_of(levels->scouted);
    if (height > levels->period_top.height)
        break_record(&levels->period_top, height, ns);
    if (height > levels->peak.height) {
        break_record(&levels->peak, height, ns);
        levels->scouted_at_peak = levels->scouted.bytes;
    }
}

/* Samples that follow the last scout of a heap that only grows would otherwise be live at the end,
 * and not at the peak. */
static bool ends_at_peak(const hl_heap_levels *levels)
{
    int64_t rise = 0;
    for (uint32_t i = 0; i < levels->sites.len; i++)
        rise += levels->sites.at[i].now.bytes - hl_heap_level_at_peak(levels, i).bytes;
    return rise > 0 && levels->scouted.bytes >= levels->scouted_at_peak;
}

HL_DEFINE_SORT(sort_changes, hl_heap_change, a->moment < b->moment)

/* By chance, the samples can put another moment above the peak. That is known to be too high, so
 * its sites are scaled down to the peak. The changes must be in order of time. */
static void cap_history(hl_heap_history *history, size_t site_count)
{
    int64_t peak = 0;
    for (size_t i = 0; i < history->changes.len; i++)
        peak += history->changes.at[i].moment <= history->peak ? history->changes.at[i].bytes : 0;
    int64_t *held = HL_NEW(int64_t, site_count);
    int64_t *logged = HL_NEW(int64_t, site_count);
    hl_heap_history capped = *history;
    memset(&capped.changes, 0, sizeof capped.changes);
    int64_t total = 0;
    for (size_t moment = 0, next = 0; moment < history->moments.len; moment++) {
        for (; next < history->changes.len && history->changes.at[next].moment == moment; next++) {
            held[history->changes.at[next].row] += history->changes.at[next].bytes;
            total += history->changes.at[next].bytes;
        }
        double scale = total > peak ? (double)peak / (double)total : 1;
        for (uint32_t site = 0; site < site_count; site++) {
            int64_t bytes = (int64_t)((double)held[site] * scale);
            if (bytes != logged[site])
                HL_PUSH(capped.changes,
                        (hl_heap_change){site, (uint32_t)moment, bytes - logged[site]});
            logged[site] = bytes;
        }
    }
    free(held);
    free(logged);
    free(history->changes.at);
    *history = capped;
}

void hl_heap_levels_end(hl_heap_levels *levels, int64_t ns)
{
    hl_heap_history *history = &levels->history;
    hl_heap_levels_advance(levels, ns);
    close_period(levels, ns);
    for (uint32_t i = 0; i < history->moments.len; i++)
        history->peak = levels->heights[i] > levels->heights[history->peak] ? i : history->peak;
    close_period(levels, ns);
    sort_changes(history->changes.at, history->changes.len);
    if (ends_at_peak(levels)) {
        break_record(&levels->peak, levels->peak.height, ns);
        history->peak = HL_LAST(history->changes).moment;
    }
    cap_history(history, levels->sites.len);
}

hl_heap_level hl_heap_level_at_peak(const hl_heap_levels *levels, uint32_t id)
{
    if (id >= levels->sites.len)
        return (hl_heap_level){0};
    const hl_heap_site_level *site = &levels->sites.at[id];
    return site->peak_number == levels->peak.number ? site->at_peak : site->now;
}

void hl_heap_levels_free(hl_heap_levels *levels)
{
    free(levels->sites.at);
    free(levels->pending.at);
    hl_heap_history_free(&levels->history);
    *levels = (hl_heap_levels){0};
}
