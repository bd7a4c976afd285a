/* go_profile.h: Go has no instrumented build, and optimises by a sampled profile. */
#ifndef HL_GO_PROFILE_H
#define HL_GO_PROFILE_H

#include "pgo/project.h"

/* Samples the commands on `build`, and writes a pprof file. */
bool hl_go_train(hl_project *project, const hl_build *build, hl_texts commands, int64_t timeout_ns,
                 const char *path, hl_error *err);

/* Fails unless the file has samples in Go code: go itself takes an empty one in silence. */
bool hl_go_check_profile(const char *path, const hl_observer *observer, hl_error *err);

#endif
