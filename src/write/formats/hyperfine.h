/* hyperfine.h: timings laid out as hyperfine exports them, for the programs that read those. */
#ifndef HL_HYPERFINE_H
#define HL_HYPERFINE_H

#include "write/document/document.h"

/* One command's runs, in seconds. All but `user` and `system`, which are means, are of wall time.
 */
typedef struct {
    hl_str command;
    double mean, deviation, median, user, system, min, max; /* NaN where there are too few runs. */
    const double *times;
    const int *exit_codes;
    size_t runs;
    const hl_table *parameters; /* One row of texts. Every command has the same columns. */
} hl_command_times;

typedef enum { HL_UNIT_ANY, HL_UNIT_MICROSECOND, HL_UNIT_MILLISECOND, HL_UNIT_SECOND } hl_time_unit;

void hl_write_hyperfine_json(const hl_command_times *commands, size_t count, hl_sink *sink);
void hl_write_hyperfine_csv(const hl_command_times *commands, size_t count, hl_sink *sink);
void hl_write_hyperfine_markdown(const hl_command_times *commands, size_t count, hl_time_unit unit,
                                 hl_sink *sink);

#endif
