#include "analyze/frames/encoder_args.h"

#include "model/trace/args_quick.h"

static hl_encoder_key key_named(hl_str name)
{
    hl_encoder_key key = 0;
    while (key < HL_ENCODER_KEYS && !hl_str_eq(name, hl_encoder_key_name(key)))
        key++;
    return key;
}

static hl_encoder_key key_of(hl_encoder_decoder *decoder, const hl_arg *arg)
{
    if (!arg->key_id)
        return key_named(arg->key);
    size_t slot = arg->key_id % HL_COUNT(decoder->known);
    if (decoder->known[slot].id != arg->key_id) {
        decoder->known[slot].id = arg->key_id;
        decoder->known[slot].key = key_named(arg->key);
    }
    return decoder->known[slot].key;
}

void hl_encoder_decode(hl_encoder_decoder *decoder, uint32_t list, hl_encoder_key stop,
                       hl_encoder_args *out)
{
    out->present = 0;
    memset(out->numbers, 0, stop * sizeof *out->numbers);
    hl_arg arg;
    for (hl_args args = hl_trace_args(decoder->trace, list); hl_args_next(&args, &arg);) {
        hl_encoder_key key = key_of(decoder, &arg);
        if (key == HL_ENCODER_KEYS)
            continue;
        if (key >= stop)
            return;
        out->present |= 1U << key;
        bool has_text = arg.kind == HL_ARG_NUMBER || arg.kind == HL_ARG_TEXT;
        out->texts[key] = has_text ? arg.text : HL_S("");
        if (arg.kind == HL_ARG_INT)
            out->numbers[key] = (uint64_t)arg.integer;
        else
            hl_parse_u64(out->texts[key], &out->numbers[key]);
    }
}

static double exact_or(const hl_encoder_args *args, hl_encoder_key key, double rounded)
{
    double exact;
    return hl_encoder_has(args, key) &&
                   hl_arg_to_real(&(hl_arg){HL_ARG_NUMBER, .text = args->texts[key]}, &exact) &&
                   __builtin_fabs(exact - rounded) < 1
               ? exact
               : rounded;
}

#define HL_SORT_NAME sort_in_gpu_order
#define HL_SORT_TYPE hl_encoder
#define HL_SORT_BEFORE(a, b) \
    ((a)->start_us != (b)->start_us ? (a)->start_us < (b)->start_us : (a)->order < (b)->order)
#include "base/sort_template.h"

static void decode_fully(hl_encoder_decoder *decoder, uint32_t list, hl_encoder *out)
{
    hl_encoder_args args;
    hl_encoder_decode(decoder, list, HL_ENCODER_FRAME, &args);
    out->start_us = exact_or(&args, HL_ENCODER_EXACT_START_US, out->start_us);
    out->us = exact_or(&args, HL_ENCODER_EXACT_US, out->us);
    out->draws = args.numbers[HL_ENCODER_DRAWS];
    out->load_kb = args.numbers[HL_ENCODER_LOAD_KB];
    out->store_kb = args.numbers[HL_ENCODER_STORE_KB];
    out->order = (uint32_t)args.numbers[HL_ENCODER_ORDER];
    out->is_pass = hl_encoder_has(&args, HL_ENCODER_DRAWS);
}

/* Takes the next argument if it is a small count, and has a key that is known to be `key`. */
static inline bool take_count(const hl_encoder_decoder *decoder, hl_args *args, hl_encoder_key key,
                              uint64_t *out)
{
    uint32_t id;
    return hl_args_take_count(args, &id, out) && id && decoder->known[id].id == id &&
           decoder->known[id].key == key;
}

/* For nearly all encoders, which have only counts. */
static inline bool decode_quickly(const hl_encoder_decoder *decoder, uint32_t list, hl_encoder *out)
{
    hl_args args = hl_trace_args(decoder->trace, list);
    uint64_t order;
    if (!take_count(decoder, &args, HL_ENCODER_ORDER, &order))
        return false;
    out->order = (uint32_t)order;
    out->is_pass = !hl_args_at_end(args);
    if (out->is_pass && !take_count(decoder, &args, HL_ENCODER_DRAWS, &out->draws))
        return false;
    return hl_args_at_end(args) ||
           (take_count(decoder, &args, HL_ENCODER_LOAD_KB, &out->load_kb) &&
            take_count(decoder, &args, HL_ENCODER_STORE_KB, &out->store_kb) &&
            hl_args_at_end(args));
}

void hl_encoders_of(hl_encoder_decoder *decoder, const hl_iteration *iteration, hl_encoders *out)
{
    hl_encoder_args args;
    hl_encoder_decode(decoder, iteration->mark->args, HL_ENCODER_KEYS, &args);
    uint64_t first_start = args.numbers[HL_ENCODER_START_NS];
    out->len = 0;
    HL_RESERVE(*out, iteration->member_count);
    for (uint32_t i = 0; i < iteration->member_count; i++) {
        const hl_span *span = iteration->members[i].span;
        int64_t start = (int64_t)(first_start + (uint64_t)(span->start - iteration->start));
        hl_encoder *encoder = &out->at[out->len++];
        *encoder = (hl_encoder){(double)start / 1000, (double)span->duration / 1000, .member = i};
        if (!decode_quickly(decoder, span->args, encoder))
            decode_fully(decoder, span->args, encoder);
    }
    sort_in_gpu_order(out->at, out->len);
}
