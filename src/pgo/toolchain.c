#include "pgo/toolchain.h"

#include <stdarg.h>

#include "pgo/program.h"
#include "pgo/tools.h"

enum { PARTIAL_TRAINING_SINCE = 10, PREFIX_PATH_SINCE = 11 }; /* Releases of gcc. */

const char *hl_toolchain_name(hl_toolchain_kind kind)
{
    static const char *const names[] = {"clang", "gcc", "rustc", "go"};
    return names[kind];
}

static bool identify(const char *compiler, hl_arena *arena, hl_toolchain *out, hl_error *err)
{
    hl_str version = hl_tool_ask(arena, compiler, "--version", NULL);
    out->compiler = compiler;
    out->kind = hl_str_contains(version, HL_S("clang")) ? HL_CLANG : HL_GCC;
    if (out->kind == HL_CLANG)
        return true;
    out->major =
        (unsigned)strtoul(hl_tool_ask(arena, compiler, "-dumpversion", NULL).ptr, NULL, 10);
    return hl_str_contains(version, HL_S("Free Software Foundation")) ||
           hl_fail(err, HL_ERR_INPUT, "%s is neither clang nor gcc; name one with --cc", compiler);
}

static bool identify_all(const hl_compiler_calls *calls, hl_arena *arena, hl_toolchain *out,
                         hl_error *err)
{
    if (!identify(calls->compilers[0], arena, out, err))
        return false;
    for (size_t i = 1; i < calls->compiler_count; i++) {
        hl_toolchain other = {0};
        if (!identify(calls->compilers[i], arena, &other, err))
            return false;
        if (other.kind != out->kind || other.major != out->major)
            return hl_fail(
                err, HL_ERR_INPUT,
                "the build uses both %s and %s, whose profiles differ; choose one with --cc",
                out->compiler, other.compiler);
    }
    return true;
}

bool hl_toolchain_of(const hl_project *project, const hl_build *baseline, hl_toolchain *out,
                     hl_error *err)
{
    const hl_compiler_calls *calls = &baseline->calls;
    hl_program binary;
    if (!hl_program_inspect(baseline->binary, &binary, err))
        return false;
    *out =
        (hl_toolchain){HL_GO, .has_threads = hl_file_contains(baseline->binary, "pthread_create") ||
                                             hl_file_contains(baseline->binary, "_M_start_thread")};
    if (hl_program_has_section(baseline->binary, ".go.buildinfo") ||
        hl_program_has_section(baseline->binary, "__go_buildinfo"))
        return true;
    if (hl_program_is_instrumented(&binary))
        return hl_fail(err, HL_ERR_INPUT,
                       "the build instruments %s already, so it is no baseline; give --build the "
                       "plain release build",
                       project->binary);
    if (!calls->rustc && !calls->compiler_count)
        return hl_fail(
            err, HL_ERR_INPUT,
            "the build called no compiler from PATH, so flags cannot reach it; if it names one by "
            "its path, make it use the bare name, as in `make CC=cc`, and give the path to --cc");
    if (!calls->optimises)
        hl_notify(project->observer, HL_NOTICE_DAMAGE,
                  "the build does not optimise, and PGO does little without that; add -O2, "
                  "-DCMAKE_BUILD_TYPE=Release, --buildtype=release or --release");
    if (calls->rustc && (!calls->links || binary.is_rust)) {
        out->kind = HL_RUSTC;
        out->compiler = calls->rustc;
        return true;
    }
    bool ok = identify_all(calls, project->arena, out, err);
    out->has_relative_profile = out->major >= PREFIX_PATH_SINCE && !calls->works_outside;
    return ok;
}

static const char *gcc_tool(const hl_toolchain *toolchain, const char *name, hl_arena *arena)
{
    const char *path = hl_tool_named(arena, hl_cstr_printf(arena, "%s-%u", name, toolchain->major));
    return path ? path : hl_tool_named(arena, name);
}

bool hl_toolchain_prepare_lto(hl_toolchain *toolchain, hl_arena *arena, hl_error *err)
{
    if (toolchain->kind == HL_GCC) {
        toolchain->ranlib = gcc_tool(toolchain, "gcc-ranlib", arena);
        toolchain->ar = toolchain->ranlib ? gcc_tool(toolchain, "gcc-ar", arena) : NULL;
    }
#ifndef __APPLE__
    const char *linker;
    if (toolchain->kind == HL_CLANG)
        return hl_tool_of_compiler(arena, toolchain->compiler, "llvm-ar", &toolchain->ar, err) &&
               hl_tool_of_compiler(arena, toolchain->compiler, "llvm-ranlib", &toolchain->ranlib,
                                   err) &&
               (hl_tool_of_compiler(arena, toolchain->compiler, "ld.lld", &linker, err) ||
                hl_fail(err, HL_ERR_INPUT, "--lto needs the lld of %s (Debian: lld-N for clang-N)",
                        toolchain->compiler));
#endif
    return true;
}

