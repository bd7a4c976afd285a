/* cargo_target.h: for `bench --git`, gives each worktree a Cargo target folder of its own.
 *
 * Cargo names a build by its path within the workspace, and judges it fresh by files' times. With
 * one target folder for two worktrees, it therefore takes the first's build for the second's.
 *
 * The usual settings of that folder are overridden. There are too many others to look for (aliases,
 * includes, flags in a Makefile), so hotlap also stands in front of rustc, as RUSTC_WRAPPER, and
 * sees where each compilation writes. That variable changes nothing in what is built. */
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

/* Whether this process was started by Cargo, in front of the compiler that `words` name. */
bool hl_cargo_calls_wrapper(char *const *words);

/* Becomes that compiler. Returns only if it cannot, or if it would build a package of the worktree
 * in a folder that the other worktree may use too. */
bool hl_cargo_run_compiler(char *const *words, hl_error *err);

#endif
