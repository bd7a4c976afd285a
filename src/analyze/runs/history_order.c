/* Puts the rows of a table in order of time, by their dates. */
#include "analyze/runs/history_table.h"

#include <math.h>

#include "base/dates.h"
#include "base/intern.h"
#include "base/sort.h"

typedef enum { KEEP, REVERSE, SORT } action;

/* What the dates say if they are read in one style. */
typedef struct {
    double *ranks;           /* Of each mark; NaN if it has no date. */
    size_t unread;           /* Marks whose date is none in this style. */
    size_t misplaced, dated; /* Of the points, once the rows run the better way. */
    action action;
} reading;

static double rank_of(const reading *dates, hl_history_point point)
{
    return point.mark == HL_NONE ? NAN : dates->ranks[point.mark];
}

/* The most points whose dates, times `sign`, never fall. `ends[n]` is the lowest date at which such
 * a chain of n + 1 ends. */
static size_t longest_in_order(const hl_history_series *series, const reading *dates, double sign)
{
    HL_AUTOFREE double *ends = HL_NEW(double, series->points.len + 1);
    size_t longest = 0;
    for (size_t i = 0; i < series->points.len; i++) {
        double rank = sign * rank_of(dates, series->points.at[i]);
        if (isnan(rank))
            continue;
        size_t low = HL_COUNT_LEADING(k, longest, ends[k] <= rank);
        ends[low] = rank;
        longest = HL_MAX(longest, low + 1);
    }
    return longest;
}

/* A few dates out of place are those of commits that were rebased, and the rows know better. Many
 * mean that the table was sorted by something else. */
static reading read_dates(const hl_history_table *history, hl_date_style style)
{
    reading dates = {HL_NEW(double, history->marks.len + 1)};
    for (size_t i = 0; i < history->marks.len; i++) {
        dates.ranks[i] = hl_date_rank(history->marks.at[i].date, style);
        dates.unread += history->marks.at[i].date.len && isnan(dates.ranks[i]);
    }
    size_t points = 0;
    size_t rising = 0;
    size_t falling = 0;
    HL_EACH (const hl_history_series, series, history->series) {
        points += series->points.len;
        for (size_t k = 0; k < series->points.len; k++)
            dates.dated += isnan(rank_of(&dates, series->points.at[k])) ? 0 : 1;
        rising += longest_in_order(series, &dates, 1);
        falling += longest_in_order(series, &dates, -1);
    }
    dates.misplaced = dates.dated - HL_MAX(rising, falling);
    dates.action = falling > rising ? REVERSE : KEEP;
    if (dates.dated == points && dates.misplaced > HL_MAX(points / 4, 2 * history->series.len))
        dates.action = SORT;
    return dates;
}

static int compare_readings(const reading *a, const reading *b)
{
    return a->unread != b->unread ? HL_COMPARE(a->unread, b->unread)
                                  : HL_COMPARE(a->misplaced, b->misplaced);
}

/* Sets `best`. Fails if another style is as likely and gives another order. */
static bool choose_reading(const hl_history_table *history, const reading *all,
                           const reading **best, hl_error *err)
{
    *best = all;
    for (size_t i = 1; i < HL_DATE_STYLES; i++)
        *best = compare_readings(&all[i], *best) < 0 ? &all[i] : *best;
    const reading *chosen = *best;
    for (const reading *other = all; other < all + HL_DATE_STYLES; other++) {
        bool is_rival = chosen->action == SORT ? other->unread == chosen->unread
                                               : compare_readings(other, chosen) == 0 &&
                                                     other->action != chosen->action;
        for (size_t i = 0; is_rival && i < history->marks.len; i++)
            if (fabs(other->ranks[i] - chosen->ranks[i]) > 0)
                return hl_fail(
                    err, HL_ERR_INPUT,
                    "the date %s is ambiguous, and the order of the rows depends on "
                    "whether the day or the month comes first; write the dates as 2026-01-31",
                    history->marks.at[i].date.ptr);
    }
    return true;
}

typedef struct {
    const reading *dates;
    const hl_history_point *points;
} date_order;

static int oldest_first(const void *context, uint32_t a, uint32_t b)
{
    const date_order *by = context;
    if (by->dates->action == REVERSE)
        return HL_COMPARE(b, a);
    return HL_COMPARE(rank_of(by->dates, by->points[a]), rank_of(by->dates, by->points[b]));
}

static void note_disorder(const hl_history_table *history, const reading *dates, const char *file,
                          const hl_observer *observer)
{
    for (size_t i = 0; i < history->series.len; i++) {
        const hl_history_point *points = history->series.at[i].points.at;
        for (size_t k = 1; k < history->series.at[i].points.len; k++) {
            if (!(rank_of(dates, points[k]) < rank_of(dates, points[k - 1])))
                continue;
            hl_notify(observer, HL_NOTICE_CHOICE,
                      "%s: %s comes after %s, and steps go by the order of the rows; sort them if "
                      "that is not the order of the commits",
                      file, hl_history_mark_of(history, points[k]).date.ptr,
                      hl_history_mark_of(history, points[k - 1]).date.ptr);
            return;
        }
    }
}

static void tell_order(const hl_history_table *history, const reading *dates, const char *file,
                       const hl_observer *observer)
{
    if (dates->action != KEEP)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: %s", file,
                  dates->action == SORT ? "its rows are not in order of date, so they are sorted"
                                        : "its dates fall, so it is read from the end");
    note_disorder(history, dates, file, observer);
    for (size_t i = 0; 2 * dates->unread > history->marks.len && i < history->marks.len; i++) {
        if (!history->marks.at[i].date.len || !isnan(dates->ranks[i]))
            continue;
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: '%s' is no date that hotlap reads, so it may have the rows in the wrong "
                  "order; write the dates as 2026-01-31",
                  file, history->marks.at[i].date.ptr);
        return;
    }
}

/* With a row for each series and commit, a series that was dropped simply has no more rows. */
static void count_commits_since(hl_history_table *history, bool reversed)
{
    HL_AUTO(hl_strings) commits = {0}; /* Their ids rise with time. */
    for (size_t i = 0; i < history->marks.len; i++)
        hl_strings_intern(&commits,
                          history->marks.at[reversed ? history->marks.len - 1 - i : i].commit);
    uint32_t newest = 0;
    for (int pass = 0; pass < 2; pass++) {
        HL_EACH (hl_history_series, series, history->series) {
            if (series->points.len == 0)
                continue;
            uint32_t last = hl_strings_intern(
                &commits, hl_history_mark_of(history, HL_LAST(series->points)).commit);
            newest = HL_MAX(newest, last);
            series->commits_since = last ? newest - last : 0;
        }
    }
}

bool hl_history_order_rows(hl_history_table *history, const char *file, const hl_observer *observer,
                           hl_error *err)
{
    if (history->marks.len == 0)
        return true;
    reading all[HL_DATE_STYLES];
    for (hl_date_style style = 0; style < HL_DATE_STYLES; style++)
        all[style] = read_dates(history, style);
    const reading *dates;
    bool ok = choose_reading(history, all, &dates, err);
    for (size_t i = 0; ok && dates->action != KEEP && i < history->series.len; i++)
        HL_SORT(history->series.at[i].points, oldest_first,
                (&(date_order){dates, history->series.at[i].points.at}));
    if (ok)
        tell_order(history, dates, file, observer);
    if (dates->action != SORT)
        count_commits_since(history, dates->action == REVERSE);
    for (size_t i = 0; i < HL_DATE_STYLES; i++)
        free(all[i].ranks);
    return ok;
}
