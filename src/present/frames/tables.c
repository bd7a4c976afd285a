#include "present/frames/tables.h"

#include <math.h>

#include "base/sort.h"
#include "model/trace/encoders.h"

static hl_fixed millionths(double value)
{
    double scaled = nearbyint(value * 1e6);
    return fabs(scaled) < 1e18 ? (int64_t)scaled : (hl_fixed)scaled;
}

hl_value hl_six_places(double value)
{
    return fabs(value) < 1e24 ? hl_exact(millionths(value) * 1000) : hl_real(value);
}

hl_value hl_ms_of_us(double us)
{
    return fabs(us) < 1e24 ? hl_exact(millionths(us)) : hl_real(us / 1000);
}

hl_value hl_places(hl_document *document, double value, int places)
{
    return isnan(value) ? HL_NULL : hl_text(hl_str_printf(&document->arena, "%.*f", places, value));
}

const char *hl_ms_text(hl_document *document, double us)
{
    return us > 0 && us < 100 ? hl_document_figure(document, hl_real(us), HL_AS_US)
                              : hl_str_printf(&document->arena, "%.2f ms", us / 1000).ptr;
}

static hl_value whole(hl_fixed number)
{
    return hl_exact(number * HL_FIXED_ONE);
}

/* Iteration numbers are typed back in, so they get no separators. */
static hl_value plain(hl_document *document, uint64_t number)
{
    return hl_text(hl_str_printf(&document->arena, "%llu", (unsigned long long)number));
}

static double host_figure(const hl_iterations *iterations, const hl_iteration *iteration,
                          hl_encoder_key key)
{
    return hl_iteration_figure(iterations, iteration, hl_encoder_key_name(key));
}

/* The columns that all kinds of iteration have, then each kind's own. */
#define ITERATION_COLUMNS                                       \
    {"frame"}, {"spans"}, {"sum_us"}, {"span_us"}, {"idle_us"}, \
    {                                                           \
        "start_us"                                              \
    }

static hl_table *start_iteration_data(hl_document *document, hl_iterations_kind kind)
{
    static const hl_column of_spans[] = {ITERATION_COLUMNS, {"own_us"}, {"gpu_us"}, {"latency_us"}};
    static const hl_column of_encoders[] = {ITERATION_COLUMNS, {"passes"},   {"draws"},
                                            {"load_kb"},       {"store_kb"}, {"render_ms"},
                                            {"compute_ms"}};
    static const hl_column of_presents[] = {
        ITERATION_COLUMNS, {"cpu_busy_ms"}, {"gpu_busy_ms"}, {"displayed_ms"}, {"dropped"}};
    if (kind == HL_FRAMES_OF_ENCODERS)
        return hl_document_table(document, "frames", of_encoders, HL_COUNT(of_encoders));
    if (kind == HL_FRAMES_OF_PRESENTS)
        return hl_document_table(document, "frames", of_presents, HL_COUNT(of_presents));
    return hl_document_table(document, "frames", of_spans, HL_COUNT(of_spans));
}

void hl_add_iteration_data(hl_document *document, const hl_iterations *iterations)
{
    enum { COMMON = 6, MOST = 12 };
    hl_table *table = start_iteration_data(document, iterations->kind);
    document->main_table = table;
    HL_RESERVE(table->cells, iterations->selected.len * table->column_count);
    for (size_t i = 0; i < iterations->selected.len; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        hl_value cells[MOST] = {
            hl_count(iteration->number),
            hl_count(iteration->spans),
            hl_six_places(iteration->sum_us),
            hl_six_places(iteration->span_us),
            hl_six_places(iteration->idle_us),
            hl_us_of_ns(iteration->start - iterations->trace->origin),
        };
        hl_value *own = cells + COMMON;
        if (iterations->kind == HL_FRAMES_OF_ENCODERS) {
            *own++ = hl_count(iteration->passes);
            *own++ = whole(iteration->totals.draws);
            *own++ = whole(iteration->totals.load_kb);
            *own++ = whole(iteration->totals.store_kb);
            *own++ = hl_six_places(host_figure(iterations, iteration, HL_ENCODER_RENDER_MS));
            *own = hl_six_places(host_figure(iterations, iteration, HL_ENCODER_COMPUTE_MS));
        } else if (iterations->kind == HL_FRAMES_OF_PRESENTS) {
            *own++ = hl_six_places(hl_iteration_figure(iterations, iteration, HL_S("cpu_busy_ms")));
            *own++ = hl_six_places(hl_iteration_figure(iterations, iteration, HL_S("gpu_busy_ms")));
            *own++ =
                hl_six_places(hl_iteration_figure(iterations, iteration, HL_S("displayed_ms")));
            *own = hl_bool(hl_iteration_figure(iterations, iteration, HL_S("dropped")) > 0);
        } else {
            *own++ = hl_us_of_ns(iteration->span->duration);
            *own++ = hl_six_places(iteration->gpu_us);
            *own = hl_us_of_ns(iteration->finish - iteration->start);
        }
        hl_table_add_row(table, cells);
    }
}

