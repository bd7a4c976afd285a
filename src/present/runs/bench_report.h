/* bench_report.h: timings for people and programs. The document's JSON holds every run, and is the
 * format that read/results/hotlap_bench.c reads: a change of meaning needs a new `version`. */
#ifndef HL_BENCH_REPORT_H
#define HL_BENCH_REPORT_H

#include "analyze/diff/diff.h"
#include "analyze/runs/bench_result.h"
#include "analyze/runs/explanation.h"
#include "write/document/document.h"
#include "write/formats/hyperfine.h"

/* A name given with -n may stand for a command line that is not for others to see. */
typedef enum {
    HL_BENCH_WHOLE,
    HL_BENCH_TO_SAVE,    /* Without such command lines. */
    HL_BENCH_TO_PUBLISH, /* Without the values of their parameters either. */
} hl_bench_detail;

/* The first keys, by which the reader knows the file. */
void hl_report_bench_format(hl_document *document);

void hl_report_bench(hl_document *document, const hl_bench_result *result, hl_bench_detail detail);

/* How the rounds of a harness went, and what is known of the benchmarks that `diff` leaves open.
 * That is null for one side alone. */
void hl_report_harness_rounds(hl_document *document, const hl_bench_result *result,
                              const hl_diff *diff);

/* What --save writes for a harness. `sides` and `labels` have one entry for each subject. */
void hl_report_harness_figures(hl_document *document, const hl_bench_result *result,
                               const hl_capture *sides, const char *const *labels);

/* What the --export flags write, for each subject. It lives as long as the document. */
const hl_command_times *hl_times_to_export(hl_document *document, const hl_bench_result *result);

/* "+3.1% (+2.0% to +4.2%)", with that many decimal places. It lives in the document. */
const char *hl_spell_change(hl_document *document, hl_change change, int places);

/* What --explain adds to the report. Weights are for one run. */
void hl_report_explanations(hl_document *document, const hl_bench_result *result,
                            const hl_explanations *explanations);

#endif
