/* source_lines.h: the weight on each source line of one function, and the lines to show with it. */
#ifndef HL_SOURCE_LINES_H
#define HL_SOURCE_LINES_H

#include "analyze/profile/ranking.h"

typedef HL_VEC(hl_str) hl_text_lines;

/* A function's lines in one file, or where `file` is empty the weight that has no line. */
typedef struct {
    hl_str file;
    HL_VEC(hl_ranked) lines; /* By number. */
    hl_fixed total;          /* The sum of theirs, which only orders the files. */
} hl_source_part;

typedef HL_VEC(hl_source_part) hl_source_parts;

/* `view` is by line. The heaviest file comes first. */
hl_source_parts hl_source_parts_of(const hl_view *view, hl_str function);
/* Those of every function, by file and then by function. */
hl_source_parts hl_all_source_parts(const hl_view *view);
void hl_source_parts_free(hl_source_parts *parts);

/* The numbers of the lines to show, in order: each with a weight, and what `text`, the file's
 * lines, has of the function around them. */
hl_ids hl_source_lines_shown(const hl_view *view, const hl_source_part *part,
                             const hl_text_lines *text);

#endif
