#include "analyze/trace/span_totals.h"

#include "base/sort.h"
#include "stats/quantile.h"

/* A rounded duration is the middle of a bin that is at most 1/256 as wide, so it is off by 0.2% at
 * most. Whether to round depends on the set of durations, and not on their order. */
enum { MOST_EXACT_BINS = 1 << 16, KEPT_BITS = 9 };

static int64_t rounded(int64_t duration)
{
    int dropped = 64 - __builtin_clzll((uint64_t)duration | 1) - KEPT_BITS;
    return dropped <= 0 ? duration : (duration >> dropped << dropped) | (int64_t)1 << (dropped - 1);
}

static void add_to_bin(hl_span_totals *totals, hl_duration_bin more)
{
    if (totals->sums.rounded)
        more.duration = rounded(more.duration);
    uint32_t id =
        hl_map_intern(&totals->bin_ids, (uint64_t)more.duration, more.group, totals->bins.len);
    if (id == totals->bins.len)
        HL_PUSH(totals->bins, more);
    else
        totals->bins.at[id].count += more.count;
}

static void start_rounding(hl_span_totals *totals)
{
    size_t exact = totals->bins.len;
    totals->sums.rounded = true;
    totals->bins.len = 0;
    hl_map_free(&totals->bin_ids);
    totals->bin_ids = (hl_map){0};
    for (size_t i = 0; i < exact; i++) /* In place, since no bin moves up. */
        add_to_bin(totals, totals->bins.at[i]);
}

static void add_row(hl_span_totals *totals, hl_str name, const hl_span_row *row,
                    const int64_t *durations)
{
    hl_span_ranking *sums = &totals->sums;
    uint32_t group = hl_strings_intern(&sums->groups.names, name);
    while (sums->rows.len <= group)
        HL_PUSH(sums->rows, (hl_span_row){.group = (uint32_t)sums->rows.len});
    hl_span_row_add(&sums->rows.at[group], row);
    for (size_t i = 0; i < row->count; i++) {
        add_to_bin(totals, (hl_duration_bin){durations[i], 1, group});
        if (totals->bins.len > MOST_EXACT_BINS && !sums->rounded)
            start_rounding(totals);
    }
}

bool hl_span_totals_add(hl_span_totals *totals, const hl_trace *trace, const hl_span_scope *scope,
                        const hl_span_ranking_options *options, hl_error *err)
{
    hl_span_ranking part;
    bool ok = hl_rank_spans_as_part(trace, scope, &options->grouping, &part, err);
    for (size_t i = 0, first = 0; ok && i < part.rows.len; first += part.rows.at[i++].count)
        add_row(totals, hl_span_group_name(&part.groups, part.rows.at[i].group), &part.rows.at[i],
                part.durations.at + first);
    totals->traces++;
    totals->sums.total += part.total;
    totals->sums.spans += part.spans;
    totals->sums.matched |= part.matched;
    totals->sums.groups.found_arg |= part.groups.found_arg;
    hl_span_ranking_free(&part);
    return ok;
}

static int by_group_and_duration(const void *a, const void *b)
{
    const hl_duration_bin *x = a;
    const hl_duration_bin *y = b;
    return x->group != y->group ? HL_COMPARE(x->group, y->group)
                                : HL_COMPARE(x->duration, y->duration);
}

static void set_percentiles(hl_span_totals *totals)
{
    if (totals->bins.len)
        qsort(totals->bins.at, totals->bins.len, sizeof *totals->bins.at, by_group_and_duration);
    uint64_t shorter = 0;
    for (size_t i = 0; i < totals->bins.len; i++) {
        const hl_duration_bin *bin = &totals->bins.at[i];
        hl_span_row *row = &totals->sums.rows.at[bin->group];
        shorter = i && bin[-1].group == bin->group ? shorter + bin[-1].count : 0;
        if (shorter <= hl_nearest_rank(row->count, 500))
            row->p50 = HL_MIN(bin->duration, row->max);
        if (shorter <= hl_nearest_rank(row->count, 990))
            row->p99 = HL_MIN(bin->duration, row->max);
    }
}

typedef struct {
    const hl_span_ranking *sums;
    hl_span_order order;
} ordering;

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const ordering *by = context;
    const hl_span_row *rows = by->sums->rows.at;
    return hl_span_rows_compare(&by->sums->groups, by->order, &rows[a], &rows[b]);
}

bool hl_span_totals_rank(hl_span_totals *totals, const hl_view_options *view,
                         const hl_span_ranking_options *options, const hl_observer *observer,
                         hl_span_ranking *out, hl_error *err)
{
    set_percentiles(totals);
    hl_span_ranking sums = totals->sums;
    totals->sums = (hl_span_ranking){0};
    *out = (hl_span_ranking){sums.groups, .total = sums.total, .spans = sums.spans,
                             .rounded = sums.rounded};
    out->groups.grouping = options->grouping;
    uint32_t *order =
        hl_sorted_ids(sums.rows.len, heaviest_first, &(ordering){&sums, options->order});
    for (size_t i = 0; i < sums.rows.len; i++) {
        const hl_span_row *row = &sums.rows.at[order[i]];
        if ((row->count || row->total) && out->all_rows++ < options->most_rows)
            HL_PUSH(out->rows, *row);
    }
    free(order);
    free(sums.rows.at);
    hl_span_filter_report(view, sums.matched, observer);
    if (out->rounded)
        hl_notify(
            observer, HL_NOTICE_CHOICE,
            "with this many files and spans, p50 and p99 are right to within 0.2%%; the other "
            "figures are exact");
    return hl_span_ranking_check(out, err);
}

void hl_span_totals_free(hl_span_totals *totals)
{
    hl_span_ranking_free(&totals->sums);
    hl_map_free(&totals->bin_ids);
    free(totals->bins.at);
}
