/* Ninja's .ninja_log: a line for each output of each command that succeeded, over many builds. A
 * line has the start and end in milliseconds from the start of its build, the output's time of
 * change, its path and a hash of the command. Nothing marks where a build begins. */
#include "base/hash.h"
#include "model/trace/build.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/lanes.h"

#define HEADER HL_S("# ninja log v")

enum { NEWEST_VERSION = 7, NS_PER_MS = 1000000 };
/* How far a file's time may be from the moment at which Ninja started or ended its command. */
enum { LAG_NS = 50 * NS_PER_MS };

typedef struct {
    int64_t start, end;
    /* In nanoseconds. It is 0 for an output that is missing, and for old logs' whole seconds. */
    int64_t changed;
    uint64_t command;
    uint32_t output;
    bool in_last_build;
} entry;

typedef struct {
    hl_trace *trace;
    HL_VEC(entry) entries;
    hl_ids latest;       /* By output, its last entry. */
    size_t build;        /* The first entry of the latest build. */
    int64_t build_began; /* At the latest, going by its entries' `changed`; or 0. */
    bool build_repeats;  /* It ran an edge again, so it was not written by compacting the log. */
    uint64_t lines, version;
    hl_damage damage;
} log_reader;

/* On Windows it counts steps of 100 ns from about 2001, and elsewhere nanoseconds from 1970. */
static int64_t parse_changed(hl_str text)
{
    uint64_t changed;
    if (!hl_parse_u64(text, &changed) || changed < 1000000000000000U || changed >= HL_TIME_LIMIT)
        return 0;
    return (int64_t)(changed < HL_TIME_LIMIT / 100 ? 100 * changed : changed);
}

static bool parse_entry(log_reader *reader, hl_str line, entry *out)
{
    enum { START, END, CHANGED, OUTPUT, FIELDS };
    hl_str fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        if (!hl_str_split(&line, '\t', &fields[i]))
            return false;
    uint64_t start;
    uint64_t end;
    if (!line.len || !fields[OUTPUT].len || !hl_parse_u64(fields[START], &start) ||
        !hl_parse_u64(fields[END], &end) || start > end || end > UINT32_MAX)
        return false;
    *out = (entry){(int64_t)start * NS_PER_MS, (int64_t)end * NS_PER_MS,
                   parse_changed(fields[CHANGED]), hl_digest_of(line).low,
                   hl_trace_string(reader->trace, fields[OUTPUT])};
    return true;
}

/* A build's lines are in order of their ends, and name no output twice. An output changes while its
 * command runs, so the build began between `changed - end` and `changed - start`. */
static bool starts_build(log_reader *reader, const entry *one)
{
    enum { SLACK_NS = 1000 * NS_PER_MS };
    uint32_t earlier = *hl_id_at(&reader->latest, one->output);
    return !reader->entries.len || one->end < HL_LAST(reader->entries).end ||
           (earlier != HL_NONE && earlier >= reader->build) ||
           (reader->build_began && one->changed - one->end > reader->build_began + SLACK_NS);
}

static void read_line(log_reader *reader, hl_str line)
{
    reader->lines++;
    line = hl_str_trim_end(line);
    if (hl_str_take(&line, HEADER) && hl_parse_u64(line, &reader->version))
        return;
    entry one;
    if (!parse_entry(reader, line, &one)) {
        if (line.len && !hl_is_comment(line))
            hl_damage_add(&reader->damage, reader->lines, line);
        return;
    }
    if (starts_build(reader, &one)) {
        reader->build = reader->entries.len;
        reader->build_began = 0;
        reader->build_repeats = false;
    }
    reader->build_repeats |= *hl_id_at(&reader->latest, one.output) != HL_NONE;
    reader->build_began = HL_MAX(reader->build_began, one.changed - one.start);
    *hl_id_at(&reader->latest, one.output) = (uint32_t)reader->entries.len;
    HL_PUSH(reader->entries, one);
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)err;
    hl_str line;
    for (hl_str rest = block->text; hl_str_split(&rest, '\n', &line);)
        read_line(context, line);
    return true;
}

/* How many other commands started or ended when their output changed, if a build began then. */
static size_t count_witnesses(const log_reader *reader, const entry *except, int64_t began)
{
    size_t count = 0;
    for (size_t i = 0; i < reader->entries.len; i++) {
        const entry *one = &reader->entries.at[i];
        count += one->command != except->command &&
                 (llabs(one->changed - one->start - began) <= LAG_NS ||
                  llabs(one->changed - one->end - began) <= LAG_NS);
    }
    return count;
}

/* When the last build began, going by the outputs' times; 0 if there are none. Up to v5 such a time
 * is near its command's end. From v6 it is the command's start, unless the rule has `restat`. */
static int64_t last_build_start(const log_reader *reader)
{
    const entry *newest = reader->entries.at;
    for (const entry *one = newest; one <= &HL_LAST(reader->entries); one++)
        newest = one->changed - one->end > newest->changed - newest->end ? one : newest;
    if (!newest->changed)
        return 0;
    int64_t by_start = newest->changed - newest->start;
    int64_t by_end = newest->changed - newest->end;
    size_t for_start = count_witnesses(reader, newest, by_start);
    size_t for_end = count_witnesses(reader, newest, by_end);
    return for_start + (reader->version > 5) > for_end ? by_start : by_end;
}

typedef enum { KNOWN, INFERRED, UNKNOWN } certainty;

/* The last build is the log's last run of lines, unless Ninja has compacted the log since, which
 * shuffles them. Then it is the entries whose outputs changed after that build began. */
