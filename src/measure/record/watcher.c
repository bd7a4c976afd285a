#include "measure/record/watcher.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "base/number.h"
#include "base/threads.h"
#include "io/proc.h"
#include "io/signals.h"
#include "measure/record/priority.h"
#include "measure/record/python/reader.h"

enum {
    PERIOD_NS = 1000 * 1000,
    REST_FOR_WORK = 9, /* With many threads, it takes at most a tenth of one processor. */
    USUAL_STACK_BYTES = 32 * 1024, /* Node waits in a function whose frame alone has 16K. */
};

/* A stack, which the thread had each time that it was seen in a row. */
typedef struct {
    hl_glimpse glimpse;
    size_t users;
    char bytes[];
} stack_copy;

/* The copy is sound if the thread stayed blocked from one time to the other. */
typedef struct {
    uint64_t from, to;
    stack_copy *copy;
} sighting;

typedef HL_VEC(sighting) sightings;

typedef struct {
    hl_wait_watcher interface;
    pthread_t thread;
    sem_t is_ready;
    bool has_started, was_refused;
    atomic_bool is_closing;
    hl_buf text, stack;
    size_t stack_bytes;
    hl_python_processes *pythons;
    hl_python_reader *python_reader;

    pthread_mutex_t lock; /* Of all that follows. */
    hl_ids pids;
    HL_VEC(sightings) threads; /* For each, those that no wait has claimed, the oldest first. */
    hl_map thread_ids;
    stack_copy *lent;
} watcher;

static hl_wait_note note_of_call(uint64_t number)
{
    static const struct {
        uint64_t number;
        hl_wait_note note;
    } calls[] = {
#ifdef SYS_poll /* Newer architectures have only the successors of these. */
        {SYS_poll, HL_NOTE_IO},
        {SYS_select, HL_NOTE_IO},
        {SYS_open, HL_NOTE_IO},
        {SYS_epoll_wait, HL_NOTE_EVENTS},
        {SYS_pause, HL_NOTE_EVENTS},
        {SYS_vfork, HL_NOTE_CHILD},
#endif
#ifdef SYS_epoll_pwait2
        {SYS_epoll_pwait2, HL_NOTE_EVENTS},
#endif
        {SYS_futex, HL_NOTE_FUTEX},
        {SYS_nanosleep, HL_NOTE_SLEEP},
        {SYS_clock_nanosleep, HL_NOTE_SLEEP},
        {SYS_read, HL_NOTE_IO},
        {SYS_readv, HL_NOTE_IO},
        {SYS_pread64, HL_NOTE_IO},
        {SYS_preadv, HL_NOTE_IO},
        {SYS_write, HL_NOTE_IO},
        {SYS_writev, HL_NOTE_IO},
        {SYS_pwrite64, HL_NOTE_IO},
        {SYS_pwritev, HL_NOTE_IO},
        {SYS_openat, HL_NOTE_IO},
        {SYS_getdents64, HL_NOTE_IO},
        {SYS_fsync, HL_NOTE_IO},
        {SYS_fdatasync, HL_NOTE_IO},
        {SYS_msync, HL_NOTE_IO},
        {SYS_sync, HL_NOTE_IO},
        {SYS_syncfs, HL_NOTE_IO},
        {SYS_sendfile, HL_NOTE_IO},
        {SYS_splice, HL_NOTE_IO},
        {SYS_copy_file_range, HL_NOTE_IO},
        {SYS_connect, HL_NOTE_IO},
        {SYS_sendto, HL_NOTE_IO},
        {SYS_sendmsg, HL_NOTE_IO},
        {SYS_recvfrom, HL_NOTE_IO},
        {SYS_recvmsg, HL_NOTE_IO},
        {SYS_ppoll, HL_NOTE_IO},
        {SYS_pselect6, HL_NOTE_IO},
        {SYS_io_getevents, HL_NOTE_IO},
        {SYS_io_uring_enter, HL_NOTE_IO},
        {SYS_epoll_pwait, HL_NOTE_EVENTS},
        {SYS_accept, HL_NOTE_EVENTS},
        {SYS_accept4, HL_NOTE_EVENTS},
        {SYS_rt_sigsuspend, HL_NOTE_EVENTS},
        {SYS_rt_sigtimedwait, HL_NOTE_EVENTS},
        {SYS_wait4, HL_NOTE_CHILD},
        {SYS_waitid, HL_NOTE_CHILD},
        {SYS_clone, HL_NOTE_CHILD},
        {SYS_flock, HL_NOTE_FILE_LOCK},
        {SYS_fcntl, HL_NOTE_FILE_LOCK},
    };
    for (size_t i = 0; i < HL_COUNT(calls); i++)
        if (calls[i].number == number)
            return calls[i].note;
    return HL_NOTE_OTHER_CALL;
}

static bool take_last_hex(hl_str *line, uint64_t *out)
{
    size_t blank = hl_str_find_last_byte(*line, ' ');
    if (blank == HL_NOWHERE)
        return false;
    hl_str word = hl_str_from(*line, blank + 1);
    line->len = blank;
    return hl_str_take(&word, HL_S("0x")) && hl_parse_hex(word, out);
}

