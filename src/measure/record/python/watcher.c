#include "measure/record/python/watcher.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/proc.h"
#include "io/signals.h"
#include "measure/record/priority.h"
#include "measure/record/python/memory.h"
#include "measure/record/python/reader.h"

enum {
    LOOK_MS = 5, /* Less than Python takes to start. */
    /* Waking takes some 20 us. After much longer, the sampled thread may have run on. */
    PROMPT_NS = 100 * 1000,
    SOON_NS = 300 * 1000, /* An idle processor may take this long to wake. */
    PATIENCE_MS = 200,
    LARGEST_RECORD = UINT16_MAX + 1,
};

typedef struct held_stack {
    struct held_stack *next;
    uint64_t time;
    uint32_t tid;
    hl_perf_python_stack stack; /* Its texts are in `bytes`. */
    char bytes[];
} held_stack;

typedef struct {
    hl_python_watcher *watcher;
    size_t ring;
    pthread_t thread;
    bool has_started;
    bool is_pinned, is_elsewhere;   /* It runs only on the ring's processor, or never. */
    uint64_t look_position;         /* In the ring, of the search for interpreters. */
    _Atomic uint64_t done_position; /* The same of the thread, and the time of its last record. */
    _Atomic uint64_t done_time;
    hl_python_reader *reader;
    hl_buf room, frames;

    pthread_mutex_t lock;
    held_stack *oldest, *newest;
} post;

struct hl_python_watcher {
    hl_sampler *sampler;
    hl_perf_replay *replay;
    hl_python_processes *processes;
    post *posts;
    size_t post_count;
    atomic_bool is_reading, is_closing;
    held_stack *given;                                          /* To the replay, last. */
    char record[LARGEST_RECORD], replay_record[LARGEST_RECORD]; /* Room for hl_sampler_peek. */
};

/* Appends to `frames` a second reading, and the same part of the native stack as the sample has,
 * for the replay to compare.
 *
 * A thread that has run on is at as fair a place as the sampled one only if the moment of the
 * reading does not depend on what it does. That is so when another processor reads soon after the
 * sample. Later, the thread is often where it lost its processor, such as in a write to a pipe. */
static hl_perf_python_stack check_reading(post *self, const hl_python_process *process,
                                          const hl_perf_record *record, bool was_soon)
{
    hl_buf *bytes = &self->frames;
    size_t first_end = bytes->len;
    hl_buf_add(bytes, hl_python_read_stack(self->reader, process, record->tid));
    size_t second_end = bytes->len;
    size_t size = record->sample.stack.len;
    hl_registers registers;
    if (hl_perf_registers(record, HL_THIS_CPU, &registers) &&
        hl_remote_read(record->tid, registers.values[hl_stack_pointer_of(HL_THIS_CPU)],
                       hl_buf_reserve(bytes, size), size))
        bytes->len += size;
    bool is_fair = was_soon && !record->event->starts_waits &&
                   !hl_proc_thread_is_asleep(record->tid, &self->room);
    return (hl_perf_python_stack){.frames.len = first_end,
                                  .frames_again.len = second_end - first_end,
                                  .native_now.len = bytes->len - second_end,
                                  .is_late = true,
                                  .only_in_place = !is_fair};
}

static void read_stack(post *self, const hl_perf_record *record)
{
    hl_python_process process = hl_python_process_of(self->watcher->processes, record->pid);
    if (!process.serial)
        return;
    self->reader = self->reader ? self->reader : hl_python_reader_new();
    int64_t delay_ns = hl_clock_ns() - (int64_t)record->time;
    hl_buf_set(&self->frames, hl_python_read_stack(self->reader, &process, record->tid));
    hl_perf_python_stack stack = {.frames.len = self->frames.len};
    if (!self->is_pinned || delay_ns > PROMPT_NS)
        stack = check_reading(self, &process, record, self->is_elsewhere && delay_ns < SOON_NS);
    held_stack *held = hl_realloc(NULL, sizeof *held + self->frames.len, 1);
    stack.frames.ptr = held->bytes;
    stack.frames_again.ptr = stack.frames.ptr + stack.frames.len;
    stack.native_now.ptr = stack.frames_again.ptr + stack.frames_again.len;
    *held = (held_stack){NULL, record->time, record->tid, stack};
    memcpy(held->bytes, self->frames.ptr, self->frames.len);
    pthread_mutex_lock(&self->lock);
    *(self->oldest ? &self->newest->next : &self->oldest) = held;
    self->newest = held;
    pthread_mutex_unlock(&self->lock);
}

