#include "base/observer.h"

#include "base/buf.h"

void hl_notify(const hl_observer *observer, hl_notice_kind kind, const char *format, ...)
{
    if (!observer || !observer->notice)
        return;
    hl_buf message = {0};
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&message, format, args);
    va_end(args);
    observer->notice(observer->context, kind, hl_buf_cstr(&message));
    hl_buf_free(&message);
}

void hl_progress(const hl_observer *observer, const char *activity, uint64_t done, uint64_t total)
{
    if (observer && observer->progress)
        observer->progress(observer->context, activity, done, total);
}
