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

void hl_notify_doubt(const hl_observer *observer, hl_notice_kind kind, hl_doubt doubt)
{
    if (observer && observer->doubt)
        observer->doubt(observer->context, kind, &doubt);
    else
        hl_notify(observer, kind, "%.*s%s%.*s%s%.*s", HL_STR_ARG(doubt.file),
                  doubt.file.len ? ": " : "", HL_STR_ARG(doubt.problem), doubt.cure.len ? "; " : "",
                  HL_STR_ARG(doubt.cure));
}

void hl_progress(const hl_observer *observer, const char *activity, uint64_t done, uint64_t total)
{
    if (observer && observer->progress)
        observer->progress(observer->context, activity, done, total);
}

hl_str hl_notice_without_quotation(hl_str message)
{
    size_t start = hl_str_find(message, HL_S(": \""));
    return start != HL_NOWHERE && hl_str_ends(message, HL_S("\"")) ? hl_str_slice(message, 0, start)
                                                                   : message;
}
