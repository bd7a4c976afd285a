#include "measure/record/heap/finish.h"

#include <math.h>

#include "model/doubts.h"
#include "model/profile/tags.h"
#include "read/stacks/perf/naming.h"

static hl_str name_of(const hl_profile *profile, uint32_t stack)
{
    return hl_profile_text(profile, profile->frames.at[profile->tree.nodes.at[stack].frame].name);
}

/* Every allocation of C++ or Rust ends in these, so the stack is cut at their caller. Rust's have
 * prefixes that vary with its version. */
static uint32_t without_allocators(const hl_profile *profile, uint32_t stack)
{
    enum { DEEPEST = 8 }; /* Each may have others inlined into it. */
    uint32_t kept = stack;
    for (int i = 0; i < DEEPEST && stack != HL_ROOT; i++) {
        hl_str name = name_of(profile, stack);
        stack = profile->tree.nodes.at[stack].parent;
        if (stack != HL_ROOT &&
            (hl_str_starts_in(name, "_Znwm _Znam") ||
             hl_str_contains_any(name, "__rdl_alloc __rdl_realloc __rust_alloc __rust_realloc")))
            kept = stack;
    }
    return kept;
}

static uint32_t with_allocator(hl_profile *profile, uint32_t id, hl_heap_event_kind allocator)
{
    static const char *const names[] = {[HL_HEAP_BY_MALLOC] = "malloc",
                                        [HL_HEAP_BY_PYMALLOC] = "pymalloc",
                                        [HL_HEAP_BY_MMAP] = "mmap"};
    hl_labels labels = profile->labels.at[id];
    hl_tag tags[2] = {{HL_S("allocator"), hl_str_of(names[allocator])}};
    hl_str run = hl_profile_text(profile, labels.tags);
    hl_buf packed = {0};
    hl_tags_pack(tags, 1 + hl_tags_take(&run, &tags[1]), &packed);
    labels.tags = hl_profile_string(profile, hl_buf_str(&packed));
    hl_buf_free(&packed);
    return hl_profile_labels(profile, labels);
}

/* The metric of figure N is N, and that of its variance HL_HEAP_RECORDED + N. */
static void add_metrics(hl_profile *profile, bool is_exact)
{
    hl_arena names = {0};
    for (hl_heap_figure i = 0; i < HL_HEAP_RECORDED; i++)
        hl_profile_metric(profile, hl_str_of(hl_heap_figure_name(i)),
                          hl_heap_figure_is_size(i) ? HL_S("bytes") : HL_S("count"),
                          i == HL_HEAP_ALLOCATED);
    for (hl_heap_figure i = 0; !is_exact && i < HL_HEAP_RECORDED; i++)
        hl_profile_metric(profile,
                          hl_str_printf(&names, "%s" HL_VARIANCE_SUFFIX, hl_heap_figure_name(i)),
                          hl_heap_figure_is_size(i) ? HL_S("squared_bytes") : HL_S("count"), false);
    hl_arena_free(&names);
}

/* `row` has the account's stack and labels. */
static bool add_account(hl_profile *profile, const hl_heap_account *account, hl_row row,
                        hl_error *err)
{
    const double largest = 1e18; /* pprof's values have 63 bits. */
    for (row.metric = 0; row.metric < profile->metrics.len; row.metric++) {
        double value = row.metric < HL_HEAP_RECORDED
                           ? account->sums[row.metric]
                           : account->variances[row.metric - HL_HEAP_RECORDED];
        row.weight = (hl_fixed)llround(fmin(value, largest)) * HL_FIXED_ONE;
        row.samples = row.metric == HL_HEAP_ALLOCATED ? account->samples : 0;
        if ((row.weight > 0 || row.samples) && !hl_profile_add(profile, row, err))
            return false;
    }
    return true;
}

static bool fill_profile(hl_heap_ledger *ledger, hl_error *err)
{
    hl_perf_replay *replay = ledger->replay;
    hl_profile *profile = replay->profile;
    uint32_t *named =
        hl_perf_name_stacks(&replay->code, hl_perf_rows_settle(&replay->rows), profile);
    uint32_t *rows = HL_NEW(uint32_t, ledger->accounts.len);
    add_metrics(profile, ledger->intervals == 0);
    bool ok = true;
    for (size_t i = 0; ok && i < ledger->accounts.len; i++) {
        const hl_heap_account *account = &ledger->accounts.at[i];
        hl_row row = {.stack = without_allocators(profile, named[account->stack]),
                      .labels = with_allocator(profile, account->labels, account->allocator)};
        ok = add_account(profile, account, row, err);
        rows[i] = hl_profile_row(profile, row);
    }
    profile->heap = ledger->history;
    ledger->history = (hl_heap_history){0};
    size_t kept = 0;
    for (size_t i = 0; i < profile->heap.changes.len; i++) {
        hl_heap_change change = profile->heap.changes.at[i];
        change.row = rows[change.row];
        profile->heap.changes.at[kept] = change;
        kept += change.bytes != 0;
    }
    profile->heap.changes.len = kept;
    /* The interval that the average sampled byte met. As in Go's profiles, a period of 1 says that
     * everything was counted. */
    const hl_heap_series *series = &ledger->series;
    double interval = series->weights > 0 ? series->intervals / series->weights
                                          : ledger->intervals / (double)HL_MAX(replay->samples, 1);
    profile->period = (hl_period){.type = hl_profile_string(profile, HL_S("space")),
                                  .length = interval > 0 ? HL_MAX(llround(interval), 2) : 1};
    profile->period.unit = hl_profile_string(profile, HL_S("bytes"));
    profile->rooted_at_threads = true;
    free(rows);
    free(named);
    return ok;
}

