#include "pgo/adoption_report.h"

#include "exec/words.h"
#include "pgo/tools.h"

typedef struct {
    hl_field fields[8];
    size_t count;
} variables;

static void set(variables *all, const char *name, const char *value)
{
    if (value)
        all->fields[all->count++] = (hl_field){name, hl_text_of(value)};
}

static void add_field(hl_document *document, const char *key, const variables *all)
{
    hl_document_field(document, key, hl_object(document, all->fields, all->count));
}

static void add_c_field(hl_document *document, const char *key, const hl_adoption *adoption,
                        hl_c_flags flags)
{
    variables all = {0};
    set(&all, "CC", adoption->cc);
    set(&all, "CXX", adoption->cxx);
    set(&all, "CFLAGS", flags.compile);
    set(&all, "CXXFLAGS", flags.compile);
    set(&all, "LDFLAGS", flags.link);
    set(&all, "AR", adoption->ar);
    set(&all, "RANLIB", adoption->ranlib);
    add_field(document, key, &all);
}

/* Either variable replaces the flags in Cargo's configuration. RUSTFLAGS is split at blanks, and
 * knows no quotes; the other is split at the byte 0x1f. */
static void set_rust_variables(variables *all, hl_arena *arena, const hl_adoption *adoption)
{
    const char *lines = adoption->here.rustflags.ptr;
    if (strchr(lines, ' '))
        set(all, "CARGO_ENCODED_RUSTFLAGS", hl_replaced(arena, lines, "\n", "\037"));
    else
        set(all, "RUSTFLAGS", hl_replaced(arena, lines, "\n", " "));
    hl_str value = hl_str_of(adoption->variable);
    hl_str name;
    if (hl_str_split(&value, '=', &name))
        set(all, hl_str_copy(arena, name).ptr, value.ptr);
}

/* A script reads these and builds at once, so they name the profile where it is. */
static void add_fields(hl_document *document, const hl_adoption *adoption)
{
    const hl_adoption_steps *here = &adoption->here;
    hl_document_field(document, "profile_is_tied_to_path", hl_bool(here->training_command));
    hl_document_field(document, "training_command", hl_text_of(here->training_command));
    if (here->flags.compile) {
        add_c_field(document, "flags", adoption, here->flags);
        if (here->training_command)
            add_c_field(document, "training_flags", adoption, here->training_flags);
        return;
    }
    variables all = {0};
    if (adoption->toolchain == HL_RUSTC)
        set_rust_variables(&all, &document->arena, adoption);
    set(&all, "GOFLAGS", adoption->go_flags);
    add_field(document, "flags", &all);
}

/* How a build system's files say it. */
typedef struct {
    const char *place;        /* Of the lines to add. */
    const char *profile_home; /* In words. */
    /* The folder that holds a committed profile, and the one for a profile that a clone makes. */
    const char *source_folder, *build_folder;
    const char *if_generate, *else_if_use, *end; /* The lines of a switch. */
    const char *setting;                         /* Sets the switch, up to its value. */
} dialect;

static const dialect dialects[] = {
    [HL_OTHER_SYSTEM] = {NULL, "the top of the project", "$PWD", "$PWD"},
    [HL_MAKE] = {"at the end of each Makefile that compiles or links (a rule that does not use the "
                 "variables needs the flags itself)",
                 "the top of the project", "$(PGO_TOP)", "$(PGO_TOP)", "ifeq ($(PGO),generate)",
                 "else ifeq ($(PGO),use)", "endif", "PGO="},
    [HL_CMAKE] = {"to the top CMakeLists.txt, right after project()",
                  "the folder of the top CMakeLists.txt", "${PROJECT_SOURCE_DIR}",
                  "${CMAKE_BINARY_DIR}", "if(PGO STREQUAL \"generate\")",
                  "elseif(PGO STREQUAL \"use\")", "endif()", "-DPGO="},
    [HL_MESON] = {"to the top meson.build, right after project()",
                  "the folder of the top meson.build", "' + meson.project_source_root() + '",
                  "' + meson.global_build_root() + '", "if get_option('b_pgo') == 'generate'",
                  "elif get_option('b_pgo') == 'use'", "endif", "-Db_pgo="},
};

static const char *spell_flags(hl_arena *arena, const hl_adoption *adoption, const char *flags)
{
    const dialect *words = &dialects[adoption->system];
    if (adoption->system == HL_OTHER_SYSTEM)
        return hl_replaced(arena, flags, "'", "");
    if (adoption->system == HL_MESON) {
        const char *list = NULL;
        for (const char *const *word = hl_words_of(arena, flags); *word; word++)
            list = hl_cstr_printf(arena, "%s%s'%s'", hl_or_empty(list), list ? ", " : "", *word);
        flags = list;
    }
    flags = hl_replaced(arena, flags, HL_PROFILE_HOME,
                        adoption->anywhere.training_command ? words->build_folder
                                                            : words->source_folder);
    return hl_replaced(arena, flags, " + ''", "");
}

