/* program.h: what a program's file says of its instrumentation. All of it survives `strip`. */
#ifndef HL_PGO_PROGRAM_H
#define HL_PGO_PROGRAM_H

#include "base/base.h"

typedef enum {
    HL_PROGRAM_UNKNOWN, /* Neither ELF nor Mach-O: a script, say. */
    HL_PROGRAM_PLAIN,
    HL_PROGRAM_LLVM,
    HL_PROGRAM_GCC,
    HL_PROGRAM_NO_RUNTIME,  /* LLVM's flag reached the compiles and not the link. */
    HL_PROGRAM_NO_COUNTERS, /* It reached the link and not the compiles. */
} hl_instrumentation;

typedef struct {
    hl_instrumentation instrumentation;
    unsigned clang_major; /* 0 if the file does not say. */
    bool is_rust;
    bool has_relative_gcda; /* From gcc's -fprofile-generate=FOLDER, with a relative one. */
} hl_program;

static inline bool hl_program_is_instrumented(const hl_program *binary)
{
    return binary->instrumentation == HL_PROGRAM_LLVM || binary->instrumentation == HL_PROGRAM_GCC;
}

bool hl_program_inspect(const char *path, hl_program *out, hl_error *err);

/* Fails, with the cure, if the program at `path` is known not to write a profile. */
bool hl_program_require_instrumented(const char *path, hl_program *out, hl_error *err);

/* False too for a file that is unreadable, or neither ELF nor Mach-O. */
bool hl_program_has_section(const char *path, const char *name);

#endif
