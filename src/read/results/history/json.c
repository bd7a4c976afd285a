/* A history's own lines, rows on lines or in an array, and arrays of numbers. */
#include <math.h>

#include "io/json_value.h"
#include "read/format.h"
#include "read/results/history/builder.h"
#include "read/results/history/entry.h"

enum { DEEPEST = 3 };

/* A cut is met at every depth, and counted once. */
static void check_closed(hl_history_builder *builder, const hl_json_walk *at)
{
    if (at->closer && !at->closed && (at->json.at < at->json.end || !builder->damage.count))
        hl_damage_add_piece(&builder->damage, builder->text,
                            (hl_str){at->json.at, (size_t)(at->json.end - at->json.at)});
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
    while (at.closer == '}' && hl_json_walk_next(&at)) {
        if (at.value.ptr[0] == '[' || at.value.ptr[0] == '{')
            continue;
        hl_str name = keep_key(builder, at.key);
        hl_str text =
            hl_str_eq(at.value, HL_S("null")) ? (hl_str){0} : keep_text(builder, at.value);
        HL_PUSH(builder->cells,
                (hl_history_cell){name, text, hl_role_of_column(name), hl_json_as_real(at.value)});
    }
    if (!at.closed)
        builder->cells.len = 0;
    return hl_history_add_row(builder);
}

static bool starts_with(hl_str value, char first)
{
    return value.len && value.ptr[0] == first;
}

/* The labels, one for each position, that an object's "commits" give to its arrays of numbers. */
typedef struct {
    uint32_t first, count;
} label_range;

static label_range add_commits(hl_history_builder *builder, hl_str list, label_range inherited)
{
    hl_runs *runs = builder->runs;
    label_range commits = {(uint32_t)runs->labels.len};
    hl_json_walk at = hl_json_walk_of(list);
    uint32_t key = hl_strings_intern(&runs->strings, HL_S(HL_COMMIT_LABEL));
    for (; hl_json_walk_next(&at); commits.count++)
        HL_PUSH(runs->labels,
                (hl_run_label){key, hl_strings_intern(&runs->strings,
                                                      hl_json_as_text(at.value, &builder->name))});
    return commits.count ? commits : inherited;
}

static void add_numbers(hl_history_builder *builder, hl_str name, hl_str array, label_range commits)
{
    hl_runs *runs = builder->runs;
    uint32_t metric = hl_history_column_metric(builder, name, HL_S(""));
    hl_json_walk at = hl_json_walk_of(array);
    for (uint32_t i = 0; hl_json_walk_next(&at); i++) {
        double value = at.cut ? NAN : hl_json_as_real(at.value);
        if (isnan(value) && !hl_str_eq(at.value, HL_S("null")))
            hl_damage_add_piece(&builder->damage, builder->text, at.value);
        HL_PUSH(runs->measurements,
                (hl_measurement){.first_label = commits.first + HL_MIN(i, commits.count),
                                 .label_count = i < commits.count,
                                 .first_value = (uint32_t)runs->values.len});
        hl_runs_add_value(runs, metric, value);
    }
    check_closed(builder, &at);
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEEPEST. */
static void add_value(hl_history_builder *builder, hl_str name, hl_str value, label_range commits,
                      int depth)
{
    enum { VALUES, NAME, COMMITS, COMMIT, KEYS };
    static const char *const keys[KEYS] = {"values", "name", "commits", "commit"};
    hl_str members[KEYS] = {0};
    hl_str first = starts_with(value, '[') ? hl_json_first(value) : (hl_str){0};
    if (starts_with(value, '[') && !starts_with(first, '{')) {
        if (!starts_with(first, '"') && !starts_with(first, '['))
            add_numbers(builder, name, value, commits);
        return;
    }
    if (starts_with(value, '{'))
        hl_json_pick(value, keys, KEYS, members);
    commits = add_commits(builder, members[members[COMMITS].len ? COMMITS : COMMIT], commits);
    if (starts_with(members[VALUES], '[') && members[NAME].len) {
        add_numbers(builder, keep_text(builder, members[NAME]), members[VALUES], commits);
        return;
    }
    hl_json_walk at = hl_json_walk_of(value);
    while (depth < DEEPEST && hl_json_walk_next(&at)) {
        hl_str key = at.closer == '}' ? keep_key(builder, at.key) : name;
        if (at.closer == ']' && !starts_with(hl_json_member(at.value, "values"), '[')) {
            if (!add_row(builder, at.value))
                hl_damage_add_piece(&builder->damage, builder->text, at.value);
        } else if (at.closer == ']' || hl_str_eq(key, HL_S("series")) ||
                   (hl_role_of_column(key) == HL_COLUMN_VALUE && !hl_str_eq(key, HL_S("commits")) &&
                    !hl_str_eq(key, HL_S("expected")))) {
            add_value(builder, key, at.value, commits, depth + 1);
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
            builder->runs->ends_damaged = builder->damage.count > damaged;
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
    add_value(builder, builder->title, text, (label_range){0}, 0);
    if (after.len && !builder->damage.count)
        hl_damage_add_piece(&builder->damage, builder->text, hl_str_trim(after));
    return true;
}
