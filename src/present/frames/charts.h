/* charts.h: iteration times drawn with block characters. */
#ifndef HL_ITERATION_CHARTS_H
#define HL_ITERATION_CHARTS_H

#include "analyze/frames/distribution.h"
#include "write/document/document.h"

/* A line of at most `width` marks, each as high as the slowest of the iterations that it covers,
 * and a line that gives its scale. */
void hl_add_sparkline(hl_document *document, const double *times_us, size_t count, size_t width);

/* As `histogram` for programs, and as bars for people. */
void hl_add_histogram(hl_document *document, const hl_iteration_distribution *times);

#endif
