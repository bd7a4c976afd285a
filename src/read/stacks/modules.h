/* modules.h: what the name of a module, as Linux's profilers give it, says of its code. */
#ifndef HL_MODULES_H
#define HL_MODULES_H

#include "model/profile/profile.h"
#include "symbol/binary.h"

/* HL_FRAME_KERNEL, HL_FRAME_JIT or 0. */
uint32_t hl_module_flags(hl_str module);

/* `frame`, marked as having no symbol and named after its module: "[libc.so.6]", "[unknown]", or
 * with an `address` "[libc.so.6 <7f12a0>]". */
hl_frame hl_unknown_frame(hl_profile *profile, hl_frame frame, const uint64_t *address);

/* `frame`, which has its module, with the name and lines that a binary gave. */
hl_frame hl_frame_at_place(hl_profile *profile, hl_frame frame, const hl_place *place,
                           bool is_inlined);

/* Whether a name from a profiler of several languages is C++'s or Rust's, and so a symbol to
 * demangle and shorten. */
bool hl_is_native_name(hl_str name);

#endif
