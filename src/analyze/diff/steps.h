/* steps.h: what the files of the comparison share. */
#ifndef HL_DIFF_STEPS_H
#define HL_DIFF_STEPS_H

#include "analyze/diff/diff.h"
#include "analyze/profile/view.h"

typedef struct hl_medians hl_medians;

typedef struct {
    const hl_diff_input *inputs;
    size_t count, base_count;
    bool alone; /* The two inputs are one capture that holds both sides. */
    const hl_diff_options *options;
    const hl_observer *observer;
    hl_diff *diff;
    hl_buf scratch;
    bool drops_marks; /* Names lose "_[k]" and the like, which only some formats have. */
    bool has_go;
    bool lacks_sample_times; /* It compares profiles, and some have none. */
    bool differs_in_code;    /* A heavy row is on one side only, which no rerun brings about. */
    bool may_be_zero;        /* A total of 0 is a result, as for a program without leaks. */
    hl_rerun_signs signs;
    double drift;        /* A logarithm. */
    double *paces;       /* For each capture, how its median row compares with its mean; or null. */
    hl_medians *medians; /* Of traces; otherwise null. */
} hl_comparison;

static inline hl_side hl_side_of(const hl_comparison *comparison, size_t input)
{
    return input < comparison->base_count ? HL_BASE : HL_NEW_SIDE;
}

hl_run_order hl_diff_find_order(const hl_comparison *comparison);

/* Sets the result's `assumed_noise` from a logarithm. */
void hl_diff_set_allowance(hl_comparison *comparison, double allowance);

/* The id in the result's `names` of a function or span, less what differs from build to build. */
uint32_t hl_diff_name(hl_comparison *comparison, hl_str name);

#define HL_DIFF_NOTE(diff, ...) HL_PUSH((diff)->notes, hl_str_printf(&(diff)->arena, __VA_ARGS__))

/* Each sets the result's totals, change and rows. */
bool hl_diff_profiles(hl_comparison *comparison, hl_error *err);
bool hl_diff_traces(hl_comparison *comparison, hl_error *err);
bool hl_diff_runs(hl_comparison *comparison, hl_error *err);

/* Adjusts the rows' p-values, and clears `significant` where they are too large. */
void hl_diff_control_discoveries(hl_diff_rows *rows);
/* By `size`, largest first, then by name and id. */
void hl_diff_sort(hl_diff_rows *rows, double (*size)(const hl_diff_row *row));

/* For each function of the view, how well the time of a sample tells whether it is in that
 * function itself: 0 if it ran evenly among the others, and 1 if it always ran alone. Null if the
 * profile has no sample times. The caller frees it. */
float *hl_diff_shares_apart(const hl_view *view);

#endif
