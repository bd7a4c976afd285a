/* The call tree of a V8 profile. Nodes name their parent, list their children's ids, or hold their
 * children. */

#include <inttypes.h>

#include "read/stacks/v8/recording.h"

static void set_member(hl_v8_node *node, hl_str key, hl_str value)
{
    if (hl_str_eq(key, HL_S("id")))
        node->id = hl_json_integer(value);
    else if (hl_str_eq(key, HL_S("parent")))
        node->parent_id = hl_json_integer(value);
    else if (hl_str_eq(key, HL_S("hitCount")))
        node->hits = hl_json_integer(value);
    else if (hl_str_eq(key, HL_S("positionTicks")))
        node->ticks = value;
    else if (hl_str_eq(key, HL_S("functionName")))
        node->name = value;
    else if (hl_str_eq(key, HL_S("url")))
        node->url = value;
    else if (hl_str_eq(key, HL_S("lineNumber")))
        node->line = value;
}

static void set_call_frame(hl_v8_node *node, hl_str call_frame)
{
    node->has_call_frame = true;
    for (hl_json_walk at = hl_json_walk_of(call_frame); hl_json_walk_next(&at);)
        set_member(node, at.key.raw, at.value);
}

/* Of a list of children it takes only the bracket, so that nesting needs no recursion. */
static bool take_member(hl_v8_node *node, hl_json *json)
{
    hl_json_text key;
    if (!hl_json_key(json, &key))
        return false;
    if (hl_str_eq(key.raw, HL_S("children")) && hl_json_take(json, '['))
        return true;
    hl_json_peek(json);
    hl_str value = {json->at};
    if (!hl_json_skip(json))
        return false;
    value.len = (size_t)(json->at - value.ptr);
    if (hl_str_eq(key.raw, HL_S("callFrame")))
        set_call_frame(node, value);
    else
        set_member(node, key.raw, value);
    return true;
}

/* `open` is the node whose braces the text is inside, or HL_NONE. */
static bool take_token(hl_v8_recording *recording, hl_json *json, uint32_t *open)
{
    hl_str token = {json->at, 1};
    if (hl_json_take(json, ',') || hl_json_take(json, '[') || hl_json_take(json, ']'))
        return true;
    if (hl_json_take(json, '{')) {
        HL_PUSH(recording->nodes,
                (hl_v8_node){token, .id = HL_JSON_NO_INTEGER, .parent_id = HL_JSON_NO_INTEGER,
                             .parent = *open, .stack = HL_NONE});
        *open = (uint32_t)recording->nodes.len - 1;
        return true;
    }
    if (*open == HL_NONE)
        return false;
    if (hl_json_take(json, '}')) {
        *open = recording->nodes.at[*open].parent;
        return true;
    }
    if (*json->at == '"')
        return take_member(&recording->nodes.at[*open], json);
    if (!hl_json_scalar(json, &token))
        return false;
    HL_PUSH(recording->links, (hl_v8_link){*open, hl_json_integer(token)});
    return true;
}

bool hl_v8_add_nodes(hl_v8_recording *recording, hl_str text, hl_error *err)
{
    hl_json json = hl_json_over(text);
    uint32_t open = HL_NONE;
    while (hl_json_peek(&json) >= 0)
        if (!take_token(recording, &json, &open))
            return hl_json_profile_fail(recording->file, (hl_str){json.at}, err,
                                        "this is no node of a call tree");
    return open == HL_NONE ||
           hl_json_profile_fail(recording->file, text, err, "the call tree is never closed");
}

hl_str hl_v8_path_of_url(hl_str url, hl_buf *room)
{
    if (!hl_str_take(&url, HL_S("file://")))
        return url;
    room->len = 0;
    for (size_t i = 0; i < url.len; i++) {
        uint64_t byte;
        bool escaped = url.ptr[i] == '%' && i + 2 < url.len &&
                       hl_parse_hex(hl_str_slice(url, i + 1, i + 3), &byte);
        hl_buf_add_byte(room, (char)(escaped ? byte : (uint8_t)url.ptr[i]));
        i += escaped ? 2 : 0;
    }
    return hl_buf_str(room);
}

