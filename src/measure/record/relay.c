#include "measure/record/relay.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "base/threads.h"
#include "io/signals.h"
#include "measure/record/backlog.h"
#include "measure/record/priority.h"

enum {
    /* Those who empty the buffers do nothing else, so that a burst of replaying cannot use up
     * their share. */
    MOST_PAIRS = 32,
    /* The smallest usual buffer, of 512 KiB, holds 30 ms of samples. */
    BETWEEN_ROUNDS_NS = 10 * 1000 * 1000,
};

typedef struct {
    hl_relay *relay;
    pthread_t thread;
    bool has_started;
    hl_sampler_pass pass;
    int64_t round_ns; /* When a taker next begins a round. */
} member;

struct hl_relay {
    hl_backlog *backlog;
    hl_perf_replay *replay;
    pthread_mutex_t replaying;
    sem_t take_more, replay_more; /* Each wakes the thread that has rested longest. */
    atomic_bool is_closing;
    size_t pairs; /* The team has so many takers, and then as many replayers. */
    member team[2 * MOST_PAIRS];
    hl_sampler_pass own_pass;
};

/* Says whether it left part of the round to do. */
static bool take_until(hl_relay *relay, hl_sampler_pass *pass, int64_t end_ns)
{
    while (hl_backlog_take(relay->backlog, pass))
        if (hl_clock_ns() >= end_ns)
            return true;
    return false;
}

static void replay_all(hl_perf_replay *replay, hl_str records)
{
    for (size_t at = 0, size; at < records.len; at += size) {
        size = hl_perf_header_at(records.ptr + at).size;
        hl_str record = {records.ptr + at, size};
        if (hl_perf_header_at(record.ptr).type == HL_AGENT_JIT_RECORD)
            hl_jit_logs_add(&replay->code.jit_logs, hl_str_from(record, HL_PERF_HEADER_SIZE));
        else
            replay->lost_records += !hl_perf_replay_add(replay, record);
    }
}

/* Says whether it left records that nobody else is replaying. */
static bool replay_until(hl_relay *relay, int64_t end_ns)
{
    if (pthread_mutex_trylock(&relay->replaying) != 0)
        return false;
    hl_str records;
    while ((records = hl_backlog_oldest(relay->backlog)).ptr && hl_clock_ns() < end_ns) {
        replay_all(relay->replay, records);
        hl_backlog_drop_oldest(relay->backlog);
    }
    pthread_mutex_unlock(&relay->replaying);
    return records.ptr != NULL;
}

static void wait_until(sem_t *call, int64_t until_ns)
{
    const int64_t ns_per_s = 1000000000;
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    int64_t ns = date.tv_nsec + HL_MAX(until_ns - hl_clock_ns(), 0);
    sem_timedwait(call, &(struct timespec){date.tv_sec + ns / ns_per_s, ns % ns_per_s});
}

/* A program whose heap is recorded waits for room and loses nothing, so there is no reason to push
 * it aside. */
static void choose_priority(const hl_relay *relay, bool is_taker)
{
    if (relay->replay->listener)
        pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    else
        hl_run_promptly(is_taker);
}

/* Each taker has its own times, so one that is kept waiting holds up no other. */
static void *take_in_turns(void *context)
{
    member *self = context;
    hl_relay *relay = self->relay;
    choose_priority(relay, true);
    for (;;) {
        wait_until(&relay->take_more, self->round_ns);
        if (relay->is_closing)
            return NULL;
        int64_t now_ns = hl_clock_ns();
        while (self->round_ns <= now_ns)
            self->round_ns += (int64_t)relay->pairs * BETWEEN_ROUNDS_NS;
        bool has_more = take_until(relay, &self->pass, now_ns + HL_TURN_NS);
        sem_post(has_more ? &relay->take_more : &relay->replay_more);
    }
}

static void *replay_in_turns(void *context)
{
    hl_relay *relay = ((member *)context)->relay;
    choose_priority(relay, false);
    for (;;) {
        sem_wait(&relay->replay_more);
        if (relay->is_closing)
            return NULL;
        if (replay_until(relay, hl_clock_ns() + HL_TURN_NS))
            sem_post(&relay->replay_more);
    }
}

static void start_team(hl_relay *relay, const hl_sampler *sampler)
{
    sigset_t mask = hl_signals_block(); /* Signals must wake the thread that waits for them. */
    int64_t now_ns = hl_clock_ns();
    for (size_t i = 0; i < 2 * relay->pairs; i++) {
        member *next = &relay->team[i];
        *next = (member){relay, .pass = hl_sampler_pass_new(sampler),
                         now_ns + (int64_t)(i + 1) * BETWEEN_ROUNDS_NS};
        next->has_started =
            pthread_create(&next->thread, NULL, i < relay->pairs ? take_in_turns : replay_in_turns,
                           next) == 0;
    }
    hl_signals_restore(&mask);
}

hl_relay *hl_relay_open(hl_sampler *sampler, hl_perf_replay *replay)
{
    hl_relay *relay = HL_NEW(hl_relay, 1);
    *relay = (hl_relay){hl_backlog_open(sampler, replay->listener != NULL), replay,
                        PTHREAD_MUTEX_INITIALIZER, .own_pass = hl_sampler_pass_new(sampler)};
    relay->pairs = replay->listener ? 1 : MOST_PAIRS;
    sem_init(&relay->take_more, 0, 0);
    sem_init(&relay->replay_more, 0, 0);
    start_team(relay, sampler);
    return relay;
}

void hl_relay_take(hl_relay *relay)
{
    take_until(relay, &relay->own_pass, INT64_MAX);
    if (relay->team[relay->pairs].has_started)
        sem_post(&relay->replay_more);
    else
        replay_until(relay, INT64_MAX);
}

void hl_relay_close(hl_relay *relay)
{
    relay->is_closing = true;
    for (size_t i = 0; i < 2 * relay->pairs; i++)
        sem_post(i < relay->pairs ? &relay->take_more : &relay->replay_more);
    for (size_t i = 0; i < 2 * relay->pairs; i++) {
        if (relay->team[i].has_started)
            pthread_join(relay->team[i].thread, NULL);
        free(relay->team[i].pass.tails);
    }
    /* The first round may have begun while there was still sampling. */
    for (int round = 0; round < 2; round++) {
        do
            replay_until(relay, INT64_MAX);
        while (hl_backlog_take(relay->backlog, &relay->own_pass));
    }
    replay_until(relay, INT64_MAX);
    free(relay->own_pass.tails);
    sem_destroy(&relay->take_more);
    sem_destroy(&relay->replay_more);
    hl_backlog_close(relay->backlog);
    free(relay);
}
