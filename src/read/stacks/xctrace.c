/* The XML of `xctrace export`: Instruments' tables of samples, with a <row> for each sample.
 *
 * Each value is written once, with an "id". Where it recurs, an empty element has that id as its
 * "ref". Here every value is one number, such as the id of a frame or a stack in the profile. */
#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/held_rows.h"
#include "read/stacks/modules.h"
#include "read/xml.h"

#define EXPORT_COMMAND                                                                  \
    "`xctrace export --input X.trace --xpath '/trace-toc/run[@number=\"1\"]/data/table" \
    "[@schema=\"time-profile\"]'`"

/* The elements that matter. The first three are kinds of weight, and so of metrics, as is SAMPLES.
 */
typedef enum {
    WEIGHT,
    CYCLES,
    EVENTS,
    TIME,
    THREAD,
    TID,
    PROCESS,
    PID,
    TAGGED_BACKTRACE,
    BACKTRACE,
    FRAME,
    BINARY,
    PATH,
    KINDS,
    SAMPLES = EVENTS + 1,
} kind;

static const char *const element_names[KINDS] = {
    "weight", "cycle-weight",     "pmc-event", "sample-time", "thread", "tid", "process",
    "pid",    "tagged-backtrace", "backtrace", "frame",       "binary", "path"};

#define NO_VALUE UINT64_MAX

typedef struct {
    hl_profile *profile;
    const hl_read_request *request;
    uint32_t input;
    hl_held_rows held;
    hl_damage damage;
    uint64_t rows;
    bool lacks_callers;
    hl_window extent;
    bool is_profile;      /* The table in hand is one of samples. */
    uint32_t other_table; /* The schema of one that was not, in the profile. */
    uint64_t first_weight;
    bool weights_vary;

    hl_map places; /* In `known`, by id and kind. */
    HL_VEC(uint64_t) known;

    /* Of the row in hand, by kind: the id and ref of the open element, and the latest value. */
    uint64_t ids[KINDS], refs[KINDS], values[KINDS];
    bool is_damaged;
    uint32_t thread_name, leaf_name;
    hl_frame frame;
    hl_ids frames; /* Innermost first. */
} reader;

static kind kind_of(hl_str name)
{
    kind found = 0;
    while (found < KINDS && !hl_str_eq(name, hl_str_of(element_names[found])))
        found++;
    return found;
}

static uint64_t number_of(hl_str text)
{
    uint64_t number;
    return hl_parse_u64(text, &number) && number <= INT64_MAX ? number : NO_VALUE;
}

static uint32_t string_before(const reader *work, hl_str text, hl_str end)
{
    text.len = HL_MIN(text.len, hl_str_find(text, end));
    hl_str_take_end(&text, HL_S("("));
    return hl_profile_string(work->profile, hl_str_trim(text));
}

static void start_value(reader *work, kind which, const hl_xml_element *element)
{
    work->ids[which] = number_of(hl_xml_attribute(element, "id"));
    work->refs[which] = number_of(hl_xml_attribute(element, "ref"));
    if (work->refs[which] != NO_VALUE)
        return;
    if (which == THREAD) { /* "Main Thread 0xe7716 (oven, pid: 23369)" */
        work->thread_name = string_before(work, hl_xml_attribute(element, "fmt"), HL_S("0x"));
    } else if (which == BACKTRACE) { /* "bake ← (8 other frames)" */
        work->leaf_name = string_before(work, hl_xml_attribute(element, "fmt"), HL_S(" ← "));
        work->frames.len = 0;
    } else if (which == FRAME) {
        work->frame =
            (hl_frame){hl_profile_string(work->profile, hl_xml_attribute(element, "name"))};
        work->values[BINARY] = work->values[PATH] = 0;
    } else if (which == BINARY) {
        hl_str path = hl_xml_attribute(element, "path");
        work->values[BINARY] =
            hl_profile_string(work->profile, path.len ? path : hl_xml_attribute(element, "name"));
    }
}

