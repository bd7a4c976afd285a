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

typedef struct {
    hl_sql_cell value;
    uint32_t id, count;
} item_class;

/* As SQLite's BINARY collation has it, with NULL first. */
static int compare_values(hl_sql_cell a, hl_sql_cell b)
{
    if (a.type != HL_SQL_TEXT || b.type != HL_SQL_TEXT)
        return HL_COMPARE(a.type, b.type);
    return hl_str_compare(a.text, b.text);
}

HL_DEFINE_SORT(sort_classes, item_class, compare_values(a->value, b->value) < 0)

hl_sql_grouping hl_sql_grouping_build(hl_sql_model *model, const hl_sql_table *table, int field)
{
    size_t items = table->items(model);
    hl_sql_grouping out = {hl_realloc(NULL, items, sizeof *out.items)};
    uint32_t *class_of = hl_realloc(NULL, items, sizeof *class_of);
    size_t bound;
    table->classify(model, field, class_of, &bound);
    /* For each class: first its place in `classes`, and then its group. */
    uint32_t *places = hl_alloc_ids(bound);
    HL_VEC(item_class) classes = {0};
    hl_sql_row row = {model};
    for (size_t item = 0; item < items; item++) {
        uint32_t *place = &places[class_of[item]];
        if (*place == HL_NONE) {
            hl_sql_load(table, &row, item);
            hl_sql_cell value = table->cell(&row, field);
            if (value.type == HL_SQL_TEXT)
                value.text = hl_str_copy(&out.texts, value.text);
            *place = (uint32_t)classes.len;
            HL_PUSH(classes, (item_class){value, class_of[item]});
        }
        classes.at[*place].count++;
    }
    hl_sql_row_free(&row);

    /* Each group's `end` starts where its items do, and moves on as they are placed. */
    sort_classes(classes.at, classes.len);
    HL_RESERVE(out.groups, classes.len);
    for (size_t i = 0, before = 0; i < classes.len; before += classes.at[i++].count) {
        if (i == 0 || compare_values(classes.at[i - 1].value, classes.at[i].value) != 0)
            HL_PUSH(out.groups, (hl_sql_group){classes.at[i].value, before});
        places[classes.at[i].id] = (uint32_t)out.groups.len - 1;
    }
    for (size_t item = 0; item < items; item++)
        out.items[out.groups.at[places[class_of[item]]].end++] = (uint32_t)item;
    free(classes.at);
    free(places);
    free(class_of);
    return out;
}

void hl_sql_grouping_free(hl_sql_grouping *grouping)
{
    free(grouping->items);
    free(grouping->groups.at);
    hl_arena_free(&grouping->texts);
}
