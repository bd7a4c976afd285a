/* input_tables.h: the spread of a figure across the files that were read. */
#ifndef HL_INPUT_TABLES_H
#define HL_INPUT_TABLES_H

#include "analyze/frames/iterations.h"
#include "analyze/profile/input_weights.h"
#include "write/document/document.h"

/* The document of `top --by input`. There is at least one row. */
void hl_report_input_weights(hl_document *document, const hl_input_weights *weights, size_t most);

/* The selected frames of each file, as `inputs` and `spread`. People see the slowest few. Adds
 * nothing for a trace of one file. */
void hl_add_iterations_by_input(hl_document *document, const hl_iterations *iterations,
                                bool for_programs);

#endif
