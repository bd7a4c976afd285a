/* A chunk's metadata: a table of strings, and then a tree of elements with attributes, as in XML.
 * Each "class" element is a type, and the "field" elements inside it are its fields. */
#include "base/number.h"
#include "read/stacks/jfr/chunk.h"

/* No type that hotlap reads has two fields of one use. */
static const struct {
    const char *name;
    hl_jfr_use use;
} uses[] = {
    {"startTime", HL_JFR_START},
    {"duration", HL_JFR_DURATION},
    {"timeSpan", HL_JFR_DURATION},
    {"samplingPeriod", HL_JFR_DURATION},
    {"eventThread", HL_JFR_THREAD},
    {"sampledThread", HL_JFR_THREAD},
    {"stackTrace", HL_JFR_STACK},
    {"state", HL_JFR_STATE},
    {"type", HL_JFR_CLASS},
    {"objectClass", HL_JFR_CLASS},
    {"monitorClass", HL_JFR_CLASS},
    {"parkedClass", HL_JFR_CLASS},
    {"samples", HL_JFR_AMOUNT},
    {"lostSamples", HL_JFR_AMOUNT},
    {"amount", HL_JFR_AMOUNT},
    {"weight", HL_JFR_AMOUNT},
    {"size", HL_JFR_AMOUNT},
    {"allocationSize", HL_JFR_AMOUNT},
    {"tlabSize", HL_JFR_TLAB_SIZE},
    {"id", HL_JFR_ID},
    {"gcId", HL_JFR_ID},
    {"pid", HL_JFR_ID},
    {"osThreadId", HL_JFR_ID},
    {"name", HL_JFR_NAME},
    {"javaName", HL_JFR_NAME},
    {"osName", HL_JFR_OS_NAME},
    {"value", HL_JFR_VALUE},
    {"cause", HL_JFR_VALUE},
    {"descriptor", HL_JFR_VALUE},
    {"truncated", HL_JFR_TRUNCATED},
    {"frames", HL_JFR_FRAMES},
    {"method", HL_JFR_METHOD},
    {"lineNumber", HL_JFR_LINE},
};

static const struct {
    const char *name;
    hl_jfr_encoding encoding;
} primitives[] = {
    {"boolean", HL_JFR_BYTE}, {"byte", HL_JFR_BYTE},     {"char", HL_JFR_VARINT},
    {"short", HL_JFR_VARINT}, {"int", HL_JFR_VARINT},    {"long", HL_JFR_VARINT},
    {"float", HL_JFR_FLOAT},  {"double", HL_JFR_DOUBLE}, {"java.lang.String", HL_JFR_STRING},
};

typedef struct {
    hl_str tag, name;
    uint64_t id, class_id, dimension;
    bool is_key;
} element;

static hl_str take_name(const hl_jfr_chunk *chunk, const hl_ids *names, hl_jfr_cursor *in)
{
    uint64_t index = hl_jfr_number(in);
    in->failed |= index >= names->len;
    return in->failed ? HL_S("") : hl_strings_get(&chunk->names, names->at[index]);
}

static element take_element(const hl_jfr_chunk *chunk, const hl_ids *names, hl_jfr_cursor *in)
{
    element one = {take_name(chunk, names, in)};
    for (uint64_t left = hl_jfr_number(in); left && !in->failed; left--) {
        hl_str key = take_name(chunk, names, in);
        hl_str value = take_name(chunk, names, in);
        if (hl_str_eq(key, HL_S("name")))
            one.name = value;
        else if (hl_str_eq(key, HL_S("id")))
            hl_parse_u64(value, &one.id);
        else if (hl_str_eq(key, HL_S("class")))
            hl_parse_u64(value, &one.class_id);
        else if (hl_str_eq(key, HL_S("dimension")))
            hl_parse_u64(value, &one.dimension);
        else if (hl_str_eq(key, HL_S("constantPool")))
            one.is_key = hl_str_eq(value, HL_S("true"));
    }
    return one;
}

static void add_type(hl_jfr_chunk *chunk, const element *one)
{
    hl_jfr_type type = {one->name, .first_field = (uint32_t)chunk->fields.len};
    for (size_t i = 0; i < HL_COUNT(primitives); i++)
        if (hl_str_eq(one->name, hl_str_of(primitives[i].name)))
            type.encoding = primitives[i].encoding;
    if (type.encoding == HL_JFR_STRING)
        chunk->string_type = (uint32_t)chunk->types.len;
    hl_map_intern(&chunk->type_indexes, one->id, 0, chunk->types.len);
    HL_PUSH(chunk->types, type);
}

static void add_field(hl_jfr_chunk *chunk, const element *one)
{
    hl_jfr_field field = {one->class_id, .is_key = one->is_key, .is_array = one->dimension > 0};
    for (size_t i = 0; i < HL_COUNT(uses) && !field.use; i++)
        if (hl_str_eq(one->name, hl_str_of(uses[i].name)))
            field.use = uses[i].use;
    HL_PUSH(chunk->fields, field);
    HL_LAST(chunk->types).field_count++;
}

static bool link_fields(hl_jfr_chunk *chunk)
{
    HL_EACH (hl_jfr_field, field, chunk->fields) {
        field->type = hl_map_get(&chunk->type_indexes, field->type_id, 0);
        if (field->type == HL_NONE)
            return false;
        field->encoding = field->is_key ? HL_JFR_VARINT : chunk->types.at[field->type].encoding;
    }
    HL_EACH (hl_jfr_type, type, chunk->types) {
        type->is_flat = type->field_count > 0;
        for (size_t k = type->first_field; k < type->first_field + type->field_count; k++)
            type->is_flat &=
                chunk->fields.at[k].encoding == HL_JFR_VARINT && !chunk->fields.at[k].is_array;
    }
    return true;
}

bool hl_jfr_read_metadata(hl_jfr_chunk *chunk, hl_jfr_cursor in)
{
    for (int i = 0; i < 3; i++) /* Its start, duration and id. */
        hl_jfr_number(&in);
    hl_str bytes = {(const char *)in.at, (size_t)(in.end - in.at)};
    if (bytes.len && hl_str_eq(bytes, hl_buf_str(&chunk->metadata)))
        return true;
    chunk->types.len = chunk->fields.len = chunk->metadata.len = 0;
    hl_map_free(&chunk->type_indexes);
    HL_AUTOFREE hl_ids names = {0};
    for (uint64_t left = hl_jfr_number(&in); left && !in.failed; left--)
        HL_PUSH(names, hl_strings_intern(&chunk->names, hl_jfr_take_string(chunk, &in)));
    /* An element's children follow it, so a field belongs to the latest type. */
    for (uint64_t left = 1; left && !in.failed; left--) {
        element one = take_element(chunk, &names, &in);
        left += hl_jfr_number(&in);
        if (hl_str_eq(one.tag, HL_S("class")))
            add_type(chunk, &one);
        else if (hl_str_eq(one.tag, HL_S("field")) && chunk->types.len)
            add_field(chunk, &one);
    }
    if (in.failed || !link_fields(chunk))
        return false;
    hl_buf_add(&chunk->metadata, bytes);
    return true;
}
