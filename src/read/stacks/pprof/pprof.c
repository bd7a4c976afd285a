/* pprof's profile.proto: recognising it, and finding its parts. */
#include <inttypes.h>

#include "read/format.h"
#include "read/stacks/pprof/reader.h"

void hl_pprof_set_error(hl_pprof_reader *reader, hl_str part, const char *format, ...)
{
    if (reader->failed)
        return;
    reader->failed = true;
    HL_AUTO(hl_buf) fault = {0};
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&fault, format, args);
    va_end(args);
    hl_error_set(reader->err, HL_ERR_INPUT,
                 "byte %zu: %s; this pprof file is damaged, so copy or record it again",
                 part.ptr ? (size_t)(part.ptr - reader->file.ptr) : 0, hl_buf_cstr(&fault));
}

hl_pprof_numbers hl_pprof_read_numbers(hl_pprof_reader *reader, hl_str message, const char *what)
{
    hl_pprof_numbers numbers = {0};
    hl_proto proto = hl_proto_over(message);
    for (hl_proto_field field; hl_proto_next(&proto, &field);)
        if ((field.tag & 7) == HL_WIRE_VARINT && field.tag >> 3 < HL_COUNT(numbers.at))
            numbers.at[field.tag >> 3] = field.value;
    if (proto.state != HL_PROTO_SOUND)
        hl_pprof_set_error(reader, message, "a %s has a field of a wrong length or type", what);
    return numbers;
}

hl_str hl_pprof_text(hl_pprof_reader *reader, hl_str message, uint64_t index)
{
    if (index >= reader->strings.len)
        hl_pprof_set_error(reader, message, "string %" PRIu64 " is used, but there are %zu", index,
                           reader->strings.len);
    return reader->failed ? HL_S("") : reader->strings.at[index];
}

