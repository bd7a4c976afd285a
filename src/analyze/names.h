/* names.h: how a frame's name is spelt in results. */
#ifndef HL_NAMES_H
#define HL_NAMES_H

#include "model/trace/stacks.h"

typedef enum {
    HL_NAMES_DEFAULT, /* Symbols are short; other names stay as written. */
    HL_NAMES_SHORT,
    HL_NAMES_FULL,
    HL_NAMES_PERF,    /* As stackcollapse-perf.pl tidies them. */
    HL_NAMES_INFERNO, /* As inferno-collapse-perf does. */
} hl_name_style;

typedef enum {
    HL_DEMANGLE_SYMBOLS, /* Except in the two peers' styles, since the peers do not. */
    HL_DEMANGLE_ALL,
    HL_DEMANGLE_NONE,
} hl_demangling;

/* Holds scratch space, so it serves one thread. */
typedef struct {
    hl_name_style style;
    hl_demangling demangling;
    bool in_go; /* The names may be Go's; see symbol/clones.h. */
    hl_buf demangled;
} hl_namer;

void hl_namer_free(hl_namer *namer);

static inline bool hl_namer_mimics_peer(const hl_namer *namer)
{
    return namer->style == HL_NAMES_PERF || namer->style == HL_NAMES_INFERNO;
}

/* Appends the name to `out`. In the peers' styles, Java's "outer->inner" gives several names,
 * outermost first, with a newline between; no name holds one in those styles. `in_java` says that
 * the thread's name starts with "java", which is when the peers drop a class's leading L. */
void hl_namer_spell(hl_namer *namer, hl_str name, bool is_symbol, bool in_java, hl_buf *out);

/* As hl_namer_spell, for a name with these HL_FRAME_ flags: a GPU kernel keeps its operation, and a
 * numbered step loses its number. */
void hl_spell_by_role(hl_namer *namer, hl_str name, uint32_t flags, bool in_java, hl_buf *out);

/* Appends a span's name as results have it. `scratch` is overwritten. */
void hl_spell_span(hl_namer *namer, const hl_trace *trace, const hl_span *span, bool keeps_number,
                   hl_buf *scratch, hl_buf *out);

#endif