static uint32_t script_of(hl_json_profile *file, hl_str value)
{
    HL_AUTO(hl_buf) path = {0};
    hl_str url = hl_json_as_text(value, &file->scratch);
    return hl_profile_string(file->profile, hl_v8_path_of_url(url, &path));
}

static uint32_t frame_of(hl_json_profile *file, const hl_v8_node *node)
{
    hl_frame frame = {hl_json_profile_string(file, node->name)};
    if (!frame.name)
        frame.name = hl_profile_string(file->profile, HL_S("(anonymous)"));
    frame.module = frame.file = script_of(file, node->url);
    int64_t line = hl_json_integer(node->line);
    frame.start_line =
        frame.file && line < INT32_MAX ? hl_json_line_number(line + node->has_call_frame) : 0;
    return hl_profile_frame(file->profile, frame);
}

uint32_t hl_v8_frame_of(hl_json_profile *file, hl_str call_frame)
{
    hl_v8_node node = {0};
    set_call_frame(&node, call_frame);
    return hl_json_is(node.name, "(root)") ? HL_NONE : frame_of(file, &node);
}

static bool link_nodes(hl_v8_recording *recording, hl_error *err)
{
    hl_v8_node *nodes = recording->nodes.at;
    /* cpuprofilify gives the root of its tree the id of its first child. No sample is the root's.
     */
    bool root_has_no_id =
        recording->nodes.len > 1 && nodes[1].parent == 0 && nodes[0].id == nodes[1].id;
    for (size_t i = root_has_no_id; i < recording->nodes.len; i++)
        if (nodes[i].id != HL_JSON_NO_INTEGER &&
            hl_map_intern(&recording->indexes, (uint64_t)nodes[i].id, 0, i) != i)
            return hl_json_profile_fail(recording->file, nodes[i].place, err,
                                        "two nodes have the id %" PRId64, nodes[i].id);
    for (size_t i = 0; i < recording->nodes.len; i++)
        if (nodes[i].parent_id != HL_JSON_NO_INTEGER)
            nodes[i].parent = hl_map_get(&recording->indexes, (uint64_t)nodes[i].parent_id, 0);
    HL_EACH (const hl_v8_link, link, recording->links) {
        uint32_t child = hl_map_get(&recording->indexes, (uint64_t)link->child_id, 0);
        if (child == HL_NONE)
            continue;
        if (nodes[child].parent != HL_NONE && nodes[child].parent != link->parent)
            return hl_json_profile_fail(recording->file, nodes[child].place, err,
                                        "node %" PRId64 " has two parents", link->child_id);
        nodes[child].parent = link->parent;
    }
    return true;
}

/* A node whose parent was lost, as when a trace's buffer wraps, has no stack. */
static uint32_t stack_of(hl_v8_recording *recording, const hl_v8_node *node)
{
    uint32_t caller = HL_ROOT;
    if (node->parent != HL_NONE)
        caller = recording->nodes.at[node->parent].stack;
    else if (hl_json_is(node->name, "(root)"))
        return HL_ROOT;
    else if (node->parent_id != HL_JSON_NO_INTEGER)
        caller = HL_NONE;
    return caller == HL_NONE ? HL_NONE
                             : hl_tree_child(&recording->file->profile->tree, caller,
                                             frame_of(recording->file, node));
}

bool hl_v8_resolve_nodes(hl_v8_recording *recording, hl_error *err)
{
    hl_v8_node *nodes = recording->nodes.at;
    HL_AUTOFREE hl_ids path = {0};
    bool ok = link_nodes(recording, err);
    for (uint32_t i = 0; ok && i < recording->nodes.len; i++) {
        for (uint32_t at = i; ok && at != HL_NONE && !nodes[at].resolved; at = nodes[at].parent) {
            HL_PUSH(path, at);
            ok = path.len <= recording->nodes.len ||
                 hl_json_profile_fail(recording->file, nodes[at].place, err,
                                      "node %" PRId64 " is its own ancestor", nodes[at].id);
        }
        while (ok && path.len) {
            hl_v8_node *node = &nodes[path.at[--path.len]];
            node->stack = stack_of(recording, node);
            node->resolved = true;
        }
    }
    return ok;
}
