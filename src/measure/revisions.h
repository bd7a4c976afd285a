/* revisions.h: two revisions of the current Git repository, built in temporary worktrees. */
#ifndef HL_REVISIONS_H
#define HL_REVISIONS_H

#include "exec/launch.h"
#include "io/temp.h"
#include "measure/checkout.h"
#include "measure/own_paths.h"
#include "measure/subjects.h"

/* What was checked out. */
typedef struct {
    const char *name, *commit;
    bool has_changes; /* The uncommitted ones, on top of the commit. */
} hl_timed_tree;

/* Set the first six, and leave the rest zero. */
typedef struct {
    const char *names[2]; /* "." is the working tree: HEAD with the uncommitted changes. */
    const char *build;    /* Null if there is nothing to build. */
    const char *shell;
    bool shows_output;
    const hl_observer *observer;
    /* Null for temporary worktrees. Otherwise they are made in this folder and stay there, and one
     * that was built before is used as it is. The names must then be commits. */
    const char *keep_in;

    hl_arena arena; /* The caller frees it, when done with the subjects. */
    hl_checkout checkout;
    hl_own_paths paths;
    hl_launcher *launcher;
    hl_temp *temp;
    const char *roots[2];   /* Of the worktrees that exist. */
    const char *folders[2]; /* In each, the counterpart of the current folder. */
    const char *const *environments[2];
    hl_timed_tree trees[2];
    bool was_built[2];  /* By an earlier call. */
    size_t builds;      /* How many worktrees this call made. */
    const char *caveat; /* What the report must say of what was measured, or null. */
} hl_revisions;

/* Builds both, and turns each subject into two, the second revision's being compared with the
 * first's. The caller removes the revisions whatever happens. */
bool hl_revisions_build(hl_revisions *revisions, hl_subjects *subjects, hl_error *err);

void hl_revisions_remove(hl_revisions *revisions);

#endif
