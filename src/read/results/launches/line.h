/* line.h: one launch record, from its line of JSON. */
#ifndef HL_LAUNCHES_LINE_H
#define HL_LAUNCHES_LINE_H

#include "model/runs/launches.h"

/* Empty runs in which each of hl_figures is the metric of the same index. */
hl_runs *hl_launch_runs_new(void);

typedef struct {
    hl_runs *runs;  /* From hl_launch_runs_new. */
    double version; /* The highest that a record has stated. */
    hl_buf scratch, reason;
} hl_launch_parser;

/* Adds a measurement or a failure to the parser's runs. A launch that worked but has no figure is a
 * failure without a reason. False if the line is no launch. */
bool hl_launch_parse(hl_launch_parser *self, hl_str line);

#endif
