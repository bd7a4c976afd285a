#include "exec/task_store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "io/files.h"
#include "io/small_file.h"

#define MARK "hotlap-tasks"
#define NOTICES "hotlap-notices"
#define VERSION_LINE "hotlap tasks "
#define MADE_LINE "hotlap made this folder\n"

enum { VERSION = 1, LOCK_TRIES = 100, LOCK_PAUSE_MS = 20 };

static const char *const parts[] = {"done", "open", "slurm", "locks"};

static const char *joined(const hl_task_store *store, const char *folder, const char *name)
{
    return hl_path_join(store->arena, folder, name);
}

static const char *path_in(const hl_task_store *store, const char *part, const char *name)
{
    return hl_cstr_printf(store->arena, "%s/%s/%s", store->root, part, name);
}

/* The mark that another shard is just writing does not count. */
static bool is_empty(const hl_task_store *store)
{
    hl_paths entries = {0};
    bool empty = hl_list_folder(store->root, store->arena, &entries, HL_UNREPORTED);
    return empty &&
           HL_ALL(i, entries.len,
                  hl_str_starts(hl_str_basename(hl_str_of(entries.at[i])), HL_S(".hotlap-")));
}

static bool claim(const hl_task_store *store, const char *name, bool made, hl_error *err)
{
    const char *path = joined(store, store->root, MARK);
    if (is_empty(store))
        return hl_write_file(
            path,
            hl_str_printf(store->arena, VERSION_LINE "%d\n%s", VERSION, made ? MADE_LINE : ""),
            err);
    hl_str mark = hl_small_file_text(store->arena, path);
    hl_str number;
    uint64_t version;
    if (!hl_str_take(&mark, HL_S(VERSION_LINE)) || !hl_str_split(&mark, '\n', &number) ||
        !hl_parse_u64(hl_str_trim(number), &version))
        return hl_fail(err, HL_ERR_SYSTEM,
                       "%s is not an empty folder, nor one of hotlap's tasks; name another with "
                       "--work-dir",
                       name);
    return version <= VERSION ||
           hl_fail(err, HL_ERR_INPUT, "%s is from a newer hotlap (version %.*s of the folder)",
                   name, HL_STR_ARG(number));
}

/* Waits a little, for the children of a run that was just killed. Where the file system has no
 * locks, two runs only do work twice. */
static bool lock(hl_task_store *store, const hl_executor *executor, hl_error *err)
{
    const char *path = hl_cstr_printf(store->arena, "%s/locks/%zu-of-%zu", store->root,
                                      executor->shard.number, executor->shard.count);
    store->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->lock < 0)
        return hl_fail_errno(err, "cannot write %s", path);
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (flock(store->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return hl_fail(err, HL_ERR_SYSTEM, "another hotlap is running the tasks in %s",
                   executor->folder);
}

bool hl_store_open(hl_task_store *store, const hl_executor *executor, bool locked, hl_arena *arena,
                   hl_error *err)
{
    *store = (hl_task_store){.arena = arena, .lock = -1};
    bool made = access(executor->folder, F_OK) != 0;
    if (!hl_make_folders(executor->folder, err))
        return false;
    store->root = hl_path_absolute(arena, executor->folder);
    bool ok = claim(store, executor->folder, made, err);
    for (size_t i = 0; ok && i < HL_COUNT(parts); i++)
        ok = hl_make_folders(joined(store, store->root, parts[i]), err);
    return ok && (!locked || lock(store, executor, err));
}

void hl_tasks_discard(const hl_executor *executor)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_task_store store = {&arena, executor->folder, -1};
    const char *path = joined(&store, store.root, MARK);
    hl_str mark = hl_small_file_text(store.arena, path);
    if (!executor->shard.count && hl_str_starts(mark, HL_S(VERSION_LINE))) {
        for (size_t i = 0; i < HL_COUNT(parts); i++)
            hl_discard_tree(joined(&store, store.root, parts[i]));
        unlink(path);
        if (hl_str_contains(mark, HL_S(MADE_LINE)))
            rmdir(store.root);
    }
}

