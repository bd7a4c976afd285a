/* packed_reals.h: an array of doubles in which a short decimal takes four bytes. All zero is empty.
 */
#ifndef HL_PACKED_REALS_H
#define HL_PACKED_REALS_H

#include "base/mem.h"
#include "base/word.h"

/* A code's low three bits are its decimal places, and the rest its digits. With no places, the rest
 * is an index into `others`. */
typedef struct {
    hl_ids codes;
    HL_VEC(double) others;
} hl_packed_reals;

/* Reads 2 to 7 digits with a point among them, without a branch for each. It may read 9 bytes.
 * Returns where the number ends, or null for any other kind. */
static inline const char *hl_take_real_code(const char *at, uint32_t *code)
{
    uint64_t bytes = hl_load_le64(at);
    unsigned whole = hl_word_digits(bytes);
    if (whole - 1 >= 7 || at[whole] != '.')
        return NULL;
    uint64_t before = ((uint64_t)1 << 8 * whole) - 1;
    uint64_t joined = (bytes & before) | (hl_load_le64(at + 1) & ~before);
    unsigned all = hl_word_digits(joined);
    if (all == 8 || all == whole || (at[all + 1] | 0x20) == 'e')
        return NULL;
    *code = hl_word_value(joined, all) << 3 | (all - whole);
    return at + all + 1;
}

/* The code of any number, for `codes`. */
uint32_t hl_code_real(hl_packed_reals *reals, double value);

static inline double hl_decode_real(const hl_packed_reals *reals, uint32_t code)
{
    /* Both sides are exact, so the quotient is rounded once, as strtod rounds. */
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    return code & 7 ? (double)(code >> 3) / scales[code & 7] : reals->others.at[code >> 3];
}

static inline double hl_packed_real(const hl_packed_reals *reals, size_t index)
{
    return hl_decode_real(reals, reals->codes.at[index]);
}

void hl_packed_reals_add(hl_packed_reals *reals, double value);
/* Appends all of `from`, and empties that. */
void hl_packed_reals_move(hl_packed_reals *reals, hl_packed_reals *from);
void hl_packed_reals_free(hl_packed_reals *reals);

#endif
