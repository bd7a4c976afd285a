/* checkout.h: the user's Git checkout, which hotlap reads and never changes. */
#ifndef HL_CHECKOUT_H
#define HL_CHECKOUT_H

#include "base/base.h"

typedef struct {
    const char *git_dir; /* Absolute. */
    const char *top;     /* Absolute; null in a bare repository. */
    const char *prefix;  /* The folder that it was found from, below `top`: empty, or as "src/". */
    const char *next_commit; /* In a hook of `git commit`, the index that it commits; else null. */
    hl_arena *arena;
} hl_checkout;

/* Finds the checkout that holds `folder`, or the one that GIT_DIR and GIT_WORK_TREE name. */
bool hl_checkout_find(const char *folder, hl_arena *arena, hl_checkout *out, hl_error *err);

/* The command line and environment of git with `words`, which end with null. It works on this
 * repository whatever a hook's variables say, and runs no hooks itself. */
bool hl_checkout_command(const hl_checkout *checkout, const char *const *words,
                         const char *const **argv, const char *const **environment, hl_error *err);

/* Runs that command, and gives what it prints, less the last newline. */
bool hl_checkout_ask(const hl_checkout *checkout, const char *const *words, const char **answer,
                     hl_error *err);

/* Checks `commit` out in the new folder `root`, as a worktree that the repository has no record of.
 * So it can outlast hotlap without showing in `git worktree list`, and be deleted like any folder.
 */
bool hl_checkout_add_unlisted(const hl_checkout *checkout, const char *root, const char *commit,
                              hl_error *err);

/* The full id of the commit called `name`. */
bool hl_checkout_commit(const hl_checkout *checkout, const char *name, const char **out,
                        hl_error *err);

/* How the tracked files differ from HEAD, staged or not, as a patch for `git apply`. Empty if they
 * do not. `left_out` is null, or absolute paths to pass over that end with null. */
bool hl_checkout_changes(const hl_checkout *checkout, const char *const *left_out, hl_buf *patch,
                         hl_error *err);
/* Likewise how `next_commit` differs from HEAD. */
bool hl_checkout_staged(const hl_checkout *checkout, hl_buf *patch, hl_error *err);

#endif
