/* Chooses the samples and the scouts, and adapts their interval to the program. */
#include "agent/heap/heap.h"
#include "agent/parts.h"

enum {
    LEAST_INTERVAL = 64,
    MOST_INTERVAL = 512 << 10,
    /* Noticing blocks is paid from an allowance, which one part in TIME_PER_COST of the time fills
     * up again. It starts full, so that a short program gets enough samples too. */
    TIME_PER_COST = 100,
    ALLOWANCE_NS = 4 * 1000 * 1000,
    LEAST_LEFT_NS = 10 * 1000,
    /* The interval follows the allocations of about this much time. */
    MEMORY_NS = 100 * 1000 * 1000,
    /* Over a few dozen samples, their share of the time stays between these two. */
    LEAST_TIME_PER_COST = 30,
    MOST_TIME_PER_COST = 400,
    /* While the heap grows it is sampled more densely, since the peak is made of those blocks. */
    GROWING = 24,
    DENSITY_IN_GROWTH = 3,
    /* Longer ones count as these, so that waiting for a processor matters little. */
    LONGEST_GAP_NS = 2 * 1000 * 1000,
    LARGEST_COST_NS = 10 * 1000,
    /* What a noticed block costs besides the part that is timed, mainly when it is freed. */
    UNTIMED_COST_NS = 250,
    /* How many strata the averages remember. With fewer the interval jitters, which adds error. */
    DECAY = 64,
    /* Certain blocks are no part of a stratum, but so many end it, so that the interval adapts. */
    MOST_CERTAIN = 8,
    STALE_RATIO = 4,
    /* Looking for new libraries and for a new name takes system calls, so a thread does it only so
     * often, and for blocks far larger than the interval. */
    BETWEEN_LOOKS_NS = 500 * 1000,
    BETWEEN_NAMES_NS = 5 * 1000 * 1000,
};

typedef struct {
    bool is_open;
    uint16_t certain_blocks;
    uint32_t length;
    /* Places in it: of the two draws, and where its count of bytes runs out. */
    uint32_t sample_at, scout_at, stop_at;
} stratum;

static HL_THREAD_LOCAL struct {
    uint64_t random;
    uint32_t pid;                    /* That drew the following; 0 before the first draw. */
    uint32_t interval;               /* For the strata that start now. */
    uint32_t longest;                /* No stratum is longer. */
    stratum strata[HL_HEAP_CLASSES]; /* The current one of each class. */
    uint64_t cost_ns; /* Of the blocks that were noticed since the interval was chosen. */
    uint64_t began_ns, looked_ns, named_ns;
    uint64_t earned_ns; /* All that it has added to the allowance. */
} mine;

/* SplitMix64. */
static uint64_t next_random(void)
{
    uint64_t bits = mine.random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

#define LOAD(field) __atomic_load_n(&pace->field, __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&pace->field, value, __ATOMIC_RELAXED)

/* What the time since the latest stratum adds to the allowance. A long gap earns only by the
 * thread's CPU time, since the thread may have slept, or waited for hotlap. */
static uint64_t earn(uint64_t gap_ns)
{
    uint64_t earned_ns = (gap_ns < LONGEST_GAP_NS ? gap_ns : LONGEST_GAP_NS) / TIME_PER_COST;
    uint64_t due_ns =
        gap_ns > LONGEST_GAP_NS ? hl_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) / TIME_PER_COST : 0;
    earned_ns = due_ns > mine.earned_ns + earned_ns ? due_ns - mine.earned_ns : earned_ns;
    mine.earned_ns += earned_ns;
    return earned_ns;
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    value = value > least ? value : least;
    return value < most ? value : most;
}

static uint64_t decayed(uint64_t *sum, uint64_t latest)
{
    latest += __atomic_load_n(sum, __ATOMIC_RELAXED) * (DECAY - 1) / DECAY;
    __atomic_store_n(sum, latest, __ATOMIC_RELAXED);
    return latest;
}

/* For a given number of samples, the error is least if the interval never changes. So this is the
 * one at which the rest of the allowance would pay for the last MEMORY_NS again, which lets a phase
 * with many allocations have the samples that a quiet one saved. */
