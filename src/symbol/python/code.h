/* code.h: the function, file and line that a code object gives for one of its instructions. */
#ifndef HL_PYTHON_CODE_H
#define HL_PYTHON_CODE_H

#include "symbol/python/versions.h"

/* The fields that matter here. None changes while the object lives. It has no padding. */
typedef struct {
    uint64_t address, name, file, line_table;
    uint64_t length; /* In instructions of two bytes, from 3.11. */
    int32_t flags, first_line;
    int64_t first_traceable; /* A frame that has not reached this instruction has not begun. */
} hl_python_code;

/* False unless there is a code object at `address`. */
bool hl_python_code_read(const hl_python *python, const hl_python_memory *memory, uint64_t address,
                         hl_python_code *out);

/* `offset` is in bytes from the first instruction. An instruction that has no line of its own gets
 * that of the one before it. */
bool hl_python_code_line(const hl_python *python, const hl_python_memory *memory,
                         const hl_python_code *code, int64_t offset, uint32_t *line);

/* Writes as much of the str at `address` as fits, in UTF-8. */
bool hl_python_text(const hl_python *python, const hl_python_memory *memory, uint64_t address,
                    char *out, size_t room, size_t *length);

#endif
