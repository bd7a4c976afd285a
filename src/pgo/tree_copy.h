/* tree_copy.h: copying files and folders, with the files' permissions and times. */
#ifndef HL_TREE_COPY_H
#define HL_TREE_COPY_H

#include <sys/stat.h>

#include "io/files.h"

typedef struct {
    const char *from, *to;
    struct stat info; /* Of `from`, as lstat gives it. */
    bool is_done;
} hl_copy_entry;

/* Sees each entry before it is copied. It sets `is_done` to leave the entry out, or after putting
 * something in its place. */
typedef bool hl_copy_hook(void *context, hl_copy_entry *entry, hl_error *err);

/* `to` must not exist, unless it is a folder. Links keep their text. Sockets, pipes and devices are
 * left out. `hook` may be null. */
bool hl_copy_tree(const char *from, const char *to, hl_copy_hook *hook, void *context,
                  hl_error *err);

/* The same without a hook, for what `from` leads to if it is a link. */
bool hl_copy(const char *from, const char *to, hl_error *err);

/* Makes the entry's new file with `bytes` in it, and `time` as that of its last change. */
bool hl_copy_write(const hl_copy_entry *entry, hl_str bytes, struct timespec time, hl_error *err);

bool hl_make_link(const char *text, const char *path, hl_error *err);

/* The text that a link at `from` needs to lead to `target`. Both are absolute. */
const char *hl_relative_path(hl_arena *arena, const char *from, const char *target);

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

#endif
