#include "measure/suite.h"

#include "exec/process.h"
#include "exec/words.h"
#include "io/files.h"

enum { USUAL_LAUNCHES = 5 };

void hl_suite_free(hl_suite *suite)
{
    free(suite->workloads.at);
    free(suite->variants.at);
    hl_arena_free(&suite->arena);
}

static void overlay(hl_suite_section *base, const hl_suite_section *over, hl_arena *arena)
{
#define TEXT(name) (base->name = over->name ? over->name : base->name)
#define NUMBER(name) (base->name = over->name >= 0 ? over->name : base->name)
    TEXT(name), TEXT(command), TEXT(folder), TEXT(setup), TEXT(cold), TEXT(background);
    TEXT(unit), TEXT(commit), TEXT(commercial);
    NUMBER(launches), NUMBER(cold_launches), NUMBER(weight);
    NUMBER(timeout_ns), NUMBER(settle_ns), NUMBER(duration_ns);
#undef TEXT
#undef NUMBER
    const char **env = HL_ARENA_NEW(arena, const char *, base->env_count + over->env_count);
    for (size_t i = 0; i < base->env_count + over->env_count; i++)
        env[i] = i < base->env_count ? base->env[i] : over->env[i - base->env_count];
    base->env = env;
    base->env_count += over->env_count;
}

hl_suite_section hl_suite_settings(hl_suite *suite, const hl_suite_section *workload,
                                   const hl_suite_section *variant)
{
    hl_arena *arena = &suite->arena;
    hl_suite_section all = {.launches = USUAL_LAUNCHES, .cold_launches = 1, .weight = 1};
    overlay(&all, &suite->common, arena);
    if (variant)
        overlay(&all, variant, arena);
    overlay(&all, workload, arena);
    if (variant && variant->command)
        all.command = strstr(workload->command, "{}")
                          ? hl_replaced(arena, workload->command, "{}", variant->command)
                          : hl_cstr_printf(arena, "%s %s", variant->command, workload->command);
    all.folder = all.folder ? hl_path_from(arena, suite->home, all.folder) : suite->home;
    if (!all.cold)
        all.cold_launches = 0;
    return all;
}

void hl_suite_expand(const char *text, const char *const *environment, hl_buf *out)
{
    while (*text) {
        bool braced = text[0] == '$' && text[1] == '{';
        hl_str name = {text + 1 + braced, 0};
        while (*text == '$' && (hl_is_alpha(name.ptr[name.len]) || name.ptr[name.len] == '_' ||
                                (name.len && hl_is_digit(name.ptr[name.len]))))
            name.len++;
        if (name.len && (!braced || name.ptr[name.len] == '}')) {
            hl_buf_add_text(out, hl_environment_value(environment, name));
            text = name.ptr + name.len + braced;
        } else {
            hl_buf_add_byte(out, *text);
            text += text[0] == '$' && text[1] == '$' ? 2 : 1;
        }
    }
}

const char *const *hl_suite_environment(const char *const *changes, size_t count, hl_arena *arena)
{
    hl_paths expanded = {0};
    hl_paths_add_all(arena, &expanded, hl_git_variables);
    for (size_t i = 0; i < count; i++) {
        hl_buf text = {0};
        hl_suite_expand(changes[i], hl_environment_with(arena, expanded.at), &text);
        hl_paths_add(arena, &expanded, hl_str_from_buf(arena, &text).ptr);
    }
    return hl_environment_with(arena, expanded.at);
}
