/* gcc's .gcda files: 32-bit words, in records of a tag, a length and the data. They name no
 * functions, only number them. */
#include "io/cursor.h"
#include "pgo/counts_formats.h"

enum { TAG_END = 0, TAG_FUNCTION = 0x01000000, TAG_ARCS = 0x01a10000, MOST_ZEROS = 1 << 23 };

static void parse_function(hl_str data, hl_str object, hl_counts *counts)
{
    hl_cursor at = {data};
    uint32_t id = hl_cursor_u32(&at);
    uint32_t lines = hl_cursor_u32(&at);
    uint32_t flow = hl_cursor_u32(&at);
    /* It is empty where the linker kept another object's copy of an inline function. */
    if (!at.overrun)
        hl_counts_begin_function(
            counts, hl_str_printf(&counts->arena, "%.*s;function %u", HL_STR_ARG(object), id),
            (uint64_t)lines << 32 | flow);
}

static void parse_arcs(hl_str data, uint64_t zeros, hl_counts *counts)
{
    for (hl_cursor at = {data}; at.rest.len >= sizeof(uint64_t);)
        hl_counts_add_counter(counts, hl_cursor_u64(&at));
    for (; zeros; zeros--)
        hl_counts_add_counter(counts, 0);
}

bool hl_counts_parse_gcda(hl_str bytes, hl_str object, hl_counts *counts, hl_error *err)
{
    /* gcc 12 added a checksum to the header, and began to give lengths in bytes and not words. */
    bool is_recent = counts->header.version >= 12;
    uint64_t zeros = 0; /* They take no room in the file, so their number needs a limit. */
    size_t first_function = counts->functions.len;
    hl_cursor at = {bytes};
    hl_cursor_items(&at, is_recent ? 4 : 3, sizeof(uint32_t));
    while (at.rest.len >= sizeof(uint32_t)) {
        uint32_t tag = hl_cursor_u32(&at);
        if (tag == TAG_END)
            return true;
        uint32_t length = hl_cursor_u32(&at);
        bool is_all_zero = length >> 31; /* A negative length stands for that many zeros. */
        uint64_t size = (uint64_t)(is_all_zero ? -length : length) * (is_recent ? 1 : 4);
        zeros += is_all_zero && tag == TAG_ARCS ? size / 8 : 0;
        hl_str data = hl_cursor_items(&at, is_all_zero ? 0 : size, 1);
        if (zeros > MOST_ZEROS || at.overrun)
            break;
        if (tag == TAG_FUNCTION)
            parse_function(data, object, counts);
        else if (tag == TAG_ARCS && counts->functions.len > first_function)
            parse_arcs(data, is_all_zero ? size / 8 : 0, counts);
    }
    return hl_fail(err, HL_ERR_INPUT, "the profile is cut off or damaged");
}
