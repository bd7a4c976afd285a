#include "io/temp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "io/cleanup.h"
#include "io/files.h"

struct hl_temp {
    hl_cleanup cleanup;
    hl_buf path;
};

static void undo(hl_cleanup *cleanup)
{
    hl_discard_tree(((hl_temp *)cleanup)->path.ptr);
}

static hl_temp *new_temp(void)
{
    hl_temp *temp = HL_NEW(hl_temp, 1);
    temp->cleanup.undo = undo;
    return temp;
}

static void release(hl_temp *temp)
{
    int saved = errno;
    hl_buf_free(&temp->path);
    free(temp);
    errno = saved;
}

bool hl_temp_folder(hl_temp **out, hl_error *err)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !parent[0])
        parent = "/tmp";
    hl_temp *temp = new_temp();
    hl_buf_printf(&temp->path, "%s/hotlap-XXXXXX", parent);
    hl_cleanup_lock();
    bool made = mkdtemp(temp->path.ptr) != NULL;
    if (made)
        hl_cleanup_add(&temp->cleanup);
    hl_cleanup_unlock();
    if (!made) {
        release(temp);
        return hl_fail_errno(err, "cannot make a temporary folder in %s (TMPDIR moves it)", parent);
    }
    *out = temp;
    return true;
}

bool hl_temp_nameless(int *fd, hl_error *err)
{
    HL_AUTO(hl_temp) *folder = NULL;
    if (!hl_temp_folder(&folder, err))
        return false;
    HL_AUTO(hl_buf) path = {0};
    hl_buf_printf(&path, "%s/file", hl_temp_path(folder));
    *fd = open(path.ptr, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return *fd >= 0 || hl_fail_errno(err, "cannot make %s", path.ptr);
}

static atomic_bool had_no_room;

void hl_temp_note_no_room(void)
{
    had_no_room = true;
}

bool hl_temp_had_no_room(void)
{
    return had_no_room;
}

hl_temp *hl_temp_beside(const char *path, int *fd)
{
    hl_str folder = hl_str_of(path);
    folder.len -= hl_str_basename(folder).len;
    hl_temp *temp = new_temp();
    /* Not mkstemp, whose files ignore the umask. */
    for (unsigned attempt = 0; attempt < 1000; attempt++) {
        temp->path.len = 0;
        hl_buf_printf(&temp->path, "%.*s.hotlap-%ld-%u.tmp", HL_STR_ARG(folder), (long)getpid(),
                      attempt);
        hl_cleanup_lock();
        *fd = open(temp->path.ptr, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (*fd >= 0)
            hl_cleanup_add(&temp->cleanup);
        hl_cleanup_unlock();
        if (*fd >= 0)
            return temp;
        if (errno != EEXIST)
            break;
    }
    release(temp);
    return NULL;
}

const char *hl_temp_path(const hl_temp *temp)
{
    return temp->path.ptr;
}

/* Renames to `path` if there is one, and removes whatever is left. */
static bool end(hl_temp *temp, const char *path)
{
    hl_cleanup_lock();
    hl_cleanup_remove(&temp->cleanup);
    bool renamed = path && rename(temp->path.ptr, path) == 0;
    int saved = errno;
    if (!renamed)
        undo(&temp->cleanup);
    hl_cleanup_unlock();
    errno = saved;
    release(temp);
    return renamed;
}

bool hl_temp_rename(hl_temp *temp, const char *path)
{
    return end(temp, path);
}

void hl_temp_remove(hl_temp *temp)
{
    if (temp)
        end(temp, NULL);
}
