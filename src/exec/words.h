/* words.h: from a command line to an argument vector. */
#ifndef HL_WORDS_H
#define HL_WORDS_H

#include "base/base.h"

/* Splits `line` as a POSIX shell would, with quotes and backslashes and no expansion. With a
 * `shell`, such as "bash --norc", splits that and adds -c and `line`. Either way the first word is
 * looked up on PATH. The vector ends with null and lives in `arena`. */
bool hl_argv_of(const char *shell, const char *line, hl_arena *arena, const char *const **out,
                hl_error *err);

#endif
