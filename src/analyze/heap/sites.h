/* sites.h: a heap profile by allocation site: how much each allocated, held and left.
 *
 * A stack's site is its innermost line of the user's own code, or its innermost line if it has no
 * such code. Wrappers such as xmalloc are passed over, since every allocation ends in one. */
#ifndef HL_HEAP_SITES_H
#define HL_HEAP_SITES_H

#include "analyze/heap/estimates.h"
#include "analyze/profile/view.h"

typedef struct {
    hl_str function;
    hl_str file; /* Empty if unknown. */
    uint32_t line;
    /* A variance is NaN if the profile does not show it. */
    hl_estimate figures[HL_HEAP_FIGURES];
} hl_heap_site;

typedef struct {
    const hl_profile *profile;
    HL_VEC(hl_heap_site) sites;
    hl_estimate totals[HL_HEAP_FIGURES];
    bool has[HL_HEAP_FIGURES]; /* Whether the profile measures it. */
    size_t runs;               /* The figures are the means of this many. */
    hl_strings wrappers;       /* The functions that were passed over. */
    uint32_t *site_of_row;     /* For each row of the profile; HL_NONE if it is left out. */
    hl_strings names;          /* Site N has the text N + 1. */
    hl_arena arena;
} hl_heap_sites;

/* Whether the metric that the options choose is one of a heap. */
bool hl_is_heap_profile(const hl_profile *profile, const hl_view_options *options);
bool hl_has_only_heap_metrics(const hl_profile *profile);
/* Whether it is from `hotlap record --heap`. */
bool hl_is_heap_recording(const hl_profile *profile);

/* Applies the options' filters. Release `out` whatever happens. */
bool hl_heap_sites_build(const hl_profile *profile, const hl_view_options *options,
                         hl_heap_sites *out, hl_error *err);
void hl_heap_sites_free(hl_heap_sites *heap);

/* For a comparison: the sites of several profiles, without their figures. What is a wrapper in one
 * is so in all, since by chance only one may show that a function has several callers. Release each
 * of `out` whatever happens. */
bool hl_heap_sites_place(const hl_profile *const *profiles, size_t count,
                         const hl_view_options *options, hl_heap_sites *out, hl_error *err);

/* The sites that have any of the figure, largest first. The caller frees them. */
hl_ids hl_heap_rank(const hl_heap_sites *heap, hl_heap_figure figure);

#endif
