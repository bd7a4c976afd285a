/* A history's own lines, rows on lines or in an array, and arrays of numbers. */
#include <math.h>

#include "io/json_value.h"
#include "read/format.h"
#include "read/results/history/builder.h"
#include "read/results/history/entry.h"

enum { DEEPEST = 3 };

static void skip(hl_history_builder *builder, hl_str piece)
{
    uint64_t line = 1;
    for (const char *at = builder->text.ptr; !builder->damage.count && at < piece.ptr; at++)
        line += *at == '\n';
    hl_damage_add(&builder->damage, line, piece);
}

/* A cut is met at every depth, and counted once. */
static void check_closed(hl_history_builder *builder, const hl_json_walk *at)
{
    if (at->closer && !at->closed && (at->json.at < at->json.end || !builder->damage.count))
        skip(builder, (hl_str){at->json.at, (size_t)(at->json.end - at->json.at)});
}

static hl_str keep_text(hl_history_builder *builder, hl_str value)
{
    hl_str text = hl_json_as_text(value, &builder->name);
    return text.ptr == builder->name.ptr ? hl_str_copy(&builder->scratch, text) : text;
}

static hl_str keep_key(hl_history_builder *builder, hl_json_text key)
{
    return key.escaped ? hl_str_copy(&builder->scratch, hl_json_decode(key, &builder->name))
                       : key.raw;
}

static bool add_row(hl_history_builder *builder, hl_str object)
{
    hl_json_walk at = hl_json_walk_of(object);
    while (at.closer == '}' && hl_json_walk_next(&at))
        if (at.value.ptr[0] != '[' && at.value.ptr[0] != '{')
            HL_PUSH(builder->cells, (hl_history_cell){keep_key(builder, at.key),
                                                      hl_str_eq(at.value, HL_S("null"))
                                                          ? (hl_str){0}
                                                          : keep_text(builder, at.value),
                                                      hl_json_as_real(at.value)});
    if (!at.closed)
        builder->cells.len = 0;
    return hl_history_add_row(builder);
}

static bool starts_with(hl_str value, char first)
{
    return value.len && value.ptr[0] == first;
}

/* The marks that an object's "commits" give to its arrays of numbers. */
typedef struct {
    uint32_t first, count;
} mark_run;

static mark_run add_marks(hl_history_builder *builder, hl_str object, mark_run inherited)
{
    hl_history *history = builder->history;
    hl_str commits = hl_json_member(object, "commits");
    mark_run marks = {(uint32_t)history->marks.len};
    hl_json_walk at = hl_json_walk_of(commits.len ? commits : hl_json_member(object, "commit"));
    for (; hl_json_walk_next(&at); marks.count++)
        HL_PUSH(history->marks,
                (hl_history_mark){hl_str_copy(&history->arena, keep_text(builder, at.value)),
                                  HL_S("")});
    return marks.count ? marks : inherited;
}

static void add_numbers(hl_history_builder *builder, hl_str name, hl_str array, mark_run marks)
{
    uint32_t series = hl_history_series_called(builder, name, name);
    hl_json_walk at = hl_json_walk_of(array);
    for (uint32_t i = 0; hl_json_walk_next(&at); i++) {
        double value = at.cut ? NAN : hl_json_as_real(at.value);
        if (isnan(value) && !hl_str_eq(at.value, HL_S("null")))
            skip(builder, at.value);
        hl_history_add_value(builder, series, value, i < marks.count ? marks.first + i : HL_NONE);
    }
    check_closed(builder, &at);
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEEPEST. */
static void add_value(hl_history_builder *builder, hl_str name, hl_str value, mark_run marks,
                      int depth)
{
    hl_str first = hl_json_first(value);
    hl_str values = starts_with(value, '{') ? hl_json_member(value, "values") : (hl_str){0};
    if (starts_with(value, '[') && !starts_with(first, '{')) {
        if (!starts_with(first, '"') && !starts_with(first, '['))
            add_numbers(builder, name, value, marks);
        return;
    }
    if (starts_with(value, '{'))
        marks = add_marks(builder, value, marks);
    if (starts_with(values, '[') && hl_json_member(value, "name").len) {
        add_numbers(builder, keep_text(builder, hl_json_member(value, "name")), values, marks);
        return;
    }
    hl_json_walk at = hl_json_walk_of(value);
    while (depth < DEEPEST && hl_json_walk_next(&at)) {
        hl_str key = at.closer == '}' ? keep_key(builder, at.key) : name;
        if (at.closer == ']' && !starts_with(hl_json_member(at.value, "values"), '[')) {
            if (!add_row(builder, at.value))
                skip(builder, at.value);
        } else if (at.closer == ']' || hl_str_eq(key, HL_S("series")) ||
                   (hl_role_of_column(key) == HL_COLUMN_VALUE && !hl_str_eq(key, HL_S("commits")) &&
                    !hl_str_eq(key, HL_S("expected")))) {
            add_value(builder, key, at.value, marks, depth + 1);
        }
    }
    if (depth < DEEPEST)
        check_closed(builder, &at);
}

static bool read_lines(hl_history_builder *builder, bool own, hl_error *err)
{
    hl_str rest = builder->text;
    hl_str line;
    for (uint64_t number = 1; hl_str_split(&rest, '\n', &line); number++) {
        line = hl_str_trim(hl_without_bom(line));
        hl_history_entry entry;
        hl_entry_state state =
            own ? hl_history_parse_entry(line, &builder->scratch, &entry) : HL_ENTRY_UNREADABLE;
        if (state == HL_ENTRY_TOO_NEW)
            return hl_history_refuse_version(err);
        uint64_t damaged = builder->damage.count;
        if (state == HL_ENTRY_SOUND)
            hl_history_add_entry(builder, &entry);
        else if (line.len && (own || !add_row(builder, line)))
            hl_damage_add(&builder->damage, number, line);
        if (line.len)
            builder->history->ends_damaged = builder->damage.count > damaged;
    }
    return true;
}

bool hl_history_read_json(hl_history_builder *builder, hl_error *err)
{
    hl_str rest = builder->text;
    hl_str line;
    size_t objects = 0;
    for (int i = 0; i < 20 && hl_str_split(&rest, '\n', &line); i++) {
        hl_history_entry entry;
        line = hl_str_trim(line);
        if (hl_history_parse_entry(line, &builder->scratch, &entry) != HL_ENTRY_UNREADABLE)
            return read_lines(builder, true, err);
        objects += starts_with(line, '{') && line.ptr[line.len - 1] == '}';
    }
    hl_str text = hl_str_trim(builder->text);
    if (starts_with(text, '{') && objects > 1 &&
        hl_str_contains(text, HL_S("}\n{")) + hl_str_contains(text, HL_S("}\r\n{")))
        return read_lines(builder, false, err);
    /* A log's lines can start with a number in brackets. */
    hl_json json = hl_json_over(text);
    hl_str after = hl_json_skip(&json) ? hl_str_from(text, (size_t)(json.at - text.ptr)) : HL_S("");
    if (after.len * 2 > text.len)
        return hl_fail(err, HL_ERR_INPUT,
                       "it starts with a bracket, but most of it is no JSON; hotlap reads one JSON "
                       "value, or an object on each line");
    add_value(builder, builder->title, text, (mark_run){0}, 0);
    if (after.len && !builder->damage.count)
        skip(builder, hl_str_trim(after));
    return true;
}
