/* script_names.h: names that tell Python's and JavaScript's functions apart, since views merge
 * functions by name. */
#ifndef HL_SCRIPT_NAMES_H
#define HL_SCRIPT_NAMES_H

#include "model/profile/profile.h"

/* Gives each of these frames, which are not in the profile yet, as much of its place as sets its
 * function apart from the others and from the profile's: "name", "name (a.py)", "name (a.py:12)" or
 * "name (lib/a.py:12)". A function is known by its name, file and start line. One that has no name
 * is "(anonymous a.js:12)".
 *
 * Which library functions a recording has is a matter of chance. So where the frames `are_sampled`,
 * those always get their path in the library, as in "dumps (json/__init__.py)", and cannot change
 * the name of one of the user's. */
void hl_name_script_frames(hl_profile *profile, hl_frame *frames, size_t count, bool are_sampled);

#endif
