/* store.h: what a bisection keeps in the user's cache folder: its builds, and a journal of its
 * rounds from which an interrupted search is resumed. Each repository has one such folder. */
#ifndef HL_BISECT_STORE_H
#define HL_BISECT_STORE_H

#include "base/observer.h"
#include "io/temp.h"
#include "measure/checkout.h"

typedef struct {
    /* The shell lines that decide what a build holds; any may be null. The builds are reused while
     * these, the scripts that they name and the compilers' variables stay the same. */
    const char *lines[4];
    const char *question; /* All else that the journal's rounds depend on, on one line. */
    bool is_fresh;        /* Nothing is reused. */
    const hl_observer *observer;
} hl_bisect_store_request;

/* All zero is closed. */
typedef struct {
    const char *folder; /* For the builds. */
    hl_temp *temp;      /* Stands in for a cache that cannot be used; else null. */
    int lock;
    const char *journal_path;
    hl_buf journal;
    size_t replayed; /* How many of its bytes the search has been through. */
} hl_bisect_store;

/* Waits for any other search in the repository. The caller closes it whatever happens. */
bool hl_bisect_store_open(hl_bisect_store *store, const hl_checkout *checkout,
                          const hl_bisect_store_request *request, hl_error *err);
/* A search that `is_finished` leaves no journal, so that running it again measures again. */
void hl_bisect_store_close(hl_bisect_store *store, bool is_finished);

/* Takes the journal's next line if it starts with `start`, and gives the rest of it. */
bool hl_journal_replay(hl_bisect_store *store, hl_str start, hl_str *rest);
/* Adds a line, in place of all that has not been replayed. */
void hl_journal_note(hl_bisect_store *store, hl_str line);

#endif
