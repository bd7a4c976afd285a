/* page.h: results as blocks of the report's page, between hl_html_begin and hl_html_end. */
#ifndef HL_PAGE_H
#define HL_PAGE_H

#include "analyze/diff/diff.h"
#include "analyze/frames/iterations.h"
#include "analyze/gate/gate.h"
#include "analyze/runs/board/board.h"
#include "analyze/runs/trends.h"
#include "write/html/html.h"

typedef struct {
    hl_view_options view;
    size_t most_frames; /* Past this, the lightest of a tree are merged. */
    bool with_source;
    const char *source_folder; /* Null, or where to look first. */
} hl_html_profile_options;

/* A view for each metric, and a heap's live memory. */
bool hl_html_add_profile(hl_sink *sink, const hl_profile *profile,
                         const hl_html_profile_options *options, const hl_observer *observer,
                         hl_error *err);

typedef struct {
    hl_span_scope scope;
    size_t most_spans; /* Past this, the shortest are merged. */
    bool without_args;
    const char *step_name; /* For the critical path. Null finds the obvious one. */
} hl_html_timeline_options;

bool hl_html_add_timeline(hl_sink *sink, const hl_trace *whole,
                          const hl_html_timeline_options *options, const hl_observer *observer,
                          hl_error *err);

/* Where the path runs on each track: nowhere, if the trace links no track with another. */
void hl_html_add_critical_path(hl_sink *sink, const hl_trace *trace,
                               const hl_html_timeline_options *options);

/* A budget of 0 is none. `notices` has a line for each that finding the frames gave. */
void hl_html_add_iterations(hl_sink *sink, const hl_iterations *iterations, const char *format,
                            double budget_us, hl_str notices);

/* With its flame graph, if it has a tree. */
void hl_html_add_diff(hl_sink *sink, const hl_diff *diff, const hl_gate *gate, size_t most_rows);

/* Each metric's distributions. Where there are several inputs, their names tell them apart. */
void hl_html_add_runs(hl_sink *sink, const hl_diff_input *inputs, size_t count,
                      const hl_view_options *options);

void hl_html_add_board(hl_sink *sink, const hl_board *board);
void hl_html_add_history(hl_sink *sink, const hl_trends *trends);

#endif
