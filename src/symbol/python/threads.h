/* threads.h: finding a thread's PyThreadState, without calling the interpreter. */
#ifndef HL_PYTHON_THREADS_H
#define HL_PYTHON_THREADS_H

#include "symbol/python/versions.h"

/* What is remembered of one thread. All zero is nothing. */
typedef struct {
    uint64_t state; /* 0 while it runs no Python code. */
    uint64_t pthread;
    uint32_t misses, skips;
} hl_python_thread;

/* Brings `sought` up to date. `tid` is the id that the thread has in its own PID namespace. */
void hl_python_find_thread(const hl_python *python, const hl_python_memory *memory, uint32_t tid,
                           hl_python_thread *sought);

#endif
