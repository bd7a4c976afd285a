/* regex.h: the regular expressions of filters (PCRE2), which match anywhere in a name. */
#ifndef HL_REGEX_H
#define HL_REGEX_H

#include "base/error.h"
#include "base/str.h"

typedef struct hl_regex hl_regex;

/* A wrong pattern is an HL_ERR_USAGE. */
bool hl_regex_compile(const char *pattern, hl_regex **out, hl_error *err);
void hl_regex_free(hl_regex *regex);
const char *hl_regex_pattern(const hl_regex *regex);

/* For one thread at a time. A search that the engine abandons is no match, and is remembered. */
bool hl_regex_matches(hl_regex *regex, hl_str text);

/* Fails if any search was abandoned, since the results are then unsound. Null passes. */
bool hl_regex_check(const hl_regex *regex, hl_error *err);

/* One search for a pattern of hotlap's own, in bytes that need not be UTF-8. ^ and $ match at every
 * line. */
bool hl_regex_finds(const char *pattern, hl_str bytes);

#endif
