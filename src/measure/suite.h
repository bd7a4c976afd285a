/* suite.h: the suite file, which names workloads and the variants that run them. */
#ifndef HL_SUITE_H
#define HL_SUITE_H

#include "base/base.h"

/* What a section sets. Unset texts are null, and unset numbers negative. */
typedef struct {
    const char *name; /* Of the workload or variant. */
    const char *command, *folder;
    const char *setup, *cold; /* Commands: before a workload's launches, and before a cold one. */
    const char *background;   /* A pattern for the names of threads. */
    const char *unit;
    const char *commit, *commercial;
    const char *const *env; /* NAME=VALUE, as written. */
    size_t env_count;
    int64_t launches, cold_launches;
    int64_t timeout_ns, settle_ns, duration_ns;
    double weight; /* In training. */
} hl_suite_section;

typedef struct {
    hl_arena arena;
    const char *path;
    const char *home; /* The folder that holds the file, as an absolute path. */
    hl_suite_section common;
    HL_VEC(hl_suite_section) workloads; /* At least one, in the file's order. */
    HL_VEC(hl_suite_section) variants;  /* Perhaps none. */
} hl_suite;

/* Free the suite even after a failure. */
bool hl_suite_read(const char *path, hl_suite *out, hl_error *err);
void hl_suite_free(hl_suite *suite);

/* The settings of a workload under a variant, which may be null. The workload's outrank the
 * variant's, and those the suite's; `env` has all three. The variant's command replaces each {} in
 * the workload's, or goes in front if there is none; with no such command, {} stays. `folder` is
 * absolute, and no number is unset: a time of 0 means none. All lives in the suite's arena. */
hl_suite_section hl_suite_settings(hl_suite *suite, const hl_suite_section *workload,
                                   const hl_suite_section *variant);

/* Appends `text` with each $NAME and ${NAME} replaced by its value. $$ is a dollar. */
void hl_suite_expand(const char *text, const char *const *environment, hl_buf *out);

/* hotlap's own environment, less a Git hook's variables, with `changes` (NAME=VALUE) expanded and
 * made in order. Ends with null, and lives in `arena`. */
const char *const *hl_suite_environment(const char *const *changes, size_t count, hl_arena *arena);

#endif
