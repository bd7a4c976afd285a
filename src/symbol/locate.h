/* locate.h: finding the very file that a process had mapped, and its separate debug file. */
#ifndef HL_LOCATE_H
#define HL_LOCATE_H

#include "symbol/binary.h"

/* What a recording knows of a file. Zero is "not stated". It has no padding, so it can be hashed.
 */
typedef struct {
    uint64_t inode;
    uint32_t major, minor;
    uint32_t build_id_size;
    char build_id[20]; /* perf cuts a longer one. */
} hl_file_identity;

void hl_identity_set_build_id(hl_file_identity *identity, hl_str build_id);
/* From hexadecimal digits. Anything else, such as Go's own kind of build id, changes nothing. */
void hl_identity_parse_build_id(hl_file_identity *identity, hl_str text);
bool hl_identity_has_build_id(const hl_file_identity *identity, hl_str build_id);

typedef struct {
    const char *path; /* As the process saw it, or "[vdso]". */
    hl_file_identity identity;
    const char *symfs; /* A folder that stands for the root, or null. */

    /* For a recording in progress: the process and then its ancestors, any of which may have ended,
     * and the mapping's addresses. Files are sought as they see them, which reaches containers. */
    const uint32_t *pids;
    size_t pid_count;
    uint64_t start, end;
    int64_t written_s; /* When a recording in a file had ended, since 1970; 0 if unknown. */
} hl_binary_query;

typedef enum {
    HL_FILE_FOUND,
    HL_FILE_MISSING,
    HL_FILE_CHANGED,  /* Another build has taken its place. There is no binary. */
    HL_FILE_DOUBTFUL, /* The same, unless by the same build, which no build id tells. */
    HL_FILE_CACHED,   /* Another build has taken its place, but perf had kept a copy. */
} hl_file_fate;

/* Null if there is none that fits. */
hl_binary *hl_locate_binary(const hl_binary_query *query, hl_file_fate *fate);

/* Replaces `out` with the path of `name` in the folder that perf keeps for this build id. */
const char *hl_perf_cache_path(const char *symfs, hl_str build_id, const char *name, hl_buf *out);

#endif
