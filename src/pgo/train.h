/* train.h: runs workloads on an instrumented program, and gives one merged and validated profile.
 *
 * It serves clang, rustc and gcc, and tells which from what the workloads write. LLVM's profile is
 * a file for -fprofile-use=FILE, and gcc's a folder for -fprofile-use=FOLDER. */
#ifndef HL_PGO_TRAIN_H
#define HL_PGO_TRAIN_H

#include "exec/executor.h"
#include "pgo/parts.h"
#include "pgo/workload.h"

/* Only `output` is required. */
typedef struct {
    const char *output;   /* Replaced only by a valid profile. */
    hl_executor executor; /* Its folder is by default `output` plus ".tasks". */
    bool keeps_work;      /* Raw profiles and that folder, which otherwise go after a success. */
    bool shows_output;
    bool keeps_earlier; /* The user did not name `output`, so what is there is moved aside. */

    const char *binary;    /* Checked for instrumentation before any run. */
    const char *compiler;  /* Leads to the matching llvm-profdata or gcov-tool. */
    const char *tool;      /* That tool itself, to save the search. */
    const char *pattern;   /* The name of LLVM's raw files; by default "%p.profraw". */
    const char *gcda_root; /* The FOLDER of gcc's -fprofile-generate=FOLDER. */

    const char *const *additions; /* Finished profiles to merge in, such as a first round's. */
    size_t addition_count;

    const char *order_file; /* Made from the temporal traces. */
    size_t trace_length;    /* 0 for llvm-profdata's default. */
    bool omits_record;      /* Of the parts, which otherwise goes beside the profile. */
    bool omits_flags;       /* Errors name no flag of `pgo train`: another command prints them. */

    const hl_observer *observer;
    const hl_observer *commands; /* Optional: gets each merge's command line as a notice. */
} hl_training_plan;

/* All zero is empty. */
typedef struct {
    hl_arena arena;
    bool is_gcc;
    const char *tool; /* The llvm-profdata or gcov-tool that was used, or null. */
    hl_counts_summary summary;
    size_t ordered_functions;
    hl_contributions parts; /* The workloads, then the additions. */
} hl_training_result;

/* Errors and warnings name the workload, the fault and its cure. A shard stops before the merge,
 * and gives no parts. `out` needs freeing even on failure. */
bool hl_train(const hl_training_plan *plan, const hl_workload *workloads, size_t count,
              hl_training_result *out, hl_error *err);
void hl_training_result_free(hl_training_result *result);

#endif
