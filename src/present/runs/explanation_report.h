/* explanation_report.h: what `bench --explain` adds to the report. Weights are for one run. */
#ifndef HL_EXPLANATION_REPORT_H
#define HL_EXPLANATION_REPORT_H

#include "analyze/runs/bench_result.h"
#include "analyze/runs/explanation.h"
#include "write/document/document.h"

void hl_report_explanations(hl_document *document, const hl_bench_result *result,
                            const hl_explanations *explanations);

#endif
