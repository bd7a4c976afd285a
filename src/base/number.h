/* number.h: numbers to and from text, exactly, in any locale. */
#ifndef HL_NUMBER_H
#define HL_NUMBER_H

#include "base/buf.h"
#include "base/real.h"

/* A fixed-point number with nine decimal places. Sums are exact, so they do not depend on the
 * order of addition, and every 64-bit count fits with 33 bits to spare. */
__extension__ typedef __int128 hl_fixed;
#define HL_FIXED_ONE ((hl_fixed)1000000000)

static inline hl_fixed hl_fixed_abs(hl_fixed value)
{
    return value < 0 ? -value : value;
}

static inline double hl_fixed_to_double(hl_fixed value)
{
    return (double)value / (double)HL_FIXED_ONE;
}

/* part / whole, or 0 when there is no whole. */
static inline double hl_fixed_share(hl_fixed part, hl_fixed whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* The greatest, of two numbers that are not negative. It is quickest if `b` divides `a`. */
static inline hl_fixed hl_common_divisor(hl_fixed a, hl_fixed b)
{
    while (b) {
        hl_fixed rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Each parser takes all of `text` or fails, and fails on overflow. Only one accepts a sign. */
bool hl_parse_u64(hl_str text, uint64_t *out);
bool hl_parse_hex(hl_str text, uint64_t *out);
/* "12", "12.", ".5", "1.25e-3": below 2^64, rounded to nine places. */
bool hl_parse_fixed(hl_str text, hl_fixed *out);
/* As hl_parse_fixed, after an optional minus sign. */
bool hl_parse_signed_fixed(hl_str text, hl_fixed *out);
/* A number and a unit (ns, us, ms, s, min, h), such as "1.5s". "0" needs no unit. */
bool hl_parse_duration(hl_str text, int64_t *out_ns);

void hl_format_u64(hl_buf *out, uint64_t value);
void hl_format_i64(hl_buf *out, int64_t value);
/* Every digit, with no exponent and no zeros at the end of a fraction. */
void hl_format_fixed(hl_buf *out, hl_fixed value);
/* hl_format_fixed for people: 1,234,567.5 */
void hl_format_grouped(hl_buf *out, hl_fixed value);
/* Three or four digits and a unit that suits them: 1.05 s, 669.3 ms. */
void hl_format_duration(hl_buf *out, double ns);
/* The same for a size, in powers of 1,000: 512 B, 1.05 MB, 669.3 KB. */
void hl_format_size(hl_buf *out, double bytes);

#endif
