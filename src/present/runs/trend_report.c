#include "present/runs/trend_report.h"

#include <math.h>

#include "base/sort.h"
#include "base/utf8.h"
#include "io/escape.h"

enum { SPARK_WIDTH = 32, SPARK_HEIGHTS = 8 };

typedef struct {
    const hl_trend *trend;
    const hl_step *step;
} finding;

typedef HL_VEC(finding) findings;

static hl_value sparkline(const hl_history_series *series, hl_arena *arena)
{
    double heights[SPARK_WIDTH];
    size_t width = hl_series_outline(series, heights, SPARK_WIDTH);
    hl_buf line = {0};
    for (size_t i = 0; i < width; i++)
        hl_utf8_add(&line, 0x2581 + (uint32_t)lround(heights[i] * (SPARK_HEIGHTS - 1)));
    return hl_text(hl_str_from_buf(arena, &line));
}

static hl_value level_text(hl_document *document, const hl_history_series *series, double level)
{
    if (hl_str_is_in(series->unit, "s bytes"))
        return hl_text_of(
            hl_document_figure(document, hl_real(level), hl_style_of_unit(series->unit)));
    return hl_text(hl_str_printf(&document->arena,
                                 fabs(level) >= 1e3 && fabs(level) < 1e12 ? "%.0f%s%s" : "%.4g%s%s",
                                 level, series->unit.len ? " " : "", series->unit.ptr));
}

const char *hl_step_direction(const hl_trend *trend, const hl_step *step)
{
    if (!trend->series->states_direction && !trend->more_is_better)
        return step->after > step->before ? "up" : "down";
    return hl_step_is_worse(trend, step) ? "worse" : "better";
}

/* The command that searches the commits between a step's two values; empty if they have none. */
static hl_str bisect_command(hl_arena *arena, const hl_trends *trends, finding found)
{
    const hl_history_point *after = &found.trend->series->points.at[found.step->at];
    hl_str good = hl_history_mark_of(&trends->history, after[-1]).commit;
    hl_str bad = hl_history_mark_of(&trends->history, *after).commit;
    if (!good.len || !bad.len || hl_str_eq(good, bad))
        return HL_S("");
    hl_buf line = {0};
    hl_buf_add_text(&line, "hotlap bisect ");
    hl_escape_shell(&line, good);
    hl_buf_add_byte(&line, ' ');
    hl_escape_shell(&line, bad);
    hl_buf_add_text(&line, " --build BUILD COMMAND");
    return hl_str_from_buf(arena, &line);
}

static void add_data(hl_document *document, const char *key, const hl_trends *trends,
                     const findings *found)
{
    static const hl_column columns[] = {{"series"}, {"index"}, {"commit"}, {"change"}, {"interval"},
                                        {"low"},    {"high"},  {"before"}, {"after"},  {"unit"},
                                        {"p"},      {"worse"}, {"date"},   {"bisect"}};
    hl_table *table = hl_document_table(document, key, columns, HL_COUNT(columns));
    for (size_t i = 0; i < found->len; i++) {
        const hl_history_series *series = found->at[i].trend->series;
        const hl_step *step = found->at[i].step;
        hl_history_point point = series->points.at[step->at];
        hl_history_mark mark = hl_history_mark_of(&trends->history, point);
        hl_table_add_row(
            table,
            (hl_value[]){hl_text(series->name), hl_count(point.index), hl_text_or_null(mark.commit),
                         hl_real(step->change.change),
                         hl_interval(document, step->change.low, step->change.high),
                         hl_real(step->change.low), hl_real(step->change.high),
                         hl_real(step->before), hl_real(step->after), hl_text_or_null(series->unit),
                         hl_real(step->p), hl_bool(hl_step_is_worse(found->at[i].trend, step)),
                         hl_text_or_null(mark.date),
                         hl_text_or_null(bisect_command(&document->arena, trends, found->at[i]))});
    }
}

static size_t age_of(finding found)
{
    return found.trend->series->points.len - found.step->at;
}

static int newest_first(const void *context, uint32_t a, uint32_t b)
{
    const finding *all = context;
    int order = HL_COMPARE(age_of(all[a]), age_of(all[b]));
    return order ? order
                 : HL_COMPARE(fabs(all[b].step->change.change), fabs(all[a].step->change.change));
}

/* Series that stepped together share a command. */
static void say_how_to_bisect(hl_document *document, const hl_trends *trends, const findings *found,
                              const uint32_t *order, size_t count)
{
    HL_AUTO(hl_strings) commands = {0};
    for (size_t i = 0; i < count; i++)
        hl_strings_intern(&commands, bisect_command(&document->arena, trends, found->at[order[i]]));
    if (hl_strings_count(&commands) > 1)
        hl_say(document,
               "To find the commit and its functions, fill in how to build and what to time:");
    for (uint32_t id = 1; id < hl_strings_count(&commands); id++)
        hl_say_command(document, "%s", hl_strings_get(&commands, id).ptr);
}

