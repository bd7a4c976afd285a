#include "io/json_stream.h"

enum { WINDOW = 256 << 10, LARGEST_VALUE = 1 << 30 };

static uint64_t newlines_in(hl_str text)
{
    uint64_t count = 0;
    for (size_t at; (at = hl_str_find_byte(text, '\n')) != HL_NOWHERE; count++)
        text = hl_str_from(text, at + 1);
    return count;
}

static size_t taken_of(const hl_json_stream *stream)
{
    return (size_t)((uintptr_t)stream->json.at - (uintptr_t)stream->window.ptr);
}

/* Makes `json` end at the next boundary, or else where one could begin and not be seen whole. */
static void limit_to_document(hl_json_stream *stream)
{
    hl_str rest = hl_str_from(stream->window, taken_of(stream));
    size_t end = stream->boundary.len ? hl_str_find(rest, stream->boundary) : HL_NOWHERE;
    stream->is_at_boundary = end != HL_NOWHERE;
    if (stream->is_at_boundary)
        end++; /* So that the same one is not found again. */
    else
        end = rest.len - (stream->is_last_window ? 0 : HL_MIN(stream->boundary.len, rest.len));
    stream->json.end = rest.ptr + end;
}

/* Drops the text before `json`, and reads more. False if the document has no more. */
static bool read_more(hl_json_stream *stream)
{
    if (stream->is_last_window || stream->is_at_boundary)
        return false;
    size_t taken = taken_of(stream);
    size_t kept = stream->window.len - taken;
    stream->offset += taken;
    stream->lines += newlines_in(hl_str_slice(stream->window, 0, taken));
    hl_source_skip(stream->source, taken);
    size_t want = HL_MAX(2 * kept, WINDOW); /* Doubling keeps a long value's scans linear. */
    stream->failed = kept >= LARGEST_VALUE
                         ? !hl_fail(&stream->error, HL_ERR_INPUT,
                                    "a JSON value is longer than the limit of 1 GiB")
                         : !hl_source_peek(stream->source, want, &stream->window, &stream->error);
    if (stream->failed)
        stream->window = HL_S("");
    stream->is_last_window = stream->window.len < want;
    stream->json.at = stream->window.ptr;
    limit_to_document(stream);
    return true;
}

bool hl_json_stream_close(hl_json_stream *stream, hl_error *err)
{
    hl_buf_free(&stream->key);
    hl_buf_free(&stream->first_fault_text);
    if (stream->failed)
        *err = stream->error;
    return !stream->failed;
}

void hl_json_stream_close_inside(hl_json_stream *inner, hl_json_stream *outer)
{
    if (!outer->faults)
        outer->first_fault = outer->offset + taken_of(outer);
    outer->faults += inner->faults + (inner->is_cut && !outer->is_cut);
    hl_json_stream_close(inner, &outer->error);
}

static size_t place_in_window(const hl_json_stream *stream, hl_str part)
{
    size_t place = (uintptr_t)part.ptr - (uintptr_t)stream->window.ptr;
    return place < stream->window.len ? place : taken_of(stream);
}

uint64_t hl_json_stream_offset(const hl_json_stream *stream, hl_str part)
{
    return stream->offset + place_in_window(stream, part);
}

uint64_t hl_json_stream_line(const hl_json_stream *stream, hl_str part)
{
    hl_str before = hl_str_slice(stream->window, 0, place_in_window(stream, part));
    return 1 + stream->lines + newlines_in(before);
}

int hl_json_stream_peek(hl_json_stream *stream)
{
    int first = hl_json_peek(&stream->json);
    while (first < 0 && read_more(stream))
        first = hl_json_peek(&stream->json);
    return first;
}

static hl_str rest_of(const hl_json *json)
{
    return (hl_str){json->at, (size_t)(json->end - json->at)};
}

