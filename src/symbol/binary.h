/* binary.h: what an ELF program or library says about its code: names, lines and frame layouts.
 *
 * Code is addressed by its offset in the file, which is the same wherever the file was mapped.
 * Each part of the file is read when first asked for. A binary serves one thread at a time. */
#ifndef HL_BINARY_H
#define HL_BINARY_H

#include <sys/stat.h>

#include "symbol/cfi.h"

typedef struct hl_binary hl_binary;

/* Why no binary can be opened on this system, with the cure; null if they can. */
const char *hl_binaries_unreadable(void);

/* Null unless it is an ELF file. The binary holds no descriptor, and survives the file's removal.
 * If the file is truncated or overwritten, it gives no more names or rules. */
hl_binary *hl_binary_open(const char *path);
/* The library that this kernel maps into every process, or null. */
hl_binary *hl_binary_open_vdso(void);
/* Null passes. */
void hl_binary_close(hl_binary *binary);

typedef struct {
    struct stat status;     /* Of the file when it was opened. */
    hl_str build_id;        /* Raw bytes; empty if it has none. */
    uint64_t base;          /* The address that its first segment is linked for. */
    bool has_debug_info;    /* In itself, or in a debug file that it uses. */
    const char *debug_link; /* The name that it gives for its separate debug file, or null. */
    size_t loaded_bytes;    /* Roughly how much memory its unwinding rules take so far. */
} hl_binary_facts;

const hl_binary_facts *hl_binary_about(const hl_binary *binary);

/* Gives back the `loaded_bytes`. Rules that were returned stay valid, but the texts of places do
 * not. */
void hl_binary_unload(hl_binary *binary);

/* Whether its file, or its debug file, was cut short or has other headers than when it was opened.
 */
bool hl_binary_has_changed(const hl_binary *binary);

/* Takes symbols and DWARF from the file at `path`, if its build id or checksum fits. */
bool hl_binary_use_debug_file(hl_binary *binary, const char *path);

/* The offset of what is linked for `address`, if the file holds that. */
bool hl_binary_offset_of(const hl_binary *binary, uint64_t address, uint64_t *offset);

/* The address that an exported function or variable is linked for; 0 if it defines none such. */
uint64_t hl_binary_export(hl_binary *binary, const char *name);

/* A function that is active at an address. The texts last as long as the binary. */
typedef struct {
    const char *name; /* Mangled. */
    const char *file; /* Or null. */
    uint32_t line, start_line;
} hl_place;

typedef HL_VEC(hl_place) hl_places;

typedef struct {
    bool lines;
    bool inlined;
    /* Name the outermost function as DWARF does, as perf does when it shows inlined frames, and not
     * by its symbol: `__GI___libc_malloc` for `malloc`. */
    bool dwarf_names;
} hl_detail;

/* Appends the functions at `offset`, outermost first; all after the first are inlined. Says whether
 * there were any. */
bool hl_binary_describe(hl_binary *binary, uint64_t offset, hl_detail detail, hl_places *out);

/* The code of a symbol. It lasts until the binary is unloaded. */
typedef struct {
    const char *name; /* Mangled. */
    uint64_t offset, address;
    hl_str bytes;
    hl_cpu cpu;
} hl_symbol_code;

/* False if no symbol holds `offset`. */
bool hl_binary_code_at(hl_binary *binary, uint64_t offset, hl_symbol_code *out);

/* Whether an assembler's label, which has no size, stands at `offset`. */
bool hl_binary_has_label(hl_binary *binary, uint64_t offset);

/* How to get from the frame at `offset` to its caller's, or null. It lasts as long as the binary,
 * and is worth keeping: each call makes a new one. */
const hl_cfi_rule *hl_binary_rule(hl_binary *binary, uint64_t offset);

#endif
