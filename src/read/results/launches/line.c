#include "read/results/launches/line.h"

#include <math.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/number.h"
#include "base/utf8.h"
#include "base/word.h"
#include "io/json.h"

enum { LONGEST_FAILURE = 120 };

static const char *key_name(unsigned key)
{
    static const char *const others[] = {
        "wl", "variant", "kind", "mode", "exit", "settle", "place", HL_LAUNCH_VERSION_KEY, "ok",
    };
    if (key < HL_KEY_FIRST_TEXT)
        return hl_launch_figure_keys[key];
    return key < HL_KEY_WORKLOAD ? hl_launch_text_keys[key - HL_KEY_FIRST_TEXT]
                                 : others[key - HL_KEY_WORKLOAD];
}

static unsigned key_called(hl_str name)
{
    unsigned key = 0;
    for (; key < HL_KEY_OTHER && name.len; key++)
        if (key_name(key)[0] == name.ptr[0] && hl_str_eq(name, hl_str_of(key_name(key))))
            return key;
    return HL_KEY_OTHER;
}

/* How many of the memo's bytes are at `at`, which must have as many readable. */
static inline size_t recalled(const hl_launch_memo *memo, const char *at)
{
#ifdef __SSE2__
    const __m128i *old = (const __m128i *)memo->bytes;
    const __m128i *new = (const __m128i *)at;
    int low = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(old), _mm_loadu_si128(new)));
    int high =
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(old + 1), _mm_loadu_si128(new + 1)));
    return (size_t)__builtin_ctzll(~((uint64_t)low | (uint64_t)high << 16));
#else
    for (size_t i = 0; i < HL_MEMO_SIZE; i += 8) {
        uint64_t changes = hl_load_le64(memo->bytes + i) ^ hl_load_le64(at + i);
        if (changes)
            return i + (size_t)__builtin_ctzll(changes) / 8;
    }
    return HL_MEMO_SIZE;
#endif
}

/* A length as a memo keeps it. */
static uint8_t memorable(const char *start, const char *end)
{
    return end - start < HL_MEMO_SIZE ? (uint8_t)(end - start) : 0;
}

/* Whether the recalled bytes go beyond a memo's length: the byte after a value tells 1 from 12. */
static inline bool covers(size_t recalled_bytes, size_t len)
{
    return len && len < recalled_bytes;
}

static bool skip_value(hl_json *json)
{
    const char *start = json->at;
    return hl_json_check(json) && hl_utf8_is_valid((hl_str){start, (size_t)(json->at - start)});
}

/* A string, or anything else as it is written. */
static bool take_text(hl_launch_parser *parser, hl_json *json, uint32_t *id)
{
    hl_json_text text = {0};
    bool is_string = hl_json_peek(json) == '"';
    const char *start = json->at;
    if (!(is_string ? hl_json_string(json, &text) : hl_json_check(json)))
        return false;
    if (!is_string)
        text.raw = (hl_str){start, (size_t)(json->at - start)};
    *id = !is_string && hl_str_eq(text.raw, HL_S("null"))
              ? 0
              : hl_strings_intern(&parser->strings, hl_json_decode(text, &parser->scratch));
    return hl_utf8_is_valid(text.raw);
}

static bool take_truth(hl_json *json, uint32_t *truth)
{
    hl_json_peek(json);
    hl_str word = {json->at};
    if (!hl_json_check(json))
        return false;
    word.len = (size_t)(json->at - word.ptr);
    double number;
    *truth =
        word.ptr[0] == 't' ||
        (hl_parse_real(word, &number) ? number != 0 : word.len > 2 && !hl_is_alpha(word.ptr[0]));
    return true;
}

/* A line as it is being taken apart. */
typedef struct {
    hl_json json;
    bool roomy; /* HL_MEMO_SIZE bytes can be read beyond its end. */
    unsigned present;
    uint32_t *figures; /* Codes. */
    uint32_t *ids;
} cursor;

