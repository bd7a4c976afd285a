/* writer.h: what the parts of the pprof writer share. */
#ifndef HL_PPROF_WRITER_H
#define HL_PPROF_WRITER_H

#include "io/pprof_tags.h"
#include "write/formats/pprof/pprof.h"

/* The profile's rows of one stack and one set of labels. */
typedef struct {
    uint32_t stack, labels;
} hl_pprof_sample;

/* A sample type, with its value in each sample. */
typedef struct {
    hl_str type, unit;
    int64_t *values;
} hl_pprof_type;

/* A frame, and the chain of those that it was inlined into. One that is used is a location. */
typedef struct {
    uint32_t frame, outer; /* `outer` is another chain, or HL_NONE. */
    uint32_t module;
    uint32_t id; /* As a location; 0 until it is used. */
} hl_pprof_chain;

typedef struct {
    uint32_t chain; /* That ends with this node. */
    uint32_t below; /* The node under that chain. */
} hl_pprof_step;

typedef struct {
    const hl_profile *profile;
    const hl_observer *observer;
    hl_sink *sink;
    hl_arena arena;
    hl_strings strings;
    hl_strings labels; /* The encoded fields that a sample's `labels` stands for. */

    HL_VEC(hl_pprof_sample) samples;
    uint32_t *sample_of_row;
    HL_VEC(hl_pprof_type) types;
    uint32_t *type_of_metric;
    uint32_t *time_order; /* The profile's times by sample and row; null if none are written. */
    size_t times_written;
    uint32_t *change_order; /* The changes of live memory, by sample. */
    size_t changes_written;

    HL_VEC(hl_pprof_chain) chains;
    hl_pprof_step *steps; /* For each node of the tree. */
    hl_ids locations;     /* Chains, in the order of their ids. */
} hl_pprof_writer;

/* Appends a field that refers to a string, unless that is empty. */
static inline void hl_pprof_put_string(hl_pprof_writer *writer, hl_buf *out, uint32_t tag,
                                       hl_str text)
{
    if (text.len)
        hl_proto_put_varint(out, tag, hl_strings_intern(&writer->strings, text));
}

void hl_pprof_write_comment(hl_pprof_writer *writer, const char *format, ...) HL_PRINTF(2);
void hl_pprof_write_type(hl_pprof_writer *writer, uint32_t tag, hl_str type, hl_str unit);

/* Fills `types` from the samples, and writes what describes them. */
bool hl_pprof_write_types(hl_pprof_writer *writer, hl_error *err);

void hl_pprof_find_chains(hl_pprof_writer *writer);
/* Appends a stack as a sample's list of locations. */
void hl_pprof_put_stack(hl_pprof_writer *writer, hl_buf *out, uint32_t stack);
/* Writes the locations that those stacks used, with their functions and mappings. */
void hl_pprof_write_locations(hl_pprof_writer *writer);

#endif
