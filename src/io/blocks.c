#include "io/blocks.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/threads.h"

enum {
    /* With a reader's tables, this fits a core's own cache. */
    DEFAULT_BLOCK_SIZE = 256 * 1024,
    /* Past this, threads mostly wait for the one that reads, and only add memory. */
    MOST_DEFAULT_THREADS = 8,
    /* A turn usually comes sooner than a sleeping thread could be woken. */
    SPINS_BEFORE_SLEEP = 20000,
    SPINS_BEFORE_YIELD = 500,
};

/* Lets threads through one at a time, in the order of their tickets. */
typedef struct {
    atomic_uint_fast64_t serving;
    pthread_mutex_t lock;
    pthread_cond_t moved;
} turnstile;

typedef struct {
    hl_source *source;
    const hl_block_steps *steps;
    void *reader;
    const hl_tuning *tuning;
    const hl_observer *observer;
    atomic_uint_fast64_t tickets;
    atomic_bool failed;

    turnstile taking; /* Guards the next three. */
    hl_buf carry;     /* The start of a record that the last block did not finish. */
    uint64_t offset;
    bool exhausted;

    turnstile committing; /* Guards `err`. */
    hl_error *err;
} pipeline;

hl_tuning hl_tuning_default(void)
{
    size_t available = hl_threads_available();
    return (hl_tuning){HL_MIN(available, MOST_DEFAULT_THREADS), DEFAULT_BLOCK_SIZE,
                       hl_scanner_named(NULL)};
}

/* Leaves the core to its other hardware thread, which may be the one that is being waited for. */
static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void enter(turnstile *gate, uint64_t ticket)
{
    for (int spins = 1; spins < SPINS_BEFORE_SLEEP; spins++) {
        if (gate->serving == ticket)
            return;
        if (spins % SPINS_BEFORE_YIELD == 0)
            sched_yield();
        relax();
    }
    pthread_mutex_lock(&gate->lock);
    while (gate->serving != ticket)
        pthread_cond_wait(&gate->moved, &gate->lock);
    pthread_mutex_unlock(&gate->lock);
}

static void leave(turnstile *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->serving++;
    pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
}

static bool take_block(pipeline *line, hl_buf *bytes, hl_block *block, hl_error *err)
{
    hl_buf_set(bytes, hl_buf_str(&line->carry));
    size_t whole = 0;
    while (!whole && !line->exhausted) {
        if (bytes->len > HL_RECORD_LIMIT)
            return hl_fail(err, HL_ERR_INPUT,
                           "the record at byte %" PRIu64 " is longer than the limit of %zu MiB; "
                           "check that the file is in the format it seems",
                           line->offset, HL_RECORD_LIMIT >> 20);
        size_t want = HL_MAX(line->tuning->block_size, bytes->len / 2);
        size_t got;
        if (!hl_source_read(line->source, hl_buf_reserve(bytes, want), want, &got, err))
            return false;
        bytes->len += got;
        line->exhausted = got < want;
        bool all_whole =
            line->exhausted && (line->steps->wants_fragment || !hl_source_cut_short(line->source));
        whole = all_whole ? bytes->len : line->steps->cut(line->reader, hl_buf_str(bytes));
    }
    *block = (hl_block){{bytes->ptr, whole}, line->offset, line->exhausted};
    line->offset += whole;
    hl_buf_set(&line->carry, hl_str_from(hl_buf_str(bytes), whole));
    return true;
}

/* Takes one block through all three steps. False when there are no more. */
static bool process_block(pipeline *line, void **worker, hl_buf *bytes)
{
    hl_error err;
    hl_block block;
    uint64_t ticket = line->tickets++;

    enter(&line->taking, ticket);
    bool wanted = !line->exhausted && !line->failed;
    bool ok = wanted && take_block(line, bytes, &block, &err);
    line->exhausted |= !ok;
    uint64_t position = hl_source_position(line->source);
    leave(&line->taking);

    if (ok && line->steps->parse) {
        if (!*worker)
            *worker = line->steps->worker_new(line->reader);
        line->steps->parse(*worker, &block);
    }

    enter(&line->committing, ticket);
    if (wanted && !line->failed) {
        if (ok && line->steps->commit(*worker ? *worker : line->reader, &block, &err)) {
            hl_progress(line->observer, hl_source_name(line->source), position,
                        hl_source_size(line->source));
        } else {
            *line->err = err;
            line->failed = true;
        }
    }
    leave(&line->committing);
    return ok;
}

static void run_thread(void *context)
{
    pipeline *line = context;
    void *worker = NULL;
    HL_AUTO(hl_buf) bytes = {0};
    while (process_block(line, &worker, &bytes))
        continue;
    if (worker)
        line->steps->worker_free(worker);
}

bool hl_blocks_read(hl_source *source, const hl_block_steps *steps, void *reader,
                    const hl_tuning *tuning, const hl_observer *observer, hl_error *err)
{
    hl_str head;
    if (!hl_source_peek(source, tuning->block_size, &head, err))
        return false;
    pipeline line = {
        .source = source,
        .steps = steps,
        .reader = reader,
        .tuning = tuning,
        .observer = observer,
        .taking = {0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
        .committing = {0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
        .err = err,
    };
    /* With nothing to parse, a second thread can still read and unpack ahead. */
    size_t threads = steps->parse ? tuning->threads : HL_MIN(tuning->threads, 2);
    hl_threads_run(head.len < tuning->block_size ? 1 : threads, run_thread, &line);
    hl_buf_free(&line.carry);
    return !line.failed;
}

size_t hl_cut_at_line(const void *reader, hl_str text)
{
    (void)reader;
    size_t newline = hl_str_find_last_byte(text, '\n');
    return newline == HL_NOWHERE ? 0 : newline + 1;
}

void hl_lines_split(hl_lines *lines, hl_str text, const hl_scanner *scanner)
{
    lines->text = text;
    scanner->find_all(text, '\n', &lines->ends);
    if (text.len && text.ptr[text.len - 1] != '\n')
        HL_PUSH(lines->ends, (uint32_t)text.len);
}

void hl_lines_free(hl_lines *lines)
{
    free(lines->ends.at);
    *lines = (hl_lines){0};
}