/* Without a way to take the processor at once, a thread does better to read from another one. */
static void take_up_post(post *self)
{
    size_t cpu = (size_t)hl_sampler_ring_cpu(self->watcher->sampler, self->ring);
    cpu_set_t processors;
    CPU_ZERO(&processors);
    CPU_SET(cpu, &processors);
    self->is_pinned =
        hl_run_promptly(true) && sched_setaffinity(0, sizeof processors, &processors) == 0;
    if (!self->is_pinned && sched_getaffinity(0, sizeof processors, &processors) == 0) {
        CPU_CLR(cpu, &processors);
        self->is_elsewhere = sched_setaffinity(0, sizeof processors, &processors) == 0;
    }
    hl_sampler_signal(self->watcher->sampler, self->ring, (int)syscall(SYS_gettid));
}

static void *read_stacks(void *context)
{
    post *self = context;
    hl_python_watcher *watcher = self->watcher;
    char *room = hl_alloc(LARGEST_RECORD, 1);
    take_up_post(self);
    for (uint64_t position = self->done_position; !watcher->is_closing; hl_signals_await(SIGIO)) {
        hl_str bytes;
        hl_perf_record record;
        while (hl_sampler_peek(watcher->sampler, self->ring, &position, room, &bytes)) {
            if (hl_perf_decode(&watcher->replay->events, bytes, &record) &&
                record.header.type == HL_PERF_SAMPLE) {
                read_stack(self, &record);
                self->done_time = record.time;
            }
            self->done_position = position;
        }
    }
    hl_sampler_signal(watcher->sampler, self->ring, 0);
    free(room);
    return NULL;
}

static void start_reading(hl_python_watcher *watcher)
{
    if (watcher->is_reading)
        return;
    sigset_t mask = hl_signals_block();
    for (size_t i = 0; i < watcher->post_count; i++) {
        post *next = &watcher->posts[i];
        next->done_position = next->look_position;
        next->has_started = pthread_create(&next->thread, NULL, read_stacks, next) == 0;
    }
    hl_signals_restore(&mask);
    watcher->is_reading = true;
}

/* Says whether the record is a sign of Python: an interpreter, or a module for one. */
static bool look_at(hl_python_watcher *watcher, hl_str bytes)
{
    hl_perf_record record;
    uint32_t type = hl_perf_header_at(bytes.ptr).type;
    if (type == HL_PERF_SAMPLE || !hl_perf_decode(&watcher->replay->events, bytes, &record))
        return false;
    bool is_sign = type == HL_PERF_MMAP2 && hl_may_be_of_python(record.mmap.path);
    if (is_sign || (type == HL_PERF_EXIT && record.pid == record.tid) ||
        (type == HL_PERF_COMM && (record.header.misc & HL_PERF_COMM_OF_EXEC)))
        hl_python_process_forget(watcher->processes, record.pid, is_sign);
    return is_sign;
}

