/* Finds which functions of a profile ran in phases of their own. While one did, the machine may
 * have been in a state that no other function shows. */
#include "analyze/diff/steps.h"

#include <math.h>

/* A slice of time needs some samples to show who ran in it. */
enum { MOST_SLICES = 32, FEWEST_IN_SLICE = 20 };

/* The function that the sample was in, or HL_NONE if it was in none or the view leaves it out. */
static uint32_t function_of(const hl_view *view, const hl_sample_time *time)
{
    uint32_t row = hl_view_row_of(view, time->row);
    return row == HL_NONE ? HL_NONE : view->tree.nodes.at[view->rows.at[row].stack].frame;
}

typedef struct {
    uint32_t function, samples;
} visit;

typedef HL_VEC(visit) visits;

/* Cuts the profile's time into slices of equal length, and returns how many. */
static size_t fill_slices(const hl_view *view, visits slices[MOST_SLICES])
{
    const hl_sample_time *times = view->profile->times.at;
    size_t count = view->profile->times.len;
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first = HL_MIN(first, times[i].ns);
        last = HL_MAX(last, times[i].ns);
    }
    size_t used = (size_t)HL_MAX(HL_MIN(view->samples / FEWEST_IN_SLICE, MOST_SLICES), 1);
    uint64_t length = ((uint64_t)last - (uint64_t)first) / used;
    for (size_t i = 0; i < count; i++) {
        uint64_t slice = length ? ((uint64_t)times[i].ns - (uint64_t)first) / length : 0;
        visit one = {function_of(view, &times[i]), times[i].samples};
        if (one.function != HL_NONE)
            HL_PUSH(slices[HL_MIN(slice, used - 1)], one);
    }
    return used;
}

typedef struct {
    double samples, in_slice;
    double squares; /* The sum over the slices of (its samples)² / (all samples). */
} presence;

/* Returns the slice's samples. */
static double add_slice(const visits *slice, presence *functions)
{
    double all = 0;
    for (size_t i = 0; i < slice->len; i++) {
        functions[slice->at[i].function].in_slice += slice->at[i].samples;
        all += slice->at[i].samples;
    }
    for (size_t i = 0; all > 0 && i < slice->len; i++) {
        presence *one = &functions[slice->at[i].function];
        one->samples += one->in_slice;
        one->squares += one->in_slice * one->in_slice / all;
        one->in_slice = 0;
    }
    return all;
}

/* The R² of an analysis of variance of "the sample is in this function" over the slices. */
float *hl_diff_shares_apart(const hl_view *view)
{
    if (!view->profile->times.len)
        return NULL;
    visits slices[MOST_SLICES] = {0};
    size_t used = fill_slices(view, slices);
    presence *functions = HL_NEW(presence, view->functions.len);
    double all = 0;
    for (size_t i = 0; i < used; i++) {
        all += add_slice(&slices[i], functions);
        free(slices[i].at);
    }
    float *shares = HL_NEW(float, view->functions.len);
    for (size_t i = 0; i < view->functions.len; i++) {
        double samples = functions[i].samples;
        double if_even = samples * samples / all;
        if (samples > if_even)
            shares[i] = (float)fmax((functions[i].squares - if_even) / (samples - if_even), 0);
    }
    free(functions);
    return shares;
}
