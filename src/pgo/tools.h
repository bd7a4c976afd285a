/* tools.h: finds the programs that belong to a compiler. The ones with bare names on PATH often
 * come from another release. Every path is absolute and lives in the arena. */
#ifndef HL_PGO_TOOLS_H
#define HL_PGO_TOOLS_H

#include "base/base.h"

/* The program that `name` stands for: a path, or a name on PATH. Links are not resolved, since a
 * compiler goes by the name that it is called. Null if there is none. */
const char *hl_tool_named(hl_arena *arena, const char *name);

/* What to type for the program at `path`: its bare name if PATH leads there, or else the path. */
const char *hl_tool_as_typed(hl_arena *arena, const char *path);

/* Like hl_tool_named, but absence is an error, which calls it a `noun`. A null name gives null. */
bool hl_tool_require(hl_arena *arena, const char *noun, const char *name, const char **out,
                     hl_error *err);

/* What the program prints, trimmed, or nothing if it fails. `more` may be null. */
hl_str hl_tool_ask(hl_arena *arena, const char *program, const char *question, const char *more);

/* What `go env NAME` says, which includes the settings of `go env -w`. Empty without go. */
hl_str hl_go_setting(hl_arena *arena, const char *name);

/* A value for GOFLAGS: the user's `own`, which may be null, and -pgo=`profile`. */
const char *hl_go_flags(hl_arena *arena, const char *own, const char *profile);

/* The `tool`, such as "llvm-profdata" or "llvm-ar", that comes with `compiler`, a clang or rustc.
 * The error says what to install. rustc comes without any, unless rustup's llvm-tools are there. */
bool hl_tool_of_compiler(hl_arena *arena, const char *compiler, const char *tool, const char **out,
                         hl_error *err);

/* What is known of the compiler behind a raw profile. All of it is optional. */
typedef struct {
    const char *compiler;
    unsigned llvm_major;
    bool is_rust;
} hl_tool_hints;

/* The llvm-profdata for the profile `sample`: $LLVM_PROFDATA, else the compiler's own, else that
 * release's, else the oldest that can read it. A compiler takes the results of older tools, and
 * not of newer ones. */
bool hl_find_profdata(hl_arena *arena, const hl_tool_hints *hints, const char *sample,
                      const char **out, hl_error *err);

/* The gcov-tool for the .gcda files of that gcc release. `compiler` may be null. */
bool hl_find_gcov_tool(hl_arena *arena, const char *compiler, unsigned gcc_major, const char **out,
                       hl_error *err);

#endif
