#include "present/profile/palette.h"

#include "base/hash.h"

/* Shades run from one colour to the other. Warm and cool kinds, and light and dark ones, stay
 * apart for red-green colour blindness. */
static const struct {
    const char *label;
    uint32_t from, to;
} kinds[HL_CODE_KINDS] = {
    [HL_CODE_PROGRAM] = {"program", 0xf0805a, 0xfab060},
    [HL_CODE_LIBRARY] = {"shared library", 0xeed04e, 0xf8e98c},
    [HL_CODE_KERNEL] = {"kernel", 0x6fa8e6, 0xa3cbf3},
    [HL_CODE_JIT] = {"JIT", 0x56c2a0, 0x9adfb8},
    [HL_CODE_GPU] = {"GPU", 0x8fc45a, 0xc0e08a},
    [HL_CODE_INLINED] = {"inlined", 0xf7c3b4, 0xfddcc4},
    [HL_CODE_UNKNOWN] = {"no symbol", 0xb3aca6, 0xc9c3bd},
    [HL_CODE_THREAD] = {"thread", 0xc5bce6, 0xd9d2f0},
};

hl_code_kind hl_code_kind_of(const hl_view *view, uint32_t id)
{
    hl_function function = hl_view_function(view, id);
    if (function.flags & HL_FRAME_THREAD)
        return HL_CODE_THREAD;
    if (function.flags & HL_FRAME_GPU)
        return HL_CODE_GPU;
    if (function.flags & HL_FRAME_KERNEL)
        return HL_CODE_KERNEL;
    if (function.flags & (HL_FRAME_UNKNOWN | HL_FRAME_BROKEN))
        return HL_CODE_UNKNOWN;
    if (function.flags & HL_FRAME_INLINED)
        return HL_CODE_INLINED;
    if (function.flags & HL_FRAME_JIT)
        return HL_CODE_JIT;
    hl_str file = hl_str_basename(function.module);
    bool shared = hl_str_ends(file, HL_S(".so")) || hl_str_contains(file, HL_S(".so.")) ||
                  hl_str_ends(file, HL_S(".dylib")) || hl_str_ends(file, HL_S(".dll"));
    return shared ? HL_CODE_LIBRARY : HL_CODE_PROGRAM;
}

const char *hl_code_kind_label(hl_code_kind kind)
{
    return kinds[kind].label;
}

uint32_t hl_code_shade(hl_code_kind kind, uint32_t shade)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t from = kinds[kind].from >> shift & 0xff;
        uint32_t to = kinds[kind].to >> shift & 0xff;
        colour |= (from * (255 - shade) + to * shade) / 255 << shift;
    }
    return colour;
}

uint32_t hl_code_colour(hl_code_kind kind, hl_str name)
{
    return hl_code_shade(kind, name.len ? hl_digest_of(name).low & 0xff : 0x80);
}
