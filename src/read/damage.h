/* damage.h: a count of what a reader had to skip, with the first place. All zero is none. */
#ifndef HL_DAMAGE_H
#define HL_DAMAGE_H

#include "base/base.h"
#include "base/observer.h"

typedef struct {
    uint64_t count;
    uint64_t first_line;
    bool in_bytes;    /* `first_line` is a byte offset. Set by the owner of the file's count. */
    char excerpt[80]; /* Of that line, printable. */
} hl_damage;

void hl_damage_add(hl_damage *damage, uint64_t line, hl_str text);

/* Adds a block's count, whose line numbers start after `lines_before`, and resets it. */
void hl_damage_move(hl_damage *into, hl_damage *block, uint64_t lines_before);

/* Warns, if there is any, as in: FILE: `what`: 3, the first at line 12: "...". */
void hl_damage_report(const hl_damage *damage, const char *file, const char *what,
                      const hl_observer *observer);

/* The error for a file in which there was nothing but damage. `expected` names a sound record. */
bool hl_damage_refuse(const hl_damage *damage, const char *expected, hl_error *err);

#endif
