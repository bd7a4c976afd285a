/* The lines that matter, of which each has commas between its fields:
 *
 *   code-creation TAG KIND MICROSECONDS ADDRESS SIZE NAME [SHARED_INFO TIER]
 *   code-source-info ADDRESS SCRIPT START END POSITIONS INLININGS FUNCTIONS
 *   sfi-move FROM TO
 *
 * A function's NAME is "name file:line:column". POSITIONS are "C<instruction>O<offset>[I<call>]",
 * INLININGS list each such call as "F[<function>]O<offset>[I<call>]", and FUNCTIONS are each
 * "S<shared info>". */
#include "read/stacks/jit/v8_log.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/utf8.h"
#include "io/small_file.h"
#include "read/stacks/v8/recording.h"

enum { DEEPEST_INLINING = 256 };

typedef struct {
    hl_jit_table *table;
    uint32_t pid;
    hl_v8_log *log;
    hl_buf text, path;
} reader;

static hl_str take_field(hl_str *line)
{
    hl_str field = {0};
    hl_str_split(line, ',', &field);
    return field;
}

/* 0 if it is none. */
static uint64_t address_of(hl_str text)
{
    uint64_t address;
    return hl_str_take(&text, HL_S("0x")) && hl_parse_hex(text, &address) ? address : 0;
}

/* HL_NONE if it is none. */
static uint32_t number_of(hl_str text)
{
    uint64_t number;
    return hl_parse_u64(text, &number) && number < HL_NONE ? (uint32_t)number : HL_NONE;
}

/* Takes "\xHH" or "\uHHHH". */
static bool take_escape(hl_str *text, hl_str mark, size_t digits, uint64_t *unit)
{
    hl_str rest = *text;
    if (!hl_str_take(&rest, mark) || rest.len < digits ||
        !hl_parse_hex(hl_str_slice(rest, 0, digits), unit))
        return false;
    *text = hl_str_from(rest, digits);
    return true;
}

/* A function's name is escaped by its bytes in UTF-8, and a file's by its units in UTF-16. */
static hl_str unescaped(hl_str text, bool by_bytes, hl_buf *out)
{
    if (hl_str_find_byte(text, '\\') == HL_NOWHERE)
        return text;
    for (out->len = 0; text.len;) {
        uint64_t unit;
        uint64_t low;
        if (take_escape(&text, HL_S("\\x"), 2, &unit)) {
            by_bytes ? hl_buf_add_byte(out, (char)unit) : hl_utf8_add(out, (uint32_t)unit);
        } else if (take_escape(&text, HL_S("\\u"), 4, &unit)) {
            if (unit >> 10 == 0xd800 >> 10 && take_escape(&text, HL_S("\\u"), 4, &low))
                unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
            hl_utf8_add(out, (uint32_t)unit);
        } else {
            hl_buf_add_byte(out, text.ptr[0]);
            text = hl_str_from(text, hl_str_starts(text, HL_S("\\\\")) ? 2 : 1);
        }
    }
    return hl_buf_str(out);
}

/* Takes ":12" from the end. */
static bool take_last_number(hl_str *text, uint32_t *number)
{
    size_t colon = hl_str_find_last_byte(*text, ':');
    if (colon == HL_NOWHERE || number_of(hl_str_from(*text, colon + 1)) == HL_NONE)
        return false;
    *number = number_of(hl_str_from(*text, colon + 1));
    text->len = colon;
    return true;
}

/* Both the name, as in "get size", and the file may have blanks. */
static size_t blank_before_file(hl_str text)
{
    size_t first = HL_MIN(hl_str_find(text, HL_S(" /")), hl_str_find(text, HL_S(" file://")));
    return first != HL_NOWHERE ? first : hl_str_find_last_byte(text, ' ');
}

