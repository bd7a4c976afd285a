#include "read/stacks/perf_script/line.h"

#include "read/damage.h"
#include "read/stacks/perf/events.h"

/* Where `perf record --off-cpu` puts its sums: 2^64 - 2^32 ns. */
#define UNDATED_SECONDS UINT64_C(18446744069)

/* The least room that perf gives each field, counting the blank before it. */
enum { ID_WIDTH = 6, PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17, LONGEST_COMM = 15 };

typedef struct {
    hl_str text;
    size_t width; /* With the blanks before it. */
} word;

static inline word take_first_word(hl_str *rest)
{
    size_t before = rest->len;
    hl_str text = hl_str_take_word(rest);
    return (word){text, before - rest->len};
}

/* `rest` has no blanks at its end, before or after. */
static inline word take_last_word(hl_str *rest)
{
    size_t end = rest->len;
    size_t start = end;
    while (start && !hl_is_blank(rest->ptr[start - 1]))
        start--;
    word taken = {hl_str_slice(*rest, start, end)};
    *rest = hl_str_trim_end(hl_str_slice(*rest, 0, start));
    taken.width = end - rest->len + (rest->len == 0); /* The first field has no blank before it. */
    return taken;
}

static bool is_made_of(hl_str text, const char *allowed)
{
    for (size_t i = 0; i < text.len; i++)
        if (!text.ptr[i] || !strchr(allowed, text.ptr[i]))
            return false;
    return text.len > 0;
}

static bool is_address(hl_str text)
{
    uint64_t address;
    return hl_parse_hex(text, &address);
}

static bool is_address_field(word candidate)
{
    return candidate.width >= ADDRESS_WIDTH && is_address(candidate.text);
}

/* It can start with a digit, as "9p:9p_client_req:" does, but it is no number. */
static bool is_event(hl_str text)
{
    return text.len > 1 && text.ptr[text.len - 1] == ':' &&
           (hl_is_alpha(text.ptr[0]) || text.ptr[0] == '_' ||
            (hl_is_digit(text.ptr[0]) &&
             !is_made_of(hl_str_slice(text, 0, text.len - 1), "0123456789")));
}

static bool parse_id(hl_str text, int64_t *id)
{
    bool negative = text.len && text.ptr[0] == '-';
    uint64_t value;
    if (!hl_parse_u64(hl_str_from(text, negative), &value) || value > UINT32_MAX)
        return false;
    *id = negative ? -(int64_t)value : (int64_t)value;
    return true;
}

static bool parse_ids(hl_str text, int64_t *pid, int64_t *tid)
{
    *pid = HL_NO_ID;
    if (parse_id(text, tid))
        return true;
    size_t slash = hl_str_find_byte(text, '/');
    return slash != HL_NOWHERE && parse_id(hl_str_slice(text, 0, slash), pid) &&
           parse_id(hl_str_from(text, slash + 1), tid);
}

static bool is_cpu(hl_str text)
{
    int64_t cpu;
    return text.len >= 5 && text.ptr[0] == '[' && text.ptr[text.len - 1] == ']' &&
           parse_id(hl_str_slice(text, 1, text.len - 1), &cpu);
}

/* Reads "seconds.fraction" leftwards from the colon. Returns the fraction's length, or 0. */
static size_t parse_time(hl_str line, size_t colon, size_t *start, int64_t *ns)
{
    static const uint64_t scale[] = {0,     100000000, 10000000, 1000000, 100000,
                                     10000, 1000,      100,      10,      1};
    size_t point = colon;
    while (point && hl_is_digit(line.ptr[point - 1]))
        point--;
    size_t places = colon - point;
    if (point-- == 0 || line.ptr[point] != '.' || places >= HL_COUNT(scale))
        return 0;
    *start = point;
    while (*start && hl_is_digit(line.ptr[*start - 1]))
        --*start;
    uint64_t seconds;
    uint64_t fraction;
    if ((*start && !hl_is_blank(line.ptr[*start - 1])) ||
        !hl_parse_u64(hl_str_slice(line, *start, point), &seconds) ||
        (seconds > 9000000000U && seconds != UNDATED_SECONDS) ||
        !hl_parse_u64(hl_str_slice(line, point + 1, colon), &fraction))
        return 0;
    *ns = seconds == UNDATED_SECONDS ? HL_PERF_UNDATED
                                     : (int64_t)(seconds * 1000000000 + fraction * scale[places]);
    return places;
}

/* perf prints six places or nine. Fewer, or a time where the thread's name could be, count only if
 * nothing better follows: "v1.5: io". */
static bool split_at_time(hl_str line, hl_str *left, hl_perf_header *out)
{
    size_t most_places = 0;
    for (size_t at = 0; at < line.len; at++) {
        size_t ahead = hl_str_find_byte(hl_str_from(line, at), ':');
        if (ahead == HL_NOWHERE)
            break;
        at += ahead;
        size_t start = 0;
        int64_t ns = 0;
        bool ends_word = at + 1 == line.len || hl_is_blank(line.ptr[at + 1]);
        size_t places = ends_word ? parse_time(line, at, &start, &ns) : 0;
        bool proven = places >= 6 && at > LONGEST_COMM;
        if (proven || places > most_places) {
            most_places = places;
            *left = hl_str_slice(line, 0, start);
            out->tail = hl_str_from(line, at + 1);
            out->time_ns = ns;
        }
        if (proven)
            break;
    }
    return most_places > 0;
}

