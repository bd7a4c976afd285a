#include "read/traces/gpu_log/line.h"

#include "base/number.h"
#include "base/word.h"
#include "model/trace/trace.h"

/* Every step is inlined, so that literals are compared as words and the cursor is in registers. */
#define STEP static inline __attribute__((always_inline))

typedef struct {
    const char *at, *end;
} cursor;

/* No literal holds a line ending, so none can match past the line's end. */
STEP bool take(cursor *c, hl_str literal)
{
    uint64_t differs = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < literal.len; at += 8) {
        size_t spare = at + 8 > literal.len ? at + 8 - literal.len : 0;
        differs |= (hl_load_le64(c->at + at) ^ hl_load_le64(literal.ptr + at)) << 8 * spare;
    }
    if (differs)
        return false;
    c->at += literal.len;
    return true;
}

#define TAKE(c, literal) take(c, (hl_str){literal "       ", sizeof(literal) - 1})

/* Columns are padded to no predictable width, so blanks and digits are counted a word at a time. */
STEP bool take_blanks(cursor *c)
{
    const char *from = c->at;
    c->at += __builtin_ctzll((hl_load_le64(from) ^ 0x2020202020202020U) | 1ULL << 63) / 8;
    while (*c->at == ' ' || *c->at == '\t')
        c->at++;
    return c->at > from;
}

/* Returns how many there were. The value wraps after 19. */
STEP size_t take_few_digits(cursor *c, uint64_t *value)
{
    const char *from = c->at;
    uint64_t sum = 0;
    for (; hl_is_digit(*c->at); c->at++)
        sum = sum * 10 + (uint64_t)(*c->at - '0');
    *value = sum;
    return (size_t)(c->at - from);
}

STEP size_t take_digits(cursor *c, uint64_t *value)
{
    uint64_t word = hl_load_le64(c->at);
    size_t count = hl_word_digits(word);
    if (__builtin_expect(count - 1 >= 7, false))
        return take_few_digits(c, value);
    *value = hl_word_value(word, count);
    c->at += count;
    return count;
}

STEP bool take_integer(cursor *c, uint64_t *out)
{
    size_t digits = take_digits(c, out);
    return __builtin_expect(digits - 1 < 19, true) ||
           hl_parse_u64((hl_str){c->at - digits, digits}, out);
}

/* A literal, then an integer. */
#define FIELD(c, literal, out) (TAKE(c, literal) && take_integer(c, out))

static bool parse_long_real(hl_str text, hl_log_real *out)
{
    const hl_fixed thousandth = HL_FIXED_ONE / 1000;
    hl_fixed value;
    if (!hl_parse_fixed(text, &value) || value / thousandth >= HL_TIME_LIMIT / 2)
        return false;
    out->thousandths = (int64_t)((value + thousandth / 2) / thousandth);
    out->billionths = (int32_t)(value - out->thousandths * thousandth);
    return true;
}

STEP bool take_real(cursor *c, hl_log_real *out)
{
    static const uint64_t scale[] = {0, 100, 10, 1};
    const char *from = c->at;
    uint64_t whole;
    uint64_t fraction = 0;
    size_t digits = take_digits(c, &whole);
    size_t places = TAKE(c, ".") ? take_few_digits(c, &fraction) : 0;
    if (__builtin_expect(digits - 1 >= 14 || places > 3, false))
        return parse_long_real((hl_str){from, (size_t)(c->at - from)}, out);
    *out = (hl_log_real){(int64_t)(whole * 1000 + fraction * scale[places])};
    return true;
}

#define REAL(c, literal, out) (TAKE(c, literal) && take_real(c, out))

STEP bool take_start(cursor *c, hl_log_real *out)
{
    if (!TAKE(c, " start ") || (*c->at != '+' && *c->at != '-'))
        return false;
    bool negative = *c->at++ == '-';
    if (!take_real(c, out))
        return false;
    if (negative)
        *out = (hl_log_real){-out->thousandths, -out->billionths};
    return true;
}

STEP bool take_excerpt(cursor *c, const hl_log_excerpt *excerpt)
{
    if (excerpt->len - 1 >= (size_t)(c->end - c->at) ||
        memcmp(c->at, excerpt->bytes, excerpt->len) != 0)
        return false;
    c->at += excerpt->len;
    return true;
}

static void remember(hl_log_excerpt *excerpt, const char *from, const char *to)
{
    size_t len = (size_t)(to - from);
    excerpt->len = len <= sizeof excerpt->bytes ? len : 0;
    memcpy(excerpt->bytes, from, excerpt->len);
}

