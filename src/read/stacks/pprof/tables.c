/* A pprof file's mappings, functions and locations, resolved into frames. */
#include <inttypes.h>

#include "read/stacks/modules.h"
#include "read/stacks/pprof/addresses.h"

/* Mappings and functions are kept as the parts of a frame that they give. */
typedef struct {
    hl_pprof_index index;
    hl_frame *parts;
} table;

typedef struct {
    hl_pprof_reader *reader;
    table mappings, functions;
    HL_VEC(hl_frame) frames;    /* Of each location in turn. */
    hl_pprof_mapping *binaries; /* For each mapping. */
    hl_places places;
} resolver;

static hl_pprof_index index_for(size_t count)
{
    size_t small_count = 2 * count + 16;
    return (hl_pprof_index){hl_alloc_ids(small_count), small_count};
}

/* Reads a table's entry, and files it under its id. */
static hl_pprof_numbers read_entry(hl_pprof_reader *reader, hl_str message, const char *what,
                                   hl_pprof_index *index, uint32_t position)
{
    hl_pprof_numbers numbers = hl_pprof_read_numbers(reader, message, what);
    uint64_t id = HL_PPROF_NUMBER(numbers, HL_PP_ID);
    if (id == 0)
        hl_pprof_set_error(reader, message, "a %s has no id", what);
    else if (hl_pprof_find(index, id) != HL_NONE)
        hl_pprof_set_error(reader, message, "two %ss have the id %" PRIu64, what, id);
    else if (id < index->small_count)
        index->small[id] = position;
    else
        hl_map_intern(&index->large, id, 0, position);
    return numbers;
}

static uint32_t intern(hl_pprof_reader *reader, hl_str message, uint64_t index)
{
    hl_str text = hl_pprof_text(reader, message, index);
    if (reader->failed)
        return 0;
    if (reader->string_ids[index] == HL_NONE)
        reader->string_ids[index] = hl_profile_string(reader->profile, text);
    return reader->string_ids[index];
}

/* Some profilers write -1 for a line that they do not know. */
static uint32_t line_number(uint64_t value)
{
    return value <= INT32_MAX ? (uint32_t)value : 0;
}

static void read_mapping(resolver *resolve, uint32_t position)
{
    hl_pprof_reader *reader = resolve->reader;
    hl_str message = reader->mappings.at[position];
    hl_frame *part = &resolve->mappings.parts[position];
    hl_pprof_numbers numbers =
        read_entry(reader, message, "mapping", &resolve->mappings.index, position);
    part->module = intern(reader, message, HL_PPROF_NUMBER(numbers, HL_PP_MAPPING_FILE));
    part->flags = hl_module_flags(hl_profile_text(reader->profile, part->module));
    hl_pprof_mapping *binary = &resolve->binaries[position];
    binary->start = HL_PPROF_NUMBER(numbers, HL_PP_MAPPING_START);
    binary->offset = HL_PPROF_NUMBER(numbers, HL_PP_MAPPING_OFFSET);
    if (reader->request->needs.parts & HL_NEED_INSTRUCTIONS) {
        uint32_t id = intern(reader, message, HL_PPROF_NUMBER(numbers, HL_PP_MAPPING_BUILD_ID));
        hl_profile_add_build(reader->profile, (hl_module_build){part->module, id});
    }
    if (HL_PPROF_NUMBER(numbers, HL_PP_MAPPING_HAS_FUNCTIONS))
        return;
    binary->path = hl_profile_text(reader->profile, part->module);
    binary->build_id =
        hl_pprof_text(reader, message, HL_PPROF_NUMBER(numbers, HL_PP_MAPPING_BUILD_ID));
}

static void read_function(resolver *resolve, uint32_t position)
{
    hl_pprof_reader *reader = resolve->reader;
    hl_str message = reader->functions.at[position];
    hl_frame *part = &resolve->functions.parts[position];
    hl_pprof_numbers numbers =
        read_entry(reader, message, "function", &resolve->functions.index, position);
    uint64_t name = HL_PPROF_NUMBER(numbers, HL_PP_FUNCTION_NAME);
    uint64_t system_name = HL_PPROF_NUMBER(numbers, HL_PP_FUNCTION_SYSTEM_NAME);
    hl_str symbol = hl_pprof_text(reader, message, system_name);
    part->name = intern(reader, message, name ? name : system_name);
    part->file = intern(reader, message, HL_PPROF_NUMBER(numbers, HL_PP_FUNCTION_FILE));
    part->start_line = line_number(HL_PPROF_NUMBER(numbers, HL_PP_FUNCTION_START_LINE));
    if (hl_is_native_name(hl_profile_text(reader->profile, part->name)) ||
        (name != system_name && hl_is_native_name(symbol)))
        part->flags = HL_FRAME_SYMBOL;
}

static void push_frame(resolver *resolve, hl_frame frame, uint64_t address)
{
    hl_pprof_reader *reader = resolve->reader;
    if (!frame.name)
        frame =
            hl_unknown_frame(reader->profile, frame, reader->request->addresses ? &address : NULL);
    HL_PUSH(resolve->frames, frame);
}

