/* json_profile.h: what the readers of JSON profiles share. Most of these formats refer to tables
 * that may come anywhere, so the whole text is in memory, and a value is a view of it. */
#ifndef HL_JSON_PROFILE_H
#define HL_JSON_PROFILE_H

#include "io/json_stream.h"
#include "read/damage.h"
#include "read/format.h"

typedef struct hl_json_profile {
    hl_str text;
    const char *name;
    const hl_read_request *request;
    hl_profile *profile;
    uint32_t input;   /* `name`, in the profile. */
    hl_damage damage; /* Samples that had to be skipped. */
    uint64_t samples; /* Those that did not. */
    hl_buf scratch;
    hl_json_stream *stream; /* In place of `text`, for a reader that streams. */
} hl_json_profile;

/* Gives `out` a new profile and has `parse` fill it from `file->text`, which may be cut off. */
bool hl_json_profile_read(hl_source *source, const hl_read_request *request,
                          bool (*parse)(hl_json_profile *file, hl_error *err), hl_capture *out,
                          hl_error *err);

/* The same, from `file->stream`. */
bool hl_json_profile_stream(hl_source *source, const hl_read_request *request,
                            bool (*parse)(hl_json_profile *file, hl_error *err), hl_capture *out,
                            hl_error *err);

/* Fails with the place of `part`, if that lies in the text, and the fault. */
void hl_json_profile_set_error(const hl_json_profile *file, hl_str part, hl_error *err,
                               const char *format, ...) HL_PRINTF(4);
#define hl_json_profile_fail(...) (hl_json_profile_set_error(__VA_ARGS__), hl_failure())

/* Counts a skipped sample of the list `part`. */
void hl_json_profile_skip(hl_json_profile *file, hl_str part);

/* The id in the profile of a string or number; 0 for any other value. */
uint32_t hl_json_profile_string(hl_json_profile *file, hl_str value);
/* Appends such an id for each entry of a list. */
void hl_json_profile_strings(hl_json_profile *file, hl_str list, hl_ids *out);

/* Stands for null in a list of integers, and for a value that is no integer. */
#define HL_JSON_NO_INTEGER INT64_MIN

typedef HL_VEC(int64_t) hl_integers;
typedef HL_VEC(hl_fixed) hl_decimals;

int64_t hl_json_integer(hl_str value);
/* 0 unless it is a number that a line can have. */
uint32_t hl_json_line_number(int64_t number);

/* Each replaces `out` with a list's entries: none if it is absent or null, and the whole ones if it
 * is cut off. `what` names the list in an error. A decimal that is null becomes 0. */
bool hl_json_profile_integers(const hl_json_profile *file, hl_str list, const char *what,
                              hl_integers *out, hl_error *err);
bool hl_json_profile_decimals(const hl_json_profile *file, hl_str list, const char *what,
                              hl_decimals *out, hl_error *err);

#endif
