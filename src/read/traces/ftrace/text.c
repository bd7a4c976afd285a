/* An event's line is as follows. The pid in brackets and the flags are optional.
 *
 *     RenderThread-312   (  300) [001] d..1   50.001000: tracing_mark_write: B|300|draw
 */
#include "read/traces/ftrace/text.h"

#include "io/gzip.h"
#include "read/format.h"

typedef struct {
    hl_str thread, event, details;
    uint32_t tid, pid, cpu;
    int64_t time;
} event_line;

static bool parse_id(hl_str text, uint32_t *out)
{
    uint64_t value;
    if (!hl_parse_u64(text, &value) || value >= HL_NONE)
        return false;
    *out = (uint32_t)value;
    return true;
}

/* "NAME-12" or "NAME:12". A name can hold either sign. */
static bool parse_task(hl_str text, char separator, hl_str *name, uint32_t *tid)
{
    size_t at = hl_str_find_last_byte(text, separator);
    if (at == HL_NOWHERE)
        return false;
    *name = hl_str_trim(hl_str_slice(text, 0, at));
    return parse_id(hl_str_from(text, at + 1), tid);
}

/* `before` and `after` lie around the bracket in front of the CPU. */
static bool parse_around(hl_str before, hl_str after, event_line *out)
{
    hl_str cpu = hl_str_take_word(&after);
    if (!hl_str_take_end(&cpu, HL_S("]")) || !parse_id(cpu, &out->cpu))
        return false;
    hl_str time = hl_str_take_word(&after);
    if (!hl_str_ends(time, HL_S(":")))
        time = hl_str_take_word(&after);
    hl_fixed ns; /* The fixed point is at nine places. */
    if (!hl_str_take_end(&time, HL_S(":")) || hl_str_find_byte(time, '.') == HL_NOWHERE ||
        !hl_parse_fixed(time, &ns) || ns > HL_TIME_LIMIT)
        return false;
    out->time = (int64_t)ns;
    out->event = hl_str_take_word(&after);
    hl_str_take_end(&out->event, HL_S(":"));
    out->details = hl_str_trim_start(after);

    out->pid = 0;
    before = hl_str_trim_end(before);
    size_t bracket = hl_str_find_last_byte(before, '(');
    if (bracket != HL_NOWHERE && hl_str_take_end(&before, HL_S(")"))) {
        parse_id(hl_str_trim(hl_str_from(before, bracket + 1)), &out->pid);
        before = hl_str_trim_end(hl_str_slice(before, 0, bracket));
    }
    return parse_task(before, '-', &out->thread, &out->tid) && out->event.len;
}

static bool parse_line(hl_str line, event_line *out)
{
    enum { LONGEST_TASK = 80 };
    for (size_t i = 1; i < HL_MIN(line.len, LONGEST_TASK); i++)
        if (line.ptr[i] == '[' && line.ptr[i - 1] == ' ' &&
            parse_around(hl_str_slice(line, 0, i), hl_str_from(line, i + 1), out))
            return true;
    return false;
}

/* The text between the first `opener` and the next `closer`, or the end. Empty if there is none. */
static hl_str between(hl_str text, const char *opener, const char *closer)
{
    return hl_str_before(hl_str_after(text, hl_str_of(opener)), hl_str_of(closer));
}

/* The kernel writes "comm=NAME pid=12 prio=120", with a prefix on each key in a switch. trace-cmd
 * writes "NAME:12 [120]". */
static bool take_thread(hl_ftrace *ftrace, hl_str text, const char *pid_key, uint32_t *tid)
{
    hl_str name = between(text, "comm=", pid_key);
    size_t priority = hl_str_find_last_byte(text, '[');
    if (!parse_id(between(text, pid_key, " "), tid) &&
        (priority == HL_NOWHERE ||
         !parse_task(hl_str_trim(hl_str_slice(text, 0, priority)), ':', &name, tid)))
        return false;
    hl_ftrace_name_thread(ftrace, *tid, name);
    return true;
}

static bool parse_switch(hl_ftrace *ftrace, hl_str details, hl_ftrace_event *event)
{
    size_t arrow = hl_str_find(details, HL_S(" ==> "));
    if (arrow == HL_NOWHERE)
        return false;
    hl_str old = hl_str_slice(details, 0, arrow);
    hl_str state = hl_str_from(old, hl_str_find_last_byte(old, ' ') + 1);
    hl_str_take(&state, HL_S("prev_state="));
    event->kind = HL_FTRACE_SWITCH;
    event->name = hl_trace_string(ftrace->trace, state);
    return take_thread(ftrace, old, " prev_pid=", &event->other) &&
           take_thread(ftrace, hl_str_from(details, arrow + 5), " next_pid=", &event->tid);
}

