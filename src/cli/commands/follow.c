/* Each update reads the whole capture again, so it shows just what the command would without
 * --follow, also after the file is replaced. Pauses grow with that work, to leave the processors to
 * the program that is being measured. */
#include "cli/commands/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/files.h"
#include "io/temp.h"

enum { SHORTEST_PAUSE_MS = 250, PAUSE_PER_WORK = 10 };

typedef struct {
    hl_job *job;
    const hl_needs *needs;
    hl_follow_view *view;
    const char *path; /* The file, or the copy of what the pipe has given. */
    int pipe, copy;   /* -1 for a file. */
    hl_temp *folder;
    bool ended, redraws;
    hl_strings notices;   /* Of this update. */
    hl_strings announced; /* On standard error, each only once. */
} follower;

static void keep_notice(void *context, hl_notice_kind kind, const char *message)
{
    follower *f = context;
    hl_str text = {message, strlen(message)};
    if (hl_str_take(&text, hl_str_of(f->path)))
        hl_str_take(&text, HL_S(": "));
    hl_strings_intern(&f->notices, text);
    /* A message that differs only in its counts is no news. */
    hl_str kind_of_message = {text.ptr, strcspn(text.ptr, "0123456789")};
    if ((!f->redraws || f->job->strict) && hl_strings_add(&f->announced, kind_of_message))
        hl_notify(&f->job->console->observer, kind, "%s", text.ptr);
}

static bool open_pipe(follower *f, hl_error *err)
{
    bool is_stdin = strcmp(f->path, "-") == 0;
    struct stat info;
    if (!is_stdin && stat(f->path, &info) != 0)
        return hl_fail_errno(err, "%s: cannot open it", f->path);
    if (!is_stdin && S_ISREG(info.st_mode))
        return true;
    f->pipe =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(f->path, O_RDONLY | O_CLOEXEC);
    if (f->pipe < 0)
        return hl_fail_errno(err, "%s: cannot open it", hl_source_name_of(f->path));
    if (!hl_temp_folder(&f->folder, err))
        return false;
    f->path = hl_cstr_printf(&f->job->arena, "%s/input", hl_temp_path(f->folder));
    f->copy = open(f->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return f->copy >= 0 || hl_fail_errno(err, "cannot write %s", f->path);
}

static bool copy_from_pipe(follower *f, hl_error *err)
{
    char bytes[64 * 1024];
    ssize_t got = read(f->pipe, bytes, sizeof bytes);
    if (got < 0)
        return errno == EINTR ||
               hl_fail_errno(err, "%s: cannot read it", f->job->inputs.files.at->path);
    f->ended = got == 0;
    return hl_write_all(f->copy, (hl_str){bytes, (size_t)got}) ||
           hl_fail_errno(err, "cannot write %s", f->path);
}

/* Keeps a pipe drained meanwhile, so that its writer is not held up. */
static bool pause_for(follower *f, int64_t pause_ms, hl_error *err)
{
    int64_t until = hl_clock_ms() + pause_ms;
    for (int64_t left = pause_ms; left > 0 && !f->ended; left = until - hl_clock_ms()) {
        struct pollfd input = {f->pipe, POLLIN, 0};
        if (poll(&input, 1, (int)HL_MIN(left, INT32_MAX)) > 0 && !copy_from_pipe(f, err))
            return false;
    }
    return true;
}

static bool show(follower *f, hl_error *err)
{
    hl_job *job = f->job;
    for (uint32_t id = 1; f->redraws && !job->quiet && id < hl_strings_count(&f->notices); id++)
        hl_say_item(&job->answer, "%s", hl_strings_get(&f->notices, id).ptr);
    if (!job->sink && !hl_sink_open(NULL, &job->sink, err))
        return false;
    if (f->redraws)
        hl_buf_add_text(hl_sink_buf(job->sink), "\x1b[H\x1b[J");
    bool ok = hl_job_write(job, false, err);
    if (!f->redraws && hl_job_syntax(job) != HL_SYNTAX_JSON)
        hl_buf_add_byte(hl_sink_buf(job->sink), '\n');
    return hl_sink_end(&job->sink, ok, err);
}

static bool update(follower *f, hl_error *err)
{
    hl_job *job = f->job;
    hl_read_request flags = job->request;
    flags.growing = !f->ended;
    bool ok = hl_load_file(f->path, f->needs, &flags, &job->capture, err) && f->view(job, err);
    if (ok) {
        ok = hl_job_check_strict(job, err) && show(f, err);
    } else if (err->kind == HL_ERR_INPUT && !f->ended) {
        hl_notify(job->request.observer, HL_NOTICE_CHOICE, "waiting: %s", err->message);
        ok = !f->redraws || show(f, err);
    }
    hl_document_free(&job->answer);
    hl_capture_free(&job->capture);
    hl_strings_free(&f->notices);
    f->notices = (hl_strings){0};
    return ok;
}

static bool keep_up(follower *f, hl_error *err)
{
    struct stat seen = {.st_size = -1};
    for (int64_t pause_ms = f->pipe < 0 ? 0 : SHORTEST_PAUSE_MS; !f->ended;) {
        if (!pause_for(f, pause_ms, err))
            return false;
        int64_t began = hl_clock_ms();
        struct stat now; /* A file that is missing for a moment is being replaced. */
        if (stat(f->path, &now) == 0 &&
            (f->ended || now.st_size != seen.st_size || now.st_ino != seen.st_ino ||
             now.st_mtime != seen.st_mtime)) {
            seen = now;
            if (!update(f, err))
                return false;
        }
        pause_ms = HL_MAX((hl_clock_ms() - began) * PAUSE_PER_WORK, SHORTEST_PAUSE_MS);
    }
    return true;
}

bool hl_follow(hl_job *job, const hl_needs *needs, hl_follow_view *view, hl_error *err)
{
    const hl_operands *files = &job->operands;
    if (files->len > 1 || (files->len && hl_names_many_files(files->at[0])) ||
        !hl_path_is_stdout(job->output))
        return hl_fail(err, HL_ERR_USAGE, "--follow takes one file, and writes to standard output");
    if (!hl_job_prepare(job, err))
        return false;
    follower f = {job, needs, view, job->inputs.files.at->path, .pipe = -1, .copy = -1};
    f.redraws = hl_console_can_redraw() && hl_job_syntax(job) == HL_SYNTAX_BY_NAME;
    hl_observer observer = {keep_notice, NULL, &f};
    job->request.observer = &observer;
    bool ok = open_pipe(&f, err) && keep_up(&f, err);
    job->request.observer = &job->console->observer;
    hl_close(&f.pipe);
    hl_close(&f.copy);
    hl_temp_remove(f.folder);
    hl_strings_free(&f.announced);
    return ok;
}
