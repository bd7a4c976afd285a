#include "read/stacks/perf/events.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/word.h"

/* Where perf_event_attr has its fields. */
enum {
    AT_TYPE = 0,
    AT_CONFIG = 8,
    AT_PERIOD = 16,
    AT_FIELDS = 24,
    AT_READ_FORMAT = 32,
    AT_FLAGS = 40,
    AT_BRANCH_FORMAT = 72,
    AT_REGISTERS = 80,
    AT_STACK_BYTES = 88,
};
enum { IS_INHERITED = 1 << 1, HAS_FREQUENCY = 1 << 10, MARKS_ALL_RECORDS = 1 << 18 };

/* Of two names, the first is the one that perf prints. */
static const struct {
    const char *name;
    uint32_t type, config;
} common_events[] = {
    {"cycles", HL_PERF_HARDWARE, 0},
    {"cpu-cycles", HL_PERF_HARDWARE, 0},
    {"instructions", HL_PERF_HARDWARE, 1},
    {"cache-references", HL_PERF_HARDWARE, 2},
    {"cache-misses", HL_PERF_HARDWARE, 3},
    {"branches", HL_PERF_HARDWARE, 4},
    {"branch-instructions", HL_PERF_HARDWARE, 4},
    {"branch-misses", HL_PERF_HARDWARE, 5},
    {"bus-cycles", HL_PERF_HARDWARE, 6},
    {"stalled-cycles-frontend", HL_PERF_HARDWARE, 7},
    {"stalled-cycles-backend", HL_PERF_HARDWARE, 8},
    {"ref-cycles", HL_PERF_HARDWARE, 9},
    {"cpu-clock", HL_PERF_SOFTWARE, 0},
    {"task-clock", HL_PERF_SOFTWARE, 1},
    {"page-faults", HL_PERF_SOFTWARE, 2},
    {"faults", HL_PERF_SOFTWARE, 2},
    {"context-switches", HL_PERF_SOFTWARE, 3},
    {"cs", HL_PERF_SOFTWARE, 3},
    {"cpu-migrations", HL_PERF_SOFTWARE, 4},
    {"migrations", HL_PERF_SOFTWARE, 4},
    {"minor-faults", HL_PERF_SOFTWARE, 5},
    {"major-faults", HL_PERF_SOFTWARE, 6},
    {"alignment-faults", HL_PERF_SOFTWARE, 7},
    {"emulation-faults", HL_PERF_SOFTWARE, 8},
};

