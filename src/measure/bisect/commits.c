#include "measure/bisect/commits.h"

#include "analyze/bisect/touched.h"

/* Empty if git fails, as merge-base does for unrelated commits. */
static hl_str answer_to(const hl_commits *commits, const char *const *words)
{
    const char *answer = "";
    hl_checkout_ask(&commits->checkout, words, &answer, HL_UNREPORTED);
    return hl_str_of(answer);
}

static hl_str fork_of(const hl_commits *commits, const char *a, const char *b)
{
    return answer_to(commits, (const char *[]){"merge-base", a, b, NULL});
}

/* `first` is an ancestor of `last`. */
static bool list_line(hl_commits *commits, const char *first, const char *last, hl_ids *out,
                      hl_error *err)
{
    const char *range = hl_cstr_printf(commits->checkout.arena, "%s..%s", first, last);
    const char *words[] = {"rev-list", "--ancestry-path", "--parents", range, "--", NULL};
    const char *listing;
    if (!hl_checkout_ask(&commits->checkout, words, &listing, err))
        return false;
    HL_AUTO(hl_strings) descendants = {0};
    HL_AUTOFREE HL_VEC(hl_str) parents = {0}; /* Of the descendant with id N, at N - 1. */
    hl_str id;
    for (hl_str line, rest = hl_str_of(listing);
         hl_str_split(&rest, '\n', &line) && hl_str_split(&line, ' ', &id);) {
        hl_strings_intern(&descendants, id);
        HL_PUSH(parents, line);
    }
    uint32_t oldest = hl_strings_intern(&descendants, hl_str_of(first));
    size_t start = out->len;
    for (uint32_t at = hl_strings_intern(&descendants, hl_str_of(last)); at < oldest;) {
        HL_PUSH(*out, hl_strings_intern(&commits->ids, hl_strings_get(&descendants, at)));
        hl_str candidates = parents.at[at - 1]; // NOLINT(clang-analyzer-core.NullDereference)
        for (at = HL_NONE; at > oldest && hl_str_split(&candidates, ' ', &id);)
            at = hl_strings_intern(&descendants, id);
    }
    HL_PUSH(*out, hl_strings_intern(&commits->ids, hl_str_of(first)));
    hl_reverse_ids(out->at + start, out->len - start);
    return true;
}

bool hl_commits_between(hl_commits *commits, const char *good, const char *bad,
                        const hl_observer *observer, hl_ids *out, hl_error *err)
{
    const char *first;
    const char *last;
    if (!hl_checkout_commit(&commits->checkout, good, &first, err) ||
        !hl_checkout_commit(&commits->checkout, bad, &last, err))
        return false;
    if (strcmp(first, last) == 0)
        return hl_fail(err, HL_ERR_INPUT, "%s and %s are the same commit", good, bad);
    hl_str fork = fork_of(commits, first, last);
    if (!fork.len)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s and %s have no history in common; in a shallow clone, run `git fetch "
                       "--unshallow`",
                       good, bad);
    if (strcmp(fork.ptr, last) == 0)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s is newer than %s; name the older commit first, also to find an "
                       "improvement",
                       good, bad);
    if (strcmp(fork.ptr, first) != 0)
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s is no ancestor of %s, so the search starts at %.12s, where they diverged",
                  good, bad, fork.ptr);
    return list_line(commits, fork.ptr, last, out, err);
}

/* One on each line. */
static hl_str parents_of(const hl_commits *commits, uint32_t commit)
{
    hl_str all = hl_str_printf(commits->checkout.arena, "%s^@", hl_commit_id(commits, commit));
    return answer_to(commits, (const char *[]){"rev-parse", all.ptr, NULL});
}

bool hl_commits_of_branch(hl_commits *commits, uint32_t parent, uint32_t merge, size_t which,
                          hl_ids *out)
{
    for (hl_str id, parents = parents_of(commits, merge); hl_str_split(&parents, '\n', &id);) {
        uint32_t other = hl_strings_intern(&commits->ids, id);
        if (other == parent || which-- > 0)
            continue;
        const char *tip = hl_commit_id(commits, other);
        hl_str fork = fork_of(commits, hl_commit_id(commits, parent), tip);
        if (fork.len) /* On failure the merge stays the culprit. */
            list_line(commits, fork.ptr, tip, out, HL_UNREPORTED);
        return true;
    }
    return false;
}

const char *hl_commit_subject(const hl_commits *commits, uint32_t commit)
{
    const char *words[] = {"rev-list", "-1", "--format=%s", hl_commit_id(commits, commit),
                           "--",       NULL};
    hl_str answer = answer_to(commits, words);
    hl_str header;
    hl_str_split(&answer, '\n', &header);
    return hl_str_copy(commits->checkout.arena, answer).ptr;
}

bool hl_commit_is_merge(const hl_commits *commits, uint32_t commit)
{
    return hl_str_contains(parents_of(commits, commit), HL_S("\n"));
}

void hl_commits_touch(const hl_commits *commits, uint32_t from, uint32_t to, hl_strings *out)
{
    const char *words[] = {"diff-tree",
                           "-p",
                           "-M",
                           "--unified=1000000",
                           hl_commit_id(commits, from),
                           hl_commit_id(commits, to),
                           "--",
                           NULL};
    hl_touched_functions(answer_to(commits, words), out);
}