/* Reads the key after `previous` into the memo. */
static hl_json_step take_key(hl_launch_parser *parser, cursor *in, unsigned previous)
{
    const char *start = in->json.at;
    hl_launch_memo *memo = &parser->member_after[previous];
    hl_launch_memo older = parser->older_member_after[previous];
    if (in->roomy &&
        covers(HL_MIN(recalled(&older, start), (size_t)(in->json.end - start)), older.key_len)) {
        parser->older_member_after[previous] = *memo;
        *memo = older;
        in->json.at += older.key_len + 1;
        return HL_JSON_MORE;
    }
    hl_json_step step = hl_json_next(&in->json, '}', previous == HL_KEY_START);
    hl_json_text name;
    if (step != HL_JSON_MORE)
        return step;
    if (!hl_json_key(&in->json, &name) || !hl_utf8_is_valid(name.raw))
        return HL_JSON_FAULT;
    hl_json_peek(&in->json);
    parser->older_member_after[previous] = *memo;
    *memo = (hl_launch_memo){.key = (uint8_t)key_called(hl_json_decode(name, &parser->scratch))};
    if (in->roomy) {
        memcpy(memo->bytes, start, HL_MEMO_SIZE);
        memo->key_len = memorable(start, in->json.at - 1);
    }
    return HL_JSON_MORE;
}

static bool take_odd_figure(hl_launch_parser *parser, cursor *in, unsigned key)
{
    hl_str word;
    if (!hl_json_scalar(&in->json, &word))
        return false;
    double value;
    if (hl_str_eq(word, HL_S("null")))
        in->present &= ~(1U << key);
    else if (hl_parse_real(word, &value) && isfinite(value))
        in->figures[key] = hl_code_real(&parser->values, value);
    else
        return false;
    return true;
}

/* Labels, variants and modes differ from line to line, and are few. */
static inline bool take_value(hl_launch_parser *parser, cursor *in, unsigned key)
{
    hl_json *json = &in->json;
    const char *start = json->at;
    if (key >= HL_KEY_OK)
        return key == HL_KEY_OK ? take_truth(json, &in->ids[key]) : skip_value(json);
    if (!in->roomy)
        return take_text(parser, json, &in->ids[key]);
    uint64_t bytes = hl_load_le64(start) ^ hl_load_le64(start + 3) >> 8;
    hl_launch_memo *memo = &parser->recent_texts[bytes * 0x9e3779b97f4a7c15U >> 56];
    if (covers(HL_MIN(recalled(memo, start), (size_t)(json->end - start)), memo->len)) {
        json->at += memo->len;
        in->ids[key] = memo->id;
        return true;
    }
    if (!take_text(parser, json, &in->ids[key]))
        return false;
    *memo = (hl_launch_memo){.len = memorable(start, json->at), .id = in->ids[key]};
    memcpy(memo->bytes, start, HL_MEMO_SIZE);
    return true;
}

/* Returns where the value that starts at `at` ends, or null if it is wrong. */
static inline const char *take_figure(hl_launch_parser *parser, cursor *in, unsigned key,
                                      const char *at)
{
    in->present |= 1U << key;
    const char *end = in->roomy ? hl_take_real_code(at, &in->figures[key]) : NULL;
    if (end)
        return end;
    in->json.at = at;
    return take_odd_figure(parser, in, key) ? in->json.at : NULL;
}

/* The same for any other value. The memo learns the whole member, which is at `start`. */
static inline const char *learn_value(hl_launch_parser *parser, cursor *in, hl_launch_memo *memo,
                                      const char *start, const char *at)
{
    in->json.at = at;
    if (!take_value(parser, in, memo->key))
        return NULL;
    if (in->roomy) {
        memcpy(memo->bytes, start, HL_MEMO_SIZE);
        memo->len = memorable(start, in->json.at);
        memo->id = in->ids[memo->key];
    }
    return in->json.at;
}

/* The position lives in `at`, and goes to the cursor only for what was not seen before. */
static bool take_object(hl_launch_parser *parser, cursor *in)
{
    const char *at = hl_json_take(&in->json, '{') ? in->json.at : NULL;
    const char *const end = in->json.end;
    const bool roomy = in->roomy;
    uint32_t *const ids = in->ids;
    for (unsigned key = HL_KEY_START; at;) {
        hl_launch_memo *memo = &parser->member_after[key];
        const char *start = at;
        size_t same = roomy ? HL_MIN(recalled(memo, at), (size_t)(end - at)) : 0;
        if (covers(same, memo->len)) {
            at += memo->len;
            key = memo->key;
            ids[key] = memo->id;
            continue;
        }
        if (covers(same, memo->key_len)) {
            at += memo->key_len + 1;
        } else if (end - at == 1 && *at == '}') {
            return true;
        } else {
            in->json.at = at;
            hl_json_step step = take_key(parser, in, key);
            if (step != HL_JSON_MORE)
                return step == HL_JSON_CLOSED && hl_json_peek(&in->json) < 0;
            at = in->json.at;
        }
        key = memo->key;
        at = key < HL_KEY_FIRST_TEXT ? take_figure(parser, in, key, at)
                                     : learn_value(parser, in, memo, start, at);
    }
    return false;
}

