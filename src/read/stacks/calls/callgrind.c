/* The format of callgrind and cachegrind, which Xdebug, pyprof2calltree and pprof write too. Its
 * definition is cl-format.html in Valgrind's manual. Names and positions are relative to earlier
 * lines, so one thread reads them in order. */
#include "model/units.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/calls/callgrind_costs.h"

typedef enum { OBJECTS, FILES, FUNCTIONS } name_space;

typedef struct {
    hl_callgrind_costs costs;
    const hl_read_request *request;
    hl_lines lines;
    uint64_t line_number, usable;
    hl_damage damage;
    hl_map aliases;   /* From a name space and number to an index of `names`. */
    hl_ids names;     /* Texts of the profile. */
    hl_ids functions; /* By a name with a context: twice the function's own, plus 1 if nested. */

    size_t positions;   /* How many start a cost line. */
    size_t line_column; /* Which of them is the line; `positions` or more for none. */
    int64_t pid, tid;   /* From the header being read. */
    bool in_body, by_callgrind, by_xdebug, names_creator, names_command, has_relative_costs;
    bool is_closed;        /* No cost has come since the last line of totals. */
    hl_fixed unchecked;    /* The first event's sum since then. */
    uint64_t wrong_totals; /* The line of the first that was not that sum, or 0. */

    uint32_t object, file;
    uint64_t line;
    hl_callgrind_function caller, callee; /* HL_NONE in what no line has stated. */
    bool is_nested;
    bool is_level_nested;    /* As `rec=` says, where names do not. */
    uint32_t function, site; /* HL_NONE until they are needed. */
    bool in_call;            /* The next cost line is that of a call. */
    uint64_t call_count;
} reader;

#define NO_FUNCTION ((hl_callgrind_function){HL_NONE, HL_NONE, HL_NONE})

static bool parse_number(hl_str word, uint64_t *out)
{
    return hl_str_take(&word, HL_S("0x")) ? hl_parse_hex(word, out) : hl_parse_u64(word, out);
}

/* The next word, if it is a plain decimal number, as nearly all are. */
static inline bool take_decimal(hl_str *rest, uint64_t *out)
{
    enum { SAFE_DIGITS = 18 };
    size_t end = 0;
    for (*out = 0; end < rest->len && hl_is_digit(rest->ptr[end]); end++)
        *out = *out * 10 + (uint64_t)(rest->ptr[end] - '0');
    if (end == 0 || end > SAFE_DIGITS || (end < rest->len && rest->ptr[end] != ' '))
        return false;
    *rest = hl_str_from(*rest, end + (end < rest->len));
    return true;
}

static bool parse_cost(hl_str word, hl_fixed *out)
{
    uint64_t whole = 0;
    if (!hl_str_eq(word, HL_S(".")) && !parse_number(word, &whole)) /* cachegrind's 0 */
        return hl_parse_signed_fixed(word, out);
    *out = whole * HL_FIXED_ONE;
    return true;
}

/* Returns their number, or SIZE_MAX if the text is something else. `rest` ends in no blank. */
static size_t parse_costs(reader *in, hl_str rest, hl_fixed *out)
{
    size_t count = 0;
    for (uint64_t whole; rest.len; count++) {
        if (count == in->costs.event_count)
            return SIZE_MAX;
        if (take_decimal(&rest, &whole)) {
            out[count] = whole * HL_FIXED_ONE;
        } else {
            hl_str word = hl_str_take_word(&rest);
            bool is_relative = hl_str_starts_in(word, "+ *");
            in->has_relative_costs |= is_relative;
            if (is_relative || !parse_cost(word, &out[count]))
                return SIZE_MAX;
        }
        if (in->costs.events[count].scale != 1)
            out[count] *= in->costs.events[count].scale;
    }
    return count;
}

/* "12", "+3", "-3" or "*". */
static bool take_position(hl_str *rest, uint64_t last, uint64_t *out)
{
    *rest = hl_str_trim_start(*rest);
    if (hl_str_take(rest, HL_S("* ")) || (rest->len == 1 && hl_str_take(rest, HL_S("*")))) {
        *out = last;
        return true;
    }
    bool is_below = hl_str_take(rest, HL_S("-"));
    bool is_above = !is_below && hl_str_take(rest, HL_S("+"));
    if (!take_decimal(rest, out)) {
        hl_str word = hl_str_take_word(rest);
        is_above |= hl_str_eq(word, HL_S("*"));
        if (!hl_str_eq(word, HL_S("*")) && !parse_number(word, out))
            return false;
    }
    *out = is_below ? last - *out : *out + (is_above ? last : 0);
    return true;
}

