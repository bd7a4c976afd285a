/* Debug annotations and notes, as packed arguments. */
#include <inttypes.h>

#include "read/traces/perfetto/reader.h"

enum { NESTED_DICTIONARY = 1, NESTED_ARRAY };

static void open_nesting(pf_reader *reader, hl_arg_kind kind, hl_key key, hl_str message,
                         uint32_t tag)
{
    hl_args_put(&reader->args, kind, key);
    HL_PUSH(reader->nesting, (pf_nesting){hl_proto_over(message), hl_proto_over(message), tag});
}

/* The older form, in which a dictionary's keys and values are two lists. */
static bool start_nested(pf_reader *reader, hl_key key, hl_str message)
{
    hl_proto_field value = {0};
    uint64_t type = 0;
    hl_proto_field field;
    hl_proto proto = hl_proto_over(message);
    while (hl_proto_next(&proto, &field)) {
        if (field.tag == HL_PF_NESTED_TYPE)
            type = field.value;
        else
            value = field;
    }
    hl_buf *out = &reader->args;
    if (type == NESTED_DICTIONARY)
        open_nesting(reader, HL_ARG_OBJECT, key, message, HL_PF_NESTED_MEMBER);
    else if (type == NESTED_ARRAY)
        open_nesting(reader, HL_ARG_ARRAY, key, message, HL_PF_NESTED_ELEMENT);
    else if (value.tag == HL_PF_NESTED_INT)
        hl_args_put_int(out, key, (int64_t)value.value);
    else if (value.tag == HL_PF_NESTED_REAL)
        hl_args_put_real(out, key, hl_proto_double(value.value));
    else if (value.tag == HL_PF_NESTED_BOOL)
        hl_args_put_bool(out, key, value.value);
    else if (value.tag == HL_PF_NESTED_TEXT)
        hl_args_put_text(out, HL_ARG_TEXT, key, value.bytes);
    else
        hl_args_put(out, HL_ARG_NULL, key);
    return proto.state == HL_PROTO_SOUND;
}

/* What is not one JSON value stays text. */
static void put_json(pf_reader *reader, hl_key key, hl_str text)
{
    hl_buf_set(&reader->text, text);
    hl_buf_add_byte(&reader->text, ' '); /* Or a number would seem cut short. */
    hl_json json = hl_json_over(hl_buf_str(&reader->text));
    size_t before = reader->args.len;
    if (hl_args_put_json(&reader->args, key, &json, &reader->scratch) && hl_json_peek(&json) < 0)
        return;
    reader->args.len = before;
    hl_args_put_text(&reader->args, HL_ARG_TEXT, key, text);
}

void pf_put_hex(pf_reader *reader, hl_key key, uint64_t value)
{
    reader->text.len = 0;
    hl_buf_printf(&reader->text, "0x%" PRIx64, value);
    hl_args_put_text(&reader->args, HL_ARG_TEXT, key, hl_buf_str(&reader->text));
}

static bool put_value(pf_reader *reader, const pf_sequence *sequence, hl_key key,
                      const hl_proto_field *value, hl_str message)
{
    hl_buf *out = &reader->args;
    switch (value->tag) {
    case HL_PF_ANNOTATION_BOOL:
        hl_args_put_bool(out, key, value->value);
        break;
    case HL_PF_ANNOTATION_UINT:
        hl_args_put_uint(out, key, value->value);
        break;
    case HL_PF_ANNOTATION_INT:
        hl_args_put_int(out, key, (int64_t)value->value);
        break;
    case HL_PF_ANNOTATION_REAL:
        hl_args_put_real(out, key, hl_proto_double(value->value));
        break;
    case HL_PF_ANNOTATION_TEXT:
        hl_args_put_text(out, HL_ARG_TEXT, key, value->bytes);
        break;
    case HL_PF_ANNOTATION_POINTER:
        pf_put_hex(reader, key, value->value);
        break;
    case HL_PF_ANNOTATION_JSON:
        put_json(reader, key, value->bytes);
        break;
    case HL_PF_ANNOTATION_NESTED:
        return start_nested(reader, key, value->bytes);
    case HL_PF_ANNOTATION_MEMBER:
        open_nesting(reader, HL_ARG_OBJECT, key, message, value->tag);
        break;
    case HL_PF_ANNOTATION_ELEMENT:
        open_nesting(reader, HL_ARG_ARRAY, key, message, value->tag);
        break;
    case HL_PF_ANNOTATION_TEXT_ID: {
        uint32_t text = pf_interned(reader, sequence, HL_PF_INTERNED_TEXT, value->value);
        if (text == HL_NONE)
            return false;
        hl_args_put_text(out, HL_ARG_TEXT, key, hl_trace_text(reader->trace, text));
        break;
    }
    default:
        reader->typed_args += value->tag != 0;
        hl_args_put(out, HL_ARG_NULL, key);
    }
    return true;
}

