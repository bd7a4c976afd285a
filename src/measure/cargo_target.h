/* cargo_target.h: for `bench --git`, gives each worktree a Cargo target folder of its own.
 *
 * Cargo names a build by its path within the workspace, and judges it fresh by files' times. With
 * one target folder for two worktrees, it therefore takes the first's build for the second's. */
#ifndef HL_CARGO_TARGET_H
#define HL_CARGO_TARGET_H

#include "io/files.h"

typedef struct {
    hl_arena *arena;
    const char *top, *root; /* Of the checkout, and of the worktree. */
    const char *folder;     /* Where commands run. */
} hl_cargo_tree;

/* `environment`, with the variables that keep Cargo's builds inside the worktree. `replaced` gets
 * the target folder outside it that a variable or Cargo's configuration chose, or null. */
const char *const *hl_cargo_confine(hl_cargo_tree tree, const char *const *environment,
                                    const char **replaced);

/* Fails if a shell line itself gives Cargo a target folder outside the worktree. */
bool hl_cargo_check_line(hl_cargo_tree tree, const char *line, hl_error *err);

#endif
