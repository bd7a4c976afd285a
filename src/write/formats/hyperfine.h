/* hyperfine.h: timings laid out as hyperfine exports them, for the programs that read those. */
#ifndef HL_HYPERFINE_H
#define HL_HYPERFINE_H

#include "analyze/runs/bench_result.h"
#include "io/sink.h"

typedef enum { HL_UNIT_ANY, HL_UNIT_MICROSECOND, HL_UNIT_MILLISECOND, HL_UNIT_SECOND } hl_time_unit;

void hl_write_hyperfine_json(const hl_bench_result *result, hl_sink *sink);
void hl_write_hyperfine_csv(const hl_bench_result *result, hl_sink *sink);
void hl_write_hyperfine_markdown(const hl_bench_result *result, hl_time_unit unit, hl_sink *sink);

#endif
