#include "io/json.h"

#include "base/base.h"
#include "base/number.h"
#include "base/utf8.h"
#include "base/word.h"

static bool take_unit(hl_str *rest, uint32_t *unit)
{
    uint64_t value;
    if (rest->len < 6 || !hl_str_starts(*rest, HL_S("\\u")) ||
        !hl_parse_hex(hl_str_slice(*rest, 2, 6), &value))
        return false;
    *unit = (uint32_t)value;
    *rest = hl_str_from(*rest, 6);
    return true;
}

static void decode_escape(hl_str *rest, hl_buf *out)
{
    uint32_t code;
    if (take_unit(rest, &code)) {
        hl_str after = *rest;
        uint32_t low;
        if ((code & 0xfc00) == 0xd800 && take_unit(&after, &low) && (low & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            *rest = after;
        }
        hl_utf8_add(out, code);
        return;
    }
    static const char letters[] = "\"\\/bfnrt";
    const char *known = rest->len > 1 && rest->ptr[1] ? strchr(letters, rest->ptr[1]) : NULL;
    hl_buf_add_byte(out, "\"\\/\b\f\n\r\t"[known ? known - letters : 1]);
    *rest = hl_str_from(*rest, known ? 2 : 1);
}

hl_str hl_json_decode(hl_json_text text, hl_buf *scratch)
{
    if (!text.escaped)
        return text.raw;
    scratch->len = 0;
    for (hl_str rest = text.raw; rest.len;) {
        size_t plain = HL_MIN(hl_str_find_byte(rest, '\\'), rest.len);
        hl_buf_add(scratch, hl_str_slice(rest, 0, plain));
        rest = hl_str_from(rest, plain);
        if (rest.len)
            decode_escape(&rest, scratch);
    }
    return hl_buf_str(scratch);
}

static bool take_digits(hl_json *json)
{
    const char *start = json->at;
    for (unsigned count = 8; count == 8 && json->at < json->end; json->at += count)
        count = hl_word_digits(hl_load_padded((hl_str){start, (size_t)(json->end - start)},
                                              (size_t)(json->at - start)));
    return json->at > start;
}

static bool take_byte(hl_json *json, char one, char other)
{
    if (json->at == json->end || (*json->at != one && *json->at != other))
        return false;
    json->at++;
    return true;
}

static bool take_word(hl_json *json, const char *word)
{
    while (*word && take_byte(json, *word, *word))
        word++;
    return *word == '\0';
}

static bool take_number(hl_json *json)
{
    take_byte(json, '-', '-');
    if (json->at < json->end && *json->at == 'I')
        return take_word(json, "Infinity");
    if (!(take_byte(json, '0', '0') || take_digits(json)) ||
        (take_byte(json, '.', '.') && !take_digits(json)))
        return false;
    if (!take_byte(json, 'e', 'E'))
        return true;
    take_byte(json, '+', '-');
    return take_digits(json);
}

bool hl_json_scalar(hl_json *json, hl_str *out)
{
    int first = hl_json_peek(json);
    const char *start = json->at;
    bool ok;
    if (first == 't' || first == 'f')
        ok = take_word(json, first == 't' ? "true" : "false");
    else if (first == 'n' || first == 'N')
        ok = take_word(json, first == 'n' ? "null" : "NaN");
    else
        ok = take_number(json);
    *out = (hl_str){start, (size_t)(json->at - start)};
    return ok && json->at < json->end;
}

/* Says whether the value ends with this byte. */
static inline bool skip_byte(hl_json_skipper *skipper, char c)
{
    if (skipper->after_backslash) {
        skipper->after_backslash = false;
    } else if (c == '"') {
        skipper->in_string = !skipper->in_string;
        return !skipper->in_string && skipper->depth == 0;
    } else if (skipper->in_string) {
        skipper->after_backslash = c == '\\';
    } else if ((c | 0x20) == '{') {
        skipper->depth++;
    } else if ((c | 0x20) == '}') {
        return --skipper->depth == 0;
    }
    return false;
}

#ifdef __SSE2__

static inline uint32_t bits_equal(__m128i low, __m128i high, char c)
{
    __m128i wanted = _mm_set1_epi8(c);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(low, wanted)) |
           (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(high, wanted)) << 16;
}

/* Takes 32 bytes at a time, while inside brackets and away from backslashes. */
static inline bool skip_quickly(hl_json_skipper *skipper, hl_json *json)
{
    for (; skipper->depth && !skipper->after_backslash && json->end - json->at >= 32;
         json->at += 32) {
        __m128i low = _mm_loadu_si128((const __m128i *)json->at);
        __m128i high = _mm_loadu_si128((const __m128i *)(json->at + 16));
        uint32_t backslashes = bits_equal(low, high, '\\');
        uint32_t in_string = bits_equal(low, high, '"');
        for (int shift = 1; shift < 32; shift *= 2)
            in_string ^= in_string << shift;
        in_string ^= skipper->in_string ? UINT32_MAX : 0;
        low = _mm_or_si128(low, _mm_set1_epi8(0x20));
        high = _mm_or_si128(high, _mm_set1_epi8(0x20));
        uint32_t opens = bits_equal(low, high, '{');
        uint32_t sound = (backslashes & -backslashes) - 1;
        for (uint32_t brackets = (opens | bits_equal(low, high, '}')) & ~in_string & sound;
             brackets; brackets &= brackets - 1) {
            skipper->depth += (opens & brackets & -brackets) ? 1 : SIZE_MAX;
            if (skipper->depth == 0) {
                json->at += __builtin_ctz(brackets) + 1;
                return true;
            }
        }
        int stop = backslashes ? __builtin_ctz(backslashes) : 31;
        skipper->in_string = in_string >> stop & 1;
        if (backslashes) {
            json->at += stop;
            break;
        }
    }
    return false;
}

#else

static inline bool skip_quickly(hl_json_skipper *skipper, hl_json *json)
{
    (void)skipper, (void)json;
    return false;
}

#endif

bool hl_json_skip_piece(hl_json_skipper *skipper, hl_json *json)
{
    while (json->at < json->end)
        if (skip_byte(skipper, *json->at++) || skip_quickly(skipper, json))
            return true;
    return false;
}

bool hl_json_skip(hl_json *json)
{
    int first = hl_json_peek(json);
    if (first == '{' || first == '[')
        return hl_json_skip_piece(&(hl_json_skipper){0}, json);
    hl_json_text text;
    return first == '"' ? hl_json_string(json, &text) : hl_json_scalar(json, &text.raw);
}

/* Of an object or array, takes only the opening bracket, and notes its closer. */
static bool check_start(hl_json *json, hl_buf *closers)
{
    int first = hl_json_peek(json);
    if (first != '{' && first != '[')
        return hl_json_skip(json);
    json->at++;
    hl_buf_add_byte(closers, (char)(first + 2));
    return true;
}

bool hl_json_check(hl_json *json)
{
    HL_AUTO(hl_buf) closers = {0};
    bool ok = check_start(json, &closers);
    for (bool first = true; ok && closers.len;) {
        size_t depth = closers.len;
        char closer = closers.ptr[depth - 1];
        hl_json_step step = hl_json_next(json, closer, first);
        hl_json_text key;
        if (step == HL_JSON_CLOSED)
            closers.len--;
        else
            ok = step == HL_JSON_MORE && (closer != '}' || hl_json_key(json, &key)) &&
                 check_start(json, &closers);
        first = closers.len > depth;
    }
    return ok;
}