/* Of a dictionary or array, takes only the opening. */
static bool start_annotation(pf_reader *reader, const pf_sequence *sequence, hl_str message,
                             bool named)
{
    hl_key key = HL_NO_KEY;
    hl_proto_field value = {0};
    hl_proto_field field;
    hl_proto proto = hl_proto_over(message);
    while (hl_proto_next(&proto, &field)) {
        if (field.tag == HL_PF_ANNOTATION_KEY)
            key = (hl_key){field.bytes};
        else if (field.tag == HL_PF_ANNOTATION_KEY_ID)
            key = HL_KEY_ID(pf_interned(reader, sequence, HL_PF_INTERNED_KEY, field.value));
        else if (!value.tag || field.tag <= HL_PF_ANNOTATION_ELEMENT ||
                 field.tag == HL_PF_ANNOTATION_TEXT_ID)
            value = field;
    }
    return proto.state == HL_PROTO_SOUND && key.id != HL_NONE &&
           put_value(reader, sequence, named ? key : HL_NO_KEY, &value, message);
}

bool pf_put_annotation(pf_reader *reader, const pf_sequence *sequence, hl_str message)
{
    bool sound = start_annotation(reader, sequence, message, true);
    while (reader->nesting.len) {
        pf_nesting *open = &HL_LAST(reader->nesting);
        hl_proto_field entry;
        hl_proto_field key = {0};
        if (!hl_proto_find(&open->entries, open->tag, &entry)) {
            hl_args_put_end(&reader->args);
            reader->nesting.len--;
        } else if (open->tag == HL_PF_NESTED_MEMBER || open->tag == HL_PF_NESTED_ELEMENT) {
            if (open->tag == HL_PF_NESTED_MEMBER)
                sound &= hl_proto_find(&open->keys, HL_PF_NESTED_KEY, &key);
            sound &= start_nested(reader, (hl_key){key.bytes}, entry.bytes);
        } else {
            sound &= start_annotation(reader, sequence, entry.bytes,
                                      open->tag == HL_PF_ANNOTATION_MEMBER);
        }
    }
    return sound;
}

hl_args pf_read_note(pf_reader *reader, hl_str text)
{
    if (!hl_str_take(&text, HL_S(HL_PF_NOTE)))
        return (hl_args){0};
    hl_json json = hl_json_over(text);
    reader->note.len = 0;
    if (!hl_args_put_json_members(&reader->note, &json, &reader->scratch))
        return (hl_args){0};
    hl_args_put_end(&reader->note);
    return (hl_args){reader->note.ptr, &reader->trace->strings};
}

void pf_copy_args(hl_buf *out, hl_args args)
{
    const char *start = args.at;
    const char *end = start;
    hl_arg arg;
    while (hl_args_next(&args, &arg))
        end = args.at;
    if (start)
        hl_buf_add(out, (hl_str){start, (size_t)(end - start)});
}

void pf_put_fields(hl_buf *out, hl_args fields)
{
    hl_args_put(out, HL_ARG_FIELDS, HL_NO_KEY);
    pf_copy_args(out, fields);
    hl_args_put_end(out);
}
