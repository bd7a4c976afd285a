#include "symbol/rust_v0_tokens.h"

#include "base/number.h"
#include "base/utf8.h"
#include "symbol/mangling.h"

static hl_str take_bytes(hl_v0 *v0, uint64_t count)
{
    if (v0->failed || count > v0->symbol.len - v0->at || count > v0->fuel) {
        v0->failed = true;
        return (hl_str){0};
    }
    v0->fuel -= count;
    v0->at += count;
    return hl_str_slice(v0->symbol, v0->at - count, v0->at);
}

char hl_v0_next(hl_v0 *v0)
{
    hl_str byte = take_bytes(v0, 1);
    return (char)(byte.len ? byte.ptr[0] : 0);
}

bool hl_v0_take(hl_v0 *v0, char tag)
{
    return hl_v0_peek(v0) == tag && hl_v0_next(v0);
}

/* number * base + digit, where overflow is a failure. */
static uint64_t add_digit(hl_v0 *v0, uint64_t number, uint64_t base, int digit)
{
    v0->failed |= __builtin_mul_overflow(number, base, &number);
    v0->failed |= __builtin_add_overflow(number, (uint64_t)digit, &number);
    return v0->failed ? 0 : number;
}

uint64_t hl_v0_base62(hl_v0 *v0)
{
    if (hl_v0_take(v0, '_'))
        return 0;
    uint64_t number = 0;
    while (!v0->failed && !hl_v0_take(v0, '_')) {
        char c = hl_v0_next(v0);
        if (hl_is_digit(c))
            number = add_digit(v0, number, 62, c - '0');
        else if (hl_is_alpha(c))
            number = add_digit(v0, number, 62, c >= 'a' ? c - 'a' + 10 : c - 'A' + 36);
        else
            v0->failed = true;
    }
    return add_digit(v0, number, 1, 1);
}

uint64_t hl_v0_optional_base62(hl_v0 *v0, char tag)
{
    return hl_v0_take(v0, tag) ? add_digit(v0, hl_v0_base62(v0), 1, 1) : 0;
}

static uint64_t take_decimal(hl_v0 *v0)
{
    /* A zero stands alone: the digit after it belongs to the next number. */
    if (hl_v0_take(v0, '0'))
        return 0;
    v0->failed |= !hl_is_digit(hl_v0_peek(v0));
    uint64_t number = 0;
    while (hl_is_digit(hl_v0_peek(v0)))
        number = add_digit(v0, number, 10, hl_v0_next(v0) - '0');
    return number;
}

hl_v0_identifier hl_v0_take_identifier(hl_v0 *v0)
{
    bool is_punycode = hl_v0_take(v0, 'u');
    uint64_t len = take_decimal(v0);
    hl_v0_take(v0, '_');
    hl_str text = take_bytes(v0, len);
    /* Punycode has at least one insertion, after its last underscore. */
    v0->failed |= is_punycode && (text.len == 0 || hl_str_ends(text, HL_S("_")));
    return (hl_v0_identifier){text, is_punycode};
}

static bool may_print(hl_v0 *v0)
{
    v0->failed |= v0->out->len > v0->out_limit;
    return !v0->failed && !v0->muted;
}

void hl_v0_print(hl_v0 *v0, const char *text)
{
    if (may_print(v0))
        hl_buf_add_text(v0->out, text);
}

void hl_v0_print_byte(hl_v0 *v0, char byte)
{
    if (may_print(v0))
        hl_buf_add_byte(v0->out, byte);
}

void hl_v0_print_number(hl_v0 *v0, uint64_t number)
{
    if (may_print(v0))
        hl_format_u64(v0->out, number);
}

void hl_v0_print_identifier(hl_v0 *v0, hl_v0_identifier identifier)
{
    hl_str text = identifier.text;
    if (!may_print(v0))
        return;
    if (!identifier.is_punycode) {
        hl_buf_add(v0->out, text);
        return;
    }
    size_t split = hl_str_find_last_byte(text, '_');
    hl_str ascii = hl_str_slice(text, 0, split == HL_NOWHERE ? 0 : split);
    hl_str insertions = hl_str_from(text, split == HL_NOWHERE ? 0 : split + 1);
    v0->failed = !hl_punycode_decode(ascii, insertions, v0->out);
}

/* Lower-case digits up to an underscore. */
static hl_str take_hex(hl_v0 *v0)
{
    size_t start = v0->at;
    while (!v0->failed && !hl_v0_take(v0, '_')) {
        char c = hl_v0_next(v0);
        v0->failed |= !hl_is_digit(c) && (c < 'a' || c > 'f');
    }
    return hl_str_slice(v0->symbol, start, v0->failed ? start : v0->at - 1);
}

static bool hex_value(hl_str digits, uint64_t *value)
{
    while (hl_str_take(&digits, HL_S("0")))
        continue;
    *value = 0;
    return digits.len == 0 || hl_parse_hex(digits, value);
}

void hl_v0_integer(hl_v0 *v0)
{
    hl_str digits = take_hex(v0);
    uint64_t value;
    if (hex_value(digits, &value)) {
        hl_v0_print_number(v0, value);
    } else {
        hl_v0_print(v0, "0x");
        hl_v0_print_identifier(v0, (hl_v0_identifier){.text = digits});
    }
}

void hl_v0_boolean(hl_v0 *v0)
{
    uint64_t value;
    if (hex_value(take_hex(v0), &value) && value <= 1)
        hl_v0_print(v0, value ? "true" : "false");
    else
        v0->failed = true;
}

/* One character of a literal that `quote` encloses. */
static void print_quoted(hl_v0 *v0, uint32_t code, char quote)
{
    static const char letters[] = {
        ['\0'] = '0', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\'};
    if (!may_print(v0))
        return;
    if (code == (uint32_t)quote)
        hl_buf_printf(v0->out, "\\%c", quote);
    else if (code < sizeof letters && letters[code])
        hl_buf_printf(v0->out, "\\%c", letters[code]);
    else if (hl_is_unicode_control(code))
        hl_buf_printf(v0->out, "\\u{%x}", (unsigned)code);
    else
        hl_utf8_add(v0->out, code);
}

void hl_v0_character(hl_v0 *v0)
{
    uint64_t code;
    v0->failed |= !hex_value(take_hex(v0), &code) || !hl_is_unicode_scalar(code);
    hl_v0_print_byte(v0, '\'');
    print_quoted(v0, (uint32_t)code, '\'');
    hl_v0_print_byte(v0, '\'');
}

/* Takes one character from UTF-8 that is spelt with two digits a byte. */
static bool take_hex_utf8(hl_str *digits, uint32_t *code)
{
    char bytes[4];
    size_t count = HL_MIN(digits->len / 2, sizeof bytes);
    if (count == 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t value;
        hex_value(hl_str_slice(*digits, 2 * i, 2 * i + 2), &value);
        bytes[i] = (char)value;
    }
    hl_str rest = {bytes, count};
    *code = hl_utf8_take(&rest);
    size_t used = count - rest.len;
    *digits = hl_str_from(*digits, 2 * used);
    return *code != HL_REPLACEMENT_CHARACTER || used > 1;
}

void hl_v0_string(hl_v0 *v0)
{
    hl_str digits = take_hex(v0);
    hl_v0_print_byte(v0, '"');
    while (digits.len && !v0->failed) {
        uint32_t code;
        if (take_hex_utf8(&digits, &code))
            print_quoted(v0, code, '"');
        else
            v0->failed = true;
    }
    hl_v0_print_byte(v0, '"');
}
