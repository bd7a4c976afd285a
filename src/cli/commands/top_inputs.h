/* top_inputs.h: the two forms of `top` that look at one file at a time. */
#ifndef HL_TOP_INPUTS_H
#define HL_TOP_INPUTS_H

#include "analyze/trace/span_totals.h"
#include "cli/job.h"

/* Starts the job, and fills the document with a row for each file. */
bool hl_top_by_input(hl_job *job, const hl_operands *files, hl_console *console, size_t most_rows,
                     hl_document *document, hl_error *err);

/* Starts the job. If the files are traces, this sets `of_spans` and ranks their spans into `out`,
 * which the caller releases whatever happens. Profiles go to the job's reducer. */
bool hl_top_spans(hl_job *job, const hl_operands *files, hl_console *console,
                  const hl_span_ranking_options *options, bool *of_spans, hl_span_ranking *out,
                  hl_error *err);

#endif