static void start(void *context, const hl_xml_element *element)
{
    reader *work = context;
    kind which = kind_of(element->name);
    if (which != KINDS) {
        start_value(work, which, element);
    } else if (hl_str_eq(element->name, HL_S("row"))) {
        memset(work->values, 0xff, sizeof work->values);
        work->is_damaged = false;
    } else if (hl_str_eq(element->name, HL_S("source"))) {
        uint64_t line = number_of(hl_xml_attribute(element, "line"));
        work->frame.line = line <= INT32_MAX ? (uint32_t)line : 0;
    } else if (hl_str_eq(element->name, HL_S("schema"))) {
        hl_str name = hl_xml_attribute(element, "name");
        work->is_profile = hl_str_is_in(name, "time-profile cpu-profile counters-profile");
        if (!work->is_profile)
            work->other_table = hl_profile_string(work->profile, name);
    }
}

/* A frame without a symbol has its address for a name. */
static uint32_t add_frame(reader *work, hl_frame frame)
{
    hl_str name = hl_profile_text(work->profile, frame.name);
    uint64_t address = 0;
    if (name.len == 0 || (hl_str_take(&name, HL_S("0x")) && hl_parse_hex(name, &address)))
        frame = hl_unknown_frame(work->profile, frame, work->request->addresses ? &address : NULL);
    else
        frame.flags = HL_FRAME_SYMBOL;
    return hl_profile_frame(work->profile, frame);
}

/* Before Xcode 14.3 a backtrace has bare addresses, and only its summary names the innermost. */
static uint32_t add_stack(reader *work)
{
    if (work->frames.len == 0 && work->leaf_name) {
        HL_PUSH(work->frames, add_frame(work, (hl_frame){work->leaf_name}));
        work->lacks_callers = true;
    }
    uint32_t node = HL_ROOT;
    while (work->frames.len)
        node = hl_tree_child(&work->profile->tree, node, work->frames.at[--work->frames.len]);
    return node;
}

static int64_t id_of(uint64_t value)
{
    return value == NO_VALUE ? HL_NO_ID : (int64_t)value;
}

static uint32_t string_of(uint64_t value)
{
    return value == NO_VALUE ? 0 : (uint32_t)value;
}

static uint64_t new_value(reader *work, kind which, hl_str text)
{
    const uint64_t *values = work->values;
    switch (which) {
    case THREAD:
        return hl_profile_labels(work->profile,
                                 (hl_labels){id_of(values[PROCESS]), id_of(values[TID]),
                                             work->thread_name, work->input});
    case PROCESS:
        return values[PID];
    case TAGGED_BACKTRACE:
        return values[BACKTRACE] == NO_VALUE ? HL_ROOT : values[BACKTRACE];
    case BACKTRACE:
        return work->is_damaged ? NO_VALUE : add_stack(work);
    case FRAME:
        work->frame.module = string_of(values[BINARY]);
        work->frame.file = string_of(values[PATH]);
        return add_frame(work, work->frame);
    case BINARY:
        return string_of(values[BINARY]);
    case PATH:
        return hl_profile_string(work->profile, text);
    default:
        return number_of(text);
    }
}

static void end_value(reader *work, kind which, hl_str text)
{
    uint64_t value = NO_VALUE;
    if (work->refs[which] == NO_VALUE) {
        value = new_value(work, which, text);
        uint32_t place = HL_INTERN(&work->places, work->ids[which], which, work->known, value);
        work->known.at[place] = value;
    } else {
        uint32_t place = hl_map_get(&work->places, work->refs[which], which);
        value = place == HL_NONE ? NO_VALUE : work->known.at[place];
    }
    work->values[which == TAGGED_BACKTRACE ? BACKTRACE : which] = value;
    work->is_damaged |= value == NO_VALUE && which != PID && which != PROCESS && which != TID;
    if (which == FRAME && value != NO_VALUE)
        HL_PUSH(work->frames, (uint32_t)value);
}

static void end_row(reader *work, uint64_t line)
{
    const uint64_t *values = work->values;
    kind unit = WEIGHT;
    while (unit < SAMPLES && values[unit] == NO_VALUE)
        unit++;
    if (work->is_damaged || unit == SAMPLES || values[TIME] == NO_VALUE) {
        hl_damage_add(&work->damage, line, HL_S("<row>"));
        return;
    }
    if (work->rows++ == 0)
        work->first_weight = values[unit];
    work->weights_vary |= values[unit] != work->first_weight;
    int64_t ns = (int64_t)values[TIME];
    hl_window_widen(&work->extent, ns, ns);
    hl_row row = {values[unit] * HL_FIXED_ONE, 1, .metric = unit};
    row.stack = values[BACKTRACE] == NO_VALUE ? HL_ROOT : (uint32_t)values[BACKTRACE];
    row.labels =
        values[THREAD] != NO_VALUE
            ? (uint32_t)values[THREAD]
            : hl_profile_labels(work->profile, (hl_labels){HL_NO_ID, HL_NO_ID, 0, work->input});
    hl_hold_row(&work->held, row, ns);
    hl_hold_row(&work->held, (hl_row){HL_FIXED_ONE, 1, row.stack, row.labels, SAMPLES}, ns);
}

