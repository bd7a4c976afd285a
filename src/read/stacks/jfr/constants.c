#include "read/stacks/jfr/constants.h"

#include "model/profile/tags.h"

void hl_jfr_constants_forget(hl_jfr_constants *constants)
{
    hl_map_free(&constants->stacks);
    hl_map_free(&constants->frames);
    hl_map_free(&constants->labels);
    hl_map_free(&constants->classes);
    free(constants->path.at);
    hl_buf_free(&constants->name);
    *constants = (hl_jfr_constants){constants->chunk, constants->profile, constants->input};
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
    for (size_t i = 0; i < name.len; i++)
        hl_buf_add_byte(out, (char)(name.ptr[i] == '/' ? '.' : name.ptr[i]));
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

hl_str hl_jfr_class_name(hl_jfr_constants *constants, hl_jfr_value key)
{
    uint32_t id = key.field ? hl_map_get(&constants->classes, key.number, 0) : 0;
    if (id == HL_NONE) {
        constants->name.len = 0;
        hl_jvm_spell_class(raw_class_name(constants->chunk, key), &constants->name);
        id = hl_profile_string(constants->profile, hl_buf_str(&constants->name));
        hl_map_intern(&constants->classes, key.number, 0, id);
    }
    return hl_profile_text(constants->profile, id);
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
    hl_str owner = HL_S("");
    if (frame.flags & HL_FRAME_SYMBOL)
        frame.module = hl_profile_string(profile, raw_class_name(chunk, method.at[HL_JFR_CLASS]));
    else
        owner = hl_jfr_class_name(constants, method.at[HL_JFR_CLASS]);
    constants->name.len = 0;
    if (owner.len) {
        frame.module = hl_profile_string(profile, hl_jvm_package_of_class(owner));
        frame.file = hl_profile_string(profile, owner); /* No source file is recorded. */
        hl_buf_add(&constants->name, owner);
        hl_buf_add_byte(&constants->name, '.');
    }
    hl_buf_add(&constants->name, hl_jfr_text(chunk, method.at[HL_JFR_NAME]));
    frame.name = hl_profile_string(profile, hl_buf_str(&constants->name));
    return frame;
}

static uint32_t frame_of(hl_jfr_constants *constants, const hl_jfr_record *place)
{
    hl_jfr_value method = place->at[HL_JFR_METHOD];
    uint32_t line = (uint32_t)HL_MAX((int32_t)place->at[HL_JFR_LINE].number, 0);
    uint32_t id = hl_map_get(&constants->frames, method.number, line);
    if (id != HL_NONE)
        return id;
    hl_frame frame = frame_of_method(constants, method);
    frame.line = frame.file ? line : 0;
    return hl_map_intern(&constants->frames, method.number, line,
                         hl_profile_frame(constants->profile, frame));
}

static uint32_t node_of(hl_jfr_constants *constants, hl_jfr_value frames)
{
    if (!frames.field || !frames.field->is_array)
        return HL_ROOT;
    hl_jfr_cursor in = hl_jfr_cursor_at(constants->chunk, frames.number);
    hl_jfr_record place = {0};
    for (uint64_t left = hl_jfr_number(&in);
         left && hl_jfr_take_record(constants->chunk, &in, frames.field->type, &place); left--)
        HL_PUSH(constants->path, frame_of(constants, &place));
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
