/* applied.h: checks that a profile fits a program, and that a build really used it. */
#ifndef HL_APPLIED_H
#define HL_APPLIED_H

#include "pgo/toolchain.h"

/* Fails unless `path` is the kind of profile that the toolchain reads. */
bool hl_check_profile_kind(const hl_toolchain *toolchain, const char *path, hl_error *err);

/* Compares a profile from elsewhere with `fresh`, which any run of today's instrumented program
 * gave. Warns if part of it is stale, and fails if most of it is. */
bool hl_check_profile_fits(const char *path, const char *fresh, const hl_observer *observer,
                           hl_error *err);

/* Goes by the compiler's warnings, and by the program. `profile` is what the build was given. */
bool hl_check_profile_applied(const hl_project *project, const hl_toolchain *toolchain,
                              const char *profile, const hl_build *baseline,
                              const hl_build *optimised, hl_error *err);

#endif
