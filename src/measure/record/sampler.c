#include "measure/record/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/number.h"
#include "base/threads.h"
#include "io/files.h"
#include "io/proc.h"
#include "io/small_file.h"
#include "read/stacks/perf/records.h"

enum {
    /* Any user may lock 512 KiB for each processor. */
    PLAIN_BUFFER = 512 << 10,
    STACK_BUFFER = 4 << 20,
    WAIT_BUFFER = 16 << 20,
    ALL_BUFFERS = 256 << 20,
    SMALLEST_BUFFER = 64 << 10,
    /* Hundreds of busy threads can keep hotlap from running while they use half a second of CPU
     * time. At the usual rate and stack size, that fills this much of all buffers together. */
    BUFFERS_FOR_A_CROWD = 8 << 20,
};

typedef struct {
    int cpu;
    int owner;                            /* The first event opened on the processor, or -1. */
    struct perf_event_mmap_page *control; /* The records follow, from the next page on. */
} ring;

/* The part of a processor's ring, or of one of the agent's lanes, that is read. */
typedef struct {
    uint64_t *head, *tail;
    const char *records;
    size_t bytes;
    size_t stack_bytes; /* The room that each sample has for its stack; 0 if only what it needs. */
} source;

typedef struct {
    int fd;
    size_t ring;
} open_event;

struct hl_sampler {
    HL_VEC(ring) rings;
    HL_VEC(open_event) events;
    HL_VEC(source) sources;
    hl_agent_link *agent;
    size_t page_bytes, ring_bytes;
    int poller;
    size_t alive; /* Events that some thread still has. */
    bool is_filling;
    struct rlimit descriptors, locked_memory; /* As they were. */
};

