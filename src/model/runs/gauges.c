#include "model/runs/gauges.h"

const hl_gauge_names hl_gauges[HL_GAUGES] = {
    {"wall", "s", "wall_s", "shell_wall_s", "wall time"},
    {"cpu", "s", "cpu_s", "shell_cpu_s", "CPU time"},
    {"user", "s", "user_s", "shell_user_s", "user time"},
    {"system", "s", "system_s", "shell_system_s", "system time"},
    {"memory", "bytes", "peak_bytes", "shell_peak_bytes", "peak memory"},
    {"instructions", "count", "instructions", "shell_instructions", "instructions"},
    {"cycles", "count", "cycles", "shell_cycles", "cycles"},
    {"branch-misses", "count", "branch_misses", "shell_branch_misses", "branch misses"},
    {"cache-misses", "count", "cache_misses", "shell_cache_misses", "cache misses"},
    {"page-faults", "count", "page_faults", "shell_page_faults", "page faults"},
};
