/* Chooses the samples and the scouts, and adapts their interval to the program. */
#include "agent/heap/heap.h"
#include "agent/parts.h"

enum {
    LEAST_INTERVAL = 64,
    MOST_INTERVAL = 512 << 10,
    /* Noticing blocks may take one part in so many of the time. */
    TIME_PER_COST = 60,
    /* It may take a larger part until it has cost BURST_NS, which time without allocations earns
     * back. So a short program, or a short phase of one, gets enough samples too. Three quarters
     * of that are kept for when the heap grows, since the peak is made of those blocks. */
    TIME_PER_COST_IN_BURST = 6,
    BURST_NS = 8 * 1000 * 1000,
    GROWING = 24,
    PAUSE_NS = 1000 * 1000,
    /* Longer ones count as these, so that waiting for a processor matters little. */
    LONGEST_GAP_NS = 1000 * 1000,
    LARGEST_COST_NS = 20 * 1000,
    DECAY = 64,
    /* Looking for new libraries takes system calls, so a thread does it only so often, and for
     * blocks that are certain to be sampled. */
    BETWEEN_LOOKS_NS = 500 * 1000,
};

HL_THREAD_LOCAL bool hl_heap_is_ignored;

static HL_THREAD_LOCAL struct {
    uint64_t random;
    uint32_t pid; /* That drew the following; 0 before the first draw. */
    uint32_t interval;
    /* How much further than hl_heap_bytes_left the next of each is. One of them is 0. */
    uint64_t to_sample, to_scout;
    uint64_t looked_ns;
    uint64_t cost_ns; /* Of noticing the latest block. */
    uint64_t paid_ns; /* How much of what its CPU time has earned is used or saved. */
} mine;

/* SplitMix64. */
static uint64_t next_random(void)
{
    uint64_t bits = mine.random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* An exponentially distributed number of bytes: -ln(u) * interval. It uses whole numbers, since a
 * program may trap inexact floating-point results, or look at their flags. */
static uint64_t draw(void)
{
    const uint64_t one = UINT64_C(1) << 30;
    const uint64_t ln_2 = 744261118; /* Times `one`, as are the others. */
    uint64_t bits = next_random() | 1;
    int zeros = __builtin_clzll(bits);
    /* u = m / 2^(zeros + 1) with m from 1 to 2, and ln(m) = 2 (z + z^3 / 3 + z^5 / 5 + ...). */
    uint64_t m = bits << zeros >> 33;
    uint64_t z = (m - one) * one / (m + one);
    uint64_t square = z * z / one;
    uint64_t series = one / 11;
    for (uint64_t odd = 9; odd < 11; odd -= 2)
        series = one / odd + series * square / one;
    uint64_t minus_ln = (uint64_t)(zeros + 1) * ln_2 - 2 * z * series / one;
    return (minus_ln >> 8) * mine.interval >> 22;
}

#define LOAD(field) __atomic_load_n(&pace->field, __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&pace->field, value, __ATOMIC_RELAXED)

/* The cost that the thread's CPU time allowed, and that it did not cause. Time in which it slept,
 * or waited for hotlap, earns none. */
static uint64_t take_savings(void)
{
    uint64_t earned_ns = hl_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) / TIME_PER_COST;
    uint64_t saved_ns = earned_ns > mine.paid_ns ? earned_ns - mine.paid_ns : 0;
    mine.paid_ns += saved_ns;
    return saved_ns;
}

static uint64_t decayed(uint64_t *sum, uint64_t latest)
{
    latest += __atomic_load_n(sum, __ATOMIC_RELAXED) * (DECAY - 1) / DECAY;
    __atomic_store_n(sum, latest, __ATOMIC_RELAXED);
    return latest;
}

