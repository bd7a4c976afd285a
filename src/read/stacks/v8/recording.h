/* recording.h: one thread's V8 CPU profile, gathered from a file or from the chunks of a trace.
 * It keeps views of the JSON that it is given. Times are microseconds. */
#ifndef HL_V8_RECORDING_H
#define HL_V8_RECORDING_H

#include "read/stacks/json_profile.h"

typedef struct {
    hl_str place; /* Where it starts in the text. */
    hl_str name, url, line, ticks;
    int64_t id, parent_id, hits;
    uint32_t parent;     /* Index, or HL_NONE. */
    uint32_t stack;      /* In the profile; HL_NONE until it is resolved, or if it cannot be. */
    bool has_call_frame; /* Then its line counts from 0, and in the older layout from 1. */
    bool resolved;
} hl_v8_node;

typedef struct {
    uint32_t parent; /* Index. */
    int64_t child_id;
} hl_v8_link;

typedef struct {
    hl_fixed time;
    int64_t node_id;
    uint32_t line; /* 0 if unknown. */
} hl_v8_sample;

/* All zero but `file` is empty. */
typedef struct {
    hl_json_profile *file;
    HL_VEC(hl_v8_node) nodes;
    HL_VEC(hl_v8_link) links;
    hl_map indexes; /* Of the nodes, by id. */
    HL_VEC(hl_v8_sample) samples;
    hl_str samples_text; /* The last list, for a warning. */
    hl_fixed clock;      /* The start, and then the time of the last sample that was added. */
    bool has_end;        /* `clock` is a further time, which closes the last sample. */
} hl_v8_recording;

void hl_v8_recording_free(hl_v8_recording *recording);

/* Takes a list of nodes, or one node with its descendants inside it. */
bool hl_v8_add_nodes(hl_v8_recording *recording, hl_str text, hl_error *err);
/* Gives each node its stack, once all are there. */
bool hl_v8_resolve_nodes(hl_v8_recording *recording, hl_error *err);

/* The profile's frame for a node's "callFrame", or HL_NONE for that of the tree's root. */
uint32_t hl_v8_frame_of(hl_json_profile *file, hl_str call_frame);

typedef struct {
    hl_str samples;
    hl_str deltas, stamps; /* One of the two. */
    hl_str lines;          /* May be absent. */
} hl_v8_columns;

/* Samples without a time are counted as damage; all are if `all_or_none`. */
bool hl_v8_add_samples(hl_v8_recording *recording, const hl_v8_columns *columns, bool all_or_none,
                       hl_error *err);

/* Adds it all to the file's profile. --time counts from `origin`. */
bool hl_v8_commit(hl_v8_recording *recording, hl_labels labels, hl_fixed origin, hl_error *err);

/* A script's path, in `room`, if its URL is a file's; and else the URL. */
hl_str hl_v8_path_of_url(hl_str url, hl_buf *room);

#endif
