/* The keys are those of MMTk's visualize.py, misspellings included: people have queries on them. */
#include "read/traces/mmtk/rules.h"

#include <inttypes.h>
#include <stdio.h>

static void gen_full_heap(hl_mmtk_draft *draft, const uint64_t *a)
{
    hl_draft_bool(draft, "full_heap", a[0]);
}

static void immix_defrag(hl_mmtk_draft *draft, const uint64_t *a)
{
    hl_draft_bool(draft, "immix_is_defrag_gc", a[0]);
}

static void immix_defrag_with_reasons(hl_mmtk_draft *draft, const uint64_t *a)
{
    static const char *const bits[] = {
        "defrag_enabled",           "emergency_collection", "collect_whole_heap", "user_triggered",
        "exhausted_reusable_space", "full_heap_system_gc",  "stress_defrag",
    };
    immix_defrag(draft, a);
    hl_draft_number(draft, "collection_attempts", a[1]);
    hl_draft_number(draft, "decision_word", a[2]);
    hl_draft_open_object(draft, "desicion_details");
    for (size_t i = 0; i < HL_COUNT(bits); i++)
        hl_draft_bool(draft, bits[i], a[2] >> i & 1);
    hl_draft_close_object(draft);
}

static void concurrent_pause(hl_mmtk_draft *draft, const uint64_t *a)
{
    static const char *const pauses[] = {"FULL", "INITIAL_MARK", "FINAL_MARK"};
    char unknown[32];
    snprintf(unknown, sizeof unknown, "(Unknown:%" PRIu64 ")", a[0]);
    hl_draft_text(draft, "pause", a[0] - 1 < HL_COUNT(pauses) ? pauses[a[0] - 1] : unknown);
}

static void roots(hl_mmtk_draft *draft, const uint64_t *a)
{
    static const char *const kinds[] = {"normal_roots", "pinning_roots", "tpinning_roots"};
    hl_draft_open_item(draft, hl_draft_key(draft, "roots"));
    hl_draft_text(draft, "kind", kinds[a[0]]);
    hl_draft_number(draft, a[0] ? "num_nodes" : "num_slots", a[1]);
    hl_draft_close_item(draft);
}

static void put_scan(hl_mmtk_draft *draft, const char *key, const uint64_t *a)
{
    hl_draft_open_object(draft, key);
    hl_draft_number(draft, "total_scanned", a[0]);
    hl_draft_number(draft, "scan_for_slots", (hl_mmtk_number)a[0] - a[1]);
    hl_draft_number(draft, "scan_and_trace", a[1]);
    hl_draft_close_object(draft);
}

static void scan_objects(hl_mmtk_draft *draft, const uint64_t *a)
{
    put_scan(draft, "scan_objects", a);
}

static void process_nodes(hl_mmtk_draft *draft, const uint64_t *a)
{
    put_scan(draft, "process_nodes", a);
}

static void concurrent_trace_iterations(hl_mmtk_draft *draft, const uint64_t *a)
{
    hl_draft_open_object(draft, "scan_objects");
    hl_draft_number(draft, "objects", a[0]);
    hl_draft_number(draft, "next_objects", a[1]);
    hl_draft_number(draft, "total_objects", (hl_mmtk_number)a[0] + a[1]);
    hl_draft_number(draft, "iterations", a[2]);
    hl_draft_close_object(draft);
}

static void put_change(hl_mmtk_draft *draft, const char *key, uint64_t begin, uint64_t end)
{
    hl_draft_open_object(draft, key);
    hl_draft_number(draft, "begin", begin);
    hl_draft_number(draft, "end", end);
    hl_draft_number(draft, "diff", (hl_mmtk_number)end - begin);
    hl_draft_close_object(draft);
}

static void finalization(hl_mmtk_draft *draft, const uint64_t *a)
{
    put_change(draft, "num_candidates", a[0], a[1]);
    put_change(draft, "ready_for_finalize", a[2], a[3]);
}

static void reference_scanned(hl_mmtk_draft *draft, const uint64_t *a)
{
    static const char *const semantics[] = {"SOFT", "WEAK", "PHANTOM", "(Unknown)"};
    hl_draft_open_item(draft, hl_draft_key(draft, "reference_scanned"));
    hl_draft_text(draft, "semantics", semantics[HL_MIN(a[0], HL_COUNT(semantics) - 1)]);
    hl_draft_number(draft, "num_old", a[1]);
    hl_draft_number(draft, "num_new", a[2]);
    hl_draft_number(draft, "num_enqueued", a[3]);
    hl_draft_close_item(draft);
}

#define NAME(literal)                \
    {                                \
        literal, sizeof(literal) - 1 \
    }

