/* instructions.h: the machine code of one function, with the weight of each instruction. */
#ifndef HL_INSTRUCTIONS_H
#define HL_INSTRUCTIONS_H

#include "analyze/profile/ranking.h"

typedef struct {
    uint64_t address; /* As linked, which is how objdump and debuggers show it. */
    hl_str text;
    uint32_t line; /* In the function that was asked for; 0 if unknown or not part of it. */
    /* `self` is of the samples taken at the instruction, even in code that was inlined there.
     * `total` adds what it calls, and the kernel's work for it. */
    hl_ranked weights;
} hl_instruction;

/* A symbol's code. A function has several if it was cloned, split or inlined into others. */
typedef struct {
    hl_str symbol, module;
    bool is_inlined; /* The symbol is another function, which took this one in. */
    HL_VEC(hl_instruction) instructions;
    hl_fixed total;
} hl_code_part;

typedef struct {
    HL_VEC(hl_code_part) parts; /* The heaviest first. */
    hl_fixed unplaced;          /* The function's own weight that is at no known instruction. */
    hl_arena texts;
} hl_function_code;

/* `view` is by line, with the option `instructions`. The code is read from the very binaries that
 * were profiled, sought under `symfs` if that is not null. The caller frees `out` in any case. */
bool hl_function_code_of(const hl_view *view, hl_str function, const char *symfs,
                         hl_function_code *out, hl_error *err);
void hl_function_code_free(hl_function_code *code);

#endif
