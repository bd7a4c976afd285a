/* hotlap never calls setlocale, so the C library always uses a decimal point. */
#include "base/real.h"

#include <math.h>
#include <stdio.h>

__extension__ typedef unsigned __int128 wide;

enum { LONGEST_NUMBER = 400 };

static const uint64_t powers[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
};

bool hl_parse_real(hl_str text, double *out)
{
    char digits[LONGEST_NUMBER];
    if (text.len == 0 || text.len >= sizeof digits)
        return false;
    if (hl_take_short_real(text.ptr, text.ptr + text.len, out) == text.ptr + text.len)
        return true;
    memcpy(digits, text.ptr, text.len);
    digits[text.len] = '\0';
    char *end;
    *out = strtod(digits, &end);
    return end == digits + text.len;
}

typedef struct {
    uint64_t digits; /* size * 10^places, with a half going to the even side. */
    bool reads_back;
} scaled;

/* For a size from 2^-60 to 2^50 and at most 21 places, whose product is below 2^64. */
static scaled scale(double size, unsigned places)
{
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    const uint64_t hidden = (uint64_t)1 << 52;
    uint64_t fraction = bits & (hidden - 1);
    unsigned shift = 1075 - (unsigned)(bits >> 52);
    wide step = (wide)powers[places / 2] * powers[places - places / 2]; /* To the next double. */
    wide exact = (hidden | fraction) * step;
    wide one = (wide)1 << shift;
    wide rest = exact & (one - 1);
    uint64_t digits = (uint64_t)(exact >> shift);
    bool up = 2 * rest > one || (2 * rest == one && (digits & 1));
    /* Below a power of two, doubles lie twice as close. */
    wide miss = up ? 2 * (one - rest) : rest * (fraction ? 2 : 4);
    return (scaled){digits + up, miss < step};
}

static void add_decimal(hl_buf *out, bool negative, uint64_t digits, unsigned places)
{
    enum { ROOM = 32 };
    char text[2 * ROOM] = {0};
    char *at = text + ROOM;
    for (unsigned i = 0; i < places; i++, digits /= 10)
        *--at = (char)('0' + digits % 10);
    if (places)
        *--at = '.';
    do
        *--at = (char)('0' + digits % 10);
    while (digits /= 10);
    if (negative)
        *--at = '-';
    memcpy(hl_buf_reserve(out, ROOM), at, ROOM);
    out->len += (size_t)(text + ROOM - at);
}

static void add_trimmed(hl_buf *out, bool negative, uint64_t digits, unsigned places)
{
    for (; places && digits % 10 == 0; places--)
        digits /= 10;
    add_decimal(out, negative, digits, places);
}

/* Covers the sizes that "%g" writes without an exponent. */
static bool format_plainly(hl_buf *out, double value)
{
    double size = fabs(value);
    if (!(size >= 1e-4 && size < 1e14))
        return false;
    uint64_t millionths = size < 1e8 ? (uint64_t)(int64_t)(size * 1e6 + 0.25) : 0;
    if ((double)(int64_t)millionths / 1e6 == size) {
        add_trimmed(out, value < 0, millionths, 6);
        return true;
    }
    unsigned places = size < 1e-3 ? 18 : size < 1e-2 ? 17 : size < 1e-1 ? 16 : 15;
    for (size_t i = 0; (uint64_t)size >= powers[i]; i++)
        places--;
    scaled result = scale(size, places);
    for (int more = 0; more < 2 && !result.reads_back; more++)
        result = scale(size, ++places);
    add_trimmed(out, value < 0, result.digits, places);
    return true;
}

void hl_format_real(hl_buf *out, double value)
{
    if (value == 0 && !signbit(value)) {
        hl_buf_add_byte(out, '0');
        return;
    }
    if (format_plainly(out, value))
        return;
    size_t start = out->len;
    for (int digits = 15; digits <= 17; digits++) {
        out->len = start;
        hl_buf_printf(out, "%.*g", digits, value);
        if (strtod(out->ptr + start, NULL) == value)
            break;
    }
}

static bool has_few_digits(double value)
{
    return fabs(value) < 1e9;
}

static uint64_t digits_of(double value, unsigned places)
{
    return fabs(value) < 1e-9 ? 0 : scale(fabs(value), places).digits;
}

void hl_format_places(hl_buf *out, double value, unsigned places)
{
    if (has_few_digits(value))
        add_decimal(out, signbit(value), digits_of(value, places), places);
    else
        hl_buf_printf(out, "%.*f", (int)places, value);
}

double hl_round_places(double value, unsigned places)
{
    if (has_few_digits(value))
        return copysign((double)digits_of(value, places) / (double)powers[places], value);
    if (!isfinite(value))
        return value;
    char text[LONGEST_NUMBER];
    (void)snprintf(text, sizeof text, "%.*f", (int)places, value);
    return strtod(text, NULL);
}
