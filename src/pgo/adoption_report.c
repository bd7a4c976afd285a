#include "pgo/adoption_report.h"

#include "exec/words.h"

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

static void say_variable(hl_document *document, const char *name, const char *value)
{
    if (value)
        hl_document_say(document, HL_PART_COMMAND, "%s=%s", name,
                        hl_quoted(&document->arena, value));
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

static const char *for_make(hl_arena *arena, const char *flags)
{
    return hl_replaced(arena, hl_replaced(arena, flags, "$", "$$"), "#", "\\#");
}

static const char *for_meson(hl_arena *arena, const char *flags)
{
    const char *list = NULL;
    for (const char *const *word = hl_words_of(arena, flags); *word; word++) {
        const char *text = hl_replaced(arena, hl_replaced(arena, *word, "\\", "\\\\"), "'", "\\'");
        list = hl_cstr_printf(arena, "%s%s'%s'", list ? list : "", list ? ", " : "", text);
    }
    return list;
}

/* Each form adds to the project's own flags. CFLAGS in the environment would replace a default such
 * as -O2, and is ignored by most Makefiles and by a folder that is already configured. */
static void say_flags(hl_document *document, const hl_adoption *adoption, hl_c_flags flags)
{
    hl_arena *arena = &document->arena;
    switch (adoption->system) {
    case HL_MAKE:
        hl_document_say(document, HL_PART_COMMAND, "override CFLAGS += %s",
                        for_make(arena, flags.compile));
        hl_document_say(document, HL_PART_COMMAND, "override CXXFLAGS += %s",
                        for_make(arena, flags.compile));
        hl_document_say(document, HL_PART_COMMAND, "override LDFLAGS += %s",
                        for_make(arena, flags.link));
        break;
    case HL_CMAKE:
        hl_document_say(document, HL_PART_COMMAND,
                        "add_compile_options([[$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:%s>]])",
                        flags.compile);
        hl_document_say(document, HL_PART_COMMAND, "add_link_options([[SHELL:%s]])", flags.link);
        break;
    case HL_MESON:
        hl_document_say(document, HL_PART_COMMAND,
                        "add_global_arguments(%s, language: ['c', 'cpp'])",
                        for_meson(arena, flags.compile));
        hl_document_say(document, HL_PART_COMMAND,
                        "add_global_link_arguments(%s, language: ['c', 'cpp'])",
                        for_meson(arena, flags.link));
        break;
    default:
        say_variable(document, "CFLAGS", flags.compile);
        say_variable(document, "CXXFLAGS", flags.compile);
        say_variable(document, "LDFLAGS", flags.link);
    }
}

static void say_where(hl_document *document, const hl_adoption *adoption, hl_c_flags flags)
{
    static const char *const places[] = {
        [HL_OTHER_SYSTEM] = "Add these to the flags that the project already has, such as its -O2",
        [HL_MAKE] =
            ("Add these at the end of each Makefile that compiles or links (a rule that does "
             "not use the variables needs the flags itself)"),
        [HL_CMAKE] = "Add these to the top CMakeLists.txt, right after project()",
        [HL_MESON] = "Add these to the top meson.build, right after project()",
    };
    hl_document_say(document, HL_PART_PARAGRAPH,
                    "%s, and rebuild from clean:", places[adoption->system]);
    say_flags(document, adoption, flags);
    if (adoption->system == HL_CMAKE && adoption->ar) {
        hl_document_say(document, HL_PART_COMMAND, "set(CMAKE_AR [[%s]])", adoption->ar);
        hl_document_say(document, HL_PART_COMMAND, "set(CMAKE_RANLIB [[%s]])", adoption->ranlib);
    }
}

static void say_tools(hl_document *document, const hl_adoption *adoption)
{
    bool needs_ar = adoption->ar && adoption->system != HL_CMAKE;
    if (!adoption->is_compiler_chosen && !needs_ar)
        return;
    hl_document_say(document, HL_PART_PARAGRAPH, "%s:",
                    adoption->system == HL_CMAKE || adoption->system == HL_MESON
                        ? "Configure the build folder anew, with these in the environment"
                        : "Make the build use these programs in place of its usual ones");
    if (adoption->is_compiler_chosen) {
        say_variable(document, "CC", adoption->cc);
        say_variable(document, "CXX", adoption->cxx);
    }
    if (needs_ar) {
        say_variable(document, "AR", adoption->ar);
        say_variable(document, "RANLIB", adoption->ranlib);
    }
}

static void report_for_c(hl_document *document, const hl_adoption *adoption)
{
    add_c_field(document, "flags", adoption, adoption->flags);
    if (!adoption->training_command) {
        say_where(document, adoption, adoption->flags);
        say_tools(document, adoption);
        if (adoption->only_folder)
            hl_document_say(document, HL_PART_PARAGRAPH,
                            "gcc finds this profile by absolute paths, so it serves only a build "
                            "in %s that uses the same build folder. For another place, run hotlap "
                            "there.",
                            adoption->only_folder);
        return;
    }
    add_c_field(document, "training_flags", adoption, adoption->training_flags);
    hl_document_say(document, HL_PART_PARAGRAPH,
                    "gcc finds this profile by absolute paths, and without a mount namespace the "
                    "builds ran at another path than yours. So make a profile in your own folder.");
    say_where(document, adoption, adoption->training_flags);
    say_tools(document, adoption);
    hl_document_say(document, HL_PART_PARAGRAPH, "Train:");
    hl_document_say(document, HL_PART_COMMAND, "%s", adoption->training_command);
    hl_document_say(document, HL_PART_PARAGRAPH,
                    "Put these in place of the flags above, and rebuild from clean:");
    say_flags(document, adoption, adoption->flags);
}

/* Either variable replaces the flags in Cargo's configuration. RUSTFLAGS is split at blanks, and
 * knows no quotes; the other is split at the byte 0x1f. */
static void report_for_rust(hl_document *document, const hl_adoption *adoption)
{
    hl_arena *arena = &document->arena;
    const char *lines =
        hl_str_copy(arena, hl_str_slice(adoption->rustflags, 0, adoption->rustflags.len - 1)).ptr;
    variables all = {0};
    hl_document_say(document, HL_PART_PARAGRAPH,
                    "Build with this in the environment. It includes the project's own rustflags, "
                    "which Cargo then ignores:");
    if (strchr(lines, ' ')) {
        const char *format = hl_replaced(arena, hl_replaced(arena, lines, "\\", "\\\\"), "%", "%%");
        set(&all, "CARGO_ENCODED_RUSTFLAGS", hl_replaced(arena, lines, "\n", "\037"));
        hl_document_say(document, HL_PART_COMMAND, "CARGO_ENCODED_RUSTFLAGS=\"$(printf -- %s)\"",
                        hl_quoted(arena, hl_replaced(arena, format, "\n", "\\037")));
    } else {
        set(&all, "RUSTFLAGS", hl_replaced(arena, lines, "\n", " "));
        say_variable(document, "RUSTFLAGS", hl_replaced(arena, lines, "\n", " "));
    }
    hl_str value = hl_str_of(adoption->variable);
    hl_str name;
    if (hl_str_split(&value, '=', &name)) {
        set(&all, hl_str_copy(arena, name).ptr, value.ptr);
        hl_document_say(document, HL_PART_COMMAND, "%s", adoption->variable);
    }
    add_field(document, "flags", &all);
}

static void report_for_go(hl_document *document, const hl_adoption *adoption)
{
    variables all = {0};
    set(&all, "GOFLAGS", adoption->go_flags);
    add_field(document, "flags", &all);
    hl_document_say(document, HL_PART_PARAGRAPH,
                    "Copy the profile into the folder of the main package, or build with this in "
                    "the environment:");
    say_variable(document, "GOFLAGS", adoption->go_flags);
}

void hl_report_adoption(hl_document *document, const hl_adoption *adoption)
{
    hl_document_field(document, "profile_is_tied_to_path", hl_bool(adoption->training_command));
    hl_document_field(document, "training_command", hl_text_of(adoption->training_command));
    if (adoption->toolchain == HL_GO)
        report_for_go(document, adoption);
    else if (adoption->toolchain == HL_RUSTC)
        report_for_rust(document, adoption);
    else
        report_for_c(document, adoption);
}
