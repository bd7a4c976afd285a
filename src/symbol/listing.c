#include "symbol/listing.h"

#include "base/number.h"
#include "io/small_file.h"

/* No function is longer, and what lies further from any symbol is not its code. */
enum { LONGEST_KERNEL_FUNCTION = 1 << 20 };

static bool take_hex(hl_str *line, uint64_t *value)
{
    hl_str word;
    *line = hl_str_trim_start(*line);
    if (!hl_str_split(line, ' ', &word))
        return false;
    hl_str_take(&word, HL_S("0x"));
    return hl_parse_hex(word, value);
}

/* Ends `text`, which lies in the listing's own, with a NUL. */
static const char *terminated(hl_listing *listing, hl_str text)
{
    listing->text.ptr[text.ptr + text.len - listing->text.ptr] = '\0';
    return text.ptr;
}

static bool read_text(hl_listing *listing, int folder, const char *path)
{
    hl_listing_free(listing);
    bool ok = hl_read_small_file(folder, path, &listing->text);
    hl_buf_cstr(&listing->text);
    return ok;
}

bool hl_listing_read_kallsyms(hl_listing *listing, int folder, const char *path)
{
    if (!read_text(listing, folder, path))
        return false;
    /* Each name is written back over its line, followed by its module. */
    hl_str line;
    for (hl_str rest = hl_buf_str(&listing->text); hl_str_split(&rest, '\n', &line);) {
        char *name = listing->text.ptr + (line.ptr - listing->text.ptr);
        uint64_t start;
        if (!take_hex(&line, &start) || start == 0 || line.len < 3 || !line.ptr[0] ||
            !strchr("TtWw", line.ptr[0]))
            continue;
        line = hl_str_trim(hl_str_from(line, 1));
        memmove(name, line.ptr, line.len);
        name[line.len] = name[line.len + 1] = '\0';
        name[strcspn(name, "\t")] = '\0';
        uint64_t end = start + HL_MIN(UINT64_MAX - start, LONGEST_KERNEL_FUNCTION);
        HL_PUSH(listing->table,
                (hl_symbol){start, end, .name = name, .rank = (uint32_t)listing->table.len, true});
    }
    hl_symbol_table_sort(&listing->table);
    return listing->table.len > 0;
}

bool hl_listing_read_perf_map(hl_listing *listing, int folder, const char *path)
{
    if (!read_text(listing, folder, path))
        return false;
    hl_str line;
    for (hl_str rest = hl_buf_str(&listing->text); hl_str_split(&rest, '\n', &line);) {
        hl_symbol symbol = {.rank = (uint32_t)listing->table.len};
        uint64_t size;
        if (!take_hex(&line, &symbol.start) || !take_hex(&line, &size) ||
            __builtin_add_overflow(symbol.start, size, &symbol.end) || !hl_str_trim(line).len)
            continue;
        symbol.name = terminated(listing, hl_str_trim(line));
        HL_PUSH(listing->table, symbol);
    }
    hl_symbol_table_sort(&listing->table);
    return listing->table.len > 0;
}

void hl_listing_free(hl_listing *listing)
{
    hl_buf_free(&listing->text);
    free(listing->table.at);
    *listing = (hl_listing){0};
}

const char *hl_listing_module_of(const char *name)
{
    return name + strlen(name) + 1;
}

uint64_t hl_listing_address(const hl_listing *listing, hl_str name)
{
    for (size_t i = 0; i < listing->table.len; i++)
        if (hl_str_eq(name, hl_str_of(listing->table.at[i].name)))
            return listing->table.at[i].start;
    return 0;
}
