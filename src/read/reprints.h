/* reprints.h: notices that a tracer printed its running totals more than once.
 *
 * Prints of a map that was cleared in between add up, and the text does not say whether it was. But
 * each print is sorted by weight, and without clearing, every stack comes again and is no lighter.
 */
#ifndef HL_REPRINTS_H
#define HL_REPRINTS_H

#include "base/hash.h"
#include "base/map.h"
#include "base/number.h"

typedef struct {
    uint64_t map;    /* A hash of its name. */
    hl_digest stack; /* Of its keys and frames as they were printed. */
    hl_fixed weight;
} hl_printed_record;

typedef struct {
    hl_fixed last_weight;
    uint32_t print;
    size_t in_first_print, came_again;
    bool any_got_lighter;
} hl_printed_map;

typedef struct {
    hl_fixed weight;
    uint32_t print;
} hl_last_printed;

/* All zero is empty. */
typedef struct {
    hl_map map_ids, stack_ids;
    HL_VEC(hl_printed_map) maps;
    HL_VEC(hl_last_printed) stacks;
} hl_reprints;

/* Takes the records in the file's order. */
void hl_reprints_add(hl_reprints *reprints, const hl_printed_record *record);
/* How often some map seems to have been printed without being cleared; 0 if none does. */
uint32_t hl_reprints_count(const hl_reprints *reprints);
void hl_reprints_free(hl_reprints *reprints);

#endif
