/* Arguments as debug annotations. What those cannot hold exactly goes in as JSON text. */
#include <math.h>

#include "base/number.h"
#include "model/trace/args_json.h"
#include "write/formats/perfetto/writer.h"

/* Protobuf libraries refuse messages that nest much deeper. */
enum { MOST_DEPTH = 32 };

bool pw_fits_double(pw_writer *writer, const hl_arg *arg, double *out)
{
    if ((arg->kind != HL_ARG_REAL && arg->kind != HL_ARG_NUMBER) || !hl_arg_to_real(arg, out))
        return false;
    if (arg->kind == HL_ARG_REAL || !hl_is_digit(arg->text.ptr[arg->text.len - 1]))
        return true;
    size_t digits = 0;
    for (size_t i = 0; i < arg->text.len && (arg->text.ptr[i] | 0x20) != 'e'; i++)
        digits += hl_is_digit(arg->text.ptr[i]) && (digits || arg->text.ptr[i] != '0');
    if (digits == 0 || (digits <= 15 && isnormal(*out)))
        return true;
    if (!isfinite(*out))
        return false;
    writer->text.len = 0;
    hl_format_real(&writer->text, *out);
    return hl_str_eq(hl_buf_str(&writer->text), arg->text);
}

static void put_key(pw_writer *writer, hl_str key)
{
    size_t known = hl_strings_count(&writer->keys);
    uint32_t id = hl_strings_intern(&writer->keys, key);
    if (id >= known)
        pw_define(writer, HL_PF_INTERNED_KEY, id, key);
    if (id)
        hl_proto_put_varint(writer->out, HL_PF_ANNOTATION_KEY_ID, id);
    else
        hl_proto_put_bytes(writer->out, HL_PF_ANNOTATION_KEY, key);
}

static void put_whole_value(pw_writer *writer, const hl_arg *arg)
{
    hl_buf *out = writer->out;
    uint64_t large;
    double real;
    if (arg->kind == HL_ARG_INT || arg->kind == HL_ARG_BOOL) {
        hl_proto_put_varint(out,
                            arg->kind == HL_ARG_INT ? HL_PF_ANNOTATION_INT : HL_PF_ANNOTATION_BOOL,
                            (uint64_t)arg->integer);
    } else if (arg->kind == HL_ARG_TEXT) {
        hl_proto_put_text(out, HL_PF_ANNOTATION_TEXT, arg->text);
    } else if (arg->kind == HL_ARG_NUMBER && hl_parse_u64(arg->text, &large)) {
        hl_proto_put_varint(out, HL_PF_ANNOTATION_UINT, large);
    } else if (pw_fits_double(writer, arg, &real)) {
        hl_proto_put_double(out, HL_PF_ANNOTATION_REAL, real);
    } else {
        size_t content = hl_proto_open(out, HL_PF_ANNOTATION_JSON);
        hl_arg_write_json(&(hl_json_writer){out}, arg);
        hl_proto_close(out, content);
    }
}

void pw_put_json_annotations(pw_writer *writer, uint32_t args)
{
    hl_arg arg;
    for (hl_args rest = hl_trace_args(writer->trace, args); hl_args_next(&rest, &arg);) {
        size_t content = hl_proto_open(writer->out, HL_PF_EVENT_ANNOTATION);
        put_key(writer, arg.key);
        put_whole_value(writer, &arg);
        hl_proto_close(writer->out, content);
    }
}

void pw_put_annotations(pw_writer *writer, uint32_t args)
{
    struct {
        hl_args rest;
        uint32_t tag;
        size_t content;
    } open[MOST_DEPTH];
    open[0].rest = hl_trace_args(writer->trace, args);
    open[0].tag = HL_PF_EVENT_ANNOTATION;
    for (size_t depth = 0;;) {
        hl_arg arg;
        if (!hl_args_next(&open[depth].rest, &arg)) {
            if (depth == 0)
                return;
            hl_proto_close(writer->out, open[depth--].content);
            continue;
        }
        size_t content = hl_proto_open(writer->out, open[depth].tag);
        if (open[depth].tag != HL_PF_ANNOTATION_ELEMENT)
            put_key(writer, arg.key);
        if (depth + 1 < MOST_DEPTH && hl_arg_has_entries(&arg)) {
            open[++depth].rest = arg.inside;
            open[depth].tag =
                arg.kind == HL_ARG_ARRAY ? HL_PF_ANNOTATION_ELEMENT : HL_PF_ANNOTATION_MEMBER;
            open[depth].content = content;
        } else {
            put_whole_value(writer, &arg);
            hl_proto_close(writer->out, content);
        }
    }
}
