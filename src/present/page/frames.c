/* The block "frames": the figures of `hotlap frames --json`, and where single iterations' time
 * went. */
#include <math.h>

#include "analyze/frames/patterns.h"
#include "base/sort.h"
#include "present/frames/report.h"
#include "present/page/page.h"

enum { MOST_ITERATIONS_EXPLAINED = 20000, MOST_GROUPS_A_ITERATION = 8 };

typedef struct {
    const hl_iterations *iterations;
    uint32_t *row_of; /* By group. */
    double *us;       /* By row, in the iteration at hand. */
    hl_ids rows;      /* That it has. */
    hl_numbers iteration, row, row_us;
} breakdown;

static double excess_of(const breakdown *work, uint32_t row)
{
    return work->us[row] -
           work->iterations->rows.at[row].us / (double)work->iterations->selected.len;
}

static int by_excess(const void *context, uint32_t a, uint32_t b)
{
    return HL_COMPARE(excess_of(context, b), excess_of(context, a));
}

/* Lists the groups that exceed their share of the mean iteration by most. */
static void explain_iteration(breakdown *work, size_t index)
{
    const hl_iteration *iteration = hl_iterations_selected(work->iterations, index);
    HL_EACH_OF (const hl_iteration_member, member, iteration->members, iteration->member_count) {
        if (member->group == HL_NONE || !(member->us > 0))
            continue;
        uint32_t row = work->row_of[member->group];
        if (work->us[row] == 0)
            HL_PUSH(work->rows, row);
        work->us[row] += member->us;
    }
    hl_sort_ids(work->rows.at, work->rows.len, by_excess, work);
    for (size_t i = 0; i < work->rows.len; i++) {
        uint32_t row = work->rows.at[i];
        if (i < MOST_GROUPS_A_ITERATION) {
            HL_PUSH(work->iteration, (double)index);
            HL_PUSH(work->row, row);
            HL_PUSH(work->row_us, round(work->us[row] * 1000) / 1000);
        }
        work->us[row] = 0;
    }
    work->rows.len = 0;
}

static int slowest_first(const void *context, uint32_t a, uint32_t b)
{
    return HL_COMPARE(hl_iterations_selected(context, b)->span_us,
                      hl_iterations_selected(context, a)->span_us);
}

static void add_breakdown(hl_pack *pack, const hl_iterations *iterations)
{
    size_t count = iterations->selected.len;
    breakdown work = {iterations, hl_alloc_ids(hl_strings_count(&iterations->groups.names)),
                      HL_NEW(double, iterations->rows.len)};
    for (uint32_t row = 0; row < iterations->rows.len; row++)
        work.row_of[iterations->rows.at[row].group] = row;
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(count, slowest_first, iterations);
    HL_AUTOFREE bool *wanted = HL_NEW(bool, count);
    for (size_t i = 0; i < HL_MIN(count, MOST_ITERATIONS_EXPLAINED); i++)
        wanted[order[i]] = true;
    for (size_t i = 0; i < count; i++)
        if (wanted[i])
            explain_iteration(&work, i);
    hl_pack_open(pack, "breakdown", '{');
    hl_pack_rising_column(pack, "frame", &work.iteration);
    hl_pack_column(pack, "group", &work.row);
    hl_pack_column(pack, "us", &work.row_us);
    hl_pack_close(pack, '}');
    free(work.row_of);
    free(work.us);
    free(work.rows.at);
}

/* How long after its start each iteration's time begins. */
static void add_leads(hl_pack *pack, const hl_iterations *iterations)
{
    hl_numbers leads = {0};
    for (size_t i = 0; i < iterations->selected.len; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        HL_PUSH(leads, (double)(iteration->timed_from - iteration->start));
    }
    hl_pack_column(pack, "lead", &leads);
}

/* Where each hitch is among the iterations, since their numbers recur from input to input. */
static void add_hitch_places(hl_pack *pack, const hl_iterations *iterations)
{
    hl_iteration_patterns patterns = hl_iteration_patterns_of(iterations);
    hl_numbers places = {0};
    size_t place = 0;
    for (size_t i = 0; i < patterns.hitches.len; i++) {
        while (place < iterations->selected.len &&
               iterations->selected.at[place] < patterns.hitches.at[i].iteration)
            place++;
        HL_PUSH(places, (double)place);
    }
    free(patterns.hitches.at);
    hl_pack_rising_column(pack, "hitchAt", &places);
}

void hl_html_add_iterations(hl_sink *sink, const hl_iterations *iterations, const char *format,
                            double budget_us, hl_str notices)
{
    hl_document document = {0};
    hl_report_iterations(&document, iterations,
                         &(hl_iteration_report_options){
                             .format = format, .for_programs = true, .budget_us = budget_us});
    hl_pack pack = {0};
    hl_pack_document(&pack, "document", &document);
    hl_document_free(&document);
    hl_pack_value(&pack, "rendered", hl_bool(iterations->kind->is_rendered));
    hl_pack_text(&pack, "notes", notices);
    add_breakdown(&pack, iterations);
    add_leads(&pack, iterations);
    add_hitch_places(&pack, iterations);
    hl_html_add(sink, "frames", &pack);
}
