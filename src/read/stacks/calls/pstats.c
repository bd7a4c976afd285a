/* What Python's cProfile, profile and pstats modules save: one dictionary in the marshal format,
 *     {(file, line, name): (primitive calls, calls, self, total, {caller's key: figures})}
 * A caller's figures are (calls, primitive calls, self, total), or from `profile` only the calls.
 * Times are seconds, and a total counts recursion once. */
#include <inttypes.h>
#include <math.h>

#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/calls/graph.h"
#include "read/stacks/script_names.h"

enum { IS_REMEMBERED = 0x80, LONG_DIGIT_BITS = 15, MOST_ITEMS = 4 };

typedef struct {
    enum { NOTHING, NUMBER, TEXT } kind;
    double number;
    hl_str text;
} scalar;

/* A tuple of scalars, or with a `count` of 1 a scalar. */
typedef struct {
    size_t count;
    scalar items[MOST_ITEMS];
} value;

typedef struct {
    uint32_t file, line, name;
} function_key;

typedef struct {
    hl_str rest;
    HL_VEC(scalar) remembered; /* What a reference can stand for. For a tuple, see `tuples`. */
    hl_ids tuple_of;           /* By reference: an index of `tuples`, or HL_NONE. */
    HL_VEC(value) tuples;
    HL_VEC(hl_str) interned; /* Python 2 refers only to these. */
    hl_profile *profile;
    hl_call_graph graph;
    HL_VEC(function_key) keys;
    hl_map ids;
    bool is_sampled, has_code;
} reader;

static bool take_bytes(reader *in, uint64_t count, hl_str *out)
{
    if (count > in->rest.len)
        return false;
    *out = hl_str_slice(in->rest, 0, count);
    in->rest = hl_str_from(in->rest, count);
    return true;
}

/* Little-endian. */
static bool take_unsigned(reader *in, size_t size, uint64_t *out)
{
    hl_str bytes;
    if (!take_bytes(in, size, &bytes))
        return false;
    for (*out = 0; size-- > 0;)
        *out = *out << 8 | (uint8_t)bytes.ptr[size];
    return true;
}

static bool take_text(reader *in, size_t length_size, hl_str *out)
{
    uint64_t length;
    return take_unsigned(in, length_size, &length) && take_bytes(in, length, out);
}

/* The next object's type, and the reference that will stand for it, or HL_NONE. */
static int take_type(reader *in, uint32_t *reference)
{
    uint64_t code = 0;
    take_unsigned(in, 1, &code);
    *reference = code & IS_REMEMBERED ? (uint32_t)in->remembered.len : HL_NONE;
    if (code & IS_REMEMBERED)
        HL_PUSH(in->remembered, (scalar){NOTHING});
    return (int)(code & ~(uint64_t)IS_REMEMBERED);
}

static bool take_long(reader *in, double *out)
{
    uint64_t digits;
    if (!take_unsigned(in, 4, &digits) || digits > 5)
        return false;
    for (uint64_t i = 0, digit; i < digits; i++) {
        if (!take_unsigned(in, 2, &digit))
            return false;
        *out += ldexp((double)digit, (int)i * LONG_DIGIT_BITS);
    }
    return true;
}

static bool take_number(reader *in, int type, double *out)
{
    uint64_t bits;
    hl_str text;
    if (type == 'l')
        return take_long(in, out);
    if (type == 'f')
        return take_text(in, 1, &text) && hl_parse_real(text, out);
    if (!take_unsigned(in, type == 'i' ? 4 : 8, &bits))
        return false;
    if (type == 'g')
        memcpy(out, &bits, sizeof *out);
    else
        *out = type == 'i' ? (double)(int32_t)bits : (double)(int64_t)bits;
    return true;
}

static bool take_payload(reader *in, int type, scalar *out)
{
    uint64_t index;
    *out = (scalar){TEXT};
    switch (type) {
    case 'z':
    case 'Z':
        return take_text(in, 1, &out->text);
    case 'a':
    case 'A':
    case 's':
    case 'u':
    case 't':
        if (!take_text(in, 4, &out->text))
            return false;
        if (type == 't')
            HL_PUSH(in->interned, out->text);
        return true;
    case 'R':
        if (!take_unsigned(in, 4, &index) || index >= in->interned.len)
            return false;
        out->text = in->interned.at[index];
        return true;
    case 'r':
        if (!take_unsigned(in, 4, &index) || index >= in->remembered.len)
            return false;
        *out = in->remembered.at[index];
        return out->kind != NOTHING;
    default:
        in->has_code |= type == 'c';
        out->kind = NUMBER;
        return type == 'T' ||
               (type && strchr("iIlfg", type) && take_number(in, type, &out->number));
    }
}