static bool parse_cpu_state(hl_str details, hl_ftrace_kind kind, hl_ftrace_event *event)
{
    uint64_t state;
    if (!hl_parse_u64(between(details, "state=", " "), &state))
        return false;
    event->kind = kind;
    event->value = (int32_t)state; /* Leaving an idle state is -1. */
    return parse_id(between(details, "cpu_id=", " "), &event->cpu);
}

static bool is_called(const event_line *line, const char *name)
{
    return hl_str_eq(line->event, hl_str_of(name));
}

/* False if its details are malformed. */
static bool add_event(hl_ftrace *ftrace, event_line *line)
{
    /* Old kernels call a marker "0", and trace-cmd puts "print:" in front. */
    if (is_called(line, "tracing_mark_write") || is_called(line, "0") || is_called(line, "print")) {
        hl_str_take(&line->details, HL_S("tracing_mark_write: "));
        hl_ftrace_add_marker(ftrace, line->time, line->tid, line->details);
        return true;
    }
    hl_ftrace_event event = {line->time, HL_FTRACE_WAKING, line->cpu};
    bool ok;
    if (is_called(line, "sched_switch")) {
        ok = parse_switch(ftrace, line->details, &event);
    } else if (is_called(line, "sched_waking") || is_called(line, "sched_wakeup") ||
               is_called(line, "sched_wakeup_new")) {
        ok = take_thread(ftrace, line->details, " pid=", &event.tid);
    } else if (is_called(line, "cpu_frequency")) {
        ok = parse_cpu_state(line->details, HL_FTRACE_FREQUENCY, &event);
    } else if (is_called(line, "cpu_idle")) {
        ok = parse_cpu_state(line->details, HL_FTRACE_IDLE, &event);
    } else {
        ftrace->unread++;
        return true;
    }
    if (ok)
        HL_PUSH(ftrace->events, event);
    return ok;
}

/* The kernel's remarks on what it lost, and the titles and stacks around the events. */
static bool take_remark(hl_ftrace_text *text, hl_str line)
{
    hl_ftrace *ftrace = &text->ftrace;
    uint32_t kept;
    uint32_t count;
    hl_ftrace_event gap = {text->latest, HL_FTRACE_GAP};
    if (hl_str_take(&line, HL_S("# entries-in-buffer/entries-written:"))) {
        if (parse_id(between(line, " ", "/"), &kept) && parse_id(between(line, "/", " "), &count))
            ftrace->overwritten += count - HL_MIN(kept, count);
        return true;
    }
    if (hl_str_starts(line, HL_S("CPU:")) && parse_id(between(line, ":", " ["), &gap.cpu)) {
        if (parse_id(between(line, "[LOST ", " "), &count) ||
            parse_id(between(line, "[", " "), &count))
            ftrace->lost += count;
        else
            ftrace->gaps++;
        HL_PUSH(ftrace->events, gap);
        return true;
    }
    return !line.len || *line.ptr == '#' || hl_str_starts(line, HL_S("=> ")) || text->in_html ||
           text->in_message || !text->event_lines;
}

static void read_line(hl_ftrace_text *text, hl_str line)
{
    text->lines++;
    line = hl_str_trim(line);
    hl_str_take_end(&line, HL_S("\\n\\")); /* Old pages hold the text as a JavaScript string. */
    event_line parsed;
    if (!parse_line(line, &parsed)) {
        if (!take_remark(text, line))
            hl_damage_add(&text->damage, text->lines, line);
        return;
    }
    if (!hl_str_starts(parsed.thread, HL_S("<"))) /* "<...>" is a name that is not known. */
        hl_ftrace_name_thread(&text->ftrace, parsed.tid, parsed.thread);
    if (parsed.pid)
        hl_ftrace_thread_of(&text->ftrace, parsed.tid)->pid = parsed.pid;
    text->latest = parsed.time;
    text->in_message = is_called(&parsed, "bprint") || is_called(&parsed, "bputs");
    if (add_event(&text->ftrace, &parsed))
        text->event_lines++;
    else
        hl_damage_add(&text->damage, text->lines, line);
}

void hl_ftrace_text_add(hl_ftrace_text *text, hl_str lines)
{
    for (hl_str line; hl_str_split(&lines, '\n', &line);)
        read_line(text, line);
}

void hl_ftrace_text_finish(hl_ftrace_text *text, hl_capture *capture, const char *file,
                           const hl_observer *observer)
{
    hl_ftrace_finish(&text->ftrace, capture, file, observer);
    hl_damage_report(&text->damage, file, "skipped lines that are no ftrace event", observer);
    capture->damaged += text->damage.count;
    capture->usable += text->event_lines;
}