/* "name", "(3) name", or "(3)" for the name that had that number. HL_NONE if none had. */
static uint32_t name_of(reader *in, name_space space, hl_str text)
{
    text = hl_str_trim_start(text);
    hl_str digits =
        text.len && text.ptr[0] == '(' ? hl_str_leading_digits(hl_str_from(text, 1)) : HL_S("");
    hl_str rest = hl_str_from(text, digits.len ? digits.len + 1 : 0);
    uint64_t number;
    bool has_number = hl_parse_u64(digits, &number) && hl_str_take(&rest, HL_S(")"));
    if (has_number && rest.len == 0) {
        uint32_t known = hl_map_get(&in->aliases, number, space);
        /* A number that is never defined stands for no file or object, as from pprof. */
        return known != HL_NONE ? in->names.at[known] : space == FUNCTIONS ? HL_NONE : 0;
    }
    text = has_number ? hl_str_trim_start(rest) : text;
    bool is_unknown = text.len == 0 || hl_str_eq(text, HL_S("???"));
    uint32_t name = is_unknown && space != FUNCTIONS
                        ? 0
                        : hl_profile_string(in->costs.profile, is_unknown ? HL_S("???") : text);
    if (has_number)
        *hl_id_at(&in->names, hl_map_intern(&in->aliases, number, space, in->names.len)) = name;
    return name;
}

/* Takes a function's context off its name, and says whether that is a nested level of recursion. */
static bool take_context(reader *in, uint32_t *name)
{
    if (*hl_id_at(&in->functions, *name) == HL_NONE) {
        hl_str text = hl_profile_text(in->costs.profile, *name);
        hl_callgrind_name parts = hl_callgrind_split_name(text, in->by_callgrind);
        /* With --compress-mangled, the parts are numbers of names, as in "(4)'2'(7)". */
        uint32_t own =
            parts.function.len < text.len ? name_of(in, FUNCTIONS, parts.function) : *name;
        in->functions.at[*name] = 2 * (own == HL_NONE ? *name : own) + parts.is_nested;
        in->costs.separates_recursion |= parts.is_nested;
    }
    uint32_t both = in->functions.at[*name];
    *name = both / 2;
    return both % 2;
}

static uint32_t current_site(reader *in)
{
    if (in->function == HL_NONE)
        in->function = hl_callgrind_function_id(&in->costs, in->caller);
    if (in->site != HL_NONE)
        return in->site;
    hl_callgrind_site site = {in->function, in->caller.file, 0,
                              in->is_nested || in->is_level_nested};
    if (in->request->source_lines) {
        site.file = in->file;
        site.line = in->line <= INT32_MAX ? (uint32_t)in->line : 0;
    }
    return in->site = hl_callgrind_site_id(&in->costs, site);
}

/* A callee is in the caller's object and file, unless it has its own lines for those. */
static uint32_t current_call(reader *in)
{
    hl_callgrind_function callee = in->callee;
    callee.object = callee.object == HL_NONE ? in->object : callee.object;
    callee.file = callee.file == HL_NONE ? in->file : callee.file;
    in->callee.object = in->callee.file = HL_NONE;
    hl_callgrind_call call = {in->call_count, current_site(in)};
    call.is_nested = take_context(in, &callee.name);
    call.callee = hl_callgrind_function_id(&in->costs, callee);
    return hl_callgrind_call_id(&in->costs, call);
}

static bool take_cost_line(reader *in, hl_str rest)
{
    bool is_call = in->in_call;
    in->in_call = false;
    for (size_t i = 0; i < in->positions; i++) {
        uint64_t position;
        if (!take_position(&rest, in->line, &position))
            return false;
        if (i != in->line_column || position == in->line)
            continue;
        in->line = position;
        in->site = in->request->source_lines ? HL_NONE : in->site;
    }
    hl_fixed values[HL_MOST_EVENTS];
    size_t count = parse_costs(in, rest, values);
    if (count == SIZE_MAX || in->caller.name == HL_NONE || !in->costs.event_count ||
        (is_call && in->callee.name == HL_NONE))
        return false;
    size_t first = (is_call ? current_call(in) : current_site(in)) * in->costs.event_count;
    hl_fixed *sums = (is_call ? in->costs.call_sums.at : in->costs.site_sums.at) + first;
    for (size_t i = 0; i < count; i++)
        sums[i] = hl_saturating_add(sums[i], values[i]);
    if (count && !is_call)
        in->unchecked = hl_saturating_add(in->unchecked, values[0]);
    if (in->by_xdebug)
        hl_invocations_add(&in->costs.invocations, in->function, in->caller.name,
                           is_call ? in->callee.name : HL_NONE, values, count);
    in->in_body = true;
    in->is_closed = false;
    in->usable++;
    return true;
}

