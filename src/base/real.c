/* hotlap never calls setlocale, so the C library always uses a decimal point. */
#include "base/real.h"

#include <math.h>
#include <stdio.h>

#include "base/word.h"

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
    1000000000000000000,
    10000000000000000000U,
};

/* A plain decimal of up to 19 digits, as Python writes them. The quotient has over 60 bits and its
 * last says whether anything remained, so that converting it rounds once, and rightly. */
static bool parse_plainly(hl_str text, double *out)
{
    bool negative = hl_str_take(&text, HL_S("-"));
    uint64_t digits = 0;
    size_t point = HL_NOWHERE;
    for (size_t i = 0, count; i < text.len && text.len <= 20; i += HL_MAX(count, 1)) {
        uint64_t word = hl_load_padded(text, i);
        count = hl_word_digits(word);
        if (count)
            digits = digits * powers[count] + hl_word_value(word, count);
        else if (text.ptr[i] == '.' && point == HL_NOWHERE)
            point = i;
        else
            return false;
    }
    if (digits == 0 || (point == HL_NOWHERE && text.len > 19))
        return false;
    uint64_t divisor = point == HL_NOWHERE ? 1 : powers[text.len - 1 - point];
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    if (shift < 0)
        return false;
    wide dividend = (wide)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    double unit; /* 2^-shift, which is quicker than ldexp. */
    memcpy(&unit, &(uint64_t){(uint64_t)(1023 - shift) << 52}, sizeof unit);
    double size = (double)(int64_t)(quotient | ((wide)quotient * divisor != dividend)) * unit;
    *out = negative ? -size : size;
    return true;
}

bool hl_parse_real(hl_str text, double *out)
{
    char digits[LONGEST_NUMBER];
    if (text.len == 0 || text.len >= sizeof digits)
        return false;
    if (parse_plainly(text, out))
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

/* The eight digits of a number below 10^8, as text: halves, then pairs, then digits. */
static inline uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t pairs = high | (fours - high * 100) << 16;
    high = (pairs * 103 >> 10) & 0x000f000f000f000fU;
    return (high | (pairs - high * 10) << 8) | 0x3030303030303030U;
}

static void add_long_decimal(hl_buf *out, uint64_t digits, unsigned places)
{
    char text[24];
    hl_store_le64(text, eight_digits(digits / powers[16]));
    hl_store_le64(text + 8, eight_digits(digits / powers[8] % powers[8]));
    hl_store_le64(text + 16, eight_digits(digits % powers[8]));
    size_t point = sizeof text - places;
    size_t start = 0;
    while (start + 1 < point && text[start] == '0')
        start++;
    hl_buf_add(out, (hl_str){text + start, point - start});
    if (places)
        hl_buf_add_byte(out, '.');
    hl_buf_add(out, (hl_str){text + point, places});
}

/* For a whole part below 10^8 and at most six places. With `trim`, less the zeros at the end. */
static inline void add_short_decimal(hl_buf *out, uint64_t digits, unsigned places, bool trim)
{
    const uint64_t zeros = 0x3030303030303030U;
    uint64_t whole;
    uint64_t fraction;
    if (places && digits < powers[8]) {
        uint64_t all = eight_digits(digits);
        whole = all << 8 * places | zeros;
        fraction = all >> (64 - 8 * places) | zeros;
    } else {
        whole = eight_digits(digits / powers[places]);
        fraction = eight_digits(digits % powers[places] * powers[8 - places]);
    }
    size_t skipped = (size_t)__builtin_ctzll((whole ^ zeros) | (uint64_t)1 << 56) / 8;
    if (trim)
        places = fraction == zeros ? 0 : 8 - (unsigned)__builtin_clzll(fraction ^ zeros) / 8;
    char *at = hl_buf_reserve(out, 17);
    hl_store_le64(at, whole >> 8 * skipped);
    at[8 - skipped] = '.';
    hl_store_le64(at + 9 - skipped, fraction);
    out->len += 8 - skipped + (places ? places + 1 : 0);
}

/* Covers the sizes that "%g" writes without an exponent. */
static bool format_plainly(hl_buf *out, double value)
{
    double size = fabs(value);
    if (!(size >= 1e-4 && size < 1e14))
        return false;
    if (value < 0)
        hl_buf_add_byte(out, '-');
    uint64_t millionths = size < 1e7 ? (uint64_t)(int64_t)(size * 1e6 + 0.25) : 0;
    if ((double)(int64_t)millionths / 1e6 == size) {
        add_short_decimal(out, millionths, 6, true);
        return true;
    }
    unsigned places = size < 1e-3 ? 18 : size < 1e-2 ? 17 : size < 1e-1 ? 16 : 15;
    for (size_t i = 0; (uint64_t)size >= powers[i]; i++)
        places--;
    scaled result = scale(size, places);
    for (int more = 0; more < 2 && !result.reads_back; more++)
        result = scale(size, ++places);
    for (; places && result.digits % 10 == 0; places--)
        result.digits /= 10;
    add_long_decimal(out, result.digits, places);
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
    return fabs(value) < 1e7;
}

static uint64_t digits_of(double value, unsigned places)
{
    /* Below 10^13 the product is off by at most 0.001, which matters only close to a half. */
    double product = fabs(value) * (double)(int64_t)powers[places];
    int64_t nearest = (int64_t)(product + 0.5);
    return fabs(product - (double)nearest) < 0.498 ? (uint64_t)nearest
                                                   : scale(fabs(value), places).digits;
}

void hl_format_places(hl_buf *out, double value, unsigned places)
{
    if (has_few_digits(value) && !signbit(value))
        add_short_decimal(out, digits_of(value, places), places, false);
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
