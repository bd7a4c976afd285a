#include "base/number.h"

#include <math.h>

#include "base/word.h"

enum { FIXED_PLACES = 9, KEPT_DIGITS = 32, LARGEST_EXPONENT = 400 };

#define FIXED_LIMIT (((hl_fixed)UINT64_MAX + 1) * HL_FIXED_ONE)

bool hl_parse_u64(hl_str text, uint64_t *out)
{
    if (text.len - 1 < 8) {
        uint64_t word = hl_load_short(text);
        if (hl_word_digits(word) < text.len)
            return false;
        *out = hl_word_value(word, text.len);
        return true;
    }
    uint64_t value = 0;
    size_t i = 0;
    for (; i < 16 && i + 8 <= text.len; i += 8) { /* Too few to overflow. */
        uint64_t word = hl_load_le64(text.ptr + i);
        if (hl_word_digits(word) < 8)
            return false;
        value = value * 100000000 + hl_word_value(word, 8);
    }
    if (i == 8 && text.len > 8) { /* Timestamps mostly have 9 to 15 digits. */
        static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
        unsigned rest = (unsigned)text.len - 8;
        uint64_t word = hl_load_padded(text, 8);
        if (hl_word_digits(word) < rest)
            return false;
        *out = value * powers[rest] + hl_word_value(word, rest);
        return true;
    }
    for (; i < text.len; i++)
        if (!hl_is_digit(text.ptr[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text.ptr[i] - '0', &value))
            return false;
    *out = value;
    return text.len > 0;
}

bool hl_parse_hex(hl_str text, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (!hl_is_hex(c) || value >> 60)
            return false;
        value = value << 4 | (uint64_t)(hl_is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    }
    *out = value;
    return text.len > 0;
}

/* Takes "123.45" from `rest` as `digits` times ten to the `exponent`. */
static bool take_mantissa(hl_str *rest, hl_fixed *digits, int64_t *exponent)
{
    bool any = false;
    bool in_fraction = false;
    int kept = 0;
    for (; rest->len; *rest = hl_str_from(*rest, 1)) {
        char c = rest->ptr[0];
        if (c == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!hl_is_digit(c))
            break;
        any = true;
        if (kept < KEPT_DIGITS) {
            *digits = *digits * 10 + (c - '0');
            kept += *digits != 0;
            *exponent -= in_fraction;
        } else {
            *exponent += !in_fraction;
        }
    }
    return any;
}

static bool add_exponent(hl_str text, int64_t *exponent)
{
    if (!hl_str_take(&text, HL_S("e")) && !hl_str_take(&text, HL_S("E")))
        return false;
    bool negative = hl_str_take(&text, HL_S("-"));
    if (!negative)
        hl_str_take(&text, HL_S("+"));
    uint64_t power;
    if (!hl_parse_u64(text, &power) || power > LARGEST_EXPONENT)
        return false;
    *exponent += negative ? -(int64_t)power : (int64_t)power;
    return true;
}

bool hl_parse_fixed(hl_str text, hl_fixed *out)
{
    uint64_t whole;
    if (hl_parse_u64(text, &whole)) {
        *out = whole * HL_FIXED_ONE;
        return true;
    }
    hl_fixed value = 0;
    int64_t exponent = FIXED_PLACES;
    if (!take_mantissa(&text, &value, &exponent) || (text.len && !add_exponent(text, &exponent)))
        return false;
    for (; exponent > 0 && value && value < FIXED_LIMIT; exponent--)
        value *= 10;
    for (; exponent < 0 && value; exponent++)
        value = (exponent == -1 ? value + 5 : value) / 10;
    *out = value;
    return value < FIXED_LIMIT;
}

bool hl_parse_signed_fixed(hl_str text, hl_fixed *out)
{
    bool negative = hl_str_take(&text, HL_S("-"));
    if (!hl_parse_fixed(text, out))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

bool hl_parse_duration(hl_str text, int64_t *out_ns)
{
    /* A unit stands before any other that ends it. */
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},         {"us", 1000},         {"µs", 1000},        {"ms", 1000000},
                 {"s", 1000000000}, {"min", 60000000000}, {"h", 3600000000000}};
    int64_t unit_ns = 0;
    for (size_t i = 0; i < HL_COUNT(units) && !unit_ns; i++)
        if (hl_str_take_end(&text, hl_str_of(units[i].name)))
            unit_ns = units[i].ns;
    hl_fixed value;
    if (!hl_parse_fixed(hl_str_trim(text), &value) || (!unit_ns && value) ||
        __builtin_mul_overflow(value, unit_ns, &value) || value / HL_FIXED_ONE >= INT64_MAX)
        return false;
    *out_ns = (int64_t)((value + HL_FIXED_ONE / 2) / HL_FIXED_ONE);
    return true;
}

