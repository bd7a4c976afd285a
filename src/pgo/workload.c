#include "pgo/workload.h"

#include "exec/process.h"
#include "io/sink.h"
#include "pgo/tools.h"

enum { LINGER_MS = 10000, GRACE_MS = 2000 };

const char *hl_with_path(hl_arena *arena, const char *line, const char *path, const char *new)
{
    hl_buf text = {0};
    size_t length = strlen(path);
    for (const char *at = line; *at;) {
        bool is_whole = strncmp(at, path, length) == 0 &&
                        strchr("/:" HL_BETWEEN_WORDS, at[length]) &&
                        (at == line || strchr("C:" HL_BETWEEN_WORDS, at[-1]));
        hl_buf_add(&text, is_whole ? hl_str_of(new) : (hl_str){at, 1});
        at += is_whole ? length : 1;
    }
    return hl_str_from_buf(arena, &text).ptr;
}

/* {} stands for a whole word, so quotes around it are the user's way to allow for spaces. */
static const char *bound(hl_arena *arena, const char *line, const char *binary)
{
    line = hl_replaced(arena, hl_replaced(arena, line, "\"{}\"", "{}"), "'{}'", "{}");
    return hl_replaced(arena, line, "{}", hl_quoted(arena, binary));
}

bool hl_workload_bind(hl_workload *workload, const char *binary, hl_arena *arena, hl_error *err)
{
    if (!binary)
        return !hl_str_starts(hl_str_of(workload->command), HL_S("{}")) ||
               hl_fail(err, HL_ERR_USAGE, "%s: say with --binary what {} stands for",
                       workload->name);
    if (!workload->recipe)
        workload->recipe = workload->command;
    workload->command = bound(arena, workload->command, binary);
    if (workload->setup)
        workload->setup = bound(arena, workload->setup, binary);
    return true;
}

static bool choose_variant(hl_suite *suite, const char *name, bool has_binary,
                           const hl_suite_section **out, hl_error *err)
{
    *out = !name && suite->variants.len == 1 ? suite->variants.at : NULL;
    for (size_t i = 0; name && i < suite->variants.len; i++)
        if (strcmp(suite->variants.at[i].name, name) == 0)
            *out = &suite->variants.at[i];
    if (name && !*out)
        return hl_fail(err, HL_ERR_USAGE, "%s has no variant called %s", suite->path, name);
    if (has_binary && suite->variants.len) {
        hl_suite_section *stand_in = HL_ARENA_NEW(&suite->arena, hl_suite_section, 1);
        *stand_in = *out ? **out : suite->common;
        stand_in->env_count = *out ? stand_in->env_count : 0;
        if (!name && suite->variants.at->command)
            stand_in->command = "{}";
        *out = stand_in;
    }
    return *out || !suite->variants.len ||
           hl_fail(err, HL_ERR_USAGE,
                   "%s has several variants; name the instrumented one with --variant, or give "
                   "--binary",
                   suite->path);
}

static const char *recipe_of(const hl_suite_section *settings, hl_arena *arena)
{
    hl_buf text = {0};
    hl_buf_printf(&text, "%s\n%s", settings->command, settings->setup ? settings->setup : "");
    for (size_t i = 0; i < settings->env_count; i++)
        hl_buf_printf(&text, "\n%s", settings->env[i]);
    return hl_str_from_buf(arena, &text).ptr;
}

bool hl_workloads_of_suite(hl_suite *suite, const char *variant, bool has_binary,
                           const hl_observer *observer, hl_workloads *out, hl_error *err)
{
    const hl_suite_section *chosen;
    if (!choose_variant(suite, variant, has_binary, &chosen, err))
        return false;
    for (size_t i = 0; i < suite->workloads.len; i++) {
        hl_suite_section all = hl_suite_settings(suite, &suite->workloads.at[i], chosen);
        if (all.duration_ns)
            hl_notify(observer, HL_NOTICE_DAMAGE,
                      "%s: training ignores `duration`, since a program that is stopped writes no "
                      "profile; it must end by itself",
                      all.name);
        if (all.weight > 0)
            HL_PUSH(*out, (hl_workload){all.name, all.command, all.setup, all.folder,
                                        hl_suite_environment(all.env, all.env_count, &suite->arena),
                                        all.weight, hl_limit_ms(all.timeout_ns),
                                        recipe_of(&all, &suite->arena)});
    }
    return true;
}

