/* builder.h: what the readers of a history's three syntaxes share. */
#ifndef HL_HISTORY_BUILDER_H
#define HL_HISTORY_BUILDER_H

#include "model/runs/history.h"
#include "model/runs/runs.h"
#include "read/damage.h"

typedef enum {
    HL_COLUMN_VALUE,
    HL_COLUMN_COMMIT,
    HL_COLUMN_DATE,
    HL_COLUMN_NAME,
    HL_COLUMN_UNIT,
    HL_COLUMN_INDEX
} hl_column_role;
hl_column_role hl_role_of_column(hl_str name);

/* One field of a table's row. */
typedef struct {
    hl_str name, text;
    hl_column_role role;
    double number; /* NaN unless `text` is one; infinite where it should have been one. */
    hl_str unit;   /* If the cell's column states one. */
} hl_history_cell;

typedef struct {
    hl_runs *runs;
    hl_str text;  /* The whole file. */
    hl_str title; /* For a series that has no name. */
    const char *file;
    const hl_observer *observer;
    hl_damage damage;
    hl_map metric_ids;
    /* For each scope of a history's own lines, the place in `line_ids` of its benchmark's name,
     * which the metrics of its figures follow. */
    hl_map line_scopes;
    hl_ids line_ids;
    hl_history_entry last_entry;
    HL_VEC(hl_history_cell) cells;
    bool knows_time, time_is_date; /* Of a column called "time". */
    hl_arena scratch;
    hl_buf name;
} hl_history_builder;

/* Finds or makes the metric of a table's column, or of an array. */
uint32_t hl_history_column_metric(hl_history_builder *builder, hl_str name, hl_str unit);

/* Adds the builder's `cells` as a row, and empties them. False if none is a value or a gap. */
bool hl_history_add_row(hl_history_builder *builder);
void hl_history_add_entry(hl_history_builder *builder, const hl_history_entry *entry);

bool hl_history_read_csv(hl_history_builder *builder, hl_error *err);
bool hl_history_read_json(hl_history_builder *builder, hl_error *err);

#endif