static bool enter_function(reader *in, hl_str text)
{
    hl_invocations_end_record(&in->costs.invocations);
    in->caller = (hl_callgrind_function){in->object, in->file, name_of(in, FUNCTIONS, text), true};
    in->callee = NO_FUNCTION;
    in->function = in->site = HL_NONE;
    in->in_call = false;
    if (in->caller.name == HL_NONE)
        return false;
    in->is_nested = take_context(in, &in->caller.name);
    return true;
}

static bool take_specification(reader *in, hl_str key, hl_str text)
{
    if (hl_str_eq(key, HL_S("calls"))) {
        in->in_call = true;
        in->call_count = 0;
        return parse_number(hl_str_take_word(&text), &in->call_count);
    }
    if (hl_str_eq(key, HL_S("fn")))
        return enter_function(in, text);
    if (hl_str_eq(key, HL_S("cfn")))
        return (in->callee.name = name_of(in, FUNCTIONS, text)) != HL_NONE;
    if (hl_str_eq(key, HL_S("cfi")) || hl_str_eq(key, HL_S("cfl"))) {
        in->callee.file = name_of(in, FILES, text);
    } else if (hl_str_eq(key, HL_S("cob"))) {
        in->callee.object = name_of(in, OBJECTS, text);
    } else if (hl_str_eq(key, HL_S("fl")) || hl_str_eq(key, HL_S("fi")) ||
               hl_str_eq(key, HL_S("fe"))) {
        in->file = name_of(in, FILES, text);
        in->site = HL_NONE;
    } else if (hl_str_eq(key, HL_S("ob"))) {
        in->object = name_of(in, OBJECTS, text);
        in->costs.names_symbols = true;
    } else if (hl_str_is_in(key, "jfi jfn frfi frfn")) {
        name_of(in, hl_str_ends(key, HL_S("i")) ? FILES : FUNCTIONS,
                text); /* It may define a number. */
    } else if (hl_str_eq(key, HL_S("rec"))) {
        in->is_level_nested = !hl_str_eq(text, HL_S("0"));
        in->costs.separates_recursion |= in->is_level_nested;
        in->site = HL_NONE;
    } else {
        return hl_str_is_in(key, "jump jcnd");
    }
    return true;
}

/* A unit is in the name, if anywhere: "Time_(10ns)", "cpu(ms)" or "ns". */
static hl_callgrind_event event_of(reader *in, hl_str name)
{
    hl_str unit = hl_unit_nanoseconds(name) ? name : HL_S("count");
    size_t open = hl_str_find_byte(name, '(');
    if (open && open != HL_NOWHERE && open + 2 < name.len && hl_str_ends(name, HL_S(")"))) {
        unit = hl_str_slice(name, open + 1, name.len - 1);
        name.len = open;
        hl_str_take_end(&name, HL_S("_"));
    } else if (in->by_xdebug) {
        unit = hl_str_eq(name, HL_S("Time")) ? HL_S("us") : HL_S("bytes");
    }
    uint32_t scale = hl_str_eq(unit, HL_S("10ns")) && hl_str_take(&unit, HL_S("10")) ? 10 : 1;
    unit = hl_str_eq(unit, HL_S("µs")) ? HL_S("us") : hl_unit_shortened(unit);
    return (hl_callgrind_event){hl_profile_metric(in->costs.profile, name, unit, false), scale};
}

