#include "io/gzip.h"

#include <isa-l/igzip_lib.h>

enum { MOST_AT_ONCE = 1 << 30, OUT_CHUNK = 64 * 1024 };

struct hl_inflater {
    struct inflate_state state;
};

struct hl_deflater {
    struct isal_zstream z;
    uint8_t workspace[ISAL_DEF_LVL1_DEFAULT];
};

hl_inflater *hl_inflater_new(bool gzip)
{
    hl_inflater *inflater = HL_NEW(hl_inflater, 1);
    isal_inflate_init(&inflater->state);
    inflater->state.crc_flag = gzip ? ISAL_GZIP : ISAL_ZLIB;
    return inflater;
}

void hl_inflater_free(hl_inflater *inflater)
{
    free(inflater);
}

hl_inflate_status hl_inflate(hl_inflater *inflater, hl_str *input, char *into, size_t room,
                             size_t *got)
{
    struct inflate_state *state = &inflater->state;
    uint32_t offered = (uint32_t)HL_MIN(input->len, MOST_AT_ONCE);
    state->next_in = (uint8_t *)input->ptr;
    state->avail_in = offered;
    state->next_out = (uint8_t *)into;
    state->avail_out = (uint32_t)HL_MIN(room, MOST_AT_ONCE);
    int status = isal_inflate(state);
    *input = hl_str_from(*input, offered - state->avail_in);
    *got = (size_t)((char *)state->next_out - into);
    if (status < 0 || status == ISAL_NEED_DICT)
        return HL_INFLATE_CORRUPT;
    return state->block_state == ISAL_BLOCK_FINISH ? HL_INFLATE_END : HL_INFLATE_MORE;
}

hl_deflater *hl_deflater_new(void)
{
    hl_deflater *deflater = HL_NEW(hl_deflater, 1);
    isal_deflate_init(&deflater->z);
    deflater->z.gzip_flag = IGZIP_GZIP;
    deflater->z.level = 1;
    deflater->z.level_buf = deflater->workspace;
    deflater->z.level_buf_size = sizeof deflater->workspace;
    return deflater;
}

void hl_deflater_free(hl_deflater *deflater)
{
    free(deflater);
}

void hl_deflate(hl_deflater *deflater, hl_str input, bool last, hl_buf *out)
{
    struct isal_zstream *z = &deflater->z;
    z->next_in = (uint8_t *)(input.len ? input.ptr : "");
    z->avail_in = (uint32_t)input.len;
    z->end_of_stream = last;
    do {
        z->next_out = (uint8_t *)hl_buf_reserve(out, OUT_CHUNK);
        z->avail_out = OUT_CHUNK;
        isal_deflate(z);
        out->len += OUT_CHUNK - z->avail_out;
    } while (z->avail_in || (last && z->internal_state.state != ZSTATE_END));
}