/* `frame` has what the location says, and gets what the line says. */
static void read_line(const resolver *resolve, hl_str message, hl_frame *frame)
{
    enum { KNOWN_FLAGS = 2 * HL_FRAME_NUMBERED - 1 };
    uint64_t function = 0;
    uint32_t own_flags = HL_NONE;
    hl_proto proto = hl_proto_over(message);
    for (hl_proto_field field; hl_proto_next(&proto, &field);) {
        if (field.tag == HL_PP_LINE_FUNCTION)
            function = field.value;
        else if (field.tag == HL_PP_LINE_NUMBER)
            frame->line = line_number(field.value);
        else if (field.tag == HL_PP_LINE_FLAGS)
            own_flags = field.value & KNOWN_FLAGS;
    }
    if (proto.state != HL_PROTO_SOUND)
        hl_pprof_set_error(resolve->reader, message,
                           "a line has a field of a wrong length or type");
    uint32_t position = hl_pprof_find(&resolve->functions.index, function);
    if (position == HL_NONE && function)
        hl_pprof_set_error(resolve->reader, message,
                           "a line is in function %" PRIu64 ", which does not exist", function);
    if (position == HL_NONE)
        return;
    const hl_frame *part = &resolve->functions.parts[position];
    frame->name = part->name;
    frame->file = part->file;
    frame->start_line = part->start_line;
    frame->flags = own_flags == HL_NONE ? frame->flags | part->flags : own_flags;
}

/* For a location that has no lines. */
static void push_frames_at(resolver *resolve, uint32_t mapping, hl_frame frame, uint64_t address)
{
    hl_places *places = &resolve->places;
    places->len = 0;
    if (mapping != HL_NONE)
        hl_pprof_describe(resolve->reader, &resolve->binaries[mapping], address, places);
    if (places->len == 0)
        push_frame(resolve, frame, address);
    for (size_t i = places->len; i-- > 0;)
        HL_PUSH(resolve->frames,
                hl_frame_at_place(resolve->reader->profile, frame, &places->at[i], i > 0));
}

/* 0 if it is not wanted or not known. */
static uint32_t offset_in_file(const resolver *resolve, uint32_t mapping, uint64_t address)
{
    if (!(resolve->reader->request->needs.parts & HL_NEED_INSTRUCTIONS) || mapping == HL_NONE)
        return 0;
    const hl_pprof_mapping *binary = &resolve->binaries[mapping];
    uint64_t offset = address - binary->start + binary->offset;
    return address && (binary->start || binary->offset) && offset <= UINT32_MAX ? (uint32_t)offset
                                                                                : 0;
}

static void read_location(resolver *resolve, uint32_t position)
{
    hl_pprof_reader *reader = resolve->reader;
    hl_str message = reader->locations.at[position];
    hl_pprof_numbers numbers =
        read_entry(reader, message, "location", &reader->location_index, position);
    uint64_t address = HL_PPROF_NUMBER(numbers, HL_PP_LOCATION_ADDRESS);
    /* Like pprof, take a mapping that the file lacks for none. */
    uint32_t mapping =
        hl_pprof_find(&resolve->mappings.index, HL_PPROF_NUMBER(numbers, HL_PP_LOCATION_MAPPING));
    hl_frame place = mapping == HL_NONE ? (hl_frame){0} : resolve->mappings.parts[mapping];
    place.offset = offset_in_file(resolve, mapping, address);
    hl_proto proto = hl_proto_over(message);
    hl_proto_field field;
    bool more = hl_proto_find(&proto, HL_PP_LOCATION_LINE, &field);
    if (!more && !reader->failed)
        push_frames_at(resolve, mapping, place, address);
    while (more) {
        hl_str line = field.bytes;
        more = hl_proto_find(&proto, HL_PP_LOCATION_LINE, &field);
        hl_frame frame = place;
        frame.flags |= more ? HL_FRAME_INLINED : 0U;
        read_line(resolve, line, &frame);
        push_frame(resolve, frame, address);
    }
    HL_PUSH(reader->first_frame, (uint32_t)resolve->frames.len);
}

static void table_free(table *entries)
{
    free(entries->index.small);
    hl_map_free(&entries->index.large);
    free(entries->parts);
}

bool hl_pprof_read_tables(hl_pprof_reader *reader)
{
    resolver resolve = {
        reader,
        {index_for(reader->mappings.len), HL_NEW(hl_frame, reader->mappings.len)},
        {index_for(reader->functions.len), HL_NEW(hl_frame, reader->functions.len)},
        .binaries = HL_NEW(hl_pprof_mapping, reader->mappings.len),
    };
    reader->string_ids = hl_alloc_ids(reader->strings.len);
    reader->location_index = index_for(reader->locations.len);
    hl_strings_reserve(&reader->profile->strings, reader->strings.len);
    HL_RESERVE(resolve.frames, reader->locations.len);
    HL_PUSH(reader->first_frame, 0);
    for (uint32_t i = 0; !reader->failed && i < reader->mappings.len; i++)
        read_mapping(&resolve, i);
    for (uint32_t i = 0; !reader->failed && i < reader->functions.len; i++)
        read_function(&resolve, i);
    for (uint32_t i = 0; !reader->failed && i < reader->locations.len; i++)
        read_location(&resolve, i);
    HL_RESERVE(reader->frames, resolve.frames.len);
    reader->frames.len = resolve.frames.len;
    hl_profile_add_frames(reader->profile, resolve.frames.at, resolve.frames.len,
                          reader->frames.at);
    hl_pprof_close_mappings(reader, resolve.binaries, reader->mappings.len);
    free(resolve.binaries);
    free(resolve.places.at);
    free(resolve.frames.at);
    table_free(&resolve.mappings);
    table_free(&resolve.functions);
    return !reader->failed;
}
