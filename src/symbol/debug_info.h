/* debug_info.h: source lines and inlined functions from DWARF. A compilation unit is indexed when
 * an address first falls in it. */
#ifndef HL_DEBUG_INFO_H
#define HL_DEBUG_INFO_H

#include "symbol/binary.h"
#include "symbol/elfutils.h"

typedef struct hl_debug_info hl_debug_info;

/* `dwarf` must outlive the result. */
hl_debug_info *hl_debug_info_new(Dwarf *dwarf);
/* Null passes. */
void hl_debug_info_free(hl_debug_info *info);

/* As hl_binary_describe. `symbol` is what the symbol table calls the address, or null. */
bool hl_debug_info_describe(hl_debug_info *info, uint64_t address, const char *symbol,
                            hl_detail detail, hl_places *out);

#endif