/* Every part has this line. The parts of one thread with the same events are summed together. */
static bool begin_part(reader *in, hl_str names, hl_error *err)
{
    hl_callgrind_costs *costs = &in->costs;
    hl_callgrind_event events[HL_MOST_EVENTS] = {0};
    size_t count = 0;
    for (hl_str name; (name = hl_str_take_word(&names)).len; count++) {
        if (count == HL_MOST_EVENTS)
            return hl_fail(err, HL_ERR_INPUT, "it has more than %d events", HL_MOST_EVENTS);
        events[count] = event_of(in, name);
    }
    bool goes_on = count == costs->event_count && in->pid == costs->labels.pid &&
                   in->tid == costs->labels.tid && !memcmp(events, costs->events, sizeof events);
    if (!goes_on && !hl_callgrind_flush(costs, err))
        return false;
    memcpy(costs->events, events, sizeof events);
    costs->event_count = count;
    costs->labels.pid = in->pid;
    costs->labels.tid = in->tid;
    in->function = in->site = HL_NONE;
    in->in_body = in->is_level_nested = false;
    in->unchecked = 0;
    return true;
}

static void set_positions(reader *in, hl_str words)
{
    in->line_column = SIZE_MAX;
    in->positions = 0;
    for (hl_str word; (word = hl_str_take_word(&words)).len; in->positions++)
        in->line_column = hl_str_eq(word, HL_S("line")) ? in->positions : in->line_column;
}

/* Cachegrind names no creator. It ends with `summary:`, where callgrind has `totals:`. */
static bool is_by_cachegrind(const reader *in)
{
    return in->names_command && !in->names_creator;
}

static void check_totals(reader *in, hl_str text)
{
    hl_fixed totals[HL_MOST_EVENTS] = {0};
    if (!in->wrong_totals && parse_costs(in, text, totals) != SIZE_MAX &&
        totals[0] != in->unchecked)
        in->wrong_totals = in->line_number;
    in->unchecked = 0;
    in->is_closed = true;
}

static bool take_header(reader *in, hl_str key, hl_str text, hl_error *err)
{
    uint64_t number = 0;
    text = hl_str_trim_start(text);
    bool is_id = parse_number(text, &number) && number <= INT64_MAX;
    if (hl_str_eq(key, HL_S("events")))
        return begin_part(in, text, err);
    if (hl_str_eq(key, HL_S("version")) && number > 1)
        return hl_fail(err, HL_ERR_INPUT, "it is of version %.*s, and hotlap reads version 1",
                       HL_STR_ARG(text));
    if (hl_str_eq(key, HL_S("positions")))
        set_positions(in, text);
    if (hl_str_eq(key, HL_S("pid")) && is_id)
        in->pid = (int64_t)number;
    if (hl_str_eq(key, HL_S("thread")) && is_id)
        in->tid = (int64_t)number;
    if (hl_str_eq(key, HL_S("creator"))) {
        in->names_creator = true;
        in->by_callgrind = hl_str_starts(text, HL_S("callgrind-"));
        in->by_xdebug = hl_str_starts(text, HL_S("xdebug"));
    }
    in->names_command |= hl_str_eq(key, HL_S("cmd"));
    in->costs.names_symbols |= hl_str_eq(key, HL_S("desc"));
    if (hl_str_eq(key, HL_S("totals")) ||
        (hl_str_eq(key, HL_S("summary")) && in->in_body && is_by_cachegrind(in)))
        check_totals(in, text);
    return true;
}

/* Returns the '=' or ':' after a line's first word, or 0. */
static char split_key(hl_str line, hl_str *key, hl_str *rest)
{
    size_t end = HL_COUNT_WHILE(i, line.len, hl_is_alpha(line.ptr[i]));
    if (end == 0 || end == line.len || (line.ptr[end] != '=' && line.ptr[end] != ':'))
        return 0;
    *key = hl_str_slice(line, 0, end);
    *rest = hl_str_from(line, end + 1);
    return line.ptr[end];
}

/* Xdebug puts a rule of equals signs between the profiles that it appends to one file. */
static bool says_nothing(hl_str line)
{
    return line.len == 0 || line.ptr[0] == '#' || hl_str_starts(line, HL_S("===="));
}

static bool take_line(reader *in, hl_str line, hl_error *err)
{
    if (says_nothing(line))
        return true;
    hl_str key;
    hl_str rest;
    char mark = split_key(line, &key, &rest);
    if (mark == ':')
        return take_header(in, key, rest, err);
    if (!(mark ? take_specification(in, key, rest) : take_cost_line(in, line)))
        hl_damage_add(&in->damage, in->line_number, line);
    return true;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    reader *in = context;
    hl_lines_split(&in->lines, block->text, in->request->tuning.scanner);
    for (size_t i = 0; i < in->lines.ends.len; i++) {
        hl_str line = hl_str_trim(hl_without_bom(hl_lines_get(&in->lines, i)));
        in->line_number++;
        /* Valgrind ends every line, so one without an end was cut. */
        if (hl_lines_is_unterminated(&in->lines, i) &&
            !hl_str_starts_in(line, "totals: summary:") &&
            (in->by_callgrind || is_by_cachegrind(in)))
            break;
        if (!take_line(in, line, err))
            return false;
    }
    return true;
}

