/* index.h: finds the items that may have a value in a column. SQLite makes no index of its own on
 * a virtual table, so without these every join would be quadratic. */
#ifndef HL_SQL_INDEX_H
#define HL_SQL_INDEX_H

#include "analyze/sql/schema.h"

typedef struct {
    int64_t key;
    size_t item;
} hl_sql_entry;

/* By key, then item. */
typedef HL_VEC(hl_sql_entry) hl_sql_index;

/* Values that SQLite may find equal, as it can 5, 5.0 and '5', have one key, and the keys of
 * numbers are in their order. Others can share a key too, so the caller must still compare. */
int64_t hl_sql_key(hl_sql_cell value);

/* Leaves out NULL, which equals nothing. `at` is never null, and the caller frees it. */
hl_sql_index hl_sql_index_build(hl_sql_model *model, const hl_sql_table *table, int field);

/* How many entries have a key below `key`, or with `or_equal` not above it. */
size_t hl_sql_index_rank(const hl_sql_index *index, int64_t key, bool or_equal);

/* A table's items in the order of a text column, for GROUP BY and ORDER BY. SQLite would copy and
 * sort every row, where this sorts only the distinct values. */
typedef struct {
    hl_sql_cell value; /* Text ends in a NUL, and lasts as long as the grouping. */
    size_t end;        /* In `items`. */
} hl_sql_group;

typedef struct {
    uint32_t *items; /* Those of one value keep their order. */
    HL_VEC(hl_sql_group) groups;
    hl_arena texts;
} hl_sql_grouping;

/* The table must `classify` the field, and have fewer than HL_NONE items. */
hl_sql_grouping hl_sql_grouping_build(hl_sql_model *model, const hl_sql_table *table, int field);
void hl_sql_grouping_free(hl_sql_grouping *grouping);

#endif