const char *hl_store_result(const hl_task_store *store, const char *key)
{
    const char *path = path_in(store, "done", key);
    return access(joined(store, path, MARK), F_OK) == 0 ? path : NULL;
}

void hl_store_forget(const hl_task_store *store, const char *key, bool result)
{
    if (result) { /* The mark goes first, so that half a result is none. */
        unlink(joined(store, path_in(store, "done", key), MARK));
        hl_discard_tree(path_in(store, "done", key));
    }
    hl_discard_tree(path_in(store, "open", key));
}

/* A task may have cleaned the folder that holds the store, as `git clean` does. */
static bool restore(const hl_task_store *store, hl_error *err)
{
    const char *path = joined(store, store->root, MARK);
    hl_str mark = hl_str_printf(store->arena, VERSION_LINE "%d\n" MADE_LINE, VERSION);
    return hl_make_folders(joined(store, store->root, "done"), err) &&
           (access(path, F_OK) == 0 || hl_write_file(path, mark, err));
}

bool hl_store_begin(const hl_task_store *store, const char *key, const char **folder, hl_error *err)
{
    const char *tries = path_in(store, "open", key);
    if (!restore(store, err) || !hl_make_folders(tries, err))
        return false;
    /* Not mkdtemp, whose folders ignore the umask. The host and process keep a try that has
     * outlived its job from sharing a path with the next. */
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    for (unsigned i = 0;; i++) {
        *folder = hl_cstr_printf(store->arena, "%s/%s-%ld-%u", tries, host, (long)getpid(), i);
        if (mkdir(*folder, 0777) == 0)
            return true;
        if (errno != EEXIST)
            return hl_fail_errno(err, "cannot make the folder %s", *folder);
    }
}

/* The mark keeps the result from being empty, and rename replaces no folder but an empty one. */
bool hl_store_commit(const hl_task_store *store, const char *key, const char *folder, hl_error *err)
{
    const char *path = path_in(store, "done", key);
    hl_str mark = hl_str_printf(store->arena, VERSION_LINE "%d\n", VERSION);
    if (!restore(store, err) || !hl_write_file(joined(store, folder, MARK), mark, err))
        return false;
    if (rename(folder, path) == 0)
        return true;
    hl_error_set_errno(err, "cannot make %s", path);
    return hl_store_result(store, key) != NULL;
}

void hl_store_put_failure(const hl_task_store *store, const char *key, const hl_error *failure)
{
    const char *tries = path_in(store, "open", key);
    hl_str text = hl_str_printf(store->arena, "%d %s", (int)failure->kind, failure->message);
    /* The try still counts as failed, for its lack of a result. */
    if (restore(store, HL_UNREPORTED) && hl_make_folders(tries, HL_UNREPORTED))
        hl_write_file(joined(store, tries, "failure"), text, HL_UNREPORTED);
}

bool hl_store_get_failure(const hl_task_store *store, const char *key, hl_error *failure)
{
    hl_str text =
        hl_small_file_text(store->arena, joined(store, path_in(store, "open", key), "failure"));
    if (text.len < 2 || !hl_is_digit(text.ptr[0]))
        return false;
    hl_error_set(failure, (hl_error_kind)(text.ptr[0] - '0'), "%s", text.ptr + 2);
    return true;
}

void hl_store_put_notice(const char *folder, hl_notice_kind kind, const char *message)
{
    HL_AUTO(hl_buf) path = {0};
    hl_buf_printf(&path, "%s/" NOTICES, folder);
    int fd = open(path.ptr, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd >= 0) {
        dprintf(fd, "%d%s%c", (int)kind, message, 0);
        close(fd);
    }
}

void hl_store_tell_notices(const hl_task_store *store, const char *result,
                           const hl_observer *observer)
{
    hl_str notice;
    for (hl_str rest = hl_small_file_text(store->arena, joined(store, result, NOTICES));
         hl_str_split(&rest, 0, &notice);)
        if (notice.len)
            hl_notify(observer, (hl_notice_kind)(notice.ptr[0] - '0'), "%s", notice.ptr + 1);
}
