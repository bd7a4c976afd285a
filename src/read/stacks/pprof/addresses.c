#include "read/stacks/pprof/addresses.h"

#include <stdio.h>

/* As pprof does, it first tries the folders in PPROF_BINARY_PATH. */
static void seek_binary(const hl_pprof_reader *reader, hl_pprof_mapping *mapping)
{
    HL_AUTO(hl_arena) texts = {0};
    hl_binary_query query = {hl_str_copy(&texts, mapping->path).ptr};
    hl_identity_parse_build_id(&query.identity, mapping->build_id);
    hl_str folders = hl_str_of(reader->request->symfs ? NULL : getenv("PPROF_BINARY_PATH"));
    for (hl_str folder; !mapping->binary && hl_str_split(&folders, ':', &folder);) {
        query.symfs = hl_str_copy(&texts, folder).ptr;
        mapping->binary = hl_locate_binary(&query, &mapping->fate);
    }
    if (!mapping->binary) {
        query.symfs = reader->request->symfs;
        mapping->binary = hl_locate_binary(&query, &mapping->fate);
    }
    int64_t written_s = hl_source_written_s(reader->source);
    if (mapping->binary && !query.identity.build_id_size && !query.symfs && written_s &&
        hl_binary_about(mapping->binary)->status.st_mtime > written_s) {
        hl_binary_close(mapping->binary);
        mapping->binary = NULL;
        mapping->fate = HL_FILE_DOUBTFUL;
    }
    mapping->was_sought = true;
}

void hl_pprof_describe(const hl_pprof_reader *reader, hl_pprof_mapping *mapping, uint64_t address,
                       hl_places *out)
{
    const hl_read_request *request = reader->request;
    if (!mapping->path.len || mapping->path.ptr[0] == '[' ||
        hl_str_starts(mapping->path, HL_S("//")))
        return;
    if (!mapping->was_sought)
        seek_binary(reader, mapping);
    mapping->unnamed += !mapping->binary;
    uint64_t offset = address - mapping->start + mapping->offset;
    /* A mapping that states no place is of a program that ran at the addresses it was linked for.
     */
    bool is_placed = mapping->start || mapping->offset;
    if (mapping->binary && (is_placed || hl_binary_offset_of(mapping->binary, address, &offset)))
        hl_binary_describe(mapping->binary, offset,
                           (hl_detail){request->source_lines, request->inlining != HL_INLINE_NEVER},
                           out);
}

static void warn(const hl_pprof_reader *reader, const hl_pprof_mapping *mapping, size_t others)
{
    const char *trouble = "cannot be read";
    const char *cure = "put a copy under a folder, and give that to --symfs";
    if (hl_binaries_unreadable()) {
        cure = hl_binaries_unreadable();
    } else if (mapping->fate == HL_FILE_CHANGED) {
        trouble = "has another build id than was recorded";
        cure = "give --symfs a folder with the old build";
    } else if (mapping->fate == HL_FILE_DOUBTFUL) {
        trouble = "is newer than the profile, which has no build id for it";
        cure = "if it is the same build, add --symfs /";
    }
    char more[64] = "";
    if (others)
        snprintf(more, sizeof more, ", nor have those of %zu more", others);
    hl_report_doubt(reader->request->observer, HL_NOTICE_CHOICE, HL_MISSING_SYMBOLS, reader->name,
                    cure, "%.*s %s, so its addresses have no names%s", HL_STR_ARG(mapping->path),
                    trouble, more);
}

void hl_pprof_close_mappings(const hl_pprof_reader *reader, hl_pprof_mapping *mappings,
                             size_t count)
{
    const hl_pprof_mapping *worst = NULL;
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        hl_binary_close(mappings[i].binary);
        missing += mappings[i].unnamed > 0;
        if (mappings[i].unnamed > (worst ? worst->unnamed : 0))
            worst = &mappings[i];
    }
    if (worst)
        warn(reader, worst, missing - 1);
}
