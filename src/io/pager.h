/* pager.h: keeps a trace's large tables in a temporary file when memory is short, so that code
 * which holds all of a trace's spans works unchanged on one that is larger than memory.
 *
 * A paged table has addresses of its own, at which nothing is mapped. Touching one raises SIGSEGV,
 * and the handler maps a *window* of the file there, after it has unmapped the oldest windows to
 * make room. Mapping the whole file would be simpler, but would count against `ulimit -v`.
 *
 * base/mem.h says which allocations can be paged. Only Linux has a pager. */
#ifndef HL_PAGER_H
#define HL_PAGER_H

#include <stdbool.h>
#include <stdint.h>

/* Sets the pager up, before any thread starts. It does nothing more until much has been allocated.
 * `limit_bytes` takes the place of the limit that hl_find_memory_limit gives, unless it is 0. */
void hl_pager_install(uint64_t limit_bytes);

/* Whether memory was short at the last look, so that what can go to a file should. */
bool hl_memory_is_short(void);

#endif
