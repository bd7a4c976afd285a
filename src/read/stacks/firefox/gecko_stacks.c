#include "read/stacks/firefox/gecko_stacks.h"

static void read_rows(hl_json_stream *stream, const int64_t places[HL_GECKO_COLUMNS],
                      hl_gecko_row_fn *take, void *context)
{
    for (hl_json_level rows = hl_json_enter(stream, '['); hl_json_level_next(&rows);) {
        hl_str row = hl_json_stream_value(stream);
        hl_str cells[HL_GECKO_COLUMNS] = {0};
        hl_json_walk cell = hl_json_walk_of(row);
        for (int64_t place = 0; hl_json_walk_next(&cell); place++)
            for (size_t i = 0; i < HL_GECKO_COLUMNS; i++)
                if (places[i] == place)
                    cells[i] = cell.value;
        if (!stream->is_cut)
            take(context, row, cells);
    }
}

bool hl_gecko_read_table(hl_json_stream *stream, const char *const columns[HL_GECKO_COLUMNS],
                         hl_gecko_row_fn *take, void *context)
{
    int64_t places[HL_GECKO_COLUMNS];
    bool has_schema = false;
    HL_AUTO(hl_buf) early_rows = {
        0}; /* Gecko writes the schema first, but a tool may have sorted the keys. */
    for (hl_json_level table = hl_json_enter(stream, '{'); hl_json_level_next(&table);) {
        if (hl_json_level_at(&table, "schema")) {
            hl_str schema = hl_json_stream_value(stream);
            for (size_t i = 0; i < HL_GECKO_COLUMNS; i++)
                places[i] =
                    hl_json_integer(columns[i] ? hl_json_member(schema, columns[i]) : HL_S(""));
            has_schema = true;
        } else if (hl_json_level_at(&table, "data") && has_schema) {
            read_rows(stream, places, take, context);
        } else if (hl_json_level_at(&table, "data")) {
            hl_json_stream_copy(stream, &early_rows);
        }
    }
    hl_json_stream early = hl_json_stream_over(hl_buf_str(&early_rows));
    if (has_schema)
        read_rows(&early, places, take, context);
    hl_json_stream_close_inside(&early, stream);
    return has_schema;
}

/* HL_NONE for a cell that is no index. */
static uint32_t index_in(hl_str cell)
{
    return (uint32_t)HL_MIN((uint64_t)hl_json_integer(cell), HL_NONE);
}

static void take_frame(void *context, hl_str row, const hl_str cells[HL_GECKO_COLUMNS])
{
    (void)row;
    hl_gecko_tables *tables = context;
    HL_PUSH(tables->frame_rows,
            (hl_gecko_frame){index_in(cells[0]), hl_json_line_number(hl_json_integer(cells[1]))});
}

static void take_stack(void *context, hl_str row, const hl_str cells[HL_GECKO_COLUMNS])
{
    (void)row;
    hl_gecko_tables *tables = context;
    bool is_outermost = hl_json_integer(cells[1]) < 0;
    HL_PUSH(
        tables->stack_rows,
        (hl_gecko_stack){index_in(cells[0]), is_outermost ? HL_ROOT : HL_NONE, index_in(cells[1])});
}

void hl_gecko_read_member(hl_gecko_tables *tables, hl_json_profile *file,
                          const hl_json_level *thread)
{
    static const char *const frame_columns[HL_GECKO_COLUMNS] = {"location", "line"};
    static const char *const stack_columns[HL_GECKO_COLUMNS] = {"frame", "prefix"};
    hl_json_stream *stream = thread->stream;
    if (hl_json_level_at(thread, "frameTable"))
        hl_gecko_read_table(stream, frame_columns, take_frame, tables);
    else if (hl_json_level_at(thread, "stackTable"))
        hl_gecko_read_table(stream, stack_columns, take_stack, tables);
    else if (hl_json_level_at(thread, "stringTable"))
        for (hl_json_level list = hl_json_enter(stream, '['); hl_json_level_next(&list);)
            HL_PUSH(tables->strings, hl_json_profile_string(file, hl_json_stream_value(stream)));
}

