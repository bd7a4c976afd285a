#include "pgo/tools.h"

#include <limits.h>

#include "base/sort.h"
#include "exec/process.h"
#include "io/files.h"
#include "pgo/counts.h"

enum { ASK_MS = 60000, OLDEST_LLVM = 7, NEWEST_LLVM = 60 };

const char *hl_tool_named(hl_arena *arena, const char *name)
{
    const char *path = strchr(name, '/') ? name : hl_find_program(arena, NULL, name);
    return path && hl_is_program(path) ? hl_path_as_named(arena, path) : NULL;
}

hl_str hl_tool_ask(hl_arena *arena, const char *program, const char *question, const char *more)
{
    hl_buf output = {0};
    hl_process_request request = {(const char *[]){program, question, more, NULL}, ASK_MS,
                                  .output = &output};
    if (!hl_process_run(&request, HL_UNREPORTED))
        output.len = 0;
    return hl_str_copy(arena, hl_str_trim(hl_str_from_buf(arena, &output)));
}

hl_str hl_go_setting(hl_arena *arena, const char *name)
{
    const char *go = hl_tool_named(arena, "go");
    return go ? hl_tool_ask(arena, go, "env", name) : (hl_str){0};
}

const char *hl_go_flags(hl_arena *arena, const char *own, const char *profile)
{
    const char *quote = strchr(profile, ' ') ? "\"" : "";
    own = own ? own : getenv("GOFLAGS");
    return hl_cstr_printf(arena, "%s%s%s-pgo=%s%s", own ? own : "", own && own[0] ? " " : "", quote,
                          profile, quote);
}

/* The rest of the line after `label`. */
static hl_str after(hl_str text, const char *label)
{
    return hl_str_before(hl_str_after(text, hl_str_of(label)), HL_S("\n"));
}

static unsigned leading_number(hl_str text)
{
    unsigned number = 0;
    for (size_t i = 0; i < text.len && i < 4 && hl_is_digit(text.ptr[i]); i++)
        number = number * 10 + (unsigned)(text.ptr[i] - '0');
    return number;
}

typedef struct {
    const char *tool;    /* Null if the compiler comes without it. */
    unsigned llvm_major; /* 0 if unknown. */
    bool is_rustc;
} belongings;

static belongings ask_compiler(hl_arena *arena, const char *compiler, const char *tool)
{
    hl_str version = hl_tool_ask(arena, compiler, "--version", NULL);
    if (hl_str_starts(version, HL_S("rustc"))) {
        version = hl_tool_ask(arena, compiler, "-vV", NULL);
        const char *path = hl_cstr_printf(arena, "%s/lib/rustlib/%.*s/bin/%s",
                                          hl_tool_ask(arena, compiler, "--print", "sysroot").ptr,
                                          HL_STR_ARG(after(version, "host: ")), tool);
        return (belongings){hl_tool_named(arena, path),
                            leading_number(after(version, "LLVM version: ")), true};
    }
    /* Apple numbers its releases in its own way. */
    unsigned major = hl_str_starts(version, HL_S("Apple"))
                         ? 0
                         : leading_number(after(version, "clang version "));
    if (!hl_str_contains(version, HL_S("clang")))
        return (belongings){0};
    /* Where it has no such tool, clang answers with the bare name, or with the one on PATH. */
    const char *answer =
        hl_tool_ask(arena, compiler, hl_cstr_printf(arena, "-print-prog-name=%s", tool), NULL).ptr;
    const char *path = strchr(answer, '/') ? hl_tool_named(arena, answer) : NULL;
    unsigned its_major =
        path ? leading_number(after(hl_str_of(hl_path_absolute(arena, path)), "/llvm-")) : 0;
    if (major && (!path || (its_major && its_major != major)))
        path = hl_tool_named(arena, hl_cstr_printf(arena, "%s-%u", tool, major));
    return (belongings){path, major};
}

const char *hl_tool_as_typed(hl_arena *arena, const char *path)
{
    const char *name = hl_str_basename(hl_str_of(path)).ptr;
    const char *found = hl_tool_named(arena, name);
    return found && strcmp(found, path) == 0 ? name : path;
}

