/* cfi_read.h: rules from libdw's reading of .eh_frame and .debug_frame. */
#ifndef HL_CFI_READ_H
#define HL_CFI_READ_H

#include "symbol/cfi.h"
#include "symbol/elfutils.h"

/* Null if `table` is, or has no rule for the address that can be followed. */
hl_cfi_rule *hl_cfi_read(Dwarf_CFI *table, hl_cpu cpu, uint64_t address, hl_arena *arena);

#endif
