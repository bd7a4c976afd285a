/* error.h: a failure is `false` plus an hl_error, passed last and printed once, by the command. */
#ifndef HL_ERROR_H
#define HL_ERROR_H

#include "base/mem.h"

typedef enum {
    HL_ERR_NONE,
    HL_ERR_USAGE,     /* The command line is wrong. */
    HL_ERR_INPUT,     /* A capture cannot be used. */
    HL_ERR_SYSTEM,    /* The operating system refused. */
    HL_ERR_CHILD,     /* Another program failed or hung. */
    HL_ERR_GATE,      /* The work is done and its output stands, but --fail-above tripped. */
    HL_ERR_UNDECIDED, /* Likewise, but the gate is undecided and --fail-undecided was given. */
} hl_error_kind;

typedef struct {
    hl_error_kind kind;
    char message[2048]; /* The thing, the fault and, if known, the cure. No final full stop. */
} hl_error;

/* The values may include the earlier `err->message`. */
void hl_error_set(hl_error *err, hl_error_kind kind, const char *format, ...) HL_PRINTF(3);
/* An HL_ERR_SYSTEM: the message, a colon, and what errno says. */
void hl_error_set_errno(hl_error *err, const char *format, ...) HL_PRINTF(2);
/* Puts context and a colon in front of the message. */
void hl_error_prefix(hl_error *err, const char *format, ...) HL_PRINTF(2);

/* Adds to the end of the message. */
void hl_error_append(hl_error *err, const char *format, ...) HL_PRINTF(2);

/* The `err` of a call whose failure needs no report. */
#define HL_UNREPORTED (&(hl_error){0})

static inline bool hl_failure(void)
{
    return false;
}

/* The same three as expressions worth `false`. Macros, so that analysers see the value. */
#define hl_fail(...) (hl_error_set(__VA_ARGS__), hl_failure())
#define hl_fail_errno(...) (hl_error_set_errno(__VA_ARGS__), hl_failure())
#define hl_fail_within(...) (hl_error_prefix(__VA_ARGS__), hl_failure())

#endif
