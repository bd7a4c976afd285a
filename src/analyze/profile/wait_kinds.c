#include "analyze/profile/wait_kinds.h"

const char *hl_wait_kind_name(hl_wait_kind kind)
{
    static const char *const names[HL_WAIT_KINDS] = {"lock",  "I/O",  "sleep",
                                                     "other", "join", "idle"};
    return names[kind];
}

typedef enum {
    IN_KERNEL, /* The system call settles it. */
    FINAL,     /* So does this function, whatever calls it. */
    INNER,     /* A library may build something else on it, and then its caller says what. */
    SEMAPHORE, /* The same. Python builds its locks on these, and its frames do not show that. */
    THREADING, /* Python's threading.py builds this on a lock. */
    PURPOSE,   /* It says what the wait is for, whichever system call it makes. */
} rule_scope;

/* The first rule that a name meets applies. `parts` has '|' between its alternatives, and one that
 * starts with '=' must be the whole name. `file`, if given, is the end of the function's path. */
static const struct {
    rule_scope scope;
    hl_wait_kind kind;
    const char *parts;
    const char *file;
} rules[] = {
    {IN_KERNEL, HL_WAIT_LOCK,
     "rwsem_down|__mutex_lock|locks_lock_inode_wait|fcntl_setlk|sys_flock|futex_lock_pi|"
     "[kernel: file lock]"},
    {IN_KERNEL, HL_WAIT_IDLE,
     "ep_poll|epoll_|sys_accept|sigsuspend|sigtimedwait|sys_pause|[kernel: events]"},
    {IN_KERNEL, HL_WAIT_JOIN, "=do_wait|sys_wait|vfork|=kernel_clone|[kernel: child]"},
    {IN_KERNEL, HL_WAIT_IO,
     "io_schedule|folio_wait|filemap_|vfs_|sys_read|sys_pread|sys_write|sys_pwrite|sys_open|"
     "sys_getdents|sys_sync|sys_msync|fsync|splice|sys_send|sys_recv|sys_connect|sys_poll|"
     "sys_ppoll|sys_select|sys_pselect|io_uring|io_getevents|swap_page|[kernel: I/O]|"
     "[kernel: pipe]"},
    {INNER, HL_WAIT_SLEEP,
     "nanosleep|=sleep|=usleep|JVM_Sleep|Thread.sleep|thread::sleep|=runtime.usleep"},
    {FINAL, HL_WAIT_LOCK,
     "lll_lock_wait|pthread_mutex_|pthread_rwlock_|=mtx_lock|lock_contended|read_contended|"
     "write_contended|RawMutex::lock|RawRwLock::lock|absl::Mutex::Lock|ObjectMonitor::enter|"
     "ReentrantLock.lock|ReadLock.lock|WriteLock.lock|=[GIL]|take_gil|"
     "=runtime.lock2"},
    {SEMAPHORE, HL_WAIT_IDLE, "sem_wait|sem_timedwait|sem_clockwait"},
    {THREADING, HL_WAIT_JOIN, "join|_shutdown|_wait_for_tstate_lock", "/threading.py"},
    {THREADING, HL_WAIT_IDLE, "wait", "/threading.py"},
    {PURPOSE, HL_WAIT_IDLE, "get", "/multiprocessing/queues.py"},
    {PURPOSE, HL_WAIT_IDLE, "_handle_results|_wait_for_updates", "/multiprocessing/pool.py"},
    {PURPOSE, HL_WAIT_IDLE, "wait_result_broken_or_wakeup", "/concurrent/futures/process.py"},
    {PURPOSE, HL_WAIT_JOIN, "join", "/multiprocessing/process.py"},
    {PURPOSE, HL_WAIT_JOIN, "node::SyncProcessRunner::"},
    {INNER, HL_WAIT_JOIN,
     "pthread_join|pthread_clockjoin|pthread_timedjoin|=thrd_join|Thread.join|=waitpid|=wait4|"
     "=waitid"},
    {INNER, HL_WAIT_IDLE,
     "pthread_cond_|pthread_barrier_wait|=cnd_wait|Condvar|"
     "::park|LockSupport.park|__atomic_wait|__atomic_futex|gomp_|__kmp_|runtime.notesleep|"
     "runtime.notetsleep|runtime.sysmon|=runtime.schedule|epoll_|=accept|=accept4"},
    {INNER, HL_WAIT_IO,
     "=read|=write|=pread|=pread64|=pwrite|=pwrite64|=readv|=writev|=recv|=recvfrom|=recvmsg|"
     "=send|=sendto|=sendmsg|=connect|=poll|=ppoll|=select|=fsync|=fdatasync|__libc_read|"
     "__libc_write"},
};

enum { NO_RULE = HL_COUNT(rules) };

static bool has_part(hl_str name, const char *parts)
{
    hl_str part;
    for (hl_str rest = hl_str_of(parts); hl_str_split(&rest, '|', &part);)
        if (hl_str_take(&part, HL_S("=")) ? hl_str_eq(name, part) : hl_str_contains(name, part))
            return true;
    return false;
}

