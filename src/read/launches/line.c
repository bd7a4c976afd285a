#include "read/launches/line.h"

#include <math.h>

#include "base/number.h"
#include "base/utf8.h"
#include "base/word.h"
#include "io/json.h"

enum { MEMO_SIZE = 24, LONGEST_FAILURE = 120 };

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

/* Both need MEMO_SIZE readable bytes at `at`. */
static inline bool recalls(const hl_launch_memo *memo, const char *at)
{
    return memo->len && !(((hl_load_le64(at) ^ memo->words[0]) & memo->masks[0]) |
                          ((hl_load_le64(at + 8) ^ memo->words[1]) & memo->masks[1]) |
                          ((hl_load_le64(at + 16) ^ memo->words[2]) & memo->masks[2]));
}

static void remember(hl_launch_memo *memo, const char *at, size_t len, uint32_t meaning)
{
    memo->len = len <= MEMO_SIZE ? (uint32_t)len : 0;
    memo->meaning = meaning;
    for (size_t i = 0; i < 3; i++) {
        size_t used = len > 8 * i ? len - 8 * i : 0;
        memo->words[i] = hl_load_le64(at + 8 * i);
        memo->masks[i] = used >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * used) - 1;
    }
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
    bool roomy; /* MEMO_SIZE bytes can be read beyond its end. */
    unsigned present;
    uint32_t ids[HL_KEYS];
} cursor;

/* Replaces `key` with the next. */
static inline hl_json_step take_key(hl_launch_parser *parser, cursor *in, unsigned *key)
{
    hl_launch_memo *memo = &parser->key_after[*key];
    const char *start = in->json.at;
    if (in->roomy && recalls(memo, start) && memo->len < (size_t)(in->json.end - start)) {
        in->json.at += memo->len;
        *key = memo->meaning;
        return HL_JSON_MORE;
    }
    hl_json_step step = hl_json_next(&in->json, '}', *key == HL_KEY_START);
    hl_json_text name;
    if (step != HL_JSON_MORE)
        return step;
    if (!hl_json_key(&in->json, &name) || !hl_utf8_is_valid(name.raw))
        return HL_JSON_FAULT;
    hl_json_peek(&in->json);
    *key = key_called(hl_json_decode(name, &parser->scratch));
    if (in->roomy)
        remember(memo, start, (size_t)(in->json.at - start), *key);
    return HL_JSON_MORE;
}

static inline bool take_figure(cursor *in, unsigned key, double *out)
{
    const char *end = in->roomy ? hl_take_short_real(in->json.at, out) : NULL;
    in->present |= 1U << key;
    if (end) {
        in->json.at = end;
        return true;
    }
    hl_str word;
    if (!hl_json_scalar(&in->json, &word))
        return false;
    if (!hl_str_eq(word, HL_S("null")))
        return hl_parse_real(word, out) && isfinite(*out);
    in->present &= ~(1U << key);
    return true;
}

/* A value is remembered with the byte after it, which tells 1 from 12. */
static inline bool take_value(hl_launch_parser *parser, cursor *in, unsigned key)
{
    hl_json *json = &in->json;
    const char *start = json->at;
    hl_launch_memo *memo = &parser->last_value[key];
    /* Labels and numbers of runs differ from line to line, and are few. */
    if (in->roomy &&
        (key == HL_KEY_FIRST_TEXT + HL_LAUNCH_LABEL || key == HL_KEY_FIRST_TEXT + HL_LAUNCH_RUN)) {
        uint64_t bytes = hl_load_le64(start) ^ hl_load_le64(start + 3) >> 8;
        memo = &parser->recent_texts[bytes * 0x9e3779b97f4a7c15U >> 56];
    }
    if (in->roomy && recalls(memo, start) && memo->len <= (size_t)(json->end - start)) {
        json->at += memo->len - 1;
        in->ids[key] = memo->meaning;
        return true;
    }
    bool ok = key == HL_KEY_OTHER ? skip_value(json)
              : key == HL_KEY_OK  ? take_truth(json, &in->ids[key])
                                  : take_text(parser, json, &in->ids[key]);
    if (ok && in->roomy && json->at < json->end)
        remember(memo, start, (size_t)(json->at - start) + 1, in->ids[key]);
    return ok;
}

static bool take_object(hl_launch_parser *parser, cursor *in, double *figures)
{
    unsigned key = HL_KEY_START;
    hl_json_step step = hl_json_take(&in->json, '{') ? HL_JSON_MORE : HL_JSON_FAULT;
    while (step == HL_JSON_MORE && (step = take_key(parser, in, &key)) == HL_JSON_MORE)
        if (!(key < HL_KEY_FIRST_TEXT ? take_figure(in, key, &figures[key])
                                      : take_value(parser, in, key)))
            return false;
    return step == HL_JSON_CLOSED && hl_json_peek(&in->json) < 0;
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
                     hl_launch_line *out, double figures[HL_LAUNCH_FIGURES])
{
    cursor in = {hl_json_over(line), readable_end - (line.ptr + line.len) >= MEMO_SIZE};
    if (!take_object(parser, &in, figures))
        return false;
    const uint32_t *ids = in.ids;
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
    return out->workload && out->variant && texts[HL_LAUNCH_LABEL] &&
           !((present >> HL_LAUNCH_CPU & 1) && figures[HL_LAUNCH_CPU] < 0);
}

void hl_launch_parser_free(hl_launch_parser *parser)
{
    hl_strings_free(&parser->strings);
    hl_buf_free(&parser->scratch);
}
