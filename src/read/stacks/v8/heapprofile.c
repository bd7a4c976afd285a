/* V8's sampling heap profile, from `node --heap-prof` or Chrome's "Allocation sampling": a call
 * tree in which each node has V8's estimate of its bytes. Since 2018 a list of the samples follows.
 */
#include "read/stacks/v8/recording.h"

enum { HEAD, SAMPLES, KEYS };
static const char *const keys[] = {"head", "samples"};

static bool add_nodes(hl_v8_recording *recording, hl_str samples, hl_error *err)
{
    hl_json_profile *file = recording->file;
    uint64_t *counts = HL_NEW(uint64_t, recording->nodes.len);
    hl_json_walk at = hl_json_walk_of(samples);
    while (hl_json_walk_next(&at)) {
        int64_t id = hl_json_integer(hl_json_member(at.value, "nodeId"));
        uint32_t node = hl_map_get(&recording->indexes, (uint64_t)id, 0);
        if (node != HL_NONE)
            counts[node]++;
    }
    hl_row row = {0};
    row.labels = hl_profile_labels(file->profile, (hl_labels){HL_NO_ID, HL_NO_ID, 0, file->input});
    row.metric =
        hl_profile_metric(file->profile, HL_S("inuse_space/bytes"), HL_S("bytes"), at.closed);
    bool ok = true;
    for (size_t i = 0; ok && i < recording->nodes.len; i++) {
        const hl_v8_node *node = &recording->nodes.at[i];
        hl_fixed bytes;
        if (node->stack == HL_NONE || !hl_parse_fixed(node->self_size, &bytes)) {
            hl_json_profile_skip(file, node->place);
            continue;
        }
        file->samples++;
        row.weight = bytes;
        row.stack = node->stack;
        row.samples = at.closed ? HL_MAX(counts[i], 1) : 1;
        ok = row.weight == 0 || hl_profile_add(file->profile, row, err);
    }
    free(counts);
    return ok;
}

static bool parse(hl_json_profile *file, hl_error *err)
{
    hl_str values[KEYS];
    hl_json_pick(file->text, keys, KEYS, values);
    if (file->request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "its samples have no times, so --time cannot apply");
    if (values[HEAD].len == 0)
        return hl_json_profile_fail(file, file->text, err, "it has no \"head\"");
    hl_v8_recording recording = {file};
    bool ok = hl_v8_add_nodes(&recording, values[HEAD], err) &&
              hl_v8_resolve_nodes(&recording, err) && add_nodes(&recording, values[SAMPLES], err);
    hl_v8_recording_free(&recording);
    return ok;
}

static bool detect(hl_str head)
{
    return hl_json_member(hl_json_member(head, "head"), "callFrame").len;
}

const hl_format hl_format_heapprofile = {"heapprofile", detect, .parse_json_profile = parse,
                                         .ignores_lines = true};
