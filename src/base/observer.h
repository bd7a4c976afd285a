/* observer.h: how code that may not print tells the user about warnings and progress. */
#ifndef HL_OBSERVER_H
#define HL_OBSERVER_H

#include "base/mem.h"

typedef enum {
    HL_NOTICE_CHOICE, /* hotlap chose or left out something that the user should know of. */
    HL_NOTICE_DOUBT,  /* The input is sound, but the result should not be relied on. */
    HL_NOTICE_DAMAGE, /* Part of the input was unusable; --strict makes this a failure. */
} hl_notice_kind;

/* Callbacks may come from any thread, but never two at once. Either may be null. */
typedef struct {
    void (*notice)(void *context, hl_notice_kind kind, const char *message);
    /* `done` and `total` are bytes; either is 0 when unknown. */
    void (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
    void *context;
} hl_observer;

/* Both accept a null observer. */
void hl_notify(const hl_observer *observer, hl_notice_kind kind, const char *format, ...)
    HL_PRINTF(3);
void hl_progress(const hl_observer *observer, const char *activity, uint64_t done, uint64_t total);

#endif
