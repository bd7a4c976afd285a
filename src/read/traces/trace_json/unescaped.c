#include "read/traces/trace_json/unescaped.h"

static bool is_code_unit(hl_str text)
{
    enum { DIGITS = 4 };
    for (size_t i = 1; i <= DIGITS; i++)
        if (i >= text.len || !hl_is_hex(text.ptr[i]))
            return false;
    return text.ptr[0] == 'u';
}

/* A file name has no tab or newline, so there "\t" and "\n" prove it as well as "\m" does. */
bool hl_name_is_unescaped(hl_json_text name, hl_str category)
{
    if (!name.escaped)
        return false;
    hl_str escapes =
        hl_str_eq(category, HL_S("python_function")) ? HL_S("\"\\/") : HL_S("\"\\/bfnrt");
    hl_str rest = name.raw;
    for (size_t at; (at = hl_str_find_byte(rest, '\\')) != HL_NOWHERE && at + 1 < rest.len;) {
        rest = hl_str_from(rest, at + 1);
        if (hl_str_find_byte(escapes, rest.ptr[0]) == HL_NOWHERE && !is_code_unit(rest))
            return true;
        rest = hl_str_from(rest, 1);
    }
    return false;
}

bool hl_take_unescaped_name(hl_json *json, hl_json_text *name)
{
    enum { LONGEST = 16 * 1024 };
    if (!hl_json_take(json, '"'))
        return false;
    const char *end = json->at + HL_MIN(json->end - json->at, LONGEST);
    for (const char *at = json->at; at < end && *at != '\n'; at++) {
        /* An event that was cut off inside its name must not swallow the next. */
        if (hl_str_starts((hl_str){at, (size_t)(end - at)}, HL_S("\"ph\"")))
            return false;
        hl_json after = {at + 1, json->end};
        if (*at == '"' && hl_json_take(&after, ',') && hl_json_peek(&after) == '"' &&
            hl_str_starts((hl_str){after.at, (size_t)(after.end - after.at)}, HL_S("\"pid\""))) {
            *name = (hl_json_text){{json->at, (size_t)(at - json->at)}};
            json->at = at + 1;
            return true;
        }
    }
    return false;
}
