#include "read/traces/json_args.h"

#include "base/number.h"

void hl_json_scratch_free(hl_json_scratch *scratch)
{
    hl_buf_free(&scratch->key);
    hl_buf_free(&scratch->text);
    hl_buf_free(&scratch->closers);
}

static void put_scalar(hl_buf *out, hl_key key, hl_str word)
{
    bool negative = word.ptr[0] == '-';
    uint64_t size;
    if (hl_parse_u64(hl_str_from(word, negative), &size) && size - negative <= INT64_MAX)
        hl_args_put_int(out, key, (int64_t)(negative ? 0 - size : size));
    else if (word.ptr[0] == 't' || word.ptr[0] == 'f')
        hl_args_put_bool(out, key, word.ptr[0] == 't');
    else if (word.ptr[0] == 'n')
        hl_args_put(out, HL_ARG_NULL, key);
    else
        hl_args_put_text(out, HL_ARG_NUMBER, key, word);
}

/* Of an object or array, takes only the opening bracket. */
static bool put_start(hl_buf *out, hl_key key, hl_json *json, hl_json_scratch *scratch)
{
    int first = hl_json_peek(json);
    hl_json_text text;
    if (first == '{' || first == '[') {
        json->at++;
        hl_args_put(out, first == '{' ? HL_ARG_OBJECT : HL_ARG_ARRAY, key);
        hl_buf_add_byte(&scratch->closers, (char)(first + 2));
    } else if (first == '"') {
        if (!hl_json_string(json, &text))
            return false;
        hl_args_put_text(out, HL_ARG_TEXT, key, hl_json_decode(text, &scratch->text));
    } else {
        if (!hl_json_scalar(json, &text.raw))
            return false;
        put_scalar(out, key, text.raw);
    }
    return true;
}

/* Takes entries until all that is open has closed. */
static bool put_rest(hl_buf *out, hl_json *json, hl_json_scratch *scratch)
{
    hl_buf *closers = &scratch->closers;
    for (bool first = true; closers->len;) {
        size_t depth = closers->len;
        char closer = closers->ptr[depth - 1];
        hl_json_step step = hl_json_next(json, closer, first);
        hl_json_text key = {0};
        if (step == HL_JSON_CLOSED) {
            hl_args_put_end(out);
            closers->len--;
        } else if (step == HL_JSON_FAULT || (closer == '}' && !hl_json_key(json, &key)) ||
                   !put_start(out, (hl_key){hl_json_decode(key, &scratch->key)}, json, scratch)) {
            return false;
        }
        first = closers->len > depth;
    }
    return true;
}

bool hl_args_put_json(hl_buf *out, hl_key key, hl_json *json, hl_json_scratch *scratch)
{
    size_t before = out->len;
    scratch->closers.len = 0;
    bool ok = put_start(out, key, json, scratch) && put_rest(out, json, scratch);
    if (!ok)
        out->len = before;
    return ok;
}

bool hl_args_put_json_members(hl_buf *out, hl_json *json, hl_json_scratch *scratch)
{
    size_t before = out->len;
    scratch->closers.len = 0;
    hl_buf_add_byte(&scratch->closers, '}');
    bool ok = hl_json_take(json, '{') && put_rest(out, json, scratch);
    out->len = ok ? out->len - 1 : before;
    return ok;
}