/* These three return where their fields end, or null. */
static const char *parse_middle(cursor c, hl_encoder_line *out)
{
    hl_pass_shape *shape = &out->shape;
    uint64_t area;
    bool whole = FIELD(&c, " us render pass ", &out->pass) && FIELD(&c, " ", &shape->width) &&
                 FIELD(&c, "x", &shape->height) && FIELD(&c, " colors ", &shape->colors) &&
                 FIELD(&c, " depth ", &shape->depth) && FIELD(&c, " loads ", &out->loads) &&
                 TAKE(&c, " draws ") && !__builtin_mul_overflow(shape->width, shape->height, &area);
    return whole ? c.at : NULL;
}

static const char *parse_tail(cursor c, hl_encoder_line *out)
{
    hl_pass_shape *shape = &out->shape;
    out->load_kb = out->store_kb = shape->color_format = shape->depth_format = 0;
    if (!FIELD(&c, " seg ", &out->segment))
        return NULL;
    out->has_traffic = TAKE(&c, " load ");
    if (out->has_traffic && !(take_integer(&c, &out->load_kb) &&
                              FIELD(&c, " KB store ", &out->store_kb) && TAKE(&c, " KB")))
        return NULL;
    out->has_formats = TAKE(&c, " fmt ");
    if (out->has_formats &&
        !(take_integer(&c, &shape->color_format) && FIELD(&c, "/", &shape->depth_format)))
        return NULL;
    return c.at;
}

static const char *parse_compute(cursor c, hl_encoder_line *out)
{
    bool whole = take_integer(&c, &out->pass) && take_start(&c, &out->start_us) &&
                 FIELD(&c, " seg ", &out->segment) && FIELD(&c, " copies ", &out->copies) &&
                 FIELD(&c, " (uniform updates ", &out->updates) &&
                 FIELD(&c, ") dispatches ", &out->dispatches);
    return whole ? c.at : NULL;
}

/* Brings `recent` up to date with the rest of the line, and returns where its fields end. */
STEP const char *parse_work(cursor c, struct hl_recent_encoder *recent)
{
    hl_encoder_line *line = &recent->line;
    line->is_pass = !TAKE(&c, " us compute / copy after pass ");
    if (!line->is_pass) {
        recent->middle.len = recent->tail.len = 0;
        return parse_compute(c, line);
    }
    if (!take_excerpt(&c, &recent->middle)) {
        const char *end = parse_middle(c, line);
        line->shape_id = 0;
        remember(&recent->middle, c.at, end ? end : c.at);
        if (!end)
            return NULL;
        c.at = end;
    }
    if (!take_integer(&c, &line->draws) || !take_start(&c, &line->start_us))
        return NULL;
    if ((size_t)(c.end - c.at) == recent->tail.len && take_excerpt(&c, &recent->tail))
        return c.at;
    const char *end = parse_tail(c, line);
    line->shape_id = 0;
    remember(&recent->tail, c.at, end == c.end ? end : c.at);
    return end;
}

STEP const char *parse_encoder(cursor c, hl_log_parser *parser, hl_encoder_line **out)
{
    uint64_t frame;
    uint64_t index;
    if (!take_integer(&c, &frame) || !take_blanks(&c) || !take_integer(&c, &index) ||
        !take_blanks(&c))
        return NULL;
    struct hl_recent_encoder *recent = &parser->recent[index % HL_COUNT(parser->recent)];
    *out = &recent->line;
    recent->line.frame = frame;
    recent->line.index = index;
    return take_real(&c, &recent->line.us) ? parse_work(c, recent) : NULL;
}

static hl_str rest_of(cursor c)
{
    return (hl_str){c.at, (size_t)(c.end - c.at)};
}

static bool take_totals(cursor *c, hl_totals_line *out)
{
    if (!take_integer(c, &out->frame) || !REAL(c, ": render ", &out->render_ms) ||
        !REAL(c, " ms, compute / copy ", &out->compute_ms) ||
        !FIELD(c, " ms over ", &out->encoders) || !TAKE(c, " encoders"))
        return false;
    size_t between = hl_str_find(rest_of(*c), HL_S("first start to last end "));
    if (between == HL_NOWHERE || hl_log_has_record((hl_str){c->at, between}))
        return false;
    c->at += between;
    hl_log_real span_ms;
    return REAL(c, "first start to last end ", &span_ms) && TAKE(c, " ms");
}

