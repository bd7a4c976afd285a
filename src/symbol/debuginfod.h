/* debuginfod.h: files from the servers that DEBUGINFOD_URLS names, through libdebuginfod. Unless
 * that variable is set, the library is not even loaded. */
#ifndef HL_DEBUGINFOD_H
#define HL_DEBUGINFOD_H

#include "base/base.h"

typedef enum { HL_FETCH_DEBUG_FILE, HL_FETCH_PROGRAM } hl_fetched_kind;

/* Why nothing can be fetched, with the cure; null if it can. */
const char *hl_debuginfod_obstacle(void);

/* The path, in the library's cache, of the file for these raw bytes of a build id, or null. The
 * caller frees it. It may wait for the network. Any thread may call it. */
char *hl_debuginfod_fetch(hl_fetched_kind kind, hl_str build_id);

#endif
