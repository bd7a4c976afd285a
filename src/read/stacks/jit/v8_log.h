/* v8_log.h: the text that V8 writes with --log-code, one file for each isolate. */
#ifndef HL_JIT_V8_LOG_H
#define HL_JIT_V8_LOG_H

#include "model/profile/profile.h"
#include "read/stacks/jit/code_table.h"

/* Adds the code of the whole lines that `text` starts with, and returns their length. The log's
 * times count from its own start, which is not stated. `origin_ns` is the best estimate so far,
 * INT64_MAX at first, and is improved from `written_ns`, when the log was last written to. */
size_t hl_v8_log_read(hl_jit_table *table, uint32_t pid, hl_str text, int64_t written_ns,
                      int64_t *origin_ns);

/* V8 logs offsets in a script, and these turn them into lines. All zero is empty. */
typedef struct {
    hl_ids line_starts; /* In UTF-16 units. */
    uint32_t length;    /* Likewise. */
    bool was_read, has_byte_order_mark;
} hl_v8_script;

typedef HL_VEC(hl_v8_script) hl_v8_scripts; /* By the id of the file's name. */

void hl_v8_scripts_free(hl_v8_scripts *scripts);

/* Appends the frames of an instruction of a JavaScript function, innermost first. Their names
 * are the functions' own, and may be empty. */
void hl_v8_add_frames(const hl_jit_table *table, const hl_jit_code *code, uint32_t offset,
                      hl_v8_scripts *scripts, hl_profile *profile, hl_jit_frames *frames);

#endif
