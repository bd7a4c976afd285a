/* jit_protocol.h: the logs in which Node and the JVM say where their generated code lies.
 *
 * A log is a stream of bytes, which travels through the channel in pieces. V8 writes its own, as
 * text. A JVM's is written by the agent, and is a series of records in the machine's byte order: an
 * hl_jvm_header, then the fields listed below. Texts end in a NUL. */
#ifndef HL_AGENT_JIT_PROTOCOL_H
#define HL_AGENT_JIT_PROTOCOL_H

#include <stdint.h>

typedef enum { HL_JIT_OF_V8, HL_JIT_OF_JVM } hl_jit_runtime;

/* The start of an HL_AGENT_JIT_RECORD, which `size` bytes of the log follow. Pieces may take
 * different lanes, and so arrive out of order. */
typedef struct {
    int64_t opened_ns; /* On CLOCK_MONOTONIC. With `pid` and `number`, it tells the log. */
    uint64_t offset;   /* In the log. */
    uint32_t pid, number;
    uint32_t runtime; /* An hl_jit_runtime. */
    uint32_t size;
} hl_jit_piece;

typedef enum {
    /* Code that is no method's: u64 start, u32 size, and a name. */
    HL_JVM_STUB = 1,
    /* A signature, a source file's name, and the path of the URL that the class was loaded from.
     * Then for each method: u64 id, u64 address of the JVM's own record of it, u64 address and u32
     * size of its bytecodes, a name, and a u32 count of pairs of a u16 bytecode index and a u16
     * line. Addresses that are not known are 0. */
    HL_JVM_CLASS,
    /* u64 start, u32 size, u64 method id. Then for each run of instructions, in order: the u32
     * offset of its end, and a u32 count of pairs of a u64 method id and an i32 bytecode index,
     * from the innermost inlined method outwards. */
    HL_JVM_COMPILED,
} hl_jvm_record_kind;

typedef struct {
    uint32_t size; /* With this header. */
    uint32_t kind;
    int64_t time_ns; /* On CLOCK_MONOTONIC. */
} hl_jvm_header;

#endif
