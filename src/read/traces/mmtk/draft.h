/* draft.h: an event's arguments while records are still adding to them.
 *
 * Keys stand in the order of their first use. Using one again replaces its value, except that a
 * list grows. Keys given as C strings must be literals. */
#ifndef HL_MMTK_DRAFT_H
#define HL_MMTK_DRAFT_H

#include "model/trace/build.h"

/* Holds any sum or difference of two fields. */
__extension__ typedef __int128 hl_mmtk_number;

typedef struct {
    uint32_t key;
    size_t start, end;   /* In `bytes`. */
    size_t items;        /* Where a list's items start; 0 for other values. */
    uint32_t more, last; /* Later entries whose items join this list. */
    bool repeat;
} hl_mmtk_entry;

/* All zero but for `trace` is empty. */
typedef struct {
    hl_trace *trace;
    hl_buf bytes, merged;
    HL_VEC(hl_mmtk_entry) entries; /* Of the outermost object. */
    size_t depth;
    hl_map literal_keys;
    hl_ids entry_of_key;
} hl_mmtk_draft;

void hl_draft_number(hl_mmtk_draft *draft, const char *key, hl_mmtk_number value);
void hl_draft_bool(hl_mmtk_draft *draft, const char *key, bool value);
void hl_draft_text(hl_mmtk_draft *draft, const char *key, const char *text);
/* A binding's field, under "a0", "a1"...: a number if it is an integer, else text. */
void hl_draft_field(hl_mmtk_draft *draft, size_t index, hl_str field);

void hl_draft_open_object(hl_mmtk_draft *draft, const char *key);
void hl_draft_close_object(hl_mmtk_draft *draft);
/* An object that is appended to the list whose key is the trace's string `key`. */
void hl_draft_open_item(hl_mmtk_draft *draft, uint32_t key);
void hl_draft_close_item(hl_mmtk_draft *draft);
uint32_t hl_draft_key(hl_mmtk_draft *draft, const char *key);

/* The packed list, valid until the draft is next used. The draft is then empty again. */
hl_str hl_draft_finish(hl_mmtk_draft *draft);
void hl_draft_free(hl_mmtk_draft *draft);

#endif
