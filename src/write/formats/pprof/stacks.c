/* The pprof writer's locations, functions and mappings. A location is a frame together with those
 * inlined into it. The model has offsets in files and no addresses, so each file is written as
 * if it were mapped whole, at a place of its own. */
#include "write/formats/pprof/writer.h"

typedef struct {
    hl_pprof_writer *writer;
    hl_map function_ids;
    uint32_t *mapping_ids; /* For each of the profile's strings; 0 until it is written. */
    uint32_t mapping_count;
    bool has_offsets;
} tables;

static bool joins(const hl_frame *frame, const hl_pprof_chain *outer)
{
    return (frame->flags & HL_FRAME_INLINED) && (!frame->module || frame->module == outer->module);
}

void hl_pprof_find_chains(hl_pprof_writer *writer)
{
    const hl_profile *profile = writer->profile;
    for (uint32_t i = 0; i < profile->frames.len; i++)
        HL_PUSH(writer->chains, (hl_pprof_chain){i, HL_NONE, profile->frames.at[i].module});
    HL_AUTO(hl_map) ids = {0};
    writer->steps = HL_NEW(hl_pprof_step, profile->tree.nodes.len);
    for (size_t i = 1; i < profile->tree.nodes.len; i++) {
        const hl_node *node = &profile->tree.nodes.at[i];
        hl_pprof_step outer = writer->steps[node->parent];
        writer->steps[i] = (hl_pprof_step){node->frame, node->parent};
        if (node->parent == HL_ROOT ||
            !joins(&profile->frames.at[node->frame], &writer->chains.at[outer.chain]))
            continue;
        hl_pprof_chain chain = {node->frame, outer.chain, writer->chains.at[outer.chain].module};
        uint32_t id = HL_INTERN(&ids, hl_pair(chain.frame, chain.outer), 0, writer->chains, chain);
        writer->steps[i] = (hl_pprof_step){id, outer.below};
    }
}

void hl_pprof_put_stack(hl_pprof_writer *writer, hl_buf *out, uint32_t stack)
{
    if (stack == HL_ROOT)
        return;
    size_t content = hl_proto_open(out, HL_PACKED_TAG(HL_PP_SAMPLE_LOCATION));
    for (; stack != HL_ROOT; stack = writer->steps[stack].below) {
        hl_pprof_chain *chain = &writer->chains.at[writer->steps[stack].chain];
        if (!chain->id) {
            HL_PUSH(writer->locations, writer->steps[stack].chain);
            chain->id = (uint32_t)writer->locations.len;
        }
        hl_proto_add_varint(out, chain->id);
    }
    hl_proto_close(out, content);
}

static uint64_t start_of_mapping(uint32_t id)
{
    return (uint64_t)id << 32;
}

/* Empty if there is none. A file that was rebuilt has several, with commas between. */
static hl_str build_id_of(hl_pprof_writer *writer, uint32_t module)
{
    const hl_profile *profile = writer->profile;
    hl_str id = HL_S("");
    for (size_t i = 0; i < profile->builds.len; i++)
        if (profile->builds.at[i].module == module)
            id = hl_str_printf(&writer->arena, "%s%s%s", id.ptr, id.len ? "," : "",
                               hl_profile_text(profile, profile->builds.at[i].id).ptr);
    return id;
}

/* Writes the mapping if it is new. It says that it has its names, so that pprof seeks no others. */
static uint32_t mapping_id(tables *made, uint32_t module)
{
    if (!module || made->mapping_ids[module])
        return made->mapping_ids[module];
    hl_buf *out = hl_sink_buf(made->writer->sink);
    size_t content = hl_proto_open(out, HL_PP_MAPPING);
    hl_proto_put_varint(out, HL_PP_ID, ++made->mapping_count);
    if (made->has_offsets) {
        hl_proto_put_varint(out, HL_PP_MAPPING_START, start_of_mapping(made->mapping_count));
        hl_proto_put_varint(out, HL_PP_MAPPING_LIMIT, start_of_mapping(made->mapping_count + 1));
        hl_pprof_put_string(made->writer, out, HL_PP_MAPPING_BUILD_ID,
                            build_id_of(made->writer, module));
    }
    hl_pprof_put_string(made->writer, out, HL_PP_MAPPING_FILE,
                        hl_profile_text(made->writer->profile, module));
    hl_proto_put_varint(out, HL_PP_MAPPING_HAS_FUNCTIONS, 1);
    hl_proto_put_varint(out, HL_PP_MAPPING_HAS_FILES, 1);
    hl_proto_put_varint(out, HL_PP_MAPPING_HAS_LINES, 1);
    hl_proto_put_varint(out, HL_PP_MAPPING_HAS_INLINED, 1);
    hl_proto_close(out, content);
    return made->mapping_ids[module] = made->mapping_count;
}

