/* disassemble.h: the text of machine instructions, through Capstone. */
#ifndef HL_DISASSEMBLE_H
#define HL_DISASSEMBLE_H

#include "symbol/cfi.h"

/* Why Capstone cannot be used, with the cure; null if it can. */
const char *hl_disassembler_obstacle(void);

typedef struct {
    hl_cpu cpu;
    size_t handle;
} hl_disassembler;

bool hl_disassembler_open(hl_cpu cpu, hl_disassembler *out, hl_error *err);
void hl_disassembler_close(hl_disassembler *disassembler);

/* Appends the instruction that starts `code`, which is linked for `address`, and returns its size.
 * That is 0 if Capstone does not know it. `target` gets the address that it jumps to or calls, if
 * it states one, and otherwise 0. */
size_t hl_disassemble(const hl_disassembler *disassembler, hl_str code, uint64_t address,
                      hl_buf *text, uint64_t *target);

#endif