static uint32_t failure_of(hl_launch_parser *parser, uint32_t message, uint32_t status)
{
    hl_str text = hl_strings_get(&parser->strings, message);
    if (!message) {
        parser->scratch.len = 0;
        hl_buf_printf(&parser->scratch, "exit %s",
                      status ? hl_strings_get(&parser->strings, status).ptr : "-");
        text = hl_buf_str(&parser->scratch);
    }
    /* A suite ends the reason with the launch's standard error, which must not be published. */
    text.len = HL_MIN(text.len, hl_str_find(text, HL_S("; it printed: ")));
    hl_str rest = text;
    for (size_t characters = 0; rest.len && characters < LONGEST_FAILURE; characters++)
        hl_utf8_take(&rest);
    return hl_strings_intern(&parser->strings, hl_str_slice(text, 0, text.len - rest.len));
}

static uint32_t number_of(const hl_launch_parser *parser, uint32_t id)
{
    double number;
    return id && hl_parse_real(hl_strings_get(&parser->strings, id), &number) && number > 0
               ? (uint32_t)fmin(number, UINT32_MAX)
               : 0;
}

bool hl_launch_parse(hl_launch_parser *parser, hl_str line, const char *readable_end,
                     hl_launch_line *out)
{
    uint32_t figures[HL_LAUNCH_FIGURES];
    uint32_t ids[HL_KEYS];
    memset(ids + HL_KEY_FIRST_TEXT, 0, (HL_KEY_START - HL_KEY_FIRST_TEXT) * sizeof *ids);
    cursor in = {hl_json_over(line), readable_end - (line.ptr + line.len) >= HL_MEMO_SIZE};
    in.figures = figures;
    in.ids = ids;
    if (!take_object(parser, &in))
        return false;
    unsigned present = in.present;
    hl_str mode = hl_strings_get(&parser->strings, ids[HL_KEY_MODE]);
    *out = (hl_launch_line){
        .launch = {.figures = (uint16_t)present,
                   .mode = hl_str_eq(mode, HL_S("cold"))   ? HL_MODE_COLD
                           : hl_str_eq(mode, HL_S("warm")) ? HL_MODE_WARM
                                                           : HL_MODE_NONE,
                   .in_round = ids[HL_KEY_VERSION] != 0},
        .workload = ids[HL_KEY_WORKLOAD],
        .variant = ids[HL_KEY_VARIANT] ? ids[HL_KEY_VARIANT] : ids[HL_KEY_KIND],
        .settle = ids[HL_KEY_SETTLE],
        .place = number_of(parser, ids[HL_KEY_PLACE]),
        .version = number_of(parser, ids[HL_KEY_VERSION]),
    };
    uint32_t *texts = memcpy(out->launch.texts, ids + HL_KEY_FIRST_TEXT, sizeof out->launch.texts);
    texts[HL_LAUNCH_FAILURE] =
        ids[HL_KEY_OK] ? 0 : failure_of(parser, texts[HL_LAUNCH_FAILURE], ids[HL_KEY_EXIT]);
    if (out->variant != parser->sound_variant &&
        hl_is_board_row_key(hl_strings_get(&parser->strings, out->variant)))
        return false;
    parser->sound_variant = out->variant;
    hl_packed_reals *values = &parser->values;
    if (!out->workload || !out->variant || !texts[HL_LAUNCH_LABEL] ||
        ((present >> HL_LAUNCH_CPU & 1) && hl_decode_real(values, figures[HL_LAUNCH_CPU]) < 0))
        return false;
    out->launch.first_value = (uint32_t)values->codes.len;
    HL_RESERVE(values->codes, HL_LAUNCH_FIGURES);
    for (; present; present &= present - 1)
        values->codes.at[values->codes.len++] = figures[__builtin_ctz(present)];
    return true;
}

void hl_launch_parser_free(hl_launch_parser *parser)
{
    hl_strings_free(&parser->strings);
    hl_packed_reals_free(&parser->values);
    hl_buf_free(&parser->scratch);
    *parser = (hl_launch_parser){0};
}
