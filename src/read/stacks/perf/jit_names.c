/* A map has no times, but its lines are in the order of compiling, and sites are numbered in the
 * order of sampling. A site proves that the first line which covers it had been written. So the
 * sites tell roughly how far the map had grown at any moment, and a site takes the last of its
 * lines that can have been there when it was last entered. */
#include "read/stacks/perf/jit_names.h"

#include "base/sort.h"

/* The lowest and the highest rank below `limit` of the lines that cover the site. */
typedef struct {
    const hl_symbol *first, *last;
} lines;

static lines lines_of(const hl_listing *map, const hl_site *site, uint32_t limit)
{
    lines found = {0};
    uint64_t address = hl_site_instruction(site);
    for (const hl_symbol *line = NULL; (line = hl_symbol_table_next(&map->table, address, line));) {
        if (line->rank >= limit)
            continue;
        if (!found.first || line->rank < found.first->rank)
            found.first = line;
        if (!found.last || line->rank > found.last->rank)
            found.last = line;
    }
    return found;
}

const char **hl_name_jit_sites(const hl_perf_code *code, const hl_ids *sites, const hl_listing *map)
{
    size_t count = sites->len;
    uint32_t *proved = HL_NEW(uint32_t, count); /* The highest rank, by the time of each site. */
    for (size_t i = 0; i < count; i++) {
        const hl_symbol *first = lines_of(map, &code->sites.at[sites->at[i]], HL_NONE).first;
        proved[i] = HL_MAX(i ? proved[i - 1] : 0, first ? first->rank : 0);
    }
    const char **names = HL_NEW(const char *, count);
    for (size_t i = 0; i < count; i++) {
        const hl_site *site = &code->sites.at[sites->at[i]];
        size_t then = HL_COUNT_LEADING(k, count, sites->at[k] < site->sites_when_last_seen);
        size_t later = HL_COUNT_LEADING(k, count, proved[k] <= proved[then - 1]);
        const hl_symbol *line = lines_of(map, site, later < count ? proved[later] : HL_NONE).last;
        names[i] = line ? line->name : NULL;
    }
    free(proved);
    return names;
}
