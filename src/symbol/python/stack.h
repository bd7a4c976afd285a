/* stack.h: a thread's Python stack as bytes that need nothing else, so that they can travel with a
 * sample and be read when the process has gone.
 *
 * The bytes are an hl_python_head and then items, innermost first. Each item starts with an
 * hl_python_item, and is padded to a multiple of 4 bytes. */
#ifndef HL_PYTHON_STACK_H
#define HL_PYTHON_STACK_H

#include "symbol/python/code.h"

enum {
    HL_PYTHON_IS_CUT = 1,  /* The outer frames did not fit. */
    HL_PYTHON_IS_TORN = 2, /* The frames were being changed, so there are no items. */
};

typedef struct {
    uint8_t support; /* An hl_python_support. Only a readable Python has items. */
    uint8_t minor;
    uint16_t flags;
    uint32_t size; /* Of the items. */
} hl_python_head;

typedef enum {
    HL_PYTHON_PLACE, /* A frame. An hl_python_place follows, and then its name and file. */
    HL_PYTHON_AGAIN, /* A frame at an earlier place, whose number from 0 is `value`. */
    /* The frames since the last such item run in one native call of the interpreter's loop. If
     * `value` is 8, a word follows: an address in that call's native frame. */
    HL_PYTHON_ENTRY,
} hl_python_item_kind;

typedef struct {
    uint16_t kind;
    uint16_t value; /* Except in HL_PYTHON_AGAIN, the size of what follows, before padding. */
} hl_python_item;

typedef struct {
    uint32_t line, first_line;
    uint32_t name_size;
} hl_python_place;

static inline size_t hl_python_padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

enum { HL_PYTHON_KEY_SIZE = sizeof(hl_python_code) + 2 * sizeof(uint64_t) };

/* Remembers the bytes of places, for a reader whose reads are costly. `key` stands for a place. */
typedef struct {
    hl_str (*recall)(void *context, hl_str key);
    void (*keep)(void *context, hl_str key, hl_str place);
    void *context;
} hl_python_memo;

/* Writes the stack of the PyThreadState at `thread`, which is 0 for a thread that has none. Returns
 * its size, a multiple of 8; 0 if `room` is too small for a head. `memo` may be null. */
size_t hl_python_stack(const hl_python *python, const hl_python_memory *memory, uint64_t thread,
                       const hl_python_memo *memo, char *out, size_t room);

/* Whether the thread is running Python code. */
bool hl_python_has_frames(const hl_python *python, const hl_python_memory *memory, uint64_t thread);

#endif