/* Each form adds to the project's own flags. CFLAGS in the environment would replace a default such
 * as -O2, and is ignored by most Makefiles and by a folder that is already configured. */
static void say_flags(hl_document *document, const hl_adoption *adoption, hl_c_flags flags)
{
    const char *compile = spell_flags(&document->arena, adoption, flags.compile);
    const char *link = spell_flags(&document->arena, adoption, flags.link);
    switch (adoption->system) {
    case HL_MAKE:
        /* It works at any depth, and keeps links in the path, as gcc does and $(CURDIR) does not.
         */
        if (strstr(compile, "PGO_TOP"))
            hl_say_command(document,
                           "PGO_TOP := $(shell until [ -e %s ] || [ \"$$PWD\" = / ]; do cd ..; "
                           "done; pwd)",
                           adoption->profile_name);
        hl_say_command(document, "PGO_FLAGS := %s", compile);
        hl_say_command(document, "override CFLAGS += $(PGO_FLAGS)");
        hl_say_command(document, "override CXXFLAGS += $(PGO_FLAGS)");
        hl_say_command(document, "override LDFLAGS += $(PGO_FLAGS)%s", link + strlen(compile));
        break;
    case HL_CMAKE:
        hl_say_command(document, "set(PGO_FLAGS \"%s\")", compile);
        hl_say_command(document,
                       "add_compile_options(\"$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:${PGO_FLAGS}>\")");
        hl_say_command(document, "add_link_options(\"SHELL:${PGO_FLAGS}%s\")",
                       link + strlen(compile));
        break;
    case HL_MESON:
        hl_say_command(document, "pgo_flags = [%s]", compile);
        hl_say_command(document, "add_global_arguments(pgo_flags, language: ['c', 'cpp'])");
        hl_say_command(document, "add_global_link_arguments(pgo_flags%s, language: ['c', 'cpp'])",
                       link + strlen(compile));
        break;
    default:
        hl_say_command(document, "CFLAGS=\"%s\"", compile);
        hl_say_command(document, "CXXFLAGS=\"%s\"", compile);
        hl_say_command(document, "LDFLAGS=\"%s\"", link);
    }
}

static void say_cmake_archivers(hl_document *document, const hl_adoption *adoption)
{
    if (adoption->system != HL_CMAKE || !adoption->ar)
        return;
    hl_say_command(document, "set(CMAKE_AR [[%s]])",
                   hl_tool_as_typed(&document->arena, adoption->ar));
    hl_say_command(document, "set(CMAKE_RANLIB [[%s]])",
                   hl_tool_as_typed(&document->arena, adoption->ranlib));
}

static void say_tool(hl_document *document, const char *variable, const char *path)
{
    hl_arena *arena = &document->arena;
    if (path)
        hl_say_command(document, "%s=%s", variable,
                       hl_quoted(arena, hl_tool_as_typed(arena, path)));
}

static void say_tools(hl_document *document, const hl_adoption *adoption)
{
    bool needs_ar = adoption->ar && adoption->system != HL_CMAKE;
    if (!adoption->is_compiler_chosen && !needs_ar)
        return;
    hl_say(document, "%s:",
           adoption->build_folder ? "Configure the build folder anew, with these in the environment"
                                  : "Make the build use these programs in place of its usual ones");
    if (adoption->is_compiler_chosen) {
        say_tool(document, "CC", adoption->cc);
        say_tool(document, "CXX", adoption->cxx);
    }
    if (needs_ar) {
        say_tool(document, "AR", adoption->ar);
        say_tool(document, "RANLIB", adoption->ranlib);
    }
}

void hl_say_copy(hl_document *document, const hl_adoption *adoption, const char *path,
                 const char *name)
{
    const char *quoted = hl_quoted(&document->arena, path);
    /* With "/." a second copy replaces the first, and does not land inside it. */
    hl_say_command(document, hl_is_folder(path) ? "cp -R %s/. %s" : "cp %s %s", quoted, name);
    if (!adoption->is_in_git)
        return;
    /* Many a .gitattributes converts the line ends of all files, and many a .gitignore hides *.gcda
     * and *.profdata. */
    hl_say_command(document, "printf '\\n%s%s binary\\n' >> .gitattributes", name,
                   hl_is_folder(path) ? "/**" : "");
    hl_say_command(document, "git add --force .gitattributes %s", name);
}

