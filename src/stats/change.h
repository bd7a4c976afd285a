/* change.h: how much a figure changed, with a 95% interval, and the verdict on that. */
#ifndef HL_CHANGE_H
#define HL_CHANGE_H

#include "base/mem.h"

/* Each is new / base - 1, or NaN where the values cannot give it. */
typedef struct {
    double change, low, high;
} hl_change;

/* Whether a reader who works out `other` from figures printed beside `change` would find that the
 * two disagree: it has the opposite sign, or lies over a percentage point outside the interval. */
bool hl_change_is_at_odds(hl_change change, double other);

typedef enum { HL_INCONCLUSIVE, HL_SAME, HL_SLOWER, HL_FASTER } hl_verdict;

/* Slower and faster need an interval without 0 and a change of at least `margin`, a fraction.
 * Same needs the interval inside the margin. */
hl_verdict hl_verdict_of(hl_change change, double margin, bool more_is_better);
const char *hl_verdict_name(hl_verdict verdict);

#endif
