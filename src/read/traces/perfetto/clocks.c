/* Clocks. Each snapshot relates some of them at one moment, which makes a graph. A reading reaches
 * the trace's clock along the shortest path, at each step by the latest snapshot that is not after
 * it, or else by the first. */
#include "base/sort.h"
#include "read/traces/perfetto/reader.h"

enum { BOOT_CLOCK = 6, FIRST_OWN_CLOCK = 64, LAST_OWN_CLOCK = 127, MOST_CLOCKS = 256 };

/* The distance of a clock that stands in for the trace's, for want of a path to that. */
#define STAND_IN (HL_NONE / 2)

static bool is_own_clock(uint32_t id)
{
    return id >= FIRST_OWN_CLOCK && id <= LAST_OWN_CLOCK;
}

/* Some ids belong to one sequence, and the others to a machine. */
static uint64_t owner_of(const pf_sequence *sequence, uint32_t id)
{
    return hl_pair(sequence->machine, is_own_clock(id) ? sequence->id : 0);
}

static uint32_t find_clock(const pf_clocks *clocks, const pf_sequence *sequence, uint32_t id)
{
    uint32_t first = hl_map_get(&clocks->ids, id, owner_of(sequence, id));
    return first == HL_NONE ? HL_NONE : clocks->all.at[first].current;
}

static uint32_t add_clock(pf_clocks *clocks, uint32_t id)
{
    uint32_t index = (uint32_t)clocks->all.len;
    HL_PUSH(clocks->all, (pf_clock){.id = id, .current = index, .distance = HL_NONE, .unit = 1});
    return index;
}

static uint32_t clock_of(pf_clocks *clocks, const pf_sequence *sequence, uint32_t id)
{
    uint32_t first = hl_map_intern(&clocks->ids, id, owner_of(sequence, id), clocks->all.len);
    return first == clocks->all.len ? add_clock(clocks, id) : clocks->all.at[first].current;
}

/* Passes on a clock's distance to all that it brings nearer. A link's opposite is its index ^ 1. */
static void spread_from(pf_clocks *clocks, uint32_t start)
{
    hl_ids queue = {0};
    HL_PUSH(queue, start);
    for (size_t next = 0; next < queue.len; next++) {
        const pf_clock *near = &clocks->all.at[queue.at[next]];
        for (size_t i = 0; i < near->links.len; i++) {
            uint32_t link = near->links.at[i];
            pf_clock *far = &clocks->all.at[clocks->links.at[link].to];
            if (far->distance <= near->distance + 1)
                continue;
            far->distance = near->distance + 1;
            far->route = link ^ 1;
            HL_PUSH(queue, clocks->links.at[link].to);
        }
    }
    free(queue.at);
}

static void make_root(pf_clocks *clocks, uint32_t index, uint32_t distance)
{
    clocks->all.at[index].distance = distance;
    clocks->all.at[index].route = HL_NONE;
    spread_from(clocks, index);
}

static void set_trace_clock(pf_clocks *clocks, uint32_t id)
{
    for (size_t i = 0; i < clocks->all.len; i++)
        clocks->all.at[i].distance = HL_NONE;
    clocks->of_trace = clock_of(clocks, &(pf_sequence){0}, id);
    make_root(clocks, clocks->of_trace, 0);
}

void pf_clocks_init(pf_clocks *clocks)
{
    clocks->in_use = HL_NONE;
    set_trace_clock(clocks, BOOT_CLOCK);
}

void pf_clocks_free(pf_clocks *clocks)
{
    for (size_t i = 0; i < clocks->all.len; i++)
        free(clocks->all.at[i].links.at);
    for (size_t i = 0; i < clocks->links.len; i++)
        free(clocks->links.at[i].moments.at);
    free(clocks->all.at);
    free(clocks->links.at);
    hl_map_free(&clocks->ids);
    hl_map_free(&clocks->link_ids);
}

/* A clock that was set back, as the wall clock can be, keeps its earlier moments. */
static void add_moment(pf_clock_link *link, hl_fixed from, hl_fixed to)
{
    if (link->moments.len == 0 || HL_LAST(link->moments).from < from)
        HL_PUSH(link->moments, (pf_clock_moment){from, to});
}

typedef struct {
    hl_fixed ns;
    uint32_t id, unit;
    bool incremental;
    uint32_t clock;
} reading;