/* The list has the form "0-3,8". */
static void find_processors(hl_sampler *sampler)
{
    hl_buf list = {0};
    if (!hl_read_small_file(AT_FDCWD, "/sys/devices/system/cpu/online", &list))
        hl_buf_printf(&list, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    hl_str range;
    for (hl_str rest = hl_str_trim(hl_buf_str(&list)); hl_str_split(&rest, ',', &range);) {
        hl_str start;
        uint64_t first;
        uint64_t last;
        if (!hl_str_split(&range, '-', &start) || !hl_parse_u64(start, &first))
            continue;
        if (!hl_parse_u64(range, &last))
            last = first;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            HL_PUSH(sampler->rings, (ring){(int)cpu, -1});
    }
    hl_buf_free(&list);
}

static bool attach(hl_sampler *sampler, const hl_record_plan *plan, int tid, bool at_exec,
                   hl_perf_events *events, hl_error *err)
{
    for (size_t i = 0; i < plan->events.len * sampler->rings.len; i++) {
        size_t index = i / sampler->rings.len;
        size_t place = i % sampler->rings.len;
        if (plan->events.at[index].agent_event)
            continue;
        struct perf_event_attr attributes = plan->events.at[index].attributes;
        attributes.inherit = tid >= 0;
        attributes.enable_on_exec = at_exec;
        int fd = hl_open_event(&attributes, tid, sampler->rings.at[place].cpu);
        if (fd < 0)
            return errno == ESRCH || hl_fail_to_sample(&plan->events.at[index], tid, err);
        HL_PUSH(sampler->events, (open_event){fd, place});
        if (sampler->rings.at[place].owner < 0)
            sampler->rings.at[place].owner = fd;
        uint64_t id;
        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
            return hl_fail_errno(err, "cannot identify an event");
        hl_perf_events_add_id(events, index, id);
    }
    return true;
}

static void unmap_rings(hl_sampler *sampler)
{
    for (size_t i = 0; i < sampler->rings.len; i++) {
        if (sampler->rings.at[i].control)
            munmap(sampler->rings.at[i].control, sampler->page_bytes + sampler->ring_bytes);
        sampler->rings.at[i].control = NULL;
    }
}

static bool map_rings(hl_sampler *sampler)
{
    for (size_t i = 0; i < sampler->rings.len; i++) {
        ring *buffer = &sampler->rings.at[i];
        if (buffer->owner < 0)
            continue;
        void *pages = mmap(NULL, sampler->page_bytes + sampler->ring_bytes, PROT_READ | PROT_WRITE,
                           MAP_SHARED, buffer->owner, 0);
        if (pages == MAP_FAILED)
            return false;
        buffer->control = pages;
    }
    return true;
}

static size_t usual_ring_bytes(const hl_sampler *sampler, const hl_record_plan *plan)
{
    const hl_planned_event *first = plan->events.at;
    size_t bytes = first->attributes.sample_stack_user ? STACK_BUFFER : PLAIN_BUFFER;
    if (first->starts_waits || first->attributes.sample_stack_user > HL_PERF_LARGEST_COPY / 2)
        bytes = WAIT_BUFFER;
    while (bytes > PLAIN_BUFFER && bytes * sampler->rings.len > ALL_BUFFERS)
        bytes /= 2;
    return bytes;
}

/* Whether the limit on locked memory is waived, as it is with CAP_IPC_LOCK. */
static bool can_lock_beyond_limit(void)
{
    void *pages =
        mmap(NULL, BUFFERS_FOR_A_CROWD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return pages != MAP_FAILED && munmap(pages, BUFFERS_FOR_A_CROWD) == 0;
}

bool hl_sampler_buffers_are_small(void)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    if (locked.rlim_max >= BUFFERS_FOR_A_CROWD || can_lock_beyond_limit() ||
        hl_kernel_setting("perf_event_paranoid", 2) < 0)
        return false;
    uint64_t each = (uint64_t)hl_kernel_setting("perf_event_mlock_kb", PLAIN_BUFFER >> 10) * 1024 +
                    locked.rlim_max / (rlim_t)sysconf(_SC_NPROCESSORS_ONLN);
    return each * hl_threads_available() < BUFFERS_FOR_A_CROWD;
}

/* A size that the user did not choose shrinks to what may be locked. */
static bool make_rings(hl_sampler *sampler, const hl_record_plan *plan, size_t chosen,
                       hl_error *err)
{
    size_t wanted = chosen ? chosen : usual_ring_bytes(sampler, plan);
    sampler->ring_bytes = sampler->page_bytes;
    while (sampler->ring_bytes < wanted)
        sampler->ring_bytes *= 2;
    while (!map_rings(sampler)) {
        if (chosen || sampler->ring_bytes <= SMALLEST_BUFFER)
            return hl_fail(err, HL_ERR_SYSTEM,
                           "cannot lock %zu KiB for each processor's samples (%s); raise `ulimit "
                           "-l` or `sysctl kernel.perf_event_mlock_kb`, or lower --buffer-size",
                           sampler->ring_bytes >> 10, strerror(errno));
        unmap_rings(sampler);
        sampler->ring_bytes /= 2;
    }
    return true;
}

static bool connect_events(hl_sampler *sampler, hl_error *err)
{
    sampler->poller = epoll_create1(EPOLL_CLOEXEC);
    for (; sampler->alive < sampler->events.len; sampler->alive++) {
        int fd = sampler->events.at[sampler->alive].fd;
        int owner = sampler->rings.at[sampler->events.at[sampler->alive].ring].owner;
        struct epoll_event interest = {EPOLLIN, {.fd = fd}};
        if ((fd != owner && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner) != 0) ||
            epoll_ctl(sampler->poller, EPOLL_CTL_ADD, fd, &interest) != 0)
            return hl_fail_errno(err, "cannot connect an event to its buffer");
    }
    return true;
}

/* Up to the hard limits, until the sampler is closed. */
static void raise_limits(hl_sampler *sampler)
{
    getrlimit(RLIMIT_NOFILE, &sampler->descriptors);
    getrlimit(RLIMIT_MEMLOCK, &sampler->locked_memory);
    rlim_t descriptors = sampler->descriptors.rlim_max;
    rlim_t bytes = sampler->locked_memory.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors, descriptors});
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes});
}

static source source_of(const hl_sampler *sampler, size_t index, size_t stack_bytes)
{
    struct perf_event_mmap_page *control = sampler->rings.at[index].control;
    return (source){(uint64_t *)&control->data_head, (uint64_t *)&control->data_tail,
                    (const char *)control + sampler->page_bytes, sampler->ring_bytes, stack_bytes};
}