/* Writes at least `width` digits. */
static inline void add_digits(hl_buf *out, uint64_t value, size_t width)
{
    enum { MOST = 20 };
    size_t count = 1;
    for (uint64_t power = 10; count < MOST && value >= power; power *= 10)
        count++;
    count = HL_MAX(count, width);
    char *start = hl_buf_reserve(out, count);
    out->len += count;
    for (; count >= 2; count -= 2, value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        start[count - 2] = (char)('0' + pair / 10);
        start[count - 1] = (char)('0' + pair % 10);
    }
    if (count)
        start[0] = (char)('0' + value);
}

void hl_format_u64(hl_buf *out, uint64_t value)
{
    add_digits(out, value, 1);
}

void hl_format_i64(hl_buf *out, int64_t value)
{
    if (value < 0)
        hl_buf_add_byte(out, '-');
    add_digits(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 1);
}

void hl_format_fixed(hl_buf *out, hl_fixed value)
{
    /* Most are small whole numbers, which need no 128-bit division. */
    if (value >> 64 == 0 && (uint64_t)value % (uint64_t)HL_FIXED_ONE == 0) {
        add_digits(out, (uint64_t)value / (uint64_t)HL_FIXED_ONE, 1);
        return;
    }
    if (value < 0) {
        hl_buf_add_byte(out, '-');
        value = -value;
    }
    hl_fixed whole = value / HL_FIXED_ONE;
    uint64_t fraction = (uint64_t)(value - whole * HL_FIXED_ONE);
    if (whole > UINT64_MAX) {
        const uint64_t split = 1000000000000000000U;
        add_digits(out, (uint64_t)(whole / split), 1);
        add_digits(out, (uint64_t)(whole % split), 18);
    } else {
        add_digits(out, (uint64_t)whole, 1);
    }
    if (fraction == 0)
        return;
    hl_buf_add_byte(out, '.');
    add_digits(out, fraction, FIXED_PLACES);
    while (out->ptr[out->len - 1] == '0')
        out->len--;
}

void hl_format_grouped(hl_buf *out, hl_fixed value)
{
    size_t first_digit = out->len + (value < 0);
    hl_format_fixed(out, value);
    size_t at = first_digit;
    while (at < out->len && out->ptr[at] != '.')
        at++;
    while (at > first_digit + 3) {
        at -= 3;
        hl_buf_reserve(out, 1);
        memmove(out->ptr + at + 1, out->ptr + at, out->len++ - at);
        out->ptr[at] = ',';
    }
}

void hl_format_duration(hl_buf *out, double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < HL_COUNT(units) && fabs(ns) >= 999.95; unit++)
        ns /= 1000;
    int places = fabs(ns) < 9.995 ? 2 : 1;
    hl_buf_printf(out, "%.*f %s", unit ? places : 0, ns, units[unit]);
}

void hl_format_size(hl_buf *out, double bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; unit + 1 < HL_COUNT(units) && fabs(bytes) >= (unit ? 999.95 : 999.5); unit++)
        bytes /= 1000;
    int places = fabs(bytes) < 9.995 ? 2 : 1;
    hl_buf_printf(out, "%.*f %s", unit ? places : 0, bytes, units[unit]);
}
