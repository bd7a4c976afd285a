/* cfi.h: DWARF's call frame information for one address, boiled down to what a step needs.
 *
 * Registers have DWARF's numbers. The CFA is the stack pointer as it was before the call. */
#ifndef HL_CFI_H
#define HL_CFI_H

#include "base/base.h"

typedef enum { HL_CPU_OTHER, HL_CPU_X86_64, HL_CPU_ARM64 } hl_cpu;

#if defined(__x86_64__)
#define HL_THIS_CPU HL_CPU_X86_64
#elif defined(__aarch64__)
#define HL_THIS_CPU HL_CPU_ARM64
#else
#define HL_THIS_CPU HL_CPU_OTHER
#endif

enum { HL_REGISTER_COUNT = 32 };

static inline unsigned hl_stack_pointer_of(hl_cpu cpu)
{
    return cpu == HL_CPU_X86_64 ? 7 : 31;
}

static inline unsigned hl_frame_pointer_of(hl_cpu cpu)
{
    return cpu == HL_CPU_X86_64 ? 6 : 29;
}

/* The operations of a stack machine. Those up to HL_OP_NUMBER push a value, and those from
 * HL_OP_ADD on combine the top two. */
typedef enum {
    HL_OP_CFA,      /* Plus `number`. */
    HL_OP_REGISTER, /* The same. */
    HL_OP_NUMBER,
    HL_OP_LOAD,
    HL_OP_DROP,
    HL_OP_ADD,
    HL_OP_SUBTRACT,
    HL_OP_MULTIPLY,
    HL_OP_AND,
    HL_OP_SHIFT_LEFT,
    HL_OP_AT_LEAST,
} hl_cfi_opcode;

typedef struct {
    int64_t number;
    uint8_t code, source;
} hl_cfi_op;

/* How one register gets its value in the caller. */
typedef struct {
    const hl_cfi_op *ops; /* Null for the usual case: it is saved at the CFA plus `offset`. */
    int32_t offset;
    uint8_t op_count, target;
} hl_cfi_recipe;

typedef struct {
    const hl_cfi_op *cfa_ops; /* Null for the usual case: a register plus an offset. */
    int32_t cfa_offset;
    uint8_t cfa_op_count, cfa_register, return_register;
    bool is_outermost;
    bool is_signal; /* The caller was interrupted, so its address follows no call. */
    bool is_go;     /* Go's tables know nothing of saved registers, or of its changes of stack. */
    uint8_t recipe_count;
    hl_cfi_recipe recipes[]; /* Other registers keep their values. */
} hl_cfi_rule;

#endif
