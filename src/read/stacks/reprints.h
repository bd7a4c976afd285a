/* reprints.h: notices that a tracer printed its running totals more than once.
 *
 * Prints of a map that was cleared in between add up, and the text does not say whether it was. But
 * each print is sorted by weight, and without clearing, every stack comes again and is no lighter.
 * After clearing, a stack is about as often lighter as heavier. */
#ifndef HL_REPRINTS_H
#define HL_REPRINTS_H

#include "base/hash.h"
#include "model/profile/profile.h"

typedef struct {
    hl_fixed last_weight;
    uint32_t print; /* The latest, from 0. */
    size_t in_first_print, came_again;
    size_t repeats; /* How often any stack came again in a later print. */
    bool any_got_lighter, any_got_heavier;
} hl_printed_map;

typedef struct {
    hl_row row;       /* Its weight is that of the stack's latest print. */
    hl_fixed first;   /* Of the first record in that print; two processes can print one stack. */
    hl_fixed earlier; /* The sum of the prints before. */
    uint32_t print;
} hl_printed_stack;

/* All zero is empty. */
typedef struct {
    HL_VEC(hl_printed_map) maps; /* By metric. */
    hl_map stack_ids;
    HL_VEC(hl_printed_stack) stacks;
} hl_reprints;

/* Takes the records in the file's order. `printed` is the digest of the keys and frames. */
void hl_reprints_add(hl_reprints *reprints, hl_digest printed, hl_row row);
/* The same for a record whose place among the others is not known. It is no evidence. */
void hl_reprints_add_stray(hl_reprints *reprints, hl_digest printed, hl_row row);

typedef enum { HL_PRINTS_ADD_UP, HL_PRINTS_UNCLEAR, HL_PRINTS_ARE_TOTALS } hl_prints_meaning;

hl_prints_meaning hl_prints_meaning_of(const hl_printed_map *map);

/* Takes all but each stack's last print of that metric out of the profile again. */
bool hl_reprints_keep_last(const hl_reprints *reprints, uint32_t metric, hl_profile *profile,
                           hl_error *err);
void hl_reprints_free(hl_reprints *reprints);

#endif
