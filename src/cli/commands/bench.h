/* bench.h: the arguments of `hotlap bench`, which bench_flags.c fills. */
#ifndef HL_CLI_BENCH_H
#define HL_CLI_BENCH_H

#include "cli/executor_flags.h"
#include "cli/gate.h"
#include "measure/bench.h"
#include "measure/revisions.h"
#include "write/formats/hyperfine.h"

typedef enum { HL_SAVE, HL_EXPORT_JSON, HL_EXPORT_CSV, HL_EXPORT_MARKDOWN, HL_EXPORTS } hl_export;

typedef struct {
    hl_job job; /* For the output alone. */
    hl_bench_plan plan;
    hl_gate gate;
    size_t runs;
    hl_words names, setups, prepares, concludes, cleanups, lists, scan, revisions;
    const char *metric, *step, *build, *reference, *reference_name;
    bool tolerated[HL_EXIT_CODES];
    const char *exports[HL_EXPORTS];
    hl_time_unit unit;
    int style;
    const char *suite;
    hl_executor executor;
    bool explain, harness;
} hl_bench_arguments;

extern const hl_flag_group hl_bench_flags[];
/* Those that `bisect` has too: what is measured, and how a command is started. */
extern const hl_flag hl_metric_flags[], hl_launch_flags[];

/* Sets the plan's metric, or with --harness that of its figures. */
bool hl_bench_choose_metric(hl_bench_arguments *given, hl_error *err);

void hl_bench_begin_page(hl_bench_arguments *given, const hl_bench_result *result);
/* Says what each side of --git was. Without that flag it adds nothing. */
void hl_bench_report_trees(hl_document *document, const hl_revisions *revisions);

bool hl_bench_harness_check_usage(const hl_bench_arguments *given, size_t commands, hl_error *err);
/* Judges the gate too. `save` may be null. */
bool hl_bench_harness_write(hl_bench_arguments *given, const hl_bench_result *result,
                            const hl_revisions *revisions, hl_sink *save, hl_error *err);

bool hl_bench_suite(hl_bench_arguments *given, hl_error *err);

#endif
