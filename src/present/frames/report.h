/* report.h: the three documents of `hotlap frames`. */
#ifndef HL_ITERATION_REPORT_H
#define HL_ITERATION_REPORT_H

#include "analyze/frames/iterations.h"
#include "analyze/frames/phases.h"
#include "write/document/document.h"

typedef struct {
    hl_str title;
    const char *format;
    const char *by; /* As it was typed, or null. */
    bool for_programs;
    bool flat; /* For CSV, which has no place for what nests. */
    size_t most_groups;
    double budget_us;    /* 0 for none. */
    bool all_iterations; /* List every iteration and hitch for people too. */
    bool live;           /* Keep to about a screen, and dwell on the latest iterations. */
    size_t width;
} hl_iteration_report_options;

void hl_report_iterations(hl_document *document, const hl_iterations *iterations,
                          const hl_iteration_report_options *options);

/* Lists the work of the last selected iteration. */
void hl_report_timeline(hl_document *document, const hl_iterations *iterations,
                        const hl_iteration_report_options *options);

void hl_report_phases(hl_document *document, const hl_phase_summary *summary,
                      const hl_iteration_report_options *options);

#endif
