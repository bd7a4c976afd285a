/* Reading the suite file. inih splits the lines; they reach it through next_line, because it tells
 * no line numbers, passes over empty sections and cuts long section names. */
#include <ini.h>
#include <stdio.h>

#include "base/intern.h"
#include "base/number.h"
#include "base/regex.h"
#include "exec/words.h"
#include "io/files.h"
#include "io/source.h"
#include "measure/suite.h"

enum { VERSION = 1, LONGEST_LINE = 65536, LARGEST_FILE = 16 << 20, MOST_LAUNCHES = 100000 };

typedef enum { TEXT, PATTERN, VARIABLE, COUNT, TIME, WEIGHT } value_kind;
enum { IN_SUITE = 1, IN_VARIANT = 2, IN_WORKLOAD = 4, ANYWHERE = 7 };

typedef struct {
    const char *name;
    value_kind kind;
    size_t offset;
    unsigned places;
    int least; /* Of a count. */
} setting;

#define FIELD(name) offsetof(hl_suite_section, name)

static const setting settings[] = {
    {"command", TEXT, FIELD(command), IN_VARIANT | IN_WORKLOAD},
    {"env", VARIABLE, FIELD(env), ANYWHERE},
    {"folder", TEXT, FIELD(folder), ANYWHERE},
    {"setup", TEXT, FIELD(setup), ANYWHERE},
    {"launches", COUNT, FIELD(launches), ANYWHERE, 1},
    {"cold", TEXT, FIELD(cold), ANYWHERE},
    {"cold_launches", COUNT, FIELD(cold_launches), ANYWHERE},
    {"timeout", TIME, FIELD(timeout_ns), ANYWHERE},
    {"settle", TIME, FIELD(settle_ns), ANYWHERE},
    {"duration", TIME, FIELD(duration_ns), ANYWHERE},
    {"background", PATTERN, FIELD(background), ANYWHERE},
    {"unit", TEXT, FIELD(unit), IN_SUITE | IN_WORKLOAD},
    {"weight", WEIGHT, FIELD(weight), IN_WORKLOAD},
    {"commit", TEXT, FIELD(commit), IN_SUITE},
    {"commercial", TEXT, FIELD(commercial), IN_SUITE},
};

static const hl_suite_section unset = {.launches = -1,
                                       .cold_launches = -1,
                                       .timeout_ns = -1,
                                       .settle_ns = -1,
                                       .duration_ns = -1,
                                       .weight = -1};

typedef struct {
    hl_suite *suite;
    hl_str rest;
    size_t next_number, number; /* Of lines; `number` is where the current one began. */
    hl_buf line;
    hl_suite_section *section;
    unsigned place, given; /* `given` has a bit for each of the section's settings. */
    hl_strings headings;
    bool versioned;
    hl_error *err; /* Parsing stops once it is set. */
} parser;

static bool open_section(parser *p, hl_str heading)
{
    hl_suite *suite = p->suite;
    hl_str inside = heading;
    if (!hl_str_take(&inside, HL_S("[")) || !hl_str_take_end(&inside, HL_S("]")))
        return hl_fail(p->err, HL_ERR_INPUT, "a heading ends with ], and has its line to itself");
    hl_str name = hl_str_trim(inside);
    p->place = hl_str_take(&name, HL_S("workload"))  ? IN_WORKLOAD
               : hl_str_take(&name, HL_S("variant")) ? IN_VARIANT
               : hl_str_take(&name, HL_S("suite"))   ? IN_SUITE
                                                     : 0;
    bool named = name.len && hl_is_blank(name.ptr[0]);
    if (!p->place || (p->place == IN_SUITE ? name.len : !named))
        return hl_fail(p->err, HL_ERR_INPUT,
                       "%.*s is not [suite], [variant NAME] or [workload NAME]",
                       HL_STR_ARG(heading));
    hl_suite_section section = unset;
    section.name = hl_str_copy(&suite->arena, hl_str_trim(name)).ptr;
    hl_str identity = hl_str_printf(&suite->arena, "%u%s", p->place, section.name);
    if (!hl_strings_add(&p->headings, identity))
        return hl_fail(p->err, HL_ERR_INPUT, "%.*s is there twice", HL_STR_ARG(heading));
    p->given = 0;
    p->section = &suite->common;
    if (p->place == IN_WORKLOAD) {
        HL_PUSH(suite->workloads, section);
        p->section = &HL_LAST(suite->workloads);
    } else if (p->place == IN_VARIANT) {
        HL_PUSH(suite->variants, section);
        p->section = &HL_LAST(suite->variants);
    }
    return true;
}

static bool is_command(hl_str line)
{
    return hl_str_is_in(hl_str_trim(hl_str_before(line, HL_S("="))), "command setup cold");
}

/* Where a comment starts in `line`, at `from` or later; or its length. In a command that is where
 * the shell would start one. Other values may hold "#12" or "#fff", so there a blank must follow.
 */
