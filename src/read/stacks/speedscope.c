/* speedscope's own format: shared frames, and a sampled or evented profile for each thread. */
#include <inttypes.h>

#include "model/units.h"
#include "read/stacks/json_profile.h"
#include "read/stacks/modules.h"

enum { TYPE, NAME, UNIT, START, SAMPLES, WEIGHTS, EVENTS, PROFILE_KEYS };
static const char *const profile_keys[] = {"type",    "name",    "unit",  "startValue",
                                           "samples", "weights", "events"};

typedef struct {
    hl_str at[PROFILE_KEYS];
} profile_members;

typedef struct {
    int64_t index;
    hl_fixed since;
    uint32_t stack;   /* That ends with this frame. */
    bool lost_caller; /* A frame below it was closed, so it must close at the same time. */
} open_frame;

typedef struct {
    hl_json_profile *file;
    HL_VEC(profile_members) profiles;
    hl_ids frames;       /* The profile's id of each; HL_NONE for what is no function. */
    hl_fixed origin_ns;  /* Where --time counts from. */
    uint32_t own_metric; /* That hotlap noted when it wrote the file, or HL_NONE. */
    hl_integers indexes;
    HL_VEC(open_frame) open;
    size_t settled; /* Open frames, from the outermost, whose `stack` is up to date. */
    hl_decimals weights;
} reader;

/* dotnet-trace ends each stack in one of these, to say whether managed code was running. */
static bool is_dotnet_mark(const hl_str *values)
{
    return (hl_json_is(values[0], "CPU_TIME") || hl_json_is(values[0], "UNMANAGED_CODE_TIME")) &&
           !hl_str_starts(values[1], HL_S("\""));
}

static void read_frames(reader *work, hl_str list)
{
    static const char *const keys[] = {"name", "file", "line"};
    for (hl_json_walk at = hl_json_walk_of(list); hl_json_walk_next(&at) && !at.cut;) {
        hl_str values[HL_COUNT(keys)];
        hl_json_pick(at.value, keys, HL_COUNT(keys), values);
        hl_profile *profile = work->file->profile;
        hl_frame frame = {.line = hl_json_line_number(hl_json_integer(values[2]))};
        frame.name = hl_json_profile_string(work->file, values[0]);
        frame.file = hl_json_profile_string(work->file, values[1]);
        if (!frame.name) {
            frame.name = hl_profile_string(profile, HL_S("[unknown]"));
            frame.flags = HL_FRAME_UNKNOWN;
        } else if (hl_is_native_name(hl_profile_text(profile, frame.name))) {
            frame.flags = HL_FRAME_SYMBOL;
        }
        HL_PUSH(work->frames, is_dotnet_mark(values) ? HL_NONE : hl_profile_frame(profile, frame));
    }
}

static bool check_frame(const reader *work, hl_str place, int64_t index, hl_error *err)
{
    return (index >= 0 && (uint64_t)index < work->frames.len) ||
           hl_json_profile_fail(work->file, place, err,
                                "a stack has a frame that is none of the %zu in \"shared\"",
                                work->frames.len);
}

static uint32_t call(const reader *work, uint32_t stack, int64_t index)
{
    uint32_t frame = work->frames.at[index];
    return frame == HL_NONE ? stack : hl_tree_child(&work->file->profile->tree, stack, frame);
}

static bool read_sampled(reader *work, const hl_str *members, hl_row row, hl_error *err)
{
    hl_json_profile *file = work->file;
    if (!hl_json_profile_decimals(file, members[WEIGHTS], "weights", &work->weights, err))
        return false;
    size_t count = 0;
    for (hl_json_walk at = hl_json_walk_of(members[SAMPLES]); hl_json_walk_next(&at); count++) {
        if (count >= work->weights.len)
            continue;
        if (!hl_json_profile_integers(file, at.value, "samples", &work->indexes, err))
            return false;
        row.stack = HL_ROOT;
        for (size_t i = 0; i < work->indexes.len; i++) {
            if (!check_frame(work, at.value, work->indexes.at[i], err))
                return false;
            row.stack = call(work, row.stack, work->indexes.at[i]);
        }
        row.weight = work->weights.at[count];
        row.samples = 1;
        file->samples += row.weight >= 0;
        if (row.weight < 0)
            hl_json_profile_skip(file, at.value);
        else if (!hl_profile_add(file->profile, row, err))
            return false;
    }
    return count == work->weights.len ||
           hl_json_profile_fail(file, members[SAMPLES], err,
                                "there are %zu samples and %zu weights", count, work->weights.len);
}

static int64_t unit_ns(const hl_str *members, hl_buf *scratch)
{
    return hl_unit_nanoseconds(hl_json_as_text(members[UNIT], scratch));
}