/* The commonest first, and a name's longer form before its shorter. */
const hl_mmtk_rule hl_mmtk_rules[] = {
    [HL_MMTK_UNKNOWN_RULE] = {NAME(""), HL_MMTK_OTHER},
    {NAME("WORK"), HL_MMTK_PACKET, 1, .keys = {"type_id"}},
    {NAME("process_slots"), HL_MMTK_ON_PACKET, 2, .object = "process_slots",
     .keys = {"num_slots", "is_roots"}, .unmarked_only = true},
    {NAME("process_slots"), HL_MMTK_ON_PACKET, 1, .object = "process_slots", .keys = {"num_slots"}},
    {NAME("scan_objects"), HL_MMTK_ON_PACKET, 2, scan_objects},
    {NAME("process_nodes"), HL_MMTK_ON_PACKET, 2, process_nodes},
    {NAME("roots"), HL_MMTK_ON_PACKET, 2, roots, .kind_field = HL_MMTK_ROOT_KIND},
    {NAME("sweep_chunk"), HL_MMTK_ON_PACKET, 1, .keys = {"allocated_blocks"}},
    {NAME("sweep_chunk_ms"), HL_MMTK_ON_PACKET, 1, .keys = {"allocated_blocks"}},
    {NAME("sweep_chunk_immix"), HL_MMTK_ON_PACKET, 3,
     .keys = {"swept_blocks", "reused_blocks", "unreused_blocks"}},
    {NAME("process_root_nodes"), HL_MMTK_ON_PACKET, 2, .keys = {"num_roots", "num_enqueued_nodes"}},
    {NAME("concurrent_trace_objects"), HL_MMTK_ON_PACKET, 3, concurrent_trace_iterations,
     .unmarked_only = true},
    {NAME("concurrent_trace_objects"), HL_MMTK_ON_PACKET, 2, .object = "concurrent_trace_objects",
     .keys = {"initial", "queued"}},
    {NAME("finalization"), HL_MMTK_ON_PACKET, 4, finalization},
    {NAME("reference_scanned"), HL_MMTK_ON_PACKET, 4, reference_scanned,
     .kind_field = HL_MMTK_SEMANTICS_KIND},
    {NAME("reference_retained"), HL_MMTK_ON_PACKET, 3,
     .keys = {"num_refs", "num_live", "num_retained"}},
    {NAME("BUCKET_OPEN"), HL_MMTK_STAGE, 1, .keys = {"stage"}},
    {NAME("GC"), HL_MMTK_GC},
    {NAME("gc_requested"), HL_MMTK_REQUEST},
    {NAME("gcrequester_request"), HL_MMTK_REQUEST},
    {NAME("gen_full_heap"), HL_MMTK_ON_GC, 1, gen_full_heap},
    {NAME("immix_defrag"), HL_MMTK_ON_GC, 3, immix_defrag_with_reasons},
    {NAME("immix_defrag"), HL_MMTK_ON_GC, 1, immix_defrag, .unmarked_only = true},
    {NAME("concurrent_pause_determined"), HL_MMTK_ON_GC, 1, concurrent_pause},
};

void hl_mmtk_apply_rule(const hl_mmtk_rule *rule, const uint64_t *fields, hl_mmtk_draft *draft)
{
    if (rule->describe)
        rule->describe(draft, fields);
    if (rule->object)
        hl_draft_open_object(draft, rule->object);
    for (size_t i = 0; i < rule->fields && rule->keys[i]; i++)
        hl_draft_number(draft, rule->keys[i], fields[i]);
    if (rule->object)
        hl_draft_close_object(draft);
}

/* Calling memcmp for each record would cost more than the rest of the search. */
static inline bool is_named(const hl_mmtk_rule *rule, hl_str name)
{
    if (name.len != rule->name.len)
        return false;
    if (name.len <= 8)
        return hl_load_short(name) == hl_load_short(rule->name);
    for (size_t at = 0; at < name.len; at += 8)
        if (hl_load_padded(name, at) != hl_load_padded(rule->name, at))
            return false;
    return true;
}

uint8_t hl_mmtk_find_rule(hl_str name, bool is_meta, size_t field_count, bool marked)
{
    uint8_t found = HL_MMTK_UNKNOWN_RULE;
    for (size_t i = HL_MMTK_UNKNOWN_RULE + 1; i < HL_COUNT(hl_mmtk_rules); i++) {
        const hl_mmtk_rule *rule = &hl_mmtk_rules[i];
        if (!is_named(rule, name) || is_meta != (rule->role >= HL_MMTK_ON_GC) ||
            (marked && rule->unmarked_only))
            continue;
        found = (uint8_t)i;
        if (field_count >= rule->fields)
            break;
    }
    return found;
}
