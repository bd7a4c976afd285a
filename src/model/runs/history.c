#include "model/runs/history.h"

const char *const hl_entry_text_keys[] = {"commit",   "commercial", "arch", "wl",     "subject",
                                          "baseline", "metric",     "unit", "better", "date"};
const char *const hl_entry_figure_keys[] = {"x_cpu",      "x_ship",     "jit_cpu",   "ncpu_cpu",
                                            "cold_first", "warm_first", "ttfp_warm", "tti_cold",
                                            "rss",        "value"};

void hl_history_free(hl_history *history)
{
    for (size_t i = 0; i < history->series.len; i++)
        free(history->series.at[i].points.at);
    free(history->series.at);
    free(history->marks.at);
    hl_arena_free(&history->arena);
    *history = (hl_history){0};
}

static bool is_full_hash(hl_str commit)
{
    return commit.len >= 40 && strspn(commit.ptr, "0123456789abcdef") == commit.len;
}

bool hl_commit_is_called(hl_str commit, const char *word)
{
    enum { SHORTEST_HASH = 7 };
    hl_str name = hl_str_of(word);
    return hl_str_starts(commit, name) &&
           (name.len == commit.len || (name.len >= SHORTEST_HASH && is_full_hash(commit)));
}

uint32_t hl_history_find_commit(const hl_history *history, const char *word)
{
    for (size_t i = history->marks.len; i > 0; i--)
        if (hl_commit_is_called(history->marks.at[i - 1].commit, word))
            return (uint32_t)i - 1;
    return HL_NONE;
}

hl_str hl_history_place(const hl_history *history, hl_history_point point, hl_arena *arena)
{
    enum { SHOWN_OF_HASH = 12 };
    hl_history_mark mark = hl_history_mark_of(history, point);
    hl_str commit =
        is_full_hash(mark.commit) ? hl_str_slice(mark.commit, 0, SHOWN_OF_HASH) : mark.commit;
    if (commit.len)
        return hl_str_printf(arena, "commit %.*s", HL_STR_ARG(commit));
    return mark.date.len ? hl_str_printf(arena, "index %u, %s", point.index, mark.date.ptr)
                         : hl_str_printf(arena, "index %u", point.index);
}
