/* python_installs.h: for `bench --git`, the project as pip has installed it in a Python environment
 * that both revisions share. Left alone, both would import the checkout's code. */
#ifndef HL_PYTHON_INSTALLS_H
#define HL_PYTHON_INSTALLS_H

#include "measure/own_paths.h"

/* Fails if the shell line `build`, which may be null, makes an editable install in an environment
 * that is not its own. That one would be left pointing at a deleted worktree. */
bool hl_python_check_build(const char *build, hl_arena *arena, hl_error *err);

/* Looks at the environment of each Python among `programs`, and appends the folders of the worktree
 * `side` that must go on PYTHONPATH, each with a colon in front. Fails if that would not do. */
bool hl_python_find_folders(hl_own_paths *paths, hl_paths programs, size_t side, hl_buf *folders,
                            hl_error *err);

#endif
