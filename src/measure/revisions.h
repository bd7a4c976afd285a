/* revisions.h: two revisions of the current Git repository, built in temporary worktrees. */
#ifndef HL_REVISIONS_H
#define HL_REVISIONS_H

#include "exec/launch.h"
#include "io/temp.h"
#include "measure/subjects.h"

/* Set the first five, and leave the rest zero. */
typedef struct {
    const char *names[2];
    const char *build; /* Null if there is nothing to build. */
    const char *shell;
    bool shows_output;
    const hl_observer *observer;

    hl_arena arena; /* The caller frees it, when done with the subjects. */
    hl_launcher *launcher;
    hl_temp *temp;
    const char *roots[2];   /* Of the worktrees that exist. */
    const char *folders[2]; /* In each, the counterpart of the current folder. */
} hl_revisions;

/* The caller removes them whatever happens. */
bool hl_revisions_build(hl_revisions *revisions, hl_error *err);

/* Turns each subject into two, the second revision's being compared with the first's. */
hl_subjects hl_revisions_pair(hl_revisions *revisions, hl_subjects subjects);

void hl_revisions_remove(hl_revisions *revisions);

#endif
