/* sift.h: passes a store's spans through the command's sieve, and gives the trace what is left. */
#ifndef HL_PACKED_SIFT_H
#define HL_PACKED_SIFT_H

#include "read/read.h"
#include "read/traces/packed/store.h"

/* Null if the request has no use for one. */
hl_span_store *hl_store_for_sieve(const hl_read_request *request);

/* Comes last before the input is closed. A track that cannot be taken in pieces gets all of its
 * events, ahead of any that it has. */
bool hl_sift(hl_span_store *store, hl_trace *trace, const hl_read_request *request, hl_error *err);

#endif
