/* A Firefox profile's tables of functions, frames and stacks, resolved into the profile's. */
#include "read/stacks/firefox/reader.h"
#include "read/stacks/modules.h"

enum {
    STACK_FRAME,
    STACK_PREFIX,
    STACK_PREFIX_OFFSET,
    FRAME_FUNCTION,
    FRAME_ADDRESS,
    FRAME_LINE,
    FRAME_INLINE_DEPTH,
    FRAME_LIBRARY,
    FRAME_FLAGS,
    FUNCTION_FLAGS,
    FUNCTION_NAME,
    FUNCTION_RESOURCE,
    FUNCTION_FILE,
    FUNCTION_SOURCE,
    FUNCTION_LINE,
    RESOURCE_LIBRARY,
    RESOURCE_NAME,
    SOURCE_FILE,
    COLUMNS,
};

/* From version 71 for frames, and by 75 for functions, flags say which values are there. */
enum {
    IS_INLINED = 1 << 0,
    HAS_ADDRESS = 1 << 1,
    HAS_RESOURCE = 1 << 2,
    HAS_SOURCE = 1 << 3,
    HAS_LINE = 1 << 4
};

static const struct {
    int table;
    const char *key;
    int64_t flag; /* If the table has flags, a value counts only in rows that have this one. */
} column_places[COLUMNS] = {
    [STACK_FRAME] = {HL_FX_STACKS, "frame"},
    [STACK_PREFIX] = {HL_FX_STACKS, "prefix"},
    [STACK_PREFIX_OFFSET] = {HL_FX_STACKS, "prefixOffset"},
    [FRAME_FUNCTION] = {HL_FX_FRAMES, "func"},
    [FRAME_ADDRESS] = {HL_FX_FRAMES, "address", HAS_ADDRESS},
    [FRAME_LINE] = {HL_FX_FRAMES, "line", HAS_LINE},
    [FRAME_INLINE_DEPTH] = {HL_FX_FRAMES, "inlineDepth"},
    [FRAME_LIBRARY] = {HL_FX_FRAMES, "lib", HAS_ADDRESS},
    [FRAME_FLAGS] = {HL_FX_FRAMES, "flags"},
    [FUNCTION_FLAGS] = {HL_FX_FUNCTIONS, "flags"},
    [FUNCTION_NAME] = {HL_FX_FUNCTIONS, "name"},
    [FUNCTION_RESOURCE] = {HL_FX_FUNCTIONS, "resource", HAS_RESOURCE},
    [FUNCTION_FILE] = {HL_FX_FUNCTIONS, "fileName"},
    [FUNCTION_SOURCE] = {HL_FX_FUNCTIONS, "source", HAS_SOURCE},
    [FUNCTION_LINE] = {HL_FX_FUNCTIONS, "lineNumber", HAS_LINE},
    [RESOURCE_LIBRARY] = {HL_FX_RESOURCES, "lib"},
    [RESOURCE_NAME] = {HL_FX_RESOURCES, "name"},
    [SOURCE_FILE] = {HL_FX_SOURCES, "filename"},
};

typedef struct {
    hl_fx_reader *reader;
    hl_fx_members members;
    const hl_ids *strings;
    hl_integers columns[COLUMNS];
    /* An address can stand for several frames, outermost first. */
    hl_ids frames, frame_ends;
} tables;

static int64_t value_at(const hl_integers *values, int64_t row)
{
    return row >= 0 && (uint64_t)row < values->len ? values->at[row] : -1;
}

/* Negative where the column, the row or the value is missing. */
static int64_t cell(const tables *all, int column, int64_t row)
{
    int64_t flag = column_places[column].flag;
    int flags = column_places[column].table == HL_FX_FRAMES ? FRAME_FLAGS : FUNCTION_FLAGS;
    bool is_there = !flag || (value_at(&all->columns[flags], row) & flag);
    return is_there ? value_at(&all->columns[column], row) : -1;
}

static bool is_inlined(const tables *all, int64_t row)
{
    int64_t flags = cell(all, FRAME_FLAGS, row);
    return flags >= 0 ? flags & IS_INLINED : cell(all, FRAME_INLINE_DEPTH, row) > 0;
}

