/* elf_symbols.h: an ELF file's symbol tables, with aliases settled as perf settles them. */
#ifndef HL_ELF_SYMBOLS_H
#define HL_ELF_SYMBOLS_H

#include "symbol/binary.h"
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

/* The address of the data of a Go program's functions, for the function below; 0 if not found. */
uint64_t hl_elf_go_function_data(Elf *elf);
/* As hl_binary_describe, for a Go program that has no DWARF. */
bool hl_elf_go_describe(Elf *elf, uint64_t function_data, uint64_t address, hl_detail detail,
                        hl_places *out);

#endif
