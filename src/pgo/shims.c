#include "pgo/shims.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "exec/process.h"
#include "io/small_file.h"
#include "pgo/tools.h"
#include "pgo/workload.h"

#define LOG ".calls"
#define RUSTC_WRAPPER "wrap-rustc"
#define RUSTFLAGS_LOG ".rustflags"

/* A probe must give the answer that it gives without the flags, or the builds would differ. A
 * profile that the project has adopted is left out, so that the baseline is one without PGO. */
static const char c_script[] =
    "case \" $* \" in\n"
    "*' -E '* | *' -M '* | *' -MM '* | *'--version '* | ' -v ' | *' -dump'[fmsv]* | *-print-* | "
    "*conftest*)\n"
    "    exec \"$real\" \"$@\" ;;\n"
    "esac\n"
    "case $PWD in\n"
    "*/CMakeTmp* | */CMakeScratch/* | */CMakeFiles/*/CompilerId* | */meson-private*)\n"
    "    exec \"$real\" \"$@\" ;;\n"
    "esac\n"
    "step=l level=0 paths=r\n"
    "for word; do\n"
    "    case $word in\n"
    "    -c | -S) step=c ;; -O0) level=0 ;; -O* | @*) level=1 ;;\n"
    "    /*.c | /*.c[cpx]* | \"$top\" | \"$top\"/* | -[Iio]*\"$top\"*) paths=a ;;\n"
    "    esac\n"
    "done\n"
    "case $PWD/ in \"$top\"/*) ;; *) paths=o ;; esac\n"
    "case \" $* \" in *' -fprofile-'*use*)\n"
    "    for word; do\n"
    "        shift\n"
    "        case $word in -fprofile-use* | -fprofile-instr-use*) ;; *) set -- \"$@\" \"$word\" ;; "
    "esac\n"
    "    done ;;\n"
    "esac\n"
    "case \" $* \" in *' -w '*)\n"
    "    for word; do shift; [ \"$word\" = -w ] || set -- \"$@\" \"$word\"; done\n"
    "    set -- \"$@\" -Wno-error ;;\n"
    "esac\n"
    "printf '%s\\n' \"$step$level$paths$real\" >>\"$here/" LOG "\"\n";

/* Cargo's question about a target carries the rustflags for it, wherever they were set. With
 * --target it asks about the host as well, whose flags are not the program's. */
static const char rust_script[] =
    "case \" $* \" in *' ___ --print=file-names '*)\n"
    "    case \" $* \" in *' --target '*) for=target ;; *) for=host ;; esac\n"
    "    printf '%s\\n' \"$@\" >\"$here/" RUSTFLAGS_LOG "-$for\" ;;\n"
    "esac\n"
    "case \" $* \" in *' -vV '* | *' -V '* | *' --version '* | *' --print'* | *' - '*)\n"
    "    exec \"$real\" \"$@\" ;;\n"
    "esac\n"
    "level=0\n"
    "case \" $* \" in *opt-level=[1-3sz]* | *' -O '*) level=1 ;; esac\n"
    "printf '%s\\n' \"r${level}r$real\" >>\"$here/" LOG "\"\n";

/* sccache leaves the compiling to a server, which would do it outside the confinement, and so in
 * the user's own folder. Its options, such as --show-stats, do nothing here. */
static const char sccache_script[] =
    "case $real in -*) exit ;; esac\nPATH=$here:$PATH exec \"$real\" \"$@\"\n";

typedef struct {
    const char *folder, *top;
    const hl_build_flags *flags;
    hl_arena *arena;
} writer;

/* The script first leaves PATH, so that a real compiler that is itself a wrapper cannot find it.
 * With no `real`, the first argument names that. */
static bool write_script(const writer *self, const char *name, const char *real, const char *body,
                         hl_error *err)
{
    const char *path = hl_path_join(self->arena, self->folder, name);
    hl_str script = hl_str_printf(
        self->arena,
        "#!/bin/sh\nhere=%s top=%s real=%s\n"
        "case $PATH in *\"$here\":*) PATH=${PATH%%%%\"$here\":*}${PATH#*\"$here\":} ;; esac\n%s",
        hl_quoted(self->arena, self->folder), hl_quoted(self->arena, self->top),
        real ? hl_quoted(self->arena, real) : "$1; shift", body);
    return hl_write_file(path, script, err) &&
           (chmod(path, 0755) == 0 || hl_fail_errno(err, "cannot write %s", path));
}

static bool write_compiler(const writer *self, const char *name, const char *real, hl_error *err)
{
    const hl_build_flags *flags = self->flags;
    hl_str body = hl_str_printf(
        self->arena, "%s[ $step = c ] || set -- \"$@\" %s\nexec \"$real\" \"$@\" %s %s\n", c_script,
        hl_or_empty(flags->link), hl_or_empty(flags->compile), hl_or_empty(flags->lenient));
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

const char *hl_driver_for(hl_arena *arena, const char *compiler, bool for_cxx)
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
    for (hl_str rest = hl_str_of(getenv("PATH")), folder; hl_str_split(&rest, ':', &folder);)
        hl_list_folder(hl_str_copy(arena, folder).ptr, arena, &entries, HL_UNREPORTED);
    for (size_t i = 0; i < entries.len; i++) {
        hl_str name = hl_str_basename(hl_str_of(entries.at[i]));
        if (parse_name(name).is_compiler)
            hl_paths_add(arena, &names, name.ptr);
    }
    return names;
}