static uint64_t steady_interval(uint32_t ended, uint64_t gap_ns)
{
    hl_heap_pace *pace = &hl_agent->heap_pace;
    const uint64_t remembered_ns = MEMORY_NS / TIME_PER_COST; /* In terms of what is earned. */
    uint64_t earned_ns = earn(gap_ns);
    uint64_t spent_ns = LOAD(spent_ns) + mine.cost_ns;
    spent_ns = clamp(spent_ns, earned_ns, earned_ns + ALLOWANCE_NS - LEAST_LEFT_NS) - earned_ns;
    uint64_t demand = LOAD(demand);
    demand -= demand / remembered_ns * clamp(earned_ns, 0, remembered_ns);
    demand += mine.cost_ns * ended;
    STORE(spent_ns, spent_ns);
    STORE(demand, demand);
    return demand / (ALLOWANCE_NS - spent_ns);
}

/* `ended` is the length of the latest stratum. */
static uint32_t adapt_interval(uint32_t ended, uint64_t now_ns)
{
    hl_heap_pace *pace = &hl_agent->heap_pace;
    uint64_t last_ns = LOAD(last_ns);
    uint64_t gap_ns = now_ns > last_ns ? now_ns - last_ns : 0;
    STORE(last_ns, now_ns);
    /* At the interval work / time, the recent samples would have taken all of the time. */
    uint64_t work =
        decayed(&pace->costs_ns, mine.cost_ns) / DECAY * decayed(&pace->intervals, ended);
    uint64_t time_ns = decayed(&pace->gaps_ns, clamp(gap_ns, 0, LONGEST_GAP_NS)) + 1;
    uint64_t interval = clamp(steady_interval(ended, gap_ns), work * LEAST_TIME_PER_COST / time_ns,
                              work * MOST_TIME_PER_COST / time_ns);
    interval /= LOAD(growth) > GROWING ? DENSITY_IN_GROWTH : 1;
    return (uint32_t)clamp(interval, clamp(LOAD(least_interval), LEAST_INTERVAL, MOST_INTERVAL),
                           MOST_INTERVAL);
}

/* A stratum that is far longer than the new interval is given up, since its class may be a rare
 * one. The sample stays unbiased as long as a stratum's own draws do not decide when it ends. */
static void choose_interval(uint32_t ended, uint64_t now_ns)
{
    uint32_t given = hl_agent->settings.heap_interval;
    mine.interval = given == HL_HEAP_ADAPTIVE ? adapt_interval(ended, now_ns) : given;
    mine.cost_ns = 0;
    if (mine.longest / STALE_RATIO <= mine.interval)
        return;
    mine.longest = 2 * mine.interval;
    for (unsigned i = 0; i < HL_HEAP_CLASSES; i++) {
        if (mine.strata[i].length > mine.longest) {
            mine.strata[i] = (stratum){0};
            hl_heap_left.bytes[i] = 0;
        }
    }
}

/* Each stratum has draws of its own, so no pattern of allocations can keep in step with them. */
static stratum new_stratum(void)
{
    mine.longest = mine.interval > mine.longest ? mine.interval : mine.longest;
    uint64_t bits = next_random();
    return (stratum){true, 0, mine.interval, (uint32_t)((bits >> 32) * mine.interval >> 32),
                     (uint32_t)((bits & UINT32_MAX) * mine.interval >> 32)};
}

/* Returns how many bytes may pass from this place: up to the next draw, or else to the stratum's
 * end. So no block passes that is as large as the stratum. */
static uint32_t go_on_from(stratum *current, uint64_t at)
{
    current->stop_at = current->sample_at >= at ? current->sample_at : current->length;
    if (current->scout_at >= at && current->scout_at < current->stop_at)
        current->stop_at = current->scout_at;
    return (uint32_t)(current->stop_at - at);
}

/* Fills in the block's weights, and moves past it. */
static void weigh(hl_heap_event *event, uint64_t now_ns)
{
    unsigned size_class = hl_heap_class_of(event->size);
    stratum *current = &mine.strata[size_class];
    uint32_t *left = &hl_heap_left.bytes[size_class];
    if (!current->is_open) {
        *current = new_stratum();
        *left = go_on_from(current, 0);
    }
    event->interval = current->length;
    if (event->size >= current->length) {
        event->sample_weight = event->scout_weight = HL_HEAP_CERTAIN;
        if (++current->certain_blocks == MOST_CERTAIN) {
            choose_interval(current->length, now_ns);
            *current = new_stratum();
            *left = go_on_from(current, 0);
        }
        return;
    }
    uint64_t at = current->stop_at - *left;
    uint64_t end = at + event->size + 1;
    for (bool is_first = true;; is_first = false, at = 0) {
        uint32_t length = current->length;
        event->sample_weight += at <= current->sample_at && current->sample_at < end ? length : 0;
        event->scout_weight += at <= current->scout_at && current->scout_at < end ? length : 0;
        if (end <= length)
            break;
        end -= length;
        if (is_first)
            choose_interval(length, now_ns);
        *current = new_stratum();
    }
    *left = go_on_from(current, end);
}

