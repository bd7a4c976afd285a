/* V8's sampling heap profile, from `node --heap-prof` or Chrome's "Allocation sampling": a call
 * tree in which each node has V8's estimate of its bytes. Since 2018 a list of the samples follows.
 */
#include "read/stacks/v8/recording.h"

#define NO_SIZE UINT64_MAX

typedef struct {
    uint64_t bytes;
    uint32_t parent, frame; /* Each may be HL_NONE. */
    uint32_t count;         /* An index of the reader's counts, or HL_NONE. */
    uint32_t stack;
} node;

typedef struct {
    hl_json_profile *file;
    HL_VEC(node) nodes;      /* Each after its parent. */
    HL_VEC(uint64_t) counts; /* Of samples. */
    hl_map count_indexes;    /* By a node's id. */
    bool has_whole_tree, has_all_samples;
} reader;

static uint32_t count_of(reader *work, hl_str id)
{
    return HL_INTERN(&work->count_indexes, (uint64_t)hl_json_integer(id), 0, work->counts, 0);
}

static void read_member(reader *work, const hl_json_level *members, node *one)
{
    hl_json_stream *stream = members->stream;
    hl_fixed bytes;
    if (hl_json_level_at(members, "callFrame"))
        one->frame = hl_v8_frame_of(work->file, hl_json_stream_value(stream));
    else if (hl_json_level_at(members, "id"))
        one->count = count_of(work, hl_json_stream_value(stream));
    else if (hl_json_level_at(members, "selfSize") &&
             hl_parse_fixed(hl_json_stream_value(stream), &bytes))
        one->bytes = (uint64_t)(bytes / HL_FIXED_ONE);
}

/* The levels that are open are by turns a node's members and its list of children. */
static void read_tree(reader *work, hl_json_stream *stream)
{
    HL_AUTOFREE HL_VEC(hl_json_level) open = {0};
    uint32_t current = HL_NONE;
    for (bool node_is_due = true; node_is_due || open.len;) {
        if (node_is_due) {
            HL_PUSH(work->nodes, (node){NO_SIZE, current, HL_NONE, HL_NONE});
            HL_PUSH(open, hl_json_enter(stream, '{'));
            current = (uint32_t)work->nodes.len - 1;
        }
        hl_json_level *level = &HL_LAST(open);
        bool is_node = open.len % 2;
        bool has_more = hl_json_level_next(level);
        node_is_due = has_more && !is_node;
        if (!has_more) {
            work->has_whole_tree = level->closed;
            current = is_node ? work->nodes.at[current].parent : current;
            open.len--;
        } else if (is_node && hl_json_level_at(level, "children")) {
            HL_PUSH(open, hl_json_enter(stream, '['));
        } else if (is_node) {
            read_member(work, level, &work->nodes.at[current]);
        }
    }
}

static void count_samples(reader *work, hl_json_stream *stream)
{
    hl_json_level list = hl_json_enter(stream, '[');
    while (hl_json_level_next(&list)) {
        uint32_t index = count_of(work, hl_json_member(hl_json_stream_value(stream), "nodeId"));
        work->counts.at[index]++;
    }
    work->has_all_samples = list.closed;
}

static bool add_nodes(reader *work, hl_error *err)
{
    hl_json_profile *file = work->file;
    hl_profile *profile = file->profile;
    hl_row row = {0};
    row.labels = hl_profile_labels(profile, (hl_labels){HL_NO_ID, HL_NO_ID, 0, file->input});
    row.metric =
        hl_profile_metric(profile, HL_S("inuse_space/bytes"), HL_S("bytes"), work->has_all_samples);
    HL_EACH (node, one, work->nodes) {
        one->stack = one->parent == HL_NONE ? HL_ROOT : work->nodes.at[one->parent].stack;
        if (one->frame != HL_NONE)
            one->stack = hl_tree_child(&profile->tree, one->stack, one->frame);
        if (one->bytes == NO_SIZE) {
            hl_json_profile_skip(file, HL_S("a node without \"selfSize\""));
            continue;
        }
        file->samples++;
        row.weight = one->bytes * HL_FIXED_ONE;
        row.stack = one->stack;
        bool is_counted = work->has_all_samples && one->count != HL_NONE;
        row.samples = is_counted ? HL_MAX(work->counts.at[one->count], 1) : 1;
        if (row.weight && !hl_profile_add(profile, row, err))
            return false;
    }
    return true;
}

static bool parse(hl_json_profile *file, hl_error *err)
{
    if (file->request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "its samples have no times, so --time cannot apply");
    reader work = {file};
    for (hl_json_level top = hl_json_enter(file->stream, '{'); hl_json_level_next(&top);) {
        if (hl_json_level_at(&top, "head"))
            read_tree(&work, file->stream);
        else if (hl_json_level_at(&top, "samples"))
            count_samples(&work, file->stream);
    }
    bool ok = work.has_whole_tree
                  ? add_nodes(&work, err)
                  : hl_json_profile_fail(file, HL_S(""), err, "it has no whole \"head\"");
    free(work.nodes.at);
    free(work.counts.at);
    hl_map_free(&work.count_indexes);
    return ok;
}

static bool detect(hl_str head)
{
    return hl_json_member(hl_json_member(head, "head"), "callFrame").len;
}

const hl_format hl_format_heapprofile = {"heapprofile", detect, .parse_json_profile = parse,
                                         .streams = true, .ignores_lines = true};
