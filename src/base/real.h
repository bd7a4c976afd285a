/* real.h: floating-point numbers to and from text, with the C library's results at a tenth of its
 * cost. */
#ifndef HL_REAL_H
#define HL_REAL_H

#include "base/buf.h"

/* Reads a plain decimal such as -12.5 at `at`, and returns where it ends. Null if there is none, or
 * if it has an exponent or more than 15 digits: hl_parse_real takes those. */
static inline const char *hl_take_short_real(const char *at, const char *end, double *out)
{
    static const double scales[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool negative = at < end && *at == '-';
    const char *start = at += negative;
    uint64_t digits = 0;
    for (; at < end && hl_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    size_t whole = (size_t)(at - start);
    size_t places = 0;
    if (at < end && *at == '.') {
        for (at++; at < end && hl_is_digit(*at); at++, places++)
            digits = digits * 10 + (uint64_t)(*at - '0');
        if (places == 0)
            return NULL;
    }
    if (whole == 0 || whole + places > 15 || (at < end && (*at | 0x20) == 'e'))
        return NULL;
    /* Both are exact, so the quotient is rounded once, as strtod rounds. */
    double size = (double)(int64_t)digits / scales[places];
    *out = negative ? -size : size;
    return at;
}

/* All of `text`, as strtod takes it: signs, NaN and infinities too. */
bool hl_parse_real(hl_str text, double *out);

/* The fewest of 15 to 17 digits that read back as the same finite number. */
void hl_format_real(hl_buf *out, double value);

/* What printf's "%.*f" writes, and the number that this reads back as. `places` is at most 6. */
void hl_format_places(hl_buf *out, double value, unsigned places);
double hl_round_places(double value, unsigned places);

#endif