static void take_period_and_event(hl_perf_header *out)
{
    hl_str rest = out->tail;
    word next = take_first_word(&rest);
    if (!is_address_field(next) && hl_parse_u64(next.text, &out->period)) {
        out->has_period = true;
        out->tail = rest;
        next = take_first_word(&rest);
    }
    if (is_event(next.text)) {
        out->event = hl_str_slice(next.text, 0, next.text.len - 1);
        out->tail = rest;
    }
}

/* With no time, the header ends at its event or before an address. The event is the first word
 * with a final colon that reaches past the longest thread name, else the last before that. */
static hl_str split_without_time(hl_str line, bool with_event, hl_perf_header *out)
{
    hl_str left = line;
    hl_str rest = line;
    size_t name_end = line.len - hl_str_trim_start(line).len + LONGEST_COMM;
    while (rest.len) {
        hl_str before = rest;
        word next = take_first_word(&rest);
        size_t end = line.len - rest.len;
        if (is_address_field(next)) {
            if (!out->event.len) {
                left.len = line.len - before.len;
                out->tail = before;
            }
            break;
        }
        if (with_event && is_event(next.text)) {
            out->event = hl_str_slice(next.text, 0, next.text.len - 1);
            out->tail = rest;
            left.len = end - next.text.len;
            if (end > name_end)
                break;
        }
    }
    left = hl_str_trim_end(left);
    hl_str shorter = left;
    word last = take_last_word(&shorter);
    out->has_period = last.width >= PERIOD_WIDTH && hl_parse_u64(last.text, &out->period);
    return out->has_period ? shorter : left;
}

/* Drops the time of day and the misc flags, which stand between the cpu and the time. */
static hl_str without_extras(hl_str left)
{
    hl_str rest = left;
    hl_str last = take_last_word(&rest).text;
    if (last.len >= 8 && last.ptr[2] == ':' && is_made_of(last, "0123456789:.")) {
        hl_str date = take_last_word(&rest).text;
        if (date.len != 10 || !is_made_of(date, "0123456789-"))
            return left;
        left = rest;
        last = take_last_word(&rest).text;
    }
    if (last.len > 5 || !is_made_of(last, "KUHGgMESp"))
        return left;
    hl_str earlier = rest;
    word before = take_last_word(&earlier);
    int64_t id;
    bool follows_field =
        is_cpu(before.text) || (before.width >= ID_WIDTH && parse_ids(before.text, &id, &id));
    return follows_field ? rest : left;
}

static void parse_left(hl_str left, unsigned expected, hl_perf_header *out)
{
    left = without_extras(hl_str_trim_end(left));
    hl_str rest = left;
    word last = take_last_word(&rest);
    if (is_cpu(last.text)) {
        left = rest;
        last = take_last_word(&rest);
    }
    int64_t pid;
    int64_t tid;
    /* With nothing else to go by, only the width tells "Worker 1" from a thread id. */
    if ((expected & HL_PERF_IDS) && parse_ids(last.text, &pid, &tid) &&
        (out->fields || last.width >= ID_WIDTH)) {
        out->fields |= HL_PERF_IDS;
        out->has_padded_ids = last.width >= ID_WIDTH;
        out->pid = pid;
        out->tid = tid;
        left = rest;
    }
    out->comm = hl_str_trim_start(left);
}

void hl_perf_parse_header(hl_str line, unsigned expected, hl_perf_header *out)
{
    *out = (hl_perf_header){.pid = HL_NO_ID, .tid = HL_NO_ID};
    line = hl_str_trim_end(line);
    hl_str left;
    if ((expected & HL_PERF_TIME) && split_at_time(line, &left, out)) {
        out->fields = HL_PERF_TIME;
        take_period_and_event(out);
    } else {
        left = split_without_time(line, expected & HL_PERF_EVENT, out);
    }
    if (out->event.len)
        out->fields |= HL_PERF_EVENT;
    parse_left(left, expected, out);
}

/* Where the "(" is that matches the final ")", if a blank stands before it. */
static size_t find_module(hl_str text)
{
    if (!hl_str_ends(text, HL_S(")")))
        return HL_NOWHERE;
    size_t depth = 0;
    for (size_t at = text.len; at-- > 1;) {
        if (text.ptr[at] == ')')
            depth++;
        else if (text.ptr[at] == '(' && --depth == 0)
            return text.ptr[at - 1] == ' ' ? at : HL_NOWHERE;
    }
    return HL_NOWHERE;
}

static const char *const trailers[] = {" ABI:", " insn:", " ilen:", " IPC:", " 0x"};