static bool is_page(hl_str head)
{
    return hl_str_starts(hl_str_trim_start(head), HL_S("<")) &&
           hl_str_contains(head, HL_S("<title>Android System Trace<"));
}

/* Where the zlib stream of `atrace -z` starts, or 0. */
static size_t packed_start(hl_str head)
{
    enum { LONGEST_TITLE = 64 };
    hl_str mark = HL_S("TRACE:\nx\x9c");
    size_t at = hl_str_find(hl_str_slice(head, 0, HL_MIN(head.len, LONGEST_TITLE)), mark);
    return at == HL_NOWHERE ? 0 : at + mark.len - 2;
}

static bool detect(hl_str head)
{
    enum { MOST_TITLE_LINES = 4 };
    if (is_page(head) || packed_start(head))
        return true;
    int others = 0;
    for (hl_str line; others <= MOST_TITLE_LINES && hl_str_split(&head, '\n', &line);) {
        event_line parsed;
        line = hl_str_trim(line);
        if (hl_str_starts(line, HL_S("# tracer: ")) || parse_line(line, &parsed))
            return true;
        others += line.len && *line.ptr != '#' && !hl_str_starts(line, HL_S("CPU"));
    }
    return false;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)err;
    hl_ftrace_text_add(context, block->text);
    return true;
}

typedef struct {
    hl_ftrace_text *text;
    size_t title_size; /* Of what precedes the zlib stream and is still to come. */
    hl_inflater *inflater;
    hl_inflate_status status;
    hl_buf line; /* What is unpacked and not yet read. */
} unpacker;

static size_t cut_anywhere(const void *reader, hl_str bytes)
{
    (void)reader;
    return bytes.len;
}

static bool commit_packed(void *context, const hl_block *block, hl_error *err)
{
    enum { PIECE = 256 << 10 };
    unpacker *work = context;
    hl_buf *line = &work->line;
    size_t skipped = HL_MIN(work->title_size, block->text.len);
    work->title_size -= skipped;
    hl_str packed = hl_str_from(block->text, skipped);
    for (bool moved = packed.len; moved && work->status == HL_INFLATE_MORE;) {
        size_t offered = packed.len;
        size_t got;
        work->status =
            hl_inflate(work->inflater, &packed, hl_buf_reserve(line, PIECE), PIECE, &got);
        moved = got || packed.len < offered;
        line->len += got;
        size_t whole =
            work->status == HL_INFLATE_END ? line->len : hl_cut_at_line(NULL, hl_buf_str(line));
        hl_ftrace_text_add(work->text, (hl_str){line->ptr, whole});
        line->len -= whole;
        memmove(line->ptr, line->ptr + whole, line->len);
        if (line->len > HL_RECORD_LIMIT)
            return hl_fail(err, HL_ERR_INPUT, "its compressed part is not lines of text");
    }
    return true;
}

static bool read_packed(hl_source *source, const hl_read_request *request, hl_ftrace_text *text,
                        hl_error *err)
{
    static const hl_block_steps steps = {.cut = cut_anywhere, .commit = commit_packed};
    unpacker work = {text, packed_start(hl_source_peeked(source)), hl_inflater_new(false)};
    bool ok = hl_blocks_read(source, &steps, &work, &request->tuning, request->observer, err) &&
              (work.status == HL_INFLATE_END ||
               hl_fail(err, HL_ERR_INPUT,
                       "its compressed events are cut off or corrupt; record with `atrace -o FILE` "
                       "and fetch that with `adb pull`"));
    hl_inflater_free(work.inflater);
    hl_buf_free(&work.line);
    return ok;
}

static bool read_ftrace(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    static const hl_block_steps steps = {.cut = hl_cut_at_line, .commit = commit};
    const char *name = hl_source_name(source);
    hl_str head = hl_source_peeked(source);
    hl_ftrace_text text = {{hl_trace_open_input(&out->trace, name), request->needs.parts},
                           is_page(head)};
    bool ok = packed_start(head)
                  ? read_packed(source, request, &text, err)
                  : hl_blocks_read(source, &steps, &text, &request->tuning, request->observer, err);
    if (ok && !text.ftrace.events.len)
        ok = hl_fail(err, HL_ERR_INPUT,
                     "it has none of the ftrace events that hotlap reads: atrace's markers, "
                     "sched_switch, cpu_frequency and cpu_idle; record those, as `atrace sched gfx "
                     "view` or `trace-cmd record -e sched` does");
    if (ok)
        hl_ftrace_text_finish(&text, out, name, request->observer);
    hl_ftrace_free(&text.ftrace);
    return ok;
}

const hl_format hl_format_ftrace = {"ftrace", detect, read_ftrace, .passes_for_another = true};
