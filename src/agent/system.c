#include "agent/agent.h"

#define FUNCTION(name, body)                                                           \
    __asm__(".text\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" \
            ".balign 16\nnop\n.balign 16\n" #name ":\n" body ".size " #name ", . - " #name "\n")

/* Unwinders know a signal's frame by the exact instructions of hl_agent_return_from_signal, as long
 * as no unwind table covers the byte before it. */
#if defined(__x86_64__)
FUNCTION(hl_agent_return_from_signal, "movq $15, %rax\n"
                                      "syscall\n");
FUNCTION(hl_agent_call_on_stack, "push %rbp\n"
                                 "mov %rsp, %rbp\n"
                                 "mov %rdx, %rsp\n"
                                 "call *%rsi\n"
                                 "leave\n"
                                 "ret\n");
FUNCTION(hl_agent_registers_here, ".cfi_startproc\n"
                                  "mov %rbx, 8(%rdi)\n"
                                  "mov %rbp, 48(%rdi)\n"
                                  "lea 8(%rsp), %rax\n"
                                  "mov %rax, 56(%rdi)\n"
                                  "mov (%rsp), %rax\n"
                                  "mov %rax, 64(%rdi)\n"
                                  "mov %r12, 104(%rdi)\n"
                                  "mov %r13, 112(%rdi)\n"
                                  "mov %r14, 120(%rdi)\n"
                                  "mov %r15, 128(%rdi)\n"
                                  "ret\n"
                                  ".cfi_endproc\n");
#else
FUNCTION(hl_agent_return_from_signal, "mov x8, #139\n"
                                      "svc 0\n");
FUNCTION(hl_agent_call_on_stack, "stp x29, x30, [sp, #-16]!\n"
                                 "mov x29, sp\n"
                                 "mov sp, x2\n"
                                 "blr x1\n"
                                 "mov sp, x29\n"
                                 "ldp x29, x30, [sp], #16\n"
                                 "ret\n");
FUNCTION(hl_agent_registers_here, ".cfi_startproc\n"
                                  "stp x19, x20, [x0, #152]\n"
                                  "stp x21, x22, [x0, #168]\n"
                                  "stp x23, x24, [x0, #184]\n"
                                  "stp x25, x26, [x0, #200]\n"
                                  "stp x27, x28, [x0, #216]\n"
                                  "stp x29, x30, [x0, #232]\n"
                                  "mov x1, sp\n"
                                  "stp x1, x30, [x0, #248]\n"
                                  "ret\n"
                                  ".cfi_endproc\n");
#endif

/* The compiler calls these by itself, and a sanitizer's versions would object to a copy of the
 * stack. They are hidden, so they serve the agent alone. */
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

void *memcpy(void *to, const void *from, size_t size)
{
    typedef struct __attribute__((may_alias)) {
        char bytes[32];
    } piece;
    typedef struct __attribute__((may_alias)) {
        char bytes[8];
    } word;
    size_t at = 0;
    for (; size - at >= sizeof(piece); at += sizeof(piece))
        *(piece *)((char *)to + at) = *(const piece *)((const char *)from + at);
    for (; size - at >= sizeof(word); at += sizeof(word))
        *(word *)((char *)to + at) = *(const word *)((const char *)from + at);
    for (; at < size; at++)
        ((char *)to)[at] = ((const char *)from)[at];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    while (size--)
        ((volatile char *)to)[size] = (char)byte;
    return to;
}
