#include "analyze/runs/history_table.h"

#include <math.h>

typedef struct {
    const hl_runs *runs;
    hl_history_table *history;
    hl_map series_ids, mark_ids, point_ids;
    uint32_t mark; /* Of the latest measurement. */
    struct {
        uint64_t benchmark;
        const hl_run_metric *metric;
        uint32_t series;
    } latest; /* An array's values come one after another. */
} arranger;

static uint32_t mark_of(arranger *work, const hl_measurement *one)
{
    if (one->label_count == 0)
        return HL_NONE;
    hl_history_table *history = work->history;
    uint32_t revision = hl_measurement_label_id(work->runs, one, HL_S(HL_REVISION_LABEL));
    history->marks_are_commits |= revision != 0;
    return HL_INTERN(&work->mark_ids, revision, revision ? 0 : one->first_label, history->marks,
                     (hl_history_mark){hl_measurement_label(work->runs, one, HL_S(HL_COMMIT_LABEL)),
                                       hl_measurement_label(work->runs, one, HL_S(HL_DATE_LABEL))});
}

static hl_history_series new_series(arranger *work, const hl_measurement *one,
                                    const hl_run_metric *metric)
{
    hl_str name = hl_runs_text(work->runs, one->benchmark);
    hl_str metric_name = hl_runs_text(work->runs, metric->name);
    if (name.len == 0)
        name = metric_name;
    else if (metric->rank != HL_METRIC_MAIN)
        name = hl_str_printf(&work->history->arena, "%s %s", name.ptr, metric_name.ptr);
    return (hl_history_series){name,
                               metric_name,
                               HL_S(""),
                               hl_measurement_label(work->runs, one, HL_S(HL_ARCH_LABEL)),
                               metric->more_is_better,
                               metric->states_direction,
                               metric->rank == HL_METRIC_SECONDARY};
}

/* A table need not repeat the unit in every row, so a series has the first that is stated. */
static uint32_t series_of(arranger *work, const hl_measurement *one, const hl_run_metric *metric)
{
    hl_history_table *history = work->history;
    uint64_t benchmark = hl_pair(one->benchmark, one->scope);
    if (metric == work->latest.metric && benchmark == work->latest.benchmark)
        return work->latest.series;
    uint32_t id = hl_map_intern(&work->series_ids, benchmark, metric->name, history->series.len);
    work->latest.benchmark = benchmark;
    work->latest.metric = metric;
    work->latest.series = id;
    if (id == history->series.len)
        HL_PUSH(history->series, new_series(work, one, metric));
    if (metric->unit && !history->series.at[id].unit.len)
        history->series.at[id].unit = hl_runs_text(work->runs, metric->unit);
    return id;
}

static void add_points(arranger *work, const hl_measurement *one)
{
    hl_history_table *history = work->history;
    bool shares_labels = one > work->runs->measurements.at &&
                         one->first_label == one[-1].first_label &&
                         one->label_count == one[-1].label_count;
    if (!shares_labels)
        work->mark = mark_of(work, one);
    uint32_t mark = work->mark;
    /* With no commit, nothing says that two measurements are of the same thing. */
    bool replaces =
        history->marks_are_commits && mark != HL_NONE && history->marks.at[mark].commit.len;
    uint32_t index = HL_NONE; /* Its values have the same place in all their series. */
    for (size_t i = 0; i < one->value_count; i++) {
        hl_run_value value = work->runs->values.at[one->first_value + i];
        uint32_t id = series_of(work, one, &work->runs->metrics.at[value.metric]);
        hl_history_series *series = &history->series.at[id];
        if (replaces && i == 0)
            index = hl_map_intern(&work->point_ids, id, mark, series->points.len);
        hl_history_point point = {hl_run_value_of(work->runs, value), .mark = mark};
        if (index < series->points.len)
            series->points.at[index] = point;
        else
            HL_PUSH(series->points, point);
    }
}

static void close_gaps(hl_history_series *series, bool of_table)
{
    hl_history_point *points = series->points.at;
    size_t count = series->points.len;
    series->ends_unreadable = count && isinf(points[count - 1].value) && !series->commits_since;
    series->points.len = 0;
    for (uint32_t i = 0; i < count; i++)
        if (isfinite(points[i].value))
            points[series->points.len++] = (hl_history_point){points[i].value, i, points[i].mark};
    if (of_table && series->points.len)
        series->commits_since += count - 1 - HL_LAST(series->points).index;
}

bool hl_history_table_build(const hl_runs *runs, const char *file, const hl_observer *observer,
                            hl_history_table *out, hl_error *err)
{
    *out = (hl_history_table){0};
    arranger work = {runs, out};
    for (size_t i = 0; i < runs->measurements.len; i++)
        add_points(&work, &runs->measurements.at[i]);
    hl_map_free(&work.series_ids);
    hl_map_free(&work.mark_ids);
    hl_map_free(&work.point_ids);
    if (!out->marks_are_commits && !hl_history_order_rows(out, file, observer, err))
        return hl_fail_within(err, "%s", file);
    for (size_t i = 0; i < out->series.len; i++)
        close_gaps(&out->series.at[i], !out->marks_are_commits);
    return true;
}

void hl_history_table_free(hl_history_table *history)
{
    for (size_t i = 0; i < history->series.len; i++)
        free(history->series.at[i].points.at);
    free(history->series.at);
    free(history->marks.at);
    hl_arena_free(&history->arena);
    *history = (hl_history_table){0};
}

static bool is_full_hash(hl_str commit)
{
    return commit.len >= 40 && strspn(commit.ptr, "0123456789abcdef") == commit.len;
}

bool hl_commit_is_called(hl_str commit, const char *word)
{
    enum { SHORTEST_HASH = 7 };
    hl_str name = hl_str_of(word);
    return hl_str_starts(commit, name) &&
           (name.len == commit.len || (name.len >= SHORTEST_HASH && is_full_hash(commit)));
}

uint32_t hl_history_find_commit(const hl_history_table *history, const char *word)
{
    for (size_t i = history->marks.len; i > 0; i--)
        if (hl_commit_is_called(history->marks.at[i - 1].commit, word))
            return (uint32_t)i - 1;
    return HL_NONE;
}

hl_str hl_history_place(const hl_history_table *history, hl_history_point point, hl_arena *arena)
{
    enum { SHOWN_OF_HASH = 12 };
    hl_history_mark mark = hl_history_mark_of(history, point);
    hl_str commit =
        is_full_hash(mark.commit) ? hl_str_slice(mark.commit, 0, SHOWN_OF_HASH) : mark.commit;
    if (commit.len)
        return hl_str_printf(arena, "commit %.*s", HL_STR_ARG(commit));
    return mark.date.len ? hl_str_printf(arena, "index %u, %s", point.index, mark.date.ptr)
                         : hl_str_printf(arena, "index %u", point.index);
}
