#include "io/json_value.h"

#include <math.h>

#include "base/number.h"

hl_json_walk hl_json_walk_of(hl_str value)
{
    hl_json_walk walk = {hl_json_over(value)};
    if (hl_json_take(&walk.json, '{'))
        walk.closer = '}';
    else if (hl_json_take(&walk.json, '['))
        walk.closer = ']';
    return walk;
}

bool hl_json_walk_next(hl_json_walk *walk)
{
    if (!walk->closer || walk->closed || walk->cut)
        return false;
    hl_json *json = &walk->json;
    hl_json_step step = hl_json_next(json, walk->closer, !walk->started);
    walk->started = true;
    walk->closed = step == HL_JSON_CLOSED;
    if (step != HL_JSON_MORE || (walk->closer == '}' && !hl_json_key(json, &walk->key)))
        return false;
    int first = hl_json_peek(json);
    const char *start = json->at;
    walk->cut = !hl_json_skip(json);
    walk->value = (hl_str){start, (size_t)(json->at - start)};
    return !walk->cut || first == '{' || first == '[';
}

bool hl_json_walk_is_sound(const hl_json_walk *walk)
{
    return walk->closer && (walk->closed || walk->json.at == walk->json.end);
}

bool hl_json_pick(hl_str object, const char *const *keys, size_t count, hl_str *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = HL_S("");
    hl_json_walk at = hl_json_walk_of(object);
    while (at.closer == '}' && hl_json_walk_next(&at))
        for (size_t i = 0; i < count; i++)
            if (at.key.raw.len && at.key.raw.ptr[0] == keys[i][0] &&
                hl_str_eq(at.key.raw, hl_str_of(keys[i])))
                values[i] = at.value;
    return at.closed;
}

hl_str hl_json_member(hl_str object, const char *key)
{
    for (hl_json_walk at = hl_json_walk_of(object); at.closer == '}' && hl_json_walk_next(&at);)
        if (hl_str_eq(at.key.raw, hl_str_of(key)))
            return at.value;
    return HL_S("");
}

hl_str hl_json_first(hl_str array)
{
    hl_json_walk at = hl_json_walk_of(array);
    return at.closer == ']' && hl_json_walk_next(&at) ? at.value : HL_S("");
}

size_t hl_json_items(hl_str array, size_t count, hl_str *values)
{
    hl_json_walk at = hl_json_walk_of(array);
    size_t found = 0;
    while (found < count && hl_json_walk_next(&at))
        values[found++] = at.value;
    for (size_t i = found; i < count; i++)
        values[i] = HL_S("");
    return found;
}

bool hl_json_is(hl_str value, const char *text)
{
    return hl_str_take(&value, HL_S("\"")) && hl_str_take_end(&value, HL_S("\"")) &&
           hl_str_eq(value, hl_str_of(text));
}

hl_str hl_json_as_text(hl_str value, hl_buf *scratch)
{
    hl_json json = hl_json_over(value);
    hl_json_text text;
    if (hl_json_string(&json, &text))
        return hl_json_decode(text, scratch);
    return isnan(hl_json_as_real(value)) ? HL_S("") : value;
}

double hl_json_as_real(hl_str value)
{
    double number;
    return hl_parse_real(value, &number) && isfinite(number) ? number : NAN;
}

double hl_json_real_member(hl_str object, const char *key)
{
    return hl_json_as_real(hl_json_member(object, key));
}
