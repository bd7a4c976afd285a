/* shims.h: scripts that stand in for the compilers on PATH, and add flags to whatever a build gives
 * them. That reaches even a Makefile that ignores CFLAGS. */
#ifndef HL_SHIMS_H
#define HL_SHIMS_H

#include "io/files.h"

/* Flags are as a shell takes them. Anything may be null. */
typedef struct {
    const char *compile; /* For every call of a C or C++ compiler. */
    const char *link;    /* More, for those that link. */
    const char
        *lenient; /* More that are no part of the recipe: they keep warnings on, and harmless. */
    const char *ar, *ranlib;
    const char *rust;
    const char *variable; /* NAME=VALUE, for the build's environment. */
} hl_build_flags;

/* Makes `folder` and its scripts, and appends to `changes` what the build's environment needs. The
 * path `compiler`, if given, answers to the names of all C and C++ compilers. */
bool hl_shims_write(const char *folder, const char *compiler, const hl_build_flags *flags,
                    hl_arena *arena, hl_paths *changes, hl_error *err);

/* What passed through the scripts, less the questions that configure steps ask. */
typedef struct {
    const char *compilers[8]; /* For C and C++; the first few. */
    size_t compiler_count;
    const char *rustc;
    size_t compiles, links; /* A call that does both is a link. */
    bool optimises, has_absolute_sources;
} hl_compiler_calls;

hl_compiler_calls hl_shims_read(const char *folder, hl_arena *arena);

#endif
