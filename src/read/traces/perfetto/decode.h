/* decode.h: the part of reading packets that needs no state, and so runs on all cores. It finds a
 * block's packets, unpacks the compressed ones, and takes the fields out of plain events. */
#ifndef HL_PERFETTO_DECODE_H
#define HL_PERFETTO_DECODE_H

#include "base/arena.h"
#include "io/blocks.h"
#include "io/proto.h"

typedef enum {
    PF_ANY_PACKET, /* It has only its `message` and `offset`. */
    /* A TrackEvent with a time and a type, that defines nothing, and has at most a track, one
     * interned name, one interned category and annotations. Nearly all packets are such. */
    PF_PLAIN_EVENT,
    PF_PACKED,     /* It holds compressed packets, which follow it. */
    PF_BAD_PACKED, /* No packet: says that the last compressed ones were not all sound. */
    PF_BREAK,      /* No packet: from here on they cannot be told apart. */
} pf_packet_kind;

typedef struct {
    hl_str message;
    uint64_t offset; /* In the file, of it or of the compressed one that holds it. */
    uint64_t time, track;
    uint32_t event_at, event_size; /* In `message`. */
    uint32_t sequence, clock;
    uint32_t name, category; /* 0 if it has none. */
    uint8_t kind, type;
    bool needs_state, has_track, has_annotations;
} pf_decoded;

/* All zero is ready. */
typedef struct {
    const hl_block *block;
    hl_proto rest;
    uint64_t offset; /* Of the last packet taken from that. */
    HL_VEC(pf_decoded) packets;

    bool is_inside, is_sound; /* Of compressed packets, the rest of which is `inner`. */
    hl_proto inner;
    hl_buf scratch;
    hl_arena unpacked;
    size_t unpacked_size;
} pf_decoder;

/* The next field at the top level of a file. Omnitrace leaves one NUL byte between two packets. */
static inline bool pf_next_in_file(hl_proto *file, hl_proto_field *field)
{
    if (file->at != file->end && !*file->at && (file->at + 1 == file->end || file->at[1] == '\n'))
        file->at++;
    return hl_proto_next(file, field);
}

void pf_decoder_start(pf_decoder *decoder, const hl_block *block);
/* Replaces `packets` with the next. That is all of the block's, unless they unpack to very much.
 * False if none is left. */
bool pf_decode_more(pf_decoder *decoder);
void pf_decoder_free(pf_decoder *decoder);

#endif
