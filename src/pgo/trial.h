/* trial.h: timing two builds of a program against each other on several workloads. */
#ifndef HL_TRIAL_H
#define HL_TRIAL_H

#include "analyze/runs/bench_result.h"
#include "pgo/project.h"

typedef struct {
    hl_question question;
    size_t runs;         /* 0 to go on until the answer is settled. */
    int64_t max_time_ns; /* 0 for the usual. */
    int64_t timeout_ns;  /* Of one run; 0 for none. */
    bool checks_output;
    bool warns; /* Of what makes the timings less trustworthy. */
} hl_trial_rules;

typedef struct {
    const char *name;
    double base, new; /* Medians, in seconds. */
    hl_change change;
    hl_verdict verdict;
} hl_trial_row;

typedef struct {
    hl_trial_row *rows; /* One for each workload, in the project's arena. */
    size_t count, rounds;
    hl_change change; /* Of the workloads' geometric mean. */
    hl_verdict verdict;
} hl_trial;

bool hl_trial_run(const hl_project *project, const hl_build *base, const hl_build *new,
                  hl_texts commands, const hl_trial_rules *rules, hl_trial *out, hl_error *err);

#endif
