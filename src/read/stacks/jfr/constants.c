#include "read/stacks/jfr/constants.h"

#include "model/profile/tags.h"

void hl_jfr_constants_forget(hl_jfr_constants *constants)
{
    hl_jfr_forget_keys(&constants->stacks);
    hl_jfr_forget_keys(&constants->frames);
    hl_jfr_forget_keys(&constants->labels);
    hl_jfr_forget_keys(&constants->method_indexes);
    hl_jfr_forget_keys(&constants->class_indexes);
    constants->methods.len = constants->classes.len = 0;
}

void hl_jfr_constants_free(hl_jfr_constants *constants)
{
    hl_map_free(&constants->stacks);
    hl_map_free(&constants->frames);
    hl_map_free(&constants->labels);
    hl_map_free(&constants->method_indexes);
    hl_map_free(&constants->class_indexes);
    free(constants->methods.at);
    free(constants->classes.at);
    free(constants->path.at);
    hl_buf_free(&constants->name);
}

/* The JVM names a class that it makes after its address, and a lambda's also by a serial number, as
 * in "Oven$$Lambda$14+0x00007f31c4000a08/1324119927". Both differ from run to run. */
static hl_str without_address(hl_str name)
{
    size_t lambda = hl_str_find(name, HL_S("$$Lambda"));
    if (lambda != HL_NOWHERE)
        return hl_str_slice(name, 0, lambda + strlen("$$Lambda"));
    for (size_t i = 0; i + 1 < name.len; i++)
        if ((name.ptr[i] == '+' || name.ptr[i] == '/' || name.ptr[i] == '.') &&
            hl_is_digit(name.ptr[i + 1]))
            return hl_str_slice(name, 0, i);
    return name;
}

void hl_jvm_spell_class(hl_str name, hl_buf *out)
{
    static const char *const primitives[] = {"Zboolean", "Bbyte", "Cchar",  "Sshort",
                                             "Iint",     "Jlong", "Ffloat", "Ddouble"};
    size_t dimensions = 0;
    while (hl_str_take(&name, HL_S("[")))
        dimensions++;
    if (dimensions && hl_str_take_end(&name, HL_S(";")))
        hl_str_take(&name, HL_S("L"));
    else if (dimensions)
        for (size_t i = 0; i < HL_COUNT(primitives); i++)
            if (name.len == 1 && name.ptr[0] == primitives[i][0])
                name = hl_str_of(primitives[i] + 1);
    name = without_address(name);
    char *spelt = hl_buf_reserve(out, name.len);
    for (size_t i = 0; i < name.len; i++)
        spelt[i] = (char)(name.ptr[i] == '/' ? '.' : name.ptr[i]);
    out->len += name.len;
    while (dimensions--)
        hl_buf_add_text(out, "[]");
}

hl_str hl_jvm_package_of_class(hl_str name)
{
    size_t dot = hl_str_find_last_byte(name, '.');
    return dot == HL_NOWHERE ? HL_S("(default package)") : hl_str_slice(name, 0, dot);
}

static hl_str raw_class_name(hl_jfr_chunk *chunk, hl_jfr_value key)
{
    hl_jfr_record type;
    hl_jfr_look_up(chunk, key, &type);
    return hl_jfr_text(chunk, type.at[HL_JFR_NAME]);
}

static hl_jfr_class class_of(hl_jfr_constants *constants, hl_jfr_value key)
{
    if (!key.field)
        return (hl_jfr_class){0};
    uint32_t index =
        hl_map_intern(&constants->class_indexes, key.number, 0, constants->classes.len);
    if (index == constants->classes.len) {
        constants->name.len = 0;
        hl_jvm_spell_class(raw_class_name(constants->chunk, key), &constants->name);
        hl_str name = hl_buf_str(&constants->name);
        hl_jfr_class found = {hl_profile_string(constants->profile, name)};
        found.package =
            name.len ? hl_profile_string(constants->profile, hl_jvm_package_of_class(name)) : 0;
        HL_PUSH(constants->classes, found);
    }
    return constants->classes.at[index];
}

