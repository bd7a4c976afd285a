#include "base/packed_reals.h"

enum { MOST_OTHERS = 1 << 29 };

uint32_t hl_code_real(hl_packed_reals *reals, double value)
{
    HL_PUSH(reals->others, value);
    if (reals->others.len > MOST_OTHERS)
        hl_mem_exhausted();
    return (uint32_t)(reals->others.len - 1) << 3;
}

void hl_packed_reals_add(hl_packed_reals *reals, double value)
{
    uint32_t code = hl_code_real(reals, value);
    HL_PUSH(reals->codes, code);
}

void hl_packed_reals_move(hl_packed_reals *reals, hl_packed_reals *from)
{
    uint32_t shift = (uint32_t)reals->others.len << 3;
    for (size_t i = 0; i < from->others.len; i++)
        hl_code_real(reals, from->others.at[i]);
    HL_RESERVE(reals->codes, from->codes.len);
    uint32_t *to = reals->codes.at + reals->codes.len;
    for (size_t i = 0; i < from->codes.len; i++)
        to[i] = from->codes.at[i] + (from->codes.at[i] & 7 ? 0 : shift);
    reals->codes.len += from->codes.len;
    from->codes.len = from->others.len = 0;
}

void hl_packed_reals_free(hl_packed_reals *reals)
{
    free(reals->codes.at);
    free(reals->others.at);
    *reals = (hl_packed_reals){0};
}