static bool has_module(const hl_perf_code *code, const char *names)
{
    for (size_t i = 0; i < code->modules.len; i++)
        if (hl_str_is_in(
                hl_str_before(hl_str_basename(hl_str_of(code->modules.at[i].path)), HL_S(".so")),
                names))
            return true;
    return false;
}

/* As a Rust program has with jemalloc or mimalloc as its global allocator. */
static bool has_linked_allocator(const hl_profile *profile)
{
    for (size_t i = 0; i < profile->frames.len; i++)
        if (hl_str_starts_in(hl_profile_text(profile, profile->frames.at[i].name),
                             "_rjem_ _mi_os_ _mi_prim_ mi_os_prim_"))
            return true;
    return false;
}

typedef struct {
    hl_doubts found;
    hl_arena texts;
} blind_spots;

static void add_spot(blind_spots *spots, bool applies, hl_str problem, const char *cure)
{
    if (applies)
        hl_doubts_add(&spots->found,
                      (hl_doubt){HL_S(HL_UNSEEN_HEAP), NAN, problem, hl_str_of(cure)});
}

static void find_blind_spots(const hl_heap_ledger *ledger, hl_str missed, blind_spots *spots)
{
    const hl_profile *profile = ledger->replay->profile;
    const hl_perf_code *code = &ledger->replay->code;
    const char *program = hl_profile_text(profile, ledger->unseen_in).ptr;
    bool is_free_threaded = ledger->unseen & 1U << HL_HEAP_HAS_FREE_THREADED_PYTHON;
    add_spot(spots, has_module(code, "libjvm"),
             HL_S("the JVM's objects are not in this profile, only its native memory"),
             "run java with -XX:StartFlightRecording=settings=profile,filename=app.jfr, and then "
             "`hotlap app.jfr --metric alloc`");
    add_spot(spots, has_module(code, "node nodejs libnode"),
             HL_S("JavaScript's objects are not in this profile, only Node's native memory"),
             "run `node --heap-prof`, and give hotlap the file that it writes");
    add_spot(spots, ledger->unseen & 1U << HL_HEAP_HAS_GO,
             HL_S("Go's objects are not in this profile, only its runtime's mappings and what C "
                  "code allocates"),
             HL_GO_HEAP_CURE);
    add_spot(spots, is_free_threaded,
             HL_S("Python's objects are not in this profile, since a build without the GIL keeps "
                  "them in mimalloc"),
             "record with a Python that has the GIL");
    add_spot(spots,
             (ledger->unseen & 1U << HL_HEAP_HAS_OWN_MALLOC) ||
                 (has_linked_allocator(profile) && !is_free_threaded),
             hl_str_printf(&spots->texts,
                           "%s has an allocator of its own built in, so only the mappings that it "
                           "makes are in this profile",
                           program[0] ? program : "the program"),
             "build it with the system's malloc, or use that allocator's own profiler");
    add_spot(spots, missed.len,
             hl_str_printf(&spots->texts, "%.*s, so this profile misses what it did with memory",
                           HL_STR_ARG(missed)),
             hl_str_contains(missed, HL_S("statically"))
                 ? "link it dynamically, or for Go " HL_GO_HEAP_CURE
                 : "record it by itself, without that restriction");
}

/* For whatever else takes memory unseen. Small programs are mostly code, which is no fault. */
static void check_resident_size(const hl_profile *profile, size_t runs, blind_spots *spots)
{
    const double least_gap = 100e6;
    double resident = (double)profile->heap.peak_resident_bytes;
    double peak = hl_fixed_to_double(profile->metrics.at[HL_HEAP_AT_PEAK].total) / (double)runs;
    add_spot(spots, !spots->found.list.len && resident - peak > least_gap && peak < resident / 4,
             HL_S("most of the resident memory did not come from malloc or from a writable "
                  "anonymous mapping"),
             "look for static arrays, mapped files, sbrk, or a runtime that reserves memory and "
             "then calls mprotect; `pmap -x PID` lists them");
}

bool hl_heap_finish(hl_heap_ledger *ledger, hl_str missed, const hl_observer *observer,
                    hl_error *err)
{
    const hl_profile *profile = ledger->replay->profile;
    if (!fill_profile(ledger, err))
        return false;
    blind_spots spots = {0};
    find_blind_spots(ledger, missed, &spots);
    bool ok = ledger->accounts.len || !spots.found.list.len;
    if (!ok)
        hl_error_set(err, HL_ERR_INPUT, "no allocation could be seen: %s; %s",
                     spots.found.list.at->doubt.problem.ptr, spots.found.list.at->doubt.cure.ptr);
    check_resident_size(profile, HL_MAX(profile->runs.len, 1), &spots);
    for (size_t i = 0; ok && i < spots.found.list.len; i++)
        hl_notify_doubt(observer, HL_NOTICE_DOUBT, spots.found.list.at[i].doubt);
    hl_doubts_free(&spots.found);
    hl_arena_free(&spots.texts);
    return ok;
}
