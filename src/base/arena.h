/* arena.h: memory that is released all at once. All zero is an empty arena. Nothing moves. */
#ifndef HL_ARENA_H
#define HL_ARENA_H

#include "base/buf.h"

typedef struct {
    struct hl_arena_chunk *chunk;
    size_t used, size; /* Of the newest chunk. */
} hl_arena;

/* Zeroed and aligned for any type. Never null. */
void *hl_arena_alloc(hl_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define HL_ARENA_NEW(arena, type, count) ((type *)hl_arena_alloc(arena, count, sizeof(type)))

void hl_arena_free(hl_arena *arena);

/* These results are followed by a NUL, so `ptr` serves as a C string. */
hl_str hl_str_copy(hl_arena *arena, hl_str text);
hl_str hl_str_printf(hl_arena *arena, const char *format, ...) HL_PRINTF(2);
#define hl_cstr_printf(arena, ...) (hl_str_printf(arena, __VA_ARGS__).ptr)
/* Moves the text into the arena, and releases `text`. */
hl_str hl_str_from_buf(hl_arena *arena, hl_buf *text);

#endif
