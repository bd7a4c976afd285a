/* guarded_map.h: a file in memory that another program may truncate meanwhile.
 *
 * Touching a mapped page that the file no longer has ends a process with SIGBUS. Here the mapping
 * turns into zeros, and says so afterwards. A thread that uses one must not block SIGBUS. */
#ifndef HL_GUARDED_MAP_H
#define HL_GUARDED_MAP_H

#include "base/base.h"

typedef struct hl_guarded_map hl_guarded_map;

/* Maps the first `size` bytes, or returns null and sets errno. `fd` may be closed afterwards. */
hl_guarded_map *hl_guarded_map_open(int fd, size_t size);
/* Null passes. */
void hl_guarded_map_close(hl_guarded_map *map);

/* Writing to them changes nothing in the file. */
char *hl_guarded_map_bytes(const hl_guarded_map *map);
/* Whether a page was found missing, so that what was read since may be zeros. */
bool hl_guarded_map_was_cut(const hl_guarded_map *map);
/* Gives up the pages that were touched, and all that was written to them. */
void hl_guarded_map_reset(hl_guarded_map *map);

#endif
