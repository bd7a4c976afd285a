#include "pgo/program.h"

#include "base/number.h"
#include "io/files.h"

typedef struct {
    hl_str bytes;
    bool is_wide, is_big_endian;
} elf_file;

/* 0 beyond the file. */
static uint64_t number_at(const elf_file *elf, uint64_t offset, size_t size)
{
    if (offset > elf->bytes.len || size > elf->bytes.len - offset)
        return 0;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value =
            value << 8 | (uint8_t)elf->bytes.ptr[offset + (elf->is_big_endian ? i : size - 1 - i)];
    return value;
}

/* A field that is as wide as an address, given its offset in each of the two classes of file. */
static uint64_t address_at(const elf_file *elf, uint64_t base, size_t narrow, size_t wide)
{
    return elf->is_wide ? number_at(elf, base + wide, 8) : number_at(elf, base + narrow, 4);
}

static hl_str section_bytes(const elf_file *elf, uint64_t header)
{
    uint64_t offset = HL_MIN(address_at(elf, header, 16, 24), elf->bytes.len);
    uint64_t size = HL_MIN(address_at(elf, header, 20, 32), elf->bytes.len - offset);
    return hl_str_slice(elf->bytes, offset, offset + size);
}

static bool is_elf(hl_str bytes)
{
    return bytes.len >= 64 && hl_str_starts(bytes, HL_S("\177ELF"));
}

/* Read here and not by libelf, which is optional and Linux's alone. */
static bool find_section(hl_str bytes, const char *name, hl_str *contents)
{
    if (!is_elf(bytes))
        return false;
    elf_file elf = {bytes, bytes.ptr[4] == 2, bytes.ptr[5] == 2};
    uint64_t table = address_at(&elf, 0, 32, 40);
    uint64_t sizes = elf.is_wide ? 58 : 46;
    uint64_t stride = number_at(&elf, sizes, 2);
    uint64_t count = number_at(&elf, sizes + 2, 2);
    hl_str names = section_bytes(&elf, table + stride * number_at(&elf, sizes + 4, 2));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = HL_MIN(number_at(&elf, table + i * stride, 4), names.len);
        if (hl_str_starts(hl_str_from(names, at), (hl_str){name, strlen(name) + 1})) {
            *contents = section_bytes(&elf, table + i * stride);
            return true;
        }
    }
    return false;
}

static bool is_mach_o(hl_str bytes)
{
    return hl_str_starts(bytes, HL_S("\xcf\xfa\xed\xfe"));
}

/* Mach-O names its sections in the load commands, which open the file. */
static bool has_section(hl_str bytes, const char *name)
{
    enum { LOAD_COMMANDS = 32768 };
    hl_str contents;
    if (is_mach_o(bytes))
        return hl_str_contains(hl_str_slice(bytes, 0, HL_MIN(bytes.len, LOAD_COMMANDS)),
                               hl_str_of(name));
    return find_section(bytes, name, &contents);
}

/* Goes by a variable that libgcov reads, and one of its messages. The message is sought in two
 * parts so that hotlap's own file does not hold it. */
static bool has_libgcov(hl_str bytes)
{
    const hl_str start = HL_S(":%s:Cannot ope");
    if (!hl_str_contains(bytes, HL_S("GCOV_PREFIX_STRIP")))
        return false;
    for (size_t at; (at = hl_str_find(bytes, start)) != HL_NOWHERE;) {
        bytes = hl_str_from(bytes, at + start.len);
        if (hl_str_starts(bytes, HL_S("n")))
            return true;
    }
    return false;
}

static hl_instrumentation instrumentation_of(hl_str bytes)
{
    if (!is_elf(bytes) && !is_mach_o(bytes))
        return HL_PROGRAM_UNKNOWN;
    if (has_section(bytes, "__llvm_prf_cnts"))
        return hl_str_contains(bytes, HL_S("LLVM_PROFILE_FILE")) ? HL_PROGRAM_LLVM
                                                                 : HL_PROGRAM_NO_RUNTIME;
    if (has_section(bytes, "__llvm_prf_vnds"))
        return HL_PROGRAM_NO_COUNTERS;
    return has_libgcov(bytes) ? HL_PROGRAM_GCC : HL_PROGRAM_PLAIN;
}

static unsigned clang_major_in(hl_str comments)
{
    uint64_t major = 0;
    hl_parse_u64(hl_str_leading_digits(hl_str_after(comments, HL_S("clang version "))), &major);
    return (unsigned)major;
}

static bool has_relative_gcda(hl_str bytes)
{
    size_t end = hl_str_find(bytes, (hl_str){".gcda", sizeof ".gcda"});
    return end != HL_NOWHERE &&
           bytes.ptr[hl_str_find_last_byte(hl_str_slice(bytes, 0, end), 0) + 1] != '/';
}

bool hl_program_inspect(const char *path, hl_program *out, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    if (!hl_map_file(path, &bytes, err))
        return false;
    hl_str comments = {0};
    find_section(bytes, ".comment", &comments);
    bool is_rust = hl_str_contains(comments, HL_S("rustc version "));
    *out = (hl_program){instrumentation_of(bytes), is_rust ? 0 : clang_major_in(comments), is_rust};
    out->has_relative_gcda = out->instrumentation == HL_PROGRAM_GCC && has_relative_gcda(bytes);
    return true;
}

bool hl_program_require_instrumented(const char *path, hl_program *out, hl_error *err)
{
    if (!hl_program_inspect(path, out, err))
        return false;
    switch (out->instrumentation) {
    case HL_PROGRAM_PLAIN:
        return hl_fail(err, HL_ERR_INPUT, "%s is not instrumented; %s", path,
                       out->is_rust ? "add -Cprofile-generate to the rustflags in "
                                      ".cargo/config.toml or, if there are none, to RUSTFLAGS"
                                    : "compile and link it with -fprofile-generate");
    case HL_PROGRAM_NO_RUNTIME:
        return hl_fail(err, HL_ERR_INPUT,
                       "%s has counters but no code to write them; give -fprofile-generate to "
                       "the link too (LDFLAGS)",
                       path);
    case HL_PROGRAM_NO_COUNTERS:
        return hl_fail(err, HL_ERR_INPUT,
                       "%s was linked with -fprofile-generate but has no counters; give the flag "
                       "to the compiles too (CFLAGS), and rebuild from clean",
                       path);
    default:
        return true;
    }
}

bool hl_program_has_section(const char *path, const char *name)
{
    HL_AUTO(hl_mapped) bytes = hl_map_or_empty(path);
    return has_section(bytes, name);
}
