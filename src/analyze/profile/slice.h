/* slice.h: cutting a profile down, for an output that holds more than a view does: several
 * metrics, labels, and each frame's module, file and line. */
#ifndef HL_PROFILE_SLICE_H
#define HL_PROFILE_SLICE_H

#include "analyze/profile/view.h"

/* Makes a profile of the part that the filters keep: every metric unless one is named, and the
 * names as they were read unless a style is given. With no such option `out` is null, since that
 * part is the whole. Release `out` whatever happens. */
bool hl_profile_slice(const hl_profile *profile, const hl_view_options *options,
                      const hl_observer *observer, hl_profile **out, hl_error *err);

#endif