const char *hl_gecko_tables_fault(const hl_gecko_tables *tables)
{
    for (size_t i = 0; i < tables->frame_rows.len; i++)
        if (tables->frame_rows.at[i].location >= tables->strings.len)
            return "a frame has no location";
    for (size_t i = 0; i < tables->stack_rows.len; i++) {
        const hl_gecko_stack *row = &tables->stack_rows.at[i];
        if (row->frame >= tables->frame_rows.len || (row->caller == HL_NONE && row->prefix >= i))
            return "a stack has no frame, or a caller that does not precede it";
    }
    return NULL;
}

void hl_gecko_tables_free(hl_gecko_tables *tables)
{
    free(tables->strings.at);
    free(tables->frame_rows.at);
    free(tables->stack_rows.at);
    *tables = (hl_gecko_tables){0};
}

void hl_gecko_namer_free(hl_gecko_namer *namer)
{
    hl_fx_libraries_free(&namer->libraries);
    free(namer->mappings.at);
    free(namer->frames.at);
    free(namer->path.at);
}

/* 0 if it has none. */
static uint64_t address_at(hl_str library, const char *key)
{
    hl_fixed address;
    return hl_parse_fixed(hl_json_member(library, key), &address)
               ? (uint64_t)(address / HL_FIXED_ONE)
               : 0;
}

/* Processes share their libraries, so that each is opened once. */
void hl_gecko_read_libraries(hl_gecko_namer *namer, hl_str list)
{
    hl_fx_libraries *libraries = &namer->libraries;
    namer->mappings.len = 0;
    for (hl_json_walk at = hl_json_walk_of(list); hl_json_walk_next(&at) && !at.cut;) {
        hl_gecko_mapping mapping = {address_at(at.value, "start"), address_at(at.value, "end"),
                                    address_at(at.value, "offset")};
        hl_fx_library added = hl_fx_library_of(libraries->file, at.value);
        if (!added.path && !added.name) /* A sandboxed process cannot tell its own program's. */
            continue;
        const hl_fx_library *known = libraries->all.at;
        while (mapping.library < libraries->all.len && (known[mapping.library].path != added.path ||
                                                        known[mapping.library].name != added.name))
            mapping.library++;
        if (mapping.library == libraries->all.len)
            HL_PUSH(libraries->all, added);
        HL_PUSH(namer->mappings, mapping);
    }
}

/* Removes ":12" from the end, and gives 12; else HL_NONE. */
static uint32_t take_last_number(hl_str *text)
{
    size_t colon = hl_str_find_last_byte(*text, ':');
    uint64_t number;
    if (colon == HL_NOWHERE || !hl_parse_u64(hl_str_from(*text, colon + 1), &number))
        return HL_NONE;
    text->len = colon;
    return (uint32_t)HL_MIN(number, INT32_MAX);
}

static size_t find_last(hl_str text, hl_str needle)
{
    for (size_t end = text.len; end >= needle.len; end--)
        if (hl_str_ends(hl_str_slice(text, 0, end), needle))
            return end - needle.len;
    return HL_NOWHERE;
}

/* "bake (https://a.example/oven.js:20:14)", or only the place for a script's top level. The column
 * may be missing, and a source's number such as "[5]" may follow. */
