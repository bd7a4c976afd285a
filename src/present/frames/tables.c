#include "present/frames/tables.h"

#include <math.h>

#include "analyze/frames/jank.h"
#include "base/sort.h"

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
                              : hl_cstr_printf(&document->arena, "%.2f ms", us / 1000);
}

/* Iteration numbers are typed back in, so they get no separators. */
static hl_value plain(hl_document *document, uint64_t number)
{
    return hl_text(hl_str_printf(&document->arena, "%llu", (unsigned long long)number));
}

/* What programs get of every kind of iteration, after its number. */
static const hl_iteration_column common_columns[] = {
    {HL_SHOWS_SPANS, "spans"},  {HL_SHOWS_SUM, "sum_us"},     {HL_SHOWS_TIME, "span_us"},
    {HL_SHOWS_IDLE, "idle_us"}, {HL_SHOWS_START, "start_us"}, {0},
};

static const hl_iteration_column span_columns[] = {
    {HL_SHOWS_TIME, NULL, "Time"},
    {HL_SHOWS_SUM, NULL, "Total work"},
    {HL_SHOWS_IDLE, NULL, "Threads idle"},
    {HL_SHOWS_OWN_TIME, "own_us"},
    {HL_SHOWS_GPU_BUSY, "gpu_us", "GPU busy"},
    {HL_SHOWS_LATENCY, "latency_us"},
    {HL_SHOWS_SPANS, NULL, "Spans"},
    {HL_SHOWS_START, NULL, "Start"},
    {0},
};

static const hl_iteration_column common_group_columns[] = {
    {HL_SHOWS_NAME, "group"}, {HL_SHOWS_SPANS, "count"}, {HL_SHOWS_SUM, "us"}, {0}};

/* One decimal place, or for a rare group's count, which is not to read as 0, two digits. */
enum { ENOUGH_PLACES = -1 };

static const hl_iteration_column span_group_columns[] = {
    {HL_SHOWS_SUM, NULL, "Self"},
    {HL_SHOWS_SHARE, NULL, "%"},
    {HL_SHOWS_SPANS, NULL, "Count", 1, ENOUGH_PLACES},
    {HL_SHOWS_EACH, NULL, "Each"},
    {HL_SHOWS_NAME, NULL, "Group"},
    {0},
};

enum { MOST_COLUMNS = 32 };

/* The columns of one table, which is either for people or for programs. */
typedef struct {
    hl_document *document;
    bool for_people;
    size_t count;
    hl_column columns[MOST_COLUMNS];
    const hl_iteration_column *sources[MOST_COLUMNS];
} layout;

static hl_style style_of(const hl_iteration_column *source)
{
    if (source->shows == HL_SHOWS_NAME || source->shows == HL_SHOWS_TEXT)
        return HL_AS_TEXT;
    if (source->unit > 0)
        return HL_AS_NUMBER;
    switch (source->shows) {
    case HL_SHOWS_SHARE:
        return HL_AS_PERCENT;
    case HL_SHOWS_SPANS:
    case HL_SHOWS_TOTAL:
    case HL_SHOWS_HOLDERS:
    case HL_SHOWS_NUMBER:
    case HL_SHOWS_FLAG:
        return HL_AS_NUMBER;
    default:
        return HL_AS_US;
    }
}

static void add_columns(layout *table, const hl_iteration_column *source)
{
    for (; source->shows && table->count < MOST_COLUMNS; source++) {
        if (!(table->for_people ? source->heading : source->key))
            continue;
        table->columns[table->count] = table->for_people
                                           ? (hl_column){NULL, source->heading, style_of(source)}
                                           : (hl_column){source->key};
        table->sources[table->count++] = source;
    }
}

static hl_value cell_of(const layout *table, const hl_iteration_column *source, hl_value value)
{
    bool is_real = value.kind == HL_VALUE_REAL;
    if (!table->for_people)
        return is_real ? hl_six_places(value.real) : value;
    if (source->shows == HL_SHOWS_GPU_BUSY && is_real && value.real == 0)
        return HL_NULL;
    if (source->unit == 0 || !(is_real || value.kind == HL_VALUE_EXACT))
        return value;
    double number = is_real ? value.real : hl_fixed_to_double(value.exact);
    number *= source->shows == HL_SHOWS_SHARE ? 100 : 1;
    number /= source->unit;
    int places = source->places;
    if (places == ENOUGH_PLACES)
        places = number > 0 && number < 0.095 ? 1 - (int)floor(log10(number)) : 1;
    return hl_places(table->document, number, places);
}

