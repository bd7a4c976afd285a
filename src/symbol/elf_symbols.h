/* elf_symbols.h: an ELF file's symbol tables, with aliases settled as perf settles them. */
#ifndef HL_ELF_SYMBOLS_H
#define HL_ELF_SYMBOLS_H

#include "symbol/cfi.h"
#include "symbol/elfutils.h"
#include "symbol/symbol_table.h"

/* `debug_file` may be null. The names lie in the two files and in the arena. */
void hl_elf_read_symbols(Elf *elf, Elf *debug_file, hl_arena *arena, hl_symbol_table *out);

/* Null if no symbol covers the address. */
const hl_symbol *hl_elf_symbol_at(const hl_symbol_table *table, uint64_t address);

/* As hl_binary_export. */
uint64_t hl_elf_export(Elf *elf, const char *name);

/* A part of reading: adds the functions that a Go program lists for itself. */
void hl_elf_read_go_symbols(Elf *elf, hl_symbol_table *out);

/* The rule for an address in a Go program that has no .debug_frame, or null. Frame pointers alone
 * would miss the caller of a function that needs no frame. */
const hl_cfi_rule *hl_elf_go_rule(Elf *elf, hl_cpu cpu, uint64_t address, hl_arena *arena);

#endif