/* Roughly as a shell would take it: this serves only to explain failures and notice rebuilds. */
static const char *take_word(const char **line, hl_arena *arena)
{
    hl_buf word = {0};
    const char *at = *line + strspn(*line, " \t\n;&|()<>");
    for (char quote = 0; *at && (quote || !strchr(" \t\n;&|()<>", *at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            hl_buf_add_byte(&word, *at);
    }
    *line = at;
    return hl_str_from_buf(arena, &word).ptr;
}

void hl_workload_programs(const hl_workload *workload, hl_arena *arena, hl_paths *out)
{
    for (const char *rest = workload->command; *rest;) {
        const char *word = take_word(&rest, arena);
        if (workload->folder && strchr(word, '/'))
            word = hl_path_from(arena, workload->folder, word);
        const char *program =
            hl_tool_named(arena, hl_confinement_outer_path(workload->confinement, arena, word));
        if (program)
            hl_paths_add(arena, out, program);
    }
}

bool hl_workload_names(const hl_workload *workload, const char *path, hl_arena *arena)
{
    for (const char *rest = workload->command; *rest;) {
        const char *word = take_word(&rest, arena);
        word = strchr(word, '=') ? strchr(word, '=') + 1 : word;
        if (hl_path_replaces(path,
                             workload->folder ? hl_path_from(arena, workload->folder, word) : word))
            return true;
    }
    return false;
}

static const char *const *environment_of(const hl_workload *workload, const char *const *changes,
                                         hl_arena *arena)
{
    hl_paths all = {0};
    hl_paths_add_all(arena, &all, workload->environment);
    hl_paths_add_all(arena, &all, changes);
    return hl_environment_with(arena, all.at);
}

static bool run_setup(const hl_workload *workload, bool shows_output, hl_arena *arena,
                      hl_error *err)
{
    const char *nowhere[] = {"LLVM_PROFILE_FILE=/dev/null", "GCOV_PREFIX=/dev/null",
                             "GCOV_ERROR_FILE=/dev/null", NULL};
    hl_process_request request = {
        (const char *[]){"/bin/sh", "-c", workload->setup, NULL},
        .shows_output = shows_output,
        .name = "its setup",
        .folder = workload->folder,
        .environment = environment_of(workload, nowhere, arena),
        .confinement = workload->confinement,
    };
    return !workload->setup || hl_process_run(&request, err);
}

static void add_cure(hl_error *err)
{
    if (strstr(err->message, "__llvm_profile_counter_bias"))
        hl_error_append(err,
                        "; %%c in --pattern needs a build with -mllvm -runtime-counter-relocation");
    else if (strstr(err->message, "Temporal profiles do not support"))
        hl_error_append(err, "; a temporal build needs %%p in --pattern, not %%m");
    else if (strstr(err->message, "Failed to write file") || strstr(err->message, ":Cannot "))
        hl_error_append(err,
                        "; check that the program may write there, and that the disk has room");
    else if (strstr(err->message, "different checksum"))
        hl_error_append(err,
                        "; two builds write to the same files, so rebuild all of it from clean");
    else if (strstr(err->message, "free(): invalid pointer"))
        hl_error_append(err, "; gcc's runtime does that if -fprofile-generate names a relative "
                             "folder: give --binary");
}

bool hl_workload_run(const hl_workload *workload, const char *const *changes, bool shows_output,
                     hl_buf *output, const hl_observer *observer, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    bool had_leftovers = false;
    hl_process_request request = {
        (const char *[]){"/bin/sh", "-c", workload->command, NULL},
        workload->timeout_ms,
        .shows_output = shows_output,
        .name = "it",
        .folder = workload->folder,
        .environment = environment_of(workload, changes, &arena),
        .confinement = workload->confinement,
        .output = output,
        .linger_ms = LINGER_MS,
        .grace_ms = GRACE_MS,
        .had_leftovers = &had_leftovers,
        .alarms = (const char *[]){"LLVM Profile Error", "LLVM Profile Warning: Unable to merge",
                                   "libgcov profiling error", NULL},
    };
    bool ok = run_setup(workload, shows_output, &arena, err) && hl_process_run(&request, err);
    if (!ok)
        add_cure(err);
    else if (had_leftovers)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: it left processes running, which were stopped after %d s and may have "
                  "written no profile; make it end them, and wait",
                  workload->name, LINGER_MS / 1000);
    return ok;
}
