/* versions.h: which CPython a program has, and where that version keeps what a profiler reads.
 *
 * All of this folder also runs in the agent's signal handler, so it allocates nothing, takes no
 * lock, and calls only memcpy and its like. */
#ifndef HL_PYTHON_VERSIONS_H
#define HL_PYTHON_VERSIONS_H

#include "base/mem.h"
#include "base/str.h"

enum { HL_PYTHON_OLDEST = 9, HL_PYTHON_NEWEST = 14 };

/* Offsets in bytes, for a 64-bit release build. The comments give CPython's names for the fields.
 * tests/measure/test_python_layouts.py checks each against that version's headers. */
typedef struct {
    uint8_t minor;
    /* interpreters.head of _PyRuntimeState, and next and threads.head of PyInterpreterState. From
     * 3.13 these differ between builds, so they are the places in _Py_DebugOffsets that hold them.
     */
    uint8_t first_interpreter, next_interpreter, first_thread;
    /* Of PyThreadState: next, thread_id, cframe (0 if it has none), and frame or current_frame. In
     * 3.11 and 3.12 the last is a field of the _PyCFrame. */
    uint8_t next_thread, thread_id, c_frame, current_frame;
    /* Of a frame: f_back or previous, f_code, f_lasti or the instruction pointer, and owner. */
    uint8_t caller, code, instruction, owner;
    /* Of PyCodeObject: co_flags, co_qualname (before 3.11 co_name), co_filename, co_firstlineno,
     * co_linetable, _co_firsttraceable and co_code_adaptive. */
    uint8_t flags, name, file, first_line, line_table, first_traceable, bytecode;
    /* The sizes of PyASCIIObject and PyCompactUnicodeObject, which the characters follow. */
    uint8_t ascii_text, wide_text;
} hl_python_layout;

/* The same in all of these versions. */
enum {
    HL_PYTHON_OB_TYPE = 8,
    HL_PYTHON_OB_SIZE = 16, /* Also the length of a str. */
    HL_PYTHON_TP_NAME = 24,
    HL_PYTHON_BYTES_DATA = 32,
    HL_PYTHON_STR_STATE = 32,
    HL_PYTHON_IS_ENTRY = 68, /* Of a frame of 3.11. */
    HL_PYTHON_OWNED_BY_GENERATOR = 1,
    HL_PYTHON_OWNED_BY_C = 3, /* Or more, from 3.12: a frame that marks a call from C. */
};

/* Null for a version that is not known. */
const hl_python_layout *hl_python_layout_of(unsigned minor);

/* A process's memory. Reading must fail, and not fault, where there is none. */
typedef struct {
    bool (*read)(void *context, uint64_t address, void *out, size_t size);
    void *context;
} hl_python_memory;

static inline bool hl_python_word(const hl_python_memory *memory, uint64_t address, uint64_t *out)
{
    return memory->read(memory->context, address, out, sizeof *out);
}

typedef enum {
    HL_PYTHON_READABLE,
    HL_PYTHON_UNKNOWN_VERSION,
    HL_PYTHON_FREE_THREADED,
    HL_PYTHON_DEBUG_BUILD,
    HL_PYTHON_NO_ACCESS,
    HL_PYTHON_SUPPORT_COUNT
} hl_python_support;

typedef struct {
    hl_python_support support;
    uint8_t minor;                  /* 0 if it is older than 3.9. */
    const hl_python_layout *layout; /* Null unless it is readable. */
    uint64_t runtime, code_type;    /* The addresses of _PyRuntime and PyCode_Type. */
} hl_python;

/* A binary that defines this function holds an interpreter. */
#define HL_PYTHON_LANDMARK "PyEval_EvalCode"

/* Returns the address of one of the interpreter's exported symbols, or 0. */
typedef uint64_t hl_python_symbol_finder(void *context, const char *name);

/* False if there is no interpreter. Even a stripped one exports what this looks at. */
bool hl_python_identify(hl_python_symbol_finder *find, void *context,
                        const hl_python_memory *memory, hl_python *out);

#endif
