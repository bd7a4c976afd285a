#include "io/proto.h"

#include "base/utf8.h"

static bool stop(hl_proto *proto, hl_proto_state state)
{
    proto->at = proto->end;
    proto->state = state;
    return false;
}

static inline bool take_varint(hl_proto *proto, uint64_t *out)
{
    uint64_t value = 0;
    const char *at = proto->at;
    for (int shift = 0; shift < 64; shift += 7) {
        if (at == proto->end)
            return stop(proto, HL_PROTO_CUT_SHORT);
        unsigned char byte = (unsigned char)*at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            proto->at = at;
            *out = value;
            return true;
        }
    }
    return stop(proto, HL_PROTO_MALFORMED);
}

bool hl_proto_long_varint(hl_proto *proto, uint64_t *out)
{
    return take_varint(proto, out);
}

bool hl_proto_fixed(hl_proto *proto, size_t size, uint64_t *out)
{
    if (proto->at == proto->end || (size_t)(proto->end - proto->at) < size)
        return stop(proto, HL_PROTO_CUT_SHORT);
    *out = 0;
    for (size_t i = 0; i < size; i++)
        *out |= (uint64_t)(unsigned char)proto->at[i] << 8 * i;
    proto->at += size;
    return true;
}

bool hl_proto_next_slowly(hl_proto *proto, hl_proto_field *out)
{
    *out = (hl_proto_field){0};
    uint64_t tag;
    if (proto->at == proto->end || !take_varint(proto, &tag))
        return false;
    if (tag < 8 || tag > UINT32_MAX)
        return stop(proto, HL_PROTO_MALFORMED);
    out->tag = (uint32_t)tag;
    const char *start = proto->at;
    bool ok;
    switch (tag & 7) {
    case HL_WIRE_BYTES: {
        if (!take_varint(proto, &out->value))
            return false;
        size_t left = (size_t)(proto->end - proto->at);
        out->bytes = (hl_str){proto->at, (size_t)HL_MIN(out->value, left)};
        proto->at += out->bytes.len;
        return out->value <= left || stop(proto, HL_PROTO_CUT_SHORT);
    }
    case HL_WIRE_VARINT:
        ok = take_varint(proto, &out->value);
        break;
    case HL_WIRE_FIXED64:
        ok = hl_proto_fixed(proto, 8, &out->value);
        break;
    case HL_WIRE_FIXED32:
        ok = hl_proto_fixed(proto, 4, &out->value);
        break;
    default:
        return stop(proto, HL_PROTO_MALFORMED);
    }
    out->bytes = (hl_str){start, (size_t)(proto->at - start)};
    return ok;
}

bool hl_proto_find(hl_proto *proto, uint32_t tag, hl_proto_field *out)
{
    while (hl_proto_next(proto, out))
        if (out->tag == tag)
            return true;
    return false;
}

hl_proto_field hl_proto_last(hl_str message, uint32_t tag)
{
    hl_proto_field found = {0};
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_find(&proto, tag, &field);)
        found = field;
    return found;
}

void hl_proto_put_fixed64(hl_buf *out, uint32_t tag, uint64_t value)
{
    hl_proto_add_varint(out, tag);
    char *at = hl_buf_reserve(out, 8);
    for (int i = 0; i < 8; i++)
        at[i] = (char)(value >> 8 * i);
    out->len += 8;
}

void hl_proto_put_double(hl_buf *out, uint32_t tag, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    hl_proto_put_fixed64(out, tag, bits);
}

void hl_proto_put_bytes(hl_buf *out, uint32_t tag, hl_str bytes)
{
    hl_proto_put_varint(out, tag, bytes.len);
    hl_buf_add(out, bytes);
}

void hl_proto_put_text(hl_buf *out, uint32_t tag, hl_str text)
{
    size_t ascii = 0;
    while (ascii < text.len && !(text.ptr[ascii] & 0x80))
        ascii++;
    size_t content = hl_proto_open(out, tag);
    hl_buf_add(out, hl_str_slice(text, 0, ascii));
    for (hl_str rest = hl_str_from(text, ascii); rest.len;)
        hl_utf8_add(out, hl_utf8_take(&rest));
    hl_proto_close(out, content);
}

/* Leaves one byte for the length, which is enough for most messages. */
size_t hl_proto_open(hl_buf *out, uint32_t tag)
{
    hl_proto_put_varint(out, tag, 0);
    return out->len;
}

void hl_proto_close(hl_buf *out, size_t content)
{
    size_t length = out->len - content;
    size_t more = 0;
    for (size_t rest = length >> 7; rest; rest >>= 7)
        more++;
    if (more) {
        hl_buf_reserve(out, more);
        memmove(out->ptr + content + more, out->ptr + content, length);
        out->len += more;
    }
    for (size_t i = 0; i <= more; i++, length >>= 7)
        out->ptr[content - 1 + i] = (char)((length & 0x7f) | (i < more ? 0x80 : 0));
}
