/* shims.h: scripts that stand in for the compilers on PATH, and add flags to whatever a build gives
 * them. That reaches even a Makefile that ignores CFLAGS. */
#ifndef HL_SHIMS_H
#define HL_SHIMS_H

#include "io/files.h"

/* Flags are as a shell takes them. Anything may be null. */
typedef struct {
    const char *compile; /* For every call of a C or C++ compiler. */
    const char *link;    /* More, for those that link. */
    const char *lenient; /* No part of the recipe: they keep warnings on, and harmless. */
    const char *ar, *ranlib;
    const char *rust;
    const char *go_profile; /* For go's -pgo. */
    bool go_is_dynamic;     /* Link against libc, so that the timer sampler can be loaded. */
    const char *variable;   /* NAME=VALUE, for the build's environment. */
} hl_build_flags;

typedef struct {
    const char *folder;
    const char *compiler; /* If given, it answers to the names of all C and C++ compilers. */
    const char *top;      /* Of the tree, as the build sees it. */
    const hl_build_flags *flags;
} hl_shim_request;

/* Makes the folder and its scripts, and appends to `changes` what the build's environment needs. */
bool hl_shims_write(const hl_shim_request *request, hl_arena *arena, hl_paths *changes,
                    hl_error *err);

/* The driver for C, or with `for_cxx` for C++, that goes with `compiler`. Null if there is none. */
const char *hl_driver_for(hl_arena *arena, const char *compiler, bool for_cxx);

/* What passed through the scripts, less the questions that configure steps ask. */
typedef struct {
    const char *compilers[8]; /* For C and C++; the first few. */
    size_t compiler_count;
    const char *rustc;
    size_t compiles, links; /* A call that does both is a link. */
    bool optimises;
    bool has_absolute_paths; /* Of a source, an output or a folder of headers. */
    bool works_outside;      /* A compiler ran in a folder that is not below the top. */
    hl_str rustflags; /* Those that Cargo found for the project, each followed by a newline. */
} hl_compiler_calls;

hl_compiler_calls hl_shims_read(const char *folder, hl_arena *arena);

#endif
