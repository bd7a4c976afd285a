/* commits.h: the commits of a bisection, as Git relates them. Each gets a number when it is met. */
#ifndef HL_BISECT_COMMITS_H
#define HL_BISECT_COMMITS_H

#include "base/intern.h"
#include "base/observer.h"
#include "measure/checkout.h"

typedef struct {
    hl_checkout checkout;
    hl_strings ids; /* Full ones. */
} hl_commits;

static inline const char *hl_commit_id(const hl_commits *commits, uint32_t commit)
{
    return hl_strings_get(&commits->ids, commit).ptr;
}

/* Appends two commits or more from `good` to `bad`, each a parent of the next. At a merge it takes
 * the first parent that descends from `good`. If the two have diverged, it starts where they did.
 */
bool hl_commits_between(hl_commits *commits, const char *good, const char *bad,
                        const hl_observer *observer, hl_ids *out, hl_error *err);

/* As `list_branch` in analyze/bisect/search.h. It appends nothing if the histories are unrelated.
 */
bool hl_commits_of_branch(hl_commits *commits, uint32_t parent, uint32_t merge, size_t which,
                          hl_ids *out);

/* The first line of its message; empty if Git does not say. */
const char *hl_commit_subject(const hl_commits *commits, uint32_t commit);
bool hl_commit_is_merge(const hl_commits *commits, uint32_t commit);
/* Adds the functions that differ between the two, as analyze/bisect/touched.h finds them. */
void hl_commits_touch(const hl_commits *commits, uint32_t from, uint32_t to, hl_strings *out);

#endif
