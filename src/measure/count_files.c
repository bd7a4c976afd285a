#include "measure/count_files.h"

#include <stdio.h>
#include <unistd.h>

#if HL_LINUX
#include <sys/inotify.h>

#define KEPT "kept-"

static void take_event(hl_count_files *files, const struct inotify_event *event, hl_arena *arena)
{
    const char *name = event->len ? event->name : "";
    /* A file that is closed under its new name was being overwritten when it was renamed. */
    files->written += (event->mask & IN_Q_OVERFLOW) || hl_str_starts(hl_str_of(name), HL_S(KEPT));
    if (!(event->mask & IN_CLOSE_WRITE) || !strchr(name, '.'))
        return;
    files->written++;
    files->kept += rename(hl_cstr_printf(arena, "%s/%s", files->folder, name),
                          hl_cstr_printf(arena, "%s/" KEPT "%zu", files->folder, files->kept)) == 0;
}

static void take_events(void *context)
{
    hl_count_files *files = context;
    HL_AUTO(hl_arena) arena = {0};
    _Alignas(struct inotify_event) char bytes[4096];
    for (ssize_t size; (size = read(files->events, bytes, sizeof bytes)) > 0;) {
        for (const char *at = bytes; at < bytes + size;) {
            const struct inotify_event *event = (const void *)at;
            take_event(files, event, &arena);
            at += sizeof *event + event->len;
        }
    }
}

bool hl_count_files_watch(const char *folder, hl_count_files *out, hl_error *err)
{
    enum { PERIOD_MS = 5 };
    *out = (hl_count_files){
        folder, inotify_init1(IN_NONBLOCK | IN_CLOEXEC), {take_events, out, PERIOD_MS}};
    if (out->events < 0)
        return hl_fail_errno(err, "cannot watch Valgrind's files with inotify");
    bool ok = (inotify_add_watch(out->events, folder, IN_CLOSE_WRITE) >= 0 ||
               hl_fail_errno(err, "cannot watch %s", folder)) &&
              hl_chore_start(&out->chore, err);
    if (!ok)
        close(out->events);
    return ok;
}

bool hl_count_files_end(hl_count_files *files)
{
    hl_chore_stop(&files->chore);
    take_events(files);
    close(files->events);
    return files->written == files->kept;
}

#else

bool hl_count_files_watch(const char *folder, hl_count_files *out, hl_error *err)
{
    *out = (hl_count_files){folder};
    return hl_fail(err, HL_ERR_SYSTEM, "counting instructions under Valgrind needs Linux");
}

bool hl_count_files_end(hl_count_files *files)
{
    return files->written == files->kept;
}

#endif