/* "running", or "NUMBER ARGUMENTS... SP PC". The number is -1 in a page fault, which blocks only
 * to read the page from a disk. */
static bool parse_call(hl_str line, hl_glimpse *out)
{
    uint64_t number;
    if (!take_last_hex(&line, &out->pc) || !take_last_hex(&line, &out->sp) || !out->pc)
        return false;
    out->call = hl_parse_u64(hl_str_take_word(&line), &number) ? note_of_call(number) : HL_NOTE_IO;
    return true;
}

/* A piece is read whole or not at all, so each page is one: the stack may end after any of them. */
static hl_str copy_stack(watcher *self, uint32_t tid, uint64_t sp)
{
    enum { PAGE = 4096 };
    struct iovec pages[HL_PERF_LARGEST_COPY / PAGE + 2];
    size_t count = 0;
    for (uint64_t at = sp, end = sp + self->stack_bytes; at < end; at += pages[count++].iov_len)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the other process's. */
        pages[count] = (struct iovec){(void *)(uintptr_t)at, HL_MIN(PAGE - at % PAGE, end - at)};
    struct iovec room = {hl_buf_reserve(&self->stack, self->stack_bytes), self->stack_bytes};
    ssize_t length = process_vm_readv((pid_t)tid, &room, 1, pages, count, 0);
    self->was_refused |= length < 0 && errno == EPERM;
    return (hl_str){room.iov_base, (size_t)HL_MAX(length, 0)};
}

static sightings *sightings_of(watcher *self, uint32_t tid)
{
    uint32_t id = HL_INTERN(&self->thread_ids, tid, 0, self->threads, (sightings){0});
    return &self->threads.at[id];
}

static bool is_same(const hl_glimpse *a, const hl_glimpse *b)
{
    return a->pc == b->pc && a->sp == b->sp && a->call == b->call &&
           hl_str_eq(a->stack, b->stack) && hl_str_eq(a->python, b->python);
}

static void release(stack_copy *copy)
{
    if (copy && --copy->users == 0)
        free(copy);
}

static void keep(sightings *seen, sighting fresh, const hl_glimpse *glimpse)
{
    if (seen->len && is_same(&HL_LAST(*seen).copy->glimpse, glimpse)) {
        fresh.copy = HL_LAST(*seen).copy;
    } else {
        hl_str stack = glimpse->stack;
        hl_str python = glimpse->python;
        stack_copy *copy = fresh.copy = hl_alloc(1, sizeof *copy + python.len + stack.len);
        *copy = (stack_copy){*glimpse};
        copy->glimpse.python.ptr = memcpy(copy->bytes, python.ptr, python.len);
        copy->glimpse.stack.ptr = memcpy(copy->bytes + python.len, stack.ptr, stack.len);
    }
    fresh.copy->users++;
    HL_PUSH(*seen, fresh);
}

static void look_at(watcher *self, uint32_t pid, uint32_t tid)
{
    hl_glimpse glimpse = {.python = HL_S("")};
    sighting fresh = {(uint64_t)hl_clock_ns()};
    errno = 0;
    hl_str line = hl_proc_read(&self->text, "%u/task/%u/syscall", pid, tid);
    self->was_refused |= line.len == 0 && (errno == EPERM || errno == EACCES);
    if (!parse_call(hl_str_trim(line), &glimpse))
        return;
    glimpse.stack = copy_stack(self, tid, glimpse.sp);
    hl_python_process python =
        self->pythons ? hl_python_process_of(self->pythons, pid) : (hl_python_process){0};
    if (python.serial)
        glimpse.python = hl_python_read_stack(self->python_reader, &python, tid);
    fresh.to = (uint64_t)hl_clock_ns();
    pthread_mutex_lock(&self->lock);
    keep(sightings_of(self, tid), fresh, &glimpse);
    pthread_mutex_unlock(&self->lock);
}

/* Forgets the processes that have ended. Only this thread removes any. */
static void look_at_all(watcher *self, hl_ids *tids)
{
    pthread_mutex_lock(&self->lock);
    for (size_t i = self->pids.len; i-- > 0;) {
        uint32_t pid = self->pids.at[i];
        pthread_mutex_unlock(&self->lock);
        tids->len = 0;
        hl_proc_add_threads(pid, tids);
        for (size_t k = 0; k < tids->len; k++)
            look_at(self, pid, tids->at[k]);
        pthread_mutex_lock(&self->lock);
        if (tids->len == 0)
            self->pids.at[i] = self->pids.at[--self->pids.len];
    }
    pthread_mutex_unlock(&self->lock);
}

static int64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

