#include "model/runs/scoreboard.h"

const hl_figure hl_figures[] = {
    [HL_LAUNCH_CPU] = {"cpu", "ms"},
    [HL_LAUNCH_FIRST] = {"first", "s", .has_median = true, .cold_key = "cold_first",
                         .warm_key = "warm_first",
                         .column = {"first s", "time to the first frame",
                                    HL_SHOWS_COLD | HL_SHOWS_WARM | HL_SHOWS_BASELINE, 2}},
    [HL_LAUNCH_TTFP] = {"ttfp", "s", .cold_key = "ttfp_cold", .warm_key = "ttfp_warm",
                        .column = {"to peak s",
                                   "time until the cost is within 5% of its settled level",
                                   HL_SHOWS_COLD | HL_SHOWS_WARM, 0}},
    [HL_LAUNCH_TTI] = {"tti", "s", .cold_key = "tti_cold", .warm_key = "tti_warm",
                       .column = {"to idle s", "time until the background threads go quiet",
                                  HL_SHOWS_COLD | HL_SHOWS_WARM, 0}},
    [HL_LAUNCH_CPU_TO_IDLE] = {"cpu_to_idle", "s", .cold_key = "cti_cold", .warm_key = "cti_warm",
                               .column = {"CPU to idle s",
                                          "CPU time used until the background threads go quiet",
                                          HL_SHOWS_COLD, 1}},
    [HL_LAUNCH_RSS] = {"rss", "MB", .has_median = true,
                       .column = {"memory MB", "resident memory",
                                  HL_SHOWS_SUBJECT | HL_SHOWS_BASELINE, 0}},
    [HL_LAUNCH_RSS_PEAK] = {"rss_peak", "MB", .has_median = true},
    [HL_LAUNCH_OTHER_CORES] = {"other_cores", "cores"},
    [HL_LAUNCH_TICK_INS] = {"tick_ins", "count", .has_median = true, .only_with = "tick_ins"},
    [HL_LAUNCH_DRAW_INS] = {"draw_ins", "count", .has_median = true, .only_with = "tick_ins"},
    [HL_LAUNCH_WALL] = {"wall", "s"},
    [HL_LAUNCH_CPU_TOTAL] = {"cpu_total", "s"},
};

const size_t hl_figure_count = HL_COUNT(hl_figures);
_Static_assert(HL_COUNT(hl_figures) <= HL_MOST_FIGURES, "raise HL_MOST_FIGURES");

uint32_t hl_figure_called(hl_str key)
{
    return HL_FIND(i, hl_figure_count, hl_str_eq(key, hl_str_of(hl_figures[i].key)));
}

bool hl_is_board_row_key(hl_str name)
{
    static const char *const keys[] = {"wl",
                                       "unit",
                                       "fail",
                                       "tree",
                                       "x_cpu",
                                       "x_cpu_spread",
                                       "x_cpu_interval",
                                       "other_range",
                                       "x_ship",
                                       "x_ship_spread",
                                       "x_ship_interval",
                                       "checks_agree",
                                       "x_rss",
                                       "x_rss_interval"};
    return HL_ANY(i, HL_COUNT(keys),
                  name.len && name.ptr[0] == keys[i][0] && hl_str_eq(name, hl_str_of(keys[i])));
}
