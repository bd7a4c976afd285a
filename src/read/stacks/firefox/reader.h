/* reader.h: what the parts of the reader of the Firefox Profiler's processed format share.
 *
 * A table is an object of columns, and rows refer to other tables by index. Over the format's
 * versions the tables have moved, one after another, from each thread to the object "shared". */
#ifndef HL_FIREFOX_READER_H
#define HL_FIREFOX_READER_H

#include "read/stacks/firefox/libraries.h"
#include "read/stacks/json_profile.h"

/* The members of a thread, or of "shared". */
enum {
    HL_FX_STRINGS,
    HL_FX_STACKS,
    HL_FX_FRAMES,
    HL_FX_FUNCTIONS,
    HL_FX_RESOURCES,
    HL_FX_SOURCES,
    HL_FX_SAMPLES,
    HL_FX_NAME,
    HL_FX_PROCESS_NAME,
    HL_FX_PID,
    HL_FX_TID,
    HL_FX_MARKERS,
    HL_FX_JS_ALLOCATIONS,
    HL_FX_NATIVE_ALLOCATIONS,
    HL_FX_MEMBERS,
};

typedef struct {
    hl_str at[HL_FX_MEMBERS];
} hl_fx_members;

typedef struct {
    hl_json_profile *file;
    hl_fx_libraries libraries;
    hl_fx_members shared;
    hl_ids shared_strings; /* Their ids in the profile. */
    hl_ids stacks;         /* For each row of the current table of stacks, the profile's. */
} hl_fx_reader;

/* Replaces the reader's `stacks` with those of the tables in `owner`. */
bool hl_fx_read_stacks(hl_fx_reader *reader, const hl_fx_members *owner, hl_error *err);

#endif
