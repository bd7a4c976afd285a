/* RFC 3492, in which Rust symbols hold identifiers that are not ASCII. */
#include "base/utf8.h"
#include "symbol/mangling.h"

/* Section 5 of the RFC. */
enum { BASE = 36, T_MIN = 1, T_MAX = 26, SKEW = 38, DAMP = 700, FIRST_BIAS = 72, FIRST_CODE = 128 };

static uint64_t digit_value(char c)
{
    if (c >= 'a' && c <= 'z')
        return (uint64_t)(c - 'a');
    return hl_is_digit(c) ? (uint64_t)(c - '0') + 26 : BASE;
}

/* One variable-length number, which a digit below its place's threshold ends. */
static bool take_delta(hl_str *rest, uint64_t bias, uint64_t *delta)
{
    *delta = 0;
    for (uint64_t k = BASE, weight = 1; rest->len && weight <= UINT32_MAX; k += BASE) {
        uint64_t digit = digit_value(rest->ptr[0]);
        if (digit == BASE)
            return false;
        *rest = hl_str_from(*rest, 1);
        *delta += digit * weight;
        uint64_t threshold = k <= bias ? T_MIN : HL_MIN(k - bias, T_MAX);
        if (digit < threshold)
            return true;
        weight *= BASE - threshold;
    }
    return false;
}

static uint64_t next_bias(uint64_t delta, size_t count, bool first)
{
    delta /= first ? DAMP : 2;
    delta += delta / count;
    uint64_t k = 0;
    for (; delta > (BASE - T_MIN) * T_MAX / 2; k += BASE)
        delta /= BASE - T_MIN;
    return k + (BASE - T_MIN + 1) * delta / (delta + SKEW);
}

bool hl_punycode_decode(hl_str ascii, hl_str insertions, hl_buf *out)
{
    uint32_t codes[HL_PUNYCODE_MAX_CHARACTERS];
    size_t count = ascii.len;
    if (count > HL_COUNT(codes))
        return false;
    for (size_t i = 0; i < count; i++)
        codes[i] = (unsigned char)ascii.ptr[i];

    uint64_t code = FIRST_CODE, bias = FIRST_BIAS, place = 0;
    while (insertions.len) {
        uint64_t delta;
        if (count == HL_COUNT(codes) || !take_delta(&insertions, bias, &delta))
            return false;
        bias = next_bias(delta, count + 1, count == ascii.len);
        code += (place + delta) / (count + 1);
        place = (place + delta) % (count + 1);
        if (!hl_is_unicode_scalar(code))
            return false;
        memmove(codes + place + 1, codes + place, (count - place) * sizeof *codes);
        codes[place++] = (uint32_t)code;
        count++;
    }

    for (size_t i = 0; i < count; i++)
        hl_utf8_add(out, codes[i]);
    return true;
}
