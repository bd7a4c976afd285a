#include "read/stacks/jit/jvm_log.h"

#include "agent/jit_protocol.h"
#include "io/cursor.h"
#include "read/stacks/jfr/constants.h"

enum { LINE_SIZE = 4, SCOPE_SIZE = 12 };

/* The JVM tells of compiled code from a thread of its own, some time after it first runs. What lay
 * there before has been unused for much longer. */
#define LATENESS_NS INT64_C(100000000)

static hl_str take_text(hl_cursor *in)
{
    hl_str text = hl_until_nul(in->rest);
    hl_cursor_items(in, text.len + 1, 1);
    return text;
}

static void take_stub(hl_jit_table *table, hl_jit_code code, hl_cursor *in)
{
    code.start = hl_cursor_u64(in);
    code.size = hl_cursor_u32(in);
    hl_str name = take_text(in);
    code.kind = hl_str_eq(name, HL_S("Interpreter")) ? HL_JIT_JVM_INTERPRETER : HL_JIT_JVM_STUB;
    /* An adapter's name ends in its signature and address. */
    HL_AUTO(hl_buf) text = {0};
    hl_buf_printf(&text, "%s%.*s", code.kind == HL_JIT_JVM_STUB ? "Stub: " : "",
                  HL_STR_ARG(hl_str_before(name, HL_S("("))));
    code.function = hl_jit_add_function(
        table, (hl_jit_function){hl_strings_intern(&table->strings, hl_buf_str(&text))});
    hl_jit_add_code(table, code);
}

/* Of "/a/b.jar", or of "file:/a.jar!/lib/b.jar!/" for one inside another. Empty for a folder. */
static hl_str jar_in(hl_str origin)
{
    hl_str_take(&origin, HL_S("file:"));
    hl_str_take_end(&origin, HL_S("!/"));
    return hl_str_ends(origin, HL_S(".jar")) ? origin : HL_S("");
}

static void take_class(hl_jit_table *table, hl_jit_code code, hl_cursor *in)
{
    hl_jit_function function = {.owner = hl_strings_intern(&table->strings, take_text(in))};
    function.file = hl_strings_intern(&table->strings, take_text(in));
    function.jar = hl_strings_intern(&table->strings, jar_in(take_text(in)));
    code.kind = HL_JIT_JVM_BYTECODES;
    *in = (hl_cursor){hl_str_copy(&table->arena, in->rest)};
    while (in->rest.len) {
        uint64_t id = hl_cursor_u64(in);
        uint64_t method = hl_cursor_u64(in);
        code.start = hl_cursor_u64(in);
        code.size = hl_cursor_u32(in);
        function.method_name = take_text(in);
        function.lines = hl_cursor_items(in, hl_cursor_u32(in), LINE_SIZE);
        if (in->overrun)
            return;
        code.function = hl_jit_add_function(table, function);
        hl_jit_handle_set(table, code.pid, HL_JIT_METHOD_ID, id, code.function);
        if (method)
            hl_jit_handle_set(table, code.pid, HL_JIT_METHOD, method, hl_jit_add_code(table, code));
    }
}

static void take_compiled(hl_jit_table *table, hl_jit_code code, hl_cursor *in)
{
    code.kind = HL_JIT_JVM_COMPILED;
    code.start = hl_cursor_u64(in);
    code.size = hl_cursor_u32(in);
    code.function = hl_jit_handle_get(table, code.pid, HL_JIT_METHOD_ID, hl_cursor_u64(in));
    code.positions = hl_str_copy(&table->arena, in->rest);
    if (code.function != HL_NONE)
        hl_jit_add_code(table, code);
}

