#include "analyze/profile/health.h"

#include "model/profile/heap_metrics.h"
#include <math.h>

/* A fault in less of the profile than this changes no conclusion. */
#define WORTH_SAYING 0.05

/* With fewer, a share of one half is uncertain by more than five points. */
enum { ENOUGH_SAMPLES = 385 };

typedef struct {
    hl_arena *arena;
    const hl_capture *capture;
    const hl_view *view;
    hl_traits traits;
    hl_doubts found;
} checker;

/* What a stack holds, gathered from its root down. */
typedef struct {
    uint32_t depth, user_depth; /* Without inlined frames. */
    bool marked_broken, has_wild_frame, has_entry;
} stack_facts;

static void report(checker *check, const char *kind, double share, hl_str problem, const char *cure)
{
    hl_doubts_add(&check->found, (hl_doubt){hl_str_of(kind), share, problem, hl_str_of(cure)});
}

/* Whether threads start at a function of this name, so that a stack that has it is whole. */
static bool is_entry_point(hl_str name)
{
    static const char *const whole[] = {
        "main",  "_start", "_dl_start",    "start_thread",
        "clone", "clone3", "thread_start", "[Python start-up and exit]"};
    static const char *const prefixes[] = {
        "__libc_start",        "__clone",        "__GI___clone",
        "_dl_start_",          "runtime.goexit", "runtime.mstart",
        "runtime.systemstack", "runtime.mcall",  "runtime.morestack"};
    for (size_t i = 0; i < HL_COUNT(whole); i++)
        if (hl_str_eq(name, hl_str_of(whole[i])))
            return true;
    return HL_ANY(i, HL_COUNT(prefixes), hl_str_starts(name, hl_str_of(prefixes[i])));
}

static stack_facts *gather_facts(const hl_view *view)
{
    HL_AUTOFREE stack_facts *alone =
        HL_NEW(stack_facts, view->functions.len); /* Of each function. */
    for (uint32_t id = 0; id < view->functions.len; id++) {
        hl_str name = hl_view_name(view, id);
        uint32_t flags = view->functions.at[id].flags;
        alone[id] = (stack_facts){
            .depth = !(flags & HL_FRAME_INLINED),
            .user_depth = !(flags & (HL_FRAME_KERNEL | HL_FRAME_INLINED)),
            .marked_broken = (flags & HL_FRAME_BROKEN) != 0,
            /* An address in no module comes of following a register that is no frame pointer. */
            .has_wild_frame = hl_str_eq(name, HL_S("[unknown]")),
            .has_entry = is_entry_point(name) || hl_str_eq(name, HL_S(HL_EARLIER_WAIT)) ||
                         hl_str_eq(name, HL_S(HL_UNSEEN_WAIT))};
    }
    stack_facts *facts = HL_NEW(stack_facts, view->tree.nodes.len);
    for (size_t i = 1; i < view->tree.nodes.len; i++) {
        stack_facts outer = facts[view->tree.nodes.at[i].parent];
        stack_facts own = alone[view->tree.nodes.at[i].frame];
        facts[i] = (stack_facts){outer.depth + own.depth, outer.user_depth + own.user_depth,
                                 outer.marked_broken || own.marked_broken,
                                 outer.has_wild_frame || own.has_wild_frame,
                                 outer.has_entry || own.has_entry};
    }
    return facts;
}

static void check_stacks(checker *check)
{
    const hl_view *view = check->view;
    const hl_traits *traits = &check->traits;
    bool from_kernel = traits->kernel_walks_stacks && check->capture->profile->rooted_at_threads;
    uint32_t limit = traits->depth_limit.depth;
    stack_facts *facts = gather_facts(view);
    hl_fixed marked = 0;
    hl_fixed short_of_entry = 0;
    hl_fixed flat = 0;
    hl_fixed at_limit = 0;
    for (size_t i = 0; i < view->rows.len; i++) {
        const stack_facts *stack = &facts[view->rows.at[i].stack];
        hl_fixed weight = view->rows.at[i].weight;
        bool stops_early =
            stack->has_wild_frame || stack->depth == 0 || (from_kernel && stack->user_depth == 1);
        if (stack->depth <= 1)
            flat += weight;
        if (stack->marked_broken)
            marked += weight;
        else if (limit && stack->depth >= limit && !stack->has_entry)
            at_limit += weight;
        else if (stops_early && !stack->has_entry)
            short_of_entry += weight;
    }
    free(facts);

    if (flat == view->total && traits->no_stacks_cure) {
        report(check, "no_stacks", 1,
               HL_S("The samples have no call stacks, so totals equal self."),
               traits->no_stacks_cure);
        return;
    }
    /* The recorder knows the cause, where this can only guess. */
    const hl_doubts *known = &check->capture->doubts;
    bool is_explained =
        hl_doubts_find(known, HL_BROKEN_STACKS) || hl_doubts_find(known, HL_TRUNCATED_STACKS);
    double share = hl_fixed_share(marked + short_of_entry, view->total);
    if (marked || (share >= WORTH_SAYING && !is_explained))
        report(
            check, HL_BROKEN_STACKS, share,
            hl_str_printf(
                check->arena,
                "%.1f%% of the profile is in broken stacks%s, so callers' totals may be too low.",
                100 * share,
                marked ? " ([Broken backtraces])" : ", which stop short of a thread's start"),
            traits->broken_stacks_cure ? traits->broken_stacks_cure
                                       : HL_BROKEN_STACKS_CURE "`hotlap record --unwind auto`.");
    share = hl_fixed_share(at_limit, view->total);
    if (share >= WORTH_SAYING)
        report(check, HL_TRUNCATED_STACKS, share,
               hl_str_printf(check->arena, "%.1f%% of the profile is in stacks cut off at %s.",
                             100 * share, traits->depth_limit.name),
               traits->depth_limit.cure);
}

