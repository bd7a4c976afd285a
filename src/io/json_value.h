/* json_value.h: finding one's way in a small JSON document that is all in memory. A value is its
 * own text, and an absent one is empty. Each look-up scans, so this is not for large captures. */
#ifndef HL_JSON_VALUE_H
#define HL_JSON_VALUE_H

#include "io/json.h"

/* for (hl_json_walk at = hl_json_walk_of(value); hl_json_walk_next(&at);) */
typedef struct {
    hl_json json;
    char closer; /* 0 for a value that is no array or object. */
    bool started, closed;
    hl_json_text key; /* In an object. */
    hl_str value;
    bool cut; /* The text ends inside `value`, which is therefore the last. */
} hl_json_walk;

hl_json_walk hl_json_walk_of(hl_str value);
/* False at the end, or at a fault, which leaves `closed` false. */
bool hl_json_walk_next(hl_json_walk *walk);

/* After the walk: whether it was of an array or object that was closed, or else cut off. */
bool hl_json_walk_is_sound(const hl_json_walk *walk);

/* Finds several members in one pass. Says whether the value is an object that is closed. */
bool hl_json_pick(hl_str object, const char *const *keys, size_t count, hl_str *values);
hl_str hl_json_member(hl_str object, const char *key);
#define hl_json_is_true(object, key) hl_str_eq(hl_json_member(object, key), HL_S("true"))
hl_str hl_json_first(hl_str array);
/* Finds an array's first `count` items, and returns how many it has of those. The rest are empty.
 */
size_t hl_json_items(hl_str array, size_t count, hl_str *values);

/* Whether the value is the string `text`, which has nothing that needs escaping. */
bool hl_json_is(hl_str value, const char *text);
/* A string's text, which may lie in `scratch`, or a number as written. Otherwise empty. */
hl_str hl_json_as_text(hl_str value, hl_buf *scratch);
/* NaN unless it is a finite number. */
double hl_json_as_real(hl_str value);
double hl_json_real_member(hl_str object, const char *key);

#endif