size_t hl_jvm_log_read(hl_jit_table *table, uint32_t pid, hl_str bytes)
{
    size_t at = 0;
    for (hl_jvm_header header; bytes.len - at >= sizeof header; at += header.size) {
        memcpy(&header, bytes.ptr + at, sizeof header);
        if (header.size < sizeof header || header.time_ns < 0)
            return bytes.len;
        if (header.size > bytes.len - at)
            break;
        hl_cursor in = {hl_str_slice(bytes, at + sizeof header, at + header.size)};
        hl_jit_code code = {.time_ns = header.time_ns - LATENESS_NS, .pid = pid};
        if (header.kind == HL_JVM_STUB)
            take_stub(table, code, &in);
        else if (header.kind == HL_JVM_CLASS)
            take_class(table, code, &in);
        else if (header.kind == HL_JVM_COMPILED)
            take_compiled(table, code, &in);
    }
    return at;
}

/* A table of lines need not be in order. Sets the frame's line, and its function's first. */
static void set_lines(hl_str lines, uint32_t index, hl_frame *frame)
{
    uint64_t best = 0;
    for (hl_cursor in = {lines}; in.rest.len;) {
        uint64_t start = hl_cursor_number(&in, LINE_SIZE / 2);
        uint32_t line = (uint32_t)hl_cursor_number(&in, LINE_SIZE / 2);
        if (start == 0)
            frame->start_line = line;
        if (start >= best && start <= index && index != HL_NONE) {
            best = start;
            frame->line = line;
        }
    }
}

/* A class states its source's name, and by convention its package is that file's folder. */
static uint32_t source_of(hl_str signature, hl_str file, hl_profile *profile)
{
    HL_AUTO(hl_buf) path = {0};
    if (file.len)
        hl_buf_add(&path, hl_str_slice(signature, 0, hl_str_find_last_byte(signature, '/') + 1));
    hl_buf_add(&path, file);
    return hl_profile_string(profile, hl_buf_str(&path));
}

/* A bytecode index of HL_NONE has no line. */
static hl_frame frame_of(const hl_jit_table *table, uint32_t id, uint32_t index, uint32_t flags,
                         hl_profile *profile)
{
    const hl_jit_function *function = &table->functions.at[id];
    hl_str signature = hl_strings_get(&table->strings, function->owner);
    hl_str_take(&signature, HL_S("L"));
    hl_str_take_end(&signature, HL_S(";"));
    HL_AUTO(hl_buf) name = {0};
    hl_jvm_spell_class(signature, &name);
    hl_str jar = hl_strings_get(&table->strings, function->jar);
    hl_frame frame = {
        .module =
            hl_profile_string(profile, jar.len ? jar : hl_jvm_package_of_class(hl_buf_str(&name))),
        .file = source_of(signature, hl_strings_get(&table->strings, function->file), profile),
        .flags = HL_FRAME_JIT | flags};
    hl_buf_add_byte(&name, '.');
    hl_buf_add(&name, function->method_name);
    frame.name = hl_profile_string(profile, hl_buf_str(&name));
    if (frame.file)
        set_lines(function->lines, index, &frame);
    return frame;
}

/* Of the run of instructions that has the offset; empty past the last. */
static hl_str scopes_at(const hl_jit_code *code, uint32_t offset)
{
    for (hl_cursor in = {code->positions}; in.rest.len;) {
        uint32_t end = hl_cursor_u32(&in);
        hl_str scopes = hl_cursor_items(&in, hl_cursor_u32(&in), SCOPE_SIZE);
        if (end > offset)
            return scopes;
    }
    return (hl_str){0};
}

void hl_jvm_add_frames(const hl_jit_table *table, const hl_jit_code *code, uint32_t offset,
                       hl_profile *profile, hl_jit_frames *frames)
{
    uint32_t index = code->kind == HL_JIT_JVM_BYTECODES ? offset : HL_NONE;
    for (hl_cursor in = {scopes_at(code, offset)}; in.rest.len;) {
        uint32_t id = hl_jit_handle_get(table, code->pid, HL_JIT_METHOD_ID, hl_cursor_u64(&in));
        index = hl_cursor_u32(&in);
        if (index > INT32_MAX) /* The method's entry. */
            index = 0;
        if (in.rest.len && id != HL_NONE)
            HL_PUSH(*frames, frame_of(table, id, index, HL_FRAME_INLINED, profile));
    }
    HL_PUSH(*frames, frame_of(table, code->function, index, 0, profile));
}
