#include "base/error.h"

#include <errno.h>
#include <stdio.h>

#include "base/buf.h"

/* Stores the formatted text, then ": " and `cause` if there is one. */
__attribute__((format(printf, 3, 0))) static void compose(hl_error *err, const char *cause,
                                                          const char *format, va_list args)
{
    hl_buf text = {0};
    hl_buf_vprintf(&text, format, args);
    if (cause)
        hl_buf_printf(&text, ": %s", cause);
    snprintf(err->message, sizeof err->message, "%s", hl_buf_cstr(&text));
    hl_buf_free(&text);
}

void hl_error_set(hl_error *err, hl_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, NULL, format, args);
    va_end(args);
    err->kind = kind;
}

void hl_error_set_errno(hl_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, strerror(errno), format, args);
    va_end(args);
    err->kind = HL_ERR_SYSTEM;
}

void hl_error_append(hl_error *err, const char *format, ...)
{
    size_t length = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + length, sizeof err->message - length, format, args);
    va_end(args);
}

void hl_error_prefix(hl_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, err->message, format, args);
    va_end(args);
}
