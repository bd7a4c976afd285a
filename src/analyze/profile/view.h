/* view.h: a profile as a command looks at it: one metric, filtered, with names spelt out and
 * frames of equal name merged. Every analysis and picture of stacks starts from a view. */
#ifndef HL_VIEW_H
#define HL_VIEW_H

#include "analyze/names.h"
#include "base/observer.h"
#include "base/regex.h"
#include "model/profile/profile.h"

#define HL_NOTHING_LEFT "the filters leave nothing"

typedef enum { HL_BY_FUNCTION, HL_BY_MODULE, HL_BY_THREAD, HL_BY_LINE, HL_BY_LABEL } hl_grouping;

/* Whether a row is where samples came from, and not a part of their stacks. */
static inline bool hl_groups_origins(hl_grouping by)
{
    return by == HL_BY_THREAD || by == HL_BY_LABEL;
}

/* All zero gives every function of the default metric. */
typedef struct {
    const char *metric;
    /* Take the rows of all metrics, for a caller that needs only hl_view_row_of. The view's weights
     * then mean nothing. */
    bool every_metric;
    /* For a metric with values below zero (model/profile/signs.h), a stack weighs its net value.
     * Without this, a stack whose net value is below zero weighs nothing. */
    bool keeps_falls;
    hl_regex *focus, *ignore; /* Keep, or drop, the stacks that have a matching frame. */
    hl_regex *hide;           /* Drop the frames that match. */
    bool without_kernel;      /* Drop the kernel's too. */
    bool own_only;            /* Drop those that are not the user's own code. */
    const char *own_pattern;  /* Says which code that is; null to go by own_code.h's rules. */
    hl_regex *thread;
    const char *const *skip_after; /* Drop the callers of functions with these names. */
    size_t skip_after_count;

    hl_grouping by;
    const char *label; /* The key, for HL_BY_LABEL. */
    bool instructions; /* With HL_BY_LINE: keep the instructions of a line apart. */
    bool collapse_recursion;
    bool leaves_only;        /* Keep only the last frame of each stack: enough for self weights. */
    bool thread_roots;       /* Put the thread under each stack. */
    bool threads_apart;      /* From a function of the same name. */
    bool with_pid, with_tid; /* In a thread's name: "name-pid", "name-pid/tid". */

    hl_name_style names;
    hl_demangling demangling;
    bool mark_kernel, mark_jit; /* With "_[k]" and "_[j]". */
    bool source_lines;          /* Add ":file:line". */
    bool for_folding;           /* Keep ';' and control characters out of names. */
} hl_view_options;

/* For what has names and no stacks: whether `focus` and `ignore` keep this one. */
static inline bool hl_view_keeps_name(const hl_view_options *options, hl_str name)
{
    return (!options->focus || hl_regex_matches(options->focus, name)) &&
           !(options->ignore && hl_regex_matches(options->ignore, name));
}

/* What the profile says of where a function is. Only a view by line has the rest beside `file`. */
typedef struct {
    hl_str function; /* The name without the place. */
    hl_str file;     /* Followed by a NUL; empty if unknown. */
    uint32_t line, start_line;
} hl_source_place;

/* Appends the name that a view by line gives, as in "parse src/a.c:12". */
void hl_name_source_line(hl_buf *out, hl_str function, hl_str file, uint32_t line);

typedef struct {
    hl_str name;   /* Followed by a NUL. */
    hl_str module; /* The first that has this name; empty if unknown. */
    bool in_several_modules;
    uint32_t flags;
    hl_source_place source;
} hl_function;

/* The module's base name, for people. */
static inline hl_str hl_function_module_label(hl_function function)
{
    return function.in_several_modules ? HL_S("several modules") : hl_str_basename(function.module);
}

/* How a view stores an hl_function, of which there may be millions. */
typedef struct {
    uint32_t name;   /* A text of the profile, or with `has_own_name` an index of `own_names`. */
    uint32_t module; /* A text of the profile. */
    uint32_t source; /* The frame that says where it is, or HL_NONE. */
    uint16_t flags;
    bool has_own_name, in_several_modules;
} hl_view_entry;