/* The recent interval, scaled by how the recent cost compares with what the time allows. */
static uint32_t adapt_interval(uint64_t now_ns)
{
    hl_heap_pace *pace = &hl_agent->heap_pace;
    uint64_t last_ns = LOAD(last_ns);
    uint64_t gap_ns = now_ns > last_ns ? now_ns - last_ns : 0;
    uint64_t spent_ns = LOAD(spent_ns);
    uint64_t saved_ns = gap_ns > PAUSE_NS ? take_savings() : 0;
    spent_ns = spent_ns > saved_ns ? spent_ns - saved_ns : 0;
    uint32_t growth = LOAD(growth);
    STORE(growth, growth + (growth < 2 * GROWING));
    bool is_burst = spent_ns < (growth > GROWING ? BURST_NS : BURST_NS / 4);
    *(is_burst ? &spent_ns : &mine.paid_ns) += mine.cost_ns;
    STORE(last_ns, now_ns);
    STORE(spent_ns, spent_ns);
    uint64_t gaps_ns = decayed(&pace->gaps_ns, gap_ns < LONGEST_GAP_NS ? gap_ns : LONGEST_GAP_NS);
    uint64_t wanted_ns = decayed(&pace->costs_ns, mine.cost_ns) *
                         (is_burst ? TIME_PER_COST_IN_BURST : TIME_PER_COST);
    uint64_t interval =
        decayed(&pace->intervals, mine.interval) * wanted_ns / (gaps_ns + 1) / DECAY;
    uint64_t least = LOAD(least_interval) > LEAST_INTERVAL ? LOAD(least_interval) : LEAST_INTERVAL;
    interval = interval > least ? interval : least;
    return (uint32_t)(interval < MOST_INTERVAL ? interval : MOST_INTERVAL);
}

/* The distribution has no memory, so both distances may be drawn again at any time. */
static void draw_both(uint64_t now_ns)
{
    uint32_t given = hl_agent->settings.heap_interval;
    mine.interval = given == HL_HEAP_ADAPTIVE ? adapt_interval(now_ns) : given;
    uint64_t sample = given ? draw() : 0;
    uint64_t scout = given ? draw() : 0;
    hl_heap_bytes_left = sample < scout ? sample : scout;
    mine.to_sample = sample - hl_heap_bytes_left;
    mine.to_scout = scout - hl_heap_bytes_left;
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
    if (event.size >= event.interval * UINT64_C(64) ||
        stamp.time_ns - mine.looked_ns > BETWEEN_LOOKS_NS || !hl_agent_knows_code(caller)) {
        hl_agent_send_mappings(caller, HL_AGENT_MAY_WAIT);
        hl_agent_send_name(&hl_agent_self, 0, HL_AGENT_MAY_WAIT);
        stamp = hl_heap_stamp();
        mine.looked_ns = stamp.time_ns;
    }
    hl_agent_registers_here(&sample.registers);
    hl_agent_send_sample(&sample);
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
        hl_heap_bytes_left = UINT64_MAX;
        return block;
    }
    hl_agent_trailer stamp = hl_heap_stamp();
    if (mine.pid != stamp.pid) /* A child must not repeat its parent's draws. */
        mine.random ^= stamp.time_ns * 0x2545f4914f6cdd1dU ^ stamp.tid;
    bool is_first = !mine.pid;
    mine.pid = stamp.pid;
    if (is_first) {
        draw_both(stamp.time_ns);
        if (hl_heap_passes(size))
            return block;
    }
    uint64_t beyond = size - hl_heap_bytes_left;
    bool is_sample = beyond >= mine.to_sample;
    hl_heap_event event = {(uintptr_t)block, size, mine.interval, (uint16_t)kind,
                           beyond >= mine.to_scout};
    draw_both(stamp.time_ns);
    if (hl_heap_mark(block))
        send(event, is_sample ? caller : 0, stamp);
    uint64_t cost_ns = hl_heap_stamp().time_ns - stamp.time_ns;
    mine.cost_ns = cost_ns < LARGEST_COST_NS ? cost_ns : LARGEST_COST_NS;
    return block;
}
