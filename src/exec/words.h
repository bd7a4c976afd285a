/* words.h: from a command line to an argument vector. */
#ifndef HL_WORDS_H
#define HL_WORDS_H

#include "io/files.h"

/* Splits `line` as a POSIX shell would, with quotes and backslashes and no expansion. With a
 * `shell`, such as "bash --norc", splits that and adds -c and `line`. Either way the first word is
 * looked up on PATH. The vector ends with null and lives in `arena`. */
bool hl_argv_of(const char *shell, const char *line, hl_arena *arena, const char *const **out,
                hl_error *err);

/* Splits `text` in the same way and looks nothing up. A quote that is left open ends with it. */
const char *const *hl_words_of(hl_arena *arena, const char *text);
/* The same with the PATH of `environment`. */
bool hl_argv_in(const char *const *environment, const char *shell, const char *line,
                hl_arena *arena, const char *const **out, hl_error *err);

/* `word`, quoted if a shell needs that. */
const char *hl_quoted(hl_arena *arena, const char *word);
/* The same for `words`, which end with null, with blanks between them. */
const char *hl_shell_line(hl_arena *arena, const char *const *words);
/* `text` with `new` for each `old`. */
const char *hl_replaced(hl_arena *arena, const char *text, const char *old, const char *new);

/* The file that a shell in `folder` takes `word` for, with ~/ as the HOME of `environment`. */
const char *hl_path_of_word(hl_arena *arena, const char *const *environment, const char *folder,
                            const char *word);

/* The quote, ' or ", that is still open at the end of a shell's text; or 0. */
char hl_open_quote(hl_str text);

/* Finds the next $NAME or ${NAME in `*text`, and moves `*text` past it. */
bool hl_next_variable(const char **text, hl_str *name);

/* Appends the parts of a command line that may name files: its words with their quotes removed, and
 * their pieces, as in <in.txt, --in=in.txt or sh -c 'cat in.txt'. They live in `arena`. */
void hl_add_possible_paths(const char *line, hl_arena *arena, hl_paths *out);

#endif