static bool parse_function(reader *work, hl_str text, hl_jit_function *out)
{
    *out = (hl_jit_function){.start_position = HL_NONE};
    if (!take_last_number(&text, &out->start_column) || !take_last_number(&text, &out->start_line))
        return false;
    size_t blank = blank_before_file(text);
    if (blank == HL_NOWHERE)
        return false;
    hl_strings *strings = &work->table->strings;
    out->name =
        hl_strings_intern(strings, unescaped(hl_str_slice(text, 0, blank), true, &work->text));
    hl_str url = unescaped(hl_str_from(text, blank + 1), false, &work->text);
    out->file = hl_strings_intern(strings, hl_v8_path_of_url(url, &work->path));
    return true;
}

/* The code of every tier shares one function, until its shared info is collected. */
static uint32_t function_of(reader *work, hl_jit_function function, uint64_t shared_info)
{
    hl_jit_table *table = work->table;
    uint32_t id = hl_jit_handle_get(table, work->pid, HL_JIT_SHARED_INFO, shared_info);
    const hl_jit_function *known = id == HL_NONE ? NULL : &table->functions.at[id];
    if (known && known->name == function.name && known->file == function.file &&
        known->start_line == function.start_line && known->start_column == function.start_column)
        return id;
    id = hl_jit_add_function(table, function);
    hl_jit_handle_set(table, work->pid, HL_JIT_SHARED_INFO, shared_info, id);
    return id;
}

/* What is not JavaScript is named as in "Builtin: ArrayMap" or "RegExp: ^a+$". */
static void name_by_tag(reader *work, hl_str tag, hl_str name, bool is_wasm, hl_jit_code *code)
{
    code->kind = hl_str_eq(tag, HL_S("BytecodeHandler")) ? HL_JIT_V8_HANDLER
                 : hl_str_eq(tag, HL_S("Builtin"))       ? HL_JIT_V8_BUILTIN
                                                         : HL_JIT_V8_OTHER;
    work->path.len = 0;
    if (!is_wasm)
        hl_buf_printf(&work->path, "%.*s: ", HL_STR_ARG(tag));
    hl_buf_add(&work->path, unescaped(name, is_wasm, &work->text));
    hl_jit_function function = {hl_strings_intern(&work->table->strings, hl_buf_str(&work->path))};
    code->function = hl_jit_add_function(work->table, function);
}

static void take_creation(reader *work, hl_str line)
{
    hl_str tag = take_field(&line);
    take_field(&line);
    uint64_t microseconds;
    if (!hl_parse_u64(take_field(&line), &microseconds) || microseconds >> 50)
        return;
    hl_jit_code code = {address_of(take_field(&line)),
                        work->log->origin_ns + (int64_t)microseconds * 1000};
    code.size = number_of(take_field(&line));
    code.pid = work->pid;
    hl_str name = take_field(&line);
    uint64_t shared_info = address_of(take_field(&line));
    hl_jit_function function;
    if (shared_info && parse_function(work, name, &function)) {
        code.kind = HL_JIT_V8_FUNCTION;
        code.function = function_of(work, function, shared_info);
    } else {
        name_by_tag(work, tag, name, shared_info, &code);
    }
    work->log->latest = hl_jit_add_code(work->table, code);
    work->log->is_interpreted = line.len == 0 || line.ptr[0] == '~';
}

