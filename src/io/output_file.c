#include "io/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "io/files.h"
#include "io/proc.h"
#include "io/temp.h"

#define EARLIER ".old."

enum { MOST_LINKS = 40 };

struct hl_output_file {
    hl_arena arena;
    int fd;
    bool is_stream;
    const char *name;   /* As it was given. */
    const char *path;   /* The same from the root, so that it outlasts the current folder. */
    const char *folder; /* Where its links led when it was opened. */
    const char *target; /* Where they lead once `temp` exists. */
    hl_temp *temp;
    bool keeps_earlier;
    const hl_observer *observer;
};

/* The end of a chain of links. The file need not exist. */
typedef struct {
    const char *path;
    bool is_descriptor;
    int own_fd; /* -1 unless it is a descriptor of this process. */
} destination;

static bool names_descriptor(hl_arena *arena, const char *path, int *own_fd)
{
    uint64_t number;
    if (!hl_parse_u64(hl_str_basename(hl_str_of(path)), &number) || number > INT_MAX)
        return false;
    const char *folder = hl_path_absolute(arena, hl_path_parent(arena, path));
    const char *self = hl_path_absolute(arena, HL_PROC "/self");
    bool in_proc =
        hl_path_is_within(folder, HL_PROC) && hl_str_ends(hl_str_of(folder), HL_S("/fd"));
    if (strcmp(folder, "/dev/fd") == 0 || (in_proc && hl_path_is_within(folder, self)))
        *own_fd = (int)number;
    return in_proc || *own_fd >= 0;
}

/* One link at a time: realpath would go on through /proc/PID/fd/N to the file behind it. */
static destination follow_links(hl_arena *arena, const char *path)
{
    destination end = {path, .own_fd = -1};
    for (int links = 0; links < MOST_LINKS; links++) {
        const char *next = hl_link_text(arena, end.path);
        end.is_descriptor = names_descriptor(arena, end.path, &end.own_fd);
        if (end.is_descriptor || !next[0])
            break;
        end.path = hl_path_from(arena, hl_path_parent(arena, end.path), next);
    }
    return end;
}

static destination destination_of(const char *path)
{
    HL_AUTO(hl_arena) arena = {0};
    destination end = follow_links(&arena, path);
    end.path = path;
    return end;
}

