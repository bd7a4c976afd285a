/* chromium_checkout.h: what training needs to find in a Chromium checkout. Paths are absolute. */
#ifndef HL_CHROMIUM_CHECKOUT_H
#define HL_CHROMIUM_CHECKOUT_H

#include "pgo/chromium.h"

typedef struct {
    const char *root, *build, *python, *profdata;
    const char *browser;     /* Null for Android. */
    const char *device_path; /* Null for the desktop. */
} hl_checkout;

/* Has the checkout's own script fetch llvm-profdata if that is missing, except on a bot. */
bool hl_checkout_open(const hl_chromium_options *options, hl_arena *arena, hl_checkout *out,
                      hl_error *err);

#endif
