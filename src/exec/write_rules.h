/* write_rules.h: where a confined program may write. By default that is nowhere. */
#ifndef HL_WRITE_RULES_H
#define HL_WRITE_RULES_H

#include "io/files.h"

typedef enum {
    HL_WRITE_GRANTED, /* Writable, whatever it holds. */
    HL_WRITE_TEMP,    /* Writable, except for each entry that holds something protected. */
    HL_WRITE_CACHE,   /* Writable, except for what is protected. */
    HL_WRITE_PROTECTED,
} hl_write_kind;

typedef struct {
    const char *path; /* From hl_path_absolute. It exists. */
    hl_write_kind kind;
} hl_write_rule;

/* Sorted by path, so a folder comes before what it holds. The deepest rule above a file decides.
 * All zero is empty, and free(at) releases it. */
typedef HL_VEC(hl_write_rule) hl_write_rules;

/* Call these in the order of the kinds above. Each ignores a path that does not exist. */
void hl_rules_grant(hl_write_rules *rules, hl_arena *arena, const char *path);
/* /tmp, /var/tmp, /dev/shm and `tmpdir`, which may be null. */
void hl_rules_add_temp_folders(hl_write_rules *rules, hl_arena *arena, const char *tmpdir);
void hl_rules_add_cache(hl_write_rules *rules, hl_arena *arena, const char *path);
/* Keeps `path` from being written though it lies in a temporary folder or a cache. Whoever keeps a
 * project in /tmp/work/project keeps other things in /tmp/work, so all of that is protected. */
void hl_rules_protect(hl_write_rules *rules, hl_arena *arena, const char *path);

/* `path` comes from hl_path_absolute. */
bool hl_rules_allow(const hl_write_rules *rules, const char *path);

/* Whether `path` is protected by a rule of its own, or holds something that is. */
bool hl_rules_protect_within(const hl_write_rules *rules, const char *path);

#endif