static uint32_t find_rule(hl_wait_reader *reader, const hl_frame *frame)
{
    hl_str name = hl_view_frames_name(&reader->frames, frame);
    bool in_kernel = (frame->flags & HL_FRAME_KERNEL) || hl_str_starts(name, HL_S("[kernel"));
    hl_str file = hl_profile_text(reader->frames.profile, frame->file);
    uint32_t id = 0;
    for (; id < NO_RULE; id++) {
        if ((rules[id].scope != IN_KERNEL || in_kernel) &&
            (!rules[id].file || hl_str_ends(file, hl_str_of(rules[id].file))) &&
            has_part(name, rules[id].parts))
            break;
    }
    /* Of the other rules, only that for sleeping has names that the kernel uses too. */
    return in_kernel && id < NO_RULE && rules[id].scope != IN_KERNEL &&
                   rules[id].kind != HL_WAIT_SLEEP
               ? NO_RULE
               : id;
}

bool hl_is_own_frame(const hl_wait_reader *reader, uint32_t frame)
{
    const hl_profile *profile = reader->frames.profile;
    return !(reader->frames.verdicts[frame] & HL_HIDDEN) &&
           !(profile->frames.at[frame].flags & HL_FRAME_KERNEL) &&
           (profile->frames.at[frame].module || profile->frames.at[frame].file ||
            !hl_str_starts(hl_profile_text(profile, profile->frames.at[frame].name), HL_S("[")));
}

static uint32_t rule_of(hl_wait_reader *reader, uint32_t frame)
{
    uint32_t *id = &reader->rules[frame];
    if (*id == HL_NONE)
        *id = find_rule(reader, &reader->frames.profile->frames.at[frame]);
    return *id;
}

/* Whether a semaphore that this frame waits on is a Python lock. The pools' are queues of jobs. */
static bool takes_python_lock(const hl_profile *profile, uint32_t frame)
{
    hl_str file = hl_profile_text(profile, profile->frames.at[frame].file);
    if (hl_str_ends(file, HL_S("/multiprocessing/synchronize.py")))
        return has_part(hl_profile_text(profile, profile->frames.at[frame].name), "__enter__");
    return hl_str_ends(file, HL_S(".py")) &&
           !has_part(file, "/concurrent/futures/|/multiprocessing/");
}

/* Whether its callers say no more about a semaphore. The module `_queue` holds SimpleQueue. */
static bool explains_semaphore(const hl_profile *profile, uint32_t frame)
{
    const hl_frame *at = &profile->frames.at[frame];
    return hl_str_ends(hl_profile_text(profile, at->file), HL_S(".py")) ||
           hl_str_contains(hl_profile_text(profile, at->module), HL_S("/_queue.cpython-"));
}

static hl_wait_kind kind_of_mechanism(hl_wait_reader *reader, uint32_t stack)
{
    const hl_profile *profile = reader->frames.profile;
    hl_wait_kind kind = HL_WAIT_OTHER;
    bool on_semaphore = false;
    for (; stack != HL_ROOT; stack = profile->tree.nodes.at[stack].parent) {
        uint32_t frame = profile->tree.nodes.at[stack].frame;
        uint32_t id = rule_of(reader, frame);
        bool is_threading = id != NO_RULE && rules[id].scope == THREADING;
        if (on_semaphore && !is_threading && takes_python_lock(profile, frame))
            return HL_WAIT_LOCK;
        if (kind != HL_WAIT_OTHER && hl_is_own_frame(reader, frame))
            break;
        on_semaphore &= !explains_semaphore(profile, frame);
        if (id == NO_RULE || rules[id].scope == PURPOSE)
            continue;
        on_semaphore = rules[id].scope == SEMAPHORE;
        kind = rules[id].kind;
        if (rules[id].scope <= FINAL)
            break;
    }
    return kind;
}

hl_wait_kind hl_kind_of_wait(hl_wait_reader *reader, uint32_t stack)
{
    const hl_node *nodes = reader->frames.profile->tree.nodes.at;
    for (uint32_t at = stack; at != HL_ROOT; at = nodes[at].parent) {
        uint32_t id = rule_of(reader, nodes[at].frame);
        if (id != NO_RULE && rules[id].scope == PURPOSE)
            return rules[id].kind;
        if ((id != NO_RULE && rules[id].scope == FINAL) || hl_is_own_frame(reader, nodes[at].frame))
            break;
    }
    return kind_of_mechanism(reader, stack);
}

uint32_t hl_innermost_own(const hl_wait_reader *reader, uint32_t stack, uint32_t base)
{
    const hl_node *nodes = reader->frames.profile->tree.nodes.at;
    while (stack != base && !hl_is_own_frame(reader, nodes[stack].frame))
        stack = nodes[stack].parent;
    return stack == base ? HL_ROOT : stack;
}

uint32_t hl_find_woken_by(const hl_profile *profile, uint32_t stack)
{
    const hl_node *nodes = profile->tree.nodes.at;
    while (stack != HL_ROOT &&
           !hl_str_eq(hl_profile_text(profile, profile->frames.at[nodes[stack].frame].name),
                      HL_S(HL_WOKEN_BY)))
        stack = nodes[stack].parent;
    return stack;
}

bool hl_wait_reader_init(hl_wait_reader *reader, const hl_profile *profile,
                         const hl_view_options *options, hl_error *err)
{
    *reader = (hl_wait_reader){*options, .rules = hl_alloc_ids(profile->frames.len)};
    reader->options.own_only = true;
    reader->options.source_lines = false;
    reader->options.by = HL_BY_FUNCTION;
    return hl_view_frames_init(&reader->frames, profile, &reader->options, NULL, NULL, err);
}

void hl_wait_reader_free(hl_wait_reader *reader)
{
    hl_view_frames_free(&reader->frames);
    free(reader->rules);
}
