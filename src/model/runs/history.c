#include "model/runs/history.h"

const char *const hl_entry_text_keys[] = {"commit",   "commercial", "arch", "wl",     "subject",
                                          "baseline", "metric",     "unit", "better", "date"};
const char *const hl_entry_figure_keys[] = {"x_cpu",      "x_ship",     "jit_cpu",   "ncpu_cpu",
                                            "cold_first", "warm_first", "ttfp_warm", "tti_cold",
                                            "rss",        "value"};
