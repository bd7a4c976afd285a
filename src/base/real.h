/* real.h: floating-point numbers to and from text, with the C library's results at a tenth of its
 * cost. */
#ifndef HL_REAL_H
#define HL_REAL_H

#include "base/buf.h"
#include "base/word.h"

/* Reads up to seven digits, a point and up to seven more, without a branch for each. It may read 16
 * bytes. Returns where the number ends, or null for any other kind: hl_parse_real takes those. */
static inline const char *hl_take_short_real(const char *at, double *out)
{
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    uint64_t before = hl_load_le64(at);
    unsigned whole = hl_word_digits(before);
    if (whole - 1 >= 7 || at[whole] != '.')
        return NULL;
    uint64_t low = ((uint64_t)1 << 8 * whole) - 1;
    uint64_t joined = (before & low) | (hl_load_le64(at + 1) & ~low);
    unsigned all = hl_word_digits(joined);
    if (all < 8 && all > whole && (at[all + 1] | 0x20) != 'e') {
        *out = (double)hl_word_value(joined, all) / scales[all - whole];
        return at + all + 1;
    }
    uint64_t after = hl_load_le64(at + whole + 1);
    unsigned places = hl_word_digits(after);
    if (places - 1 >= 7 || (at[whole + 1 + places] | 0x20) == 'e')
        return NULL;
    int64_t digits =
        (int64_t)hl_word_value(before, whole) * scales[places] + hl_word_value(after, places);
    /* Both are exact, so the quotient is rounded once, as strtod rounds. */
    *out = (double)digits / scales[places];
    return at + whole + 1 + places;
}

/* All of `text`, as strtod takes it: signs, NaN and infinities too. */
bool hl_parse_real(hl_str text, double *out);

/* The fewest of 15 to 17 digits that read back as the same finite number. */
void hl_format_real(hl_buf *out, double value);

/* What printf's "%.*f" writes, and the number that this reads back as. `places` is at most 6. */
void hl_format_places(hl_buf *out, double value, unsigned places);
double hl_round_places(double value, unsigned places);

#endif
