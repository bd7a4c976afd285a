/* For each kind of lock, `wait_KIND` blocks until `free_KIND` lets it go on: locks ROUNDS.
 * Meanwhile `bystander` keeps releasing a lock that nobody waits for.
 * `locks ROUNDS brief` instead passes a byte back and forth, so that every wait is very short. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone, no_icf))

enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE }; /* musl comes without the kernel's headers. */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static atomic_int word, waiter;
static volatile int sink;

#define KIND(name, hold, wait, release)  \
    static void hold_##name(void)        \
    {                                    \
        hold;                            \
    }                                    \
    APART static void *wait_##name(void *unused) \
    {                                    \
        waiter = gettid();               \
        wait;                            \
        return unused;                   \
    }                                    \
    APART static void free_##name(void)  \
    {                                    \
        release;                         \
        sink++;                          \
    }

KIND(mutex, pthread_mutex_lock(&mutex), (pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex)),
     pthread_mutex_unlock(&mutex))
KIND(reader, pthread_rwlock_wrlock(&rwlock),
     (pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock)), pthread_rwlock_unlock(&rwlock))
KIND(writer, pthread_rwlock_rdlock(&rwlock),
     (pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock)), pthread_rwlock_unlock(&rwlock))
KIND(condition, ,
     (pthread_mutex_lock(&mutex), pthread_cond_wait(&condition, &mutex), pthread_mutex_unlock(&mutex)),
     pthread_cond_signal(&condition))
KIND(semaphore, , sem_wait(&semaphore), sem_post(&semaphore))
KIND(futex, word = 1, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, NULL),
     (word = 0, syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1)))

static int is_asleep(void)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", waiter);
    int file = open(text, O_RDONLY);
    sink = read(file, text, sizeof text - 1);
    close(file);
    return strstr(text, ") S ") != NULL;
}

static void play(void (*hold)(void), void *(*wait)(void *), void (*release)(void))
{
    pthread_t thread;
    waiter = 0;
    hold();
    pthread_create(&thread, NULL, wait, NULL);
    while (!is_asleep())
        usleep(100);
    usleep(2000);
    release();
    pthread_join(thread, NULL);
}

APART static void *bystander(void *unused)
{
    for (;; usleep(200)) {
        pthread_mutex_lock(&other);
        pthread_mutex_unlock(&other);
    }
    return unused;
}

static int there[2], back[2];

APART static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        sink = write(back[1], &byte, 1);
    return unused;
}

APART static void ask(void)
{
    char byte = 0;
    sink = write(there[1], &byte, 1);
    sink = read(back[0], &byte, 1);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    sem_init(&semaphore, 0, 0);
    sink = pipe(there) + pipe(back);
    pthread_create(&thread, NULL, argc > 2 ? echo : bystander, NULL);
    for (int i = 0; i < atoi(argv[1]); i++) {
        if (argc > 2) {
            ask();
            continue;
        }
#define PLAY(name) play(hold_##name, wait_##name, free_##name)
        PLAY(mutex), PLAY(reader), PLAY(writer), PLAY(condition), PLAY(semaphore), PLAY(futex);
    }
    close(there[1]);
    if (argc > 2)
        pthread_join(thread, NULL);
}
