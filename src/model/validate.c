#include "model/validate.h"

#include <stdio.h>
#include <unistd.h>

/* gcc tells of its sanitizers by macros, and clang by __has_feature. Fuzz builds have ASan too. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ALWAYS_VALIDATES true
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define ALWAYS_VALIDATES true
#endif
#endif
#ifndef ALWAYS_VALIDATES
#define ALWAYS_VALIDATES false
#endif

void hl_assert_valid(const hl_capture *capture, const char *file)
{
    if (!ALWAYS_VALIDATES && !hl_str_eq(hl_str_of(getenv("HOTLAP_VALIDATE")), HL_S("1")))
        return;
    hl_error err;
    if ((!capture->profile || hl_profile_validate(capture->profile, &err)) &&
        (!capture->trace || hl_trace_validate(capture->trace, &err)) &&
        (!capture->runs || hl_runs_validate(capture->runs, &err)))
        return;
    dprintf(STDERR_FILENO, "hotlap: internal error: %s gave an invalid model: %s\n", file,
            err.message);
    abort();
}