static certainty find_last_build(log_reader *reader)
{
    enum { LONGEST_RUN_BY_CHANCE = 6 };
    entry *entries = reader->entries.at;
    size_t count = reader->entries.len;
    int64_t began = last_build_start(reader);
    size_t recent = 0;
    size_t run_edges = 0;
    bool recent_before_run = false;
    bool old_in_run = false;
    for (size_t i = 0; i < count; i++) {
        entry *one = &entries[i];
        one->in_last_build = began && one->changed - one->start >= began - LAG_NS;
        recent += one->in_last_build;
        bool is_in_run = i >= reader->build;
        run_edges += is_in_run && (i == reader->build || one->command != one[-1].command);
        recent_before_run |= !is_in_run && one->in_last_build;
        old_in_run |= is_in_run && one->changed && !one->in_last_build;
    }
    bool may_be_chance = !reader->build_repeats && run_edges <= LONGEST_RUN_BY_CHANCE;
    if ((recent_before_run && !reader->build_repeats) || (old_in_run && may_be_chance))
        return recent == count ? KNOWN : INFERRED;
    for (size_t i = 0; i < count; i++)
        entries[i].in_last_build = i >= reader->build;
    return may_be_chance && reader->build && !began ? UNKNOWN : KNOWN;
}

static uint32_t process_of(hl_trace *trace, bool in_last_build)
{
    uint32_t process = hl_trace_process(trace, hl_numbered(in_last_build ? 1 : 2));
    trace->processes.at[process].name =
        hl_trace_string(trace, in_last_build ? HL_S("last build") : HL_S("earlier builds"));
    return process;
}

/* An edge with several outputs has equal lines for them, and is named after the first. Returns how
 * many edges were last run by an earlier build. */
static size_t add_edges(log_reader *reader, bool with_earlier)
{
    hl_trace *trace = reader->trace;
    hl_map edges = {0};
    HL_VEC(hl_lane_use) uses = {0};
    hl_ids names = {0};
    size_t earlier = 0;
    for (size_t i = 0; i < reader->entries.len; i++) {
        const entry *one = &reader->entries.at[i];
        uint64_t times =
            hl_pair((uint32_t)(one->start / NS_PER_MS), (uint32_t)(one->end / NS_PER_MS));
        if (reader->latest.at[one->output] != i ||
            hl_map_intern(&edges, one->command, times, i) != i)
            continue;
        earlier += !one->in_last_build;
        if (!one->in_last_build && !with_earlier)
            continue;
        HL_PUSH(uses, (hl_lane_use){one->start, one->end, process_of(trace, one->in_last_build)});
        HL_PUSH(names, one->output);
    }
    hl_assign_lanes(trace, uses.at, uses.len, "job");
    uint32_t category = hl_trace_string(trace, HL_S("build"));
    for (size_t i = 0; i < uses.len; i++) {
        const hl_lane_use *use = &uses.at[i];
        hl_trace_add_span(trace, use->track,
                          (hl_span){use->start, use->end - use->start, names.at[i], category});
    }
    hl_map_free(&edges);
    free(uses.at);
    free(names.at);
    return earlier;
}

static void finish(log_reader *reader, const char *name, const hl_read_request *request)
{
    /* Two incremental builds would differ by which files were touched. */
    const hl_needs *needs = &request->needs;
    bool only_adds_up =
        (needs->compares || (needs->forgets & (HL_FORGET_TIMELINE | HL_FORGET_TRACES))) &&
        !request->time.given;
    certainty last_build = find_last_build(reader);
    if (last_build != KNOWN && !only_adds_up)
        hl_report_doubt(request->observer, HL_NOTICE_DOUBT, "compacted_log", name,
                        "read the log straight after a build that runs something", "%s",
                        last_build == INFERRED
                            ? "the log has been compacted, so its last build cannot be known; this "
                              "is inferred from the outputs' modification times, and lacks any "
                              "edge that left an old time on its output"
                            : "the log may have been compacted, and has no exact modification "
                              "times, so its last build cannot be known; these are its last lines");
    size_t earlier = add_edges(reader, only_adds_up);
    if (earlier)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  only_adds_up ? "%s: counting the latest run of each edge, which for %zu of them "
                                 "was before the last build"
                               : "%s: showing the last build; `hotlap top` also counts the edges "
                                 "that only earlier builds ran: %zu",
                  name, earlier);
    if (reader->version > NEWEST_VERSION)
        hl_notify(request->observer, HL_NOTICE_DOUBT,
                  "%s: hotlap knows Ninja's log up to v%d, and this one is newer; what has changed "
                  "since may be misread",
                  name, NEWEST_VERSION);
    hl_damage_report(&reader->damage, name, "skipped lines that are no entry", request->observer);
}

static bool read_ninja_log(hl_source *source, const hl_read_request *request, hl_capture *out,
                           hl_error *err)
{
    static const hl_block_steps steps = {.cut = hl_cut_at_line, .commit = commit};
    const char *name = hl_source_name(source);
    log_reader reader = {hl_trace_open_input(&out->trace, name)};
    bool ok = hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err);
    if (ok && !reader.entries.len)
        ok = reader.damage.count
                 ? hl_damage_refuse(&reader.damage, "entry of a Ninja log", err)
                 : hl_fail(err, HL_ERR_INPUT, "it has no entries; run `ninja` to build something");
    if (ok)
        finish(&reader, name, request);
    out->damaged = reader.damage.count;
    out->usable = reader.entries.len;
    free(reader.entries.at);
    free(reader.latest.at);
    return ok;
}

static bool detect(hl_str head)
{
    return hl_str_starts(hl_str_trim_start(head), HEADER);
}

static const hl_traits traits = {.tracks_are_job_slots = true};

const hl_format hl_format_ninja_log = {"ninja-log", detect, read_ninja_log, .traits = &traits};
