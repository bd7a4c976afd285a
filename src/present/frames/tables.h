/* tables.h: the parts of the documents about iterations. A log has tens of thousands of iterations,
 * so each part is made either for people or for programs, never both. */
#ifndef HL_ITERATION_TABLES_H
#define HL_ITERATION_TABLES_H

#include "analyze/frames/patterns.h"
#include "write/document/document.h"

/* For programs: to six places, which hides the error of adding up doubles. */
hl_value hl_six_places(double value);
hl_value hl_ms_of_us(double us);

/* For people: rounded as printf does, or null for NaN. The text lives as long as the document. */
hl_value hl_places(hl_document *document, double value, int places);
const char *hl_ms_text(hl_document *document, double us);

/* The selected iterations, as `frames`. */
void hl_add_iteration_data(hl_document *document, const hl_iterations *iterations);
/* The iterations with these indexes in `all`. */
void hl_add_iteration_table(hl_document *document, const hl_iterations *iterations,
                            const uint32_t *indexes, size_t count);

/* The mean iteration, as `groups`. */
void hl_add_iteration_group_data(hl_document *document, const hl_iterations *iterations);
/* Groups past `most_rows` are summed into one. */
void hl_add_iteration_group_table(hl_document *document, const hl_iterations *iterations,
                                  size_t most_rows);

/* As `hitches`. */
void hl_add_hitch_data(hl_document *document, const hl_iterations *iterations,
                       const hl_iteration_patterns *patterns);
/* The worst few, by excess. */
void hl_add_hitch_table(hl_document *document, const hl_iterations *iterations,
                        const hl_iteration_patterns *patterns, size_t most_rows);

#endif
