/* tags.h: the labels that a program puts on its samples, as pprof has them.
 *
 * A sample's tags are packed into one text, so that a profile interns and merges them as it does
 * any other. A key may occur more than once. */
#ifndef HL_TAGS_H
#define HL_TAGS_H

#include "base/buf.h"

typedef struct {
    hl_str key;
    hl_str text; /* Empty for a number. */
    int64_t number;
    hl_str unit; /* Of the number. */
} hl_tag;

/* Appends the tags, having sorted them by key so that equal sets pack alike. */
void hl_tags_pack(const hl_tag *tags, size_t count, hl_buf *out);

/* Takes the first tag of a packed text, into which its own texts then point. */
bool hl_tags_take(hl_str *packed, hl_tag *out);

/* Appends the value for people: the text, or the number and its unit. */
void hl_tag_format(const hl_tag *tag, hl_buf *out);

#endif