static void show_steps(hl_document *document, const hl_trends *trends, const findings *found,
                       size_t rows)
{
    hl_arena *arena = &document->arena;
    hl_table *table = hl_add_table(document, NULL);
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(found->len, newest_first, found->at);
    for (size_t i = 0; i < HL_MIN(found->len, rows); i++) {
        finding one = found->at[order[i]];
        hl_change change = one.step->change;
        bool relative = hl_step_is_relative(one.step);
        HL_ADD_ROW(
            table, {NULL, hl_text(one.trend->series->name), "series"},
            {NULL,
             hl_text(hl_history_place(&trends->history, one.trend->series->points.at[one.step->at],
                                      arena)),
             "at"},
            {NULL,
             hl_text(relative ? hl_str_printf(arena, "%+.1f%%", 100 * change.change)
                              : hl_str_printf(arena, "%+.4g", one.step->after - one.step->before)),
             "change"},
            {NULL,
             relative ? hl_text(hl_str_printf(arena, "%+.1f%% to %+.1f%%", 100 * change.low,
                                              100 * change.high))
                      : HL_NULL,
             "95% interval"},
            {NULL, level_text(document, one.trend->series, one.step->before), "before"},
            {NULL, level_text(document, one.trend->series, one.step->after), "after"},
            {NULL, hl_text(hl_str_of(hl_step_direction(one.trend, one.step))), "direction"});
    }
    if (found->len > rows)
        hl_say(document, "There are %zu older ones; --top 0 shows all.", found->len - rows);
    say_how_to_bisect(document, trends, found, order, HL_MIN(found->len, rows));
}

static void add_series(hl_document *document, const hl_trends *trends, size_t rows)
{
    hl_table *for_programs = hl_add_table(document, "series");
    hl_table *for_people = hl_add_table(document, NULL);
    for (size_t i = 0; i < trends->all.len; i++) {
        const hl_trend *trend = &trends->all.at[i];
        const hl_history_series *series = trend->series;
        hl_value count = hl_count(series->points.len);
        hl_value steps = hl_count(trend->steps.all.len);
        double last = HL_LAST(series->points).value;
        HL_ADD_ROW(for_programs, {"name", hl_text(series->name)},
                   {"metric", hl_text_or_null(series->metric)},
                   {"unit", hl_text_or_null(series->unit)}, {"n", count}, {"last", hl_real(last)},
                   {"level", hl_real(trend->steps.level)}, {"steps", steps});
        if (i < rows)
            HL_ADD_ROW(for_people, {NULL, hl_text(series->name), "series"},
                       {NULL, sparkline(series, &document->arena), "trend"},
                       {NULL, count, "values", HL_AS_NUMBER}, {NULL, steps, "steps", HL_AS_NUMBER},
                       {NULL, level_text(document, series, last), "last"});
    }
    if (trends->all.len > rows)
        hl_say(document, "There are %zu more series; --top 0 shows all, and --focus chooses.",
               trends->all.len - rows);
}

static void tell_drift(hl_document *document, const hl_trends *trends, size_t rows)
{
    const double least = 0.05;
    for (size_t i = 0, told = 0; i < trends->all.len && told < rows; i++) {
        const hl_trend *trend = &trends->all.at[i];
        if (fabs(trend->drift) < least)
            continue;
        hl_say(document, "%s has no step, but drifts by %+.0f%% from its first third to its last.",
               trend->series->name.ptr, 100 * trend->drift);
        told++;
    }
}

void hl_report_trends(const hl_trends *trends, hl_str title, size_t rows, hl_document *document)
{
    HL_AUTOFREE findings steps = {0};
    HL_AUTOFREE findings jumps = {0};
    size_t longest = 0;
    HL_EACH (const hl_trend, trend, trends->all) {
        for (size_t k = 0; k < trend->steps.all.len; k++)
            HL_PUSH(steps, (finding){trend, &trend->steps.all.at[k]});
        if (trend->jumped)
            HL_PUSH(jumps, (finding){trend, &trend->jump});
        longest = HL_MAX(longest, trend->series->points.len);
    }
    add_data(document, "changes", trends, &steps);
    add_data(document, "jumps", trends, &jumps);
    hl_say_heading(document, "%.*s: %zu step%s%s in %zu series", HL_STR_ARG(title), steps.len,
                   hl_plural(steps.len),
                   jumps.len ? hl_cstr_printf(&document->arena, " and %zu jump%s", jumps.len,
                                              hl_plural(jumps.len))
                             : "",
                   trends->all.len);
    if (longest < 6 && !jumps.len)
        hl_say(document, "A step can be told from noise once a series has about six values.");
    show_steps(document, trends, &steps, rows);
    if (jumps.len)
        hl_say(document, "The last value alone jumped. The next will show whether that is a step.");
    show_steps(document, trends, &jumps, rows);
    tell_drift(document, trends, rows);
    add_series(document, trends, rows);
    if (trends->other_metrics.len)
        hl_say(document, "--metric shows the others: %s, or all.", trends->other_metrics.ptr);
}
