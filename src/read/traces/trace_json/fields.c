#include "read/traces/trace_json/fields.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/word.h"
#include "model/trace/trace.h"
#include "read/traces/trace_json/unescaped.h"

typedef enum {
    KEY_OTHER,
    KEY_NAME,
    KEY_CAT,
    KEY_PH,
    KEY_TS,
    KEY_DUR,
    KEY_PID,
    KEY_TID,
    KEY_ARGS,
    KEYS
} event_key;

static const char *const key_names[KEYS] = {"",    "name", "cat", "ph",  "ts",
                                            "dur", "pid",  "tid", "args"};

#define TAKES(json, literal)                                  \
    (memcmp((json)->at, literal, sizeof(literal) - 1) == 0 && \
     ((json)->at += sizeof(literal) - 1, true))

/* The usual keys, written the usual way, need no scan for the closing quote. */
static inline event_key take_usual_key(hl_json *json)
{
    if (json->end - json->at < 8)
        return KEY_OTHER;
    switch (json->at[1]) {
    case 'n':
        return TAKES(json, "\"name\":") ? KEY_NAME : KEY_OTHER;
    case 'c':
        return TAKES(json, "\"cat\":") ? KEY_CAT : KEY_OTHER;
    case 'd':
        return TAKES(json, "\"dur\":") ? KEY_DUR : KEY_OTHER;
    case 'a':
        return TAKES(json, "\"args\":") ? KEY_ARGS : KEY_OTHER;
    case 'p':
        if (TAKES(json, "\"ph\":"))
            return KEY_PH;
        return TAKES(json, "\"pid\":") ? KEY_PID : KEY_OTHER;
    case 't':
        if (TAKES(json, "\"ts\":"))
            return KEY_TS;
        return TAKES(json, "\"tid\":") ? KEY_TID : KEY_OTHER;
    default:
        return KEY_OTHER;
    }
}

static event_key identify_key(hl_json_text key)
{
    hl_buf decoded = {0};
    hl_str text = hl_json_decode(key, &decoded);
    event_key found = KEY_OTHER;
    for (event_key known = KEY_NAME; known < KEYS && text.len > 1; known++)
        if (text.ptr[1] == key_names[known][1] && hl_str_eq(text, hl_str_of(key_names[known])))
            found = known;
    free(decoded.ptr);
    return found;
}

/* Reads up to eight digits at once. Returns how many there were. */
static inline unsigned take_eight_digits(const char *at, uint64_t *value)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    uint64_t word = hl_load_le64(at);
    unsigned count = hl_word_digits(word);
    *value = *value * powers[count] + (count ? hl_word_value(word, count) : 0);
    return count;
}

static inline bool ends_number(char c)
{
    return c == ',' || c == '}' || hl_is_blank(c);
}

/* Up to 15 digits and 3 places, times 1000. Anything else is left to take_any_number. */
static inline bool take_plain_number(hl_json *json, int64_t *thousandths)
{
    const char *at = json->at;
    if (json->end - at < 32)
        return false;
    uint64_t value = 0;
    unsigned digits = take_eight_digits(at, &value);
    if (digits == 8)
        digits += take_eight_digits(at + 8, &value);
    if (digits == 0 || value > HL_TIME_LIMIT / 1000 - 1)
        return false;
    at += digits;
    if (*at == '.') {
        static const unsigned scale[] = {0, 100, 10, 1};
        unsigned places = take_eight_digits(at + 1, &value);
        if (places == 0 || places > 3)
            return false;
        value *= scale[places];
        at += 1 + places;
    } else {
        value *= 1000;
    }
    if (!ends_number(*at))
        return false;
    json->at = at;
    *thousandths = (int64_t)value;
    return true;
}

/* Matching brackets is enough for a short value. A long one is checked, since it may be one that
 * lost its end and has swallowed the events after it. */
static bool take_value(hl_json *json, hl_str *text)
{
    enum { LONGEST_UNCHECKED = 1024 };
    int first = hl_json_peek(json);
    text->ptr = json->at;
    hl_json near = {json->at, json->at + HL_MIN(json->end - json->at, LONGEST_UNCHECKED)};
    bool ok = hl_json_skip(&near);
    if (ok ? first != '{' || near.at[-1] == '}' : near.end == json->end)
        json->at = near.at;
    else
        ok = hl_json_check(json);
    text->len = (size_t)(json->at - text->ptr);
    return ok;
}