static bool take_scalar(reader *in, scalar *out)
{
    uint32_t reference;
    if (!take_payload(in, take_type(in, &reference), out))
        return false;
    if (reference != HL_NONE)
        in->remembered.at[reference] = *out;
    return true;
}

static int next_type(const reader *in)
{
    return in->rest.len ? (uint8_t)in->rest.ptr[0] & ~IS_REMEMBERED : 0;
}

/* Reads a tuple's heading and its first items, and sets `length` to how many it has in all. */
static bool take_tuple(reader *in, value *out, uint64_t *length)
{
    uint32_t reference;
    int type = take_type(in, &reference);
    if ((type != '(' && type != ')') || !take_unsigned(in, type == '(' ? 4 : 1, length))
        return false;
    *out = (value){HL_MIN(*length, MOST_ITEMS)};
    for (size_t i = 0; i < out->count; i++)
        if (!take_scalar(in, &out->items[i]))
            return false;
    if (reference != HL_NONE) {
        *hl_id_at(&in->tuple_of, reference) = (uint32_t)in->tuples.len;
        HL_PUSH(in->tuples, *out);
    }
    return true;
}

static bool take_value(reader *in, value *out)
{
    uint64_t number;
    if (next_type(in) == '(' || next_type(in) == ')')
        return take_tuple(in, out, &number) && number == out->count;
    hl_str start = in->rest;
    if (hl_str_take(&in->rest, HL_S("r")) && take_unsigned(in, 4, &number) &&
        number < in->tuple_of.len && in->tuple_of.at[number] != HL_NONE) {
        *out = in->tuples.at[in->tuple_of.at[number]];
        return true;
    }
    in->rest = start;
    *out = (value){1};
    return take_scalar(in, out->items);
}

static bool are_figures(const value *figures)
{
    return !HL_ANY(i, figures->count,
                   figures->items[i].kind != NUMBER || !(fabs(figures->items[i].number) < 0x1p63));
}

/* A calibrated profiler can leave a time just below 0. */
static hl_fixed nanoseconds_of(scalar seconds)
{
    return (hl_fixed)round(fmin(fmax(seconds.number, 0) * 1e9, 0x1p63)) * HL_FIXED_ONE;
}

static uint64_t count_of(scalar count)
{
    return (uint64_t)fmax(count.number, 0);
}

static bool find_function(reader *in, const value *key, uint32_t *id)
{
    const scalar *items = key->items;
    if (key->count != 3 || items[0].kind != TEXT || items[1].kind != NUMBER ||
        items[2].kind != TEXT)
        return false;
    bool is_built_in = hl_str_eq(items[0].text, HL_S("~"));
    function_key own = {is_built_in ? 0 : hl_profile_string(in->profile, items[0].text),
                        (uint32_t)fmin(fmax(items[1].number, 0), INT32_MAX),
                        hl_profile_string(in->profile, items[2].text)};
    *id = hl_map_intern(&in->ids, hl_pair(own.file, own.name), own.line, in->keys.len);
    if (*id == in->keys.len) {
        HL_PUSH(in->keys, own);
        HL_PUSH(in->graph.functions, (hl_graph_function){0});
    }
    return true;
}

static bool take_callers(reader *in, uint32_t callee)
{
    uint32_t reference;
    if (take_type(in, &reference) != '{')
        return false;
    while (!hl_str_take(&in->rest, HL_S("0"))) {
        value key;
        value figures;
        uint32_t caller;
        if (!take_value(in, &key) || !find_function(in, &key, &caller) ||
            !take_value(in, &figures) || !are_figures(&figures))
            return false;
        in->graph.unstated |= figures.count < MOST_ITEMS ? HL_NO_SELF | HL_NO_TOTAL : 0;
        HL_PUSH(in->graph.arcs, (hl_arc){nanoseconds_of(figures.items[3]), caller, callee});
        HL_PUSH(in->graph.calls,
                (hl_graph_call){nanoseconds_of(figures.items[2]), count_of(figures.items[0])});
    }
    return true;
}

