#include "pgo/applied.h"

#include "base/hash.h"
#include "base/map.h"
#include "pgo/counts.h"
#include "pgo/program.h"

#define SAME_SOURCES "both builds must compile the same sources with the same options"

bool hl_check_profile_kind(const hl_toolchain *toolchain, const char *path, hl_error *err)
{
    hl_counts_header header;
    if (!hl_counts_identify(path, &header, err))
        return false;
    const char *compiler = hl_toolchain_name(toolchain->kind);
    if (toolchain->kind == HL_GO)
        return header.format == HL_COUNTS_OTHER ||
               hl_fail(err, HL_ERR_INPUT,
                       "%s is not a CPU profile in pprof's format, which go needs", path);
    if (toolchain->kind != HL_GCC &&
        (header.format == HL_COUNTS_RAW || header.format == HL_COUNTS_TEXT))
        return hl_fail(err, HL_ERR_INPUT,
                       "%s is a raw or text profile, which %s cannot use; put it through "
                       "`llvm-profdata merge`",
                       path, compiler);
    if (toolchain->kind == HL_GCC ? !hl_is_folder(path) : header.format == HL_COUNTS_GCDA)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s is not a profile of %s, which builds this project; train again, or "
                       "choose with --cc",
                       path, compiler);
    hl_counts_summary summary;
    return hl_counts_check(path, NULL, path, &summary, err);
}

typedef struct {
    hl_fixed total, lost;
    size_t functions;            /* That lose counts. */
    hl_counted_function hottest; /* Of those. */
} loss;

static loss loss_of(const hl_counts *old, const hl_counts *fresh)
{
    HL_AUTO(hl_map) shapes = {0};
    for (size_t i = 0; i < fresh->functions.len; i++) {
        hl_digest shape = hl_counted_function_shape(&fresh->functions.at[i]);
        hl_map_intern(&shapes, shape.low, shape.high, i);
    }
    loss result = {0};
    HL_EACH (const hl_counted_function, function, old->functions) {
        hl_digest shape = hl_counted_function_shape(function);
        if (function->is_context_sensitive || !function->total)
            continue;
        result.total += function->total;
        if (hl_map_get(&shapes, shape.low, shape.high) != HL_NONE)
            continue;
        result.lost += function->total;
        result.functions++;
        if (function->total > result.hottest.total)
            result.hottest = *function;
    }
    return result;
}

bool hl_check_profile_fits(const char *path, const char *fresh, const hl_observer *observer,
                           hl_error *err)
{
    hl_counts sides[2] = {0};
    bool ok =
        hl_counts_read(path, NULL, &sides[0], err) && hl_counts_read(fresh, NULL, &sides[1], err);
    loss result = ok ? loss_of(&sides[0], &sides[1]) : (loss){0};
    if (result.lost) {
        hl_error_set(err, HL_ERR_INPUT,
                     "%s is stale, or from another program or folder: %.1f%% of its counts are for "
                     "functions that have changed or are gone (%zu, such as %.*s); train again",
                     path, 100 * hl_fixed_share(result.lost, result.total), result.functions,
                     HL_STR_ARG(result.hottest.name));
        ok = result.lost * 2 < result.total;
        if (ok)
            hl_notify(observer, HL_NOTICE_DAMAGE, "%s", err->message);
    }
    hl_counts_free(&sides[0]);
    hl_counts_free(&sides[1]);
    return ok;
}

typedef struct {
    size_t mismatches, missing_files;
    hl_str first_mismatch, refusal;
} complaints;

/* Of a build's several programs only one was trained. Each has its own main, and at the link
 * inlines in its own way, which context-sensitive counts follow. */
static complaints complaints_in(const hl_build *build)
{
    complaints found = {0};
    for (hl_str rest = build->log, line; hl_str_split(&rest, '\n', &line);) {
        bool is_of_other =
            build->calls.links != 1 && (hl_str_contains(line, HL_S("(hash mismatch) main ")) ||
                                        hl_str_contains(line, HL_S("lld: warning: ")));
        if ((hl_str_contains(line, HL_S("(hash mismatch)")) && !is_of_other &&
             !hl_str_contains(line, HL_S("up to 0 count"))) ||
            hl_str_contains(line, HL_S("-Wcoverage-mismatch")) ||
            hl_str_contains(line, HL_S("not found in profile data"))) {
            if (found.mismatches++ == 0)
                found.first_mismatch = line;
        }
        found.missing_files += hl_str_contains(line, HL_S("profile count data file not found"));
        if (hl_str_contains(line, HL_S("invalid instrumentation profile data")) ||
            hl_str_contains(line, HL_S("profile format version")))
            found.refusal = line;
    }
    return found;
}

bool hl_check_profile_applied(const hl_project *project, const hl_toolchain *toolchain,
                              const char *profile, const hl_build *baseline,
                              const hl_build *optimised, hl_error *err)
{
    complaints found = complaints_in(optimised);
    if (found.refusal.len)
        return hl_fail(err, HL_ERR_INPUT,
                       "the profile was never applied, because of a version mismatch or damage "
                       "(%.*s); merge it with the compiler's own llvm-profdata",
                       HL_STR_ARG(found.refusal));
    if (toolchain->kind == HL_GO &&
        !hl_file_contains(
            optimised->binary,
            hl_cstr_printf(project->arena, "-pgo=%s", hl_str_basename(hl_str_of(profile)).ptr)) &&
        !hl_file_contains(optimised->binary, profile))
        return hl_fail(err, HL_ERR_INPUT,
                       "the profile was never applied: the build sets -pgo or GOFLAGS itself; take "
                       "that out of it");
    /* Each object that is linked into the trained program has a file, so some must be found. */
    size_t objects =
        optimised->calls.compiles ? optimised->calls.compiles : hl_count_gcda_files(profile);
    if (toolchain->kind == HL_GCC &&
        found.missing_files >=
            objects + (optimised->calls.compiles ? 0 : optimised->calls.links - 1))
        return hl_fail(err, HL_ERR_INPUT,
                       "the profile was never applied: gcc found it for no object, since it goes "
                       "by their paths; make the build give them the same names each time");
    hl_program binary;
    if (!hl_program_inspect(optimised->binary, &binary, err))
        return false;
    if (optimised->digest == baseline->digest || hl_program_is_instrumented(&binary))
        return hl_fail(
            err, HL_ERR_INPUT,
            "the profile was never applied: %s is the same as in an earlier build; check that the "
            "build optimises, and keeps no objects or cache outside the project's folder",
            project->binary);
    if (found.mismatches)
        hl_notify(project->observer, HL_NOTICE_DAMAGE,
                  "the profile is stale for %zu of the functions, whose counts the compiler "
                  "dropped (%.*s); " SAME_SOURCES,
                  found.mismatches, HL_STR_ARG(found.first_mismatch));
    return true;
}
