#include "pgo/shims.h"

#include <sys/stat.h>

#include "exec/process.h"
#include "pgo/tools.h"
#include "pgo/workload.h"

#define LOG ".calls"
#define RUSTC_WRAPPER "wrap-rustc"

/* A probe must give the answer that it gives without the flags, or the builds would differ. */
static const char c_script[] = "case \" $* \" in\n"
                               "*' -E '* | *' -M '* | *' -MM '* | *'--version '* | ' -v ' | *' "
                               "-dump'[fmsv]* | *-print-* | *conftest*)\n"
                               "    exec \"$real\" \"$@\" ;;\n"
                               "esac\n"
                               "case $PWD in\n"
                               "*/CMakeTmp* | */CMakeScratch/* | */CMakeFiles/*/CompilerId* | "
                               "*/meson-private*) exec \"$real\" \"$@\" ;;\n"
                               "esac\n"
                               "step=l level=0 paths=r\n"
                               "for word; do\n"
                               "    case $word in -c | -S) step=c ;; -O0) level=0 ;; -O* | @*) "
                               "level=1 ;; /*.c | /*.c[cpx]*) paths=a ;; esac\n"
                               "done\n"
                               "case \" $* \" in *' -w '*) for word; do shift; [ \"$word\" = -w ] "
                               "|| set -- \"$@\" \"$word\"; done\n"
                               "    set -- \"$@\" -Wno-error ;;\n"
                               "esac\n"
                               "printf '%s\\n' \"$step$level$paths$real\" >>\"$here/" LOG "\"\n";

static const char rust_script[] =
    "case \" $* \" in *' -vV '* | *' -V '* | *' --version '* | *' --print'* | *' - '*) exec "
    "\"$real\" \"$@\" ;; esac\n"
    "level=0\n"
    "case \" $* \" in *opt-level=[1-3sz]* | *' -O '*) level=1 ;; esac\n"
    "printf '%s\\n' \"r${level}r$real\" >>\"$here/" LOG "\"\n";

typedef struct {
    const char *folder;
    const hl_build_flags *flags;
    hl_arena *arena;
} writer;

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

/* The script first leaves PATH, so that a real compiler that is itself a wrapper cannot find it.
 * With no `real`, the first argument names that. */
static bool write_script(const writer *self, const char *name, const char *real, const char *body,
                         hl_error *err)
{
    const char *path = hl_path_join(self->arena, self->folder, name);
    hl_str script = hl_str_printf(
        self->arena,
        "#!/bin/sh\nhere=%s real=%s\n"
        "case $PATH in *\"$here\":*) PATH=${PATH%%%%\"$here\":*}${PATH#*\"$here\":} ;; esac\n%s",
        hl_quoted(self->arena, self->folder), real ? hl_quoted(self->arena, real) : "$1; shift",
        body);
    return hl_write_file(path, script, err) &&
           (chmod(path, 0755) == 0 || hl_fail_errno(err, "cannot write %s", path));
}

static bool write_compiler(const writer *self, const char *name, const char *real, hl_error *err)
{
    const hl_build_flags *flags = self->flags;
    hl_str body = hl_str_printf(
        self->arena, "%s[ $step = c ] || set -- \"$@\" %s\nexec \"$real\" \"$@\" %s %s\n", c_script,
        or_nothing(flags->link), or_nothing(flags->compile), or_nothing(flags->lenient));
    return !real || write_script(self, name, real, body.ptr, err);
}

typedef struct {
    bool is_compiler, is_for_cxx, has_target;
} compiler_name;

/* Such as cc, clang++-19 and aarch64-linux-gnu-gcc-12. */
static compiler_name parse_name(hl_str name)
{
    static const char *const drivers[] = {"cc", "gcc", "clang", "c++", "g++", "clang++"};
    size_t end = name.len;
    while (end && (hl_is_digit(name.ptr[end - 1]) || name.ptr[end - 1] == '.'))
        end--;
    name.len = end < name.len && end && name.ptr[end - 1] == '-' ? end - 1 : name.len;
    for (size_t i = 0; i < HL_COUNT(drivers); i++) {
        hl_str target = name;
        if (hl_str_take_end(&target, hl_str_of(drivers[i])) &&
            (!target.len || hl_str_ends(target, HL_S("-"))))
            return (compiler_name){true, strchr(drivers[i], '+'), target.len};
    }
    return (compiler_name){0};
}

/* The driver for C, or with `for_cxx` for C++, that goes with `compiler`. Null if there is none. */
static const char *driver_for(hl_arena *arena, const char *compiler, bool for_cxx)
{
    static const char *const pairs[][2] = {{"clang", "clang++"}, {"gcc", "g++"}, {"cc", "c++"}};
    const char *name = hl_str_basename(hl_str_of(compiler)).ptr;
    bool is_for_cxx = strstr(name, "++");
    for (size_t i = 0; i < HL_COUNT(pairs) && is_for_cxx != for_cxx; i++)
        if (strstr(name, pairs[i][is_for_cxx]))
            return hl_tool_named(arena, hl_path_join(arena, hl_path_parent(arena, compiler),
                                                     hl_replaced(arena, name, pairs[i][is_for_cxx],
                                                                 pairs[i][for_cxx])));
    return is_for_cxx == for_cxx ? compiler : NULL;
}