/* It follows the line of its code. */
static void take_source_info(reader *work, hl_str line)
{
    hl_jit_table *table = work->table;
    uint32_t id = work->log->latest;
    hl_jit_code *code = id == HL_NONE ? NULL : &table->codes.at[id];
    if (!code || code->kind != HL_JIT_V8_FUNCTION || code->start != address_of(take_field(&line)))
        return;
    hl_jit_function *function = &table->functions.at[code->function];
    uint64_t script = hl_pair(function->file, number_of(take_field(&line)));
    function->start_position = number_of(take_field(&line));
    uint32_t end = number_of(take_field(&line));
    /* A script's top level, which spans it all, is logged first. */
    if (function->start_position == 0 && end != HL_NONE &&
        hl_jit_handle_get(table, work->pid, HL_JIT_SCRIPT, script) == HL_NONE)
        hl_jit_handle_set(table, work->pid, HL_JIT_SCRIPT, script, end);
    function->script_length = hl_jit_handle_get(table, work->pid, HL_JIT_SCRIPT, script);
    code->positions = hl_str_copy(&table->arena, take_field(&line));
    if (work->log->is_interpreted && code->positions.len) {
        code->kind = HL_JIT_V8_BYTECODES;
        hl_jit_handle_set(table, work->pid, HL_JIT_FUNCTION, code->function, id);
    }
    code->inlinings = hl_str_copy(&table->arena, take_field(&line));
    if (!hl_str_take(&line, HL_S("S")))
        return;
    uint32_t *inlined = HL_ARENA_NEW(&table->arena, uint32_t, line.len / 4 + 1);
    code->inlined = inlined;
    code->inlined_count = 0;
    for (hl_str item; hl_str_split(&line, 'S', &item) && address_of(item);)
        inlined[code->inlined_count++] =
            hl_jit_handle_get(table, work->pid, HL_JIT_SHARED_INFO, address_of(item));
}

static void take_move(reader *work, hl_str line)
{
    uint64_t from = address_of(take_field(&line));
    uint32_t function = hl_jit_handle_get(work->table, work->pid, HL_JIT_SHARED_INFO, from);
    if (function != HL_NONE)
        hl_jit_handle_set(work->table, work->pid, HL_JIT_SHARED_INFO, address_of(line), function);
}

size_t hl_v8_log_read(hl_jit_table *table, uint32_t pid, hl_str text, hl_v8_log *log)
{
    reader work = {table, pid, log};
    text.len = hl_str_find_last_byte(text, '\n') + 1;
    hl_str line;
    for (hl_str rest = text; hl_str_split(&rest, '\n', &line);) {
        if (hl_str_take(&line, HL_S("code-creation,")))
            take_creation(&work, line);
        else if (hl_str_take(&line, HL_S("code-source-info,")))
            take_source_info(&work, line);
        else if (hl_str_take(&line, HL_S("sfi-move,")))
            take_move(&work, line);
    }
    hl_buf_free(&work.text);
    hl_buf_free(&work.path);
    return text.len;
}

static void read_script(const char *path, hl_v8_script *script)
{
    HL_AUTO(hl_buf) bytes = {0};
    script->was_read = true;
    if (path[0] == '/' && hl_read_small_file(AT_FDCWD, path, &bytes))
        HL_PUSH(script->line_starts, 0);
    script->has_byte_order_mark = hl_str_starts(hl_buf_str(&bytes), HL_S("\xef\xbb\xbf"));
    uint32_t units = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t byte = (uint8_t)bytes.ptr[i];
        units += (uint32_t)((byte & 0xc0) != 0x80) + (byte >= 0xf0);
        if (byte == '\n')
            HL_PUSH(script->line_starts, units);
    }
    script->length = units;
}

/* Whether the script is as long as the file. Where Node has
 * only blanked out TypeScript's types, it has added a comment with the file's URL. */
static bool is_whole_file(const hl_jit_function *function, const hl_v8_script *script, hl_str path)
{
    int64_t added = (int64_t)function->script_length - script->length;
    int64_t around_path = added - (int64_t)path.len;
    return added == 0 || added == -script->has_byte_order_mark ||
           (around_path >= (int64_t)strlen("//# sourceURL=") &&
            around_path <= (int64_t)strlen("\n\n//# sourceURL=file://;"));
}

/* 0 unless the function starts where the log says. If it does not, what ran is not the file's
 * text, as when a loader has compiled it. */
