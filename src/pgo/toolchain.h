/* toolchain.h: which compiler built a project, and its flags for each step of PGO. */
#ifndef HL_TOOLCHAIN_H
#define HL_TOOLCHAIN_H

#include "pgo/project.h"

typedef enum { HL_CLANG, HL_GCC, HL_RUSTC, HL_GO } hl_toolchain_kind;

typedef struct {
    hl_toolchain_kind kind;
    const char *compiler; /* Null for Go. */
    unsigned major;       /* Of gcc; otherwise 0. */
    bool has_threads;     /* The program, whose counters must then be atomic. */
    /* gcc can name its files from the top of the tree. It warns if it runs anywhere else. */
    bool has_relative_profile;
    const char *ar, *ranlib; /* From hl_toolchain_prepare_lto. */
} hl_toolchain;

const char *hl_toolchain_name(hl_toolchain_kind kind);

bool hl_toolchain_of(const hl_project *project, const hl_build *baseline, hl_toolchain *out,
                     hl_error *err);

/* Finds the archivers that understand objects for link-time optimisation. */
bool hl_toolchain_prepare_lto(hl_toolchain *toolchain, hl_arena *arena, hl_error *err);

/* What kind of build to make. */
typedef struct {
    const char *profile; /* To optimise with, or null. */
    /* To instrument: the folder that gcc's files are named after, or "" for none. Else null. */
    const char *counts;
    bool lto;
    bool for_bolt;
} hl_recipe;

/* `root` is the top of the tree in which the build runs. With null, gcc goes by absolute paths. */
hl_build_flags hl_toolchain_flags(const hl_toolchain *toolchain, const hl_recipe *recipe,
                                  const char *root, hl_arena *arena);

#endif
