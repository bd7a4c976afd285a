#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct hl_regex {
    pcre2_code *code;
    pcre2_match_data *match;
    bool abandoned;
    char pattern[];
};

bool hl_regex_compile(const char *pattern, hl_regex **out, hl_error *err)
{
    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &cause, &offset, NULL);
    if (!code && cause == PCRE2_ERROR_HEAP_FAILED)
        hl_mem_exhausted();
    if (!code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(cause, reason, sizeof reason);
        return hl_fail(err, HL_ERR_USAGE,
                       "'%s' is not a regular expression: %s at character %zu; put a backslash "
                       "before punctuation that is meant literally",
                       pattern, (const char *)reason, (size_t)offset);
    }
    size_t size = strlen(pattern) + 1;
    hl_regex *regex = hl_alloc(1, sizeof *regex + size);
    memcpy(regex->pattern, pattern, size);
    regex->code = code;
    regex->match = pcre2_match_data_create(1, NULL);
    if (!regex->match)
        hl_mem_exhausted();
    *out = regex;
    return true;
}

void hl_regex_free(hl_regex *regex)
{
    if (!regex)
        return;
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    free(regex);
}

const char *hl_regex_pattern(const hl_regex *regex)
{
    return regex->pattern;
}

bool hl_regex_matches(hl_regex *regex, hl_str text)
{
    if (regex->abandoned)
        return false;
    int result = pcre2_match(regex->code, (PCRE2_SPTR)(text.len ? text.ptr : ""), text.len, 0, 0,
                             regex->match, NULL);
    if (result == PCRE2_ERROR_NOMEMORY)
        hl_mem_exhausted();
    regex->abandoned = result < PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

bool hl_regex_check(const hl_regex *regex, hl_error *err)
{
    if (regex && regex->abandoned)
        return hl_fail(err, HL_ERR_USAGE, "'%s' backtracks too much to be matched; simplify it",
                       regex->pattern);
    return true;
}

bool hl_regex_finds(const char *pattern, hl_str bytes)
{
    int cause;
    PCRE2_SIZE offset;
    hl_regex regex = {pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE,
                                    &cause, &offset, NULL),
                      pcre2_match_data_create(1, NULL)};
    if (!regex.code || !regex.match) /* The tests compile every such pattern. */
        hl_mem_exhausted();
    bool found = hl_regex_matches(&regex, bytes);
    pcre2_match_data_free(regex.match);
    pcre2_code_free(regex.code);
    return found;
}
