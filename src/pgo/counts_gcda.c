/* gcc's .gcda files: 32-bit words, in records of a tag, a length and the data. They name no
 * functions, only number them. */
#include "pgo/counts_formats.h"

enum { TAG_END = 0, TAG_FUNCTION = 0x01000000, TAG_ARCS = 0x01a10000, MOST_ZEROS = 1 << 23 };

static bool take_word(hl_str *rest, uint32_t *out)
{
    if (rest->len < 4)
        return false;
    const uint8_t *at = (const uint8_t *)rest->ptr;
    *out = at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
    *rest = hl_str_from(*rest, 4);
    return true;
}

static void parse_function(hl_str data, hl_str object, hl_counts *counts)
{
    uint32_t id;
    uint32_t lines;
    uint32_t flow;
    /* It is empty where the linker kept another object's copy of an inline function. */
    if (take_word(&data, &id) && take_word(&data, &lines) && take_word(&data, &flow))
        hl_counts_begin_function(
            counts, hl_str_printf(&counts->arena, "%.*s;function %u", HL_STR_ARG(object), id),
            (uint64_t)lines << 32 | flow);
}

static void parse_arcs(hl_str data, uint64_t zeros, hl_counts *counts)
{
    for (uint32_t low, high; take_word(&data, &low) && take_word(&data, &high);)
        hl_counts_add_counter(counts, (uint64_t)high << 32 | low);
    for (; zeros; zeros--)
        hl_counts_add_counter(counts, 0);
}

bool hl_counts_parse_gcda(hl_str bytes, hl_str object, hl_counts *counts, hl_error *err)
{
    /* gcc 12 added a checksum to the header, and began to give lengths in bytes and not words. */
    bool is_recent = counts->header.version >= 12;
    uint64_t zeros = 0; /* They take no room in the file, so their number needs a limit. */
    size_t first_function = counts->functions.len;
    hl_str rest = hl_str_from(bytes, HL_MIN(bytes.len, is_recent ? 16U : 12U));
    for (uint32_t tag, length; take_word(&rest, &tag);) {
        if (tag == TAG_END)
            return true;
        if (!take_word(&rest, &length))
            break;
        bool is_all_zero = length >> 31; /* A negative length stands for that many zeros. */
        uint64_t size = (uint64_t)(is_all_zero ? -length : length) * (is_recent ? 1 : 4);
        zeros += is_all_zero && tag == TAG_ARCS ? size / 8 : 0;
        if (zeros > MOST_ZEROS || (!is_all_zero && size > rest.len))
            break;
        hl_str data = hl_str_slice(rest, 0, is_all_zero ? 0 : size);
        rest = hl_str_from(rest, data.len);
        if (tag == TAG_FUNCTION)
            parse_function(data, object, counts);
        else if (tag == TAG_ARCS && counts->functions.len > first_function)
            parse_arcs(data, is_all_zero ? size / 8 : 0, counts);
    }
    return hl_fail(err, HL_ERR_INPUT, "the profile is cut off or damaged");
}
