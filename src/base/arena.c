#include "base/arena.h"

#include <stdalign.h>

#include "base/buf.h"

enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

struct hl_arena_chunk {
    struct hl_arena_chunk *older;
    alignas(max_align_t) char bytes[];
};

static char *take(hl_arena *arena, size_t bytes, size_t alignment)
{
    size_t at = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->chunk || at > arena->size || bytes > arena->size - at) {
        size_t usual = arena->chunk ? HL_MIN(arena->size * 2, LARGEST_CHUNK) : FIRST_CHUNK;
        arena->size = HL_MAX(usual, bytes);
        struct hl_arena_chunk *chunk = hl_realloc(NULL, 1, sizeof *chunk + arena->size);
        chunk->older = arena->chunk;
        arena->chunk = chunk;
        at = 0;
    }
    arena->used = at + bytes;
    return arena->chunk->bytes + at;
}

void *hl_arena_alloc(hl_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        hl_mem_exhausted();
    return memset(take(arena, bytes, alignof(max_align_t)), 0, bytes);
}

void hl_arena_free(hl_arena *arena)
{
    while (arena->chunk) {
        struct hl_arena_chunk *older = arena->chunk->older;
        free(arena->chunk);
        arena->chunk = older;
    }
    *arena = (hl_arena){0};
}

hl_str hl_str_copy(hl_arena *arena, hl_str text)
{
    char *copy = take(arena, text.len + 1, 1);
    if (text.len)
        memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return (hl_str){copy, text.len};
}

hl_str hl_str_printf(hl_arena *arena, const char *format, ...)
{
    hl_buf text = {0};
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&text, format, args);
    va_end(args);
    return hl_str_from_buf(arena, &text);
}

hl_str hl_str_from_buf(hl_arena *arena, hl_buf *text)
{
    hl_str copy = hl_str_copy(arena, hl_buf_str(text));
    hl_buf_free(text);
    return copy;
}
