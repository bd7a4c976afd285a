/* proto.h: the protobuf wire format, without schemas. */
#ifndef HL_PROTO_H
#define HL_PROTO_H

#include "base/buf.h"
#include "base/word.h"

/* A tag is a field's number and its wire type, so that a `switch` on tags passes over a field of
 * the wrong type as it does over an unknown one. */
enum { HL_WIRE_VARINT = 0, HL_WIRE_FIXED64 = 1, HL_WIRE_BYTES = 2, HL_WIRE_FIXED32 = 5 };
#define HL_VARINT_TAG(number) ((number) << 3 | HL_WIRE_VARINT)
#define HL_FIXED64_TAG(number) ((number) << 3 | HL_WIRE_FIXED64)
#define HL_BYTES_TAG(number) ((number) << 3 | HL_WIRE_BYTES)
/* The tag that a repeated number has when it is packed. */
#define HL_PACKED_TAG(tag) HL_BYTES_TAG((tag) >> 3)

typedef enum { HL_PROTO_SOUND, HL_PROTO_CUT_SHORT, HL_PROTO_MALFORMED } hl_proto_state;

/* A place in a message. */
typedef struct {
    const char *at, *end;
    hl_proto_state state;
} hl_proto;

typedef struct {
    uint32_t tag;
    uint64_t value; /* A number's bits, or the length of the bytes. */
    hl_str bytes;   /* The content, or a number as it is encoded. */
} hl_proto_field;

static inline hl_proto hl_proto_over(hl_str message)
{
    return message.len ? (hl_proto){message.ptr, message.ptr + message.len} : (hl_proto){0};
}

/* The next two take one number. With them, a repeated field's `bytes` reads the same whether it
 * was packed or not. At the end they return false and leave the state HL_PROTO_CUT_SHORT. */
bool hl_proto_long_varint(hl_proto *proto, uint64_t *out);

static inline bool hl_proto_varint(hl_proto *proto, uint64_t *out)
{
    /* Ids of one byte and of two alternate at random, so no branch tells them apart. */
    const unsigned char *at = (const unsigned char *)proto->at;
    if (proto->at == proto->end || proto->end - proto->at < 2 || (at[0] & at[1] & 0x80))
        return hl_proto_long_varint(proto, out);
    uint32_t more = at[0] >> 7;
    *out = (at[0] & 0x7fU) | ((uint32_t)at[1] << 7 & -more);
    proto->at += 1 + more;
    return true;
}

bool hl_proto_fixed(hl_proto *proto, size_t size, uint64_t *out);

bool hl_proto_next_slowly(hl_proto *proto, hl_proto_field *out);

/* Works on copies, so that the caller's own can stay in registers. */
static inline __attribute__((always_inline)) bool hl_proto_next_apart(hl_proto *proto,
                                                                      hl_proto_field *out)
{
    hl_proto place = {proto->at, proto->end, proto->state};
    hl_proto_field field;
    bool found = hl_proto_next_slowly(&place, &field);
    proto->at = place.at;
    proto->state = place.state;
    *out = (hl_proto_field){field.tag, field.value, {field.bytes.ptr, field.bytes.len}};
    return found;
}

/* For a field whose tag is one byte, and whose value is longer than two. Timestamps are such, and
 * are taken a word at a time: the low seven bits of the bytes join into pairs, fours and eight. */
static inline __attribute__((always_inline)) bool hl_proto_next_long(hl_proto *proto,
                                                                     hl_proto_field *out)
{
    const char *at = proto->at;
    uint64_t word = proto->end - at > 8 ? hl_load_le64(at + 1) : UINT64_MAX;
    uint64_t last_bytes = ~word & 0x8080808080808080U;
    if (!last_bytes || (at[0] & 7) != HL_WIRE_VARINT)
        return hl_proto_next_apart(proto, out);
    size_t size = (size_t)__builtin_ctzll(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
    word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
    word = (word & 0x000000000fffffffU) | (word & 0x0fffffff00000000U) >> 4;
    *out = (hl_proto_field){(unsigned char)at[0], word, {at + 1, size}};
    proto->at = at + 1 + size;
    return true;
}

/* Takes a field. False at the end, or at a fault, which `state` then names. A field that is cut
 * short inside its content still gives its tag, its length, and the bytes that are there. */
static inline bool hl_proto_next(hl_proto *proto, hl_proto_field *out)
{
    /* Most fields have a tag of one byte, and a number or a length of one or two more. */
    const char *at = proto->at;
    if (at == proto->end) {
        *out = (hl_proto_field){0};
        return false;
    }
    size_t left = (size_t)(proto->end - at);
    if (left < 2 || (at[0] & 0x80) || at[0] < 8)
        return hl_proto_next_apart(proto, out);
    uint32_t tag = (unsigned char)at[0];
    if (at[1] & 0x80) {
        if (left < 3 || (at[2] & 0x80) || (tag & 7) != HL_WIRE_VARINT)
            return hl_proto_next_long(proto, out);
        *out = (hl_proto_field){tag, (uint32_t)((at[1] & 0x7f) | at[2] << 7), {at + 1, 2}};
        proto->at = at + 3;
        return true;
    }
    size_t value = (unsigned char)at[1];
    if ((tag & 7) == HL_WIRE_VARINT)
        *out = (hl_proto_field){tag, value, {at + 1, 1}};
    else if ((tag & 7) == HL_WIRE_BYTES && value <= left - 2)
        *out = (hl_proto_field){tag, value, {at + 2, value}};
    else
        return hl_proto_next_apart(proto, out);
    proto->at = out->bytes.ptr + out->bytes.len;
    return true;
}

/* Takes fields up to and including the next with this tag. */
bool hl_proto_find(hl_proto *proto, uint32_t tag, hl_proto_field *out);
/* The message's last field with this tag, which is the one that counts; all zero if it has none. */
hl_proto_field hl_proto_last(hl_str message, uint32_t tag);

static inline double hl_proto_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Appends a bare varint, as for a packed field. */
static inline void hl_proto_add_varint(hl_buf *out, uint64_t value)
{
    char *start = hl_buf_reserve(out, 10);
    char *at = start;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->len += (size_t)(at - start);
}

/* These append a field. An int32 or int64 is passed as its two's complement in 64 bits. */
static inline void hl_proto_put_varint(hl_buf *out, uint32_t tag, uint64_t value)
{
    hl_proto_add_varint(out, tag);
    hl_proto_add_varint(out, value);
}

void hl_proto_put_fixed64(hl_buf *out, uint32_t tag, uint64_t value);
void hl_proto_put_double(hl_buf *out, uint32_t tag, double value);
void hl_proto_put_bytes(hl_buf *out, uint32_t tag, hl_str bytes);
/* A `string` must be UTF-8, so other bytes become U+FFFD. */
void hl_proto_put_text(hl_buf *out, uint32_t tag, hl_str text);

/* What is appended between these two becomes the content of a field. Pass to the second what the
 * first returns. */
size_t hl_proto_open(hl_buf *out, uint32_t tag);
void hl_proto_close(hl_buf *out, size_t content);

#endif
