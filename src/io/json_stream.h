/* json_stream.h: reads a JSON document of any size from start to end. The caller enters the arrays
 * and objects that may be large, and takes the small values inside them whole, as text for
 * json_value.h. Only the value in hand is in memory, and one that is not asked for is passed over.
 *
 *     for (hl_json_level list = hl_json_enter(stream, '['); hl_json_level_next(&list);)
 *         use(hl_json_stream_value(stream));
 *
 * After a fault in an array or object, reading goes on behind its closing bracket. If the source
 * fails, the text seems to end there, and hl_json_stream_close gives the error. */
#ifndef HL_JSON_STREAM_H
#define HL_JSON_STREAM_H

#include "io/json_value.h"
#include "io/source.h"

typedef struct hl_json_stream {
    hl_source *source; /* Null if all the text is in memory. */
    /* Optional. Text that only stands between two documents, and cuts off one that is open. */
    hl_str boundary;

    hl_str window;          /* The text in memory, which `json` is part of. */
    uint64_t offset, lines; /* The bytes and the newlines before that. */
    hl_json json;
    bool is_last_window, is_at_boundary;
    size_t depth; /* The brackets that are open. */
    bool is_due;  /* A value comes next. */
    bool is_cut;  /* The text ended inside the document. */
    bool failed;  /* With `error`. */
    hl_error error;
    hl_buf key;

    uint64_t faults; /* Of syntax, in the arrays and objects that were entered. */
    uint64_t first_fault, first_fault_line;
    hl_buf first_fault_text;
} hl_json_stream;

static inline hl_json_stream hl_json_stream_of(hl_source *source)
{
    return (hl_json_stream){source, .is_due = true};
}

static inline hl_json_stream hl_json_stream_over(hl_str text)
{
    return (hl_json_stream){
        .window = text, .json = hl_json_over(text), .is_last_window = true, .is_due = true};
}

/* Releases the stream. False if it could not be read. */
bool hl_json_stream_close(hl_json_stream *stream, hl_error *err);

/* Releases a stream over text that was taken from `outer`, which gets its faults. */
void hl_json_stream_close_inside(hl_json_stream *inner, hl_json_stream *outer);

/* The first byte of the value that is due, or -1 at the end. */
int hl_json_stream_peek(hl_json_stream *stream);

/* Takes the value that is due, which is valid until the stream is next used. Of an array or object
 * that is cut off it gives the start, and of any other value that is not whole, nothing. */
hl_str hl_json_stream_value(hl_json_stream *stream);
/* The same, as a copy that replaces the contents of `into`. */
hl_str hl_json_stream_copy(hl_json_stream *stream, hl_buf *into);

/* Passes over the rest of the document, and says whether it was whole. Gives the start of the text
 * that follows it, which is then due, and is empty at the end of the input. */
bool hl_json_stream_end_document(hl_json_stream *stream, hl_str *following);
/* Passes over all text up to the next boundary, or the end. */
void hl_json_stream_abandon_document(hl_json_stream *stream);

/* Where a part of the last value starts. For any other text, where the stream is. */
uint64_t hl_json_stream_offset(const hl_json_stream *stream, hl_str part);
/* The same as a line, from 1. This searches the window. */
uint64_t hl_json_stream_line(const hl_json_stream *stream, hl_str part);

/* An array or object that has been entered. */
typedef struct {
    hl_json_stream *stream;
    size_t depth;
    char closer; /* 0 once it has no more entries. */
    bool started, closed;
} hl_json_level;

/* Enters the value that is due. Unless that starts with `bracket`, it has no entries. */
hl_json_level hl_json_enter(hl_json_stream *stream, char bracket);

/* Passes over what is left of the previous entry, and makes the next one due. False at the end, or
 * at a fault, which leaves `closed` false. */
bool hl_json_level_next(hl_json_level *level);

/* In an object: whether the member that is due has this key. */
static inline bool hl_json_level_at(const hl_json_level *level, const char *key)
{
    return hl_str_eq(hl_buf_str(&level->stream->key), hl_str_of(key));
}

/* In an object: goes on to the next member with this key. */
bool hl_json_level_find(hl_json_level *level, const char *key);

#endif
