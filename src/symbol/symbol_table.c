#include "symbol/symbol_table.h"

#include "base/sort.h"

#define HL_SORT_NAME sort_symbols
#define HL_SORT_TYPE hl_symbol
#define HL_SORT_BEFORE(a, b) ((a)->start < (b)->start)
#include "base/sort_template.h"

void hl_symbol_table_sort(hl_symbol_table *table)
{
    sort_symbols(table->at, table->len);
    uint64_t reach = 0;
    for (size_t i = 0, next = 0; i < table->len; i++) {
        hl_symbol *symbol = &table->at[i];
        while (next < table->len && table->at[next].start <= symbol->start)
            next++;
        if (symbol->open_ended && next < table->len)
            symbol->end = HL_MIN(symbol->end, table->at[next].start);
        reach = HL_MAX(reach, symbol->end);
        symbol->reach = reach;
    }
}

const hl_symbol *hl_symbol_table_find(const hl_symbol_table *table, uint64_t address,
                                      hl_symbol_choice *is_better)
{
    size_t after = HL_COUNT_LEADING(i, table->len, table->at[i].start <= address);
    const hl_symbol *best = NULL;
    for (; after && table->at[after - 1].reach > address; after--) {
        const hl_symbol *symbol = &table->at[after - 1];
        if (symbol->end > address && (!best || !is_better(best, symbol)))
            best = symbol;
    }
    return best;
}

bool hl_symbol_outranks(const hl_symbol *a, const hl_symbol *b)
{
    return a->rank > b->rank;
}
