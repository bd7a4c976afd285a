/* confine.h: keeping the programs that hotlap starts from writing where they should not.
 *
 * It guards against a build's mistakes, not against an attacker: reading, the network and requests
 * to servers that run outside are all left alone. */
#ifndef HL_CONFINE_H
#define HL_CONFINE_H

#include "exec/write_rules.h"

typedef enum {
    HL_CONFINE_NONE,
    HL_CONFINE_LANDLOCK, /* Linux 5.13. A write elsewhere fails with EACCES. */
    HL_CONFINE_MOUNTS,   /* A mount namespace; Linux 5.12. A write elsewhere fails with EROFS. */
} hl_confine_method;

const char *hl_confine_method_name(hl_confine_method method);

/* The best method that this system lets this user have, found by trying. */
hl_confine_method hl_confine_best_method(void);

/* All that it points to must outlive the confinement. */
typedef struct {
    hl_confine_method method;
    const hl_write_rules *rules;

    /* The rest is optional, and only for HL_CONFINE_MOUNTS. Programs see the folder MIRROR/a/b in
     * the place of each /a/b in `replaced`, of which none holds another. */
    const char *mirror;
    const char *const *replaced;
    size_t replaced_count;
    /* A folder to mount on. Programs see the real /a/b as ORIGINALS/a/b, even if it is replaced. */
    const char *originals;
} hl_confine_plan;

typedef struct hl_confinement hl_confinement;

/* Does all the slow work once, for any number of programs. HL_CONFINE_NONE gives null, which the
 * functions below take for no confinement. */
bool hl_confinement_open(const hl_confine_plan *plan, hl_confinement **out, hl_error *err);
void hl_confinement_close(hl_confinement *confinement);

/* For a child between fork or vfork and exec, so it makes system calls and nothing else. Confines
 * the process and moves it to `folder`: an absolute path as hotlap sees it, which may be null only
 * without confinement. On failure, sets errno. */
bool hl_confinement_enter(const hl_confinement *confinement, const char *folder);

/* From an absolute path as hotlap sees it to the same file as the programs do, and back. */
const char *hl_confinement_inner_path(const hl_confinement *confinement, const char *path);
const char *hl_confinement_outer_path(const hl_confinement *confinement, hl_arena *arena,
                                      const char *path);

#endif
