/* enclosure.h: what the builds and workloads of `pgo auto` may write to, and what to tell the user
 * when they are refused. */
#ifndef HL_ENCLOSURE_H
#define HL_ENCLOSURE_H

#include "base/observer.h"
#include "exec/confine.h"
#include "measure/subjects.h"
#include "pgo/mirror.h"

/* The caller fills the first group. Paths are absolute, and texts live in the arena. */
typedef struct {
    bool is_waived;    /* The user asked for no confinement. */
    hl_texts writable; /* What the user allows besides, as typed. */
    const hl_observer *observer;
    hl_arena *arena;

    hl_confine_method method;
    const char *root, *work;
    const char *originals; /* As in hl_confine_plan, but it serves with any method. */
    const char *tmpdir;    /* The user's TMPDIR, or null. */
    hl_write_rules rules;
    HL_VEC(void *) confinements;
} hl_enclosure;

/* Chooses the method, and fails if there is none, unless it is waived. `work` is hotlap's own
 * folder. Until the enclosure is closed, TMPDIR names a folder in it, for hotlap too: programs can
 * then open the files that hotlap gives them as their output, by the name /dev/stderr. */
bool hl_enclosure_open(hl_enclosure *self, const char *root, const char *work, hl_error *err);
void hl_enclosure_close(hl_enclosure *self);

/* A confinement that lives as long as the enclosure. Where the method can, it shows the copies in
 * the folder `mirror` at their originals' paths; with null it shows none. */
bool hl_enclosure_confine(hl_enclosure *self, const hl_mirror *contents, const char *mirror,
                          const hl_confinement **out, hl_error *err);

/* If `output` tells of a refused write, a clause that names the path and the cure; otherwise null.
 * The program started in `folder`. Unless it `has_failed`, a mere likelihood does not count. */
const char *hl_enclosure_refusal(const hl_enclosure *self, const hl_confinement *confinement,
                                 const char *folder, hl_str output, bool has_failed);

#endif
