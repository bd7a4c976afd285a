/* DTrace's aggregations of stack() and ustack(): indented frames, and then an indented count. */
#include "read/other_formats.h"
#include "read/stacks/modules.h"
#include "read/stacks/printed_stacks.h"

static bool is_indented(hl_str line)
{
    return line.len && (line.ptr[0] == ' ' || line.ptr[0] == '\t');
}

static bool is_count(hl_str line, uint64_t *count)
{
    return is_indented(line) && hl_parse_u64(hl_str_trim(line), count);
}

static bool looks_like_frame(hl_str text)
{
    return hl_str_find_byte(text, '`') != HL_NOWHERE || hl_str_starts(text, HL_S("0x")) ||
           hl_str_contains(text, HL_S("+0x"));
}

static bool is_heading(hl_str text)
{
    return hl_str_starts(text, HL_S("CPU ")) && hl_str_ends(text, HL_S(" FUNCTION:NAME"));
}

static bool take_number(hl_str *text, uint64_t *number)
{
    hl_str word;
    bool ok = hl_str_split(text, ' ', &word) && hl_parse_u64(word, number);
    *text = hl_str_trim_start(*text);
    return ok;
}

/* The processor and the id of the probe that printed, and then its name. */
static bool is_probe_line(hl_str text)
{
    uint64_t cpu;
    uint64_t probe;
    return take_number(&text, &cpu) && take_number(&text, &probe) &&
           hl_str_find_byte(text, ':') != HL_NOWHERE;
}

/* A row of an aggregation that has no stack: keys, padding and a value. */
static bool is_table_row(hl_str text)
{
    size_t blank = hl_is_digit(text.ptr[text.len - 1]) ? hl_str_find_last_byte(text, ' ') : 0;
    uint64_t value;
    return blank && blank != HL_NOWHERE && text.ptr[blank - 1] == ' ' &&
           hl_parse_u64(hl_str_from(text, blank + 1), &value);
}

static hl_str module_of(hl_str text)
{
    size_t tick = hl_str_find_byte(text, '`');
    return hl_str_slice(text, 0, tick == HL_NOWHERE ? 0 : tick);
}

static hl_frame_text frame_of(hl_str line)
{
    hl_str name = hl_str_trim_start(line);
    size_t plus = hl_str_find_last_byte(name, '+');
    if (plus && plus != HL_NOWHERE && hl_is_address(hl_str_from(name, plus + 1)))
        name.len = plus;
    hl_frame_text frame = {name, module_of(name)};
    hl_str function = hl_str_from(name, frame.module.len + (frame.module.len != 0));
    if (hl_is_address(function))
        frame.flags = HL_FRAME_UNKNOWN;
    else if (hl_is_native_name(function))
        frame.flags = HL_FRAME_SYMBOL;
    return frame;
}

static bool starts_kernel(hl_str line)
{
    hl_str module = module_of(hl_str_trim_start(line));
    return hl_str_eq(module, HL_S("unix")) || hl_str_eq(module, HL_S("genunix")) ||
           hl_str_eq(module, HL_S("kernel")) || hl_str_starts(module, HL_S("kernel.")) ||
           hl_str_eq(module, HL_S("mach_kernel")) || (hl_module_flags(module) & HL_FRAME_KERNEL);
}

/* Keys such as execname stand on a line of their own, above the frames and further left. */
static void add_frame(hl_printed_worker *worker, hl_str line)
{
    if (worker->frames.len == 1 && worker->run_ends.len == 0) {
        hl_str first = worker->frames.at[0];
        if (hl_str_indent(first) < hl_str_indent(line) &&
            !looks_like_frame(hl_str_trim_start(first))) {
            HL_PUSH(worker->keys, hl_str_trim_start(first));
            worker->frames.len = 0;
        }
    }
    HL_PUSH(worker->frames, line);
}

/* Several keys stand in columns, as in `@[execname, pid, ustack()]`. */
static void push_keys(hl_printed_worker *worker, hl_str text)
{
    while (text.len) {
        size_t end = HL_MIN(hl_str_find(text, HL_S("  ")), text.len);
        HL_PUSH(worker->keys, hl_str_slice(text, 0, end));
        text = hl_str_trim_start(hl_str_from(text, end));
    }
}

/* Of a line that ends in a number. Frames follow a key such as pid, and never a count. */
static bool is_key_line(const hl_printed_worker *worker, size_t index)
{
    const hl_lines *lines = &worker->lines;
    if (worker->frames.len || index + 1 == lines->ends.len)
        return false;
    hl_str next = hl_lines_get(lines, index + 1);
    return is_indented(next) && looks_like_frame(hl_str_trim(next)) &&
           !is_table_row(hl_str_trim(next));
}

static void note_message(hl_printed_worker *worker, hl_str text)
{
    uint64_t count;
    if (take_number(&text, &count) && hl_str_contains(text, HL_S("drop")))
        worker->lost_events += count;
}

static void abandon_record(hl_printed_worker *worker, size_t next_index)
{
    if (worker->frames.len)
        hl_damage_add(&worker->damage, next_index, HL_LAST(worker->frames));
    hl_printed_drop_record(worker);
}

