/* gecko_stacks.h: the tables of one thread of a raw Gecko profile. A table has a "schema", which
 * numbers its columns, and "data", a list of rows that may each stop short. */
#ifndef HL_GECKO_STACKS_H
#define HL_GECKO_STACKS_H

#include "read/stacks/firefox/libraries.h"

enum { HL_GECKO_COLUMNS = 3 };

/* Gets the wanted cells of a row. They are empty where the row or the table has none. */
typedef void hl_gecko_row_fn(void *context, hl_str row, const hl_str cells[HL_GECKO_COLUMNS]);

/* Reads the table that is due. False if it has no schema. */
bool hl_gecko_read_table(hl_json_stream *stream, const char *const columns[HL_GECKO_COLUMNS],
                         hl_gecko_row_fn *take, void *context);

/* Where a process has a library. */
typedef struct {
    uint64_t start, end, offset;
    uint32_t library;
} hl_gecko_mapping;

typedef struct {
    uint32_t location; /* An index of the thread's strings. */
    uint32_t line;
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

/* All zero is empty. */
typedef struct {
    hl_ids strings; /* Their ids in the profile. */
    HL_VEC(hl_gecko_frame) frame_rows;
    HL_VEC(hl_gecko_stack) stack_rows;
} hl_gecko_tables;

/* Reads the thread's member that is due, if it is one of the tables. */
void hl_gecko_read_member(hl_gecko_tables *tables, hl_json_profile *file,
                          const hl_json_level *thread);
/* Once all are read: what is wrong with their references to each other, or null. */
const char *hl_gecko_tables_fault(const hl_gecko_tables *tables);
void hl_gecko_tables_free(hl_gecko_tables *tables);

/* Turns the tables into the profile's stacks. All zero but `libraries` is empty. */
typedef struct {
    hl_fx_libraries libraries;
    HL_VEC(hl_gecko_mapping) mappings; /* Of the process in hand. */
    hl_ids frames, path;
} hl_gecko_namer;

void hl_gecko_namer_free(hl_gecko_namer *namer);

/* Replaces the mappings. `list` is a process's "libs", and must outlive the namer. */
void hl_gecko_read_libraries(hl_gecko_namer *namer, hl_str list);

/* The profile's stack for a sample of this row, which exists. */
uint32_t hl_gecko_stack_of(hl_gecko_namer *namer, hl_gecko_tables *tables, uint32_t row);

#endif