static void list_sources(hl_sampler *sampler, const hl_record_plan *plan)
{
    for (size_t i = 0; i < sampler->rings.len; i++)
        if (sampler->rings.at[i].control)
            HL_PUSH(sampler->sources,
                    source_of(sampler, i, plan->events.at->attributes.sample_stack_user));
    hl_agent_channel *channel = sampler->agent->channel;
    for (size_t i = 0; channel && i < HL_AGENT_LANES; i++)
        HL_PUSH(sampler->sources, (source){&channel->lanes[i].head, &channel->lanes[i].tail,
                                           channel->records[i], HL_AGENT_LANE_BYTES});
}

bool hl_sampler_open(const hl_record_plan *plan, hl_agent_link *agent, const hl_ids *tids,
                     bool at_exec, size_t buffer_bytes, hl_perf_events *events, hl_sampler **out,
                     hl_error *err)
{
    hl_sampler *sampler = *out = HL_NEW(hl_sampler, 1);
    sampler->poller = -1;
    sampler->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    raise_limits(sampler);
    sampler->agent = agent;
    if (!plan->uses_perf) {
        list_sources(sampler, plan);
        return true;
    }
    find_processors(sampler);
    for (size_t i = 0; i < HL_MAX(tids->len, 1); i++)
        if (!attach(sampler, plan, tids->len ? (int)tids->at[i] : -1, at_exec, events, err))
            return false;
    if (sampler->events.len == 0)
        return hl_fail(err, HL_ERR_SYSTEM, "the process ended before it could be sampled");
    if (!make_rings(sampler, plan, buffer_bytes, err))
        return false;
    list_sources(sampler, plan);
    return connect_events(sampler, err);
}

void hl_sampler_close(hl_sampler *sampler)
{
    if (!sampler)
        return;
    unmap_rings(sampler);
    for (size_t i = 0; i < sampler->events.len; i++)
        close(sampler->events.at[i].fd);
    hl_close(&sampler->poller);
    setrlimit(RLIMIT_NOFILE, &sampler->descriptors);
    setrlimit(RLIMIT_MEMLOCK, &sampler->locked_memory);
    free(sampler->rings.at);
    free(sampler->events.at);
    free(sampler->sources.at);
    free(sampler);
}

