/* LLVM's indexed profiles, and their text form. */
#include "io/cursor.h"
#include "pgo/counts_formats.h"

static hl_cursor cursor_at(hl_str bytes, uint64_t offset)
{
    hl_cursor at = {bytes};
    hl_cursor_items(&at, offset, 1);
    return at;
}

/* One record for each shape of control flow that the name has had. */
static bool parse_records(hl_str name, hl_str data, hl_counts *counts)
{
    uint32_t version = counts->header.version;
    hl_cursor at = {data};
    name = hl_str_copy(&counts->arena, name);
    while (at.rest.len) {
        hl_counts_begin_function(counts, name, hl_cursor_u64(&at));
        hl_str values = hl_cursor_items(&at, hl_cursor_u64(&at), 8);
        for (size_t i = 0; i < values.len; i += 8)
            hl_counts_add_counter(counts, hl_load_le64(values.ptr + i));
        if (version >= 11) /* The bitmap of coverage builds, with a word for each byte. */
            hl_cursor_items(&at, hl_cursor_u64(&at), 8);
        /* Value profiles, whose size counts itself. */
        hl_cursor_items(&at, hl_cursor_number(&at, 4) - 4, 1);
    }
    return !at.overrun;
}

/* Adds to `entries`, and to `size` the bytes that they take. */
static bool parse_bucket(hl_cursor at, hl_counts *counts, uint64_t *entries, uint64_t *size)
{
    size_t before = at.rest.len;
    for (uint64_t left = hl_cursor_number(&at, 2); left; left--, ++*entries) {
        hl_cursor_u64(&at); /* The name's digest. */
        uint64_t name_size = hl_cursor_u64(&at);
        uint64_t data_size = hl_cursor_u64(&at);
        hl_str name = hl_cursor_items(&at, name_size, 1);
        hl_str data = hl_cursor_items(&at, data_size, 1);
        if (at.overrun || !parse_records(name, data, counts))
            return false;
    }
    *size += before - at.rest.len;
    return !at.overrun;
}

/* After the offset of the functions' table, the header has those of the sections that follow it.
 * Two of them open with their size, and one always ends the file, so a cut shows. */
static bool has_whole_tail(hl_str bytes, uint32_t version)
{
    enum { BINARY_IDS = 48, TABLE_NAMES = 64 };
    hl_cursor ids = cursor_at(bytes, BINARY_IDS);
    hl_cursor names = cursor_at(bytes, TABLE_NAMES);
    ids = cursor_at(bytes, hl_cursor_u64(&ids));
    names = cursor_at(bytes, hl_cursor_u64(&names));
    hl_cursor_items(&ids, hl_cursor_u64(&ids), 1);
    hl_cursor_items(&names, hl_cursor_u64(&names), 1);
    return (version < 9 || !ids.overrun) && (version < 12 || !names.overrun);
}

/* The functions are in a hash table, whose list of buckets the header's fifth word points at. */
bool hl_counts_parse_indexed(hl_str bytes, hl_counts *counts, hl_error *err)
{
    hl_cursor header = cursor_at(bytes, 32);
    hl_cursor table = cursor_at(bytes, hl_cursor_u64(&header));
    uint64_t bucket_count = hl_cursor_u64(&table);
    uint64_t promised = hl_cursor_u64(&table);
    hl_str buckets = hl_cursor_items(&table, bucket_count, 8);
    bool ok = !header.overrun && !table.overrun && has_whole_tail(bytes, counts->header.version);
    uint64_t entries = 0;
    uint64_t size = 0;
    for (size_t i = 0; ok && i < buckets.len; i += 8) {
        uint64_t offset = hl_load_le64(buckets.ptr + i);
        ok = !offset ||
             (parse_bucket(cursor_at(bytes, offset), counts, &entries, &size) && size <= bytes.len);
    }
    return (ok && entries == promised) ||
           hl_fail(err, HL_ERR_INPUT, "the profile is cut off or damaged; merge or copy it again");
}

/* Skips comments. An empty line ends a record. */
static hl_str take_line(hl_str *rest, size_t *number)
{
    for (hl_str line; hl_str_split(rest, '\n', &line);) {
        ++*number;
        if (!hl_str_starts(line, HL_S("#")))
            return hl_str_trim(line);
    }
    return (hl_str){0};
}

static bool parse_text_function(hl_str name, hl_str *rest, size_t *number, hl_counts *counts)
{
    uint64_t hash;
    uint64_t left;
    if (!hl_parse_u64(take_line(rest, number), &hash) ||
        !hl_parse_u64(take_line(rest, number), &left))
        return false;
    hl_counts_begin_function(counts, hl_str_copy(&counts->arena, name), hash);
    for (uint64_t value; left; left--) {
        if (!hl_parse_u64(take_line(rest, number), &value))
            return false;
        hl_counts_add_counter(counts, value);
    }
    return true;
}

bool hl_counts_parse_text(hl_str text, hl_counts *counts, hl_error *err)
{
    size_t number = 0;
    while (text.len) {
        hl_str line = take_line(&text, &number);
        bool is_traces = hl_str_eq(line, HL_S(":temporal_prof_traces"));
        counts->header.is_temporal |= is_traces;
        counts->header.is_context_sensitive |= hl_str_eq(line, HL_S(":csir"));
        counts->header.is_ir |= hl_str_eq(line, HL_S(":ir")) || counts->header.is_context_sensitive;
        if (line.len == 0 || (line.ptr[0] == ':' && !is_traces))
            continue;
        if (!is_traces && !parse_text_function(line, &text, &number, counts))
            return hl_fail(err, HL_ERR_INPUT, "line %zu: a number is missing", number);
        while (take_line(&text, &number).len) /* Traces, bitmaps and value profiles. */
            continue;
    }
    return true;
}
