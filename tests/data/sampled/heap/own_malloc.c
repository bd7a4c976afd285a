/* A program with a malloc of its own, which takes from a static array. */
#include <stddef.h>

static _Alignas(16) char pool[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    used += (size + 15) / 16 * 16;
    return pool + sizeof pool - used;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    void *volatile block = malloc(1000);
    return !block;
}
