#include "present/doubt_list.h"

#include <inttypes.h>
#include <math.h>

#define KEY "warnings"

/* Warnings are worded for a line of the terminal. A path or symbol keeps its case. */
static void add_sentence(hl_buf *out, hl_str text)
{
    if (text.len == 0)
        return;
    size_t start = out->len;
    size_t letters = HL_COUNT_WHILE(i, text.len, hl_is_alpha(text.ptr[i]));
    hl_buf_add(out, text);
    if (letters && hl_str_starts(hl_str_from(text, letters), HL_S(" ")))
        out->ptr[start] &= 0x5f; /* Upper case. */
    hl_buf_add_text(out, hl_str_ends(text, HL_S(".")) ? "" : ".");
}

static void add_doubt(hl_document *document, hl_table *table, const hl_capture *capture,
                      const hl_kept_doubt *kept)
{
    const hl_doubt *doubt = &kept->doubt;
    HL_AUTO(hl_buf) problem = {0};
    HL_AUTO(hl_buf) cure = {0};
    if (capture->damaged && doubt == hl_doubts_find(&capture->doubts, HL_DAMAGED_INPUT))
        hl_buf_printf(&problem, "The input is damaged in %" PRIu64 " place%s. ", capture->damaged,
                      hl_plural(capture->damaged));
    if (capture->files > 1 && doubt->file.len)
        hl_buf_printf(&problem, "%.*s: ", HL_STR_ARG(doubt->file));
    add_sentence(&problem, doubt->problem);
    if (kept->omitted)
        hl_buf_printf(&problem, " (And %zu more of this kind.)", kept->omitted);
    add_sentence(&cure, doubt->cure);
    /* A share of one file says nothing of the merged total. */
    double share = capture->files > 1 && doubt->file.len ? NAN : doubt->share;
    HL_ADD_ROW(table, {"kind", hl_text(doubt->kind)}, {"share", hl_real(share)},
               {"problem", hl_text(hl_buf_str(&problem))}, {"cure", hl_text(hl_buf_str(&cure))});
    hl_say_item(document, "%s%s%s", hl_buf_cstr(&problem), cure.len ? " " : "", hl_buf_cstr(&cure));
}

void hl_add_doubts(hl_document *document, const hl_capture *capture, const hl_doubts *found)
{
    const hl_table *main_table = document->main_table;
    hl_table *table = hl_add_table(document, KEY);
    document->main_table = main_table;
    if (capture->doubts.list.len || (found && found->list.len))
        hl_say_heading(document, "Before you trust this");
    for (size_t i = 0; i < capture->doubts.list.len; i++)
        add_doubt(document, table, capture, &capture->doubts.list.at[i]);
    for (size_t i = 0; found && i < found->list.len; i++)
        add_doubt(document, table, capture, &found->list.at[i]);
}

void hl_add_missing_doubts(hl_document *document, const hl_capture *capture)
{
    for (size_t i = 0; i < document->parts.len; i++)
        if (hl_str_eq(hl_str_of(document->parts.at[i].key), HL_S(KEY)))
            return;
    if (capture->doubts.list.len)
        hl_add_doubts(document, capture, NULL);
}

void hl_warn_of_estimated_stacks(hl_capture *capture, const hl_observer *observer)
{
    hl_doubt doubt = {HL_S("estimated_stacks"), NAN,
                      HL_S("the stacks are an estimate, since the profiler recorded only callers "
                           "and callees"),
                      HL_S("`hotlap top` of its file, without filters, has the exact figures")};
    if (!capture->profile || !capture->profile->calls.len ||
        hl_doubts_find(&capture->doubts, doubt.kind.ptr))
        return;
    hl_notify_doubt(observer, HL_NOTICE_DOUBT, doubt);
    hl_doubts_add(&capture->doubts, doubt);
}