static hl_value iteration_value(const hl_iterations *iterations, const hl_iteration *iteration,
                                const hl_iteration_column *source)
{
    switch (source->shows) {
    case HL_SHOWS_SPANS:
        return hl_count(iteration->spans);
    case HL_SHOWS_SUM:
        return hl_real(iteration->sum_us);
    case HL_SHOWS_TOTAL:
        return hl_exact(iteration->totals[source->total] * HL_FIXED_ONE);
    case HL_SHOWS_HOLDERS:
        return hl_count(iteration->holders);
    case HL_SHOWS_TIME:
        return hl_real(iteration->span_us);
    case HL_SHOWS_IDLE:
        return hl_real(iteration->idle_us);
    case HL_SHOWS_GPU_BUSY:
        return hl_real(iteration->gpu_us);
    case HL_SHOWS_START:
        return hl_us_of_ns(iteration->start - iterations->trace->origin);
    case HL_SHOWS_OWN_TIME:
        return iteration->span ? hl_us_of_ns(iteration->span->duration) : HL_NULL;
    case HL_SHOWS_LATENCY:
        return iteration->span ? hl_us_of_ns(iteration->finish - iteration->start) : HL_NULL;
    case HL_SHOWS_NUMBER:
        return hl_real(hl_iteration_figure(iterations, iteration, hl_str_of(source->key)));
    case HL_SHOWS_FLAG:
        return hl_bool(hl_iteration_figure(iterations, iteration, hl_str_of(source->key)) > 0);
    case HL_SHOWS_TEXT:
        return hl_text_or_null(hl_iteration_text(iterations, iteration, hl_str_of(source->key)));
    default:
        return HL_NULL;
    }
}

hl_table *hl_add_iterations(hl_document *document, const hl_iterations *iterations, bool for_people,
                            const uint32_t *indexes, size_t count)
{
    layout columns = {document, for_people, 1};
    columns.columns[0] =
        for_people ? (hl_column){NULL, "Frame", HL_AS_NUMBER} : (hl_column){"frame"};
    add_columns(&columns, common_columns);
    add_columns(&columns, iterations->kind->columns ? iterations->kind->columns : span_columns);
    for (size_t k = 1; k < columns.count && for_people; k++)
        if (columns.sources[k]->shows == HL_SHOWS_IDLE &&
            HL_ANY(i, iterations->all.len, iterations->all.at[i].gpu_us > 0))
            columns.columns[k].heading = "CPU+GPU idle";
    hl_table *table =
        hl_document_table(document, for_people ? NULL : "frames", columns.columns, columns.count);
    HL_RESERVE(table->cells, count * columns.count);
    hl_value cells[MOST_COLUMNS];
    for (size_t i = 0; i < count; i++) {
        const hl_iteration *iteration = &iterations->all.at[indexes[i]];
        cells[0] = for_people ? plain(document, iteration->number) : hl_count(iteration->number);
        for (size_t k = 1; k < columns.count; k++)
            cells[k] = cell_of(&columns, columns.sources[k],
                               iteration_value(iterations, iteration, columns.sources[k]));
        hl_table_add_row(table, cells);
    }
    return table;
}

static hl_iteration_group sum_of_rows(const hl_iterations *iterations, size_t from)
{
    hl_iteration_group sum = {0};
    for (size_t i = from; i < iterations->rows.len; i++) {
        const hl_iteration_group *row = &iterations->rows.at[i];
        sum.count += row->count;
        sum.us += row->us;
        for (size_t k = 0; k < HL_MOST_TOTALS; k++)
            sum.totals[k] += row->totals[k];
    }
    return sum;
}

/* Without `all` it is the total row, which has only a count and a time. */
static void add_group_row(const layout *columns, hl_table *table, const hl_iterations *iterations,
                          hl_str label, const hl_iteration_group *row,
                          const hl_iteration_group *all)
{
    double count = (double)iterations->selected.len;
    hl_value cells[MOST_COLUMNS];
    for (size_t k = 0; k < columns->count; k++) {
        const hl_iteration_column *source = columns->sources[k];
        double value = NAN;
        if (source->shows == HL_SHOWS_SPANS)
            value = (double)row->count / count;
        else if (source->shows == HL_SHOWS_SUM)
            value = row->us / count;
        else if (source->shows == HL_SHOWS_TOTAL && all)
            value = (double)row->totals[source->total] / count;
        else if (source->shows == HL_SHOWS_SHARE && all)
            value = all->us > 0 ? row->us / all->us : 0;
        else if (source->shows == HL_SHOWS_EACH && all)
            value = row->us / (double)row->count;
        cells[k] = source->shows == HL_SHOWS_NAME ? hl_text(label)
                                                  : cell_of(columns, source, hl_real(value));
    }
    hl_table_add_row(table, cells);
}

