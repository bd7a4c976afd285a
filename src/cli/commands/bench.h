/* bench.h: the arguments of `hotlap bench`, which bench_flags.c fills. */
#ifndef HL_CLI_BENCH_H
#define HL_CLI_BENCH_H

#include "cli/executor_flags.h"
#include "cli/gate.h"
#include "measure/bench.h"
#include "write/formats/hyperfine.h"

typedef enum { HL_SAVE, HL_EXPORT_JSON, HL_EXPORT_CSV, HL_EXPORT_MARKDOWN, HL_EXPORTS } hl_export;

typedef struct {
    hl_job job; /* For the output alone. */
    hl_bench_plan plan;
    hl_gate gate;
    size_t runs;
    hl_words names, setups, prepares, cleanups, lists, scan, revisions;
    const char *step, *build;
    const char *exports[HL_EXPORTS];
    hl_time_unit unit;
    int style;
    const char *suite;
    hl_executor executor;
    bool explain;
} hl_bench_arguments;

extern const hl_flag_group hl_bench_flags[];

bool hl_bench_suite(hl_bench_arguments *given, hl_error *err);

#endif