static void *keep_looking(void *context)
{
    watcher *self = context;
    hl_ids tids = {0};
    hl_run_promptly(false);
    sem_post(&self->is_ready);
    for (uint32_t turn = 0; !self->is_closing; turn++) {
        int64_t start_ns = own_cpu_ns();
        look_at_all(self, &tids);
        /* Multiples of the golden ratio keep it out of step with any loop of the program's. */
        int64_t rest_ns =
            PERIOD_NS / 2 + (int64_t)((uint64_t)(turn * 0x9e3779b9U) * PERIOD_NS >> 32);
        rest_ns = HL_MIN(HL_MAX(rest_ns, REST_FOR_WORK * (own_cpu_ns() - start_ns)), 999999999);
        nanosleep(&(struct timespec){0, (long)rest_ns}, NULL);
    }
    free(tids.at);
    return NULL;
}

static void watch(hl_wait_watcher *interface, uint32_t pid)
{
    watcher *self = (watcher *)interface;
    pthread_mutex_lock(&self->lock);
    hl_proc_add_process(&self->pids, pid);
    pthread_mutex_unlock(&self->lock);
}

static bool find(hl_wait_watcher *interface, uint32_t tid, uint64_t from, uint64_t to,
                 hl_glimpse *out)
{
    watcher *self = (watcher *)interface;
    pthread_mutex_lock(&self->lock);
    sightings *seen = sightings_of(self, tid);
    size_t times_seen = 0;
    size_t used = 0;
    for (; used < seen->len && seen->at[used].to <= to; used++) {
        stack_copy *unneeded = seen->at[used].copy;
        if (seen->at[used].from >= from && times_seen++ == 0) {
            unneeded = self->lent;
            self->lent = seen->at[used].copy;
            *out = self->lent->glimpse;
        }
        release(unneeded);
    }
    seen->len -= used;
    if (used)
        memmove(seen->at, seen->at + used, seen->len * sizeof *seen->at);
    pthread_mutex_unlock(&self->lock);
    out->times_seen = times_seen;
    return times_seen > 0;
}

static watcher *new_watcher(const hl_ids *pids, size_t stack_bytes, hl_python_processes *pythons)
{
    watcher *self = HL_NEW(watcher, 1);
    *self = (watcher){{watch, find},
                      .stack_bytes = stack_bytes ? stack_bytes : USUAL_STACK_BYTES,
                      .pythons = pythons,
                      .python_reader = hl_python_reader_new(),
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < pids->len; i++)
        watch(&self->interface, pids->at[i]);
    sem_init(&self->is_ready, 0, 0);
    return self;
}

hl_wait_watcher *hl_watcher_open(const hl_ids *pids, size_t stack_bytes,
                                 hl_python_processes *pythons)
{
    watcher *self = new_watcher(pids, stack_bytes, pythons);
    sigset_t mask = hl_signals_block(); /* Signals must wake the thread that waits for them. */
    self->has_started = pthread_create(&self->thread, NULL, keep_looking, self) == 0;
    if (self->has_started)
        sem_wait(&self->is_ready);
    hl_signals_restore(&mask);
    return &self->interface;
}

bool hl_watcher_close(hl_wait_watcher *interface)
{
    watcher *self = (watcher *)interface;
    if (!self)
        return false;
    self->is_closing = true;
    if (self->has_started)
        pthread_join(self->thread, NULL);
    bool was_refused = self->was_refused;
    for (size_t i = 0; i < self->threads.len; i++) {
        for (size_t k = 0; k < self->threads.at[i].len; k++)
            release(self->threads.at[i].at[k].copy);
        free(self->threads.at[i].at);
    }
    release(self->lent);
    hl_python_reader_free(self->python_reader);
    sem_destroy(&self->is_ready);
    free(self->threads.at);
    free(self->pids.at);
    hl_map_free(&self->thread_ids);
    hl_buf_free(&self->text);
    hl_buf_free(&self->stack);
    free(self);
    return was_refused;
}

/* The waits begin after the look. So if a thread ran before that, the kernel's record of it is the
 * older, and ends the wait unrecorded. */
void hl_begin_earlier_waits(hl_perf_replay *replay, const hl_ids *pids, bool finds_stacks,
                            size_t stack_bytes, hl_python_processes *pythons)
{
    watcher *self = new_watcher(pids, stack_bytes, pythons);
    hl_ids tids = {0};
    if (finds_stacks)
        look_at_all(self, &tids);
    uint64_t now = (uint64_t)hl_clock_ns();
    for (size_t i = 0; i < pids->len; i++) {
        tids.len = 0;
        hl_proc_add_threads(pids->at[i], &tids);
        for (size_t k = 0; k < tids.len; k++) {
            hl_perf_thread *thread = hl_perf_thread_of(&replay->processes, pids->at[i], tids.at[k]);
            hl_glimpse glimpse;
            bool was_seen = find(&self->interface, thread->tid, 0, now, &glimpse);
            if (was_seen || hl_proc_thread_is_asleep(thread->tid, &self->text))
                hl_perf_begin_earlier_wait(replay, thread, now, was_seen ? &glimpse : NULL);
        }
    }
    free(tids.at);
    hl_watcher_close(&self->interface);
}
