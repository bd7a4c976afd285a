#include "read/stacks/firefox/gecko_stacks.h"

hl_gecko_rows hl_gecko_rows_of(hl_str table, const char *const columns[HL_GECKO_COLUMNS])
{
    static const char *const keys[] = {"schema", "data"};
    hl_str parts[HL_COUNT(keys)];
    hl_json_pick(table, keys, HL_COUNT(keys), parts);
    hl_gecko_rows rows = {hl_json_walk_of(parts[1])};
    for (size_t i = 0; i < HL_GECKO_COLUMNS; i++)
        rows.places[i] =
            hl_json_integer(columns[i] ? hl_json_member(parts[0], columns[i]) : HL_S(""));
    return rows;
}

bool hl_gecko_rows_next(hl_gecko_rows *rows)
{
    if (!hl_json_walk_next(&rows->walk))
        return false;
    memset(rows->cells, 0, sizeof rows->cells);
    hl_json_walk cell = hl_json_walk_of(rows->walk.value);
    for (int64_t place = 0; hl_json_walk_next(&cell); place++)
        for (size_t i = 0; i < HL_GECKO_COLUMNS; i++)
            if (rows->places[i] == place)
                rows->cells[i] = cell.value;
    return true;
}

void hl_gecko_tables_free(hl_gecko_tables *tables)
{
    hl_fx_libraries_free(&tables->libraries);
    free(tables->mappings.at);
    free(tables->frame_rows.at);
    free(tables->stack_rows.at);
    free(tables->frames.at);
    free(tables->path.at);
}

/* Processes share their libraries, so that each is opened once. */
void hl_gecko_read_libraries(hl_gecko_tables *tables, hl_str list)
{
    hl_fx_libraries *libraries = &tables->libraries;
    tables->mappings.len = 0;
    for (hl_json_walk at = hl_json_walk_of(list); hl_json_walk_next(&at) && !at.cut;) {
        hl_gecko_mapping mapping = {0};
        hl_parse_u64(hl_json_member(at.value, "start"), &mapping.start);
        hl_parse_u64(hl_json_member(at.value, "end"), &mapping.end);
        hl_parse_u64(hl_json_member(at.value, "offset"), &mapping.offset);
        hl_fx_library added = hl_fx_library_of(libraries->file, at.value);
        if (!added.path && !added.name) /* A sandboxed process cannot tell its own program's. */
            continue;
        const hl_fx_library *known = libraries->all.at;
        while (mapping.library < libraries->all.len && (known[mapping.library].path != added.path ||
                                                        known[mapping.library].name != added.name))
            mapping.library++;
        if (mapping.library == libraries->all.len)
            HL_PUSH(libraries->all, added);
        HL_PUSH(tables->mappings, mapping);
    }
}

bool hl_gecko_read_stacks(hl_gecko_tables *tables, hl_str strings, hl_str frames, hl_str stacks,
                          hl_error *err)
{
    static const char *const frame_columns[HL_GECKO_COLUMNS] = {"location", "line"};
    static const char *const stack_columns[HL_GECKO_COLUMNS] = {"frame", "prefix"};
    hl_json_profile *file = tables->libraries.file;
    tables->frame_rows.len = tables->stack_rows.len = tables->frames.len = tables->path.len = 0;
    hl_ids *texts = &tables->path;
    hl_json_profile_strings(file, strings, texts);
    for (hl_gecko_rows at = hl_gecko_rows_of(frames, frame_columns); hl_gecko_rows_next(&at);) {
        uint64_t location = (uint64_t)hl_json_integer(at.cells[0]);
        if (location >= texts->len)
            return hl_json_profile_fail(file, at.walk.value, err, "this frame has no location");
        HL_PUSH(tables->frame_rows,
                (hl_gecko_frame){texts->at[location],
                                 hl_json_line_number(hl_json_integer(at.cells[1]))});
    }
    texts->len = 0;
    for (hl_gecko_rows at = hl_gecko_rows_of(stacks, stack_columns); hl_gecko_rows_next(&at);) {
        uint64_t frame = (uint64_t)hl_json_integer(at.cells[0]);
        int64_t prefix = hl_json_integer(at.cells[1]);
        if (frame >= tables->frame_rows.len || prefix >= (int64_t)tables->stack_rows.len)
            return hl_json_profile_fail(
                file, at.walk.value, err,
                "this stack has no frame, or a caller that does not precede it");
        HL_PUSH(tables->stack_rows,
                (hl_gecko_stack){(uint32_t)frame, prefix < 0 ? HL_ROOT : HL_NONE,
                                 prefix < 0 ? HL_NONE : (uint32_t)prefix});
    }
    return true;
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
static void name_frame(hl_gecko_tables *tables, const hl_gecko_frame *row, bool is_innermost)
{
    hl_profile *profile = tables->libraries.file->profile;
    hl_str text = hl_profile_text(profile, row->location);
    hl_frame frame = {row->location};
    int64_t library = -1;
    uint64_t address = 0;
    size_t in = find_last(text, HL_S(" (in "));
    if (hl_str_starts(text, HL_S("0x")) && hl_parse_hex(hl_str_from(text, 2), &address)) {
        address -= !is_innermost; /* A caller's is that of the instruction after the call. */
        for (size_t i = 0; i < tables->mappings.len && library < 0; i++) {
            const hl_gecko_mapping *mapping = &tables->mappings.at[i];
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
        frame.line = frame.file ? row->line : 0;
        /* A label may end in a URL or the like, which is not for the shortener of C++ names. */
        HL_PUSH(tables->frames, hl_profile_frame(profile, frame));
        return;
    }
    hl_fx_name_frame(&tables->libraries, library, (int64_t)address, frame, &tables->frames);
}

static uint32_t extend(hl_gecko_tables *tables, const hl_gecko_stack *stack, bool is_innermost)
{
    hl_gecko_frame *row = &tables->frame_rows.at[stack->frame];
    if (row->named[is_innermost].end == 0) {
        row->named[is_innermost].first = (uint32_t)tables->frames.len;
        name_frame(tables, row, is_innermost);
        row->named[is_innermost].end = (uint32_t)tables->frames.len;
    }
    uint32_t node = stack->caller;
    for (uint32_t i = row->named[is_innermost].first; i < row->named[is_innermost].end; i++)
        node = hl_tree_child(&tables->libraries.file->profile->tree, node, tables->frames.at[i]);
    return node;
}

uint32_t hl_gecko_stack_of(hl_gecko_tables *tables, uint32_t row)
{
    hl_gecko_stack *stacks = tables->stack_rows.at;
    for (uint32_t at = row; stacks[at].caller == HL_NONE; at = stacks[at].prefix)
        HL_PUSH(tables->path, at);
    while (tables->path.len) {
        hl_gecko_stack *stack = &stacks[tables->path.at[--tables->path.len]];
        stack->caller = extend(tables, &stacks[stack->prefix], false);
    }
    return extend(tables, &stacks[row], true);
}
