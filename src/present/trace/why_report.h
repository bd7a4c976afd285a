/* why_report.h: what `hotlap why` says. */
#ifndef HL_WHY_REPORT_H
#define HL_WHY_REPORT_H

#include "analyze/why/predict.h"
#include "present/summary.h"

typedef struct {
    const hl_what_if *changes;
    size_t change_count;
    size_t rows; /* That people see. Programs get them all. */
} hl_why_options;

bool hl_report_why(hl_document *document, const hl_subject *subject, const hl_graph *graph,
                   const hl_why_options *options, hl_error *err);

#endif
