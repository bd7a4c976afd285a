/* Works out each iteration's figures, and sums the selected iterations by group. */
#include "analyze/frames/marked_work.h"
#include "analyze/frames/steps.h"
#include "base/sort.h"

typedef struct {
    hl_iterations *iterations;
    uint32_t *row_of; /* By group. */
    hl_work_list items;
} measurer;

HL_DEFINE_SORT(sort_in_capture_order, hl_work_item, a->order < b->order)

HL_DEFINE_SORT(sort_rows, hl_iteration_group, a->us > b->us)

/* Returns the member's row, or null if it is in none. */
static inline hl_iteration_group *count_member(measurer *work, hl_iteration *iteration,
                                               const hl_iteration_member *member)
{
    if (member->group == HL_NONE)
        return NULL;
    iteration->spans++;
    iteration->sum_us += member->us;
    if (!iteration->selected)
        return NULL;
    hl_iterations *iterations = work->iterations;
    if (work->row_of[member->group] == HL_NONE) {
        work->row_of[member->group] = (uint32_t)iterations->rows.len;
        HL_PUSH(iterations->rows, (hl_iteration_group){member->group});
    }
    hl_iteration_group *row = &iterations->rows.at[work->row_of[member->group]];
    row->count++;
    row->us += member->us;
    return row;
}

static void add_totals(hl_fixed *totals, const hl_work_item *item)
{
    for (size_t k = 0; k < HL_MOST_TOTALS; k++)
        totals[k] += item->summed[k];
}

static void measure_marked(measurer *work, hl_iteration *iteration)
{
    hl_list_marked_work(work->iterations, iteration, &work->items);
    hl_work_item *items = work->items.at;
    size_t count = work->items.len;
    iteration->timed_from = count ? iteration->members[0].span->start : iteration->start;
    if (count == 0)
        return;
    double end = items[0].start_us;
    for (size_t i = 0; i < count; i++) {
        iteration->idle_us += HL_MAX(items[i].start_us, end) - end;
        end = HL_MAX(items[i].start_us + items[i].us, end);
    }
    iteration->span_us = end - items[0].start_us;

    sort_in_capture_order(items, count);
    for (size_t i = 0; i < count; i++) {
        hl_iteration_member *member = &iteration->members[items[i].member];
        member->us = items[i].us;
        if (member->group == HL_NONE)
            continue;
        hl_iteration_group *row = count_member(work, iteration, member);
        iteration->holders += items[i].is_holder;
        add_totals(iteration->totals, &items[i]);
        if (row)
            add_totals(row->totals, &items[i]);
    }
}

static void measure_spans(measurer *work, hl_iteration *iteration)
{
    hl_window no_work = {iteration->timed_from, iteration->finish};
    hl_window in_span = {iteration->timed_from, hl_span_end(iteration->span)};
    int64_t self = HL_MAX(in_span.to - in_span.from, 0);
    hl_window no_gpu_work = HL_ALL_TIME;
    int64_t busy = 0;
    int64_t gpu = 0;
    for (size_t i = 0; i < iteration->member_count; i++) {
        const hl_span *span = iteration->members[i].span;
        busy += hl_window_cover(&no_work, span->start, hl_member_end(iteration, span));
        self -= hl_window_cover(&in_span, span->start, hl_member_end(iteration, span));
        if (span->flags & HL_SPAN_GPU_WORK)
            gpu += hl_window_cover(&no_gpu_work, span->start, hl_span_end(span));
        count_member(work, iteration, &iteration->members[i]);
    }
    int64_t length = HL_MAX(iteration->finish - iteration->timed_from, 0);
    iteration->span_us = (double)length / 1000;
    iteration->idle_us = (double)HL_MAX(length - busy, 0) / 1000;
    iteration->self_us = HL_MIN((double)self / 1000, iteration->idle_us);
    iteration->gpu_us = (double)gpu / 1000;
}

static void measure_stated(measurer *work, hl_iteration *iteration)
{
    for (size_t i = 0; i < iteration->member_count; i++)
        count_member(work, iteration, &iteration->members[i]);
    iteration->spans = 1;
    iteration->timed_from = iteration->start;
    iteration->finish = iteration->end;
    iteration->sum_us = iteration->span_us = (double)iteration->span->duration / 1000;
}

void hl_iterations_measure(hl_iterations *iterations)
{
    measurer work = {iterations, hl_alloc_ids(hl_strings_count(&iterations->groups.names))};
    for (size_t i = 0; i < iterations->all.len; i++) {
        if (iterations->kind->marked)
            measure_marked(&work, &iterations->all.at[i]);
        else if (iterations->kind->parts)
            measure_stated(&work, &iterations->all.at[i]);
        else
            measure_spans(&work, &iterations->all.at[i]);
    }
    sort_rows(iterations->rows.at, iterations->rows.len);
    free(work.row_of);
    hl_work_list_free(&work.items);
}