static bool take_entry(reader *in)
{
    value key;
    value figures;
    uint64_t length;
    uint32_t id;
    if (!take_value(in, &key))
        return false;
    if (key.count == 1 && hl_str_eq(key.items->text, HL_S("__sampled__")))
        return in->is_sampled = take_value(in, &figures);
    if (!find_function(in, &key, &id) || !take_tuple(in, &figures, &length) ||
        length != MOST_ITEMS + 1 || !are_figures(&figures))
        return false;
    in->graph.functions.at[id] =
        (hl_graph_function){nanoseconds_of(figures.items[3]), count_of(figures.items[1])};
    HL_PUSH(in->graph.costs, (hl_graph_cost){nanoseconds_of(figures.items[2]), id});
    return take_callers(in, id);
}

static void name_functions(reader *in)
{
    hl_call_graph *graph = &in->graph;
    HL_AUTOFREE hl_frame *frames = HL_NEW(hl_frame, in->keys.len);
    for (size_t i = 0; i < in->keys.len; i++) {
        function_key key = in->keys.at[i];
        frames[i] = (hl_frame){key.name, key.file, key.file, key.line, 0, key.line};
    }
    hl_name_script_frames(in->profile, frames, in->keys.len, false);
    for (size_t i = 0; i < in->keys.len; i++)
        graph->functions.at[i].frame = hl_profile_frame(in->profile, frames[i]);
    for (size_t i = 0; i < graph->costs.len; i++)
        graph->costs.at[i].frame = graph->functions.at[graph->costs.at[i].function].frame;
    for (size_t i = 0; i < graph->arcs.len; i++)
        graph->calls.at[i].site = graph->functions.at[graph->arcs.at[i].from].frame;
}

static bool parse(reader *in, const char *name, const hl_read_request *request, hl_capture *out,
                  hl_error *err)
{
    size_t size = in->rest.len;
    uint32_t reference;
    bool is_sound = take_type(in, &reference) == '{';
    while (is_sound && !hl_str_take(&in->rest, HL_S("0")))
        is_sound = take_entry(in);
    size_t place = size - in->rest.len;
    out->usable = in->graph.costs.len;
    if (in->has_code)
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds compiled code, as `python -m profile` saves it; record with "
                       "`python -m cProfile -o FILE`");
    if (!out->usable)
        return hl_fail(err, HL_ERR_INPUT, "it has no function's figures before byte %zu", place);
    if (!is_sound || hl_str_trim(in->rest).len) {
        if (!hl_damage_check_rest(place, in->rest.len, "pstats", request, err))
            return false;
        out->damaged++;
        hl_notify(request->observer, HL_NOTICE_DAMAGE,
                  "%s: it is cut short or damaged at byte %zu; the results cover what came before",
                  name, place);
    }
    name_functions(in);
    in->graph.has_counts = true;
    hl_profile *profile = in->profile;
    in->graph.labels = hl_profile_labels(
        profile,
        (hl_labels){HL_NO_ID, HL_NO_ID, .input = hl_profile_string(profile, hl_str_of(name))});
    if (!in->is_sampled)
        hl_call_graph_set_unsampled(profile);
    uint32_t time = hl_profile_metric(profile, HL_S("time"), HL_S("ns"), false);
    return hl_call_graph_commit(&in->graph, profile, time, err) &&
           (in->is_sampled || hl_call_graph_commit_counts(&in->graph, profile, err));
}

static void free_reader(reader *in)
{
    free(in->remembered.at);
    free(in->tuple_of.at);
    free(in->tuples.at);
    free(in->interned.at);
    free(in->keys.at);
    hl_map_free(&in->ids);
    hl_call_graph_free(&in->graph);
}

static bool read_pstats(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    reader in = {0};
    bool ok = hl_call_graph_begin(request, out, err) && hl_source_peek_all(source, &in.rest, err);
    in.profile = out->profile;
    ok = ok && parse(&in, hl_source_name(source), request, out, err);
    free_reader(&in);
    return ok;
}

/* A dictionary whose first key is (text, number, text). */
static bool detect(hl_str head)
{
    reader in = {head};
    uint32_t reference;
    value key;
    bool found = take_type(&in, &reference) == '{' && take_value(&in, &key) && key.count == 3 &&
                 key.items[0].kind == TEXT && key.items[1].kind == NUMBER &&
                 key.items[2].kind == TEXT;
    free_reader(&in);
    return found;
}

const hl_format hl_format_pstats = {"pstats", detect, read_pstats, .ignores_lines = true};
