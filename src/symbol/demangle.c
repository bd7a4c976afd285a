#include "symbol/demangle.h"

#include "symbol/mangling.h"

/* ThinLTO adds .llvm.N to keep local symbols apart, which says nothing about the function. */
static hl_str without_llvm_number(hl_str suffix)
{
    hl_str rest = suffix;
    while (rest.len && hl_is_hex(rest.ptr[rest.len - 1]))
        rest.len--;
    return hl_str_take_end(&rest, HL_S(".llvm.")) ? rest : suffix;
}

static bool add_rust_suffix(hl_str suffix, hl_buf *out)
{
    if (suffix.len && suffix.ptr[0] != '.' && suffix.ptr[0] != '$')
        return false;
    hl_buf_add(out, without_llvm_number(suffix));
    return true;
}

static bool decode_symbol(hl_str symbol, hl_buf *out)
{
    hl_str rest = symbol;
    if (hl_str_take(&rest, HL_S("_R")))
        return hl_rust_v0_decode(&rest, out) && add_rust_suffix(rest, out);

    /* A legacy Rust symbol is also valid C++, so it has to be tried first. */
    size_t start = out->len;
    if (hl_str_take(&rest, HL_S("_ZN")) && hl_rust_legacy_decode(&rest, out) &&
        add_rust_suffix(rest, out))
        return true;
    out->len = start;
    return hl_itanium_decode(symbol, out);
}

static bool decode_with_linker_suffix(hl_str symbol, hl_buf *out)
{
    size_t end = HL_MIN(hl_str_find_byte(symbol, '@'), symbol.len);
    if (!decode_symbol(hl_str_slice(symbol, 0, end), out))
        return false;
    hl_buf_add(out, hl_str_from(symbol, end));
    return true;
}

bool hl_demangle(hl_str name, hl_buf *out)
{
    /* Mach-O puts one more underscore before every symbol. */
    hl_str symbol = hl_str_starts(name, HL_S("__")) ? hl_str_from(name, 1) : name;
    bool mangled = hl_str_starts(symbol, HL_S("_Z")) || hl_str_starts(symbol, HL_S("_R"));

    size_t start = out->len;
    if (mangled ? decode_with_linker_suffix(symbol, out) : hl_rust_escaped_decode(name, out))
        return true;
    out->len = start;
    return false;
}
