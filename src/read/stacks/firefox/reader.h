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

bool hl_fx_pick_members(hl_str object, hl_fx_members *out);

/* Gecko's raw format has these too, from here to hl_fx_add_cpu. */
/* HL_FX_MEMBERS for any other key. */
size_t hl_fx_member_called(hl_str key);
int64_t hl_fx_id_of(hl_json_profile *file, hl_str value);
uint32_t hl_fx_labels_of(hl_json_profile *file, const hl_fx_members *thread);
int64_t hl_fx_ns_of(hl_fixed ms);

typedef struct {
    int ns;         /* In one unit of "threadCPUDelta"; 0 if that is not a time. */
    bool is_cycles; /* As Firefox counts on Windows. */
} hl_fx_cpu_unit;

/* Also notes when the recording started. */
hl_fx_cpu_unit hl_fx_read_meta(hl_json_profile *file, hl_str meta);
/* `ns` counts from the first sample, and is negative if the sample has no time. */
bool hl_fx_add(const hl_json_profile *file, hl_row row, int64_t ns, hl_error *err);
/* Adds the CPU that a sample's thread has `used` since its previous sample, if any. */
bool hl_fx_add_cpu(const hl_json_profile *file, hl_row row, int64_t ns, hl_fixed used,
                   hl_fx_cpu_unit unit, hl_error *err);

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