bool hl_python_watcher_wait(hl_python_watcher *watcher, int timeout_ms)
{
    timeout_ms = HL_MIN(timeout_ms, LOOK_MS);
    /* Each sample now wakes whatever waits on the buffers, at the cost of the sampled thread. */
    if (watcher->is_reading)
        poll(NULL, 0, timeout_ms);
    bool is_alive = hl_sampler_wait(watcher->sampler, watcher->is_reading ? 0 : timeout_ms);
    bool has_python = false;
    hl_str bytes;
    for (size_t i = 0; i < watcher->post_count; i++)
        while (hl_sampler_peek(watcher->sampler, i, &watcher->posts[i].look_position,
                               watcher->record, &bytes))
            has_python |= look_at(watcher, bytes);
    if (has_python)
        start_reading(watcher);
    return is_alive;
}

/* Samples are replayed in order of time, so older stacks will not be asked for. */
static held_stack *take_stack(post *from, uint32_t tid, uint64_t time)
{
    pthread_mutex_lock(&from->lock);
    held_stack *held;
    while ((held = from->oldest) && held->time < time) {
        from->oldest = held->next;
        free(held);
    }
    if (held && held->time == time && held->tid == tid)
        from->oldest = held->next;
    else
        held = NULL;
    pthread_mutex_unlock(&from->lock);
    return held;
}

/* On a crowded machine a post's thread may get a processor later than the replay does. */
static void await_post(post *awaited, uint64_t time)
{
    hl_python_watcher *watcher = awaited->watcher;
    for (int waited_ms = 0; awaited->has_started && waited_ms < PATIENCE_MS; waited_ms++) {
        uint64_t position = awaited->done_position;
        hl_str bytes;
        if (awaited->done_time >= time ||
            !hl_sampler_peek(watcher->sampler, awaited->ring, &position, watcher->replay_record,
                             &bytes))
            return;
        pthread_kill(awaited->thread, SIGIO);
        poll(NULL, 0, 1);
    }
}

static hl_perf_python_stack stack_of_sample(void *context, uint32_t tid, uint64_t time)
{
    hl_python_watcher *watcher = context;
    free(watcher->given);
    watcher->given = NULL;
    for (size_t i = 0; watcher->is_reading && !watcher->given && i < watcher->post_count; i++) {
        await_post(&watcher->posts[i], time);
        watcher->given = take_stack(&watcher->posts[i], tid, time);
    }
    return watcher->given ? watcher->given->stack : (hl_perf_python_stack){0};
}

hl_python_watcher *hl_python_watcher_open(hl_sampler *sampler, hl_perf_replay *replay,
                                          const hl_ids *pids)
{
    hl_python_watcher *watcher = HL_NEW(hl_python_watcher, 1);
    watcher->sampler = sampler;
    watcher->replay = replay;
    watcher->processes = hl_python_processes_new();
    watcher->post_count = hl_sampler_ring_count(sampler);
    watcher->posts = HL_NEW(post, watcher->post_count);
    for (size_t i = 0; i < watcher->post_count; i++)
        watcher->posts[i] = (post){watcher, i, .lock = PTHREAD_MUTEX_INITIALIZER};
    replay->stacks.python.source = (hl_python_source){stack_of_sample, watcher};
    for (size_t i = 0; i < pids->len; i++)
        if (hl_python_process_of(watcher->processes, pids->at[i]).serial)
            start_reading(watcher);
    return watcher;
}

hl_python_processes *hl_python_watcher_processes(const hl_python_watcher *watcher)
{
    return watcher ? watcher->processes : NULL;
}

void hl_python_watcher_close(hl_python_watcher *watcher)
{
    if (!watcher)
        return;
    watcher->is_closing = true;
    for (size_t i = 0; i < watcher->post_count; i++) {
        post *ending = &watcher->posts[i];
        if (ending->has_started) {
            pthread_kill(ending->thread, SIGIO);
            pthread_join(ending->thread, NULL);
        }
        take_stack(ending, 0, UINT64_MAX);
        hl_python_reader_free(ending->reader);
        hl_buf_free(&ending->room);
        hl_buf_free(&ending->frames);
    }
    watcher->replay->stacks.python.source = (hl_python_source){0};
    hl_python_processes_free(watcher->processes);
    free(watcher->given);
    free(watcher->posts);
    free(watcher);
}
