/* palette.h: the colour of a frame. Its hue tells the kind of code, and its shade follows the
 * name alone, so a function looks the same in every picture. */
#ifndef HL_PALETTE_H
#define HL_PALETTE_H

#include "analyze/profile/view.h"

typedef enum {
    HL_CODE_PROGRAM,
    HL_CODE_LIBRARY,
    HL_CODE_KERNEL,
    HL_CODE_JIT,
    HL_CODE_GPU,
    HL_CODE_INLINED,
    HL_CODE_UNKNOWN,
    HL_CODE_THREAD,
    HL_CODE_KINDS,
} hl_code_kind;

hl_code_kind hl_code_kind_of(const hl_view *view, uint32_t id);
const char *hl_code_kind_label(hl_code_kind kind);

/* As 0xRRGGBB. All are light enough for black text. */
uint32_t hl_code_colour(hl_code_kind kind, hl_str name);
/* One of the kind's shades, which run from 0 to 255. */
uint32_t hl_code_shade(hl_code_kind kind, uint32_t shade);

#endif
