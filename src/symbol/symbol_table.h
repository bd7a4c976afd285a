/* symbol_table.h: names for ranges of addresses, which may overlap. All zero is empty. */
#ifndef HL_SYMBOL_TABLE_H
#define HL_SYMBOL_TABLE_H

#include "base/base.h"

typedef struct {
    uint64_t start, end;
    uint64_t max_end; /* The furthest end up to here, set by hl_symbol_table_sort. */
    const char *name; /* Not owned. */
    uint32_t rank;    /* For the table's owner to choose by. */
    bool open_ended;  /* It has no size, so it ends where the next starts, or at `end`. */
} hl_symbol;

typedef HL_VEC(hl_symbol) hl_symbol_table;

/* Call it after the last symbol is pushed. */
void hl_symbol_table_sort(hl_symbol_table *table);

/* Walks the symbols that cover the address, from null to null. */
const hl_symbol *hl_symbol_table_next(const hl_symbol_table *table, uint64_t address,
                                      const hl_symbol *previous);

/* Whether `a` is the better name for an address that both cover. */
typedef bool hl_symbol_choice(const hl_symbol *a, const hl_symbol *b);

/* The best symbol that covers the address, or null. Of equals it is the one pushed first. */
const hl_symbol *hl_symbol_table_find(const hl_symbol_table *table, uint64_t address,
                                      hl_symbol_choice *is_better);

/* The choice of the highest rank. */
hl_symbol_choice hl_symbol_outranks;

#endif