/* Appends a word, quoted for a shell. */
static HL_PRINTF(3) void add(hl_arena *arena, const char **words, const char *format, ...)
{
    HL_AUTO(hl_buf) word = {0};
    va_list values;
    va_start(values, format);
    hl_buf_vprintf(&word, format, values);
    va_end(values);
    *words = hl_cstr_printf(arena, "%s%s%s", *words ? *words : "", *words ? " " : "",
                            hl_quoted(arena, hl_buf_cstr(&word)));
}

static void add_clang_flags(const hl_toolchain *toolchain, const hl_recipe *recipe, hl_arena *arena,
                            hl_build_flags *out)
{
    if (recipe->profile)
        add(arena, &out->compile, "-fprofile-use=%s", recipe->profile);
    if (recipe->counts)
        add(arena, &out->compile, "-f%sprofile-generate", recipe->profile ? "cs-" : "");
    if (recipe->counts && toolchain->has_threads)
        add(arena, &out->compile, "-fprofile-update=atomic");
    /* Or a static function would be known by its file's path, and lose its counts in any other. */
    add(arena, &out->compile, "-mllvm");
    add(arena, &out->compile, "-static-func-full-module-prefix=false");
    add(arena, &out->compile, "-Qunused-arguments");
    if (recipe->lto)
        add(arena, &out->compile, "-flto=thin");
    if (recipe->lto && toolchain->ar)
        add(arena, &out->link, "-fuse-ld=lld");
    out->lenient = "-Wno-error -Wbackend-plugin";
}

static void add_gcc_flags(const hl_toolchain *toolchain, const hl_recipe *recipe, const char *root,
                          hl_arena *arena, hl_build_flags *out)
{
    if (recipe->counts) {
        add(arena, &out->compile, "-fprofile-generate%s%s", recipe->counts[0] ? "=" : "",
            recipe->counts);
        if (toolchain->has_threads)
            add(arena, &out->compile, "-fprofile-update=prefer-atomic");
    } else {
        add(arena, &out->compile, "-fprofile-use=%s", recipe->profile);
        add(arena, &out->compile, "-fprofile-correction");
        if (toolchain->major >= PARTIAL_TRAINING_SINCE)
            add(arena, &out->compile, "-fprofile-partial-training");
    }
    if (root && toolchain->has_relative_profile)
        add(arena, &out->compile, "-fprofile-prefix-path=%s", root);
    if (recipe->lto)
        add(arena, &out->compile,
            toolchain->major >= PARTIAL_TRAINING_SINCE ? "-flto=auto" : "-flto");
    if (recipe->for_bolt)
        add(arena, &out->compile, "-fno-reorder-blocks-and-partition");
    out->lenient = "-Wno-error -Wno-error=coverage-mismatch";
}

static void add_rust_flags(const hl_recipe *recipe, hl_arena *arena, hl_build_flags *out)
{
    if (recipe->counts)
        add(arena, &out->rust, "-Cprofile-generate");
    else
        add(arena, &out->rust, "-Cprofile-use=%s", recipe->profile);
    if (recipe->for_bolt)
        add(arena, &out->rust, "-Clink-arg=-Wl,--emit-relocs");
    if (recipe->lto)
        out->variable = "CARGO_PROFILE_RELEASE_LTO=fat";
}

hl_build_flags hl_toolchain_flags(const hl_toolchain *toolchain, const hl_recipe *recipe,
                                  const char *root, hl_arena *arena)
{
    hl_build_flags flags = {0};
    if (toolchain->kind == HL_GO) {
        flags.go_profile = recipe->profile;
    } else if (toolchain->kind == HL_RUSTC) {
        add_rust_flags(recipe, arena, &flags);
    } else {
        if (toolchain->kind == HL_CLANG)
            add_clang_flags(toolchain, recipe, arena, &flags);
        else
            add_gcc_flags(toolchain, recipe, root, arena, &flags);
        if (recipe->for_bolt)
            add(arena, &flags.link, "-Wl,--emit-relocs");
        flags.ar = recipe->lto ? toolchain->ar : NULL;
        flags.ranlib = recipe->lto ? toolchain->ranlib : NULL;
    }
    return flags;
}