/* The digits are converted exactly: a double would blur epoch times to a quarter microsecond. */
static bool take_any_time(hl_json *json, int64_t *ns)
{
    hl_str text;
    if (!take_value(json, &text))
        return false;
    if (text.ptr[0] == '"')
        text = hl_str_slice(text, 1, text.len - 1);
    const hl_fixed one_ns = HL_FIXED_ONE / 1000;
    hl_fixed us;
    *ns = HL_NO_TIME;
    if (hl_parse_signed_fixed(text, &us) && (us < 0 ? -us : us) / one_ns < HL_TIME_LIMIT)
        *ns = (int64_t)((us + (us < 0 ? -one_ns : one_ns) / 2) / one_ns);
    return true;
}

static inline bool take_time(hl_json *json, int64_t *ns)
{
    return take_plain_number(json, ns) || take_any_time(json, ns);
}

static bool take_any_id(hl_json *json, hl_event_id *id)
{
    if (hl_json_peek(json) == '"') {
        bool ok = hl_json_string(json, &id->text);
        id->text.raw = id->text.raw.len ? id->text.raw : HL_EMPTY_IDENTITY;
        return ok;
    }
    hl_str text;
    hl_fixed number;
    if (!take_value(json, &text))
        return false;
    /* Some tracers write a pthread_t, which can pass 2^63. */
    if (hl_parse_signed_fixed(text, &number))
        id->number = (int64_t)(uint64_t)(number / HL_FIXED_ONE);
    return true;
}

static inline bool take_id(hl_json *json, hl_event_id *id)
{
    *id = (hl_event_id){HL_NO_ID};
    uint64_t number = 0;
    unsigned digits = json->end - json->at > 8 ? take_eight_digits(json->at, &number) : 0;
    if (digits == 0 || !ends_number(json->at[digits]))
        return take_any_id(json, id);
    id->number = (int64_t)number;
    json->at += digits;
    return true;
}

/* A value that is no string counts as missing. */
static inline bool take_text(hl_json *json, int first, hl_json_text *text)
{
    if (first == '"')
        return hl_json_string(json, text);
    *text = (hl_json_text){0};
    return hl_json_check(json);
}

static inline bool take_phase(hl_json *json, int first, char *phase)
{
    if (json->end - json->at > 2 && first == '"' && json->at[2] == '"' &&
        hl_is_alpha(json->at[1])) {
        *phase = json->at[1];
        json->at += 3;
        return true;
    }
    hl_json_text text;
    if (!take_text(json, first, &text))
        return false;
    hl_buf decoded = {0};
    hl_str letters = hl_json_decode(text, &decoded);
    *phase = (char)(letters.len ? letters.ptr[0] : 0);
    free(decoded.ptr);
    return true;
}

static inline bool take_args(hl_json *json, int first, hl_str *args)
{
    *args = (hl_str){0};
    if (first != '{')
        return hl_json_check(json);
    if (json->end - json->at > 1 && json->at[1] == '}') {
        json->at += 2;
        return true;
    }
    return take_value(json, args);
}

static bool take_extra(hl_json *json, hl_json_text key, hl_event_fields *out)
{
    hl_event_extra extra = {key};
    if (!take_value(json, &extra.value))
        return false;
    HL_PUSH(out->extras, extra);
    return true;
}

/* A remembered head must stay as it is, so a field that would change it goes into a copy. */
static hl_event_head *changed_head(hl_event_fields *out)
{
    if (out->head != &out->own_head) {
        out->own_head = *out->head;
        out->own_head.label = out->own_head.thread = HL_NONE;
        out->head = &out->own_head;
    }
    return out->head;
}

