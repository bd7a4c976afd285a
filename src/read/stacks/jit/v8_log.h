/* v8_log.h: the text that V8 writes with --log-code, one log for each isolate. */
#ifndef HL_JIT_V8_LOG_H
#define HL_JIT_V8_LOG_H

#include "model/profile/profile.h"
#include "read/stacks/jit/code_table.h"

/* What lasts from one line to the next. */
typedef struct {
    int64_t origin_ns;   /* The log's times count from this. */
    uint32_t latest;     /* The code of the last code-creation line; HL_NONE at first. */
    bool is_interpreted; /* Its tier. That is either the bytecodes, or the function's stub. */
} hl_v8_log;

/* Adds the code of the whole lines that `text` starts with, and returns their length. */
size_t hl_v8_log_read(hl_jit_table *table, uint32_t pid, hl_str text, hl_v8_log *log);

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
