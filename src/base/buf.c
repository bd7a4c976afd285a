#include "base/buf.h"

#include <stdio.h>

static void grow(hl_buf *buf, size_t extra, size_t item_size)
{
    size_t needed;
    if (__builtin_add_overflow(buf->len, extra, &needed))
        hl_mem_exhausted();
    size_t doubled = buf->cap ? buf->cap * 2 : 64;
    buf->cap = HL_MAX(doubled, needed);
    buf->ptr = hl_realloc(buf->ptr, (buf->cap - 1) / item_size + 1, item_size);
}

void hl_buf_grow(hl_buf *buf, size_t extra)
{
    grow(buf, extra, 1);
}

void hl_buf_grow_table(hl_buf *buf, size_t extra)
{
    grow(buf, extra, sizeof(uint64_t));
}

void hl_buf_free(hl_buf *buf)
{
    free(buf->ptr);
    *buf = (hl_buf){0};
}

void hl_buf_repeat(hl_buf *buf, char byte, size_t count)
{
    memset(hl_buf_reserve(buf, count), byte, count);
    buf->len += count;
}

void hl_buf_vprintf(hl_buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *at = hl_buf_reserve(buf, 64);
    size_t room = buf->cap - buf->len;
    int written = vsnprintf(at, room, format, args);
    if (written > 0 && (size_t)written >= room) {
        room = (size_t)written + 1;
        written = vsnprintf(hl_buf_reserve(buf, room), room, format, again);
    }
    va_end(again);
    if (written > 0)
        buf->len += (size_t)written;
}

void hl_buf_printf(hl_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(buf, format, args);
    va_end(args);
}

const char *hl_buf_cstr(hl_buf *buf)
{
    *hl_buf_reserve(buf, 1) = '\0';
    return buf->ptr;
}
