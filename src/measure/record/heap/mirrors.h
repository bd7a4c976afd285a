/* mirrors.h: makes whole stacks of the patches that one process sends. All zero is the start. */
#ifndef HL_HEAP_MIRRORS_H
#define HL_HEAP_MIRRORS_H

#include "agent/protocol.h"
#include "base/str.h"

typedef struct {
    char *bytes[HL_HEAP_MIRRORS]; /* Each is null until it is used. */
} hl_heap_mirrors;

/* `packed` starts with an hl_heap_stack. The result lasts until the next call, and is empty if
 * `packed` is malformed. */
hl_str hl_heap_mirrors_apply(hl_heap_mirrors *mirrors, hl_str packed);
void hl_heap_mirrors_free(hl_heap_mirrors *mirrors);

#endif
