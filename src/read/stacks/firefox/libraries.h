/* libraries.h: names for the addresses in a Firefox profile. samply saves addresses, and names them
 * only when it serves the profile to a browser. */
#ifndef HL_FIREFOX_LIBRARIES_H
#define HL_FIREFOX_LIBRARIES_H

#include "read/stacks/json_profile.h"
#include "symbol/binary.h"

typedef struct {
    uint32_t path, name; /* In the profile. */
    hl_str code_id, breakpad_id;
    bool sought, rebuilt;
    hl_binary *binary;  /* Or null. */
    hl_map saved_names; /* By address, from samply's file of symbols. */
    size_t unnamed;     /* Addresses that were left without a name for want of both. */
} hl_fx_library;

typedef struct {
    hl_json_profile *file;
    HL_VEC(hl_fx_library) all;
    bool sought_saved_names;
    hl_buf name;
    hl_places places;
} hl_fx_libraries;

/* From an entry of "libs". */
hl_fx_library hl_fx_library_of(hl_json_profile *file, hl_str object);

/* `list` is the profile's "libs". */
void hl_fx_libraries_init(hl_fx_libraries *libraries, hl_json_profile *file, hl_str list);
void hl_fx_libraries_free(hl_fx_libraries *libraries);

/* Appends the ids of the frames that one of the file's stands for, outermost first. `library` and
 * `address` are negative if it has none. */
void hl_fx_name_frame(hl_fx_libraries *libraries, int64_t library, int64_t address, hl_frame frame,
                      hl_ids *out);

/* Tells of the libraries whose addresses got no names. */
void hl_fx_libraries_report(const hl_fx_libraries *libraries, const char *cure);

#endif
