/* own_paths.h: for `bench --git`, turns absolute paths into the checkout into those of each
 * worktree's own files. Left alone, `$PWD/program` would time one program against itself.
 *
 * A path is *own* if both worktrees have it, or if it is something that a build makes. Any other,
 * such as an input that is not committed, is *shared* and stays as it is. */
#ifndef HL_OWN_PATHS_H
#define HL_OWN_PATHS_H

#include "base/intern.h"
#include "base/observer.h"
#include "io/files.h"

typedef struct {
    const char *path; /* Below the top of the checkout: empty, or with a slash in front. */
    uint64_t state;   /* A digest of what stat said before the builds. */
} hl_watched_path;

/* Set the first four, and leave the rest zero. */
typedef struct {
    hl_arena *arena;
    const char *top; /* Of the checkout. If null, nothing is changed. */
    const char *roots[2];
    const hl_observer *observer;

    hl_paths spellings; /* Of `top`. */
    hl_paths products;
    HL_VEC(hl_watched_path) watched;
    hl_strings told;
} hl_own_paths;

void hl_own_paths_free(hl_own_paths *self);

/* Appends the paths in the checkout that `line` names, itself or through a variable. Here and below
 * a path is as in hl_watched_path. */
void hl_own_paths_in(hl_own_paths *self, const char *line, hl_paths *out);
/* Whether it is own, and anything but a file that is the same in both worktrees. */
bool hl_own_paths_may_differ(const hl_own_paths *self, const char *path);
/* Whether a package manager has installed it in the checkout, so that it is not the program. */
bool hl_own_paths_is_tool(const hl_own_paths *self, const char *path);

/* Call it before the builds, for each timed `command` and each shell line that may make what it
 * uses: the build and its hooks, or null. */
void hl_own_paths_expect(hl_own_paths *self, const char *command, const char *maker);

/* After the builds. Fails if they wrote to a shared path that a command uses. */
bool hl_own_paths_check_builds(const hl_own_paths *self, hl_error *err);
/* Tells the user which paths of `command` are shared. Fails if it names a compiled program of the
 * checkout that the worktrees lack, unless a hook `may_make` it. */
bool hl_own_paths_check_command(hl_own_paths *self, const char *command, bool may_make,
                                hl_error *err);

/* A shell line, or null, for the worktree `side`. */
const char *hl_own_line(hl_own_paths *self, const char *line, size_t side);
/* The same for a text that no shell reads. */
const char *hl_own_text(hl_own_paths *self, const char *text, size_t side);
/* hotlap's environment for that worktree, without git's variables, and with PWD set to `folder`.
 * `setting` is null, or one more variable as NAME=VALUE. */
const char *const *hl_own_environment(hl_own_paths *self, size_t side, const char *folder,
                                      const char *setting);

#endif
