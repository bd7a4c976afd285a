#include "pgo/parts.h"

#include "base/hash.h"
#include "io/files.h"
#include "io/json_value.h"
#include "io/json_writer.h"
#include "pgo/counts_formats.h"

enum { VERSION = 1 };

#define SEVERAL (HL_NONE - 1)

static void mark_owner(uint32_t *owner, uint32_t index)
{
    *owner = *owner == HL_NONE || *owner == index ? index : SEVERAL;
}

static uint32_t place_in_sum(hl_counts_sum *sum, const hl_counted_function *function,
                             uint32_t index)
{
    hl_counts *counts = &sum->counts;
    hl_digest name = hl_digest_of(function->name);
    hl_digest shape = hl_counted_function_shape(function);
    uint32_t id = hl_map_intern(&sum->functions, shape.low, shape.high, counts->functions.len);
    if (id < counts->functions.len)
        return id;
    hl_counts_begin_function(counts, hl_str_copy(&counts->arena, function->name), function->hash);
    HL_LAST(counts->functions).is_context_sensitive = function->is_context_sensitive;
    HL_PUSH(sum->function_owners, HL_NONE);
    for (size_t k = 0; k < function->count; k++) {
        hl_counts_add_counter(counts, 0);
        HL_PUSH(sum->counter_owners, HL_NONE);
    }
    /* Each program has a main of its own, so that name says nothing of builds. */
    uint32_t first =
        hl_map_intern(&sum->names, name.low, name.high + function->is_context_sensitive, index);
    if (first != index && !hl_str_eq(function->name, HL_S("main")) && sum->reshaped++ == 0)
        sum->first_reshaped = HL_LAST(counts->functions).name;
    return id;
}

void hl_counts_sum_add(hl_counts_sum *sum, const hl_counts *part, uint32_t index)
{
    if (index == 0)
        sum->counts.header = part->header;
    bool in_context = hl_counts_are_all_in_context(part);
    HL_EACH (const hl_counted_function, function, part->functions) {
        uint32_t id = place_in_sum(sum, function, index);
        hl_counted_function *whole = &sum->counts.functions.at[id];
        bool is_shown = function->is_context_sensitive == in_context;
        if (function->total && is_shown)
            mark_owner(&sum->function_owners.at[id], index);
        for (size_t k = 0; k < function->count; k++) {
            uint64_t *counter = &sum->counts.counters.at[whole->first + k];
            uint64_t value = HL_MIN(part->counters.at[function->first + k], UINT64_MAX - *counter);
            *counter += value;
            whole->total += value;
            if (value && is_shown)
                mark_owner(&sum->counter_owners.at[whole->first + k], index);
        }
    }
}

void hl_counts_sum_attribute(const hl_counts_sum *sum, hl_contribution *parts)
{
    for (size_t i = 0; i < sum->function_owners.len; i++)
        if (sum->function_owners.at[i] < SEVERAL)
            parts[sum->function_owners.at[i]].own_functions++;
    for (size_t i = 0; i < sum->counter_owners.len; i++)
        if (sum->counter_owners.at[i] < SEVERAL)
            parts[sum->counter_owners.at[i]].own_counters++;
}

void hl_counts_sum_free(hl_counts_sum *sum)
{
    hl_counts_free(&sum->counts);
    hl_map_free(&sum->functions);
    hl_map_free(&sum->names);
    free(sum->function_owners.at);
    free(sum->counter_owners.at);
}

const char *hl_parts_path(hl_arena *arena, const char *path)
{
    return hl_cstr_printf(arena, "%s.workloads.json", hl_path_absolute(arena, path));
}

static void put_summary(hl_json_writer *json, const hl_counts_summary *summary)
{
    hl_json_put_count(json, "functions", summary->functions);
    hl_json_put_count(json, "reached", summary->reached);
    hl_json_put_fixed(json, "total", summary->total * HL_FIXED_ONE);
}

bool hl_parts_save(const char *path, const hl_counts_summary *whole, const hl_contributions *parts,
                   hl_error *err)
{
    HL_AUTO(hl_buf) text = {0};
    hl_json_writer json = {&text, HL_JSON_SPACED};
    hl_json_open(&json, NULL, '{');
    hl_json_put_int(&json, "hotlap_pgo_workloads", VERSION);
    put_summary(&json, whole);
    hl_json_open(&json, "workloads", '[');
    HL_EACH (const hl_contribution, part, *parts) {
        hl_json_new_line(&json, 2);
        hl_json_open(&json, NULL, '{');
        hl_json_put_text(&json, "name", hl_str_of(part->name));
        hl_json_put_count(&json, "weight", part->weight);
        put_summary(&json, &part->summary);
        hl_json_put_count(&json, "own_functions", part->own_functions);
        hl_json_put_count(&json, "own_counters", part->own_counters);
        hl_json_close(&json, '}');
    }
    hl_json_close_on_new_line(&json, 0, ']');
    hl_json_end(&json, '}');
    return hl_write_file(path, hl_buf_str(&text), err);
}

static uint64_t number_in(hl_str object, const char *key, bool *ok)
{
    uint64_t number = 0;
    *ok &= hl_parse_u64(hl_json_member(object, key), &number);
    return number;
}

static hl_counts_summary summary_in(hl_str object, bool *ok)
{
    return (hl_counts_summary){number_in(object, "functions", ok), number_in(object, "reached", ok),
                               .total = number_in(object, "total", ok)};
}

static bool parse_record(hl_str text, const hl_counts_summary *whole, hl_arena *arena,
                         hl_contributions *out, hl_error *err)
{
    bool ok = true;
    if (number_in(text, "hotlap_pgo_workloads", &ok) > VERSION)
        return hl_fail(err, HL_ERR_INPUT, "it is from a newer hotlap");
    hl_counts_summary recorded = summary_in(text, &ok);
    HL_AUTO(hl_buf) scratch = {0};
    hl_json_walk at = hl_json_walk_of(hl_json_member(text, "workloads"));
    while (hl_json_walk_next(&at)) {
        hl_contribution part = {
            .name =
                hl_str_copy(arena, hl_json_as_text(hl_json_member(at.value, "name"), &scratch)).ptr,
            .weight = (uint32_t)number_in(at.value, "weight", &ok),
            .summary = summary_in(at.value, &ok),
            .own_functions = number_in(at.value, "own_functions", &ok),
            .own_counters = number_in(at.value, "own_counters", &ok),
        };
        HL_PUSH(*out, part);
    }
    if (!ok || !at.closed)
        return hl_fail(err, HL_ERR_INPUT, "it is damaged");
    return (recorded.total == whole->total && recorded.functions == whole->functions) ||
           hl_fail(err, HL_ERR_INPUT, "it describes another profile");
}

bool hl_parts_load(const char *path, const hl_counts_summary *whole, hl_arena *arena,
                   hl_contributions *out, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    if (!hl_map_file(path, &bytes, err))
        return false;
    bool ok = parse_record(hl_str_copy(arena, bytes), whole, arena, out, err);
    if (!ok)
        out->len = 0;
    return ok || hl_fail_within(err, "%s", path);
}
