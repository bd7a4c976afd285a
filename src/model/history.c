#include "model/history.h"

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