bool hl_tool_require(hl_arena *arena, const char *noun, const char *name, const char **out,
                     hl_error *err)
{
    *out = name ? hl_tool_named(arena, name) : NULL;
    return !name || *out || hl_fail(err, HL_ERR_INPUT, "cannot find the %s %s", noun, name);
}

bool hl_tool_of_compiler(hl_arena *arena, const char *compiler, const char *tool, const char **out,
                         hl_error *err)
{
    const char *path;
    if (!hl_tool_require(arena, "compiler", compiler, &path, err))
        return false;
    belongings own = ask_compiler(arena, path, tool);
    *out = own.tool;
    if (own.tool)
        return true;
    if (own.is_rustc)
        return hl_fail(err, HL_ERR_INPUT, "%s has no %s; run `rustup component add llvm-tools`",
                       compiler, tool);
    if (own.llvm_major)
        return hl_fail(err, HL_ERR_INPUT, "%s has no %s; install LLVM %u's tools (Debian: llvm-%u)",
                       compiler, tool, own.llvm_major, own.llvm_major);
    return hl_fail(err, HL_ERR_INPUT, "%s has no %s; install the LLVM tools that go with it",
                   compiler, tool);
}

typedef struct {
    const char *path, *real_path;
    unsigned major; /* UINT_MAX if unknown. */
} candidate;

typedef struct {
    hl_arena *arena;
    unsigned wanted_major;
    HL_VEC(candidate) candidates;
} search;

static void consider(search *found, const char *name, unsigned major)
{
    const char *path = name ? hl_tool_named(found->arena, name) : NULL;
    if (!path)
        return;
    const char *real_path = hl_path_absolute(found->arena, path);
    for (size_t i = 0; i < found->candidates.len; i++)
        if (strcmp(found->candidates.at[i].real_path, real_path) == 0)
            return;
    if (!major) /* Before LLVM 16 it has no --version of its own. */
        major = leading_number(
            after(hl_tool_ask(found->arena, path, "merge", "--version"), "LLVM version "));
    HL_PUSH(found->candidates, (candidate){path, real_path, major ? major : UINT_MAX});
}

static void gather_candidates(search *found)
{
    hl_arena *arena = found->arena;
    for (unsigned major = OLDEST_LLVM; major <= NEWEST_LLVM; major++) {
        consider(found, hl_cstr_printf(arena, "llvm-profdata-%u", major), major);
        consider(found, hl_cstr_printf(arena, "/usr/lib/llvm-%u/bin/llvm-profdata", major), major);
    }
    consider(found, "llvm-profdata", 0);
    const char *xcrun = hl_tool_named(arena, "xcrun");
    if (xcrun)
        consider(found, hl_tool_ask(arena, xcrun, "--find", "llvm-profdata").ptr, 0);
}

static int best_first(const void *context, uint32_t a, uint32_t b)
{
    const search *found = context;
    unsigned first = found->candidates.at[a].major;
    unsigned second = found->candidates.at[b].major;
    return HL_COMPARE(first == found->wanted_major ? 0 : first,
                      second == found->wanted_major ? 0 : second);
}

/* A damaged file is no reason to pass a tool over: the merge will name that fault. */
static bool knows_format(const char *tool, const char *sample)
{
    HL_AUTO(hl_buf) output = {0};
    hl_process_request request = {(const char *[]){tool, "show", sample, NULL}, .output = &output,
                                  .errors = &output};
    bool knows = hl_process_run(&request, HL_UNREPORTED) ||
                 hl_str_contains(hl_buf_str(&output), HL_S("error: "));
    return knows && !hl_str_contains(hl_buf_str(&output), HL_S("format version"));
}