/* Returns whether the line was a count or a frame. */
static bool parse_line(hl_printed_worker *worker, size_t index, bool in_header)
{
    hl_str line = hl_str_trim_end(hl_without_bom(hl_lines_get(&worker->lines, index)));
    hl_str text = hl_str_trim_start(line);
    uint64_t count;
    if (text.len == 0) {
        if (in_header)
            hl_printed_drop_record(worker);
        hl_printed_end_run(worker);
    } else if (hl_str_take(&text, HL_S("dtrace: "))) {
        note_message(worker, text);
    } else if (is_heading(text) || is_probe_line(text) || hl_str_eq(text, HL_S("^C"))) {
        abandon_record(worker, index);
    } else if (!is_indented(line)) {
        if (!in_header && !hl_is_comment(text))
            hl_damage_add(&worker->damage, index + 1, text);
    } else if (is_count(line, &count)) {
        if (is_key_line(worker, index))
            HL_PUSH(worker->keys, text);
        else
            hl_printed_add_record(worker, HL_S("count"), count * HL_FIXED_ONE);
        return true;
    } else if (hl_str_starts(text, HL_S("value  --"))) {
        worker->unweighed++;
        hl_printed_drop_record(worker);
    } else if (worker->frames.len == 0 && is_table_row(text)) {
        if (is_key_line(worker, index))
            push_keys(worker, text);
        else
            worker->table_rows++;
    } else if (worker->frames.len || module_of(text).len || !hl_str_contains(text, HL_S(" |"))) {
        add_frame(worker, line);
        return !in_header || looks_like_frame(text);
    }
    return false;
}

static void parse(hl_printed_worker *worker, const hl_block *block)
{
    bool in_header = block->offset == 0;
    for (size_t i = 0; i < worker->lines.ends.len; i++)
        in_header &= !parse_line(worker, i, in_header);
    abandon_record(worker, worker->lines.ends.len);
}

/* After a count that a blank line follows or a frame precedes, and so is no key. */
static size_t cut(const void *reader, hl_str text)
{
    size_t end = hl_cut_at_line(reader, text);
    size_t number_end = 0; /* If the line after this one is a number. */
    for (bool before_blank = false; end;) {
        size_t start = hl_cut_at_line(reader, hl_str_slice(text, 0, end - 1));
        hl_str line = hl_str_trim_end(hl_str_slice(text, start, end));
        uint64_t count;
        bool is_number = is_count(line, &count);
        if (is_number && before_blank)
            return end;
        if (number_end && is_indented(line) && looks_like_frame(hl_str_trim_start(line)))
            return number_end;
        number_end = is_number ? end : 0;
        before_blank = line.len == 0;
        end = start;
    }
    return 0;
}

/* Whether it is "module`function" or a bare address, as other indented text seldom is. */
static bool is_sure_frame(hl_str text)
{
    hl_str module = module_of(text);
    return module.len ? hl_str_find_byte(module, ' ') == HL_NOWHERE &&
                            hl_str_find_last_byte(text, '`') == module.len
                      : hl_is_address(text);
}

static bool is_plain_name(hl_str text)
{
    return (hl_is_alpha(text.ptr[0]) || text.ptr[0] == '_') &&
           hl_str_find_byte(text, ' ') == HL_NOWHERE && !strchr(",;:[{(", text.ptr[text.len - 1]);
}

/* The evidence is dtrace's heading at the top, or that most lines are in records: indented frames
 * and then a count. If no frame names its module, nearly all lines must be. */
static bool detect(hl_str head)
{
    enum { LINES_ABOVE_HEADING = 10 };
    size_t lines = 0;
    size_t in_sure_records = 0;
    size_t in_plain_records = 0;
    struct {
        size_t lines, sure, plain;
    } record = {0};
    for (hl_str line, rest = head; hl_str_split(&rest, '\n', &line);) {
        hl_str text = hl_str_trim(line);
        uint64_t count;
        if (text.len == 0 || hl_is_comment(text) || hl_str_starts(text, HL_S("dtrace: ")))
            continue;
        if (lines++ < LINES_ABOVE_HEADING && is_heading(text))
            return true;
        bool is_end = is_count(line, &count);
        if (is_end && record.sure)
            in_sure_records += record.lines + 1;
        else if (is_end && record.plain && record.plain == record.lines)
            in_plain_records += record.lines + 1;
        record.lines++;
        record.sure += is_sure_frame(text);
        record.plain += is_plain_name(text);
        if (is_end || !is_indented(line))
            record.lines = record.sure = record.plain = 0;
    }
    size_t in_records = in_sure_records + in_plain_records;
    return in_records &&
           (in_sure_records ? in_records * 3 >= lines : in_records * 10 >= lines * 9) &&
           !hl_other_format_of(head, &hl_format_dtrace);
}

static bool read_dtrace(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    static const hl_printed_syntax syntax = {"dtrace",  "DTrace",     "stack followed by a count",
                                             "trunc()", cut,          parse,
                                             frame_of,  starts_kernel};
    return hl_printed_read(source, &syntax, request, out, err);
}

const hl_format hl_format_dtrace = {"dtrace", detect, read_dtrace};