static size_t comment_in(hl_str line, size_t from)
{
    bool in_command = is_command(line);
    if (hl_str_starts(line, HL_S("[")) && hl_str_ends(line, HL_S("]")))
        return line.len;
    for (size_t at = HL_MAX(from, 1); at < line.len; at++) {
        char before = line.ptr[at - 1];
        if (line.ptr[at] != '#' || !(hl_is_blank(before) || (in_command && before == ';')))
            continue;
        if (!in_command && (at + 1 == line.len || hl_is_blank(line.ptr[at + 1])))
            return at;
        /* `a\ #b` is one word, but `a \ # b` is a comment after a joining backslash. */
        bool is_escaped = at > 2 && line.ptr[at - 2] == '\\' && !hl_is_blank(line.ptr[at - 3]);
        if (in_command && !is_escaped && !hl_open_quote(hl_str_slice(line, 0, at)))
            return at;
    }
    return line.len;
}

/* Adds one line of the file to `p->line`, less its comment. Says whether the next belongs to it. */
static bool add_piece(parser *p, hl_str piece, size_t first_indent)
{
    size_t from = p->line.len;
    if (!from && piece.len && (piece.ptr[0] == '#' || piece.ptr[0] == ';'))
        return false;
    bool more = hl_str_take_end(&piece, HL_S("\\"));
    hl_buf_add(&p->line, piece);
    size_t end = comment_in(hl_buf_str(&p->line), from);
    if (end == p->line.len)
        return more;
    hl_str kept = hl_str_trim_end((hl_str){p->line.ptr, end});
    more |= hl_str_take_end(&kept, HL_S("\\"));
    p->line.len = kept.len;
    hl_buf_add_byte(&p->line, ' ');
    /* After a whole line of comment among a command's lines, the command goes on if the next line
     * is indented as they are. */
    hl_str rest = p->rest;
    hl_str next;
    return more ||
           (end == from && hl_str_split(&rest, '\n', &next) && hl_str_indent(next) > first_indent);
}

/* Joins lines that end in a backslash, and trims them so that indentation means nothing. */
static char *next_line(char *into, int room, void *context)
{
    parser *p = context;
    if (p->err->kind || !p->rest.len)
        return NULL;
    p->number = p->next_number + 1;
    p->line.len = 0;
    size_t first_indent = hl_str_indent(p->rest);
    hl_str piece;
    for (bool more = true;
         more && p->line.len <= LONGEST_LINE && hl_str_split(&p->rest, '\n', &piece);
         p->next_number++)
        more = add_piece(p, hl_str_trim(piece), first_indent);
    hl_str line = hl_str_trim(hl_buf_str(&p->line));
    if (line.len + 2 > (size_t)room)
        hl_error_set(p->err, HL_ERR_INPUT, "the line is longer than %d bytes", room - 2);
    else if (hl_str_find_byte(line, 0) != HL_NOWHERE)
        hl_error_set(p->err, HL_ERR_INPUT, HL_NOT_TEXT);
    else if (hl_str_starts(line, HL_S("[")))
        open_section(p, line);
    else if (line.len && hl_str_find_byte(line, '=') == HL_NOWHERE)
        hl_error_set(p->err, HL_ERR_INPUT, "expected KEY = VALUE, a [heading] or a # comment");
    snprintf(into, (size_t)room, "%.*s\n", HL_STR_ARG(line));
    return p->err->kind ? NULL : into;
}

static bool add_variable(parser *p, const char *value)
{
    size_t length = 0;
    while (hl_is_alnum(value[length]) || value[length] == '_')
        length++;
    if (!length || value[length] != '=')
        return hl_fail(p->err, HL_ERR_INPUT, "'%s' is not NAME=VALUE", value);
    hl_suite_section *section = p->section;
    const char **env = HL_ARENA_NEW(&p->suite->arena, const char *, section->env_count + 1);
    for (size_t i = 0; i < section->env_count; i++)
        env[i] = section->env[i];
    env[section->env_count++] = hl_str_copy(&p->suite->arena, hl_str_of(value)).ptr;
    section->env = env;
    return true;
}

static bool check_pattern(const char *value, hl_error *err)
{
    hl_regex *regex;
    if (!hl_regex_compile(value, &regex, err))
        return false;
    hl_regex_free(regex);
    return true;
}

