#include "analyze/trace/role_names.h"

#include "symbol/kernel_operation.h"

static void spell_kernel(const hl_namer *namer, hl_str name, hl_buf *out)
{
    hl_namer in_full = {HL_NAMES_FULL, namer->demangling};
    hl_buf demangled = {0};
    hl_namer_spell(&in_full, name, true, false, &demangled);
    hl_shorten_kernel(hl_buf_str(&demangled), out);
    hl_buf_free(&demangled);
    hl_namer_free(&in_full);
}

/* "step 12" becomes "step N". */
static void spell_numbered(hl_str name, hl_buf *out)
{
    size_t end = name.len;
    while (end && !hl_is_digit(name.ptr[end - 1]))
        end--;
    size_t start = end;
    while (start && hl_is_digit(name.ptr[start - 1]))
        start--;
    hl_buf_add(out, hl_str_slice(name, 0, start));
    hl_buf_add_text(out, start < end ? "N" : "");
    hl_buf_add(out, hl_str_from(name, end));
}

void hl_spell_by_role(hl_namer *namer, hl_str name, uint32_t flags, bool in_java, hl_buf *out)
{
    bool simplifies = namer->style == HL_NAMES_DEFAULT || namer->style == HL_NAMES_SHORT;
    if (simplifies && (flags & HL_FRAME_SYMBOL) && (flags & HL_FRAME_GPU))
        spell_kernel(namer, name, out);
    else if (simplifies && (flags & HL_FRAME_NUMBERED))
        spell_numbered(name, out);
    else
        hl_namer_spell(namer, name, flags & HL_FRAME_SYMBOL, in_java, out);
}

void hl_spell_span(hl_namer *namer, const hl_trace *trace, const hl_span *span, bool keeps_number,
                   hl_buf *scratch, hl_buf *out)
{
    scratch->len = 0;
    uint32_t flags = hl_span_as_frame(trace, span, scratch);
    if (keeps_number)
        flags &= ~(uint32_t)HL_FRAME_NUMBERED;
    hl_spell_by_role(namer, hl_buf_str(scratch), flags, false, out);
}