static inline bool take_member(hl_json *json, hl_event_fields *out)
{
    event_key key = take_usual_key(json);
    hl_json_text other = {0};
    if (key == KEY_OTHER) {
        if (!hl_json_key(json, &other))
            return false;
        key = identify_key(other);
    }
    int first = hl_json_peek(json);
    switch (key) {
    case KEY_NAME:
        return take_text(json, first, &changed_head(out)->name);
    case KEY_CAT:
        return take_text(json, first, &changed_head(out)->category);
    case KEY_PH:
        return take_phase(json, first, &changed_head(out)->phase);
    case KEY_TS:
        return take_time(json, &out->time);
    case KEY_DUR:
        return take_time(json, &out->duration);
    case KEY_PID:
        return take_id(json, &changed_head(out)->pid);
    case KEY_TID:
        return take_id(json, &changed_head(out)->tid);
    case KEY_ARGS:
        return take_args(json, first, &out->args);
    default:
        return take_extra(json, other, out);
    }
}

/* Takes members up to the closing brace, or until one would start at `stop`. */
static hl_json_step take_members(hl_json *whole, bool first, const char *stop, hl_event_fields *out)
{
    hl_json json = {whole->at, whole->end};
    hl_json_step step = hl_json_next(&json, '}', first);
    while (step == HL_JSON_MORE && json.at != stop)
        step = take_member(&json, out) ? hl_json_next(&json, '}', false) : HL_JSON_FAULT;
    whole->at = json.at;
    return step;
}

enum { LONGEST_HEAD = 1024, MOST_MEMOS = 1 << 15, MOST_PATIENCE = 4096, RETRY_EVERY = 64 };
enum { SPARSE_MEMO_SLOTS = 6000 };

/* The first "ts": near the start of the text, or null. It may belong to anything. */
static inline const char *find_time_key(const hl_json *json)
{
    const char *end = json->at + HL_MIN(json->end - json->at, LONGEST_HEAD);
#ifdef __SSE2__
    for (const char *at = json->at; end - at >= 24; at += 16) {
        __m128i t = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + 1)), _mm_set1_epi8('t'));
        __m128i s = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + 2)), _mm_set1_epi8('s'));
        __m128i colon =
            _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + 4)), _mm_set1_epi8(':'));
        int hits = _mm_movemask_epi8(_mm_and_si128(_mm_and_si128(t, s), colon));
        if (hits) {
            at += __builtin_ctz((unsigned)hits);
            return at[0] == '"' && at[3] == '"' ? at : NULL;
        }
    }
    return NULL;
#else
    return memmem(json->at, (size_t)(end - json->at), "\"ts\":", 5);
#endif
}

static void remember_head(hl_event_fields *out, hl_digest opening)
{
    if (out->memos.len == MOST_MEMOS || out->extras.len || out->args.len ||
        out->duration != HL_NO_TIME || !out->own_head.phase)
        return;
    hl_event_head head = out->own_head;
    hl_str *texts[] = {&head.name.raw, &head.category.raw, &head.pid.text.raw, &head.tid.text.raw};
    for (size_t i = 0; i < HL_COUNT(texts); i++)
        *texts[i] = hl_str_copy(&out->memo_texts, *texts[i]);
    /* Each event looks here, and a collision costs it a mispredicted branch. */
    hl_map_reserve(&out->memo_ids, HL_MIN(8 * out->memos.len, SPARSE_MEMO_SLOTS));
    hl_map_intern(&out->memo_ids, opening.low, opening.high, out->memos.len);
    HL_PUSH(out->memos, head);
}

/* What follows a remembered head is nearly always a time, a duration and arguments, in that order.
 * `json` stands after "ts":. */
static inline hl_json_step take_usual_rest(hl_json *whole, hl_event_fields *out)
{
    hl_json json = {whole->at, whole->end};
    hl_json_peek(&json);
    whole->at = json.at;
    if (!take_plain_number(&json, &out->time))
        return take_any_time(whole, &out->time) ? take_members(whole, false, NULL, out)
                                                : HL_JSON_FAULT;
    whole->at = json.at;
    hl_json_step step = hl_json_next(&json, '}', false);
    if (step == HL_JSON_MORE && json.end - json.at > 8 && TAKES(&json, "\"dur\":")) {
        hl_json_peek(&json);
        if (!take_plain_number(&json, &out->duration))
            return take_members(whole, false, NULL, out);
        whole->at = json.at;
        step = hl_json_next(&json, '}', false);
    }
    if (step == HL_JSON_MORE && json.end - json.at > 8 && TAKES(&json, "\"args\":")) {
        int first = hl_json_peek(&json);
        whole->at = json.at;
        if (!take_args(whole, first, &out->args))
            return HL_JSON_FAULT;
        json.at = whole->at;
        step = hl_json_next(&json, '}', false);
    }
    if (step != HL_JSON_CLOSED)
        return take_members(whole, false, NULL, out);
    whole->at = json.at;
    return step;
}

