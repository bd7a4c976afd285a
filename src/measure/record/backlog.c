#include "measure/record/backlog.h"

#include <pthread.h>
#include <sys/mman.h>

/* A chunk is copied in some 100 us, and holds several of the largest records. */
enum { CHUNK_BYTES = 256 << 10, CHUNKS = 1024, CHUNKS_IF_WRITERS_WAIT = 96 };

typedef struct chunk {
    struct chunk *next;
    char *bytes;
    size_t used;
} chunk;

struct hl_backlog {
    hl_sampler *sampler;
    char *memory; /* Of all chunks. Only those that are used take any. */
    chunk chunks[CHUNKS];

    pthread_mutex_t lock;
    chunk *unused; /* The last used comes first, since its pages are there. */
    chunk *oldest, *newest;
    uint64_t takes;   /* That succeeded. */
    size_t next_ring; /* 0 between rounds. */
};

hl_backlog *hl_backlog_open(hl_sampler *sampler, bool writers_wait)
{
    hl_backlog *backlog = HL_NEW(hl_backlog, 1);
    backlog->sampler = sampler;
    backlog->memory = mmap(NULL, (size_t)CHUNKS * CHUNK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (backlog->memory == MAP_FAILED)
        hl_mem_exhausted();
    for (size_t i = writers_wait ? CHUNKS_IF_WRITERS_WAIT : CHUNKS; i-- > 0;) {
        backlog->chunks[i] = (chunk){backlog->unused, backlog->memory + i * CHUNK_BYTES};
        backlog->unused = &backlog->chunks[i];
    }
    pthread_mutex_init(&backlog->lock, NULL);
    return backlog;
}

void hl_backlog_close(hl_backlog *backlog)
{
    munmap(backlog->memory, (size_t)CHUNKS * CHUNK_BYTES);
    pthread_mutex_destroy(&backlog->lock);
    free(backlog);
}

static void give_back(hl_backlog *backlog, chunk *spare)
{
    spare->next = backlog->unused;
    backlog->unused = spare;
}

static void append(hl_backlog *backlog, chunk *filled)
{
    filled->next = NULL;
    *(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = filled;
    backlog->newest = filled;
}

bool hl_backlog_take(hl_backlog *backlog, hl_sampler_pass *pass)
{
    pthread_mutex_lock(&backlog->lock);
    chunk *mine = backlog->unused;
    if (mine)
        backlog->unused = mine->next;
    uint64_t takes = backlog->takes;
    pass->first_ring = backlog->next_ring;
    pthread_mutex_unlock(&backlog->lock);
    if (!mine)
        return false;

    mine->used = hl_sampler_copy(backlog->sampler, pass, mine->bytes, CHUNK_BYTES);

    pthread_mutex_lock(&backlog->lock);
    bool is_first = backlog->takes == takes;
    if (is_first) {
        hl_sampler_release(backlog->sampler, pass);
        backlog->takes++;
        backlog->next_ring = pass->ends_round ? 0 : pass->last_ring;
        append(backlog, mine);
    } else {
        give_back(backlog, mine);
    }
    pthread_mutex_unlock(&backlog->lock);
    return is_first && !pass->ends_round;
}

hl_str hl_backlog_oldest(hl_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    const chunk *oldest = backlog->oldest;
    pthread_mutex_unlock(&backlog->lock);
    return oldest ? (hl_str){oldest->bytes, oldest->used} : (hl_str){0};
}

void hl_backlog_drop_oldest(hl_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    chunk *oldest = backlog->oldest;
    backlog->oldest = oldest->next;
    give_back(backlog, oldest);
    pthread_mutex_unlock(&backlog->lock);
}