static const char *cure_for_unknown(const checker *check, const hl_function *function)
{
    const hl_doubts *known = &check->capture->doubts;
    hl_str subject =
        function->flags & HL_FRAME_KERNEL ? HL_S("the kernel") : hl_str_basename(function->module);
    for (size_t i = 0; subject.len && i < known->list.len; i++) {
        const hl_doubt *doubt = &known->list.at[i].doubt;
        if (hl_str_eq(doubt->kind, HL_S(HL_MISSING_SYMBOLS)) &&
            hl_str_contains(doubt->problem, subject))
            return doubt->cure.ptr;
    }
    if (function->flags & HL_FRAME_KERNEL)
        return "Record and print as root, or with `sysctl kernel.kptr_restrict=0 "
               "kernel.perf_event_paranoid=1`.";
    if ((function->flags & HL_FRAME_JIT) || function->module.len == 0)
        return "Keep the binaries where they ran; for a JIT, have it write a perf "
               "map: " HL_JIT_MAP_FLAGS ".";
    return "Use an unstripped build, or install the module's debug symbols.";
}

static void check_symbols(checker *check)
{
    const hl_view *view = check->view;
    HL_AUTO(hl_strings) modules = {0};
    HL_AUTOFREE hl_fixed *by_module = HL_NEW(hl_fixed, view->functions.len + 1);
    hl_fixed unknown = 0;
    uint32_t worst_module = 0;
    hl_function worst = {0};
    HL_EACH (const hl_view_row, row, view->rows) {
        if (row->stack == HL_ROOT)
            continue;
        hl_function leaf = hl_view_function(view, view->tree.nodes.at[row->stack].frame);
        if (!(leaf.flags & HL_FRAME_UNKNOWN))
            continue;
        uint32_t module = hl_strings_intern(&modules, hl_str_basename(leaf.module));
        unknown += row->weight;
        by_module[module] += row->weight;
        if (!worst.flags || by_module[module] > by_module[worst_module]) {
            worst = leaf;
            worst_module = module;
        }
    }
    double share = hl_fixed_share(unknown, view->total);
    if (worst.flags && share >= WORTH_SAYING)
        report(check, "unknown_symbols", share,
               hl_str_printf(check->arena, "%.1f%% of the profile is in code with no symbol%s%s.",
                             100 * share, worst_module ? ", most of all in " : "",
                             hl_strings_get(&modules, worst_module).ptr),
               cure_for_unknown(check, &worst));
}

static void check_counts(checker *check)
{
    const hl_view *view = check->view;
    /* Folded weights are usually samples. If they are anything larger, they pass anyway. */
    double samples = view->counted ? (double)view->samples : hl_fixed_to_double(view->total);
    /* `record` times every wait, so chance plays no part. */
    bool is_exact =
        hl_str_eq(view->metric, HL_S("off-cpu")) || hl_str_eq(view->metric, HL_S("preempted"));
    if (samples < ENOUGH_SAMPLES && !is_exact && (view->counted || view->total % HL_FIXED_ONE == 0))
        report(check, "few_samples", NAN,
               hl_str_printf(check->arena,
                             "%s %.0f sample%s, a share can be off by %.0f points by chance alone.",
                             view->counted ? "With only" : "If the weights count just", samples,
                             samples == 1 ? "" : "s", ceil(100 * 1.96 * 0.5 / sqrt(samples))),
               "Record for longer, or at a higher rate.");
}

hl_doubts hl_check_health(const hl_capture *capture, const hl_view *view)
{
    HL_AUTO(hl_arena) arena = {0};
    checker check = {&arena, capture, view, hl_capture_traits(capture)};
    if (view->total && !view->gross) {
        check_symbols(&check);
        check_stacks(&check);
    }
    /* A heap's summary gives the error of each figure. */
    if (view->total && !view->gross &&
        hl_heap_figure_of(view->metric, view->unit) == HL_HEAP_FIGURES)
        check_counts(&check);
    return check.found;
}