static hl_json_step take_unknown(hl_json *json, const char *time_key, hl_digest opening,
                                 hl_event_fields *out)
{
    out->own_head = (hl_event_head){{HL_NO_ID}, {HL_NO_ID}, .label = HL_NONE, .thread = HL_NONE};
    out->head = &out->own_head;
    out->is_empty = hl_json_peek(json) == '}';
    hl_json_step step = take_members(json, true, time_key, out);
    if (step != HL_JSON_MORE)
        return step;
    remember_head(out, opening);
    return take_members(json, true, NULL, out);
}

static inline bool open_event(hl_json *json, hl_event_fields *out)
{
    out->time = out->duration = HL_NO_TIME;
    out->args = (hl_str){0};
    out->extras.len = 0;
    out->is_empty = false;
    return hl_json_take(json, '{');
}

bool hl_event_parse(hl_json *json, hl_event_fields *out)
{
    if (!open_event(json, out))
        return false;
    const char *time_key = NULL;
    hl_digest opening = {0};
    if (--out->patience > -MOST_PATIENCE || out->patience % RETRY_EVERY == 0)
        time_key = find_time_key(json);
    if (time_key) {
        opening = hl_digest_of((hl_str){json->at, (size_t)(time_key - json->at)});
        uint32_t memo = hl_map_get(&out->memo_ids, opening.low, opening.high);
        if (memo != HL_NONE) {
            out->patience = HL_MIN(HL_MAX(out->patience, -MOST_PATIENCE) + 4, 0);
            out->head = &out->memos.at[memo];
            json->at = time_key + strlen("\"ts\":");
            return take_usual_rest(json, out) == HL_JSON_CLOSED;
        }
    }
    if (out->patience <= -2 * MOST_PATIENCE)
        out->patience = -MOST_PATIENCE;
    return take_unknown(json, time_key, opening, out) == HL_JSON_CLOSED;
}

bool hl_event_parse_unescaped(hl_json *json, hl_event_fields *out)
{
    enum { FURTHEST_NAME = 256 };
    if (!open_event(json, out))
        return false;
    hl_str start = {json->at, (size_t)HL_MIN(json->end - json->at, FURTHEST_NAME)};
    size_t key = hl_str_find(start, HL_S("\"name\":"));
    if (key == HL_NOWHERE)
        return false;
    out->own_head = (hl_event_head){{HL_NO_ID}, {HL_NO_ID}, .label = HL_NONE, .thread = HL_NONE};
    out->head = &out->own_head;
    if (take_members(json, true, start.ptr + key, out) != HL_JSON_MORE || !out->head->phase)
        return false;
    json->at += strlen("\"name\":");
    return hl_take_unescaped_name(json, &out->head->name) &&
           take_members(json, false, NULL, out) == HL_JSON_CLOSED;
}

void hl_event_fields_free(hl_event_fields *fields)
{
    free(fields->extras.at);
    hl_map_free(&fields->memo_ids);
    free(fields->memos.at);
    hl_arena_free(&fields->memo_texts);
    *fields = (hl_event_fields){0};
}

hl_str hl_event_extra_value(const hl_event_fields *fields, hl_str key)
{
    for (size_t i = fields->extras.len; i-- > 0;)
        if (hl_str_eq(fields->extras.at[i].key.raw, key))
            return fields->extras.at[i].value;
    return HL_S("");
}

bool hl_event_take_known_key(hl_json *json)
{
    hl_json_text key;
    return hl_json_key(json, &key) && identify_key(key) != KEY_OTHER;
}

bool hl_event_likely_starts(hl_str text, size_t at)
{
    hl_str before = hl_str_trim_end(hl_str_slice(text, 0, at));
    if (!hl_str_take_end(&before, HL_S(",")) || !hl_str_ends(hl_str_trim_end(before), HL_S("}")))
        return false;
    hl_json json = hl_json_over(hl_str_from(text, at + 1));
    return hl_event_take_known_key(&json);
}