static hl_paths names_on_path(hl_arena *arena)
{
    hl_paths entries = {0};
    hl_paths names = {0};
    hl_error ignored;
    for (hl_str rest = hl_str_of(getenv("PATH")), folder; hl_str_split(&rest, ':', &folder);)
        hl_list_folder(hl_str_copy(arena, folder).ptr, arena, &entries, &ignored);
    for (size_t i = 0; i < entries.len; i++) {
        hl_str name = hl_str_basename(hl_str_of(entries.at[i]));
        if (parse_name(name).is_compiler)
            HL_PUSH(names, name.ptr);
    }
    free((void *)entries.at);
    return names;
}

static bool write_compilers(const writer *self, const char *compiler, hl_paths *changes,
                            hl_error *err)
{
    hl_paths names = names_on_path(self->arena);
    for (const char *const *usual =
             (const char *[]){"cc", "c++", "gcc", "g++", "clang", "clang++", NULL};
         compiler && *usual; usual++)
        HL_PUSH(names, *usual);
    bool ok = true;
    for (size_t i = 0; ok && i < names.len; i++) {
        compiler_name kind = parse_name(hl_str_of(names.at[i]));
        const char *real = compiler && !kind.has_target
                               ? driver_for(self->arena, compiler, kind.is_for_cxx)
                               : NULL;
        ok = write_compiler(self, names.at[i],
                            real ? real : hl_tool_named(self->arena, names.at[i]), err);
    }
    free((void *)names.at);
    if (compiler) {
        HL_PUSH(*changes, "CC=cc");
        HL_PUSH(*changes, "CXX=c++");
    }
    return ok;
}

static bool write_archivers(const writer *self, hl_error *err)
{
    static const char *const names[] = {"ar", "ranlib", "llvm-ar", "llvm-ranlib"};
    for (size_t i = 0; self->flags->ar && i < HL_COUNT(names); i++)
        if (!write_script(self, names[i], i % 2 ? self->flags->ranlib : self->flags->ar,
                          "exec \"$real\" \"$@\"\n", err))
            return false;
    return true;
}

/* Unlike RUSTFLAGS, a wrapper adds to the project's own flags. */
static bool write_rustc(const writer *self, hl_paths *changes, hl_error *err)
{
    const char *body = hl_str_printf(self->arena, "%sexec \"$real\" \"$@\" %s\n", rust_script,
                                     or_nothing(self->flags->rust))
                           .ptr;
    const char *rustc = hl_tool_named(self->arena, "rustc");
    HL_PUSH(*changes,
            hl_str_printf(self->arena, "RUSTC_WRAPPER=%s/" RUSTC_WRAPPER, self->folder).ptr);
    return write_script(self, RUSTC_WRAPPER, NULL, body, err) &&
           (!rustc || write_script(self, "rustc", rustc, body, err));
}

bool hl_shims_write(const char *folder, const char *compiler, const hl_build_flags *flags,
                    hl_arena *arena, hl_paths *changes, hl_error *err)
{
    writer self = {folder, flags, arena};
    HL_PUSH(*changes, hl_str_printf(arena, "PATH=%s:%s", folder, or_nothing(getenv("PATH"))).ptr);
    /* A cache would not see the added flags, and would answer with another build's objects. */
    HL_PUSH(*changes, "CCACHE_DISABLE=1");
    HL_PUSH(*changes, "SCCACHE_RECACHE=1");
    if (flags->variable)
        HL_PUSH(*changes, flags->variable);
    if (!hl_remove_tree(folder, err) || !hl_make_folders(folder, err) ||
        !write_compilers(&self, compiler, changes, err) || !write_archivers(&self, err) ||
        !write_rustc(&self, changes, err))
        return false;
    return hl_is_program(hl_path_join(arena, folder, RUSTC_WRAPPER)) ||
           hl_fail(err, HL_ERR_SYSTEM,
                   "programs cannot run from %s; set TMPDIR to a folder where they can", folder);
}

static void note_compiler(hl_compiler_calls *calls, hl_str path, hl_arena *arena)
{
    for (size_t i = 0; i < calls->compiler_count; i++)
        if (hl_str_eq(path, hl_str_of(calls->compilers[i])))
            return;
    if (calls->compiler_count < HL_COUNT(calls->compilers))
        calls->compilers[calls->compiler_count++] = hl_str_copy(arena, path).ptr;
}

/* A line is the step's letter, 1 if it optimises, a if a source's path is absolute, and the
 * compiler. */
hl_compiler_calls hl_shims_read(const char *folder, hl_arena *arena)
{
    hl_compiler_calls calls = {0};
    hl_str log = {0};
    hl_error ignored;
    hl_map_file(hl_path_join(arena, folder, LOG), &log, &ignored);
    for (hl_str rest = log, line; hl_str_split(&rest, '\n', &line) && line.len > 3;) {
        calls.compiles += line.ptr[0] == 'c';
        calls.links += line.ptr[0] == 'l';
        calls.optimises |= line.ptr[1] == '1';
        calls.has_absolute_sources |= line.ptr[2] == 'a';
        if (line.ptr[0] != 'r')
            note_compiler(&calls, hl_str_from(line, 3), arena);
        else if (!calls.rustc)
            calls.rustc = hl_str_copy(arena, hl_str_from(line, 3)).ptr;
    }
    hl_unmap_file(log);
    return calls;
}