static uint32_t line_of(const hl_jit_table *table, const hl_jit_function *function,
                        uint32_t position, hl_v8_scripts *scripts)
{
    if (position == HL_NONE)
        return 0;
    while (scripts->len <= function->file)
        HL_PUSH(*scripts, (hl_v8_script){0});
    hl_v8_script *script = &scripts->at[function->file];
    hl_str path = hl_strings_get(&table->strings, function->file);
    if (!script->was_read)
        read_script(path.ptr, script);
    /* On the first line, a column and an offset agree whatever the text is. */
    if (function->start_line == 1 && !is_whole_file(function, script, path))
        return 0;
    const hl_ids *starts = &script->line_starts;
    if (function->start_line - 1 >= starts->len)
        return 0;
    /* Some of Node's loaders drop a byte-order mark. */
    uint32_t dropped = starts->at[function->start_line - 1] + function->start_column - 1 -
                       function->start_position;
    if (dropped > script->has_byte_order_mark)
        return 0;
    return (uint32_t)HL_COUNT_LEADING(i, starts->len, starts->at[i] <= position + dropped);
}

void hl_v8_scripts_free(hl_v8_scripts *scripts)
{
    for (size_t i = 0; i < scripts->len; i++)
        free(scripts->at[i].line_starts.at);
    free(scripts->at);
}

/* An entry of POSITIONS or of INLININGS. What it lacks is HL_NONE. */
typedef struct {
    uint32_t subject, position, call;
} entry;

static uint32_t take_lettered(hl_str *rest, char letter)
{
    if (rest->len == 0 || rest->ptr[0] != letter)
        return HL_NONE;
    hl_str digits = hl_str_leading_digits(hl_str_from(*rest, 1));
    *rest = hl_str_from(*rest, 1 + digits.len);
    return number_of(digits);
}

static bool take_entry(hl_str *rest, char letter, entry *out)
{
    size_t before = rest->len;
    out->subject = take_lettered(rest, letter);
    out->position = take_lettered(rest, 'O');
    out->call = take_lettered(rest, 'I');
    return rest->len < before;
}

static bool find_call(const hl_jit_code *code, uint32_t index, entry *out)
{
    hl_str rest = code->inlinings;
    while (take_entry(&rest, 'F', out))
        if (index-- == 0)
            return true;
    return false;
}

static hl_frame frame_of(const hl_jit_table *table, const hl_jit_function *function, uint32_t line,
                         uint32_t flags, hl_profile *profile)
{
    uint32_t name = hl_profile_string(profile, hl_strings_get(&table->strings, function->name));
    uint32_t file = hl_profile_string(profile, hl_strings_get(&table->strings, function->file));
    return (hl_frame){name, file, file, line, HL_FRAME_JIT | flags, function->start_line};
}

void hl_v8_add_frames(const hl_jit_table *table, const hl_jit_code *code, uint32_t offset,
                      hl_v8_scripts *scripts, hl_profile *profile, hl_jit_frames *frames)
{
    entry at = {HL_NONE, HL_NONE, HL_NONE};
    entry next;
    for (hl_str rest = code->positions; take_entry(&rest, 'C', &next) && next.subject <= offset;)
        at = next;
    for (size_t depth = 0;
         at.call != HL_NONE && depth < DEEPEST_INLINING && find_call(code, at.call, &next);
         depth++, at = next) {
        /* A call without a number is of the function itself. */
        uint32_t id = next.subject == HL_NONE              ? code->function
                      : next.subject < code->inlined_count ? code->inlined[next.subject]
                                                           : HL_NONE;
        if (id == HL_NONE)
            continue;
        const hl_jit_function *function = &table->functions.at[id];
        HL_PUSH(*frames, frame_of(table, function, line_of(table, function, at.position, scripts),
                                  HL_FRAME_INLINED, profile));
    }
    const hl_jit_function *function = &table->functions.at[code->function];
    uint32_t line = at.call == HL_NONE ? line_of(table, function, at.position, scripts) : 0;
    HL_PUSH(*frames, frame_of(table, function, line, 0, profile));
}