bool hl_path_is_stream(const char *path)
{
    struct stat info;
    return destination_of(path).is_descriptor ||
           (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}

/* A descriptor that closes on exec was not inherited. It is one of hotlap's own, which happens to
 * have the number that the user forgot to open. */
static int duplicate_inherited(int fd)
{
    if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

int hl_open_for_writing(const char *path)
{
    destination end = destination_of(path);
    if (end.own_fd >= 0)
        return duplicate_inherited(end.own_fd);
    return open(path, O_WRONLY | O_CLOEXEC | (end.is_descriptor ? O_APPEND : O_CREAT | O_TRUNC),
                0666);
}

static bool create_temp(hl_output_file *file)
{
    struct stat info;
    file->target = follow_links(&file->arena, file->path).path;
    bool exists = stat(file->target, &info) == 0;
    if (exists && S_ISDIR(info.st_mode)) {
        errno = EISDIR;
        return false;
    }
    /* Another run may have moved it aside since. */
    if (access(file->target, W_OK) != 0 && errno != ENOENT)
        return false;
    file->temp = hl_temp_beside(file->target, &file->fd);
    if (file->temp && exists)
        fchmod(file->fd, info.st_mode & 0777);
    return file->temp != NULL;
}

static void discard_temp(hl_output_file *file)
{
    hl_close(&file->fd);
    hl_temp_remove(file->temp);
    file->temp = NULL;
}

static bool probe(hl_output_file *file)
{
    hl_arena *arena = &file->arena;
    file->path = hl_path_anchored(arena, file->name);
    if (!create_temp(file))
        return false;
    file->folder = hl_path_absolute(arena, hl_path_parent(arena, file->target));
    discard_temp(file);
    return true;
}

hl_output_file *hl_output_file_open(const char *path)
{
    hl_output_file *file = HL_NEW(hl_output_file, 1);
    file->name = hl_str_copy(&file->arena, hl_str_of(path)).ptr;
    file->is_stream = !path || hl_path_is_stream(path);
    file->fd = -1;
    if (file->is_stream)
        file->fd = path ? hl_open_for_writing(path) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (file->is_stream ? file->fd >= 0 : probe(file))
        return file;
    hl_output_file_close(file);
    return NULL;
}

void hl_output_file_keep_earlier(hl_output_file *file, const hl_observer *observer)
{
    file->keeps_earlier = true;
    file->observer = observer;
}

static bool start_writing(hl_output_file *file)
{
    if (file->fd >= 0 || create_temp(file))
        return true;
    /* The cleaning may have taken the folder that a link leads to, or the link. */
    return errno == ENOENT && hl_make_folders(file->folder, HL_UNREPORTED) &&
           hl_make_folders(hl_path_parent(&file->arena, file->path), HL_UNREPORTED) &&
           create_temp(file);
}

bool hl_output_file_write(hl_output_file *file, hl_str bytes)
{
    return start_writing(file) && hl_write_all(file->fd, bytes);
}

/* Takes ".old.N" off the end of `name`, and returns N; or 0. */
static uint64_t take_earlier_number(hl_str *name)
{
    hl_str stem = *name;
    while (stem.len && hl_is_digit(stem.ptr[stem.len - 1]))
        stem.len--;
    uint64_t number;
    if (!hl_parse_u64(hl_str_from(*name, stem.len), &number) ||
        !hl_str_take_end(&stem, HL_S(EARLIER)))
        return 0;
    *name = stem;
    return number;
}

bool hl_path_is_earlier_result(const char *path)
{
    hl_str name = hl_str_of(path);
    return take_earlier_number(&name) || hl_str_ends(name, HL_S(".jsonl.old"));
}

static uint64_t highest_earlier_number(hl_arena *arena, const char *path)
{
    hl_paths entries = {0};
    hl_list_folder(hl_path_parent(arena, path), arena, &entries, HL_UNREPORTED);
    uint64_t highest = 0;
    for (size_t i = 0; i < entries.len; i++) {
        hl_str name = hl_str_basename(hl_str_of(entries.at[i]));
        uint64_t number = take_earlier_number(&name);
        if (hl_str_eq(name, hl_str_basename(hl_str_of(path))))
            highest = HL_MAX(highest, number);
    }
    return highest;
}

/* Takes a free name with an empty file or folder, since another hotlap may be after the same. */
static bool reserve(const char *path, bool as_folder)
{
    if (as_folder)
        return mkdir(path, 0777) == 0;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 && close(fd) == 0;
}

/* `name` is what the user is told of `path`. */
static bool move_aside(hl_arena *arena, const char *path, const char *name,
                       const hl_observer *observer)
{
    struct stat info;
    if (lstat(path, &info) != 0)
        return errno == ENOENT;
    const char *aside;
    uint64_t number = highest_earlier_number(arena, path);
    bool is_reserved;
    do {
        aside = hl_cstr_printf(arena, "%s" EARLIER "%" PRIu64, path, ++number);
        is_reserved = reserve(aside, S_ISDIR(info.st_mode));
    } while (!is_reserved && errno == EEXIST);
    if (!is_reserved)
        return false;
    if (rename(path, aside) != 0) {
        int cause = errno;
        remove(aside);
        errno = cause;
        return cause == ENOENT;
    }
    hl_notify(observer, HL_NOTICE_CHOICE, "kept the earlier %s as %s" EARLIER "%" PRIu64, name,
              name, number);
    return true;
}

static bool have_same_bytes(const char *a, const char *b)
{
    hl_str bytes[2] = {0};
    bool same = hl_map_file(a, &bytes[0], HL_UNREPORTED) &&
                hl_map_file(b, &bytes[1], HL_UNREPORTED) && hl_str_eq(bytes[0], bytes[1]);
    hl_unmap_file(bytes[0]);
    hl_unmap_file(bytes[1]);
    return same;
}

bool hl_keep_earlier(const char *path, const char *newer, const hl_observer *observer,
                     hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    return have_same_bytes(path, newer) || move_aside(&arena, path, path, observer) ||
           hl_fail_errno(err, "cannot move the earlier %s aside", path);
}

/* Unlike rename, link takes a name only if it is free, so runs that end together all survive.
 * A file system with no hard links gets the rename. */
static bool commit_keeping_earlier(hl_output_file *file)
{
    const char *written = hl_temp_path(file->temp);
    while (link(written, file->target) != 0) {
        bool has_links = errno == EEXIST;
        if (have_same_bytes(written, file->target))
            return rename(written, file->target) == 0; /* For its date, which make goes by. */
        const char *name = strcmp(file->target, file->path) == 0 ? file->name : file->target;
        if (!move_aside(&file->arena, file->target, name, file->observer))
            return false;
        if (!has_links)
            return rename(written, file->target) == 0;
    }
    return true;
}

bool hl_output_file_commit(hl_output_file *file, bool durable)
{
    if (!start_writing(file) || (durable && file->temp && fsync(file->fd) != 0))
        return false;
    int status = close(file->fd);
    file->fd = -1;
    if (status != 0 || file->is_stream)
        return status == 0;
    if (file->keeps_earlier)
        return commit_keeping_earlier(file);
    hl_temp *temp = file->temp;
    file->temp = NULL;
    return hl_temp_rename(temp, file->target);
}

void hl_output_file_close(hl_output_file *file)
{
    if (!file)
        return;
    int saved = errno;
    discard_temp(file);
    hl_arena_free(&file->arena);
    free(file);
    errno = saved;
}

bool hl_outputs_collide(const char *a, const char *b)
{
    if (hl_path_is_stream(a) || hl_path_is_stream(b))
        return false;
    HL_AUTO(hl_arena) arena = {0};
    return strcmp(hl_path_absolute(&arena, follow_links(&arena, a).path),
                  hl_path_absolute(&arena, follow_links(&arena, b).path)) == 0;
}
