#include "read/traces/perfetto/decode.h"

#include "io/perfetto_tags.h"
#include "io/unpack.h"

/* Perfetto itself compresses half a megabyte at a time. */
#define UNPACKED_LIMIT ((size_t)256 << 20)

enum { MOST_AT_ONCE = 1 << 18, MOST_BYTES_AT_ONCE = 8 << 20 };

/* Takes an id that the event has only one of. */
static inline bool take_id(uint32_t *id, uint64_t value)
{
    bool is_plain = *id == 0 && value - 1 < UINT32_MAX;
    *id = (uint32_t)value;
    return is_plain;
}

static inline bool decode_event(hl_str event, pf_decoded *out)
{
    hl_proto_field field;
    hl_proto proto = hl_proto_over(event);
    bool is_plain = true;
    while (is_plain && hl_proto_next(&proto, &field)) {
        if (field.tag == HL_PF_EVENT_TYPE) {
            out->type = (uint8_t)field.value;
            is_plain = field.value <= UINT8_MAX;
        } else if (field.tag == HL_PF_EVENT_TRACK) {
            out->track = field.value;
            out->has_track = true;
        } else if (field.tag == HL_PF_EVENT_NAME_ID) {
            is_plain = take_id(&out->name, field.value);
        } else if (field.tag == HL_PF_EVENT_CATEGORY_ID) {
            is_plain = take_id(&out->category, field.value);
        } else {
            is_plain = out->has_annotations = field.tag == HL_PF_EVENT_ANNOTATION;
        }
    }
    return is_plain && proto.state == HL_PROTO_SOUND;
}

/* Whether packets.c would look at a field that is none of a plain event's. Its trusted user and
 * process, which the tracing service adds to every packet, are of no interest. */
static inline bool matters(uint32_t tag)
{
    return (tag & 7) == HL_WIRE_BYTES || tag == HL_PF_PACKET_CLEARED ||
           tag == HL_PF_PACKET_DROPPED || tag == HL_PF_PACKET_MACHINE;
}

/* Sets `packed` to the field of compressed packets, if it has one. */
static inline pf_packet_kind decode_packet(pf_decoded *out, hl_proto_field *packed)
{
    hl_proto_field field;
    hl_proto proto = hl_proto_over(out->message);
    hl_str event = {0};
    uint64_t flags = 0;
    bool has_time = false;
    bool has_more = false;
    while (hl_proto_next(&proto, &field)) {
        if (field.tag == HL_PF_PACKET_TIME) {
            out->time = field.value;
            has_time = true;
        } else if (field.tag == HL_PF_PACKET_SEQUENCE) {
            out->sequence = (uint32_t)field.value;
        } else if (field.tag == HL_PF_PACKET_EVENT) {
            event = field.bytes;
        } else if (field.tag == HL_PF_PACKET_FLAGS) {
            flags |= field.value;
        } else if (field.tag == HL_PF_PACKET_CLOCK) {
            out->clock = (uint32_t)field.value;
        } else if (field.tag == HL_PF_PACKET_ZLIB || field.tag == HL_PF_PACKET_ZSTD) {
            *packed = field;
        } else {
            has_more |= matters(field.tag);
        }
    }
    if (proto.state != HL_PROTO_SOUND)
        return PF_ANY_PACKET;
    if (packed->tag)
        return PF_PACKED;
    if (has_more || !has_time || !event.ptr || (flags & HL_PF_CLEARS_STATE) ||
        !decode_event(event, out))
        return PF_ANY_PACKET;
    out->event_at = (uint32_t)(event.ptr - out->message.ptr);
    out->event_size = (uint32_t)event.len;
    out->needs_state = flags & HL_PF_NEEDS_STATE;
    return PF_PLAIN_EVENT;
}

static inline pf_decoded *add(pf_decoder *decoder, pf_packet_kind kind, uint64_t offset)
{
    HL_RESERVE(decoder->packets, 1);
    pf_decoded *packet = &decoder->packets.at[decoder->packets.len++];
    *packet = (pf_decoded){.offset = offset, .kind = (uint8_t)kind};
    return packet;
}

static void unpack(pf_decoder *decoder, const hl_proto_field *packed)
{
    hl_buf *bytes = &decoder->scratch;
    bytes->len = 0;
    decoder->is_sound = (packed->tag == HL_PF_PACKET_ZSTD ? hl_unpack_zstd : hl_unpack_zlib)(
        packed->bytes, UNPACKED_LIMIT, bytes);
    decoder->inner = hl_proto_over(
        decoder->is_sound ? hl_str_copy(&decoder->unpacked, hl_buf_str(bytes)) : HL_S(""));
    decoder->is_inside = true;
    decoder->unpacked_size += bytes->len;
}

/* The next packet's message, if there is one. Otherwise it adds what is to be said instead. */
static inline bool find_packet(pf_decoder *decoder, hl_str *message)
{
    hl_proto_field field;
    bool found;
    if (decoder->is_inside) {
        found = decoder->is_inside = hl_proto_find(&decoder->inner, HL_PF_TRACE_PACKET, &field);
        if (!found && (!decoder->is_sound || decoder->inner.state != HL_PROTO_SOUND))
            add(decoder, PF_BAD_PACKED, decoder->offset);
    } else {
        const hl_block *block = decoder->block;
        decoder->offset = block->offset + (uint64_t)(decoder->rest.at - block->text.ptr);
        found = pf_next_in_file(&decoder->rest, &field) && field.tag == HL_PF_TRACE_PACKET;
        if (!found) {
            add(decoder, PF_BREAK, decoder->offset);
            decoder->rest.at = decoder->rest.end;
        }
    }
    *message = field.bytes;
    return found;
}

void pf_decoder_start(pf_decoder *decoder, const hl_block *block)
{
    decoder->block = block;
    decoder->rest = hl_proto_over(block->text);
    decoder->is_inside = false;
}

static bool has_more(const pf_decoder *decoder)
{
    return decoder->is_inside || decoder->rest.at != decoder->rest.end;
}

bool pf_decode_more(pf_decoder *decoder)
{
    decoder->packets.len = 0;
    if (!has_more(decoder))
        return false;
    if (!decoder->is_inside) {
        hl_arena_free(&decoder->unpacked);
        decoder->unpacked_size = 0;
    }
    while (has_more(decoder) && decoder->packets.len < MOST_AT_ONCE &&
           (decoder->is_inside || decoder->unpacked_size < MOST_BYTES_AT_ONCE)) {
        hl_str message;
        if (!find_packet(decoder, &message))
            continue;
        pf_decoded *packet = add(decoder, PF_ANY_PACKET, decoder->offset);
        hl_proto_field packed = {0};
        packet->message = message;
        packet->kind = (uint8_t)decode_packet(packet, &packed);
        if (packet->kind == PF_PACKED && decoder->is_inside)
            decoder->is_sound = false;
        else if (packet->kind == PF_PACKED)
            unpack(decoder, &packed);
    }
    return true;
}

void pf_decoder_free(pf_decoder *decoder)
{
    free(decoder->packets.at);
    hl_buf_free(&decoder->scratch);
    hl_arena_free(&decoder->unpacked);
}
