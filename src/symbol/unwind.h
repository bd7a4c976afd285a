/* unwind.h: a thread's calls, from its registers and a copy of the top of its stack.
 *
 * Each frame is left by its DWARF rule if it has one, and otherwise by its frame pointer, so code
 * of both kinds can share a stack. */
#ifndef HL_UNWIND_H
#define HL_UNWIND_H

#include "symbol/cfi.h"

typedef struct {
    uint64_t pc;
    uint64_t values[HL_REGISTER_COUNT];
    uint32_t known; /* A bit for each value. */
} hl_registers;

typedef struct {
    uint64_t address;
    bool is_return; /* It follows a call, so the byte before it says where the frame is. */
    /* Where its frame begins: 1 at the stack pointer, and one more for each word above. 0 if that
     * is not known. */
    uint16_t stack_word;
    uint64_t frame_pointer; /* The register's value in that frame; 0 if it is not known. */
} hl_call;

typedef HL_VEC(hl_call) hl_calls;

typedef struct {
    hl_cpu cpu;
    hl_registers registers;
    hl_str stack; /* From the stack pointer up. */
    /* Optional: what following the frame pointers through the whole stack gave, as 64-bit words:
     * the pc, then return addresses. It takes over where the copy ends. */
    hl_str chain;

    /* Says whether there is code at `call`, and if so sets `rule`, to null if it has none. */
    bool (*find_code)(void *context, hl_call call, const hl_cfi_rule **rule);
    void *context;
} hl_unwind_request;

typedef enum {
    HL_UNWOUND_WHOLE,
    HL_UNWOUND_BY_CHAIN,    /* As far as the chain goes. */
    HL_UNWOUND_BEYOND_COPY, /* The stack went on, and a larger copy would have had more of it. */
    HL_UNWOUND_DEAD_END,    /* The last function has no rule, and keeps no frame pointer. */
    HL_UNWOUND_TO_GO,       /* The callers are on a goroutine's stack, which no copy reaches. */
} hl_unwound;

/* Appends the calls, innermost first. */
hl_unwound hl_unwind(const hl_unwind_request *request, hl_calls *out);

#endif
