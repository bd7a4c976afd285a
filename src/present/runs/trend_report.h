/* trend_report.h: a history's steps and sparklines. */
#ifndef HL_TREND_REPORT_H
#define HL_TREND_REPORT_H

#include "analyze/runs/trends.h"
#include "write/document/document.h"

/* People see at most `rows` of each table. */
void hl_report_trends(const hl_trends *trends, hl_str title, size_t rows, hl_document *document);

/* "worse" or "better", or "up" or "down" where the series does not say which is good. */
const char *hl_step_direction(const hl_trend *trend, const hl_step *step);

/* A percentage of a level that crosses zero says nothing. */
static inline bool hl_step_is_relative(const hl_step *step)
{
    return step->before > 0 && step->after >= 0;
}

#endif