/* How much of a stretch --time keeps, in the profile's unit. */
static hl_fixed length_kept(const reader *work, int64_t ns_each, hl_fixed from, hl_fixed to)
{
    const hl_time_range *range = &work->file->request->time;
    if (range->given) {
        from = HL_MAX(from, (work->origin_ns + range->from_ns * HL_FIXED_ONE) / ns_each);
        to = HL_MIN(to, (work->origin_ns + range->to_ns * HL_FIXED_ONE) / ns_each);
    }
    return HL_MAX(to - from, 0);
}

/* Events of one time may come in any order, as sorting them by time leaves them. */
static bool close_frame(reader *work, int64_t index, hl_fixed time)
{
    enum { MOST_PASSED = 1024 };
    open_frame *open = work->open.at;
    size_t count = work->open.len;
    size_t above =
        HL_COUNT_WHILE(i, HL_MIN(count, MOST_PASSED), open[count - 1 - i].index != index);
    if (above == HL_MIN(count, MOST_PASSED))
        return false;
    work->open.len--;
    work->settled = HL_MIN(work->settled, work->open.len - above);
    for (size_t i = work->open.len - above; i < work->open.len; i++) {
        open[i] = open[i + 1];
        open[i].lost_caller |= open[i].since < time;
    }
    return true;
}

#define NOT_INNERMOST "an event closes a frame that is not the innermost open one"

static bool open_or_close(reader *work, hl_str event, const hl_str *values, hl_fixed time,
                          hl_error *err)
{
    int64_t index = hl_json_integer(values[1]);
    if (hl_json_is(values[0], "O")) {
        HL_PUSH(work->open, (open_frame){index, time});
        return check_frame(work, event, index, err);
    }
    if (!hl_json_is(values[0], "C"))
        return hl_json_profile_fail(work->file, event, err, "an event's type is not O or C");
    return close_frame(work, index, time) ||
           hl_json_profile_fail(work->file, event, err, NOT_INNERMOST);
}

/* Finds the stacks of the open frames, once all events of a time have come. */
static bool settle(reader *work, hl_str event, hl_error *err)
{
    for (open_frame *open = work->open.at; work->settled < work->open.len; work->settled++) {
        size_t i = work->settled;
        if (open[i].lost_caller)
            return hl_json_profile_fail(work->file, event, err, NOT_INNERMOST);
        open[i].stack = call(work, i ? open[i - 1].stack : HL_ROOT, open[i].index);
    }
    return true;
}

/* speedscope also takes a number in quotes. */
static bool read_time(hl_json_profile *file, hl_str value, hl_fixed *out)
{
    return hl_parse_signed_fixed(hl_json_as_text(value, &file->scratch), out);
}

static bool read_evented(reader *work, const hl_str *members, hl_row row, hl_error *err)
{
    static const char *const keys[] = {"type", "frame", "at"};
    hl_json_profile *file = work->file;
    int64_t ns_each = unit_ns(members, &file->scratch);
    hl_fixed last = 0;
    hl_str last_event = {0};
    for (hl_json_walk at = hl_json_walk_of(members[EVENTS]); hl_json_walk_next(&at);) {
        hl_str values[HL_COUNT(keys)];
        hl_json_pick(at.value, keys, HL_COUNT(keys), values);
        hl_fixed time;
        if (!read_time(file, values[2], &time) || (last_event.len && time < last))
            return hl_json_profile_fail(file, at.value, err,
                                        "an event has no time, or an earlier one than the last");
        if (work->open.len && time > last) {
            if (!settle(work, last_event, err))
                return false;
            row.stack = HL_LAST(work->open).stack;
            row.weight = length_kept(work, ns_each, last, time);
            if (row.weight && !hl_profile_add(file->profile, row, err))
                return false;
        }
        if (!open_or_close(work, at.value, values, time, err))
            return false;
        last = time;
        last_event = at.value;
    }
    return work->open.len == 0 ||
           (settle(work, last_event, err) &&
            hl_json_profile_fail(file, members[EVENTS], err,
                                 "frame %" PRId64 " is opened and never closed",
                                 HL_LAST(work->open).index));
}

