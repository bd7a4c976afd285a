/* files.h: paths, folders and whole files. Errors name the path. */
#ifndef HL_FILES_H
#define HL_FILES_H

#include <sys/stat.h>

#include "base/base.h"

/* Paths or words, in a list that lives in an arena. All zero is empty. Once it has been added to,
 * `at` ends with null, as argument vectors and environments do. */
typedef struct {
    const char **at;
    size_t len, room;
} hl_paths;

/* Neither copies the texts. `texts` ends with null, or is null. */
void hl_paths_add(hl_arena *arena, hl_paths *list, const char *text);
void hl_paths_add_all(hl_arena *arena, hl_paths *list, const char *const *texts);

/* The absolute form of `path`, with links resolved as far as it exists, and no "." or "..". */
const char *hl_path_absolute(hl_arena *arena, const char *path);
/* The same, except that a link in the last place is kept. */
const char *hl_path_as_named(hl_arena *arena, const char *path);
/* `path` with the current folder's path in front, so that it still holds if that folder is removed
 * and made again. Links are kept. */
const char *hl_path_anchored(hl_arena *arena, const char *path);

const char *hl_path_join(hl_arena *arena, const char *folder, const char *name);
/* `path` if it is absolute, and otherwise joined to `folder`. */
const char *hl_path_from(hl_arena *arena, const char *folder, const char *path);
/* The folder that holds `path`: "." for a bare name. */
const char *hl_path_parent(hl_arena *arena, const char *path);
/* Whether `path` is `folder` or lies below it. Both come from hl_path_absolute. */
bool hl_path_is_within(const char *path, const char *folder);
bool hl_path_is_within_any(const char *path, const hl_paths *folders);

/* The text of the link at `path`; empty if there is none. */
const char *hl_link_text(hl_arena *arena, const char *path);

bool hl_is_folder(const char *path);
/* Whether both describe one file. An `a` that is all zero describes none. */
bool hl_is_same_file(const struct stat *a, const struct stat *b);

/* As mkdir -p. */
bool hl_make_folders(const char *path, hl_error *err);

/* As rm -rf: links are not followed, and what is absent is no error. The caller must know that
 * hotlap made it. */
bool hl_remove_tree(const char *path, hl_error *err);
/* Removes as much of such a tree as it can, for where what stays behind costs only space. */
void hl_discard_tree(const char *path);

/* Appends the paths of a folder's entries, in byte order. For a whole tree, see folder_walk.h. */
bool hl_list_folder(const char *folder, hl_arena *arena, hl_paths *out, hl_error *err);
/* The paths that match a shell's pattern, in order. */
hl_paths hl_glob(hl_arena *arena, const char *pattern);
/* Appends the entries' names that are whole numbers; none if the folder cannot be read. */
void hl_list_numbered_entries(const char *folder, hl_ids *out);

/* Appends the paths of the plain files at any depth whose names end in `suffix`, each folder's in
 * byte order. Links are not followed. */
bool hl_list_files(const char *folder, const char *suffix, hl_arena *arena, hl_paths *out,
                   hl_error *err);

/* A plain file's bytes as they are, for formats that are not read from start to end. */
bool hl_map_file(const char *path, hl_str *out, hl_error *err);
void hl_unmap_file(hl_str bytes);

/* For HL_AUTO. */
typedef hl_str hl_mapped;
static inline void hl_mapped_free(const hl_mapped *bytes)
{
    hl_unmap_file(*bytes);
}

/* These three take a file that is unreadable for an empty one. The first is hl_map_file. */
hl_str hl_map_or_empty(const char *path);
bool hl_file_contains(const char *path, const char *text);
uint64_t hl_file_digest(const char *path);

/* A digest of the file's identity, size and time of change; 0 if it is absent. */
uint64_t hl_file_state(const char *path);
/* When its contents last changed, in nanoseconds since 1970; 0 if it is absent. */
int64_t hl_file_modified_ns(const char *path);

/* Opens a plain file for appending, making it if need be, and waits until no other process holds
 * it so. The holder may replace it by a rename. On failure `fd` is -1. */
bool hl_open_locked(const char *path, int *fd, hl_error *err);

/* A pipe, or a pair of connected sockets, that programs do not inherit. On failure, sets errno. */
bool hl_open_pipe(int ends[2]);
bool hl_open_channel(int ends[2]);
/* If standard input, output or error is closed, keeps its number from going to another file, into
 * which warnings would then be written. Reading or writing it still fails. */
void hl_reserve_standard_descriptors(void);
/* Closes the descriptor unless it is -1, and sets it to -1. */
void hl_close(int *fd);

/* False, with errno set, unless all of the bytes were written. */
bool hl_write_all(int fd, hl_str bytes);

/* The file appears whole or not at all. For hotlap's own files: a link is replaced. */
bool hl_write_file(const char *path, hl_str bytes, hl_error *err);

/* When a file was last changed, since 1970. */
int64_t hl_modified_ns(const struct stat *info);

#endif
