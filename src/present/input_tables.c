#include "present/input_tables.h"

#include "analyze/frames/distribution.h"
#include "base/sort.h"
#include "present/frames/tables.h"
#include "present/profile/tables.h"

typedef struct {
    hl_str file;
    hl_fixed value;
} file_figure;

static int largest_first(const void *context, uint32_t a, uint32_t b)
{
    const file_figure *figures = context;
    return HL_COMPARE(figures[b].value, figures[a].value);
}

/* `order` has the largest first. */
static hl_fixed percentile(const file_figure *figures, const uint32_t *order, size_t count,
                           unsigned per_mille)
{
    return figures[order[count - 1 - hl_nearest_rank(count, per_mille)]].value;
}

static hl_value ratio(hl_fixed value, hl_fixed median)
{
    return median ? hl_six_places(hl_fixed_share(value, median)) : HL_NULL;
}

static hl_value times_text(hl_document *document, hl_fixed value, hl_fixed median)
{
    return median ? hl_places(document, hl_fixed_share(value, median), 2) : HL_NULL;
}

/* Returns the median. */
static hl_fixed add_spread(hl_document *document, const file_figure *figures, const uint32_t *order,
                           size_t count, const char *what, hl_style style)
{
    hl_fixed sum = HL_SUM(hl_fixed, i, count, figures[i].value);
    const file_figure *least = &figures[order[count - 1]];
    const file_figure *most = &figures[order[0]];
    hl_fixed median = percentile(figures, order, count, 500);
    HL_ADD_OBJECT(document, "spread", {"files", hl_count(count)}, {"min", hl_exact(least->value)},
                  {"p50", hl_exact(median)}, {"mean", hl_exact(sum / count)},
                  {"p90", hl_exact(percentile(figures, order, count, 900))},
                  {"max", hl_exact(most->value)});
    if (count > 1)
        hl_say(document, "%s of the %s files: least %s (%s), median %s, most %s (%s).", what,
               hl_document_count(document, count),
               hl_document_figure(document, hl_exact(least->value), style), least->file.ptr,
               hl_document_figure(document, hl_exact(median), style),
               hl_document_figure(document, hl_exact(most->value), style), most->file.ptr);
    return median;
}

static hl_table *start_weight_table(hl_document *document, const hl_view *whole)
{
    bool count_differs = whole->counted && !hl_str_eq(whole->unit, HL_S("samples"));
    const char *count_heading = whole->counts_spans ? "Spans" : "Samples";
    const hl_column columns[] = {
        {"name"},
        {"self"},
        {"total", "Total", hl_style_of_unit(whole->unit)},
        {NULL, "%", HL_AS_PERCENT},
        {whole->counts_spans ? "sum" : NULL},
        {NULL, "× median", HL_AS_NUMBER},
        {"count", count_differs ? count_heading : NULL, HL_AS_NUMBER},
        {"vs_median"},
        {NULL, "File"},
        {NULL, "% of file", HL_AS_PERCENT},
        {"hottest", "Hottest in it"},
        {"hottest_self"},
    };
    return hl_document_table(document, "rows", columns, HL_COUNT(columns));
}

void hl_report_input_weights(hl_document *document, const hl_input_weights *weights, size_t most)
{
    const hl_view *whole = &weights->whole;
    size_t count = weights->rows.len;
    if (count == 0)
        return;
    HL_AUTOFREE file_figure *figures = HL_NEW(file_figure, count);
    for (size_t i = 0; i < count; i++)
        figures[i] = (file_figure){weights->rows.at[i].file, weights->rows.at[i].weight};
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(count, largest_first, figures);
    hl_state_totals(document, whole);
    hl_fixed median =
        add_spread(document, figures, order, count, "Totals", hl_style_of_unit(whole->unit));
    if (whole->gross) /* A ratio of net changes would mean nothing. */
        median = 0;
    hl_table *table = start_weight_table(document, whole);
    for (size_t i = 0; i < HL_MIN(count, most); i++) {
        const hl_input_weight *row = &weights->rows.at[order[i]];
        const hl_value cells[] = {
            hl_text(row->file),
            hl_exact(row->weight),
            hl_exact(row->weight),
            hl_real(hl_fixed_share(row->weight, hl_view_whole(whole))),
            hl_exact(row->sum),
            times_text(document, row->weight, median),
            whole->counted ? hl_count(row->count) : HL_NULL,
            ratio(row->weight, median),
            hl_text(row->file),
            row->weight && !whole->gross ? hl_real(hl_fixed_share(row->hottest_weight, row->weight))
                                         : HL_NULL,
            hl_text_or_null(row->hottest),
            hl_exact(row->hottest_weight),
        };
        hl_table_add_row(table, cells);
    }
    hl_say_more(document, count, most);
}