/* A table of figures for people, with text in the column `text_at`, if any. */
static hl_table *figure_table(hl_document *document, const char *const *headings, size_t count,
                              size_t text_at)
{
    hl_column *columns = HL_ARENA_NEW(&document->arena, hl_column, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = (hl_column){NULL, headings[i], i == text_at ? HL_AS_TEXT : HL_AS_NUMBER};
    return hl_document_table(document, NULL, columns, count);
}

static void add_encoder_row(hl_document *document, hl_table *table, const hl_iterations *iterations,
                            const hl_iteration *iteration)
{
    const hl_value cells[] = {
        plain(document, iteration->number),
        hl_places(document, iteration->span_us / 1000, 2),
        hl_places(document, iteration->sum_us / 1000, 2),
        hl_places(document, iteration->idle_us / 1000, 2),
        hl_count(iteration->spans),
        hl_count(iteration->passes),
        hl_places(document, (double)iteration->totals.draws, 0),
        hl_places(document, (double)iteration->totals.load_kb / 1024, 0),
        hl_places(document, (double)iteration->totals.store_kb / 1024, 0),
        hl_places(document, host_figure(iterations, iteration, HL_ENCODER_RENDER_MS), 2),
        hl_places(document, host_figure(iterations, iteration, HL_ENCODER_COMPUTE_MS), 2),
    };
    hl_table_add_row(table, cells);
}

static void add_present_row(hl_document *document, hl_table *table, const hl_iterations *iterations,
                            const hl_iteration *iteration)
{
    const hl_value cells[] = {
        plain(document, iteration->number),
        hl_places(document, iteration->span_us / 1000, 2),
        hl_places(document, (double)(iteration->start - iterations->trace->origin) / 1e9, 3),
        hl_places(document, hl_iteration_figure(iterations, iteration, HL_S("cpu_busy_ms")), 2),
        hl_places(document, hl_iteration_figure(iterations, iteration, HL_S("gpu_busy_ms")), 2),
        hl_places(document, hl_iteration_figure(iterations, iteration, HL_S("displayed_ms")), 2),
    };
    hl_table_add_row(table, cells);
}

static void add_span_row(hl_document *document, hl_table *table, const hl_iterations *iterations,
                         const hl_iteration *iteration)
{
    const hl_value cells[] = {
        plain(document, iteration->number),
        hl_real(iteration->span_us),
        hl_real(iteration->sum_us),
        hl_real(iteration->idle_us),
        iteration->gpu_us > 0 ? hl_real(iteration->gpu_us) : HL_NULL,
        hl_count(iteration->spans),
        hl_us_of_ns(iteration->start - iterations->trace->origin),
    };
    hl_table_add_row(table, cells);
}

static bool uses_gpu(const hl_iterations *iterations)
{
    for (size_t i = 0; i < iterations->all.len; i++)
        if (iterations->all.at[i].gpu_us > 0)
            return true;
    return false;
}

void hl_add_iteration_table(hl_document *document, const hl_iterations *iterations,
                            const uint32_t *indexes, size_t count)
{
    static const char *const of_encoders[] = {"Frame",    "Span ms",     "Sum ms",   "GPU idle ms",
                                              "Spans",    "Passes",      "Draws",    "Load MB",
                                              "Store MB", "Host render", "Host copy"};
    static const char *const of_presents[] = {"Frame",       "ms",          "From s",
                                              "CPU busy ms", "GPU busy ms", "Shown ms"};
    const hl_column of_spans[] = {
        {NULL, "Frame", HL_AS_NUMBER},
        {NULL, "Span", HL_AS_US},
        {NULL, "Sum", HL_AS_US},
        {NULL, uses_gpu(iterations) ? "CPU+GPU idle" : "Threads idle", HL_AS_US},
        {NULL, "GPU busy", HL_AS_US},
        {NULL, "Spans", HL_AS_NUMBER},
        {NULL, "From", HL_AS_US},
    };
    hl_table *table;
    void (*add_row)(hl_document *, hl_table *, const hl_iterations *, const hl_iteration *);
    if (iterations->kind == HL_FRAMES_OF_ENCODERS) {
        table = figure_table(document, of_encoders, HL_COUNT(of_encoders), HL_NOWHERE);
        add_row = add_encoder_row;
    } else if (iterations->kind == HL_FRAMES_OF_PRESENTS) {
        table = figure_table(document, of_presents, HL_COUNT(of_presents), HL_NOWHERE);
        add_row = add_present_row;
    } else {
        table = hl_document_table(document, NULL, of_spans, HL_COUNT(of_spans));
        add_row = add_span_row;
    }
    for (size_t i = 0; i < count; i++)
        add_row(document, table, iterations, &iterations->all.at[indexes[i]]);
}

void hl_add_iteration_group_data(hl_document *document, const hl_iterations *iterations)
{
    enum { COMMON = 3 };
    static const hl_column columns[] = {{"group"}, {"count"},   {"us"},
                                        {"draws"}, {"load_kb"}, {"store_kb"}};
    hl_table *table =
        hl_document_table(document, "groups", columns,
                          iterations->kind == HL_FRAMES_OF_ENCODERS ? HL_COUNT(columns) : COMMON);
    double count = (double)iterations->selected.len;
    for (size_t i = 0; i < iterations->rows.len; i++) {
        const hl_iteration_group *row = &iterations->rows.at[i];
        const hl_value cells[] = {
            hl_text(hl_span_group_name(&iterations->groups, row->group)),
            hl_six_places((double)row->count / count),
            hl_six_places(row->us / count),
            hl_six_places((double)row->totals.draws / count),
            hl_six_places((double)row->totals.load_kb / count),
            hl_six_places((double)row->totals.store_kb / count),
        };
        hl_table_add_row(table, cells);
    }
}

static hl_iteration_group sum_of_rows(const hl_iterations *iterations, size_t from)
{
    hl_iteration_group sum = {0};
    for (size_t i = from; i < iterations->rows.len; i++) {
        const hl_iteration_group *row = &iterations->rows.at[i];
        sum.count += row->count;
        sum.us += row->us;
        sum.totals.draws += row->totals.draws;
        sum.totals.load_kb += row->totals.load_kb;
        sum.totals.store_kb += row->totals.store_kb;
    }
    return sum;
}

/* Without `all` it is the total row, which has only a count and a time. */
static void add_group_row(hl_document *document, hl_table *table, const hl_iterations *iterations,
                          hl_str label, const hl_iteration_group *row,
                          const hl_iteration_group *all)
{
    double count = (double)iterations->selected.len;
    double us = row->us / count;
    double share = !all ? NAN : all->us > 0 ? row->us / all->us : 0;
    double each = all ? row->us / (double)row->count : NAN;
    double per_iteration = all ? count : NAN;
    hl_value times = hl_places(document, (double)row->count / count, 1);
    if (iterations->kind != HL_FRAMES_OF_ENCODERS) {
        hl_table_add_row(
            table, (hl_value[]){hl_real(us), hl_real(share), times, hl_real(each), hl_text(label)});
        return;
    }
    const hl_value cells[] = {
        hl_text(label),
        times,
        hl_places(document, us / 1000, 2),
        hl_places(document, 100 * share, 1),
        hl_places(document, each, 1),
        hl_places(document, (double)row->totals.draws / per_iteration, 0),
        hl_places(document, (double)row->totals.load_kb / per_iteration / 1024, 1),
        hl_places(document, (double)row->totals.store_kb / per_iteration / 1024, 1),
    };
    hl_table_add_row(table, cells);
}

void hl_add_iteration_group_table(hl_document *document, const hl_iterations *iterations,
                                  size_t most_rows)
{
    static const char *const of_encoders[] = {"Group",   "Count", "ms",      "%",
                                              "us each", "Draws", "Load MB", "Store MB"};
    static const hl_column of_spans[] = {
        {NULL, "Self", HL_AS_US},
        {NULL, "%", HL_AS_PERCENT},
        {NULL, "Count", HL_AS_NUMBER},
        {NULL, "Each", HL_AS_US},
        {NULL, "Group"},
    };
    hl_table *table = iterations->kind == HL_FRAMES_OF_ENCODERS
                          ? figure_table(document, of_encoders, HL_COUNT(of_encoders), 0)
                          : hl_document_table(document, NULL, of_spans, HL_COUNT(of_spans));
    hl_iteration_group all = sum_of_rows(iterations, 0);
    size_t shown = HL_MIN(iterations->rows.len, most_rows);
    for (size_t i = 0; i < shown; i++)
        add_group_row(document, table, iterations,
                      hl_span_group_name(&iterations->groups, iterations->rows.at[i].group),
                      &iterations->rows.at[i], &all);
    if (shown < iterations->rows.len) {
        hl_iteration_group others = sum_of_rows(iterations, shown);
        hl_str label =
            hl_str_printf(&document->arena, "other (%zu groups)", iterations->rows.len - shown);
        add_group_row(document, table, iterations, label, &others, &all);
    }
    add_group_row(document, table, iterations, HL_S("total"), &all, NULL);
}

void hl_add_hitch_data(hl_document *document, const hl_iterations *iterations,
                       const hl_iteration_patterns *patterns)
{
    static const hl_column columns[] = {
        {"frame"}, {"span_us"}, {"typical_us"}, {"excess_us"}, {"causes"}};
    static const hl_column cause_columns[] = {{"group"}, {"excess_us"}};
    hl_table *table = hl_document_table(document, "hitches", columns, HL_COUNT(columns));
    for (size_t i = 0; i < patterns->hitches.len; i++) {
        const hl_hitch *hitch = &patterns->hitches.at[i];
        const hl_iteration *iteration = &iterations->all.at[hitch->iteration];
        hl_table *causes = hl_table_new(document, cause_columns, HL_COUNT(cause_columns));
        for (size_t k = 0; k < hitch->cause_count; k++)
            hl_table_add_row(
                causes, (hl_value[]){hl_text(hl_hitch_cause_name(iterations, &hitch->causes[k])),
                                     hl_six_places(hitch->causes[k].excess_us)});
        const hl_value cells[] = {hl_count(iteration->number), hl_six_places(iteration->span_us),
                                  hl_six_places(hitch->typical_us), hl_six_places(hitch->excess_us),
                                  hl_nested(HL_VALUE_ROWS, causes)};
        hl_table_add_row(table, cells);
    }
}

static int by_excess(const void *context, uint32_t a, uint32_t b)
{
    const hl_hitch *hitches = context;
    return HL_COMPARE(hitches[b].excess_us, hitches[a].excess_us);
}

void hl_add_hitch_table(hl_document *document, const hl_iterations *iterations,
                        const hl_iteration_patterns *patterns, size_t most_rows)
{
    enum { MOST_CAUSES_SHOWN = 3 };
    static const hl_column columns[] = {
        {NULL, "Frame", HL_AS_NUMBER}, {NULL, "Time", HL_AS_US},    {NULL, "Typical", HL_AS_US},
        {NULL, "Excess", HL_AS_US},    {NULL, "Of that", HL_AS_US}, {NULL, "Cause"},
    };
    hl_table *table = hl_document_table(document, NULL, columns, HL_COUNT(columns));
    uint32_t *order = hl_sorted_ids(patterns->hitches.len, by_excess, patterns->hitches.at);
    for (size_t i = 0; i < HL_MIN(patterns->hitches.len, most_rows); i++) {
        const hl_hitch *hitch = &patterns->hitches.at[order[i]];
        const hl_iteration *iteration = &iterations->all.at[hitch->iteration];
        hl_value cells[HL_COUNT(columns)] = {plain(document, iteration->number),
                                             hl_real(iteration->span_us),
                                             hl_real(hitch->typical_us), hl_real(hitch->excess_us)};
        if (hitch->cause_count == 0)
            hl_table_add_row(table, cells);
        for (size_t k = 0; k < HL_MIN(hitch->cause_count, MOST_CAUSES_SHOWN); k++) {
            cells[4] = hl_real(hitch->causes[k].excess_us);
            cells[5] = hl_text(hl_hitch_cause_name(iterations, &hitch->causes[k]));
            hl_table_add_row(table, cells);
            cells[0] = cells[1] = cells[2] = cells[3] = hl_text(HL_S(""));
        }
    }
    free(order);
}