static bool cache_event_named(hl_str name, uint64_t *config)
{
    static const char *const caches[] = {"L1-dcache-", "L1-icache-", "LLC-", "dTLB-",
                                         "iTLB-",      "branch-",    "node-"};
    static const char *const counts[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    size_t cache = HL_COUNT_WHILE(i, HL_COUNT(caches), !hl_str_take(&name, hl_str_of(caches[i])));
    for (size_t i = 0; cache < HL_COUNT(caches) && i < 2 * HL_COUNT(counts); i++) {
        if (hl_str_eq(name, hl_str_of(counts[i / 2][i % 2]))) {
            *config = cache | i / 2 << 8 | i % 2 << 16;
            return true;
        }
    }
    return false;
}

bool hl_perf_event_named(hl_str name, uint32_t *type, uint64_t *config)
{
    for (size_t i = 0; i < HL_COUNT(common_events); i++) {
        if (hl_str_eq(name, hl_str_of(common_events[i].name))) {
            *type = common_events[i].type;
            *config = common_events[i].config;
            return true;
        }
    }
    *type = HL_PERF_CACHE;
    if (cache_event_named(name, config))
        return true;
    *type = HL_PERF_RAW;
    return hl_str_take(&name, HL_S("r")) && hl_parse_hex(name, config);
}

static hl_str usual_name(hl_arena *arena, const hl_perf_event *event)
{
    /* The upper half says on which kind of core. */
    uint64_t config = event->type == HL_PERF_HARDWARE ? (uint32_t)event->config : event->config;
    for (size_t i = 0; i < HL_COUNT(common_events); i++)
        if (common_events[i].type == event->type && common_events[i].config == config)
            return hl_str_of(common_events[i].name);
    return hl_str_printf(arena, "event-%" PRIu32 "-%#" PRIx64, event->type, event->config);
}

/* The struct has grown over the years, and what an old one lacks is zero. */
static uint64_t attribute(hl_str attributes, size_t at)
{
    return at + sizeof(uint64_t) <= attributes.len ? hl_load_le64(attributes.ptr + at) : 0;
}

hl_perf_event *hl_perf_events_add(hl_perf_events *events, hl_str attributes)
{
    uint64_t flags = attribute(attributes, AT_FLAGS);
    hl_perf_event event = {
        .type = (uint32_t)attribute(attributes, AT_TYPE),
        .config = attribute(attributes, AT_CONFIG),
        .period = flags & HAS_FREQUENCY ? 0 : attribute(attributes, AT_PERIOD),
        .fields = attribute(attributes, AT_FIELDS),
        .read_format = attribute(attributes, AT_READ_FORMAT),
        .branch_format = attribute(attributes, AT_BRANCH_FORMAT),
        .registers = attribute(attributes, AT_REGISTERS),
        .stack_bytes = (uint32_t)attribute(attributes, AT_STACK_BYTES),
        .is_inherited = flags & IS_INHERITED,
        .marks_all_records = flags & MARKS_ALL_RECORDS,
        .metric = HL_NONE,
    };
    event.name = usual_name(&events->names, &event);
    HL_PUSH(events->list, event);
    return &HL_LAST(events->list);
}

void hl_perf_events_add_id(hl_perf_events *events, size_t event, uint64_t id)
{
    if (hl_map_intern(&events->counter_ids, id, 0, events->counters.len) == events->counters.len)
        HL_PUSH(events->counters, (hl_perf_counter){(uint32_t)event});
}

hl_perf_counter *hl_perf_events_counter(const hl_perf_events *events, uint64_t id)
{
    uint32_t index = hl_map_get(&events->counter_ids, id, 0);
    return index == HL_NONE ? NULL : &events->counters.at[index];
}

uint64_t *hl_perf_events_last_count(hl_perf_events *events, hl_perf_counter *counter, uint32_t tid)
{
    if (!events->list.at[counter->event].is_inherited)
        return &counter->count;
    uint64_t key = hl_pair((uint32_t)(counter - events->counters.at), tid);
    uint32_t id = HL_INTERN(&events->thread_count_ids, key, 0, events->thread_counts, 0);
    return &events->thread_counts.at[id];
}

void hl_perf_events_free(hl_perf_events *events)
{
    free(events->thread_counts.at);
    hl_map_free(&events->thread_count_ids);
    free(events->list.at);
    free(events->counters.at);
    hl_map_free(&events->counter_ids);
    hl_arena_free(&events->names);
}

/* The scheduler's sched_stat_runtime and its like count nanoseconds, not occurrences. */
static bool is_timing_tracepoint(hl_str name)
{
    return hl_str_starts(name, HL_S("sched:sched_stat_"));
}

hl_str hl_perf_period_unit(hl_str name)
{
    hl_str_take(&name, HL_S("software/"));
    bool is_time = hl_str_starts(name, HL_S("cpu-clock")) ||
                   hl_str_starts(name, HL_S("task-clock")) ||
                   hl_str_starts(name, HL_S(HL_PERF_OFF_CPU_EVENT)) || is_timing_tracepoint(name);
    return is_time ? HL_S("ns") : HL_S("count");
}

hl_str hl_perf_event_unit(const hl_perf_event *event)
{
    bool states_weight = event->fields & (HL_SAMPLE_PERIOD | HL_SAMPLE_READ);
    bool is_clock = event->type == HL_PERF_SOFTWARE && event->config <= 1;
    if (event->starts_waits || hl_str_eq(event->name, HL_S(HL_PERF_OFF_CPU_EVENT)))
        return HL_S("ns");
    if (!states_weight && !event->period)
        return HL_S("samples");
    if (is_clock || (states_weight && is_timing_tracepoint(event->name)))
        return HL_S("ns");
    return event->type == HL_PERF_TRACEPOINT && event->period == 1 ? HL_S("samples")
                                                                   : HL_S("count");
}

static bool is_kind_of_core(hl_str unit)
{
    return hl_str_starts_in(unit, "cpu_core cpu_atom cpu_lowpower armv7_ armv8_ armv9_ apple_");
}

/* A raw code, as in "r01c2" or "event=0xc2,umask=1", means something else on each kind of core. */
static bool is_raw_code(hl_str terms)
{
    hl_str first = hl_str_before(terms, HL_S(","));
    uint64_t code;
    return !first.len || hl_str_contains(first, HL_S("=")) ||
           (hl_str_take(&first, HL_S("r")) &&
            (hl_str_starts(first, HL_S("0x")) || hl_parse_hex(first, &code)));
}

hl_str hl_perf_metric_name(hl_arena *arena, hl_str event)
{
    hl_str rest = event;
    hl_str unit;
    hl_str terms;
    if (!is_kind_of_core(event) || !hl_str_split(&rest, '/', &unit) ||
        !hl_str_split(&rest, '/', &terms) || is_raw_code(terms))
        return event;
    hl_str_take(&rest, HL_S(":"));
    /* As perf spells it where all cores are alike: "cycles:P", or "mem-loads/ldlat=30/P". */
    hl_str name = hl_str_take_until(&terms, HL_S(","));
    if (terms.len)
        return hl_str_printf(arena, "%.*s/%.*s/%.*s", HL_STR_ARG(name), HL_STR_ARG(terms),
                             HL_STR_ARG(rest));
    return hl_str_printf(arena, "%.*s%s%.*s", HL_STR_ARG(name), rest.len ? ":" : "",
                         HL_STR_ARG(rest));
}