hl_str hl_jfr_class_name(hl_jfr_constants *constants, hl_jfr_value key)
{
    return hl_profile_text(constants->profile, class_of(constants, key).name);
}

/* async-profiler writes a native function as a method of its library, with a signature that no
 * Java method can have. */
static uint32_t flags_of(hl_str signature)
{
    if (hl_str_eq(signature, HL_S("(Lk;)L;")))
        return HL_FRAME_SYMBOL | HL_FRAME_KERNEL;
    return hl_str_eq(signature, HL_S("()L;")) ? HL_FRAME_SYMBOL : HL_FRAME_JIT;
}

/* The frame's type, which says whether it was interpreted, compiled or inlined, is left out, so
 * that a method is one function in every tier. */
static hl_frame frame_of_method(hl_jfr_constants *constants, hl_jfr_value key)
{
    hl_jfr_chunk *chunk = constants->chunk;
    hl_profile *profile = constants->profile;
    hl_jfr_record method;
    if (!hl_jfr_look_up(chunk, key, &method))
        return (hl_frame){hl_profile_string(profile, HL_S("[unknown]")), .flags = HL_FRAME_UNKNOWN};
    hl_frame frame = {.flags = flags_of(hl_jfr_text(chunk, method.at[HL_JFR_VALUE]))};
    hl_jfr_class owner = {0};
    if (frame.flags & HL_FRAME_SYMBOL)
        frame.module = hl_profile_string(profile, raw_class_name(chunk, method.at[HL_JFR_CLASS]));
    else
        owner = class_of(constants, method.at[HL_JFR_CLASS]);
    constants->name.len = 0;
    if (owner.name) {
        frame.module = owner.package;
        frame.file = owner.name; /* No source file is recorded. */
        hl_buf_add(&constants->name, hl_profile_text(profile, owner.name));
        hl_buf_add_byte(&constants->name, '.');
    }
    hl_buf_add(&constants->name, hl_jfr_text(chunk, method.at[HL_JFR_NAME]));
    frame.name = hl_profile_string(profile, hl_buf_str(&constants->name));
    return frame;
}

/* HL_NONE at a fault. */
static uint32_t decode_frame(hl_jfr_constants *constants, hl_jfr_cursor *in, uint32_t type)
{
    hl_jfr_record place;
    place.at[HL_JFR_METHOD] = place.at[HL_JFR_LINE] = (hl_jfr_value){0};
    if (!hl_jfr_take_record(constants->chunk, in, type, &place))
        return HL_NONE;
    hl_jfr_value method = place.at[HL_JFR_METHOD];
    uint32_t index = HL_INTERN(&constants->method_indexes, method.number, 0, constants->methods,
                               frame_of_method(constants, method));
    hl_frame frame = constants->methods.at[index];
    frame.line = frame.file ? (uint32_t)HL_MAX((int32_t)place.at[HL_JFR_LINE].number, 0) : 0;
    return hl_profile_frame(constants->profile, frame);
}

/* How a stack's frames are written. */
typedef struct {
    uint32_t type;
    uint32_t fields;     /* 0 unless all are numbers. */
    uint32_t key_fields; /* Those up to the last that matters. */
} frame_layout;

static frame_layout layout_of(const hl_jfr_chunk *chunk, uint32_t type)
{
    const hl_jfr_type *frame = &chunk->types.at[type];
    frame_layout layout = {type, frame->is_flat ? frame->field_count : 0};
    for (uint32_t i = 0; i < layout.fields; i++) {
        hl_jfr_use use = chunk->fields.at[frame->first_field + i].use;
        layout.key_fields = use == HL_JFR_METHOD || use == HL_JFR_LINE ? i + 1 : layout.key_fields;
    }
    return layout;
}