static bool finish(reader *in, const char *name, hl_capture *out, hl_error *err)
{
    const hl_observer *observer = in->request->observer;
    /* Then "-300" is a step from the cost before, and not a negative cost as from cg_diff. From
     * a producer that is known to write none, such a line is only damaged. */
    if (in->has_relative_costs && !in->by_callgrind && !in->by_xdebug)
        return hl_fail(err, HL_ERR_INPUT,
                       "it has costs such as +5 or *, and the format lets only positions be "
                       "relative; write each cost in full");
    if (!in->usable && in->damage.count)
        return hl_damage_refuse(&in->damage, "line of costs", err);
    if (!in->usable && !(in->is_closed && in->costs.event_count))
        return hl_fail(err, HL_ERR_INPUT, "it has no costs; did the program run to its end?");
    bool has_calls = in->costs.calls.len || out->profile->calls.len;
    if (!hl_callgrind_flush(&in->costs, err))
        return false;
    /* pprof, whose costs are sampled, counts no calls. */
    if (in->costs.has_counts || !has_calls)
        hl_call_graph_set_unsampled(out->profile);
    bool is_cut = !in->is_closed && (in->by_callgrind || is_by_cachegrind(in));
    out->usable = in->usable;
    out->damaged = in->damage.count + (is_cut || in->wrong_totals);
    hl_damage_report(&in->damage, name, "lines that are not of this format", observer);
    if (is_cut && !in->damage.count)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: it is cut short, since no line of totals ends it; the results cover what "
                  "came before",
                  name);
    else if (in->wrong_totals && !in->damage.count)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: its costs do not add up to the totals at line %llu, so some are missing or "
                  "were changed",
                  name, (unsigned long long)in->wrong_totals);
    /* Callgrind keeps levels apart unless told not to, and then a cycle need not be recursion. */
    if (in->costs.has_bounds && (!in->by_callgrind || in->costs.merges_recursion))
        hl_report_doubt(observer, HL_NOTICE_DOUBT, "mutual_recursion", name,
                        in->by_callgrind ? "record without --separate-recs=1" : NULL,
                        "some functions call each other in a cycle, whose levels the file does not "
                        "keep apart, so their totals are upper bounds");
    return true;
}

static bool read_callgrind(hl_source *source, const hl_read_request *request, hl_capture *out,
                           hl_error *err)
{
    static const hl_block_steps steps = {hl_cut_at_line, .commit = commit};
    if (!hl_call_graph_begin(request, out, err))
        return false;
    const char *name = hl_source_name(source);
    reader in = {{out->profile},  request,         .positions = 1,        .pid = HL_NO_ID,
                 .tid = HL_NO_ID, .site = HL_NONE, .caller = NO_FUNCTION, .callee = NO_FUNCTION};
    in.costs.labels.input = hl_profile_string(out->profile, hl_str_of(name));
    bool ok = hl_blocks_read(source, &steps, &in, &request->tuning, request->observer, err) &&
              finish(&in, name, out, err);
    hl_callgrind_free(&in.costs);
    hl_lines_free(&in.lines);
    hl_map_free(&in.aliases);
    free(in.names.at);
    free(in.functions.at);
    return ok;
}

/* The evidence is the format's own mark, or a header with `events:` and then a body's first line.
 */
static bool detect(hl_str head)
{
    bool has_events = false;
    for (hl_str line, key, rest; hl_str_split(&head, '\n', &line);) {
        line = hl_str_trim(line);
        if (hl_str_eq(line, HL_S("# callgrind format")))
            return true;
        if (says_nothing(line))
            continue;
        char mark = split_key(line, &key, &rest);
        if (mark != ':')
            return has_events && mark && hl_str_is_in(key, "ob fl fi fn");
        has_events |= hl_str_eq(key, HL_S("events"));
    }
    return false;
}

const hl_format hl_format_callgrind = {"callgrind", detect, read_callgrind};
