/* tables.h: the parts of the documents about frames. A log has tens of thousands of frames,
 * so each part is made either for people or for programs, never both. */
#ifndef HL_FRAME_TABLES_H
#define HL_FRAME_TABLES_H

#include "analyze/frames/patterns.h"
#include "write/document/document.h"

/* For programs: to six places, which hides the error of adding up doubles. */
hl_value hl_six_places(double value);
hl_value hl_ms_of_us(double us);

/* For people: rounded as printf does, or null for NaN. The text lives as long as the document. */
hl_value hl_places(hl_document *document, double value, int places);
const char *hl_ms_text(hl_document *document, double us);

/* The selected frames, as `frames`. */
void hl_add_frame_data(hl_document *document, const hl_frames *frames);
/* The frames with these indexes in `all`. */
void hl_add_frame_table(hl_document *document, const hl_frames *frames, const uint32_t *indexes,
                        size_t count);

/* The mean frame, as `groups`. */
void hl_add_frame_group_data(hl_document *document, const hl_frames *frames);
/* Groups past `most_rows` are summed into one. */
void hl_add_frame_group_table(hl_document *document, const hl_frames *frames, size_t most_rows);

/* As `hitches`. */
void hl_add_hitch_data(hl_document *document, const hl_frames *frames,
                       const hl_frame_patterns *patterns);
/* The worst few, by excess. */
void hl_add_hitch_table(hl_document *document, const hl_frames *frames,
                        const hl_frame_patterns *patterns, size_t most_rows);

#endif
