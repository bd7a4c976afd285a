#include "pgo/counts.h"

#include "base/word.h"
#include "io/files.h"
#include "io/source.h"
#include "io/temp.h"
#include "pgo/counts_formats.h"
#include "pgo/profdata.h"
#include "pgo/tools.h"

enum {
    IR_BIT = 56,
    CONTEXT_BIT = 57,
    TEMPORAL_BIT = 63,
    CONTEXT_HASH_BIT = 60,
    OLDEST_INDEXED = 3,
    TEXT_HEAD = 4096
};

void hl_counts_begin_function(hl_counts *counts, hl_str name, uint64_t hash)
{
    bool in_context = counts->header.is_context_sensitive && hash >> CONTEXT_HASH_BIT & 1;
    HL_PUSH(counts->functions, (hl_counted_function){name, hash, counts->counters.len,
                                                     .is_context_sensitive = in_context});
}

void hl_counts_add_counter(hl_counts *counts, uint64_t value)
{
    HL_PUSH(counts->counters, value);
    HL_LAST(counts->functions).count++;
    HL_LAST(counts->functions).total += value;
}

void hl_counts_free(hl_counts *counts)
{
    hl_arena_free(&counts->arena);
    free(counts->functions.at);
    free(counts->counters.at);
    *counts = (hl_counts){0};
}

static hl_counts_header llvm_header(hl_counts_format format, hl_str bytes)
{
    uint64_t word = hl_load_le64(bytes.ptr + 8);
    return (hl_counts_header){format, (uint32_t)word, word >> IR_BIT & 1, word >> CONTEXT_BIT & 1,
                              word >> TEMPORAL_BIT};
}

static bool is_text_profile(hl_str bytes)
{
    hl_str head = hl_str_slice(bytes, 0, HL_MIN(bytes.len, TEXT_HEAD));
    return hl_str_starts(head, HL_S(":ir")) || hl_str_contains(head, HL_S("\n# Func Hash:")) ||
           hl_str_contains(head, HL_S("IR level Instrumentation Flag"));
}

static hl_counts_header header_of(hl_str bytes)
{
    if (bytes.len < 16)
        return (hl_counts_header){bytes.len ? HL_COUNTS_OTHER : HL_COUNTS_EMPTY};
    /* A 32-bit program writes a capital R. */
    if (hl_str_starts(bytes, HL_S("\x81rforpl\xff")) ||
        hl_str_starts(bytes, HL_S("\x81Rforpl\xff")))
        return llvm_header(HL_COUNTS_RAW, bytes);
    if (hl_str_starts(bytes, HL_S("\xfflprofi\x81")))
        return llvm_header(HL_COUNTS_INDEXED, bytes);
    /* gcc 12.2 is "B22*", backwards. */
    if (hl_str_starts(bytes, HL_S("adcg")) && bytes.ptr[7] >= 'A' && hl_is_digit(bytes.ptr[6]))
        return (hl_counts_header){HL_COUNTS_GCDA,
                                  (uint32_t)((bytes.ptr[7] - 'A') * 10 + bytes.ptr[6] - '0')};
    return (hl_counts_header){is_text_profile(bytes) ? HL_COUNTS_TEXT : HL_COUNTS_OTHER};
}

static bool identify_file(const char *path, hl_counts_header *out, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    if (!hl_map_file(path, &bytes, err))
        return false;
    *out = header_of(bytes);
    return true;
}

static bool list_gcda(const char *folder, hl_arena *arena, hl_paths *files, hl_error *err)
{
    return hl_list_files(folder, ".gcda", arena, files, err) &&
           (files->len ||
            hl_fail(err, HL_ERR_INPUT, "the folder %s has no .gcda files; name a profile", folder));
}

size_t hl_count_gcda_files(const char *folder)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_paths files = {0};
    list_gcda(folder, &arena, &files, HL_UNREPORTED);
    return files.len;
}

bool hl_counts_identify(const char *path, hl_counts_header *out, hl_error *err)
{
    if (!hl_is_folder(path))
        return identify_file(path, out, err);
    HL_AUTO(hl_arena) arena = {0};
    hl_paths files = {0};
    return list_gcda(path, &arena, &files, err) && identify_file(files.at[0], out, err);
}

static bool read_gcda(const char *path, hl_str object, hl_counts *out, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    if (!hl_map_file(path, &bytes, err))
        return false;
    out->header = header_of(bytes);
    bool ok = out->header.format == HL_COUNTS_GCDA
                  ? hl_counts_parse_gcda(bytes, object, out, err)
                  : hl_fail(err, HL_ERR_INPUT, "the profile is cut off or damaged");
    return ok || hl_fail_within(err, "%s", path);
}

/* The object's path less its ending. gcc spells a path with # for / to make a name of it. */
static hl_str object_of(hl_arena *arena, hl_str name)
{
    hl_str_take(&name, HL_S("/"));
    hl_str_take_end(&name, HL_S(".gcda"));
    char *path = HL_ARENA_NEW(arena, char, name.len + 1);
    for (size_t i = 0; i < name.len; i++)
        path[i] = (char)(name.ptr[i] == '#' ? '/' : name.ptr[i]);
    return (hl_str){path, name.len};
}

