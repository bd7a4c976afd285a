/* A comparison as a flame graph. Only significant changes have a colour. */

#include <math.h>

#include "present/diff_report.h"

/* Red against blue suits the common kinds of colour blindness. All take black text. */
enum {
    NOISE = 0xd0cdc8,
    GREW_LEAST = 0xfcd0bd,
    GREW_MOST = 0xf0654a,
    SHRANK_LEAST = 0xc8e0f7,
    SHRANK_MOST = 0x5b9fe3,
    APPEARED = 0xfbb724,
    VANISHED = 0xb9a0ee,
};

static const hl_flame_key legend[] = {
    {GREW_MOST, "grew"},
    {APPEARED, "new"},
    {SHRANK_MOST, "shrank"},
    {VANISHED, "vanished"},
    {NOISE, "no significant change"},
    {0},
};

static uint32_t blend(uint32_t from, uint32_t to, double share)
{
    uint32_t mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (uint32_t)lround((from >> shift & 255) * (1 - share) + (to >> shift & 255) * share)
                 << shift;
    return mixed;
}

static uint32_t colour_of(const hl_diff_node *node)
{
    double base = node->totals[HL_BASE];
    double new = node->totals[HL_NEW_SIDE];
    if (!node->significant)
        return NOISE;
    if (base == 0 || new == 0)
        return base == 0 ? APPEARED : VANISHED;
    double doublings = fmin(fabs(log2(new / base)), 1);
    return new > base ? blend(GREW_LEAST, GREW_MOST, doublings)
                      : blend(SHRANK_LEAST, SHRANK_MOST, doublings);
}

static uint32_t tint(const void *context, uint32_t stack, hl_buf *note)
{
    const hl_diff *diff = context;
    const hl_diff_node *node = &diff->tree.nodes[stack];
    double base = node->totals[HL_BASE];
    double new = node->totals[HL_NEW_SIDE];
    hl_format_diff_weight(note, diff, base);
    hl_buf_add_text(note, " → ");
    hl_format_diff_weight(note, diff, new);
    if (base == 0 || new == 0)
        hl_buf_add_text(note, base == 0 ? ", new" : ", vanished");
    else
        hl_buf_printf(note, ", %+.1f%%", 100 * (new / base - 1));
    hl_buf_add_text(note, node->significant ? ", significant" : ", not significant");
    return colour_of(node);
}

void hl_draw_diff_flame(const hl_diff *diff, hl_flame_options options, hl_sink *sink)
{
    HL_AUTO(hl_arena) arena = {0};
    if (!options.title)
        options.title = hl_describe_verdict(&arena, diff).ptr;
    options.subtitle = hl_cstr_printf(
        &arena, "From %s to %s%s%s. A stack is as wide as the larger of its two weights.",
        diff->titles[HL_BASE].ptr, diff->titles[HL_NEW_SIDE].ptr,
        diff->iteration.len ? ", for one " : "", diff->iteration.len ? diff->iteration.ptr : "");
    options.doubts = &diff->doubts;
    options.tinting = &(hl_flame_tinting){tint, diff, legend};
    hl_draw_flame(&diff->tree.view, &options, sink);
}