/* The formats that pprof had before protobuf: gperftools' machine words, and Go's debug=1 text. */
static bool is_legacy(hl_str head)
{
    const hl_str starts[] = {
        HL_S("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
        HL_S("\0\0\0\0\3\0\0\0\0\0\0\0"),
        HL_S("heap profile: "),
        HL_S("goroutine profile: total "),
        HL_S("--- contention:"),
        HL_S("--- mutex:"),
    };
    return HL_ANY(i, HL_COUNT(starts), hl_str_starts(head, starts[i]));
}

/* Whether a field of the profile starts as no text or other format does. */
static bool is_telling(const hl_proto_field *outer)
{
    bool is_type = outer->tag == HL_PP_SAMPLE_TYPE || outer->tag == HL_PP_PERIOD_TYPE;
    if (!is_type && ((outer->tag & 7) != HL_WIRE_BYTES || outer->tag > HL_PP_FUNCTION))
        return false;
    hl_proto proto = hl_proto_over(outer->bytes);
    bool telling = false;
    for (hl_proto_field field; hl_proto_next(&proto, &field);) {
        if (is_type && field.tag != HL_PP_TYPE_NAME && field.tag != HL_PP_TYPE_UNIT)
            return false;
        telling |= outer->tag == HL_PP_SAMPLE ? field.tag >> 3 <= 2 : field.tag == HL_PP_ID;
    }
    return telling && proto.state == HL_PROTO_SOUND;
}

/* There is no magic number. A sound start is enough, so that damage further on gets its own error.
 */
static bool detect(hl_str head)
{
    enum { ENOUGH = 2 };
    hl_proto proto = hl_proto_over(head);
    int signs = 0;
    bool has_strings = false;
    for (hl_proto_field field; signs < ENOUGH && hl_proto_next(&proto, &field);) {
        if (field.tag == HL_PP_STRING && !has_strings) {
            if (field.bytes.len)
                return false;
            has_strings = true;
            signs += ENOUGH;
        } else if (is_telling(&field)) {
            signs++;
        } else if ((field.tag >> 3 < HL_PP_STRING >> 3 && field.value) ||
                   (field.tag >> 3 > HL_PP_LAST_FIELD && !signs)) {
            break;
        }
    }
    return signs >= ENOUGH || is_legacy(head);
}

static void note_field(hl_pprof_reader *reader, const hl_proto_field *field)
{
    hl_proto numbers = hl_proto_over(field->bytes);
    switch (field->tag) {
    case HL_PP_SAMPLE_TYPE:
        HL_PUSH(reader->types, field->bytes);
        break;
    case HL_PP_MAPPING:
        HL_PUSH(reader->mappings, field->bytes);
        break;
    case HL_PP_LOCATION:
        HL_PUSH(reader->locations, field->bytes);
        break;
    case HL_PP_FUNCTION:
        HL_PUSH(reader->functions, field->bytes);
        break;
    case HL_PP_STRING:
        HL_PUSH(reader->strings, field->bytes);
        break;
    case HL_PP_SCHEDULE:
        reader->schedule = field->bytes;
        break;
    case HL_PP_TIME:
        reader->started_ns = (int64_t)field->value;
        break;
    case HL_PP_DURATION:
        reader->duration_ns = HL_MAX((int64_t)field->value, 0);
        break;
    case HL_PP_PERIOD_TYPE:
        reader->period_type = field->bytes;
        break;
    case HL_PP_PERIOD:
        reader->period = (int64_t)field->value;
        break;
    case HL_PP_COMMENT:
    case HL_PACKED_TAG(HL_PP_COMMENT):
        for (uint64_t index; hl_proto_varint(&numbers, &index);)
            HL_PUSH(reader->comments, index);
        break;
    case HL_PP_DEFAULT_TYPE:
        reader->default_type = field->value;
        break;
    case HL_PP_DROP_FRAMES:
        reader->drop_frames = field->value;
        break;
    case HL_PP_KEEP_FRAMES:
        reader->keep_frames = field->value;
        break;
    default:
        if (field->tag >> 3 > HL_PP_LAST_FIELD)
            reader->unknown_field = field->tag >> 3;
        break;
    }
}

static bool outline(hl_pprof_reader *reader)
{
    hl_proto proto = hl_proto_over(reader->file);
    hl_str place = reader->file;
    for (hl_proto_field field; hl_proto_next(&proto, &field); place.ptr = proto.at) {
        if (field.tag == HL_PP_SAMPLE) {
            if (reader->sample_count++ == 0)
                reader->samples.ptr = place.ptr;
            reader->samples.len = (size_t)(proto.at - reader->samples.ptr);
        } else if (field.tag >> 3 <= HL_PP_STRING >> 3 && (field.tag & 7) != HL_WIRE_BYTES) {
            return hl_pprof_fail(reader, place, "field %" PRIu32 " has the wrong type",
                                 field.tag >> 3);
        } else {
            note_field(reader, &field);
        }
    }
    if (proto.state != HL_PROTO_SOUND)
        return hl_pprof_fail(reader, place, "%s",
                             proto.state == HL_PROTO_CUT_SHORT
                                 ? "a field is longer than the rest of the file"
                                 : "this is no protobuf field");
    if (reader->strings.len == 0)
        return hl_pprof_fail(reader, place, "the file ends before its table of strings");
    return reader->strings.at[0].len == 0 ||
           hl_pprof_fail(reader, reader->strings.at[0], "the first string is not empty");
}

static void release(hl_pprof_reader *reader)
{
    hl_arena_free(&reader->arena);
    free(reader->types.at);
    free(reader->mappings.at);
    free(reader->locations.at);
    free(reader->functions.at);
    free(reader->strings.at);
    free(reader->comments.at);
    free(reader->string_ids);
    free(reader->location_index.small);
    hl_map_free(&reader->location_index.large);
    free(reader->frames.at);
    free(reader->first_frame.at);
    free(reader->is_dropped);
    free(reader->columns.at);
    free(reader->sample_stacks.at);
}

static bool read_pprof(hl_source *source, const hl_read_request *request, hl_capture *out,
                       hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    if (is_legacy(head))
        return hl_fail(err, HL_ERR_INPUT,
                       "this is pprof's legacy format, which needs the program for its names; "
                       "convert it with `go tool pprof -proto PROGRAM FILE > profile.pb.gz`");
    hl_pprof_reader reader = {.name = hl_source_name(source),
                              .request = request,
                              .source = source,
                              .capture = out,
                              .err = err};
    reader.joins_others = out->profile;
    reader.profile = out->profile = out->profile ? out->profile : hl_profile_new();
    bool ok = hl_source_peek_all(source, &reader.file, err) && outline(&reader) &&
              hl_pprof_read_metrics(&reader) && hl_pprof_read_tables(&reader) &&
              hl_pprof_find_dropped(&reader) && hl_pprof_read_samples(&reader) &&
              hl_pprof_read_schedule(&reader);
    if (ok && reader.unknown_field)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: left out its field %" PRIu32
                  ", which is newer than the profile.proto that hotlap knows",
                  reader.name, reader.unknown_field);
    /* An idle service gives such a profile, and it is as sound as any other. */
    if (ok && reader.sample_count == 0)
        hl_notify(request->observer, HL_NOTICE_CHOICE, "%s: it holds no samples", reader.name);
    release(&reader);
    return ok;
}

/* Only the profiles that hotlap made of Linux's samples are rooted at threads. */
static const hl_traits traits = {.kernel_walks_stacks = true};

const hl_format hl_format_pprof = {
    "pprof", detect, read_pprof, .ignores_lines = true, .joins = true, .traits = &traits};