static void say_keep(hl_document *document, const hl_adoption *adoption, const char *home)
{
    hl_say(document, "Keep the profile with the sources, so that every clone has it. In %s:", home);
    hl_say_copy(document, adoption, adoption->profile, adoption->profile_name);
}

static void say_use(hl_document *document, const hl_adoption *adoption)
{
    const dialect *words = &dialects[adoption->system];
    say_keep(document, adoption, words->profile_home);
    if (words->place)
        hl_say(document, "Add these %s, and rebuild from clean:", words->place);
    else
        hl_say(document, "There, add these to the flags that the project already has, such as its "
                         "-O2, and rebuild from clean:");
    say_flags(document, adoption, adoption->anywhere.flags);
    say_cmake_archivers(document, adoption);
    say_tools(document, adoption);
    if (adoption->toolchain == HL_GCC)
        hl_say(document, "Other machines need the same release of gcc, and build folders of the "
                         "same names. gcc warns if it cannot use the profile.");
    else
        hl_say(document, "Other machines need this release of clang, or a later one.");
}

static void say_training(hl_document *document, const hl_adoption *adoption)
{
    const dialect *words = &dialects[adoption->system];
    const hl_adoption_steps *steps = &adoption->anywhere;
    hl_say(document, "In this build, gcc ties a profile to the path of the project, so each clone "
                     "must make its own.");
    if (!words->place) {
        hl_say(document,
               "Add these to the flags that the project already has, such as its -O2, and "
               "rebuild from clean:");
        say_flags(document, adoption, steps->training_flags);
        say_tools(document, adoption);
        hl_say(document, "Train:");
        hl_say_command(document, "%s", steps->training_command);
        hl_say(document, "Put these in place of the flags above, and rebuild from clean:");
        say_flags(document, adoption, steps->flags);
        return;
    }
    hl_say(document, "Add these %s:", words->place);
    hl_say_command(document, "%s", words->if_generate);
    say_flags(document, adoption, steps->training_flags);
    hl_say_command(document, "%s", words->else_if_use);
    say_flags(document, adoption, steps->flags);
    hl_say_command(document, "%s", words->end);
    say_cmake_archivers(document, adoption);
    say_tools(document, adoption);
    const char *verb = adoption->build_folder ? "configure" : "build from clean";
    const char *then = adoption->build_folder ? " and build" : "";
    hl_say(document, "In any clone, %s with %sgenerate%s. Then train:", verb, words->setting, then);
    hl_say_command(document, "%s", steps->training_command);
    hl_say(document, "Last, %s with %suse%s.", verb, words->setting, then);
}

/* Unlike RUSTFLAGS, this variable allows a blank in the path of a clone. */
static void say_for_rust(hl_document *document, const hl_adoption *adoption)
{
    hl_arena *arena = &document->arena;
    const char *lines = adoption->anywhere.rustflags.ptr;
    say_keep(document, adoption, "the top of the project");
    if (strchr(lines, '\n')) {
        const char *format = hl_replaced(arena, hl_replaced(arena, lines, "\\", "\\\\"), "%", "%%");
        format = hl_replaced(arena, format, "=" HL_PROFILE_HOME "/pgo", "=%s/pgo");
        hl_say(document, "Build there with this in the environment. It includes any rustflags of "
                         "the project's, since Cargo then ignores those:");
        hl_say_command(document, "CARGO_ENCODED_RUSTFLAGS=\"$(printf -- %s \"$PWD\")\"",
                       hl_quoted(arena, hl_replaced(arena, format, "\n", "\\037")));
    } else {
        hl_say(document, "Build there with this in the environment:");
        hl_say_command(document, "CARGO_ENCODED_RUSTFLAGS=\"%s\"", lines);
    }
    if (adoption->variable)
        hl_say_command(document, "%s", adoption->variable);
    hl_say(document, "Other machines need the same release of Rust, which a rust-toolchain.toml "
                     "ensures. Another release silently ignores the profile.");
}

void hl_report_adoption(hl_document *document, const hl_adoption *adoption)
{
    add_fields(document, adoption);
    if (adoption->toolchain == HL_GO) {
        say_keep(document, adoption, "the folder of the main package");
        hl_say(document, "`go build` then uses it, with no flag.");
    } else if (adoption->toolchain == HL_RUSTC) {
        say_for_rust(document, adoption);
    } else if (adoption->anywhere.training_command) {
        say_training(document, adoption);
    } else {
        say_use(document, adoption);
    }
}