static bool read_profile(reader *work, const hl_str *members, hl_error *err)
{
    hl_json_profile *file = work->file;
    bool sampled = hl_json_is(members[TYPE], "sampled");
    if (!sampled && !hl_json_is(members[TYPE], "evented"))
        return hl_json_profile_fail(file, members[TYPE], err,
                                    "a profile is neither sampled nor evented");
    hl_labels labels = {HL_NO_ID, HL_NO_ID, hl_json_profile_string(file, members[NAME]),
                        file->input};
    hl_row row = {.labels = hl_profile_labels(file->profile, labels)};
    hl_str unit = hl_json_as_text(members[UNIT], &file->scratch);
    unit = unit.len ? unit : HL_S("none");
    row.metric = work->own_metric;
    if (row.metric == HL_NONE)
        row.metric = hl_profile_metric(
            file->profile, unit,
            hl_str_eq(unit, HL_S("none")) ? HL_S("count") : hl_unit_shortened(unit), sampled);
    return sampled ? read_sampled(work, members, row, err) : read_evented(work, members, row, err);
}

static bool find_origin(reader *work, hl_error *err)
{
    for (size_t i = 0; i < work->profiles.len; i++) {
        const hl_str *members = work->profiles.at[i].at;
        int64_t ns_each = unit_ns(members, &work->file->scratch);
        hl_fixed start;
        if (!hl_json_is(members[TYPE], "evented") || !ns_each ||
            !read_time(work->file, members[START], &start))
            return hl_fail(err, HL_ERR_INPUT,
                           "--time applies only to speedscope's evented profiles of time");
        work->origin_ns = i ? HL_MIN(work->origin_ns, start * ns_each) : start * ns_each;
    }
    return true;
}

/* Returns the metric that hotlap noted. It writes one sample for each distinct stack, so their
 * number says nothing. */
static uint32_t read_own_note(hl_json_profile *file, hl_str note)
{
    uint32_t name = hl_json_profile_string(file, hl_json_member(note, "metric"));
    uint32_t unit = hl_json_profile_string(file, hl_json_member(note, "unit"));
    int64_t version = hl_json_integer(hl_json_member(note, "version"));
    if (version > 1)
        hl_notify(file->request->observer, HL_NOTICE_DOUBT,
                  "%s: a newer hotlap wrote it, so its metric may be misread; update hotlap",
                  file->name);
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(note, "doubts")); hl_json_walk_next(&at);)
        hl_doubt_restore(file->request->observer, file->name,
                         hl_json_as_text(at.value, &file->scratch));
    if (!name || version != 1)
        return HL_NONE;
    return hl_profile_metric(file->profile, hl_profile_text(file->profile, name),
                             hl_profile_text(file->profile, unit), false);
}

static bool is_empty(const hl_str *members)
{
    return !hl_json_first(members[SAMPLES]).len && !hl_json_first(members[EVENTS]).len;
}

static bool parse(hl_json_profile *file, hl_error *err)
{
    static const char *const keys[] = {"shared", "profiles", "hotlap"};
    hl_str values[HL_COUNT(keys)];
    hl_json_pick(file->text, keys, HL_COUNT(keys), values);
    reader work = {file, .own_metric = read_own_note(file, values[2])};
    read_frames(&work, hl_json_member(values[0], "frames"));
    bool ok = true;
    hl_json_walk at = hl_json_walk_of(values[1]);
    while (ok && hl_json_walk_next(&at) && !at.cut) {
        HL_PUSH(work.profiles, (profile_members){0});
        ok = hl_json_pick(at.value, profile_keys, PROFILE_KEYS, HL_LAST(work.profiles).at) ||
             hl_json_profile_fail(file, at.value, err, "a profile is no JSON object");
    }
    ok = ok && (hl_json_walk_is_sound(&at) ||
                hl_json_profile_fail(file, values[1], err, "\"profiles\" is no JSON list"));
    ok = ok && (!file->request->time.given || find_origin(&work, err));
    /* The first unit is the default metric, so empty profiles come last. */
    for (int wants_empty = 0; wants_empty < 2; wants_empty++)
        for (size_t i = 0; ok && i < work.profiles.len; i++)
            if (is_empty(work.profiles.at[i].at) == wants_empty)
                ok = read_profile(&work, work.profiles.at[i].at, err);
    free(work.profiles.at);
    free(work.frames.at);
    free(work.indexes.at);
    free(work.open.at);
    free(work.weights.at);
    return ok;
}

static bool detect(hl_str head)
{
    static const char *const keys[] = {"$schema", "shared", "profiles"};
    hl_str values[HL_COUNT(keys)];
    hl_json_pick(head, keys, HL_COUNT(keys), values);
    hl_str type = hl_json_member(hl_json_first(values[2]), "type");
    return hl_str_contains(values[0], HL_S("speedscope")) ||
           hl_json_member(values[1], "frames").len || hl_json_is(type, "sampled") ||
           hl_json_is(type, "evented");
}

const hl_format hl_format_speedscope = {"speedscope", detect, .parse_json_profile = parse,
                                        .ignores_lines = true};
