/* program_state.h: what a suite's launch ran, so that it is not reused once the program changes.
 *
 * A state is a set of *marks*, each a digest of one thing: a file or variable that the command
 * names, the code in the folders around it, or the uncommitted changes of the suite's repository. A
 * launch records the marks that it did not itself change, and is current while all still hold. */
#ifndef HL_PROGRAM_STATE_H
#define HL_PROGRAM_STATE_H

#include "base/map.h"
#include "measure/suite.h"

/* The member of a record that holds the marks, in hexadecimal with blanks between. */
#define HL_PROGRAM_KEY "program"

/* Takes states, and reads a file again only if it has changed. Set the first four. */
typedef struct {
    const char *suite_file, *output; /* From hl_path_absolute. Neither is part of the program. */
    uint64_t uncommitted;            /* A mark, or 0 outside a repository. */
    /* Leave out variables and the programs on PATH, which differ between a cluster's nodes. */
    bool shared_files_only;

    hl_map known; /* By path and hl_file_state: an index into `digests`. */
    HL_VEC(uint64_t) digests;
} hl_program_surveyor;

typedef struct {
    uint64_t mark;
    uint64_t written; /* Changes when its files are written to, even with the same bytes. */
} hl_program_mark;

typedef struct {
    HL_VEC(hl_program_mark) marks;
    int64_t newest_ns; /* When the last of its files was changed. */
} hl_program_state;

void hl_program_surveyor_free(hl_program_surveyor *surveyor);

/* `settings` come from hl_suite_settings. */
hl_program_state hl_program_state_of(hl_program_surveyor *surveyor,
                                     const hl_suite_section *settings);
void hl_program_state_free(hl_program_state *state);

/* Appends the marks of `before` that a launch left untouched, as `after` shows. */
void hl_program_state_write(const hl_program_state *before, const hl_program_state *after,
                            hl_buf *out);
/* Whether the state has every mark of the launch record `line`. */
bool hl_program_state_fits(const hl_program_state *state, hl_str line);
/* For a merge, which may run where the program is not built: whether the launch `line`, saved at
 * `saved_ns`, surely ran an earlier program. All its files must be here, and one must be newer. */
bool hl_program_state_outdates(const hl_program_state *state, hl_str line, int64_t saved_ns);

#endif
