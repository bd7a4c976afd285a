/* own_code.h: which frames of a profile are the user's own code. */
#ifndef HL_OWN_CODE_H
#define HL_OWN_CODE_H

#include "analyze/profile/view.h"

/* Sets `is_own` for each frame. With a `pattern`, those are the frames whose function, module or
 * file matches it; otherwise they are those with the best claim, by own_rules.h. */
bool hl_find_own_code(const hl_profile *profile, const char *pattern, bool in_go, bool *is_own,
                      hl_error *err);

/* The script, package, module or source file that holds a function; empty if none is known. */
hl_str hl_home_of_function(const hl_view *view, uint32_t function);

#endif
