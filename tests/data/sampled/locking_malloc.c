/* A program with an allocator of its own, which sleeps while it holds a lock. With -DRWLOCK that is
 * a read-write lock. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef RWLOCK
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
#define LOCK pthread_rwlock_wrlock
#define UNLOCK pthread_rwlock_unlock
#else
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
#define LOCK pthread_mutex_lock
#define UNLOCK pthread_mutex_unlock
#endif

static _Alignas(16) char heap[1 << 24];
static size_t used;

void *calloc(size_t count, size_t size)
{
    LOCK(&lock);
    void *block = heap + used;
    used += (count * size + 16) / 16 * 16;
    usleep(1);
    UNLOCK(&lock);
    return block;
}

void *malloc(size_t size)
{
    return calloc(1, size);
}

void *realloc(void *old, size_t size)
{
    return old ? memmove(malloc(size), old, size) : malloc(size);
}

void free(void *block)
{
    (void)block;
    LOCK(&lock);
    UNLOCK(&lock);
}

int main(void)
{
    puts("done");
}
