#include "read/traces/trace_json/outline.h"

#include "read/traces/trace_json/pytorch.h"

/* Members beside the events that are larger than this are passed over in pieces. */
enum { LARGEST_FACT = 4 << 20 };

static size_t taken_of(const hl_outline_piece *piece, const hl_json *json)
{
    return piece->text.len - (size_t)(json->end - json->at);
}

static void take_events(const hl_outline_piece *piece, hl_json *json)
{
    for (;;) {
        while (hl_json_take(json, ','))
            continue;
        const char *start = json->at;
        if (!hl_event_parse(json, &piece->batch->fields)) {
            json->at = start;
            if (!hl_event_parse_unescaped(json, &piece->batch->fields)) {
                json->at = start;
                return;
            }
        }
        hl_str text = {start, (size_t)(json->at - start)};
        hl_event_batch_add(piece->batch, text, piece->offset + (size_t)(start - piece->text.ptr));
    }
}

size_t hl_outline_take_events(const hl_outline_piece *piece)
{
    hl_json json = hl_json_over(piece->text);
    take_events(piece, &json);
    return taken_of(piece, &json);
}

/* Counts damage at `json`, and moves to the next likely event. False if that needs more text. */
static bool skip_damage(hl_outline *outline, const hl_outline_piece *piece, hl_json *json)
{
    hl_str text = piece->text;
    size_t from = taken_of(piece, json);
    size_t at = from + 1;
    /* After another program's line, an event follows a newline and no comma. */
    for (; at < text.len; at++)
        if (text.ptr[at] == '{' && (hl_event_likely_starts(hl_str_from(text, from), at - from) ||
                                    text.ptr[at - 1] == '\n'))
            break;
    if (at >= text.len && !piece->last)
        return false;
    hl_damage_add(&piece->batch->tally.malformed, piece->offset + from,
                  hl_str_slice(text, from, HL_MIN(at, text.len)));
    json->at = text.ptr + HL_MIN(at, text.len);
    outline->place = at < text.len ? HL_IN_EVENTS : HL_OUTSIDE;
    return true;
}

/* Each step returns false when it needs more text, leaving `json` where it must start again. */
static bool step_in_events(hl_outline *outline, const hl_outline_piece *piece, hl_json *json)
{
    take_events(piece, json);
    if (hl_json_take(json, ']')) {
        outline->place = outline->has_object ? HL_IN_OBJECT : HL_OUTSIDE;
        return true;
    }
    hl_json event = *json;
    hl_event_parse(&event, &piece->batch->fields);
    bool stops_early = event.at == event.end;
    return json->at != json->end && (!stops_early || piece->last) &&
           skip_damage(outline, piece, json);
}

static bool step_outside(hl_outline *outline, const hl_outline_piece *piece, hl_json *json)
{
    /* Another trace may follow the first, and so may events that a writer appended to it. */
    if (outline->started && *json->at == '{') {
        hl_json key = {json->at + 1, json->end};
        if (hl_event_take_known_key(&key)) {
            outline->has_object = false;
            outline->place = HL_IN_EVENTS;
            return true;
        }
        if (key.at == key.end && !piece->last)
            return false;
    }
    outline->started = true;
    outline->has_object = hl_json_take(json, '{');
    if (outline->has_object)
        outline->place = HL_IN_OBJECT;
    else if (hl_json_take(json, '['))
        outline->place = HL_IN_EVENTS;
    else
        return skip_damage(outline, piece, json);
    return true;
}

static bool take_fact(hl_outline *outline, hl_json_text key, hl_json *json)
{
    int first = hl_json_peek(json);
    outline->in_system_trace = first == '"' && hl_str_eq(key.raw, HL_S("systemTraceEvents"));
    if (outline->in_system_trace) {
        outline->place = HL_IN_LARGE_VALUE;
        outline->skipper = (hl_json_skipper){.in_string = true};
        json->at++;
        return true;
    }
    hl_json list = *json;
    if (hl_str_eq(key.raw, HL_S("samples")) && hl_json_take(&list, '['))
        outline->has_samples |= hl_json_peek(&list) == '{';
    hl_json near = {json->at, json->at + HL_MIN(json->end - json->at, LARGEST_FACT)};
    hl_json value = near;
    if (hl_json_skip(&near)) {
        /* Hermes and V8 put a profile in these two, whose ids no other file could resolve. */
        if (outline->keeps_all || !hl_str_is_in(key.raw, "samples stackFrames"))
            hl_args_put_json(&outline->facts, (hl_key){hl_json_decode(key, &outline->scratch.key)},
                             &value, &outline->scratch);
    } else if (near.at - value.at == LARGEST_FACT &&
               (first == '"' || first == '[' || first == '{')) {
        outline->place = HL_IN_LARGE_VALUE;
        outline->skipper = (hl_json_skipper){0};
        outline->dropped_large |= hl_role_of_fact(key.raw) != HL_FACT_RECORDING;
        outline->large_key.len = outline->large_value.len = 0;
        hl_buf_add(&outline->large_key, hl_json_decode(key, &outline->scratch.key));
        return true;
    } else {
        json->at = near.at;
        return false;
    }
    json->at = near.at;
    return true;
}

static bool step_in_object(hl_outline *outline, const hl_outline_piece *piece, hl_json *json)
{
    if (hl_json_take(json, ','))
        return true;
    if (hl_json_take(json, '}')) {
        outline->place = HL_OUTSIDE;
        return true;
    }
    hl_json member = *json;
    hl_json_text key;
    bool ok = hl_json_key(&member, &key);
    if (ok && hl_str_eq(key.raw, HL_S("traceEvents")) && hl_json_take(&member, '['))
        outline->place = HL_IN_EVENTS;
    else if (ok)
        ok = take_fact(outline, key, &member);
    if (ok)
        *json = member;
    return ok || ((member.at != member.end || piece->last) && skip_damage(outline, piece, json));
}

static void step_in_large_value(hl_outline *outline, hl_json *json)
{
    const char *start = json->at;
    bool has_ended = hl_json_skip_piece(&outline->skipper, json);
    if (has_ended)
        outline->place = HL_IN_OBJECT;
    hl_str piece = {start, (size_t)(json->at - start)};
    if (outline->in_system_trace) {
        hl_buf_add(&outline->system_trace, hl_str_slice(piece, 0, piece.len - has_ended));
        hl_buf_add_text(&outline->system_trace, has_ended ? "\\n" : "");
        return;
    }
    if (!outline->keeps_all)
        return;
    hl_buf_add(&outline->large_value, piece);
    hl_json value = hl_json_over(hl_buf_str(&outline->large_value));
    if (has_ended)
        hl_args_put_json(&outline->facts, (hl_key){hl_buf_str(&outline->large_key)}, &value,
                         &outline->scratch);
}

static bool step(hl_outline *outline, const hl_outline_piece *piece, hl_json *json)
{
    switch (outline->place) {
    case HL_IN_EVENTS:
        return step_in_events(outline, piece, json);
    case HL_OUTSIDE:
        return step_outside(outline, piece, json);
    case HL_IN_OBJECT:
        return step_in_object(outline, piece, json);
    default:
        step_in_large_value(outline, json);
        return true;
    }
}

size_t hl_outline_take(hl_outline *outline, const hl_outline_piece *piece)
{
    hl_json json = hl_json_over(piece->text);
    while (json.at != json.end &&
           (outline->place == HL_IN_LARGE_VALUE || hl_json_peek(&json) >= 0) &&
           step(outline, piece, &json))
        continue;
    return taken_of(piece, &json);
}
