#include "read/traces/frame_times/rows.h"

#include <math.h>

#include "model/trace/build.h"

static bool has_work(const hl_present_row *row)
{
    return row->cpu_busy_ms > 0;
}

/* The stamp alone is not enough, since a spreadsheet rounds it. */
static bool is_same_present(const hl_present_row *a, const hl_present_row *b)
{
    return !(has_work(a) && has_work(b)) && (a->time == b->time || !a->time || !b->time);
}

void hl_present_rows_add(hl_present_rows *rows, hl_present_row row, uint64_t stamp)
{
    while (rows->open.len <= row.track)
        HL_PUSH(rows->open, (hl_open_present){0});
    hl_open_present *open = &rows->open.at[row.track];
    uint32_t index = row.first = (uint32_t)rows->len;
    row.next = HL_NONE;
    rows->has_time |= row.time != 0;
    if (stamp && stamp == open->stamp && is_same_present(&rows->at[open->standing], &row)) {
        hl_present_row *standing = &rows->at[open->standing];
        row.first = standing->first;
        rows->at[open->last].next = index;
        standing->is_merged = row.time && (has_work(&row) || !standing->time);
        row.is_merged = !standing->is_merged;
    }
    *open = (hl_open_present){stamp, row.is_merged ? open->standing : index, index};
    HL_PUSH(*rows, row);
}

static void put_ms(hl_buf *args, hl_trace *trace, const char *key, double value)
{
    if (!isnan(value))
        hl_args_put_real(args, HL_KEY_ID(hl_trace_string(trace, hl_str_of(key))),
                         hl_round_places(value, 6));
}

static void put_showing(hl_buf *args, hl_trace *trace, uint32_t type, double displayed_ms)
{
    put_ms(args, trace, "displayed_ms", displayed_ms > 0 ? displayed_ms : NAN);
    if (type)
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("frame_type"), hl_trace_text(trace, type));
}

uint32_t hl_present_rows_args(hl_present_rows *rows, size_t index, hl_trace *trace)
{
    const hl_present_row *row = &rows->at[index];
    double displayed_ms = 0;
    bool was_shown = false;
    for (uint32_t i = row->first; i != HL_NONE; i = rows->at[i].next) {
        displayed_ms += fmax(rows->at[i].displayed_ms, 0);
        was_shown |= rows->at[i].fate == HL_PRESENT_SHOWN;
    }
    hl_buf *args = &rows->args;
    if (row->fate != HL_PRESENT_FATE_UNKNOWN)
        hl_args_put_bool(args, HL_KEY("dropped"), !was_shown);
    put_ms(args, trace, "gpu_busy_ms", row->gpu_busy_ms);
    put_ms(args, trace, "cpu_busy_ms", row->cpu_busy_ms);
    put_ms(args, trace, "game_thread_ms", row->game_ms > 0 ? row->game_ms : NAN);
    put_ms(args, trace, "render_thread_ms", row->render_ms > 0 ? row->render_ms : NAN);
    put_ms(args, trace, "rhi_thread_ms", row->rhi_ms > 0 ? row->rhi_ms : NAN);
    if (row->events)
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("events"), hl_trace_text(trace, row->events));
    put_showing(args, trace, row->type, displayed_ms);
    if (rows->at[row->first].next != HL_NONE) {
        hl_args_put(args, HL_ARG_ARRAY, HL_KEY("shown_as"));
        for (uint32_t i = row->first; i != HL_NONE; i = rows->at[i].next) {
            hl_args_put(args, HL_ARG_OBJECT, HL_NO_KEY);
            put_showing(args, trace, rows->at[i].type, rows->at[i].displayed_ms);
            hl_args_put_end(args);
        }
        hl_args_put_end(args);
    }
    return hl_trace_take_args(trace, args);
}

void hl_present_rows_free(hl_present_rows *rows)
{
    free(rows->at);
    free(rows->open.at);
    hl_buf_free(&rows->args);
}
