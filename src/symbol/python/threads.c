#include "symbol/python/threads.h"

#include "symbol/python/stack.h"

enum { MOST_THREADS = 1 << 14, THREADS_FOR_A_SKIP = 16 };

/* A pthread_t is the address of the C library's record of the thread, which holds its id. That
 * works for all versions of Python, and stays right after a fork. */
static bool has_tid(const hl_python_memory *memory, uint64_t pthread, uint32_t tid)
{
#ifdef __aarch64__
    static const uint16_t offsets[] = {0xd0, 0x20}; /* In glibc, and in musl. */
#else
    static const uint16_t offsets[] = {0x2d0, 0x30};
#endif
    uint32_t held;
    for (size_t i = 0; i < HL_COUNT(offsets); i++)
        if (memory->read(memory->context, pthread + offsets[i], &held, sizeof held) && held == tid)
            return true;
    return false;
}

/* The pointer in the field at `offset`, which is one of the layout's first three; 0 on failure. */
static uint64_t follow(const hl_python *python, const hl_python_memory *memory, uint64_t holder,
                       uint64_t offset)
{
    uint64_t value;
    if (python->minor >= 13 && !hl_python_word(memory, python->runtime + offset, &offset))
        return 0;
    return hl_python_word(memory, holder + offset, &value) ? value : 0;
}

/* A thread has a state in each interpreter that it has entered, and the newest comes first. Returns
 * how many states it looked at. */
static uint32_t search(const hl_python *python, const hl_python_memory *memory, uint32_t tid,
                       hl_python_thread *sought)
{
    const hl_python_layout *layout = python->layout;
    uint32_t count = 0;
    uint64_t interpreter = follow(python, memory, python->runtime, layout->first_interpreter);
    for (; interpreter && count++ < MOST_THREADS;
         interpreter = follow(python, memory, interpreter, layout->next_interpreter)) {
        uint64_t state = follow(python, memory, interpreter, layout->first_thread);
        while (state && count++ < MOST_THREADS &&
               hl_python_word(memory, state + layout->thread_id, &sought->pthread)) {
            if (has_tid(memory, sought->pthread, tid) &&
                hl_python_has_frames(python, memory, state)) {
                sought->state = state;
                return count;
            }
            if (!hl_python_word(memory, state + layout->next_thread, &state))
                break;
        }
    }
    return count;
}

/* A library's own threads have no state. Among many that do, they are not sought every time. */
void hl_python_find_thread(const hl_python *python, const hl_python_memory *memory, uint32_t tid,
                           hl_python_thread *sought)
{
    uint64_t pthread;
    if (!python->layout)
        return;
    if (sought->state &&
        hl_python_word(memory, sought->state + python->layout->thread_id, &pthread) &&
        pthread == sought->pthread && hl_python_has_frames(python, memory, sought->state))
        return;
    sought->state = 0;
    if (sought->skips) {
        sought->skips--;
        return;
    }
    uint32_t searched = search(python, memory, tid, sought);
    sought->skips = sought->state ? 0 : HL_MIN(sought->misses, searched / THREADS_FOR_A_SKIP);
    sought->misses = sought->state ? 0 : sought->misses + 1;
}