/* Sends what hotlap needs to name the sample. Returns a stamp that is later than that. */
static hl_agent_trailer look_around(uintptr_t caller, bool is_large, uint64_t now_ns)
{
    hl_agent_send_mappings(caller, HL_AGENT_MAY_WAIT);
    /* Threads are mostly named as they start. */
    if (is_large || now_ns - mine.named_ns > BETWEEN_NAMES_NS ||
        now_ns - mine.began_ns < BETWEEN_NAMES_NS) {
        hl_agent_send_name(&hl_agent_self, 0, HL_AGENT_MAY_WAIT);
        mine.named_ns = now_ns;
    }
    mine.looked_ns = now_ns;
    return hl_heap_stamp();
}

static void send(hl_heap_event event, uintptr_t caller, hl_agent_trailer stamp)
{
    if (!caller) {
        hl_agent_record record;
        if (!hl_agent_begin_stamped(&record, stamp, HL_AGENT_MAY_WAIT))
            return;
        hl_agent_put(&record, &event, sizeof event);
        hl_agent_end(&record, HL_AGENT_HEAP_RECORD, 0);
        return;
    }
    hl_agent_sample sample = {HL_AGENT_HEAP_SAMPLE, .patience = HL_AGENT_MAY_WAIT, .data = &event,
                              .data_size = sizeof event, .stamp = &stamp};
    bool is_large = event.size >= event.interval * UINT64_C(64);
    if (is_large || stamp.time_ns - mine.looked_ns > BETWEEN_LOOKS_NS ||
        !hl_agent_knows_code(caller))
        stamp = look_around(caller, is_large, stamp.time_ns);
    hl_agent_registers_here(&sample.registers);
    hl_heap_send_sample(&sample);
}

void hl_heap_report(hl_heap_event event, uintptr_t caller)
{
    if (!hl_agent_wants(HL_AGENT_HEAP))
        return;
    hl_heap_pace *pace = &hl_agent->heap_pace;
    uint32_t growth = LOAD(growth);
    if (event.kind == HL_HEAP_FREED)
        STORE(growth, growth > 2 ? growth - 2 : 0);
    send(event, caller, hl_heap_stamp());
}

void *hl_heap_notice(void *block, size_t size, hl_heap_event_kind kind, uintptr_t caller)
{
    if (hl_heap_is_ignored || !block)
        return block;
    if (!hl_agent_wants(HL_AGENT_HEAP)) {
        hl_heap_left.bytes[hl_heap_class_of(size)] = UINT32_MAX;
        return block;
    }
    hl_agent_trailer stamp = hl_heap_stamp();
    if (mine.pid != stamp.pid) /* A child must not repeat its parent's draws. */
        mine.random ^= stamp.time_ns * 0x2545f4914f6cdd1dU ^ stamp.tid;
    if (!mine.pid) {
        mine.began_ns = stamp.time_ns;
        choose_interval(0, stamp.time_ns);
    }
    mine.pid = stamp.pid;
    hl_heap_event event = {(uintptr_t)block, size, kind};
    weigh(&event, stamp.time_ns);
    if ((!event.sample_weight && !event.scout_weight) || !hl_heap_mark(block))
        return block;
    send(event, event.sample_weight ? caller : 0, stamp);
    hl_heap_pace *pace = &hl_agent->heap_pace;
    uint32_t growth = LOAD(growth);
    STORE(growth, growth + (growth < 2 * GROWING));
    uint64_t cost_ns = hl_heap_stamp().time_ns - stamp.time_ns + UNTIMED_COST_NS;
    mine.cost_ns += cost_ns < LARGEST_COST_NS ? cost_ns : LARGEST_COST_NS;
    return block;
}