static void end(void *context, const hl_xml_element *element)
{
    reader *work = context;
    kind which = kind_of(element->name);
    if (which != KINDS)
        end_value(work, which, element->text);
    else if (work->is_profile && hl_str_eq(element->name, HL_S("row")))
        end_row(work, element->line);
}

/* A count of samples is the default, unless they differ in weight. */
static bool fill_profile(reader *work, hl_error *err)
{
    static const char *const metrics[][2] = {
        {"time", "ns"}, {"cycles", "count"}, {"events", "count"}, {"samples", "samples"}};
    hl_profile *profile = work->profile;
    uint32_t ids[HL_COUNT(metrics)] = {0};
    for (uint32_t i = 0; i < HL_COUNT(metrics); i++) {
        uint32_t which = work->weights_vary ? i : (i + SAMPLES) % HL_COUNT(metrics);
        if (hl_held_rows_have(&work->held, which))
            ids[which] = hl_profile_metric(profile, hl_str_of(metrics[which][0]),
                                           hl_str_of(metrics[which][1]), true);
    }
    if (!work->weights_vary && hl_held_rows_have(&work->held, WEIGHT))
        profile->period = (hl_period){hl_profile_string(profile, HL_S("samples")),
                                      hl_profile_string(profile, HL_S("nanoseconds")),
                                      (int64_t)work->first_weight};
    profile->duration_ns = work->extent.to - work->extent.from;
    return hl_release_rows(&work->held, ids, profile, err);
}

static bool finish(reader *work, const char *name, hl_capture *out, hl_error *err)
{
    const hl_observer *observer = work->request->observer;
    const char *other = hl_profile_text(work->profile, work->other_table).ptr;
    if (work->rows == 0 && work->other_table)
        return hl_fail(err, HL_ERR_INPUT,
                       "its table is %.60s, which is no profile; export with " EXPORT_COMMAND,
                       other);
    if (work->rows == 0)
        return hl_damage_refuse(&work->damage, "sample", err);
    if (work->other_table)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: left out the tables that are no profile, as %.60s", name, other);
    if (work->lacks_callers)
        hl_report_doubt(observer, HL_NOTICE_DOUBT, HL_BROKEN_STACKS, name,
                        "export it with Xcode 14.3 or later",
                        "it names no callers, so totals equal self");
    hl_damage_report(&work->damage, name, "skipped rows that lack a value", observer);
    out->damaged += work->damage.count;
    out->usable = work->rows;
    return fill_profile(work, err);
}

static bool detect(hl_str head)
{
    return hl_xml_has_root(head, "trace-query-result") || hl_xml_has_root(head, "trace-toc");
}

static bool read_xctrace(hl_source *source, const hl_read_request *request, hl_capture *out,
                         hl_error *err)
{
    static const hl_xml_steps steps = {"xctrace", start, end};
    hl_str head = hl_source_peeked(source);
    if (!hl_xml_has_root(head, "trace-query-result"))
        return hl_fail(err, HL_ERR_INPUT, "it is %s; export the samples with " EXPORT_COMMAND,
                       detect(head) ? "only a table of contents" : "no table from xctrace");
    const char *name = hl_source_name(source);
    reader work = {hl_profile_new(), request, .held = {request}, .extent = HL_EMPTY_WINDOW};
    out->profile = work.profile;
    work.input = hl_profile_string(work.profile, hl_str_of(name));
    memset(work.values, 0xff, sizeof work.values);
    bool ok =
        hl_xml_read(source, &steps, &work, request, out, err) && finish(&work, name, out, err);
    hl_held_rows_free(&work.held);
    hl_map_free(&work.places);
    free(work.known.at);
    free(work.frames.at);
    return ok;
}

const hl_format hl_format_xctrace = {"xctrace", detect, read_xctrace, .ignores_lines = true};
