/* code_table.h: the code that JIT compilers have generated, and the functions that it came from.
 *
 * Addresses are reused once code is collected, so every piece is kept, with its time. All zero is
 * an empty table. */
#ifndef HL_JIT_CODE_TABLE_H
#define HL_JIT_CODE_TABLE_H

#include "base/base.h"
#include "base/intern.h"
#include "model/profile/profile.h"

/* Texts are ids in the table's `strings`. */
typedef struct {
    uint32_t name, file;
    /* JavaScript: where it starts, as a line and a column from 1, and as an offset in its script;
     * and that script's length, or HL_NONE. */
    uint32_t start_line, start_column, start_position, script_length;
    /* A method of the JVM: its class's signature, the jar that holds it if any, and the rest as
     * HL_JVM_CLASS has it. */
    uint32_t owner, jar;
    hl_str method_name, lines;
} hl_jit_function;

typedef enum {
    HL_JIT_UNKNOWN, /* An address that was sampled before any log listed it. */
    HL_JIT_V8_FUNCTION,
    HL_JIT_V8_BYTECODES,
    HL_JIT_V8_BUILTIN, /* It may lie in the program's own file. */
    HL_JIT_V8_HANDLER, /* The interpreter's code for one bytecode. */
    HL_JIT_V8_OTHER,   /* A regular expression, or WebAssembly. */
    HL_JIT_JVM_COMPILED,
    HL_JIT_JVM_BYTECODES, /* Offsets in it are bytecode indexes. */
    HL_JIT_JVM_INTERPRETER,
    HL_JIT_JVM_STUB,
} hl_jit_kind;

typedef struct {
    uint64_t start;
    int64_t time_ns; /* On CLOCK_MONOTONIC; it was not run before. */
    uint32_t size, pid;
    uint32_t function;
    hl_jit_kind kind;
    hl_str positions; /* Where its instructions came from, as its log says it. */
    /* V8: the list of inlined calls, and the function that each of its numbers stands for. */
    hl_str inlinings;
    const uint32_t *inlined;
    size_t inlined_count;
} hl_jit_code;

typedef struct {
    uint32_t code, next;
} hl_jit_page_link;

typedef struct {
    hl_strings strings;
    hl_arena arena;
    HL_VEC(hl_jit_function) functions;
    HL_VEC(hl_jit_code) codes;
    /* For each page of each process, a list of the code in it, the newest first. */
    hl_map pages;
    HL_VEC(hl_jit_page_link) links;
    hl_map handles;
} hl_jit_table;

typedef HL_VEC(hl_frame) hl_jit_frames; /* Not yet in a profile, but with its strings. */

/* What a runtime calls a function by. Each kind has its own keys in each process. */
typedef enum {
    HL_JIT_SHARED_INFO, /* V8's address of a function: gives the function. */
    HL_JIT_SCRIPT,      /* A file's name, and V8's id of the script: gives its length. */
    HL_JIT_METHOD_ID,   /* Gives the function. */
    HL_JIT_METHOD,      /* The address that interpreted frames hold: gives its bytecodes' code. */
    HL_JIT_FUNCTION,    /* The id of a JavaScript function: gives its latest bytecodes' code. */
    HL_JIT_HEADER,  /* With the key 0: gives how far V8's bytecodes lie from their array's address.
                     */
    HL_JIT_ADDRESS, /* Gives the code of kind HL_JIT_UNKNOWN. */
} hl_jit_handle;

/* The handle's id, or HL_NONE. */
uint32_t hl_jit_handle_get(const hl_jit_table *table, uint32_t pid, hl_jit_handle kind,
                           uint64_t key);
/* Replaces any earlier id. */
void hl_jit_handle_set(hl_jit_table *table, uint32_t pid, hl_jit_handle kind, uint64_t key,
                       uint32_t id);

/* Both return the new entry's id. */
uint32_t hl_jit_add_function(hl_jit_table *table, hl_jit_function function);
uint32_t hl_jit_add_code(hl_jit_table *table, hl_jit_code code);

/* The machine code that was at the address at that time or, failing that, the first that was there
 * later. HL_NONE if there is none. */
uint32_t hl_jit_code_at(const hl_jit_table *table, uint32_t pid, uint64_t address, int64_t time_ns);

void hl_jit_table_free(hl_jit_table *table);

#endif
