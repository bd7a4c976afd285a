/* LLVM's indexed profiles, and their text form. */
#include "base/word.h"
#include "pgo/counts_formats.h"

/* Reading beyond the end gives zeros, and is remembered. */
typedef struct {
    hl_str rest;
    bool ran_out;
} cursor;

static hl_str take_bytes(cursor *at, uint64_t count)
{
    at->ran_out |= count > at->rest.len;
    hl_str taken = hl_str_slice(at->rest, 0, at->ran_out ? 0 : count);
    at->rest = hl_str_from(at->rest, at->ran_out ? at->rest.len : count);
    return taken;
}

static uint64_t take_number(cursor *at, size_t size)
{
    char word[8] = {0};
    hl_str bytes = take_bytes(at, size);
    if (bytes.len)
        memcpy(word, bytes.ptr, size);
    return hl_load_le64(word);
}

static hl_str take_words(cursor *at, uint64_t count)
{
    return take_bytes(at, count > UINT64_MAX / 8 ? UINT64_MAX : count * 8);
}

static cursor cursor_at(hl_str bytes, uint64_t offset)
{
    cursor at = {bytes};
    take_bytes(&at, offset);
    return at;
}

/* One record for each shape of control flow that the name has had. */
static bool parse_records(hl_str name, hl_str data, hl_counts *counts)
{
    uint32_t version = counts->header.version;
    cursor at = {data};
    name = hl_str_copy(&counts->arena, name);
    while (at.rest.len) {
        hl_counts_begin_function(counts, name, take_number(&at, 8));
        hl_str values = take_words(&at, take_number(&at, 8));
        for (size_t i = 0; i < values.len; i += 8)
            hl_counts_add_counter(counts, hl_load_le64(values.ptr + i));
        if (version >= 11) /* The bitmap of coverage builds, with a word for each byte. */
            take_words(&at, take_number(&at, 8));
        take_bytes(&at, take_number(&at, 4) - 4); /* Value profiles, whose size counts itself. */
    }
    return !at.ran_out;
}

/* Adds to `entries`, and to `size` the bytes that they take. */
static bool parse_bucket(cursor at, hl_counts *counts, uint64_t *entries, uint64_t *size)
{
    size_t before = at.rest.len;
    for (uint64_t left = take_number(&at, 2); left; left--, ++*entries) {
        take_number(&at, 8); /* The name's digest. */
        uint64_t name_size = take_number(&at, 8);
        uint64_t data_size = take_number(&at, 8);
        hl_str name = take_bytes(&at, name_size);
        hl_str data = take_bytes(&at, data_size);
        if (at.ran_out || !parse_records(name, data, counts))
            return false;
    }
    *size += before - at.rest.len;
    return !at.ran_out;
}

/* After the offset of the functions' table, the header has those of the sections that follow it.
 * Two of them open with their size, and one always ends the file, so a cut shows. */
static bool has_whole_tail(hl_str bytes, uint32_t version)
{
    enum { BINARY_IDS = 48, TABLE_NAMES = 64 };
    cursor ids = cursor_at(bytes, BINARY_IDS);
    cursor names = cursor_at(bytes, TABLE_NAMES);
    ids = cursor_at(bytes, take_number(&ids, 8));
    names = cursor_at(bytes, take_number(&names, 8));
    take_bytes(&ids, take_number(&ids, 8));
    take_bytes(&names, take_number(&names, 8));
    return (version < 9 || !ids.ran_out) && (version < 12 || !names.ran_out);
}

/* The functions are in a hash table, whose list of buckets the header's fifth word points at. */
bool hl_counts_parse_indexed(hl_str bytes, hl_counts *counts, hl_error *err)
{
    cursor header = cursor_at(bytes, 32);
    cursor table = cursor_at(bytes, take_number(&header, 8));
    uint64_t bucket_count = take_number(&table, 8);
    uint64_t promised = take_number(&table, 8);
    hl_str buckets = take_words(&table, bucket_count);
    bool ok = !header.ran_out && !table.ran_out && has_whole_tail(bytes, counts->header.version);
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
