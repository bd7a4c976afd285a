/* encoder_args.h: reads the arguments that model/trace/encoders.h describes. */
#ifndef HL_ENCODER_ARGS_H
#define HL_ENCODER_ARGS_H

#include "analyze/frames/iterations.h"
#include "model/trace/encoders.h"

/* Set `trace`, and leave the rest zero. */
typedef struct {
    const hl_trace *trace;
    struct {
        uint32_t id;
        hl_encoder_key key;
    } known[64]; /* By the id of a key's string, modulo their number. */
} hl_encoder_decoder;

typedef struct {
    uint32_t present;                  /* A bit for each key. */
    uint64_t numbers[HL_ENCODER_KEYS]; /* 0 unless it is a whole number. */
    hl_str texts[HL_ENCODER_KEYS];     /* Set only for what is present. */
} hl_encoder_args;

static inline bool hl_encoder_has(const hl_encoder_args *args, hl_encoder_key key)
{
    return args->present >> key & 1;
}

/* Stops at the first key that is `stop` or later. */
void hl_encoder_decode(hl_encoder_decoder *decoder, uint32_t list, hl_encoder_key stop,
                       hl_encoder_args *out);

/* An encoder with the very numbers that its log has. */
typedef struct {
    double start_us, us;
    uint64_t draws, load_kb, store_kb;
    uint32_t member; /* Its index in the iteration. */
    uint32_t order;
    bool is_pass;
} hl_encoder;

typedef HL_VEC(hl_encoder) hl_encoders;

/* Replaces the contents of `out` with the iteration's encoders, by start and then by line. */
void hl_encoders_of(hl_encoder_decoder *decoder, const hl_iteration *iteration, hl_encoders *out);

#endif
