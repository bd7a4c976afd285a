#include "symbol/symbol_table.h"

#include "base/sort.h"

HL_DEFINE_SORT(sort_symbols, hl_symbol, a->start < b->start)

void hl_symbol_table_sort(hl_symbol_table *table)
{
    sort_symbols(table->at, table->len);
    uint64_t max_end = 0;
    for (size_t i = 0, next = 0; i < table->len; i++) {
        hl_symbol *symbol = &table->at[i];
        while (next < table->len && table->at[next].start <= symbol->start)
            next++;
        if (symbol->open_ended && next < table->len)
            symbol->end = HL_MIN(symbol->end, table->at[next].start);
        max_end = HL_MAX(max_end, symbol->end);
        symbol->max_end = max_end;
    }
}

const hl_symbol *hl_symbol_table_next(const hl_symbol_table *table, uint64_t address,
                                      const hl_symbol *previous)
{
    size_t after = previous ? (size_t)(previous - table->at)
                            : HL_COUNT_LEADING(i, table->len, table->at[i].start <= address);
    for (; after && table->at[after - 1].max_end > address; after--)
        if (table->at[after - 1].end > address)
            return &table->at[after - 1];
    return NULL;
}

const hl_symbol *hl_symbol_table_find(const hl_symbol_table *table, uint64_t address,
                                      hl_symbol_choice *is_better)
{
    const hl_symbol *best = NULL;
    for (const hl_symbol *one = NULL; (one = hl_symbol_table_next(table, address, one));)
        if (!best || !is_better(best, one))
            best = one;
    return best;
}

bool hl_symbol_outranks(const hl_symbol *a, const hl_symbol *b)
{
    return a->rank > b->rank;
}
