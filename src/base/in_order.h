/* in_order.h: items that are made on several threads and used one at a time, in their order. */
#ifndef HL_IN_ORDER_H
#define HL_IN_ORDER_H

#include "base/mem.h"

typedef struct {
    size_t item_size;
    /* Fills an item, which is all zero. Runs on several threads at once. */
    void (*make)(void *context, size_t index, void *item);
    /* False stops the work. */
    bool (*use)(void *context, size_t index, void *item);
    /* Called for every item that was made, used or not, on any thread. */
    void (*release)(void *item);
} hl_item_steps;

/* Goes through `count` items, a few for each thread at a time. Says whether all were used. */
bool hl_run_in_order(const hl_item_steps *steps, void *context, size_t count, size_t threads);

#endif