static uint32_t text_cell(const tables *all, int column, int64_t row)
{
    int64_t index = cell(all, column, row);
    return index >= 0 && (uint64_t)index < all->strings->len ? all->strings->at[index] : 0;
}

static bool read_frame(tables *all, int64_t row, hl_error *err)
{
    hl_json_profile *file = all->reader->file;
    int64_t function = cell(all, FRAME_FUNCTION, row);
    int64_t name = cell(all, FUNCTION_NAME, function);
    if (name < 0 || (uint64_t)name >= all->strings->len)
        return hl_json_profile_fail(file, all->members.at[HL_FX_FRAMES], err,
                                    "frame %zu is of a function or name that does not exist",
                                    (size_t)row);
    int64_t resource = cell(all, FUNCTION_RESOURCE, function);
    int64_t library = HL_MAX(cell(all, FRAME_LIBRARY, row), cell(all, RESOURCE_LIBRARY, resource));
    hl_frame frame = {
        .name = all->strings->at[name],
        .module = text_cell(all, RESOURCE_NAME, resource),
        .file = text_cell(all, FUNCTION_FILE, function),
        .line = hl_json_line_number(cell(all, FRAME_LINE, row)),
        .flags = is_inlined(all, row) ? HL_FRAME_INLINED : 0U,
        .start_line = hl_json_line_number(cell(all, FUNCTION_LINE, function)),
    };
    if (!frame.file)
        frame.file = text_cell(all, SOURCE_FILE, cell(all, FUNCTION_SOURCE, function));
    hl_fx_name_frame(&all->reader->libraries, library, cell(all, FRAME_ADDRESS, row), frame,
                     &all->frames);
    HL_PUSH(all->frame_ends, (uint32_t)all->frames.len);
    return true;
}

static bool read_stack(tables *all, int64_t row, hl_error *err)
{
    hl_fx_reader *reader = all->reader;
    int64_t frame = cell(all, STACK_FRAME, row);
    int64_t offset = cell(all, STACK_PREFIX_OFFSET, row);
    int64_t caller = offset > 0 ? row - offset : cell(all, STACK_PREFIX, row);
    bool has_no_prefix = offset < 0 && (uint64_t)row >= all->columns[STACK_PREFIX].len;
    if (frame < 0 || (uint64_t)frame >= all->frame_ends.len || caller >= row || offset > row ||
        has_no_prefix)
        return hl_json_profile_fail(reader->file, all->members.at[HL_FX_STACKS], err,
                                    "stack %zu has no frame, or a caller that does not precede it",
                                    (size_t)row);
    uint32_t stack = caller < 0 ? HL_ROOT : reader->stacks.at[caller];
    for (uint32_t i = frame ? all->frame_ends.at[frame - 1] : 0; i < all->frame_ends.at[frame]; i++)
        stack = hl_tree_child(&reader->file->profile->tree, stack, all->frames.at[i]);
    HL_PUSH(reader->stacks, stack);
    return true;
}

bool hl_fx_read_stacks(hl_fx_reader *reader, const hl_fx_members *owner, hl_error *err)
{
    HL_AUTOFREE hl_ids own_strings = {0};
    hl_json_profile_strings(reader->file, owner->at[HL_FX_STRINGS], &own_strings);
    tables all = {reader, *owner, own_strings.len ? &own_strings : &reader->shared_strings};
    all.members.at[HL_FX_SOURCES] = reader->shared.at[HL_FX_SOURCES];
    bool ok = true;
    for (int i = 0; ok && i < COLUMNS; i++) {
        const char *key = column_places[i].key;
        hl_str list = hl_json_member(all.members.at[column_places[i].table], key);
        ok = hl_json_profile_integers(reader->file, list, key, &all.columns[i], err);
    }
    for (size_t row = 0; ok && row < all.columns[FRAME_FUNCTION].len; row++)
        ok = read_frame(&all, (int64_t)row, err);
    reader->stacks.len = 0;
    for (size_t row = 0; ok && row < all.columns[STACK_FRAME].len; row++)
        ok = read_stack(&all, (int64_t)row, err);
    for (int i = 0; i < COLUMNS; i++)
        free(all.columns[i].at);
    free(all.frames.at);
    free(all.frame_ends.at);
    return ok;
}