/* Frames repeat, so one is looked up by its bytes, and decoded only if those are new. */
static inline uint32_t take_frame(hl_jfr_constants *constants, hl_jfr_cursor *in,
                                  frame_layout layout)
{
    uint32_t key_end = layout.key_fields ? hl_jfr_number_ends(in) : 0;
    for (uint32_t i = 1; i < layout.key_fields; i++)
        key_end &= key_end - 1;
    uint32_t end = key_end;
    for (uint32_t i = layout.key_fields; i < layout.fields; i++)
        end &= end - 1;
    if (!end)
        return decode_frame(constants, in, layout.type);
    unsigned key_bits = 8 * (unsigned)__builtin_ctz(key_end) + 8;
    uint64_t low = hl_load_le64((const char *)in->at) & UINT64_MAX >> (64 - HL_MIN(key_bits, 64));
    uint64_t high =
        key_bits > 64 ? hl_load_le64((const char *)in->at + 8) & UINT64_MAX >> (128 - key_bits) : 0;
    uint32_t id = hl_map_get(&constants->frames, low, high);
    if (id == HL_NONE) {
        hl_jfr_cursor own = *in;
        id = hl_map_intern(&constants->frames, low, high,
                           decode_frame(constants, &own, layout.type));
    }
    in->at += __builtin_ctz(end) + 1;
    return id;
}

static uint32_t node_of(hl_jfr_constants *constants, hl_jfr_value frames)
{
    if (!frames.field || !frames.field->is_array)
        return HL_ROOT;
    hl_jfr_cursor in = hl_jfr_cursor_at(constants->chunk, frames.number);
    frame_layout layout = layout_of(constants->chunk, frames.field->type);
    for (uint64_t left = hl_jfr_number(&in); left; left--) {
        uint32_t frame = take_frame(constants, &in, layout);
        if (frame == HL_NONE)
            break;
        HL_PUSH(constants->path, frame);
    }
    uint32_t node = HL_ROOT;
    while (constants->path.len)
        node = hl_tree_child(&constants->profile->tree, node,
                             constants->path.at[--constants->path.len]);
    return node;
}

hl_jfr_stack hl_jfr_stack_of(hl_jfr_constants *constants, hl_jfr_value key)
{
    /* Twice the node, plus one if it is truncated. */
    uint32_t both = hl_map_get(&constants->stacks, key.number, 0);
    if (both == HL_NONE) {
        hl_jfr_record stack;
        hl_jfr_look_up(constants->chunk, key, &stack);
        uint32_t node = node_of(constants, stack.at[HL_JFR_FRAMES]);
        if (node >= HL_NONE / 2)
            hl_mem_exhausted();
        both = 2 * node + (stack.at[HL_JFR_TRUNCATED].number != 0);
        hl_map_intern(&constants->stacks, key.number, 0, both);
    }
    return (hl_jfr_stack){both / 2, both % 2};
}

static hl_labels labels_of_thread(hl_jfr_constants *constants, hl_jfr_value key)
{
    hl_jfr_record thread;
    bool is_known = hl_jfr_look_up(constants->chunk, key, &thread);
    int64_t tid = (int64_t)thread.at[HL_JFR_ID].number;
    hl_str name = hl_jfr_text(constants->chunk, thread.at[HL_JFR_NAME]);
    if (name.len == 0)
        name = hl_jfr_text(constants->chunk, thread.at[HL_JFR_OS_NAME]);
    if (name.len == 0 && is_known && tid == 0)
        name = HL_S("(virtual threads)");
    return (hl_labels){HL_NO_ID, tid > 0 ? tid : HL_NO_ID,
                       hl_profile_string(constants->profile, name), constants->input};
}

uint32_t hl_jfr_labels_of(hl_jfr_constants *constants, const hl_jfr_record *event)
{
    hl_jfr_value thread = event->at[HL_JFR_THREAD];
    hl_jfr_value type = event->at[HL_JFR_CLASS];
    uint64_t type_key = type.field ? type.number : UINT64_MAX;
    uint32_t id = hl_map_get(&constants->labels, thread.number, type_key);
    if (id != HL_NONE)
        return id;
    hl_labels labels = labels_of_thread(constants, thread);
    hl_tag tag = {HL_S("class"), hl_jfr_class_name(constants, type)};
    constants->name.len = 0;
    hl_tags_pack(&tag, tag.text.len > 0, &constants->name);
    labels.tags = hl_profile_string(constants->profile, hl_buf_str(&constants->name));
    return hl_map_intern(&constants->labels, thread.number, type_key,
                         hl_profile_labels(constants->profile, labels));
}
