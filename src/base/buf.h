/* buf.h: a growable run of bytes. All zero is empty. */
#ifndef HL_BUF_H
#define HL_BUF_H

#include <stdarg.h>

#include "base/mem.h"
#include "base/str.h"

typedef struct {
    char *ptr;
    size_t len, cap;
} hl_buf;

void hl_buf_grow(hl_buf *buf, size_t extra);
void hl_buf_grow_table(hl_buf *buf, size_t extra);
void hl_buf_free(hl_buf *buf);

/* Makes room for `extra` more bytes and returns where they go. The caller advances `len`. */
static inline char *hl_buf_reserve(hl_buf *buf, size_t extra)
{
    if (!buf->ptr || extra > buf->cap - buf->len)
        hl_buf_grow(buf, extra);
    return buf->ptr + buf->len;
}

/* The same for a buffer that grows with a trace, and that no system call is given. It counts as a
 * table, and so can be paged (mem.h). */
static inline char *hl_buf_reserve_table(hl_buf *buf, size_t extra)
{
    if (!buf->ptr || extra > buf->cap - buf->len)
        hl_buf_grow_table(buf, extra);
    return buf->ptr + buf->len;
}

/* `text` must not lie inside `buf`. */
static inline void hl_buf_add(hl_buf *buf, hl_str text)
{
    if (text.len == 0)
        return;
    memcpy(hl_buf_reserve(buf, text.len), text.ptr, text.len);
    buf->len += text.len;
}

/* Replaces the contents. */
static inline void hl_buf_set(hl_buf *buf, hl_str text)
{
    buf->len = 0;
    hl_buf_add(buf, text);
}

static inline void hl_buf_add_byte(hl_buf *buf, char byte)
{
    *hl_buf_reserve(buf, 1) = byte;
    buf->len++;
}

static inline void hl_buf_add_text(hl_buf *buf, const char *text)
{
    hl_buf_add(buf, hl_str_of(text));
}

/* Valid until the buffer next changes. */
static inline hl_str hl_buf_str(const hl_buf *buf)
{
    return (hl_str){buf->ptr, buf->len};
}

void hl_buf_repeat(hl_buf *buf, char byte, size_t count);
void hl_buf_printf(hl_buf *buf, const char *format, ...) HL_PRINTF(2);
void hl_buf_vprintf(hl_buf *buf, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* The contents with a NUL after them, which `len` does not count. */
const char *hl_buf_cstr(hl_buf *buf);

#endif
