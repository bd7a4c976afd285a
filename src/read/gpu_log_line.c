#include "read/gpu_log_line.h"

#include "base/number.h"
#include "model/trace.h"

/* Every step is inlined, so that literals are compared as words and the cursor is in registers. */
#define STEP static inline __attribute__((always_inline))

typedef struct {
    const char *at, *end;
} cursor;

STEP bool take(cursor *c, hl_str literal)
{
    if ((size_t)(c->end - c->at) < literal.len || memcmp(c->at, literal.ptr, literal.len) != 0)
        return false;
    c->at += literal.len;
    return true;
}

#define TAKE(c, literal) take(c, HL_S(literal))

STEP bool take_blanks(cursor *c)
{
    const char *from = c->at;
    while (c->at < c->end && (*c->at == ' ' || *c->at == '\t'))
        c->at++;
    return c->at > from;
}

/* Returns how many there were. The value wraps after 19. */
STEP size_t take_digits(cursor *c, uint64_t *value)
{
    const char *from = c->at;
    uint64_t sum = 0;
    for (; c->at < c->end && hl_is_digit(*c->at); c->at++)
        sum = sum * 10 + (uint64_t)(*c->at - '0');
    *value = sum;
    return (size_t)(c->at - from);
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
    size_t places = TAKE(c, ".") ? take_digits(c, &fraction) : 0;
    if (__builtin_expect(digits - 1 >= 14 || places > 3, false))
        return parse_long_real((hl_str){from, (size_t)(c->at - from)}, out);
    *out = (hl_log_real){(int64_t)(whole * 1000 + fraction * scale[places])};
    return true;
}

#define REAL(c, literal, out) (TAKE(c, literal) && take_real(c, out))

STEP bool take_start(cursor *c, hl_encoder_line *out)
{
    if (!REAL(c, " start +", &out->start_us)) {
        if (!REAL(c, " start -", &out->start_us))
            return false;
        out->start_us = (hl_log_real){-out->start_us.thousandths, -out->start_us.billionths};
    }
    return FIELD(c, " seg ", &out->segment);
}

STEP bool take_pass(cursor *c, hl_encoder_line *out)
{
    hl_pass_shape *shape = &out->shape;
    uint64_t area;
    if (!take_integer(c, &out->pass) || !FIELD(c, " ", &shape->width) ||
        !FIELD(c, "x", &shape->height) || !FIELD(c, " colors ", &shape->colors) ||
        !FIELD(c, " depth ", &shape->depth) || !FIELD(c, " loads ", &out->loads) ||
        !FIELD(c, " draws ", &out->draws) || !take_start(c, out) ||
        __builtin_mul_overflow(shape->width, shape->height, &area))
        return false;
    out->load_kb = out->store_kb = shape->color_format = shape->depth_format = 0;
    out->has_traffic = TAKE(c, " load ");
    if (out->has_traffic && !(take_integer(c, &out->load_kb) &&
                              FIELD(c, " KB store ", &out->store_kb) && TAKE(c, " KB")))
        return false;
    out->has_formats = TAKE(c, " fmt ");
    return !out->has_formats ||
           (take_integer(c, &shape->color_format) && FIELD(c, "/", &shape->depth_format));
}

STEP bool take_encoder(cursor *c, hl_encoder_line *out)
{
    if (!take_integer(c, &out->frame) || !take_blanks(c) || !take_integer(c, &out->index) ||
        !take_blanks(c) || !take_real(c, &out->us))
        return false;
    out->is_pass = TAKE(c, " us render pass ");
    if (out->is_pass)
        return take_pass(c, out);
    return FIELD(c, " us compute / copy after pass ", &out->pass) && take_start(c, out) &&
           FIELD(c, " copies ", &out->copies) && FIELD(c, " (uniform updates ", &out->updates) &&
           FIELD(c, ") dispatches ", &out->dispatches);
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

/* Tells a record from the host's prose, as in "[gpuprof] Frames 3-9 are profiled". */
STEP bool number_follows(cursor c)
{
    return c.at == c.end || !(hl_is_alpha(*c.at) || *c.at == ' ');
}

/* Moves past the next tag that starts a record, and says of which kind. */
STEP hl_log_kind find_record(cursor *c)
{
    while (c->at < c->end) {
        if (*c->at != '[') {
            const char *bracket = memchr(c->at, '[', (size_t)(c->end - c->at));
            c->at = bracket ? bracket : c->end;
        } else if (TAKE(c, "[gpuprof] F")) {
            if (number_follows(*c))
                return HL_LOG_ENCODER;
        } else if (TAKE(c, "[gpuprof] frame ")) {
            if (number_follows(*c))
                return HL_LOG_TOTALS;
        } else if (TAKE(c, "[ab] phase ")) {
            if (number_follows(*c))
                return HL_LOG_PHASE;
        } else {
            c->at++;
        }
    }
    return HL_LOG_OTHER;
}

bool hl_log_has_record(hl_str text)
{
    cursor c = {text.ptr, text.len ? text.ptr + text.len : text.ptr};
    return find_record(&c) != HL_LOG_OTHER;
}

void hl_log_line_parse(hl_str line, hl_log_line *out)
{
    cursor c = {line.ptr, line.ptr + line.len};
    out->damaged = false;
    while ((out->kind = find_record(&c)) != HL_LOG_OTHER) {
        cursor fields = c;
        bool whole;
        if (out->kind == HL_LOG_ENCODER) {
            whole = take_encoder(&fields, &out->encoder);
        } else {
            cursor escaping = c; /* So that `fields` can stay in registers. */
            whole = out->kind == HL_LOG_TOTALS ? take_totals(&escaping, &out->totals)
                                               : take_phase(&escaping, &out->phase);
            fields = escaping;
        }
        if (whole) {
            out->damaged |= fields.at < fields.end && hl_log_has_record(rest_of(fields));
            return;
        }
        out->damaged = true;
    }
}