static bool explain_absence(const search *found, const char *sample, hl_error *err)
{
    hl_counts_header header;
    if (!hl_counts_identify(sample, &header, err))
        return false;
    if (found->candidates.len)
        hl_error_set(err, HL_ERR_INPUT,
                     "version mismatch: no llvm-profdata here suits this %s profile, of format "
                     "version %u (found",
                     header.format == HL_COUNTS_RAW ? "raw" : "indexed", header.version);
    else
        hl_error_set(err, HL_ERR_INPUT, "cannot find llvm-profdata");
    for (size_t i = 0; i < found->candidates.len; i++)
        hl_error_append(err, " %s%c", found->candidates.at[i].path,
                        i + 1 < found->candidates.len ? ',' : ')');
    if (found->wanted_major)
        hl_error_append(err, "; install LLVM %u's (Debian: llvm-%u", found->wanted_major,
                        found->wanted_major);
    else
        hl_error_append(err, "; install the compiler's own (Debian: llvm-N for clang-N");
    hl_error_append(err, "; Rust: `rustup component add llvm-tools`), or name it in LLVM_PROFDATA");
    return false;
}

static bool choose(const search *found, const char *sample, const char **out, hl_error *err)
{
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(found->candidates.len, best_first, found);
    *out = NULL;
    for (size_t i = 0; i < found->candidates.len && !*out; i++) {
        const candidate *next = &found->candidates.at[order[i]];
        bool is_too_new =
            found->wanted_major && next->major != UINT_MAX && next->major > found->wanted_major;
        if (!is_too_new && knows_format(next->path, sample))
            *out = next->path;
    }
    return *out || explain_absence(found, sample, err);
}

bool hl_find_profdata(hl_arena *arena, const hl_tool_hints *hints, const char *sample,
                      const char **out, hl_error *err)
{
    const char *named = getenv("LLVM_PROFDATA");
    if (named && named[0]) {
        *out = hl_tool_named(arena, named);
        return *out ||
               hl_fail(err, HL_ERR_INPUT, "LLVM_PROFDATA is %s, which is no program", named);
    }
    const char *compiler = hints->is_rust ? hl_tool_named(arena, "rustc") : NULL;
    if (hints->compiler && !hl_tool_require(arena, "compiler", hints->compiler, &compiler, err))
        return false;
    belongings own = compiler ? ask_compiler(arena, compiler, "llvm-profdata") : (belongings){0};
    *out = own.tool;
    if (own.tool && (hints->compiler || knows_format(own.tool, sample)))
        return true;
    search found = {arena, hints->compiler && own.llvm_major ? own.llvm_major : hints->llvm_major};
    gather_candidates(&found);
    bool ok = choose(&found, sample, out, err);
    free(found.candidates.at);
    return ok;
}

/* /opt/bin/arm-none-gcc-12 has /opt/bin/arm-none-gcov-tool-12. */
static const char *beside_gcc(hl_arena *arena, const char *compiler)
{
    const char *path = compiler ? hl_tool_named(arena, compiler) : NULL;
    if (!path)
        return NULL;
    hl_str name = hl_str_basename(hl_str_of(path));
    size_t at = HL_MIN(hl_str_find(name, HL_S("gcc")), hl_str_find(name, HL_S("g++")));
    if (at == HL_NOWHERE)
        return NULL;
    return hl_tool_named(arena,
                         hl_cstr_printf(arena, "%.*sgcov-tool%s", (int)(name.ptr + at - path), path,
                                        name.ptr + at + 3));
}

/* Its first line ends with the release, as in "gcov-tool (Debian 12.2.0-14) 12.2.0". */
static bool is_of_release(hl_arena *arena, const char *tool, unsigned major)
{
    return tool &&
           leading_number(after(hl_tool_ask(arena, tool, "--version", NULL), ") ")) == major;
}

bool hl_find_gcov_tool(hl_arena *arena, const char *compiler, unsigned gcc_major, const char **out,
                       hl_error *err)
{
    const char *candidates[] = {
        beside_gcc(arena, compiler),
        hl_tool_named(arena, hl_cstr_printf(arena, "gcov-tool-%u", gcc_major)),
        hl_tool_named(arena, "gcov-tool"),
    };
    for (size_t i = 0; i < HL_COUNT(candidates); i++) {
        *out = candidates[i];
        if (is_of_release(arena, *out, gcc_major))
            return true;
    }
    return hl_fail(err, HL_ERR_INPUT,
                   "version mismatch: the profiles are from gcc %u, and its gcov-tool is not on "
                   "PATH; install it (Debian: gcc-%u), or name the compiler with --cc",
                   gcc_major, gcc_major);
}
