/* counts.h: the counters of an instrumentation profile, LLVM's or gcc's, function by function. */
#ifndef HL_PGO_COUNTS_H
#define HL_PGO_COUNTS_H

#include "base/base.h"
#include "base/hash.h"
#include "base/number.h"

typedef enum {
    HL_COUNTS_OTHER,
    HL_COUNTS_EMPTY,
    HL_COUNTS_RAW,     /* As a program built by clang or rustc writes it. */
    HL_COUNTS_INDEXED, /* As llvm-profdata writes it, and compilers read it. */
    HL_COUNTS_TEXT,    /* From `llvm-profdata merge --text`. */
    HL_COUNTS_GCDA,    /* One of gcc's files, or a folder of them. */
} hl_counts_format;

typedef struct {
    hl_counts_format format;
    uint32_t version; /* Of LLVM's file format, or gcc's major release. */
    bool is_ir;       /* From -fprofile-generate, not -fprofile-instr-generate. */
    bool is_context_sensitive, is_temporal;
} hl_counts_header;

/* Goes by the first bytes of a file, never by its name. */
bool hl_counts_identify(const char *path, hl_counts_header *out, hl_error *err);

typedef struct {
    hl_str name;         /* As in the profile: mangled, and as "file.c;name" if static. */
    uint64_t hash;       /* Of its control flow. */
    size_t first, count; /* Its run of `counters`. */
    hl_fixed total;      /* Their sum, as a whole number and not scaled. */
    bool is_context_sensitive;
} hl_counted_function;

/* All zero is empty. */
typedef struct {
    hl_arena arena;
    hl_counts_header header;
    HL_VEC(hl_counted_function) functions;
    HL_VEC(uint64_t) counters;
} hl_counts;

/* Reads any of the formats. Raw profiles, and indexed ones newer than hotlap, go through
 * `profdata`; with null, one is looked for. `out` needs freeing even on failure. */
bool hl_counts_read(const char *path, const char *profdata, hl_counts *out, hl_error *err);
void hl_counts_free(hl_counts *counts);

typedef struct {
    size_t functions, reached; /* Reached: with a counter above zero. */
    size_t counters, counters_reached;
    size_t context_sensitive; /* Functions with counts from a -fcs-profile-generate build. */
    hl_fixed total;           /* A whole number, not scaled. */
} hl_counts_summary;

/* A profile of two rounds has two records of a function. Figures come from the first round's,
 * unless this says that there are none. */
bool hl_counts_are_all_in_context(const hl_counts *counts);

hl_counts_summary hl_counts_summarise(const hl_counts *counts);

/* Equal for functions whose counters can be added: of one name, control flow and size. */
hl_digest hl_counted_function_shape(const hl_counted_function *function);

/* Fails, with the cure, if there are no functions or every count is zero. `subject` is what the
 * message calls the profile. */
bool hl_counts_require_use(const hl_counts_summary *summary, const char *subject, hl_error *err);
/* Reads the profile at `path` only to summarise it, and to require that. */
bool hl_counts_check(const char *path, const char *profdata, const char *subject,
                     hl_counts_summary *out, hl_error *err);

/* How many .gcda files a folder holds, at any depth. */
size_t hl_count_gcda_files(const char *folder);

#endif
