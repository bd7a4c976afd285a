/* The block "history", as web/report/history.js reads it. */
#include "present/page/page.h"
#include "present/runs/trend_report.h"

static void add_step(hl_pack *pack, const hl_trend *trend, const hl_step *step)
{
    bool relative = hl_step_is_relative(step);
    hl_pack_open(pack, NULL, '{');
    hl_pack_value(pack, "at", hl_count(step->at));
    hl_pack_value(pack, "before", hl_real(step->before));
    hl_pack_value(pack, "after", hl_real(step->after));
    hl_pack_value(pack, "change", relative ? hl_real(step->change.change) : HL_NULL);
    hl_pack_open(pack, "interval", '[');
    hl_pack_value(pack, NULL, relative ? hl_real(step->change.low) : HL_NULL);
    hl_pack_value(pack, NULL, relative ? hl_real(step->change.high) : HL_NULL);
    hl_pack_close(pack, ']');
    hl_pack_text(pack, "way", hl_str_of(hl_step_direction(trend, step)));
    hl_pack_value(pack, "jump", hl_bool(step == &trend->jump));
    hl_pack_close(pack, '}');
}

static void add_trend(hl_pack *pack, const hl_trend *trend)
{
    const hl_history_series *series = trend->series;
    hl_numbers index = {0};
    hl_numbers mark = {0};
    hl_numbers value = {0};
    HL_EACH (const hl_history_point, point, series->points) {
        HL_PUSH(index, point->index);
        HL_PUSH(mark, point->mark == HL_NONE ? -1.0 : point->mark);
        HL_PUSH(value, point->value);
    }
    hl_pack_open(pack, NULL, '{');
    hl_pack_text(pack, "name", series->name);
    hl_pack_text(pack, "unit", series->unit);
    hl_pack_value(pack, "level", hl_real(trend->steps.level));
    hl_pack_rising_column(pack, "index", &index);
    hl_pack_rising_column(pack, "mark", &mark);
    hl_pack_column(pack, "value", &value);
    hl_pack_open(pack, "steps", '[');
    for (size_t i = 0; i < trend->steps.all.len; i++)
        add_step(pack, trend, &trend->steps.all.at[i]);
    if (trend->jumped)
        add_step(pack, trend, &trend->jump);
    hl_pack_close(pack, ']');
    hl_pack_close(pack, '}');
}

void hl_html_add_history(hl_sink *sink, const hl_trends *trends)
{
    const hl_history_table *history = &trends->history;
    hl_pack pack = {0};
    hl_pack_open(&pack, "commits", '[');
    for (size_t i = 0; i < history->marks.len; i++)
        hl_pack_text(&pack, NULL, history->marks.at[i].commit);
    hl_pack_close(&pack, ']');
    hl_pack_open(&pack, "dates", '[');
    for (size_t i = 0; i < history->marks.len; i++)
        hl_pack_text(&pack, NULL, history->marks.at[i].date);
    hl_pack_close(&pack, ']');
    hl_pack_text(&pack, "otherMetrics", trends->other_metrics);
    hl_pack_open(&pack, "series", '[');
    for (size_t i = 0; i < trends->all.len; i++)
        add_trend(&pack, &trends->all.at[i]);
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "history", &pack);
}
