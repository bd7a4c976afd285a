#include "read/history/history.h"

#include <inttypes.h>
#include <math.h>

#include "io/sink.h"
#include "io/source.h"
#include "read/format.h"
#include "read/history/builder.h"
#include "read/other_formats.h"

static hl_str title_of(const char *file)
{
    hl_str name = hl_str_basename(hl_path_unpacked(file));
    size_t dot = hl_str_find_last_byte(name, '.');
    return dot == HL_NOWHERE || dot == 0 ? name : hl_str_slice(name, 0, dot);
}

/* Only those that start with the year sort as text. */
static bool is_sortable(hl_str date)
{
    return date.len >= 8 && strspn(date.ptr, "0123456789") >= 4;
}

static bool is_newest_first(const hl_history *history)
{
    bool falls = false;
    for (size_t i = 0; i < history->marks.len; i++) {
        hl_str date = history->marks.at[i].date;
        int order = i ? hl_str_compare_naturally(date, history->marks.at[i - 1].date) : 0;
        if (!is_sortable(date) || order > 0)
            return false;
        falls |= order < 0;
    }
    return falls;
}

/* Returns how many values are left. */
static size_t close_gaps(hl_history_series *series, bool reverse)
{
    hl_history_point *points = series->points.at;
    size_t count = series->points.len;
    for (size_t i = 0; reverse && i < count / 2; i++) {
        hl_history_point point = points[i];
        points[i] = points[count - 1 - i];
        points[count - 1 - i] = point;
    }
    series->points.len = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!isnan(points[i].value))
            points[series->points.len++] = (hl_history_point){points[i].value, i, points[i].mark};
    return series->points.len;
}

static void note_disorder(const hl_history *history, const char *file, const hl_observer *observer)
{
    for (size_t i = 0; i < history->series.len; i++) {
        const hl_history_series *series = &history->series.at[i];
        for (size_t k = 1; k < series->points.len; k++) {
            hl_str before = hl_history_mark_of(history, series->points.at[k - 1]).date;
            hl_str date = hl_history_mark_of(history, series->points.at[k]).date;
            if (is_sortable(before) && is_sortable(date) &&
                hl_str_compare_naturally(date, before) < 0) {
                hl_notify(observer, HL_NOTICE_CHOICE,
                          "%s: %s comes after %s, and steps go by the order of the rows; sort them "
                          "if that is not the order of the commits",
                          file, date.ptr, before.ptr);
                return;
            }
        }
    }
}

static bool refuse_capture(const hl_format *format, hl_error *err)
{
    return hl_fail(
        err, HL_ERR_INPUT,
        "it is one capture (%s), not a history; `hotlap show` reads it, and `hotlap history "
        "NEW.jsonl --add FILE --commit REV` starts a history from benchmark results",
        format->name);
}

static bool names_a_commit_or_date(const hl_history *history)
{
    return history->marks.len && (history->marks.at->commit.len || history->marks.at->date.len);
}

static bool parse(hl_history_builder *builder, const char *file, const hl_observer *observer,
                  hl_error *err)
{
    hl_history *history = builder->history;
    /* A table of numbers can pass for these two. */
    const hl_format *format = hl_format_of_text(builder->text, file);
    if (format && format != &hl_format_folded && format != &hl_format_frame_times)
        return refuse_capture(format, err);
    const hl_other_format *other = format ? NULL : hl_other_format_of(builder->text, NULL);
    if (other && !other->is_read_elsewhere)
        return hl_other_format_refuse(other, err);
    hl_str start = hl_str_trim_start(builder->text);
    if (hl_str_starts(start, HL_S("[")) || hl_str_starts(start, HL_S("{")) ||
        hl_str_contains(start, HL_S("\n{\""))) {
        if (!hl_history_read_json(builder, err))
            return false;
    } else if (!hl_history_read_csv(builder, err)) {
        return false;
    }
    if (format == &hl_format_frame_times && !names_a_commit_or_date(history))
        return refuse_capture(format, err);
    history->marks_are_commits = builder->mark_ids.len > 0;
    bool reverse = !history->marks_are_commits && is_newest_first(history);
    size_t values = 0;
    for (size_t i = 0; i < history->series.len; i++)
        values += close_gaps(&history->series.at[i], reverse);
    if (values == 0)
        return hl_fail(
            err, HL_ERR_INPUT,
            "it has no series of numbers; hotlap reads a history.jsonl, a CSV table with "
            "a row for each commit, and JSON arrays");
    if (hl_damage_is_much(builder->damage.count, values))
        return hl_fail(err, HL_ERR_INPUT,
                       "much of it is no table of numbers: %" PRIu64 " rows or cells do not parse, "
                       "the first at line %" PRIu64
                       ": \"%s\"; remove what is not part of the table",
                       builder->damage.count, builder->damage.first_line, builder->damage.excerpt);
    if (reverse)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: its dates fall, so it is read from the end",
                  file);
    if (!history->marks_are_commits)
        note_disorder(history, file, observer);
    hl_damage_report(&builder->damage, file, "skipped what is unreadable", observer);
    return true;
}

bool hl_history_read(const char *path, const hl_observer *observer, hl_history *out, hl_error *err)
{
    const char *file = hl_source_name_of(path);
    hl_source *source = NULL;
    hl_history_builder builder = {out, .title = title_of(file)};
    bool ok = hl_source_open(path, &source, err) && hl_source_peek_all(source, &builder.text, err);
    if (ok && hl_source_cut_short(source)) {
        size_t end = hl_str_find_last_byte(builder.text, '\n');
        builder.text.len = end == HL_NOWHERE ? builder.text.len : end;
    }
    ok = ok && parse(&builder, file, observer, err);
    if (ok && hl_source_damage(source))
        hl_notify(observer, HL_NOTICE_DAMAGE, "%s: %s; the results cover what came before", file,
                  hl_source_damage(source));
    hl_source_close(source);
    hl_map_free(&builder.series_ids);
    hl_map_free(&builder.mark_ids);
    hl_map_free(&builder.point_ids);
    free(builder.lengths.at);
    free(builder.cells.at);
    hl_arena_free(&builder.scratch);
    hl_buf_free(&builder.name);
    return ok || hl_fail_within(err, "%s", file);
}