static bool write_compilers(const writer *self, const char *compiler, hl_paths *changes,
                            hl_error *err)
{
    hl_paths names = names_on_path(self->arena);
    if (compiler)
        hl_paths_add_all(self->arena, &names,
                         (const char *[]){"cc", "c++", "gcc", "g++", "clang", "clang++", NULL});
    bool ok = true;
    for (size_t i = 0; ok && i < names.len; i++) {
        compiler_name kind = parse_name(hl_str_of(names.at[i]));
        const char *real = compiler && !kind.has_target
                               ? hl_driver_for(self->arena, compiler, kind.is_for_cxx)
                               : NULL;
        ok = write_compiler(self, names.at[i],
                            real ? real : hl_tool_named(self->arena, names.at[i]), err);
    }
    if (compiler)
        hl_paths_add_all(self->arena, changes, (const char *[]){"CC=cc", "CXX=c++", NULL});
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
    const char *body = hl_cstr_printf(self->arena, "%sexec \"$real\" \"$@\" %s\n", rust_script,
                                      hl_or_empty(self->flags->rust));
    const char *rustc = hl_tool_named(self->arena, "rustc");
    hl_paths_add(self->arena, changes,
                 hl_cstr_printf(self->arena, "RUSTC_WRAPPER=%s/" RUSTC_WRAPPER, self->folder));
    return write_script(self, RUSTC_WRAPPER, NULL, body, err) &&
           (!rustc || write_script(self, "rustc", rustc, body, err));
}

bool hl_shims_write(const hl_shim_request *request, hl_arena *arena, hl_paths *changes,
                    hl_error *err)
{
    const char *folder = request->folder;
    const hl_build_flags *flags = request->flags;
    writer self = {folder, request->top, flags, arena};
    hl_paths_add(arena, changes,
                 hl_cstr_printf(arena, "PATH=%s:%s", folder, hl_or_empty(getenv("PATH"))));
    /* A cache would not see the added flags, and would answer with another build's objects. */
    hl_paths_add(arena, changes, "CCACHE_DISABLE=1");
    hl_paths_add(arena, changes, "SCCACHE_RECACHE=1");
    if (flags->variable)
        hl_paths_add(arena, changes, flags->variable);
    if (!hl_remove_tree(folder, err) || !hl_make_folders(folder, err) ||
        !write_compilers(&self, request->compiler, changes, err) || !write_archivers(&self, err) ||
        !write_rustc(&self, changes, err) ||
        (hl_tool_named(arena, "sccache") &&
         !write_script(&self, "sccache", NULL, sccache_script, err)))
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

/* The words of Cargo's question, a line each, between its own first ones and its last. */
static hl_str read_rustflags(const char *folder, hl_arena *arena)
{
    hl_buf question = {0};
    if (!hl_read_small_file(AT_FDCWD, hl_path_join(arena, folder, RUSTFLAGS_LOG "-target"),
                            &question))
        hl_read_small_file(AT_FDCWD, hl_path_join(arena, folder, RUSTFLAGS_LOG "-host"), &question);
    hl_str words = hl_str_after(hl_str_from_buf(arena, &question), HL_S("--print=file-names\n"));
    size_t end =
        HL_MIN(hl_str_find(words, HL_S("--target\n")), hl_str_find(words, HL_S("--crate-type\n")));
    return hl_str_slice(words, 0, HL_MIN(end, words.len));
}

/* A line is the step's letter; 1 if it optimises; r for relative paths, a for absolute ones or o if
 * it ran outside the tree; and the compiler. */
hl_compiler_calls hl_shims_read(const char *folder, hl_arena *arena)
{
    hl_compiler_calls calls = {.rustflags = read_rustflags(folder, arena)};
    hl_str log = hl_small_file_text(arena, hl_path_join(arena, folder, LOG));
    for (hl_str rest = log, line; hl_str_split(&rest, '\n', &line) && line.len > 3;) {
        calls.compiles += line.ptr[0] == 'c';
        calls.links += line.ptr[0] == 'l';
        calls.optimises |= line.ptr[1] == '1';
        calls.has_absolute_paths |= line.ptr[2] == 'a';
        calls.works_outside |= line.ptr[2] == 'o';
        if (line.ptr[0] != 'r')
            note_compiler(&calls, hl_str_from(line, 3), arena);
        else if (!calls.rustc)
            calls.rustc = hl_str_copy(arena, hl_str_from(line, 3)).ptr;
    }
    return calls;
}