void hl_sampler_start(hl_sampler *sampler)
{
    for (size_t i = 0; i < sampler->events.len; i++)
        ioctl(sampler->events.at[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

uint64_t hl_sampler_stop(hl_sampler *sampler)
{
    uint64_t lost = hl_agent_link_stop(sampler->agent);
    for (size_t i = 0; i < sampler->events.len; i++) {
        struct {
            uint64_t count, lost;
        } reading;
        ioctl(sampler->events.at[i].fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(sampler->events.at[i].fd, &reading, sizeof reading) == sizeof reading)
            lost += reading.lost;
    }
    return lost;
}

bool hl_sampler_wait(hl_sampler *sampler, int timeout_ms)
{
    if (sampler->events.len == 0) {
        sampler->is_filling = hl_agent_link_wait(sampler->agent, timeout_ms);
        return hl_agent_link_is_used(sampler->agent);
    }
    struct epoll_event ready[64];
    int count = epoll_wait(sampler->poller, ready, HL_COUNT(ready), timeout_ms);
    sampler->is_filling = false;
    for (int i = 0; i < count; i++) {
        sampler->is_filling |= (ready[i].events & EPOLLIN) != 0;
        if ((ready[i].events & EPOLLHUP) &&
            epoll_ctl(sampler->poller, EPOLL_CTL_DEL, ready[i].data.fd, NULL) == 0)
            sampler->alive--;
    }
    return sampler->alive > 0;
}

bool hl_sampler_is_filling(const hl_sampler *sampler)
{
    return sampler->is_filling;
}

size_t hl_sampler_ring_count(const hl_sampler *sampler)
{
    return sampler->rings.len;
}

int hl_sampler_ring_cpu(const hl_sampler *sampler, size_t index)
{
    return sampler->rings.at[index].cpu;
}

void hl_sampler_signal(const hl_sampler *sampler, size_t index, int tid)
{
    for (size_t i = 0; i < sampler->events.len; i++) {
        int fd = sampler->events.at[i].fd;
        if (sampler->events.at[i].ring == index &&
            (!tid || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0))
            fcntl(fd, F_SETFL, tid ? O_ASYNC : 0);
    }
}

static void copy_bytes(const source *from, uint64_t position, size_t count, void *out)
{
    size_t start = position & (from->bytes - HL_PERF_HEADER_SIZE);
    size_t before_wrap = HL_MIN(count, from->bytes - start);
    memcpy(out, from->records + start, before_wrap);
    memcpy((char *)out + before_wrap, from->records, count - before_wrap);
}

bool hl_sampler_peek(const hl_sampler *sampler, size_t index, uint64_t *position, char *room,
                     hl_str *record)
{
    if (!sampler->rings.at[index].control)
        return false;
    const source from = source_of(sampler, index, 0);
    uint64_t head = __atomic_load_n(from.head, __ATOMIC_ACQUIRE);
    if (head - *position > from.bytes / 2)
        *position = HL_MAX(*position, __atomic_load_n(from.tail, __ATOMIC_RELAXED));
    if (*position >= head)
        return false;
    size_t start = *position & (from.bytes - 1);
    size_t size = hl_perf_header_at(from.records + start).size;
    if (size == 0 || size % HL_PERF_HEADER_SIZE || size > HL_MIN(head - *position, from.bytes)) {
        *position = head;
        return false;
    }
    bool wraps = start + size > from.bytes;
    if (wraps)
        copy_bytes(&from, *position, size, room);
    *record = (hl_str){wraps ? room : from.records + start, size};
    *position += size;
    return true;
}

hl_sampler_pass hl_sampler_pass_new(const hl_sampler *sampler)
{
    return (hl_sampler_pass){.tails = HL_NEW(uint64_t, sampler->sources.len)};
}

/* A sample ends in three fields: the room for its stack, the stack, and how much of the room that
 * fills. A thread's stack often fills a small part, and the rest is left behind. Returns the size
 * of the copy. */
static size_t copy_record(const source *from, uint64_t position, struct perf_event_header header,
                          char *out)
{
    const size_t word = sizeof(uint64_t);
    size_t stack_at = header.size - word - from->stack_bytes;
    uint64_t room = 0;
    if (header.type == PERF_RECORD_SAMPLE && header.size > from->stack_bytes + 2 * word)
        copy_bytes(from, position + stack_at - word, word, &room);
    if (!room || room != from->stack_bytes) {
        copy_bytes(from, position, header.size, out);
        return header.size;
    }
    uint64_t filled;
    copy_bytes(from, position + stack_at + room, word, &filled);
    room = HL_MIN(room, (filled + word) & ~(word - 1));
    copy_bytes(from, position, stack_at + room, out);
    header.size = (uint16_t)(stack_at + room + word);
    memcpy(out, &header, sizeof header);
    memcpy(out + stack_at - word, &room, word);
    memcpy(out + stack_at + room, &filled, word);
    return header.size;
}

/* Advances `*tail` and `*used`, and says whether it reached the newest record. */
static bool copy_records(const source *from, uint64_t *tail, char *out, size_t *used, size_t room)
{
    *tail = __atomic_load_n(from->tail, __ATOMIC_RELAXED);
    uint64_t head = __atomic_load_n(from->head, __ATOMIC_ACQUIRE);
    while (*tail != head) {
        struct perf_event_header header;
        copy_bytes(from, *tail, sizeof header, &header);
        size_t size = header.size;
        /* A pass that has become void may read anything, and a program may write over its lanes. */
        if (size == 0 || size % HL_PERF_HEADER_SIZE || size > head - *tail ||
            head - *tail > from->bytes) {
            *tail = head;
            break;
        }
        if (size > room - *used)
            return false;
        *used += copy_record(from, *tail, header, out + *used);
        *tail += size;
    }
    return true;
}

size_t hl_sampler_copy(const hl_sampler *sampler, hl_sampler_pass *pass, char *out, size_t room)
{
    const struct perf_event_header mark = {HL_PERF_END_OF_ROUND, 0, sizeof mark};
    size_t used = 0;
    pass->ends_round = false;
    for (size_t i = pass->first_ring; i < sampler->sources.len; i++) {
        pass->last_ring = i;
        if (!copy_records(&sampler->sources.at[i], &pass->tails[i], out, &used, room - sizeof mark))
            return used;
    }
    pass->ends_round = true;
    memcpy(out + used, &mark, sizeof mark);
    return used + sizeof mark;
}

void hl_sampler_release(hl_sampler *sampler, const hl_sampler_pass *pass)
{
    for (size_t i = pass->first_ring; i <= pass->last_ring; i++)
        __atomic_store_n(sampler->sources.at[i].tail, pass->tails[i], __ATOMIC_RELEASE);
}
