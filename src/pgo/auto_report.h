/* auto_report.h: the verdict of `pgo auto`, and how to adopt what it found. */
#ifndef HL_AUTO_REPORT_H
#define HL_AUTO_REPORT_H

#include "pgo/auto.h"
#include "write/document/document.h"

void hl_report_auto(hl_document *document, const hl_auto_plan *plan, const hl_auto_result *result);

#endif