typedef struct {
    HL_VEC(file_figure) means; /* In microseconds. */
    HL_VEC(hl_iteration_distribution) times;
    size_t without; /* Files. */
} iterations_by_input;

static iterations_by_input split_iterations(const hl_iterations *iterations)
{
    const hl_trace *trace = iterations->trace;
    iterations_by_input split = {0};
    HL_AUTOFREE double *times_us = hl_iterations_times(iterations, true);
    for (size_t first = 0, end = 0; first < iterations->selected.len; first = end) {
        uint32_t input = hl_iteration_input(iterations, hl_iterations_selected(iterations, first));
        while (end < iterations->selected.len &&
               hl_iteration_input(iterations, hl_iterations_selected(iterations, end)) == input)
            end++;
        HL_PUSH(split.times, hl_iteration_distribution_of(times_us + first, end - first, 0));
        HL_PUSH(split.means,
                (file_figure){hl_trace_text(trace, trace->inputs.at[input]),
                              (hl_fixed)(HL_LAST(split.times).mean_us * 1e6 + 0.5) * 1000});
    }
    split.without = trace->inputs.len - split.means.len;
    return split;
}

static void add_iteration_input_data(hl_document *document, const iterations_by_input *split,
                                     hl_fixed median)
{
    hl_table *table = hl_add_table(document, "inputs");
    for (size_t i = 0; i < split->means.len; i++) {
        const hl_iteration_distribution *times = &split->times.at[i];
        HL_ADD_ROW(table, {"name", hl_text(split->means.at[i].file)},
                   {"frames", hl_count(times->iterations)},
                   {"mean_ms", hl_ms_of_us(times->mean_us)}, {"p50_ms", hl_ms_of_us(times->p50_us)},
                   {"p99_ms", hl_ms_of_us(times->p99_us)}, {"max_ms", hl_ms_of_us(times->max_us)},
                   {"vs_median", ratio(split->means.at[i].value, median)});
    }
}

static void add_iteration_input_table(hl_document *document, const iterations_by_input *split,
                                      const uint32_t *order, hl_fixed median)
{
    enum { MOST_SHOWN = 10 };
    hl_table *table = hl_add_table(document, NULL);
    for (size_t i = 0; i < HL_MIN(split->means.len, MOST_SHOWN); i++) {
        const hl_iteration_distribution *times = &split->times.at[order[i]];
        const file_figure *mean = &split->means.at[order[i]];
        HL_ADD_ROW(table, {NULL, hl_count(times->iterations), "Frames", HL_AS_NUMBER},
                   {NULL, hl_real(times->mean_us), "Mean", HL_AS_US},
                   {NULL, times_text(document, mean->value, median), "× median", HL_AS_NUMBER},
                   {NULL, hl_real(times->p50_us), "p50", HL_AS_US},
                   {NULL, hl_real(times->p99_us), "p99", HL_AS_US},
                   {NULL, hl_real(times->max_us), "Max", HL_AS_US},
                   {NULL, hl_text(mean->file), "File"});
    }
    if (split->means.len > MOST_SHOWN)
        hl_say(document, "%zu more; --json lists them all.", split->means.len - MOST_SHOWN);
    if (split->without)
        hl_say(document, "Files with none of these frames: %zu.", split->without);
}

void hl_add_iterations_by_input(hl_document *document, const hl_iterations *iterations,
                                bool for_programs)
{
    if (iterations->trace->inputs.len < 2)
        return;
    iterations_by_input split = split_iterations(iterations);
    if (split.means.len == 0)
        return;
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(split.means.len, largest_first, split.means.at);
    hl_say_heading(document, "By file, the slowest first");
    hl_fixed median =
        add_spread(document, split.means.at, order, split.means.len, "Mean frames", HL_AS_US);
    if (for_programs)
        add_iteration_input_data(document, &split, median);
    else
        add_iteration_input_table(document, &split, order, median);
    free(split.means.at);
    free(split.times.at);
}
