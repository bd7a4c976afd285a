#include "read/stacks/json_profile.h"

#include <inttypes.h>
#include <stdarg.h>

/* HL_NOWHERE for a part that lies elsewhere. */
static size_t place_of(const hl_json_profile *file, hl_str part)
{
    if (file->stream)
        return hl_json_stream_offset(file->stream, part);
    size_t offset = (uintptr_t)part.ptr - (uintptr_t)file->text.ptr;
    return offset < file->text.len ? offset : HL_NOWHERE;
}

void hl_json_profile_set_error(const hl_json_profile *file, hl_str part, hl_error *err,
                               const char *format, ...)
{
    HL_AUTO(hl_buf) fault = {0};
    if (place_of(file, part) != HL_NOWHERE)
        hl_buf_printf(&fault, "byte %zu: ", place_of(file, part));
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&fault, format, args);
    va_end(args);
    hl_error_set(err, HL_ERR_INPUT, "%s; this profile is damaged, so copy or record it again",
                 hl_buf_cstr(&fault));
}

void hl_json_profile_skip(hl_json_profile *file, hl_str part)
{
    size_t place = place_of(file, part);
    hl_damage_add(&file->damage, place == HL_NOWHERE ? 0 : place, part);
}

uint32_t hl_json_profile_string(hl_json_profile *file, hl_str value)
{
    return hl_profile_string(file->profile, hl_json_as_text(value, &file->scratch));
}

void hl_json_profile_strings(hl_json_profile *file, hl_str list, hl_ids *out)
{
    for (hl_json_walk at = hl_json_walk_of(list); hl_json_walk_next(&at) && !at.cut;)
        HL_PUSH(*out, hl_json_profile_string(file, at.value));
}

int64_t hl_json_integer(hl_str value)
{
    bool negative = hl_str_take(&value, HL_S("-"));
    hl_str_take_end(&value, HL_S(".0"));
    uint64_t size;
    if (!hl_parse_u64(value, &size) || size > INT64_MAX)
        return HL_JSON_NO_INTEGER;
    return negative ? -(int64_t)size : (int64_t)size;
}

uint32_t hl_json_line_number(int64_t number)
{
    return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}

typedef bool push_fn(hl_str number, void *out);

static inline bool read_numbers(const hl_json_profile *file, hl_str list, const char *what,
                                push_fn *push, void *out, hl_error *err)
{
    hl_json json = hl_json_over(list);
    if (list.len == 0 || hl_str_eq(list, HL_S("null")))
        return true;
    if (!hl_json_take(&json, '['))
        return hl_json_profile_fail(file, list, err, "\"%s\" is no list", what);
    for (bool first = true;; first = false) {
        hl_json_step step = hl_json_next(&json, ']', first);
        const char *start = json.at;
        hl_str number;
        if (step == HL_JSON_MORE && hl_json_scalar(&json, &number) && push(number, out))
            continue;
        if (step == HL_JSON_CLOSED || json.at == json.end)
            return true;
        return hl_json_profile_fail(file, (hl_str){start}, err,
                                    "\"%s\" has an entry that is no usable number", what);
    }
}

static bool push_integer(hl_str number, void *out)
{
    hl_integers *list = out;
    HL_PUSH(*list, hl_json_integer(number));
    return HL_LAST(*list) != HL_JSON_NO_INTEGER || hl_str_eq(number, HL_S("null"));
}

static bool push_decimal(hl_str number, void *out)
{
    hl_decimals *list = out;
    HL_PUSH(*list, 0);
    return hl_parse_signed_fixed(number, &HL_LAST(*list)) || hl_str_eq(number, HL_S("null"));
}

bool hl_json_profile_integers(const hl_json_profile *file, hl_str list, const char *what,
                              hl_integers *out, hl_error *err)
{
    out->len = 0;
    return read_numbers(file, list, what, push_integer, out, err);
}

bool hl_json_profile_decimals(const hl_json_profile *file, hl_str list, const char *what,
                              hl_decimals *out, hl_error *err)
{
    out->len = 0;
    return read_numbers(file, list, what, push_decimal, out, err);
}

static bool read_document(hl_json_profile *file, hl_json_stream *stream,
                          bool (*parse)(hl_json_profile *, hl_error *), hl_capture *out,
                          hl_error *err)
{
    const hl_observer *observer = file->request->observer;
    if (hl_json_stream_peek(stream) != '{')
        return hl_fail(err, HL_ERR_INPUT, "it is no JSON object; check the file and --from");
    bool is_parsed = parse(file, err);
    hl_str following;
    bool cut_off = !hl_json_stream_end_document(stream, &following);
    if (!is_parsed)
        return cut_off ? hl_fail_within(err, "the JSON is cut off") : false;
    if (stream->faults)
        return hl_fail(err, HL_ERR_INPUT,
                       "byte %" PRIu64 ": this is not JSON; this profile is damaged, so copy or "
                       "record it again",
                       stream->first_fault);
    if (file->profile->metrics.len == 0 ||
        (file->profile->rows.len == 0 && !file->request->time.given &&
         (cut_off || file->damage.count)))
        return hl_fail(err, HL_ERR_INPUT, "%s; copy or record it again",
                       cut_off ? "the JSON is cut off before its first whole samples"
                               : "it holds no usable samples");
    if (cut_off) {
        hl_notify(observer, HL_NOTICE_DAMAGE, "%s: the JSON is cut off; its whole parts were read",
                  file->name);
        out->damaged++;
    } else if (following.len) {
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: skipped what follows the JSON, from byte %" PRIu64, file->name,
                  hl_json_stream_offset(stream, following));
        out->damaged++;
    }
    if (file->profile->rows.len == 0 && !file->request->time.given)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: it holds no samples", file->name);
    hl_damage_report(&file->damage, file->name,
                     "skipped samples that lack a stack, or a weight of 0 or more", observer);
    out->damaged += file->damage.count;
    out->usable = file->samples;
    return true;
}

static bool read_file(hl_json_profile file, hl_json_stream *stream,
                      bool (*parse)(hl_json_profile *, hl_error *), hl_capture *out, hl_error *err)
{
    file.profile = out->profile = hl_profile_new();
    file.input = hl_profile_string(file.profile, hl_str_of(file.name));
    file.damage.in_bytes = true;
    bool ok = read_document(&file, stream, parse, out, err);
    hl_buf_free(&file.scratch);
    return hl_json_stream_close(stream, err) && ok;
}

bool hl_json_profile_read(hl_source *source, const hl_read_request *request,
                          bool (*parse)(hl_json_profile *file, hl_error *err), hl_capture *out,
                          hl_error *err)
{
    hl_json_profile file = {.name = hl_source_name(source), .request = request};
    if (!hl_source_peek_all(source, &file.text, err))
        return false;
    hl_json_stream stream = hl_json_stream_over(file.text);
    return read_file(file, &stream, parse, out, err);
}

bool hl_json_profile_stream(hl_source *source, const hl_read_request *request,
                            bool (*parse)(hl_json_profile *file, hl_error *err), hl_capture *out,
                            hl_error *err)
{
    hl_json_stream stream = hl_json_stream_of(source);
    hl_json_profile file = {.name = hl_source_name(source), .request = request, .stream = &stream};
    return read_file(file, &stream, parse, out, err);
}
