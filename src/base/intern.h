/* intern.h: interning. Equal texts get equal ids, counted up in order of first appearance.
 * All zero is an empty table, and id 0 is always the empty text. */
#ifndef HL_INTERN_H
#define HL_INTERN_H

#include "base/arena.h"
#include "base/map.h"

typedef struct {
    hl_arena arena;
    HL_VEC(hl_str) texts; /* The text of id N is at N - 1. */
    hl_map ids;
} hl_strings;

uint32_t hl_strings_intern(hl_strings *strings, hl_str text);
/* The texts from id 1 up to `end`, with commas between. It lives in `arena`. */
hl_str hl_strings_list(const hl_strings *strings, size_t end, hl_arena *arena);
void hl_strings_free(hl_strings *strings);

/* For each id of `from`, the id of its text in `into`, or HL_NONE. The caller frees them. */
uint32_t *hl_strings_match(const hl_strings *from, const hl_strings *into);

/* Followed by a NUL, and valid as long as the table. */
static inline hl_str hl_strings_get(const hl_strings *strings, uint32_t id)
{
    return id ? strings->texts.at[id - 1] : HL_S("");
}

/* One more than the largest id. */
static inline size_t hl_strings_count(const hl_strings *strings)
{
    return strings->texts.len + 1;
}

#endif