static void parse_script_location(hl_profile *profile, hl_str text, hl_frame *frame)
{
    size_t bracket = hl_str_find_last_byte(text, '[');
    uint64_t source;
    if (hl_str_ends(text, HL_S("]")) && bracket != HL_NOWHERE && hl_str_contains(text, HL_S(":")) &&
        hl_parse_u64(hl_str_slice(text, bracket + 1, text.len - 1), &source)) {
        text.len = bracket;
        frame->name = hl_profile_string(profile, text);
    }
    size_t opening = hl_str_take_end(&text, HL_S(")")) ? hl_str_find(text, HL_S(" (")) : HL_NOWHERE;
    hl_str script = hl_str_from(text, opening == HL_NOWHERE ? 0 : opening + 2);
    uint32_t last = take_last_number(&script);
    if (last == HL_NONE || (opening == HL_NOWHERE && hl_str_find_byte(script, ' ') != HL_NOWHERE))
        return;
    uint32_t before_last = take_last_number(&script);
    /* What a loader has loaded is "LOADER -> SCRIPT". */
    size_t arrow = find_last(script, HL_S(" -> "));
    script = hl_str_from(script, arrow == HL_NOWHERE ? 0 : arrow + 4);
    frame->name = hl_profile_string(
        profile, opening == HL_NOWHERE ? HL_S("(root scope)") : hl_str_slice(text, 0, opening));
    frame->module = frame->file = hl_profile_string(profile, script);
    frame->start_line = before_last == HL_NONE ? last : before_last;
}

/* A location is an address, "bake (in libxul.so) + 12", a place in a script, or else a label. */
static void name_frame(hl_gecko_namer *namer, uint32_t location, uint32_t line, bool is_innermost)
{
    hl_profile *profile = namer->libraries.file->profile;
    hl_str text = hl_profile_text(profile, location);
    hl_frame frame = {location};
    int64_t library = -1;
    uint64_t address = 0;
    size_t in = find_last(text, HL_S(" (in "));
    if (hl_str_starts(text, HL_S("0x")) && hl_parse_hex(hl_str_from(text, 2), &address)) {
        address -= !is_innermost; /* A caller's is that of the instruction after the call. */
        for (size_t i = 0; i < namer->mappings.len && library < 0; i++) {
            const hl_gecko_mapping *mapping = &namer->mappings.at[i];
            if (address >= mapping->start && address < mapping->end) {
                address += mapping->offset - mapping->start;
                library = mapping->library;
            }
        }
    } else if (in != HL_NOWHERE) {
        hl_str module = hl_str_from(text, in + strlen(" (in "));
        module.len = HL_MIN(module.len, hl_str_find_byte(module, ')'));
        frame = (hl_frame){hl_profile_string(profile, hl_str_slice(text, 0, in)),
                           hl_profile_string(profile, module), .flags = HL_FRAME_SYMBOL};
    } else {
        parse_script_location(profile, text, &frame);
        frame.line = frame.file ? line : 0;
        /* A label may end in a URL or the like, which is not for the shortener of C++ names. */
        HL_PUSH(namer->frames, hl_profile_frame(profile, frame));
        return;
    }
    hl_fx_name_frame(&namer->libraries, library, (int64_t)address, frame, &namer->frames);
}

static uint32_t extend(hl_gecko_namer *namer, hl_gecko_tables *tables, const hl_gecko_stack *stack,
                       bool is_innermost)
{
    hl_gecko_frame *row = &tables->frame_rows.at[stack->frame];
    if (row->named[is_innermost].end == 0) {
        row->named[is_innermost].first = (uint32_t)namer->frames.len;
        name_frame(namer, tables->strings.at[row->location], row->line, is_innermost);
        row->named[is_innermost].end = (uint32_t)namer->frames.len;
    }
    uint32_t node = stack->caller;
    for (uint32_t i = row->named[is_innermost].first; i < row->named[is_innermost].end; i++)
        node = hl_tree_child(&namer->libraries.file->profile->tree, node, namer->frames.at[i]);
    return node;
}

uint32_t hl_gecko_stack_of(hl_gecko_namer *namer, hl_gecko_tables *tables, uint32_t row)
{
    hl_gecko_stack *stacks = tables->stack_rows.at;
    for (uint32_t at = row; stacks[at].caller == HL_NONE; at = stacks[at].prefix)
        HL_PUSH(namer->path, at);
    while (namer->path.len) {
        hl_gecko_stack *stack = &stacks[namer->path.at[--namer->path.len]];
        stack->caller = extend(namer, tables, &stacks[stack->prefix], false);
    }
    return extend(namer, tables, &stacks[row], true);
}
