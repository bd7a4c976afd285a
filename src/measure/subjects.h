/* subjects.h: from commands with parameters, as hyperfine takes them, to the subjects to time. */
#ifndef HL_SUBJECTS_H
#define HL_SUBJECTS_H

#include "analyze/runs/bench_result.h"

enum { HL_MOST_SUBJECTS = 10000 };

typedef struct {
    const char *const *at;
    size_t len;
} hl_texts;

typedef struct {
    hl_texts commands, names;
    hl_texts setups, prepares, concludes,
        cleanups;                           /* None, one for all, or one for each subject. */
    hl_texts lists;                         /* In pairs: a name, and values between commas. */
    hl_texts scan;                          /* None, or a name, the first value and the last. */
    const char *step;                       /* Null for 1. */
    const char *reference, *reference_name; /* Null, or a first subject that has no parameters. */
} hl_subject_recipe;

typedef struct {
    hl_subject_spec *at;
    size_t len;
} hl_subjects;

/* One subject for each command and choice of values, each compared with the first. The command
 * varies fastest, then the first parameter. All lives in `arena`. */
bool hl_subjects_expand(const hl_subject_recipe *recipe, hl_arena *arena, hl_subjects *out,
                        hl_error *err);

#endif
