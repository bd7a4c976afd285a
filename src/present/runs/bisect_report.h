/* bisect_report.h: the result of a bisection. docs/reference/bisect.md lists its JSON keys. */
#ifndef HL_BISECT_REPORT_H
#define HL_BISECT_REPORT_H

#include "analyze/bisect/findings.h"
#include "write/document/document.h"

/* `trial_seconds` is the --max-time that it ran with. */
void hl_report_bisection(hl_document *document, const hl_bisect_findings *findings,
                         double trial_seconds);

#endif
