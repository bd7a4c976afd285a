/* gecko_stacks.h: the tables of one thread of a raw Gecko profile. A table has a "schema", which
 * numbers its columns, and "data", a list of rows that may each stop short. */
#ifndef HL_GECKO_STACKS_H
#define HL_GECKO_STACKS_H

#include "read/stacks/firefox/libraries.h"

enum { HL_GECKO_COLUMNS = 3 };

/* for (hl_gecko_rows at = hl_gecko_rows_of(table, columns); hl_gecko_rows_next(&at);) */
typedef struct {
    hl_json_walk walk;
    int64_t places[HL_GECKO_COLUMNS];
    hl_str cells[HL_GECKO_COLUMNS]; /* Empty where the row or the table has none. */
} hl_gecko_rows;

hl_gecko_rows hl_gecko_rows_of(hl_str table, const char *const columns[HL_GECKO_COLUMNS]);
bool hl_gecko_rows_next(hl_gecko_rows *rows);

/* Where a process has a library. */
typedef struct {
    uint64_t start, end, offset;
    uint32_t library;
} hl_gecko_mapping;

typedef struct {
    uint32_t location, line;
    /* Its frames in `frames`, as a caller and as the innermost. `end` is 0 until they are named. */
    struct {
        uint32_t first, end;
    } named[2];
} hl_gecko_frame;

typedef struct {
    uint32_t frame;
    uint32_t caller; /* The profile's stack, or HL_NONE until that is needed. */
    uint32_t prefix; /* The row of that stack, or HL_NONE. */
} hl_gecko_stack;

/* All zero but `libraries` is empty. */
typedef struct {
    hl_fx_libraries libraries;
    HL_VEC(hl_gecko_mapping) mappings; /* Of the process in hand. */
    HL_VEC(hl_gecko_frame) frame_rows;
    HL_VEC(hl_gecko_stack) stack_rows;
    hl_ids frames, path;
} hl_gecko_tables;

void hl_gecko_tables_free(hl_gecko_tables *tables);

/* Each replaces what the tables had of the previous process, or thread. */
void hl_gecko_read_libraries(hl_gecko_tables *tables, hl_str list);
bool hl_gecko_read_stacks(hl_gecko_tables *tables, hl_str strings, hl_str frames, hl_str stacks,
                          hl_error *err);

/* The profile's stack for a sample of this row, which exists. */
uint32_t hl_gecko_stack_of(hl_gecko_tables *tables, uint32_t row);

#endif
