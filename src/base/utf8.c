#include "base/utf8.h"

#include "base/word.h"

static bool is_surrogate(uint32_t code)
{
    return code >= 0xd800 && code <= 0xdfff;
}

/* Returns the length of the multi-byte character that opens `text`, or 0 if there is none. */
static size_t decode(hl_str text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)text.ptr[0];
    size_t len = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    if (lead < 0xc0 || lead > 0xf4 || len > text.len)
        return 0;
    *code = lead & (0x7fU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((text.ptr[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text.ptr[i] & 0x3f);
    }
    return *code < smallest[len] || *code > 0x10ffff || is_surrogate(*code) ? 0 : len;
}

uint32_t hl_utf8_take(hl_str *rest)
{
    uint32_t code = (unsigned char)rest->ptr[0];
    size_t len = code < 0x80 ? 1 : decode(*rest, &code);
    *rest = hl_str_from(*rest, len ? len : 1);
    return len ? code : HL_REPLACEMENT_CHARACTER;
}

bool hl_utf8_is_valid(hl_str text)
{
    for (size_t at = 0, len; at < text.len; at += len) {
        uint32_t code = (unsigned char)text.ptr[at];
        if (!(hl_load_padded(text, at) & 0x8080808080808080U))
            len = 8; /* All are ASCII. */
        else
            len = code < 0x80 ? 1 : decode(hl_str_from(text, at), &code);
        if (len == 0)
            return false;
    }
    return true;
}

void hl_utf8_add(hl_buf *out, uint32_t code)
{
    if (code < 0x80) {
        hl_buf_add_byte(out, (char)code);
        return;
    }
    if (code > 0x10ffff || is_surrogate(code))
        code = HL_REPLACEMENT_CHARACTER;
    static const unsigned lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = 1 + (code >= 0x800) + (code >= 0x10000);
    hl_buf_add_byte(out, (char)(lead[more] | code >> (6 * more)));
    while (more-- > 0)
        hl_buf_add_byte(out, (char)(0x80 | (code >> (6 * more) & 0x3f)));
}

void hl_utf8_add_printable(hl_buf *out, hl_str text)
{
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && (unsigned char)(text.ptr[plain] - ' ') < 0x7f - ' ')
            plain++;
        hl_buf_add(out, hl_str_slice(text, 0, plain));
        text = hl_str_from(text, plain);
        if (text.len == 0)
            break;
        uint32_t code = hl_utf8_take(&text);
        if (code < 0xa0)
            hl_buf_printf(out, "\\x%02x", code);
        else /* XML forbids U+FFFE and U+FFFF. */
            hl_utf8_add(out, (code | 1) == 0xffff ? HL_REPLACEMENT_CHARACTER : code);
    }
}

/* wcwidth() would make the output depend on the locale, so the main blocks are listed here. */
static size_t columns_of(uint32_t code)
{
    static const struct {
        uint32_t first, last, columns;
    } blocks[] = {
        {0x0300, 0x036f, 0}, {0x1100, 0x115f, 2}, {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2}, {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},
        {0xff00, 0xff60, 2}, {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; i < HL_COUNT(blocks) && code >= blocks[i].first; i++)
        if (code <= blocks[i].last)
            return blocks[i].columns;
    return 1;
}

size_t hl_utf8_width(hl_str text)
{
    size_t width = 0;
    while (text.len)
        width += columns_of(hl_utf8_take(&text));
    return width;
}

hl_str hl_utf8_head(hl_str text, size_t columns)
{
    hl_str rest = text;
    for (size_t width = 0; rest.len;) {
        size_t fitted = text.len - rest.len;
        width += columns_of(hl_utf8_take(&rest));
        if (width > columns)
            return hl_str_slice(text, 0, fitted);
    }
    return text;
}

hl_str hl_utf8_tail(hl_str text, size_t columns)
{
    for (size_t width = hl_utf8_width(text); width > columns;)
        width -= columns_of(hl_utf8_take(&text));
    return text;
}