static bool store(parser *p, const setting *key, const char *value)
{
    void *field = (char *)p->section + key->offset;
    hl_str text = hl_str_of(value);
    uint64_t count;
    hl_fixed number;
    switch (key->kind) {
    case VARIABLE:
        return add_variable(p, value);
    case COUNT:
        if (!hl_parse_u64(text, &count) || count < (uint64_t)key->least || count > MOST_LAUNCHES)
            return hl_fail(p->err, HL_ERR_INPUT, "'%s' is not a whole number from %d to %d", value,
                           key->least, MOST_LAUNCHES);
        *(int64_t *)field = (int64_t)count;
        return true;
    case TIME:
        if (hl_parse_fixed(text, &number) && number < INT64_MAX / 4) {
            *(int64_t *)field = (int64_t)number; /* Seconds with nine places are nanoseconds. */
            return true;
        }
        return (hl_parse_duration(text, field) && *(int64_t *)field < INT64_MAX / 4) ||
               hl_fail(p->err, HL_ERR_INPUT, "'%s' is not a time, such as 30s, 500ms or 2min",
                       value);
    case WEIGHT:
        if (!hl_parse_fixed(text, &number) || !number)
            return hl_fail(p->err, HL_ERR_INPUT, "'%s' is not a number above 0", value);
        *(double *)field = hl_fixed_to_double(number);
        return true;
    default:
        *(const char **)field = hl_str_copy(&p->suite->arena, text).ptr;
        return key->kind == TEXT || check_pattern(value, p->err);
    }
}

static bool check_version(parser *p, const char *value)
{
    uint64_t version;
    p->versioned = true;
    if (!hl_parse_u64(hl_str_of(value), &version) || !version)
        return hl_fail(p->err, HL_ERR_INPUT, "'%s' is no version; write version = %d", value,
                       VERSION);
    return version <= VERSION ||
           hl_fail(p->err, HL_ERR_INPUT, "version %s needs a newer hotlap; this one reads up to %d",
                   value, VERSION);
}

static bool refuse_key(const parser *p, const char *name)
{
    hl_error_set(p->err, HL_ERR_INPUT, "this section has no key '%s'; it has", name);
    for (size_t i = 0, listed = 0; i < HL_COUNT(settings); i++)
        if (settings[i].places & p->place)
            hl_error_append(p->err, "%s %s", listed++ ? "," : "", settings[i].name);
    return false;
}

static int on_setting(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    parser *p = context;
    if (!p->section)
        return hl_fail(p->err, HL_ERR_INPUT, "%s stands before any heading, such as [suite]", name);
    if (!hl_str_ends(hl_str_trim(hl_buf_str(&p->line)), hl_str_of(value)))
        return hl_fail(p->err, HL_ERR_INPUT, "this system's inih takes ' ;' for a comment");
    if (p->place == IN_SUITE && strcmp(name, "version") == 0)
        return check_version(p, value);
    for (size_t i = 0; i < HL_COUNT(settings); i++) {
        const setting *key = &settings[i];
        if (strcmp(name, key->name) != 0 || !(key->places & p->place))
            continue;
        if (p->given >> i & 1 && key->kind != VARIABLE)
            return hl_fail(p->err, HL_ERR_INPUT, "%s is set twice in this section", name);
        p->given |= 1U << i;
        if (!value[0])
            return hl_fail(p->err, HL_ERR_INPUT, "%s has no value", name);
        return store(p, key, value) || hl_fail_within(p->err, "%s", name);
    }
    return refuse_key(p, name);
}

static bool check_whole(const hl_suite *suite, bool versioned, hl_error *err)
{
    if (!versioned)
        return hl_fail(err, HL_ERR_INPUT, "a suite starts with [suite] and version = %d", VERSION);
    if (!suite->workloads.len)
        return hl_fail(err, HL_ERR_INPUT, "there is no [workload NAME]");
    for (size_t i = 0; i < suite->workloads.len; i++)
        if (!suite->workloads.at[i].command)
            return hl_fail(err, HL_ERR_INPUT, "[workload %s] has no command",
                           suite->workloads.at[i].name);
    return true;
}

static bool parse(hl_str text, hl_suite *suite, hl_error *err)
{
#ifdef HL_INIH_HAS_OPTIONS /* Debian's does. In a command, a semicolon is the shell's. */
    ini_allow_inline_comments = false;
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = LONGEST_LINE + 2;
#endif
    hl_error fault = {0};
    parser p = {suite, text, .err = &fault};
    if (ini_parse_stream(next_line, &p, on_setting, &p) != 0 && !fault.kind)
        hl_error_set(&fault, HL_ERR_INPUT, "expected KEY = VALUE");
    hl_buf_free(&p.line);
    hl_strings_free(&p.headings);
    if (fault.kind)
        return hl_fail(err, HL_ERR_INPUT, "line %zu: %s", p.number, fault.message);
    return check_whole(suite, p.versioned, err);
}

bool hl_suite_read(const char *path, hl_suite *out, hl_error *err)
{
    *out = (hl_suite){.path = path, .common = unset};
    out->home = hl_path_absolute(&out->arena, hl_path_parent(&out->arena, path));
    HL_AUTO(hl_source) *source = NULL;
    if (!hl_source_open(path, &source, err))
        return hl_fail_within(err, "%s", path);
    hl_str text;
    return (hl_source_peek(source, LARGEST_FILE, &text, err) &&
            (text.len < LARGEST_FILE ||
             hl_fail(err, HL_ERR_INPUT, "a suite file is under %d MB", LARGEST_FILE >> 20)) &&
            parse(text, out, err)) ||
           hl_fail_within(err, "%s", hl_source_name_of(path));
}
