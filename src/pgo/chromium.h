/* chromium.h: trains an instrumented Chromium, as its tools/pgo/generate_profile.py does. */
#ifndef HL_CHROMIUM_H
#define HL_CHROMIUM_H

#include "pgo/train.h"

/* The script's flags. Null is a text that was not given. */
typedef struct {
    const char *build, *output, *profiles;
    const char *android_browser, *android_device_path, *android_hostname;
    const char *bot_output;
    bool keeps_temps, skips_profdata, public_only;
    size_t trace_length, attempts, verbose, quiet;

    const char *checkout; /* Its src folder; null to look for it. */
    int64_t timeout_ns;   /* Of one attempt; 0 for none. */
    const hl_observer *observer;
    const hl_observer *commands; /* Gets each child's command line as a notice. */
} hl_chromium_options;

/* Fills `plan` with where the results are. `out` has no parts under `skips_profdata`, and needs
 * freeing even on failure. */
bool hl_train_chromium(const hl_chromium_options *options, hl_training_plan *plan,
                       hl_training_result *out, hl_error *err);

#endif
