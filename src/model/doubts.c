#include "model/doubts.h"

#include <math.h>

#include "base/real.h"
#include "base/utf8.h"

enum { MOST_OF_A_KIND = 8, MOST_DOUBTS = 64 };

#define FROM_SOURCE "in the file that it was made from, "

static hl_str printable_copy(hl_arena *arena, hl_str text)
{
    hl_buf printable = {0};
    hl_utf8_add_printable(&printable, text);
    return hl_str_from_buf(arena, &printable);
}

static void keep(hl_doubts *doubts, hl_doubt doubt, size_t omitted)
{
    hl_kept_doubt *last_alike = NULL;
    size_t alike = 0;
    HL_EACH (hl_kept_doubt, kept, doubts->list) {
        if (!hl_str_eq(kept->doubt.kind, doubt.kind))
            continue;
        if (hl_str_eq(kept->doubt.problem, doubt.problem) &&
            hl_str_eq(kept->doubt.file, doubt.file))
            return;
        last_alike = kept;
        alike++;
    }
    if (alike >= MOST_OF_A_KIND || doubts->list.len >= MOST_DOUBTS) {
        (last_alike ? last_alike : &HL_LAST(doubts->list))->omitted += 1 + omitted;
        return;
    }
    hl_str *texts[] = {&doubt.kind, &doubt.problem, &doubt.cure, &doubt.file};
    for (size_t i = 0; i < HL_COUNT(texts); i++)
        *texts[i] = printable_copy(&doubts->texts, *texts[i]);
    HL_PUSH(doubts->list, (hl_kept_doubt){doubt, omitted});
}

void hl_doubts_add(hl_doubts *doubts, hl_doubt doubt)
{
    keep(doubts, doubt, 0);
}

void hl_doubts_merge(hl_doubts *into, const hl_doubts *from)
{
    for (size_t i = 0; i < from->list.len; i++)
        keep(into, from->list.at[i].doubt, from->list.at[i].omitted);
}

const hl_doubt *hl_doubts_find(const hl_doubts *doubts, const char *kind)
{
    for (size_t i = 0; i < doubts->list.len; i++)
        if (hl_str_eq(doubts->list.at[i].doubt.kind, hl_str_of(kind)))
            return &doubts->list.at[i].doubt;
    return NULL;
}

void hl_doubts_free(hl_doubts *doubts)
{
    free(doubts->list.at);
    hl_arena_free(&doubts->texts);
    *doubts = (hl_doubts){0};
}

static void on_notice(void *context, hl_notice_kind kind, const char *message)
{
    const hl_doubt_keeper *keeper = context;
    hl_notify(keeper->outer, kind, "%s", message);
    if (kind == HL_NOTICE_CHOICE)
        return;
    hl_doubt doubt = {hl_str_of(kind == HL_NOTICE_DAMAGE ? HL_DAMAGED_INPUT : HL_DOUBTFUL_INPUT),
                      NAN, hl_str_of(message)};
    hl_str rest = doubt.problem;
    if (hl_str_take(&rest, hl_str_of(keeper->file)) && hl_str_take(&rest, HL_S(": "))) {
        doubt.file = hl_str_of(keeper->file);
        doubt.problem = rest;
    }
    doubt.problem = hl_notice_without_quotation(doubt.problem);
    hl_doubts_add(keeper->doubts, doubt);
}

static void on_doubt(void *context, hl_notice_kind kind, const hl_doubt *doubt)
{
    const hl_doubt_keeper *keeper = context;
    hl_notify_doubt(keeper->outer, kind, *doubt);
    hl_doubts_add(keeper->doubts, *doubt);
}

static void on_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
    hl_progress(((const hl_doubt_keeper *)context)->outer, activity, done, total);
}

void hl_doubt_keeper_init(hl_doubt_keeper *keeper, hl_doubts *doubts, const char *file,
                          const hl_observer *outer)
{
    *keeper = (hl_doubt_keeper){{on_notice, on_progress, keeper, on_doubt}, outer, doubts, file};
}

void hl_doubt_save(hl_buf *out, const hl_kept_doubt *kept)
{
    const hl_doubt *doubt = &kept->doubt;
    hl_buf_printf(out, "%s\t", doubt->kind.ptr);
    if (isfinite(doubt->share))
        hl_format_real(out, doubt->share);
    /* Its line numbers and offsets are not those of the new file. */
    bool is_of_source = hl_str_eq(doubt->kind, HL_S(HL_DAMAGED_INPUT)) && doubt->file.len &&
                        !hl_str_starts(doubt->problem, HL_S(FROM_SOURCE));
    hl_buf_printf(out, "\t%s%s", is_of_source ? FROM_SOURCE : "", doubt->problem.ptr);
    if (kept->omitted)
        hl_buf_printf(out, " (and %zu more of this kind)", kept->omitted);
    hl_buf_printf(out, "\t%s", doubt->cure.ptr);
}

void hl_doubt_restore(const hl_observer *observer, const char *file, hl_str saved)
{
    hl_doubt doubt = {.file = hl_str_of(file)};
    hl_str share;
    if (!hl_str_split(&saved, '\t', &doubt.kind) || !hl_str_split(&saved, '\t', &share) ||
        !hl_str_split(&saved, '\t', &doubt.problem) || !doubt.problem.len)
        return;
    hl_str_split(&saved, '\t', &doubt.cure);
    if (!hl_parse_real(share, &doubt.share))
        doubt.share = NAN;
    hl_notify_doubt(observer, HL_NOTICE_DOUBT, doubt);
}
