/* The history of live memory that `hotlap record --heap` adds to a pprof file. */
#include "read/stacks/pprof/reader.h"

void hl_pprof_read_heap(hl_pprof_reader *reader, hl_str words)
{
    hl_heap_history *history = &reader->profile->heap;
    hl_heap_history_free(history);
    uint64_t peak;
    bool ok = !reader->joins_others && hl_parse_u64(hl_str_take_word(&words), &peak) &&
              hl_parse_u64(hl_str_take_word(&words), &history->peak_resident_bytes);
    for (uint64_t previous = 0; ok && words.len;) {
        uint64_t ns;
        uint64_t resident;
        ok = hl_parse_u64(hl_str_take_word(&words), &ns) && ns >= previous && ns <= INT64_MAX &&
             hl_parse_u64(hl_str_take_word(&words), &resident);
        if (!ok)
            break;
        HL_PUSH(history->moments, (hl_heap_moment){(int64_t)ns, resident});
        previous = ns;
    }
    if (ok && peak < history->moments.len)
        history->peak = (uint32_t)peak;
    else
        hl_heap_history_free(history);
}

bool hl_pprof_add_heap_changes(hl_pprof_reader *reader, hl_str sample, hl_row row)
{
    hl_proto fields = hl_proto_over(sample);
    hl_proto_field field;
    if (!hl_proto_find(&fields, HL_PP_SAMPLE_HEAP, &field))
        return true;
    hl_proto numbers = hl_proto_over(field.bytes);
    uint64_t type;
    if (!hl_proto_varint(&numbers, &type) || type >= reader->columns.len ||
        reader->columns.at[type].only_counts)
        return hl_pprof_fail(reader, field.bytes, "a sample has live memory for no sample type");
    row.metric = reader->columns.at[type].metric;
    hl_heap_history *history = &reader->profile->heap;
    uint32_t id = hl_profile_row(reader->profile, row);
    while (numbers.at != numbers.end) {
        uint64_t moment;
        uint64_t zigzag;
        if (!hl_proto_varint(&numbers, &moment) || !hl_proto_varint(&numbers, &zigzag) ||
            moment >= history->moments.len)
            return hl_pprof_fail(reader, field.bytes,
                                 "a sample's live memory is cut short, or is of no moment");
        int64_t bytes = (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
        HL_PUSH(history->changes, (hl_heap_change){id, (uint32_t)moment, bytes});
    }
    return true;
}
