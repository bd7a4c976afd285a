#include "read/stacks/modules.h"

#include <inttypes.h>

static bool is_kernel(hl_str module)
{
    if (hl_str_starts(module, HL_S("[")))
        return !hl_str_starts_in(module,
                                 "[unknown] [vdso [vsyscall] [heap] [stack [anon [uprobes] [JIT]");
    hl_str file = hl_str_basename(module);
    return hl_str_starts(file, HL_S("vmlinux")) || hl_str_ends(file, HL_S(".ko")) ||
           hl_str_contains(file, HL_S(".ko."));
}

static bool is_jit(hl_str module)
{
    hl_str file = hl_str_basename(module);
    return (hl_str_starts(file, HL_S("perf-")) && hl_str_ends(file, HL_S(".map"))) ||
           (hl_str_starts(file, HL_S("jitted-")) && hl_str_ends(file, HL_S(".so"))) ||
           hl_str_starts(module, HL_S("[JIT]"));
}

uint32_t hl_module_flags(hl_str module)
{
    return (is_kernel(module) ? HL_FRAME_KERNEL : 0U) | (is_jit(module) ? HL_FRAME_JIT : 0U);
}

hl_frame hl_unknown_frame(hl_profile *profile, hl_frame frame, const uint64_t *address)
{
    hl_str module = hl_profile_text(profile, frame.module);
    HL_AUTO(hl_buf) name = {0};
    hl_buf_add_byte(&name, '[');
    hl_buf_add(&name, module.len ? hl_str_basename(module) : HL_S("unknown"));
    if (address)
        hl_buf_printf(&name, " <%" PRIx64 ">", *address);
    hl_buf_add_byte(&name, ']');
    frame.name = hl_profile_string(profile, hl_buf_str(&name));
    frame.flags |= HL_FRAME_UNKNOWN;
    return frame;
}

hl_frame hl_frame_at_place(hl_profile *profile, hl_frame frame, const hl_place *place,
                           bool is_inlined)
{
    frame.name = hl_profile_string(profile, hl_str_of(place->name));
    frame.file = hl_profile_string(profile, hl_str_of(place->file));
    frame.line = place->line;
    frame.start_line = place->start_line;
    frame.flags |= HL_FRAME_SYMBOL | (is_inlined ? HL_FRAME_INLINED : 0U);
    return frame;
}

bool hl_is_native_name(hl_str name)
{
    size_t colon = hl_str_find_byte(name, ':'); /* Much quicker to miss than two are. */
    return hl_str_starts(name, HL_S("_Z")) || hl_str_starts(name, HL_S("__Z")) ||
           hl_str_starts(name, HL_S("_R")) ||
           (colon != HL_NOWHERE && hl_str_contains(hl_str_from(name, colon), HL_S("::")));
}
