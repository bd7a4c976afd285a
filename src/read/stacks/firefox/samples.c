/* What the processed and the raw format have in common: threads, times and CPU use. */
#include "read/stacks/firefox/reader.h"

#define NS_PER_MS 1000000

static const char *const member_keys[HL_FX_MEMBERS] = {
    "stringArray", "stackTable", "frameTable",    "funcTable",        "resourceTable",
    "sources",     "samples",    "name",          "processName",      "pid",
    "tid",         "markers",    "jsAllocations", "nativeAllocations"};

bool hl_fx_pick_members(hl_str object, hl_fx_members *out)
{
    return hl_json_pick(object, member_keys, HL_FX_MEMBERS, out->at);
}

size_t hl_fx_member_called(hl_str key)
{
    return HL_COUNT_WHILE(i, HL_FX_MEMBERS, !hl_str_eq(key, hl_str_of(member_keys[i])));
}

int64_t hl_fx_ns_of(hl_fixed ms)
{
    return (int64_t)HL_MIN(ms / (HL_FIXED_ONE / NS_PER_MS), INT64_MAX);
}

/* An id is a number, or a string such as "1234.1" once the system has used it again. */
int64_t hl_fx_id_of(hl_json_profile *file, hl_str value)
{
    hl_str text = hl_json_as_text(value, &file->scratch);
    text.len = HL_MIN(text.len, hl_str_find_byte(text, '.'));
    int64_t id = hl_json_integer(text);
    return id == HL_JSON_NO_INTEGER ? HL_NO_ID : id;
}

uint32_t hl_fx_labels_of(hl_json_profile *file, const hl_fx_members *thread)
{
    const hl_str *members = thread->at;
    /* Older versions of the format know a main thread only by this name. */
    bool is_main = hl_json_is(members[HL_FX_NAME], "GeckoMain") && members[HL_FX_PROCESS_NAME].len;
    hl_labels labels = {.input = file->input};
    labels.pid = hl_fx_id_of(file, members[HL_FX_PID]);
    labels.tid = hl_fx_id_of(file, members[HL_FX_TID]);
    labels.thread =
        hl_json_profile_string(file, members[is_main ? HL_FX_PROCESS_NAME : HL_FX_NAME]);
    return hl_profile_labels(file->profile, labels);
}

hl_fx_cpu_unit hl_fx_read_meta(hl_json_profile *file, hl_str meta)
{
    hl_fixed started_ms;
    if (hl_parse_signed_fixed(hl_json_member(meta, "startTime"), &started_ms) && started_ms > 0)
        file->profile->started_ns = hl_fx_ns_of(started_ms);
    hl_str unit = hl_json_as_text(
        hl_json_member(hl_json_member(meta, "sampleUnits"), "threadCPUDelta"), &file->scratch);
    return (hl_fx_cpu_unit){hl_str_eq(unit, HL_S("µs")) ? 1000 : hl_str_eq(unit, HL_S("ns")),
                            hl_str_eq(unit, HL_S("variable CPU cycles"))};
}

bool hl_fx_add(const hl_json_profile *file, hl_row row, int64_t ns, hl_error *err)
{
    return ns < 0 ? hl_profile_add(file->profile, row, err)
                  : hl_add_activity(file->request, file->profile, row, ns, err);
}

bool hl_fx_add_cpu(const hl_json_profile *file, hl_row row, int64_t ns, hl_fixed used,
                   hl_fx_cpu_unit unit, hl_error *err)
{
    hl_profile *profile = file->profile;
    row.weight = used * (unit.is_cycles ? 1 : unit.ns);
    if (row.weight <= 0)
        return true;
    row.metric = unit.is_cycles ? hl_profile_metric(profile, HL_S("cycles"), HL_S("count"), true)
                                : hl_profile_metric(profile, HL_S("cpu"), HL_S("ns"), true);
    return hl_fx_add(file, row, ns, err);
}
