/* bpftrace's maps: "@name[key, key]: value", where a stack key is a line break and then a line for
 * each frame. */
#include "read/stacks/modules.h"
#include "read/stacks/printed_stacks.h"

/* Takes "@name[" from a line, and gives "@name". */
static bool take_opening(hl_str *line, hl_str *map)
{
    hl_str text = hl_without_bom(*line);
    hl_str_take(&text, HL_S("^C"));
    if (!hl_str_starts(text, HL_S("@")))
        return false;
    size_t end = 1;
    while (end < text.len && (hl_is_alnum(text.ptr[end]) || text.ptr[end] == '_'))
        end++;
    if (end == text.len || text.ptr[end] != '[')
        return false;
    *map = hl_str_slice(text, 0, end);
    *line = hl_str_from(text, end + 1);
    return true;
}

/* Whether a stack starts after these keys, from which the last blank has been trimmed. */
static bool goes_on(hl_str keys)
{
    return keys.len == 0 || hl_str_ends(keys, HL_S(","));
}

/* Takes "]: value" from the end. A thread's name can hold "]: " too. */
static bool take_value(hl_str *keys, hl_str *value)
{
    for (size_t at = keys->len; at >= 2; at--) {
        if (keys->ptr[at - 2] == ']' && keys->ptr[at - 1] == ':') {
            *value = hl_str_trim_start(hl_str_from(*keys, at));
            keys->len = at - 2;
            return true;
        }
    }
    return false;
}

/* Says whether one of them was empty, as a stack without frames is. */
static bool push_keys(hl_printed_worker *worker, hl_str keys)
{
    bool any_empty = false;
    for (bool more = true; more;) {
        size_t comma = hl_str_find(keys, HL_S(", "));
        more = comma != HL_NOWHERE;
        hl_str key = hl_str_slice(keys, 0, more ? comma : keys.len);
        if (!more)
            hl_str_take_end(&key, HL_S(","));
        if (key.len)
            HL_PUSH(worker->keys, key);
        any_empty |= key.len == 0;
        keys = hl_str_from(keys, more ? comma + 2 : keys.len);
    }
    return any_empty;
}

/* The place of `mark`, if only digits follow its last occurrence. */
static size_t find_number_after(hl_str text, char mark, uint64_t *number)
{
    size_t at = hl_str_find_last_byte(text, mark);
    return at && at != HL_NOWHERE && hl_parse_u64(hl_str_from(text, at + 1), number) ? at
                                                                                     : HL_NOWHERE;
}

/* In perf's style a frame is "address name+offset (module)". */
static bool take_perf_parts(hl_frame_text *frame)
{
    hl_str rest = frame->name;
    hl_str word;
    uint64_t address;
    if (!hl_str_split(&rest, ' ', &word) || !hl_parse_hex(word, &address) || rest.len == 0)
        return false;
    frame->name = rest;
    int depth = 0;
    for (size_t at = rest.len; hl_str_ends(rest, HL_S(")")) && at-- > 1;) {
        depth += (rest.ptr[at] == ')') - (rest.ptr[at] == '(');
        if (depth == 0 && rest.ptr[at - 1] == ' ') {
            frame->name.len = at - 1;
            frame->module = hl_str_slice(rest, at + 1, rest.len - 1);
        }
        if (depth == 0)
            break;
    }
    if (hl_str_eq(frame->module, HL_S("inlined")))
        frame->flags |= HL_FRAME_INLINED;
    if (frame->flags || hl_str_eq(frame->module, HL_S("[unknown]")))
        frame->module = HL_S("");
    return true;
}

/* With debug information a frame ends in "@file:line". A path can hold '@' too. */
static void take_source(hl_frame_text *frame)
{
    uint64_t line;
    size_t colon = find_number_after(frame->name, ':', &line);
    size_t at = hl_str_find_byte(frame->name, '@');
    if (colon == HL_NOWHERE || at == 0 || at > colon || line > INT32_MAX)
        return;
    frame->file = hl_str_slice(frame->name, at + 1, colon);
    frame->line = (uint32_t)line;
    frame->name.len = at;
}

static hl_frame_text frame_of(hl_str line)
{
    hl_frame_text frame = {hl_str_trim_start(line)};
    uint64_t number;
    if (!hl_is_blank(line.ptr[0]))
        return (hl_frame_text){line, .flags = HL_FRAME_UNKNOWN};
    if (hl_str_eq(frame.name, HL_S("<unwind failure>")))
        return (hl_frame_text){frame.name, .flags = HL_FRAME_BROKEN};
    if (!take_perf_parts(&frame)) {
        frame.flags |= hl_str_take(&frame.name, HL_S("[inlined] ")) ? HL_FRAME_INLINED : 0U;
        take_source(&frame);
    }
    frame.name.len = HL_MIN(frame.name.len, find_number_after(frame.name, '+', &number));
    frame.flags |= hl_module_flags(frame.module);
    frame.flags |= hl_is_address(frame.name) ? HL_FRAME_UNKNOWN : HL_FRAME_SYMBOL;
    return frame;
}

/* The text does not say which stack is the kernel's, but Linux has few ways in. */
static bool starts_kernel(hl_str line)
{
    static const char *const entries[] = {
        "entry_SYS", "entry_INT80",       "asm_", "ret_from_",   "secondary_startup_64",
        "el0t_",     "common_startup_64", "el0_", "__primary_s", "__secondary_switched",
        "start_cpu", "system_call_",      "ffff", "0xffff8",     "0xffffffff",
    };
    hl_str text = hl_str_trim_start(line);
    return HL_ANY(i, HL_COUNT(entries), hl_str_starts(text, hl_str_of(entries[i])));
}

