/* A bare loop of malloc and free: churn THREADS PAIRS_EACH */
#include <pthread.h>
#include <stdlib.h>

static long pairs;

static void *churn(void *unused)
{
    for (long i = 0; i < pairs; i++) {
        void *block = malloc(16 + (size_t)(i & 7) * 16);
        __asm__ volatile("" : : "r"(block) : "memory");
        free(block);
    }
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[64];
    int wanted = count == 3 ? atoi(words[1]) : 0;
    if (wanted < 1 || wanted > 64)
        return 2;
    pairs = atol(words[2]);
    for (int i = 0; i < wanted; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < wanted; i++)
        pthread_join(threads[i], NULL);
}
