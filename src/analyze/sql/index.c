#include "analyze/sql/index.h"

#include <math.h>

#include "base/hash.h"
#include "base/sort.h"

HL_DEFINE_SORT(sort_entries, hl_sql_entry, a->key < b->key)

static int64_t key_of_real(double real)
{
    if (real >= 0x1p63)
        return INT64_MAX;
    return real > -0x1p63 ? (int64_t)floor(real) : INT64_MIN;
}

static int64_t key_of_text(hl_str text)
{
    hl_str number = hl_str_trim(text);
    hl_str digits = number;
    bool negative = hl_str_take(&digits, HL_S("-"));
    if (!negative)
        hl_str_take(&digits, HL_S("+"));
    uint64_t integer;
    if (hl_parse_u64(digits, &integer) && integer <= INT64_MAX)
        return negative ? -(int64_t)integer : (int64_t)integer;
    double real;
    if (digits.len && (hl_is_digit(digits.ptr[0]) || digits.ptr[0] == '.') &&
        hl_arg_to_real(&(hl_arg){HL_ARG_TEXT, .text = number}, &real))
        return key_of_real(real);
    return (int64_t)(hl_digest_of(text).low >> 1);
}

int64_t hl_sql_key(hl_sql_cell value)
{
    if (value.type == HL_SQL_TEXT)
        return key_of_text(value.text);
    return value.type == HL_SQL_REAL ? key_of_real(value.real) : value.integer;
}

hl_sql_index hl_sql_index_build(hl_sql_model *model, const hl_sql_table *table, int field)
{
    hl_sql_index index = {0};
    HL_RESERVE(index, 1);
    hl_sql_row row = {model};
    for (size_t item = 0, items = table->items(model); item < items; item++) {
        for (size_t parts = hl_sql_load(table, &row, item); row.part < parts; row.part++) {
            hl_sql_cell value = table->cell(&row, field);
            if (value.type != HL_SQL_NULL)
                HL_PUSH(index, (hl_sql_entry){hl_sql_key(value), item});
        }
    }
    hl_sql_row_free(&row);
    sort_entries(index.at, index.len);
    size_t kept = 0;
    for (size_t i = 0; i < index.len; i++)
        if (!kept || index.at[i].key != index.at[kept - 1].key ||
            index.at[i].item != index.at[kept - 1].item)
            index.at[kept++] = index.at[i];
    index.len = kept;
    return index;
}

size_t hl_sql_index_rank(const hl_sql_index *index, int64_t key, bool or_equal)
{
    return HL_COUNT_LEADING(i, index->len,
                            index->at[i].key < key || (or_equal && index->at[i].key == key));
}