/* Writes the function if it is new. pprof demangles a name that equals the system name, but also
 * cuts brackets out of it, so only mangled symbols get one. */
static uint32_t function_id(tables *made, const hl_frame *frame)
{
    hl_pprof_writer *writer = made->writer;
    hl_str name = hl_profile_text(writer->profile, frame->name);
    bool is_mangled = (frame->flags & HL_FRAME_SYMBOL) && hl_str_starts(name, HL_S("_"));
    size_t fresh = made->function_ids.len + 1;
    uint32_t id = hl_map_intern(&made->function_ids, hl_pair(frame->name, frame->file),
                                hl_pair(frame->start_line, is_mangled), fresh);
    if (id != fresh)
        return id;
    hl_buf *out = hl_sink_buf(writer->sink);
    size_t content = hl_proto_open(out, HL_PP_FUNCTION);
    hl_proto_put_varint(out, HL_PP_ID, id);
    hl_pprof_put_string(writer, out, HL_PP_FUNCTION_NAME, name);
    hl_pprof_put_string(writer, out, HL_PP_FUNCTION_SYSTEM_NAME, is_mangled ? name : HL_S(""));
    hl_pprof_put_string(writer, out, HL_PP_FUNCTION_FILE,
                        hl_profile_text(writer->profile, frame->file));
    if (frame->start_line)
        hl_proto_put_varint(out, HL_PP_FUNCTION_START_LINE, frame->start_line);
    hl_proto_close(out, content);
    return id;
}

static void put_location(tables *made, hl_buf *out, uint32_t chain)
{
    const hl_pprof_chain *chains = made->writer->chains.at;
    hl_proto_put_varint(out, HL_PP_ID, chains[chain].id);
    uint32_t mapping = mapping_id(made, chains[chain].module);
    uint32_t offset = made->writer->profile->frames.at[chains[chain].frame].offset;
    if (mapping)
        hl_proto_put_varint(out, HL_PP_LOCATION_MAPPING, mapping);
    if (mapping && offset)
        hl_proto_put_varint(out, HL_PP_LOCATION_ADDRESS, start_of_mapping(mapping) + offset);
    for (; chain != HL_NONE; chain = chains[chain].outer) {
        const hl_frame *frame = &made->writer->profile->frames.at[chains[chain].frame];
        size_t content = hl_proto_open(out, HL_PP_LOCATION_LINE);
        hl_proto_put_varint(out, HL_PP_LINE_FUNCTION, function_id(made, frame));
        if (frame->line)
            hl_proto_put_varint(out, HL_PP_LINE_NUMBER, frame->line);
        hl_proto_put_varint(out, HL_PP_LINE_FLAGS, frame->flags);
        hl_proto_close(out, content);
    }
}

/* pprof takes the first mapping for the program. 0 if there are only libraries and the kernel. */
static uint32_t find_program(const hl_pprof_writer *writer)
{
    for (size_t i = 0; i < writer->locations.len; i++) {
        const hl_pprof_chain *chain = &writer->chains.at[writer->locations.at[i]];
        hl_str file = hl_str_basename(hl_profile_text(writer->profile, chain->module));
        if (file.len && file.ptr[0] != '[' && !hl_str_contains(file, HL_S(".so")) &&
            !(writer->profile->frames.at[chain->frame].flags & (HL_FRAME_KERNEL | HL_FRAME_JIT)))
            return chain->module;
    }
    return 0;
}

void hl_pprof_write_locations(hl_pprof_writer *writer)
{
    tables made = {writer,
                   .mapping_ids = HL_NEW(uint32_t, hl_strings_count(&writer->profile->strings))};
    for (size_t i = 0; i < writer->profile->frames.len; i++)
        made.has_offsets |= writer->profile->frames.at[i].offset != 0;
    mapping_id(&made, find_program(writer));
    HL_AUTO(hl_buf) location = {0};
    for (size_t i = 0; i < writer->locations.len && hl_sink_drain(writer->sink); i++) {
        location.len = 0;
        put_location(&made, &location, writer->locations.at[i]);
        hl_proto_put_bytes(hl_sink_buf(writer->sink), HL_PP_LOCATION, hl_buf_str(&location));
    }
    hl_map_free(&made.function_ids);
    free(made.mapping_ids);
}
