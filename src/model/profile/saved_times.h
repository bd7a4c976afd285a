/* saved_times.h: sample times that were read from a file, in the form in which hotlap saves them.
 */
#ifndef HL_PROFILE_SAVED_TIMES_H
#define HL_PROFILE_SAVED_TIMES_H

#include "model/profile/profile.h"

/* Makes the profile's times count from `from_ns` after their origin, in ticks of a millisecond or
 * more. They then `are_weighed`, if each row's times add up to its weight. */
void hl_profile_settle_times(hl_profile *profile, int64_t from_ns);

#endif
