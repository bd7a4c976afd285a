/* validate.h: checks of what each model's header promises, so that a reader's mistake shows at the
 * reader and not as a wrong figure later. No input, however damaged, may give an invalid model. */
#ifndef HL_VALIDATE_H
#define HL_VALIDATE_H

#include "model/capture.h"

/* The error names the first item that breaks a rule, and the rule. */
bool hl_profile_validate(const hl_profile *profile, hl_error *err);
bool hl_trace_validate(const hl_trace *trace, hl_error *err); /* Of a finished trace. */
bool hl_runs_validate(const hl_runs *runs, hl_error *err);

/* An assertion: if a model of the capture is invalid, it says why and aborts. It does nothing
 * unless this is a sanitizer or fuzz build, or HOTLAP_VALIDATE is 1. */
void hl_assert_valid(const hl_capture *capture, const char *file);

/* For the validators. A `fault` of null passes; any other is reported of the item `index`. */
static inline bool hl_no_fault(const char *fault, const char *item, size_t index, hl_error *err)
{
    return !fault || hl_fail(err, HL_ERR_INPUT, "%s %zu: %s", item, index, fault);
}

static inline bool hl_is_string(const hl_strings *strings, uint32_t id)
{
    return id < hl_strings_count(strings);
}

#define HL_UNKNOWN_STRING "a text is not among the strings"

#endif