/* Reading stopped at `stop`, since the text ends there or is wrong. */
static void note_stop(hl_json_stream *stream, hl_json stop)
{
    enum { EXCERPT = 200 };
    hl_str rest = rest_of(&stop);
    if (rest.len == 0) {
        stream->is_cut = true;
        stream->json = stop;
    } else if (stream->faults++ == 0) {
        rest = rest_of(&stream->json);
        stream->first_fault = hl_json_stream_offset(stream, rest);
        stream->first_fault_line = hl_json_stream_line(stream, rest);
        hl_buf_add(&stream->first_fault_text, hl_str_slice(rest, 0, HL_MIN(rest.len, EXCERPT)));
    }
}

hl_str hl_json_stream_value(hl_json_stream *stream)
{
    stream->is_due = false;
    int first = hl_json_stream_peek(stream);
    hl_json json;
    bool is_whole;
    do {
        json = stream->json;
        is_whole = hl_json_skip(&json);
    } while (!is_whole && json.at == json.end && read_more(stream));
    hl_str value = {stream->json.at, (size_t)(json.at - stream->json.at)};
    if (!is_whole)
        note_stop(stream, json);
    stream->json = json;
    return is_whole || first == '{' || first == '[' ? value : HL_S("");
}

hl_str hl_json_stream_copy(hl_json_stream *stream, hl_buf *into)
{
    hl_buf_set(into, hl_json_stream_value(stream));
    return hl_buf_str(into);
}

/* Passes over the value that is due, if any, and closes the brackets beyond `depth`. */
static void leave_to(hl_json_stream *stream, size_t depth)
{
    hl_json_skipper skipper = {stream->depth - depth};
    if (stream->is_due && skipper.depth == 0) {
        int first = hl_json_stream_peek(stream);
        if (first != '{' && first != '[' && first != '"')
            hl_json_stream_value(stream);
    }
    if (stream->is_due || skipper.depth)
        while (!stream->is_cut && !hl_json_skip_piece(&skipper, &stream->json))
            stream->is_cut = !read_more(stream);
    stream->is_due = false;
    stream->depth = depth;
}

void hl_json_stream_abandon_document(hl_json_stream *stream)
{
    do
        stream->json.at = stream->json.end;
    while (read_more(stream));
    stream->is_due = false;
    stream->depth = 0;
}

bool hl_json_stream_end_document(hl_json_stream *stream, hl_str *following)
{
    leave_to(stream, 0);
    bool is_whole = !stream->is_cut;
    while (hl_json_stream_peek(stream) < 0 && stream->is_at_boundary)
        limit_to_document(stream);
    *following = rest_of(&stream->json);
    stream->is_cut = false;
    stream->is_due = true;
    return is_whole;
}

hl_json_level hl_json_enter(hl_json_stream *stream, char bracket)
{
    if (hl_json_stream_peek(stream) != bracket)
        return (hl_json_level){stream};
    stream->json.at++;
    stream->is_due = false;
    return (hl_json_level){stream, ++stream->depth, bracket == '{' ? '}' : ']'};
}

/* Takes the comma and the key, or the closing bracket. */
static hl_json_step take_separator(const hl_json_level *level, hl_json *json)
{
    hl_json_step step = hl_json_next(json, level->closer, !level->started);
    hl_json_text key;
    if (step != HL_JSON_MORE || level->closer != '}')
        return step;
    if (!hl_json_key(json, &key))
        return HL_JSON_FAULT;
    hl_buf_set(&level->stream->key, key.raw);
    return step;
}

bool hl_json_level_next(hl_json_level *level)
{
    hl_json_stream *stream = level->stream;
    if (!level->closer)
        return false;
    leave_to(stream, level->depth);
    hl_json json;
    hl_json_step step;
    do {
        json = stream->json;
        step = take_separator(level, &json);
    } while (step == HL_JSON_FAULT && json.at == json.end && read_more(stream));
    level->started = true;
    level->closed = step == HL_JSON_CLOSED;
    if (step == HL_JSON_FAULT)
        note_stop(stream, json);
    else
        stream->json = json;
    stream->depth -= level->closed;
    stream->is_due = step == HL_JSON_MORE;
    if (!stream->is_due)
        level->closer = 0;
    return stream->is_due;
}

bool hl_json_level_find(hl_json_level *level, const char *key)
{
    while (hl_json_level_next(level))
        if (hl_json_level_at(level, key))
            return true;
    return false;
}
