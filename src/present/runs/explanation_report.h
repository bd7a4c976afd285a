/* explanation_report.h: what `bench --explain` adds to the report. Weights are for one run. */
#ifndef HL_EXPLANATION_REPORT_H
#define HL_EXPLANATION_REPORT_H

#include "analyze/runs/explanation.h"
#include "analyze/runs/timings.h"
#include "write/document/document.h"

void hl_report_explanations(hl_document *document, const hl_timings *timings,
                            const hl_explanations *explanations);

#endif