static bool take_phase(cursor *c, hl_phase_line *out)
{
    if (!take_integer(c, &out->phase) || !TAKE(c, " "))
        return false;
    out->config = (hl_str){c->at, 0};
    for (; c->at < c->end && !hl_is_blank(*c->at); c->at++)
        out->config.len++;
    uint64_t frames;
    hl_log_real *values = out->values;
    if (!hl_str_take_end(&out->config, HL_S(":")) || out->config.len == 0 ||
        !FIELD(c, " ", &frames) || !REAL(c, " frames, GPU p50 ", &values[0]) ||
        !REAL(c, " / p90 ", &values[1]) || !REAL(c, " / mean ", &values[2]) ||
        !REAL(c, " ms, frame p50 ", &values[3]) || !REAL(c, " / p90 ", &values[4]) ||
        !REAL(c, " / mean ", &values[5]) || !TAKE(c, " ms"))
        return false;
    bool has_tail = TAKE(c, "; per frame:");
    bool whole = has_tail && REAL(c, " attachments load ", &values[6]) &&
                 REAL(c, " MB store ", &values[7]) && REAL(c, " MB, passes ", &values[8]);
    out->value_count = whole ? HL_PHASE_VALUES : HL_PHASE_TIMES;
    out->tail_is_damaged = has_tail && !whole;
    return !(whole && TAKE(c, ".")); /* As in "1.2.3". */
}

static hl_str skip_separators(hl_str text)
{
    while (text.len && !hl_is_alpha(text.ptr[0]) && !hl_is_digit(text.ptr[0]))
        text = hl_str_from(text, 1);
    return text;
}

/* Whether it starts as a record does, however it is spaced or cut. The host's prose does not, as
 * in "[gpuprof] Frames 3-9 are profiled". */
static bool starts_like_record(hl_str text)
{
    static const char *const openings[][2] = {
        {"[gpuprof]", "F"}, {"[gpuprof]", "frame"}, {"[ab]", "phase"}};
    for (size_t i = 0; i < HL_COUNT(openings); i++) {
        hl_str rest = text;
        hl_str word = hl_str_of(openings[i][1]);
        if (!hl_str_take(&rest, hl_str_of(openings[i][0])))
            continue;
        rest = skip_separators(rest);
        if (rest.len && hl_str_starts(word, rest))
            return true;
        if (hl_str_take(&rest, word) &&
            ((rest = skip_separators(rest)).len == 0 || hl_is_digit(rest.ptr[0])))
            return true;
    }
    return false;
}

bool hl_log_has_record(hl_str text)
{
    for (size_t at; (at = hl_str_find_byte(text, '[')) != HL_NOWHERE;
         text = hl_str_from(text, at + 1))
        if (starts_like_record(hl_str_from(text, at)))
            return true;
    return false;
}

static const char *parse_summary(cursor c, hl_log_line *out)
{
    bool whole =
        out->kind == HL_LOG_TOTALS ? take_totals(&c, &out->totals) : take_phase(&c, &out->phase);
    return whole ? c.at : NULL;
}

/* Returns where the record that starts here ends, or null. */
STEP const char *parse_record(cursor c, hl_log_parser *parser, hl_log_line *out)
{
    out->kind = HL_LOG_ENCODER;
    if (TAKE(&c, "[gpuprof] F"))
        return parse_encoder(c, parser, &out->encoder);
    out->kind = TAKE(&c, "[gpuprof] frame ") ? HL_LOG_TOTALS : HL_LOG_PHASE;
    return out->kind == HL_LOG_TOTALS || TAKE(&c, "[ab] phase ") ? parse_summary(c, out) : NULL;
}

void hl_log_line_parse(hl_log_parser *parser, hl_str line, hl_log_line *out)
{
    out->damaged = false;
    for (cursor c = {line.ptr, line.ptr + line.len}; c.at < c.end; c.at++) {
        c.at = *c.at == '[' ? c.at : memchr(c.at, '[', (size_t)(c.end - c.at));
        if (!c.at)
            break;
        const char *end = parse_record(c, parser, out);
        if (end) {
            out->damaged |= end < c.end && hl_log_has_record(rest_of((cursor){end, c.end}));
            return;
        }
        out->damaged |= (c.at[1] == 'g' || c.at[1] == 'a') && starts_like_record(rest_of(c));
    }
    out->kind = HL_LOG_OTHER;
}
