#include <math.h>

#include "analyze/sql/export.h"
#include "model/export_details.h"

typedef struct {
    sqlite3_stmt *insert;
    bool ok;
    hl_buf text;
} writer;

/* With the value that is bound, or NULL. */
static void add(writer *self, const char *key, int64_t number)
{
    sqlite3_bind_text(self->insert, 1, key, -1, SQLITE_STATIC);
    sqlite3_bind_int64(self->insert, 2, number);
    self->ok = self->ok && sqlite3_step(self->insert) == SQLITE_DONE &&
               sqlite3_reset(self->insert) == SQLITE_OK &&
               sqlite3_clear_bindings(self->insert) == SQLITE_OK;
}

static void add_unless_zero(writer *self, const char *key, int64_t number)
{
    if (number)
        add(self, key, number);
}

static void add_real(writer *self, const char *key, size_t id, double value)
{
    sqlite3_bind_double(self->insert, 3, value);
    add(self, key, (int64_t)id);
}

/* With the writer's text, which it then empties. */
static void add_text(writer *self, const char *key, int64_t number)
{
    const char *text = hl_buf_cstr(&self->text);
    sqlite3_bind_text64(self->insert, 3, text, self->text.len, SQLITE_STATIC, SQLITE_UTF8);
    add(self, key, number);
    self->text.len = 0;
}

static void add_with_unit(writer *self, const char *key, int64_t number, const hl_strings *strings,
                          uint32_t name, uint32_t unit)
{
    hl_buf_printf(&self->text, "%s\t%s", hl_strings_get(strings, name).ptr,
                  hl_strings_get(strings, unit).ptr);
    add_text(self, key, number);
}

static void add_profile(writer *self, const hl_sql_model *model)
{
    const hl_profile *profile = model->profile;
    add_unless_zero(self, HL_DETAIL_ROOTED, profile->rooted_at_threads);
    add_unless_zero(self, HL_DETAIL_OF_SPANS, profile->counts_spans);
    add_unless_zero(self, HL_DETAIL_HAS_BASE, profile->has_base);
    add_unless_zero(self, HL_DETAIL_DURATION, profile->duration_ns);
    add_unless_zero(self, HL_DETAIL_STARTED, profile->started_ns);
    if (profile->period.length)
        add_with_unit(self, HL_DETAIL_PERIOD, profile->period.length, &profile->strings,
                      profile->period.type, profile->period.unit);
    for (uint32_t i = 0; i < profile->metrics.len; i++) {
        const hl_metric *metric = &profile->metrics.at[i];
        if (model->metric == HL_NONE || model->metric == i)
            add_with_unit(self, HL_DETAIL_METRIC, metric->counted, &profile->strings, metric->name,
                          metric->unit);
    }
    for (size_t i = 0; i < profile->frames.len; i++) {
        if (!model->frame_is_used[i])
            continue;
        add_real(self, HL_DETAIL_FRAME_FLAGS, i, profile->frames.at[i].flags);
        if (profile->frames.at[i].start_line)
            add_real(self, HL_DETAIL_START_LINE, i, profile->frames.at[i].start_line);
    }
}

static void add_run_metric(writer *self, const hl_runs *runs, uint32_t index)
{
    const hl_run_metric *metric = &runs->metrics.at[index];
    add_with_unit(self, HL_DETAIL_RUN_METRIC,
                  (metric->more_is_better ? HL_DETAIL_MORE_IS_BETTER : 0) |
                      (metric->is_exact ? HL_DETAIL_IS_EXACT : 0),
                  &runs->strings, metric->name, metric->unit);
}

static void add_runs(writer *self, const hl_sql_model *model)
{
    const hl_runs *runs = model->runs;
    bool *is_used = HL_NEW(bool, runs->metrics.len);
    for (size_t i = 0; i < runs->measurements.len; i++) {
        const hl_measurement *one = &runs->measurements.at[i];
        if (!model->wanted_runs[i])
            continue;
        for (size_t k = 0; k < one->value_count; k++)
            is_used[runs->values.at[one->first_value + k].metric] = true;
        if (one->stands_for && !isnan(one->variation))
            add_real(self, HL_DETAIL_VARIATION, i, one->variation);
    }
    add_run_metric(self, runs, model->metric);
    for (uint32_t i = 0; i < runs->metrics.len; i++)
        if (is_used[i] && i != model->metric)
            add_run_metric(self, runs, i);
    free(is_used);
    for (size_t i = 0; i < model->failed.len; i++) {
        for (size_t k = 0; k < model->failed.at[i].count; k++) {
            hl_buf_add(&self->text, model->failed.at[i].name);
            add_text(self, HL_DETAIL_FAILURE, model->failed.at[i].timed);
        }
    }
}

bool hl_sql_export_details(sqlite3 *handle, const hl_sql_model *model)
{
    writer self = {.ok = true};
    if (sqlite3_exec(handle, "CREATE TABLE " HL_DETAILS_TABLE " (key TEXT, number INTEGER, value)",
                     NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(handle, "INSERT INTO " HL_DETAILS_TABLE " VALUES (?, ?, ?)", -1,
                           &self.insert, NULL) != SQLITE_OK)
        return false;
    const hl_capture *capture = model->capture;
    if (model->trace) {
        add_unless_zero(&self, HL_DETAIL_SYNTHETIC_CLOCK, model->trace->synthetic_clock);
        add_unless_zero(&self, HL_DETAIL_POLLED, model->trace->is_polled);
        for (size_t i = 0; i < model->trace->tracks.len; i++)
            if (model->order.len && model->order.at[model->tracks[i].id] == i)
                add(&self, HL_DETAIL_TRACK, model->tracks[i].id);
    }
    for (size_t i = 0; i < capture->doubts.list.len; i++) {
        hl_doubt_save(&self.text, &capture->doubts.list.at[i]);
        add_text(&self, HL_DETAIL_DOUBT, 0);
    }
    hl_buf_add_text(&self.text, capture->origin ? capture->origin : capture->format);
    add_text(&self, HL_DETAIL_ORIGIN, 0);
    add_unless_zero(&self, HL_DETAIL_DAMAGED, (int64_t)capture->damaged);
    add_unless_zero(&self, HL_DETAIL_LOST, (int64_t)capture->lost_events);
    if (model->profile)
        add_profile(&self, model);
    if (model->runs)
        add_runs(&self, model);
    sqlite3_finalize(self.insert);
    hl_buf_free(&self.text);
    return self.ok;
}
