#include "analyze/frames/marked_work.h"

#include <math.h>

#include "base/sort.h"

/* What an argument means. Those from SUMMED on are the summed ones, in their order. */
enum { NOT_LOOKED_UP, OTHER, ORDER, EXACT_US, EXACT_START_US, SUMMED };

static uint8_t meaning_of(const hl_marked_work *work, hl_str key)
{
    const char *keys[SUMMED + HL_MOST_TOTALS] = {
        [ORDER] = work->order, work->exact_us, work->exact_start_us};
    memcpy((void *)&keys[SUMMED], (const void *)work->summed, sizeof work->summed);
    for (size_t i = ORDER; i < HL_COUNT(keys); i++)
        if (keys[i] && hl_str_eq(key, hl_str_of(keys[i])))
            return (uint8_t)i;
    return OTHER;
}

/* The span may have been cut or moved since, and its exact time is then out of date. */
static void refine(double *rounded_us, const hl_arg *exact)
{
    double us;
    if (hl_arg_to_real(exact, &us) && fabs(us - *rounded_us) < 1)
        *rounded_us = us;
}

static void take_args(const hl_marked_work *work, uint8_t *meanings, hl_args args,
                      hl_work_item *item)
{
    for (size_t depth = 1; depth;) {
        hl_arg arg = {0};
        hl_args_step(&args, &arg);
        if (arg.kind != HL_ARG_INT)
            depth = depth + hl_arg_nests(&arg) - (arg.kind == HL_ARG_END);
        if (depth != 1 || arg.kind == HL_ARG_END)
            continue;
        if (!arg.key_id || meanings[arg.key_id] == NOT_LOOKED_UP)
            meanings[arg.key_id] = meaning_of(work, arg.key);
        unsigned meaning = meanings[arg.key_id];
        item->is_holder |= meaning == SUMMED;
        if (meaning >= SUMMED)
            item->summed[meaning - SUMMED] = hl_arg_to_count(&arg);
        else if (meaning == ORDER)
            item->order = (uint32_t)hl_arg_to_count(&arg);
        else if (meaning != OTHER)
            refine(meaning == EXACT_US ? &item->us : &item->start_us,
                   &(hl_arg){arg.kind, .integer = arg.integer, .text = arg.text});
    }
}

HL_DEFINE_SORT(sort_by_start, hl_work_item,
               a->start_us != b->start_us ? a->start_us < b->start_us : a->order < b->order)

void hl_list_marked_work(const hl_iterations *iterations, const hl_iteration *iteration,
                         hl_work_list *out)
{
    const hl_trace *trace = iterations->trace;
    const hl_marked_work *work = iterations->kind->marked;
    if (!out->key_meanings)
        out->key_meanings = HL_NEW(uint8_t, hl_strings_count(&trace->strings));
    uint64_t first_start =
        hl_args_count(hl_trace_args(trace, iteration->mark->args), work->start_ns);
    out->len = 0;
    HL_RESERVE(*out, iteration->member_count);
    for (uint32_t i = 0; i < iteration->member_count; i++) {
        const hl_span *span = iteration->members[i].span;
        int64_t start = (int64_t)(first_start + (uint64_t)(span->start - iteration->start));
        hl_work_item *item = &out->at[out->len++];
        *item = (hl_work_item){(double)start / 1000, (double)span->duration / 1000, .member = i};
        take_args(work, out->key_meanings, hl_trace_args(trace, span->args), item);
    }
    sort_by_start(out->at, out->len);
}

void hl_work_list_free(hl_work_list *list)
{
    free(list->at);
    free(list->key_meanings);
}