typedef struct {
    hl_str map; /* Empty outside an entry. */
    hl_str opening;
    size_t line;
} entry;

static void abandon(hl_printed_worker *worker, entry *open)
{
    if (open->map.len)
        hl_damage_add(&worker->damage, open->line, open->opening);
    hl_printed_drop_record(worker);
    *open = (entry){0};
}

static void close_entry(hl_printed_worker *worker, entry *open, hl_str keys, hl_str value)
{
    hl_fixed weight;
    push_keys(worker, keys);
    if (hl_parse_fixed(value, &weight))
        hl_printed_add_record(worker, open->map, weight);
    else if (value.len == 0 || hl_str_contains(value, HL_S("count")))
        worker->unweighed++;
    else
        return;
    open->map.len = 0;
}

static void parse_inside(hl_printed_worker *worker, entry *open, hl_str line)
{
    uint64_t address;
    hl_str value;
    if (hl_is_blank(line.ptr[0]) || hl_parse_hex(line, &address)) {
        HL_PUSH(worker->frames, line);
    } else if (line.ptr[0] == ',' && goes_on(line)) {
        hl_printed_end_run(worker);
        push_keys(worker, line);
    } else if ((line.ptr[0] == ',' || line.ptr[0] == ']') && take_value(&line, &value)) {
        close_entry(worker, open, line, value);
        abandon(worker, open);
    } else {
        hl_damage_add(&worker->damage, open->line, line);
    }
}

/* Scripts print what they like between maps, so only the remains of an entry are damage there. */
static void parse_outside(hl_printed_worker *worker, size_t number, hl_str line)
{
    uint64_t lost;
    if (hl_str_starts(line, HL_S("]:")))
        hl_damage_add(&worker->damage, number, line);
    else if (hl_str_take(&line, HL_S("Lost ")) && hl_str_take_end(&line, HL_S(" events")) &&
             hl_parse_u64(line, &lost))
        worker->lost_events += lost;
}

static void parse(hl_printed_worker *worker, const hl_block *block)
{
    (void)block;
    entry open = {0};
    for (size_t i = 0; i < worker->lines.ends.len; i++) {
        hl_str line = hl_str_trim_end(hl_lines_get(&worker->lines, i));
        hl_str keys = line;
        hl_str map;
        if (line.len == 0)
            continue;
        if (take_opening(&keys, &map)) {
            abandon(worker, &open);
            if (goes_on(keys)) {
                open = (entry){map, line, i + 1};
                push_keys(worker, keys);
            } else {
                hl_buf_add(&worker->put_off, line);
                hl_buf_add_byte(&worker->put_off, '\n');
            }
        } else if (open.map.len) {
            parse_inside(worker, &open, line);
        } else {
            parse_outside(worker, i + 1, line);
        }
    }
    abandon(worker, &open);
}

/* An entry on one line has empty stacks, or is in a map that has none. */
static void resume(hl_printed_worker *worker, hl_str line, const hl_profile *profile)
{
    hl_str map;
    hl_str value;
    hl_fixed weight;
    if (take_opening(&line, &map) && take_value(&line, &value) && hl_parse_fixed(value, &weight) &&
        push_keys(worker, line) &&
        (profile->metrics.len == 0 || hl_profile_has_metric(profile, map)))
        hl_printed_add_record(worker, map, weight);
    hl_printed_drop_record(worker);
}

/* Before a line that starts an entry, or after one that ends it. */
static size_t cut(const void *reader, hl_str text)
{
    for (size_t end = hl_cut_at_line(reader, text); end;) {
        size_t start = hl_cut_at_line(reader, hl_str_slice(text, 0, end - 1));
        hl_str line = hl_str_trim_end(hl_str_slice(text, start, end));
        hl_str value;
        if (start && hl_str_starts(line, HL_S("@")))
            return start;
        if (line.len && strchr("@,]", line.ptr[0]) && !goes_on(line) && take_value(&line, &value))
            return end;
        end = start;
    }
    return 0;
}

/* A script can print what it likes, so a map of stacks is evidence only under bpftrace's own first
 * line, or where maps are most of the text. */
static bool detect(hl_str head)
{
    hl_str start = hl_str_trim_start(head);
    bool has_banner =
        hl_str_starts(start, HL_S("Attaching ")) || hl_str_starts(start, HL_S("Attached "));
    size_t lines = 0;
    size_t in_maps = 0;
    bool has_stacks = false;
    bool in_map = false; /* From a map's first line to the next blank one. */
    for (hl_str line, map; hl_str_split(&head, '\n', &line);) {
        line = hl_str_trim_end(line);
        lines += line.len != 0;
        in_map = line.len && (in_map || line.ptr[0] == '@');
        if (take_opening(&line, &map) && (goes_on(line) || hl_str_starts(line, HL_S("]: "))))
            has_stacks = in_map = true;
        in_maps += in_map;
    }
    return has_stacks && (has_banner || in_maps * 2 >= lines);
}

static bool read_bpftrace(hl_source *source, const hl_read_request *request, hl_capture *out,
                          hl_error *err)
{
    static const hl_printed_syntax syntax = {
        "bpftrace", "bpftrace",    "whole entry of a map of stacks",
        "clear()",  cut,           parse,
        frame_of,   starts_kernel, resume};
    return hl_printed_read(source, &syntax, request, out, err);
}

const hl_format hl_format_bpftrace = {"bpftrace", detect, read_bpftrace};
