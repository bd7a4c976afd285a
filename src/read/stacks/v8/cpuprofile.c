/* V8's .cpuprofile, as Chrome, Node and Deno save it: with a list of nodes, or an older tree. */
#include "read/stacks/v8/recording.h"

enum { NODES, HEAD, SAMPLES, DELTAS, STAMPS, LINES, KEYS };
static const char *const keys[] = {"nodes", "head", "samples", "timeDeltas", "timestamps", "lines"};

static bool parse(hl_json_profile *file, hl_error *err)
{
    hl_str values[KEYS];
    bool is_whole = hl_json_pick(file->text, keys, KEYS, values);
    /* The oldest profiles have samples with no times. Their nodes' hit counts say as much. */
    if (is_whole && !values[DELTAS].len && !values[STAMPS].len &&
        hl_str_contains(file->text, HL_S("\"hitCount\"")))
        values[SAMPLES].len = 0;
    hl_str nodes = values[NODES].len ? values[NODES] : values[HEAD];
    if (nodes.len == 0)
        return hl_json_profile_fail(file, file->text, err, "it has no \"nodes\"");
    HL_AUTO(hl_v8_recording) recording = {file};
    hl_v8_columns columns = {values[SAMPLES], values[DELTAS], values[STAMPS], values[LINES]};
    bool ok = hl_v8_add_nodes(&recording, nodes, err) &&
              hl_v8_add_samples(&recording, &columns, false, err);
    hl_fixed origin = recording.samples.len ? recording.samples.at->time : 0;
    for (size_t i = 0; i < recording.samples.len; i++)
        origin = HL_MIN(origin, recording.samples.at[i].time);
    return ok && hl_v8_commit(&recording, (hl_labels){HL_NO_ID, HL_NO_ID, .input = file->input},
                              origin, err);
}

/* A heap profile has a "head" too, whose names are in a "callFrame". */
static bool detect(hl_str head)
{
    hl_str values[KEYS];
    hl_json_pick(head, keys, KEYS, values);
    return hl_json_member(hl_json_first(values[NODES]), "callFrame").len ||
           hl_json_member(values[HEAD], "functionName").len;
}

const hl_format hl_format_cpuprofile = {"cpuprofile", detect, .parse_json_profile = parse,
                                        .ignores_lines = true};
