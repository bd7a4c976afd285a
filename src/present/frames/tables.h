/* tables.h: the parts of the documents about iterations. A log has tens of thousands of iterations,
 * so each part is made either for people or for programs, never both. */
#ifndef HL_ITERATION_TABLES_H
#define HL_ITERATION_TABLES_H

#include "analyze/frames/distribution.h"
#include "analyze/frames/patterns.h"
#include "write/document/document.h"

/* For programs: to six places, which hides the error of adding up doubles. */
hl_value hl_six_places(double value);
hl_value hl_ms_of_us(double us);

/* For people: rounded as printf does, or null for NaN. The text lives as long as the document. */
hl_value hl_places(hl_document *document, double value, int places);
const char *hl_ms_text(hl_document *document, double us);

/* The iterations with these indexes in `all`. Programs get them as `frames`. */
hl_table *hl_add_iterations(hl_document *document, const hl_iterations *iterations, bool for_people,
                            const uint32_t *indexes, size_t count);

/* The mean iteration, which programs get as `groups`. Those past `most_rows` are summed into one.
 */
void hl_add_iteration_groups(hl_document *document, const hl_iterations *iterations,
                             bool for_people, size_t most_rows);

/* As `hitches`. */
void hl_add_hitch_data(hl_document *document, const hl_iterations *iterations,
                       const hl_iteration_patterns *patterns);
/* The worst few, by excess. */
void hl_add_hitch_table(hl_document *document, const hl_iterations *iterations,
                        const hl_iteration_patterns *patterns, size_t most_rows);

/* A line of at most `width` marks, each as high as the slowest of the iterations that it covers,
 * and a line that gives its scale. */
void hl_add_sparkline(hl_document *document, const double *times_us, size_t count, size_t width);

/* As `histogram` for programs, and as bars for people. */
void hl_add_histogram(hl_document *document, const hl_iteration_distribution *times);

/* As `janky_frames` and `jank`, and for people too. The kind must have `jank`. */
void hl_add_jank(hl_document *document, const hl_iterations *iterations);

#endif