/* Its labels and metric mean nothing. */
typedef hl_row hl_view_row;

/* What a profile of callers and callees says of a function. */
typedef struct {
    hl_fixed total;
    uint64_t calls;
} hl_stated_figures;

/* The view borrows from its profile. */
typedef struct {
    const hl_profile *profile; /* Null if no function refers to one. */
    HL_VEC(hl_view_entry) functions;
    HL_VEC(hl_str) own_names; /* Those that the profile spells otherwise. */
    hl_ids function_lengths;  /* In a view by line: of each name without its place. */
    hl_arena names;
    hl_tree tree; /* Its frames are functions. It may have stacks that no row reaches. */
    bool borrows_tree, borrows_rows;
    HL_VEC(hl_view_row) rows; /* One for each stack. */
    /* For each row of the profile, the view's or HL_NONE; only if hl_view_row_of applies and
     * the rows are not borrowed. */
    uint32_t *rows_by_source;

    /* For each function, if the profile has `calls` and those can answer for the options. A view by
     * line has no numbers of calls. */
    hl_stated_figures *stated;
    HL_VEC(hl_stated_call) calls; /* Those with a caller. That and the callee are functions here. */

    hl_str metric, unit;
    bool counts_spans;
    bool has_go;  /* The profile is of a Go program. */
    bool counted; /* Whether `samples` mean anything. */
    hl_fixed total, unfiltered_total;
    uint64_t samples;
    /* If weights can be below zero, the sum of the metric's values without their signs; else 0.
     * With `has_base`, as after `pprof -diff_base`, it is of the values below zero alone. */
    hl_fixed gross;
    bool has_base;
} hl_view;

/* What shares are of. As in pprof, that is not a net total, which can be close to 0. */
static inline hl_fixed hl_view_whole(const hl_view *view)
{
    return view->gross ? view->gross : view->total;
}

/* Whether the file's own figures answer for totals, callers, callees and numbers of calls. */
static inline bool hl_view_states_calls(const hl_view *view)
{
    return view->stated && !view->function_lengths.len;
}

/* Fails if the options ask for what the profile does not say. Building a view checks this. */
bool hl_view_check_options(const hl_profile *profile, const hl_view_options *options,
                           hl_error *err);

/* Tells the observer of other metrics, and of filters that match nothing. */
bool hl_view_build(const hl_profile *profile, const hl_view_options *options,
                   const hl_observer *observer, hl_view *out, hl_error *err);
void hl_view_free(hl_view *view);

/* The step of building a view that says what its weights are. `subtracted` may be HL_NONE. */
void hl_view_set_metric(hl_view *view, const hl_profile *profile, uint32_t metric_id,
                        uint32_t subtracted);

static inline hl_str hl_view_name(const hl_view *view, uint32_t function)
{
    const hl_view_entry *entry = &view->functions.at[function];
    return entry->has_own_name ? view->own_names.at[entry->name]
                               : hl_profile_text(view->profile, entry->name);
}

/* If the profile has sample times, or the metric is a heap's: the row that one of the profile's
 * rows went into, or HL_NONE. */
static inline uint32_t hl_view_row_of(const hl_view *view, uint32_t source_row)
{
    return view->borrows_rows ? source_row : view->rows_by_source[source_row];
}

hl_function hl_view_function(const hl_view *view, uint32_t function);

/* Appends a function without a module or a place. `name` must outlive the view. */
void hl_view_add_function(hl_view *view, hl_str name);

/* For each node of the tree, its weight with all that it calls. The caller frees it. */
hl_fixed *hl_view_totals(const hl_view *view);

/* For each node of the tree, its row or HL_NONE. The caller frees it. */
uint32_t *hl_view_rows_by_node(const hl_view *view);

/* The function called `name`, or else the only one whose name holds it. */
bool hl_view_find(const hl_view *view, const char *name, uint32_t *function, hl_error *err);

#endif