/* `near` is no further from the trace's clock than `far`. */
static void relate(pf_clocks *clocks, const reading *near, const reading *far)
{
    uint32_t fresh = (uint32_t)clocks->links.len;
    uint32_t link = hl_map_intern(&clocks->link_ids, near->clock, far->clock, fresh);
    if (link == fresh) {
        hl_map_intern(&clocks->link_ids, far->clock, near->clock, link ^ 1);
        HL_PUSH(clocks->links, (pf_clock_link){far->clock});
        HL_PUSH(clocks->links, (pf_clock_link){near->clock});
        HL_PUSH(clocks->all.at[near->clock].links, link);
        HL_PUSH(clocks->all.at[far->clock].links, link ^ 1);
    }
    add_moment(&clocks->links.at[link], near->ns, far->ns);
    add_moment(&clocks->links.at[link ^ 1], far->ns, near->ns);
    uint32_t distance = clocks->all.at[near->clock].distance;
    pf_clock *other = &clocks->all.at[far->clock];
    if (distance != HL_NONE && distance + 1 < other->distance) {
        other->distance = distance + 1;
        other->route = link ^ 1;
        spread_from(clocks, far->clock);
    }
}

static reading parse_reading(hl_str message)
{
    uint64_t unit = hl_proto_last(message, HL_PF_CLOCK_UNIT).value;
    unit = HL_MIN(HL_MAX(unit, 1), UINT32_MAX);
    return (reading){.ns = (hl_fixed)hl_proto_last(message, HL_PF_CLOCK_TIME).value * unit,
                     .id = (uint32_t)hl_proto_last(message, HL_PF_CLOCK_ID).value,
                     .unit = (uint32_t)unit,
                     .incremental = hl_proto_last(message, HL_PF_CLOCK_INCREMENTAL).value};
}

/* Finds the reading's clock. A sequence may start its own anew, and that is then another clock. */
static void define_clock(pf_clocks *clocks, const pf_sequence *sequence, reading *one)
{
    one->clock = clock_of(clocks, sequence, one->id);
    const pf_clock *known = &clocks->all.at[one->clock];
    if (is_own_clock(one->id) && known->links.len && one->ns < known->now) {
        one->clock = add_clock(clocks, one->id);
        uint32_t first = hl_map_get(&clocks->ids, one->id, owner_of(sequence, one->id));
        clocks->all.at[first].current = one->clock;
    }
    pf_clock *clock = &clocks->all.at[one->clock];
    clock->unit = one->unit;
    clock->incremental = one->incremental && is_own_clock(one->id);
    clock->now = one->ns;
}

/* Looking ahead must not disturb a sequence's own clock, which its waiting events still need. */
static bool take_reading(pf_clocks *clocks, const pf_sequence *sequence, bool ahead, reading *one)
{
    if (!ahead || !is_own_clock(one->id)) {
        define_clock(clocks, sequence, one);
        return true;
    }
    one->clock = find_clock(clocks, sequence, one->id);
    return one->clock != HL_NONE && clocks->all.at[one->clock].distance == HL_NONE;
}

static bool is_better_hub(const pf_clocks *clocks, const reading *one, const reading *hub)
{
    uint32_t own = clocks->all.at[one->clock].distance;
    uint32_t best = clocks->all.at[hub->clock].distance;
    return own != best ? own < best : is_own_clock(hub->id) && !is_own_clock(one->id);
}

void pf_read_clocks(pf_clocks *clocks, const pf_sequence *sequence, hl_str message, bool ahead)
{
    reading readings[MOST_CLOCKS];
    size_t count = 0;
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &field);) {
        if (field.tag == HL_PF_SNAPSHOT_CLOCK && count < MOST_CLOCKS) {
            readings[count] = parse_reading(field.bytes);
            count += take_reading(clocks, sequence, ahead, &readings[count]);
        } else if (field.tag == HL_PF_SNAPSHOT_PRIMARY && field.value && !sequence->machine &&
                   !clocks->is_stated && clocks->in_use == HL_NONE) {
            clocks->is_stated = true;
            set_trace_clock(clocks, (uint32_t)field.value);
        }
    }
    /* Relating each to one of them is as exact as relating all pairs. */
    size_t hub = 0;
    for (size_t i = 1; i < count; i++)
        hub = is_better_hub(clocks, &readings[i], &readings[hub]) ? i : hub;
    for (size_t i = 0; i < count; i++)
        if (readings[i].clock != readings[hub].clock)
            relate(clocks, &readings[hub], &readings[i]);
}