/* Cuts off the fields that follow the frame on a sample's only line. */
static hl_str without_trailers(hl_str frame)
{
    if (find_module(frame) != HL_NOWHERE)
        return frame;
    bool may_close = true; /* One search that fails settles it for the rest of the line. */
    for (size_t at = 0; at + 2 < frame.len; at++) {
        if (frame.ptr[at] != ' ')
            continue;
        hl_str rest = hl_str_from(frame, at);
        if (may_close && (hl_str_starts(rest, HL_S(" (/")) || hl_str_starts(rest, HL_S(" ([")))) {
            size_t close = hl_str_find(rest, HL_S(") "));
            if (close != HL_NOWHERE)
                return hl_str_slice(frame, 0, at + close + 1);
            may_close = false;
        }
        for (size_t i = 0; i < HL_COUNT(trailers); i++)
            if (hl_str_starts(rest, hl_str_of(trailers[i])))
                return hl_str_slice(frame, 0, at);
    }
    return frame;
}

hl_str hl_perf_frame_in_tail(hl_str tail)
{
    /* A data address and its symbol can come first, and a physical address last. So the frame
     * starts at the last address that has a name after it, or else at the last address. */
    hl_str frame = {0};
    bool named = false;
    /* A branch from a hardware trace is "FROM => TO", and the sample is where it is from. */
    size_t arrow = hl_str_find(tail, HL_S(" => "));
    if (arrow != HL_NOWHERE &&
        is_address_field(take_first_word(&(hl_str){tail.ptr + arrow + 3, tail.len - arrow - 3})))
        tail.len = arrow;
    bool after_text = false;
    for (hl_str rest = tail; rest.len;) {
        hl_str from_here = rest;
        word next = take_first_word(&rest);
        if (!is_address_field(next)) {
            after_text |= frame.len == 0;
            continue;
        }
        hl_str after = rest;
        word following = take_first_word(&after);
        bool has_name = following.text.len && !is_address_field(following);
        if (has_name || !named) {
            frame = from_here;
            named = has_name;
        }
    }
    if (frame.len == 0) { /* Perhaps the padding was squeezed out. */
        hl_str rest = frame = tail;
        if (!is_address(take_first_word(&rest).text))
            return HL_S("");
    }
    frame = without_trailers(frame);
    /* A tracepoint's text can hold a pointer, but no module. */
    return after_text && find_module(frame) == HL_NOWHERE ? HL_S("") : frame;
}

static hl_str without_offset(hl_str text)
{
    size_t digits = text.len;
    while (digits && hl_is_hex(text.ptr[digits - 1]))
        digits--;
    hl_str rest = hl_str_slice(text, 0, digits);
    return digits < text.len && hl_str_take_end(&rest, HL_S("+0x")) ? rest : text;
}

/* Without debugging information perf prints "module[address]" or "??:0". */
static void parse_source_line(hl_str text, hl_perf_frame *out)
{
    text = hl_str_trim(text);
    out->inlined |= hl_str_take_end(&text, HL_S(" (inlined)"));
    size_t colon = hl_str_find_last_byte(text, ':');
    uint64_t line;
    if (colon != HL_NOWHERE && hl_parse_u64(hl_str_from(text, colon + 1), &line) &&
        line <= UINT32_MAX && !hl_str_starts(text, HL_S("??"))) {
        out->file = hl_str_slice(text, 0, colon);
        out->line = (uint32_t)line;
    }
}

bool hl_perf_parse_frame(hl_str text, bool with_modules, hl_perf_frame *out)
{
    *out = (hl_perf_frame){0};
    hl_str rest;
    if (hl_has_hole(text) || !hl_str_split(&text, '\n', &rest))
        return false;
    rest = hl_str_trim_end(rest);
    out->address = take_first_word(&rest).text;
    if (!is_address(out->address))
        return false;
    parse_source_line(text, out);
    if (hl_str_take_end(&rest, HL_S(" (inlined)"))) {
        out->inlined = true;
    } else if (with_modules && !out->inlined) {
        size_t open = find_module(rest);
        if (open != HL_NOWHERE) {
            out->module = without_offset(hl_str_slice(rest, open + 1, rest.len - 1));
            rest.len = open;
        }
    }
    out->symbol = without_offset(hl_str_trim(rest));
    return true;
}

bool hl_perf_is_trailer(hl_str line)
{
    if (line.len > 1 && line.ptr[0] == '|' && hl_is_digit(line.ptr[1]))
        return true;
    for (size_t i = 0; i < HL_COUNT(trailers); i++)
        if (hl_str_starts(line, hl_str_of(trailers[i])))
            return true;
    /* A weight, a physical address or a page size. */
    return hl_str_starts(line, HL_S(" ")) &&
           is_made_of(hl_str_trim(line), "0123456789abcdef KMGN/A");
}

bool hl_perf_is_side_band(hl_str line, uint64_t *lost)
{
    size_t at = hl_str_find(line, HL_S("PERF_RECORD_"));
    if (at == HL_NOWHERE || (at && !hl_is_blank(line.ptr[at - 1])))
        return false;
    hl_str rest = hl_str_trim_end(hl_str_from(line, at));
    if (!hl_str_starts(rest, HL_S("PERF_RECORD_LOST")) ||
        !hl_parse_u64(take_last_word(&rest).text, lost))
        *lost = 0;
    return true;
}
