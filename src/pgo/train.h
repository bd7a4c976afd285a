/* train.h: runs workloads on an instrumented program, and gives one merged and validated profile.
 *
 * It serves clang, rustc and gcc, and tells which from what the workloads write. LLVM's profile is
 * a file for -fprofile-use=FILE, and gcc's a folder for -fprofile-use=FOLDER. */
#ifndef HL_PGO_TRAIN_H
#define HL_PGO_TRAIN_H

#include "base/observer.h"
#include "pgo/counts.h"

typedef struct {
    const char *name;               /* Any text, and no two alike. */
    const char *const *argv;        /* Ends with null. argv[0] is a path, not looked up. */
    const char *folder;             /* Null for the current one. */
    const char *const *environment; /* Changes, as for hl_environment_with; or null. */
    uint32_t weight;                /* 0 counts as 1. */
    int64_t timeout_ms;             /* For one attempt; 0 for the plan's. */
} hl_workload;

/* Only `output` is required. */
typedef struct {
    const char *output;      /* Replaced only by a valid profile. */
    const char *work_folder; /* By default `output` plus ".work". It goes after a success. */
    bool keeps_work, resumes;
    size_t attempts;    /* For each workload, the first included; 0 counts as 1. */
    int64_t timeout_ms; /* For one attempt; 0 for no limit. */
    bool shows_output;

    const char *binary;    /* Checked for instrumentation before any run. */
    const char *compiler;  /* Leads to the matching llvm-profdata or gcov-tool. */
    const char *tool;      /* That tool itself, to save the search. */
    const char *pattern;   /* The name of LLVM's raw files; by default "%p.profraw". */
    const char *gcda_root; /* The FOLDER of gcc's -fprofile-generate=FOLDER. */

    const char *const *additions; /* Finished profiles to merge in, such as a first round's. */
    size_t addition_count;

    const char *order_file; /* Made from the temporal traces. */
    size_t trace_length;    /* 0 for llvm-profdata's default. */

    const hl_observer *observer;
} hl_training_plan;

/* What one workload, or one addition, gave. */
typedef struct {
    const char *name;
    uint32_t weight;
    size_t attempts; /* 0 if it was not run this time. */
    hl_counts_summary summary;
    size_t own_functions, own_counters; /* Those that nothing else reached. */
} hl_contribution;

/* All zero is empty. */
typedef struct {
    hl_arena arena;
    bool is_gcc;
    const char *tool; /* The llvm-profdata or gcov-tool that was used, or null. */
    hl_counts_summary summary;
    size_t ordered_functions;
    HL_VEC(hl_contribution) parts;
} hl_training_result;

/* Errors and warnings name the workload, the fault and its cure. Beside the profile goes a record
 * of the parts, for `pgo show`. `out` needs freeing even on failure. */
bool hl_train(const hl_training_plan *plan, const hl_workload *workloads, size_t count,
              hl_training_result *out, hl_error *err);
void hl_training_result_free(hl_training_result *result);

#endif