static bool find_boot_time(hl_str exchange, uint32_t side, hl_fixed *ns)
{
    hl_proto_field field;
    hl_proto proto = hl_proto_over(exchange);
    if (!hl_proto_find(&proto, side, &field))
        return false;
    for (proto = hl_proto_over(field.bytes); hl_proto_find(&proto, HL_PF_SNAPSHOT_CLOCK, &field);) {
        reading one = parse_reading(field.bytes);
        *ns = one.ns;
        if (one.id == BOOT_CLOCK)
            return true;
    }
    return false;
}

/* The machines read their clocks in turn: remote, host, remote, host. As in NTP, each of the two
 * middle readings is taken to be simultaneous with the mean of its neighbours. */
void pf_read_remote_clocks(pf_clocks *clocks, const pf_sequence *sequence, hl_str message)
{
    hl_fixed remote[2];
    hl_fixed host[2];
    hl_proto_field field;
    hl_proto proto = hl_proto_over(message);
    for (size_t i = 0; i < 2; i++)
        if (!hl_proto_find(&proto, HL_PF_SYNC_EXCHANGE, &field) ||
            !find_boot_time(field.bytes, HL_PF_EXCHANGE_REMOTE, &remote[i]) ||
            !find_boot_time(field.bytes, HL_PF_EXCHANGE_HOST, &host[i]))
            return;
    reading near = {(3 * host[0] + host[1]) / 4,
                    .clock = clock_of(clocks, &(pf_sequence){0}, BOOT_CLOCK)};
    reading far = {(remote[0] + 3 * remote[1]) / 4,
                   .clock = clock_of(clocks, sequence, BOOT_CLOCK)};
    if (near.clock != far.clock)
        relate(clocks, &near, &far);
}

uint32_t pf_clock_named(pf_clocks *clocks, const pf_sequence *sequence, uint32_t id)
{
    if (id == 0)
        return sequence->machine ? clock_of(clocks, sequence, BOOT_CLOCK) : clocks->of_trace;
    return is_own_clock(id) ? find_clock(clocks, sequence, id) : clock_of(clocks, sequence, id);
}

bool pf_read_time(pf_clocks *clocks, uint32_t index, uint64_t written, hl_fixed *ns)
{
    pf_clock *clock = &clocks->all.at[index];
    *ns = (clock->incremental ? clock->now : 0) + (hl_fixed)written * clock->unit;
    if (*ns > UINT64_MAX)
        return false;
    clock->now = clock->incremental ? *ns : clock->now;
    return true;
}

/* Returns the clock at the end of the path. */
static uint32_t follow_route(const pf_clocks *clocks, uint32_t index, hl_fixed *ns)
{
    while (clocks->all.at[index].distance != HL_NONE && clocks->all.at[index].route != HL_NONE) {
        const pf_clock_link *link = &clocks->links.at[clocks->all.at[index].route];
        const pf_clock_moment *moments = link->moments.at;
        size_t at = HL_COUNT_LEADING(i, link->moments.len - 1, moments[i + 1].from <= *ns);
        *ns += moments[at].to - moments[at].from;
        index = link->to;
    }
    return index;
}

hl_fixed pf_trace_time(pf_clocks *clocks, uint32_t index, hl_fixed ns)
{
    const pf_clock *clock = &clocks->all.at[index];
    if (clock->distance == HL_NONE) {
        bool has_base = is_own_clock(clock->id) && clock->links.len;
        make_root(clocks, has_base ? clocks->links.at[clock->links.at[0]].to : index, STAND_IN);
    }
    uint32_t root = follow_route(clocks, index, &ns);
    clocks->are_mixed |= clocks->in_use != HL_NONE && clocks->in_use != root;
    clocks->in_use = root;
    return ns;
}

hl_fixed pf_monotonic_lead(pf_clocks *clocks, hl_fixed near_ns)
{
    hl_fixed converted = near_ns;
    follow_route(clocks, clock_of(clocks, &(pf_sequence){0}, PF_MONOTONIC_CLOCK), &converted);
    return near_ns - converted;
}
