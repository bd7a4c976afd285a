/* intern.h: interning. Equal texts get equal ids, counted up in order of first appearance.
 * All zero is an empty table, and id 0 is always the empty text. */
#ifndef HL_INTERN_H
#define HL_INTERN_H

#include "base/arena.h"
#include "base/index.h"
#include "base/map.h"

typedef struct {
    hl_arena arena;
    HL_VEC(hl_str) texts; /* The text of id N is at N - 1. */
    hl_index index;       /* May be freed to save memory: the next interning builds it again. */
} hl_strings;

uint32_t hl_strings_intern(hl_strings *strings, hl_str text);
/* hl_strings_intern for many texts, and faster. */
void hl_strings_intern_all(hl_strings *strings, const hl_str *texts, size_t count, uint32_t *ids);
/* Makes room for `count` texts in all. */
void hl_strings_reserve(hl_strings *strings, size_t count);
/* The texts from id 1 up to `end`, with commas between. It lives in `arena`. */
hl_str hl_strings_list(const hl_strings *strings, size_t end, hl_arena *arena);
void hl_strings_free(hl_strings *strings);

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

/* Interns `text`, and says whether it is new. */
static inline bool hl_strings_add(hl_strings *strings, hl_str text)
{
    size_t known = hl_strings_count(strings);
    return hl_strings_intern(strings, text) == known;
}

#endif