void hl_add_iteration_groups(hl_document *document, const hl_iterations *iterations,
                             bool for_people, size_t most_rows)
{
    const hl_iteration_column *own = iterations->kind->group_columns;
    layout columns = {document, for_people};
    add_columns(&columns, common_group_columns);
    add_columns(&columns, own ? own : span_group_columns);
    hl_table *table =
        hl_document_table(document, for_people ? NULL : "groups", columns.columns, columns.count);
    hl_iteration_group all = sum_of_rows(iterations, 0);
    size_t shown = HL_MIN(iterations->rows.len, most_rows);
    for (size_t i = 0; i < shown; i++)
        add_group_row(&columns, table, iterations,
                      hl_span_group_name(&iterations->groups, iterations->rows.at[i].group),
                      &iterations->rows.at[i], &all);
    if (shown < iterations->rows.len) {
        hl_iteration_group others = sum_of_rows(iterations, shown);
        hl_str label =
            hl_str_printf(&document->arena, "other (%zu groups)", iterations->rows.len - shown);
        add_group_row(&columns, table, iterations, label, &others, &all);
    }
    if (for_people)
        add_group_row(&columns, table, iterations, HL_S("total"), &all, NULL);
}

void hl_add_hitch_data(hl_document *document, const hl_iterations *iterations,
                       const hl_iteration_patterns *patterns)
{
    hl_table *table = hl_add_table(document, "hitches");
    HL_EACH (const hl_hitch, hitch, patterns->hitches) {
        const hl_iteration *iteration = &iterations->all.at[hitch->iteration];
        hl_table *causes = hl_table_new(document);
        for (size_t k = 0; k < hitch->cause_count; k++)
            HL_ADD_ROW(causes,
                       {"group", hl_text(hl_hitch_cause_name(iterations, &hitch->causes[k]))},
                       {"excess_us", hl_six_places(hitch->causes[k].excess_us)});
        HL_ADD_ROW(table, {"frame", hl_count(iteration->number)},
                   {"span_us", hl_six_places(iteration->span_us)},
                   {"typical_us", hl_six_places(hitch->typical_us)},
                   {"excess_us", hl_six_places(hitch->excess_us)},
                   {"causes", hl_nested(HL_VALUE_ROWS, causes)});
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
        {NULL, "Frame", HL_AS_NUMBER}, {NULL, "Time", HL_AS_US},       {NULL, "Typical", HL_AS_US},
        {NULL, "Excess", HL_AS_US},    {NULL, "Cause adds", HL_AS_US}, {NULL, "Cause"},
    };
    hl_table *table = hl_document_table(document, NULL, columns, HL_COUNT(columns));
    HL_AUTOFREE uint32_t *order =
        hl_sorted_ids(patterns->hitches.len, by_excess, patterns->hitches.at);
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
}

void hl_add_jank(hl_document *document, const hl_iterations *iterations)
{
    hl_jank jank = hl_jank_of(iterations);
    hl_document_field(document, "janky_frames", hl_count(jank.count));
    hl_say_heading(document, "Jank, as the system judged it: %zu of %zu frames", jank.count,
                   iterations->selected.len);
    hl_table *table = hl_add_table(document, "jank");
    HL_EACH (const hl_jank_cause, cause, jank.causes) {
        bool has_work = cause->group != HL_NONE;
        HL_ADD_ROW(
            table, {"cause", hl_text(cause->name), "Cause"},
            {"frames", hl_count(cause->count), "Frames", HL_AS_NUMBER},
            {"longest_frame", hl_count(cause->longest->number)},
            {NULL, plain(document, cause->longest->number), "Worst frame", HL_AS_NUMBER},
            {"span_us", hl_six_places(cause->longest->span_us), "Its time", HL_AS_US},
            {"group_us", has_work ? hl_six_places(cause->group_us) : HL_NULL, "Group's time",
             HL_AS_US},
            {"group",
             has_work ? hl_text(hl_span_group_name(&iterations->groups, cause->group)) : HL_NULL,
             "Its largest group"});
    }
    free(jank.causes.at);
}
