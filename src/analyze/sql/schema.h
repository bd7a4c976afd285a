/* schema.h: the SQL tables, as declarations and functions that read cells from a model. Queries,
 * the SQLite export and `sql --tables` all come from these. docs/reference/sql.md promises the
 * names. */
#ifndef HL_SQL_SCHEMA_H
#define HL_SQL_SCHEMA_H

#include "analyze/sql/model.h"

/* A cell is never ANY, and a column never NULL. */
typedef enum { HL_SQL_NULL, HL_SQL_INTEGER, HL_SQL_REAL, HL_SQL_TEXT, HL_SQL_ANY } hl_sql_type;

typedef struct {
    hl_sql_type type;
    union {
        int64_t integer;
        double real;
        hl_str text;
    };
} hl_sql_cell;

#define HL_SQL_NOTHING ((hl_sql_cell){HL_SQL_NULL})

static inline hl_sql_cell hl_sql_integer(int64_t integer)
{
    return (hl_sql_cell){HL_SQL_INTEGER, .integer = integer};
}

static inline hl_sql_cell hl_sql_real(double real)
{
    return (hl_sql_cell){HL_SQL_REAL, .real = real};
}

static inline hl_sql_cell hl_sql_text(hl_str text)
{
    return (hl_sql_cell){HL_SQL_TEXT, .text = text.len ? text : HL_S("")};
}

static inline hl_sql_cell hl_sql_text_or_null(hl_str text)
{
    return text.len ? hl_sql_text(text) : HL_SQL_NOTHING;
}

static inline hl_sql_cell hl_sql_id(int64_t id, int64_t absent)
{
    return id == absent ? HL_SQL_NOTHING : hl_sql_integer(id);
}

static inline hl_sql_cell hl_sql_weight(hl_fixed weight)
{
    hl_fixed whole = weight / HL_FIXED_ONE;
    return whole * HL_FIXED_ONE == weight && whole <= INT64_MAX
               ? hl_sql_integer((int64_t)whole)
               : hl_sql_real(hl_fixed_to_double(weight));
}

/* How many rows share a value, which guides the order of joins and the export's indexes. */
typedef enum {
    HL_SQL_MANY,
    HL_SQL_FEW,  /* A reference to another row. */
    HL_SQL_ITEM, /* The item's own id: its number plus the table's `first_id`. */
} hl_sql_sharing;

typedef struct {
    const char *name; /* Null ends a list. */
    hl_sql_type type;
    int field; /* Tells the table's `cell` which column it is. */
    const char *meaning;
    hl_sql_sharing sharing;
} hl_sql_column;

/* One of the several rows of an item. */
typedef struct {
    size_t key_end; /* In the row's `keys`, where its key follows that of the part before. */
    hl_arg arg;
    uint32_t node;
} hl_sql_part;

/* A place in a table. Set `model`, and the rest to zero. */
typedef struct {
    hl_sql_model *model;
    size_t item, part;
    hl_sql_span span; /* Of the item, if it is one. */
    HL_VEC(hl_sql_part) parts;
    hl_buf keys, text;
} hl_sql_row;

void hl_sql_row_free(hl_sql_row *row);

typedef enum {
    HL_SQL_OF_TRACE = 1 << 0,
    HL_SQL_OF_PROFILE = 1 << 1,
    HL_SQL_OF_RUNS = 1 << 2,
} hl_sql_kind;

/* As the JSON key `kind` spells it. */
static inline const char *hl_sql_kind_name(hl_sql_kind kind)
{
    if (kind == HL_SQL_OF_RUNS)
        return "runs";
    return kind == HL_SQL_OF_TRACE ? "trace" : "profile";
}

/* The parts of a trace that a reader keeps only when asked. */
enum { HL_SQL_USES_ARGS = 1 << 0, HL_SQL_USES_MARKS = 1 << 1, HL_SQL_USES_FLOWS = 1 << 2 };

/* A table is a numbered run of the model's items, each of which yields some rows: a span is one
 * row of `spans`, and any number of `args`. */
typedef struct {
    const char *name; /* Null ends a list. */
    hl_sql_kind kind;
    const char *meaning;
    const hl_sql_column *columns;
    size_t (*items)(const hl_sql_model *model);
    /* Gets `row->item` ready, and returns its number of rows. Null if that is always 1. */
    size_t (*load)(hl_sql_row *row);
    /* Text is valid until the row is next used. */
    hl_sql_cell (*cell)(hl_sql_row *row, int field);
    size_t (*first_id)(const hl_sql_model *model); /* Null for 0. */
    unsigned uses;  /* A column called `args` adds HL_SQL_USES_ARGS. */
    bool rows_vary; /* The rows of one item can differ in an INTEGER column. */
    /* Optional, where each item is one row. Says whether the field's cells fall into classes, so
     * that those of one class are equal. Unless `classes` is null, it sets each item's, and `count`
     * to a bound on them. */
    bool (*classify)(const hl_sql_model *model, int field, uint32_t *classes, size_t *count);
    /* With it: starts fetching the memory that the row's later item will need. */
    void (*prefetch)(const hl_sql_model *model, size_t item, hl_sql_span *place);
} hl_sql_table;

extern const hl_sql_table hl_sql_trace_tables[];
extern const hl_sql_table hl_sql_profile_tables[];
extern const hl_sql_table hl_sql_call_tables[];
extern const hl_sql_table hl_sql_run_tables[];

/* Table `index` of all those of the `kinds`, or null past the last. */
const hl_sql_table *hl_sql_table_at(unsigned kinds, size_t index);

static inline hl_sql_kind hl_sql_kind_of(const hl_capture *capture)
{
    if (hl_capture_is_runs(capture))
        return HL_SQL_OF_RUNS;
    return capture->trace ? HL_SQL_OF_TRACE : HL_SQL_OF_PROFILE;
}

/* Moves to the item's first row, and returns how many it has. */
static inline size_t hl_sql_load(const hl_sql_table *table, hl_sql_row *row, size_t item)
{
    row->item = item;
    row->part = 0;
    return table->load ? table->load(row) : 1;
}

/* Empty for HL_SQL_ANY, since a column without a type leaves its values as they are. */
const char *hl_sql_type_name(hl_sql_type type);

/* Whether the column's values are unique. */
static inline bool hl_sql_is_key(const hl_sql_column *column)
{
    return column->sharing == HL_SQL_ITEM && strcmp(column->name, "id") == 0;
}

/* Appends the CREATE TABLE statement. A `stored` table gets its primary key. */
void hl_sql_declare(const hl_sql_table *table, bool stored, hl_buf *out);

#endif
