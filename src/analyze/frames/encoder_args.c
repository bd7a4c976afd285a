#include "analyze/frames/encoder_args.h"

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

void hl_encoders_of(hl_encoder_decoder *decoder, const hl_trace_frame *frame, hl_encoders *out)
{
    hl_encoder_args args;
    hl_encoder_decode(decoder, frame->mark->args, HL_ENCODER_KEYS, &args);
    uint64_t first_start = args.numbers[HL_ENCODER_START_NS];
    out->len = 0;
    HL_RESERVE(*out, frame->member_count);
    for (uint32_t i = 0; i < frame->member_count; i++) {
        const hl_span *span = frame->members[i].span;
        int64_t start = (int64_t)(first_start + (uint64_t)(span->start - frame->start));
        hl_encoder_decode(decoder, span->args, HL_ENCODER_FRAME, &args);
        out->at[out->len++] = (hl_encoder){
            exact_or(&args, HL_ENCODER_EXACT_START_US, (double)start / 1000),
            exact_or(&args, HL_ENCODER_EXACT_US, (double)span->duration / 1000),
            args.numbers[HL_ENCODER_DRAWS],
            args.numbers[HL_ENCODER_LOAD_KB],
            args.numbers[HL_ENCODER_STORE_KB],
            i,
            args.numbers[HL_ENCODER_ORDER] & INT32_MAX,
            hl_encoder_has(&args, HL_ENCODER_DRAWS),
        };
    }
    sort_in_gpu_order(out->at, out->len);
}
