/* signs.h: metrics that have values below zero, as the difference of two profiles does.
 *
 * A row's weight is never negative, so such a metric NAME is kept as a pair of metrics, "positive
 * NAME" and "negative NAME". NAME itself is their difference, which a view works out. */
#ifndef HL_PROFILE_SIGNS_H
#define HL_PROFILE_SIGNS_H

#include "model/profile/profile.h"

#define HL_POSITIVE_METRIC "positive "
#define HL_NEGATIVE_METRIC "negative "

/* For the positive metric of a pair, the negative one; otherwise HL_NONE. */
uint32_t hl_negative_part(const hl_profile *profile, uint32_t metric);

/* For the positive metric of a pair, NAME; otherwise the metric's own name. A NUL follows it. */
hl_str hl_net_metric_name(const hl_profile *profile, uint32_t metric);

/* The metric to subtract from `chosen`, which the user asked for as `wanted` (null for the
 * default). HL_NONE unless it is of a pair, and the user did not ask for the positive values alone.
 */
uint32_t hl_subtracted_metric(const hl_profile *profile, uint32_t chosen, const char *wanted);

/* Readers put positive values under NAME, since they may meet a negative one only later, or in
 * another file. This renames those metrics, once nothing more will be added to the profile. */
void hl_name_positive_parts(hl_profile *profile);

#endif