static bool read_folder(const char *folder, hl_counts *out, hl_error *err)
{
    hl_paths files = {0};
    bool ok = list_gcda(folder, &out->arena, &files, err);
    return ok && HL_ALL(i, files.len,
                        read_gcda(files.at[i],
                                  object_of(&out->arena, hl_str_of(files.at[i] + strlen(folder))),
                                  out, err));
}

static bool read_with(bool (*parse)(hl_str, hl_counts *, hl_error *), const char *path,
                      hl_counts *out, hl_error *err)
{
    HL_AUTO(hl_mapped) bytes = {0};
    if (!hl_map_file(path, &bytes, err))
        return false;
    return parse(bytes, out, err) || hl_fail_within(err, "%s", path);
}

static bool read_through_tool(const char *path, const char *tool, hl_counts *out, hl_error *err)
{
    hl_profdata profdata = {tool};
    HL_AUTO(hl_temp) *folder = NULL;
    path = hl_path_absolute(&out->arena, path);
    if ((!tool && !hl_find_profdata(&out->arena, &(hl_tool_hints){0}, path, &profdata.tool, err)) ||
        !hl_temp_folder(&folder, err))
        return false;
    const char *text = hl_path_join(&out->arena, hl_temp_path(folder), "profile.proftext");
    return hl_profdata_to_text(&profdata, path, text, err) &&
           read_with(hl_counts_parse_text, text, out, err);
}

static bool parse_source(hl_source *source, hl_counts *out, hl_error *err)
{
    hl_str text;
    if (!hl_source_peek(source, TEXT_HEAD, &text, err))
        return false;
    out->header = (hl_counts_header){HL_COUNTS_TEXT};
    if (!is_text_profile(text))
        return hl_fail(
            err, HL_ERR_INPUT,
            "it is not an instrumentation profile (.profdata, .profraw, .proftext or .gcda), "
            "or is a compressed one; for a sampled profile, such as Go's, use `hotlap top`");
    return hl_source_peek_all(source, &text, err) &&
           (!hl_source_damage(source) ||
            hl_fail(err, HL_ERR_INPUT, "%s", hl_source_damage(source))) &&
           hl_counts_parse_text(text, out, err);
}

static bool read_text(const char *path, hl_counts *out, hl_error *err)
{
    HL_AUTO(hl_source) *source = NULL;
    if (!hl_source_open(path, &source, err))
        return hl_fail_within(err, "%s", path);
    return parse_source(source, out, err) || hl_fail_within(err, "%s", path);
}

bool hl_counts_read(const char *path, const char *profdata, hl_counts *out, hl_error *err)
{
    if (hl_is_folder(path))
        return read_folder(path, out, err);
    if (!identify_file(path, &out->header, err))
        return false;
    uint32_t version = out->header.version;
    switch (out->header.format) {
    case HL_COUNTS_INDEXED:
        if (version >= OLDEST_INDEXED && version <= HL_NEWEST_INDEXED_VERSION)
            return read_with(hl_counts_parse_indexed, path, out, err);
        return read_through_tool(path, profdata, out, err);
    case HL_COUNTS_RAW:
        return read_through_tool(path, profdata, out, err);
    case HL_COUNTS_GCDA:
        return read_gcda(path, object_of(&out->arena, hl_str_basename(hl_str_of(path))), out, err);
    case HL_COUNTS_EMPTY:
        return hl_fail(err, HL_ERR_INPUT, "%s is empty; its program was killed, or left by _exit",
                       path);
    default:
        return read_text(path, out, err);
    }
}

bool hl_counts_are_all_in_context(const hl_counts *counts)
{
    return HL_ALL(i, counts->functions.len, counts->functions.at[i].is_context_sensitive);
}

hl_counts_summary hl_counts_summarise(const hl_counts *counts)
{
    hl_counts_summary summary = {0};
    bool in_context = hl_counts_are_all_in_context(counts);
    HL_EACH (const hl_counted_function, function, counts->functions) {
        summary.context_sensitive += function->is_context_sensitive;
        if (function->is_context_sensitive != in_context)
            continue;
        summary.functions++;
        summary.reached += function->total > 0;
        summary.counters += function->count;
        summary.total += function->total;
        for (size_t k = 0; k < function->count; k++)
            summary.counters_reached += counts->counters.at[function->first + k] > 0;
    }
    return summary;
}

hl_digest hl_counted_function_shape(const hl_counted_function *function)
{
    hl_digest name = hl_digest_of(function->name);
    return (hl_digest){name.low + function->count, name.high ^ function->hash};
}

bool hl_counts_check(const char *path, const char *profdata, const char *subject,
                     hl_counts_summary *out, hl_error *err)
{
    HL_AUTO(hl_counts) counts = {0};
    bool ok = hl_counts_read(path, profdata, &counts, err);
    *out = hl_counts_summarise(&counts);
    return ok && hl_counts_require_use(out, subject, err);
}

bool hl_counts_require_use(const hl_counts_summary *summary, const char *subject, hl_error *err)
{
    if (summary->functions == 0)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s has no functions; give -fprofile-generate to the compiles as well as "
                       "the link, and rebuild from clean",
                       subject);
    return summary->total > 0 ||
           hl_fail(err, HL_ERR_INPUT,
                   "every count in %s is zero, so no instrumented code ran; instrument the code "
                   "that the workload uses, or choose a workload that reaches it",
                   subject);
}
