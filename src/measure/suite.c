#include "measure/suite.h"

#include "exec/process.h"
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

static const char *combined(const char *workload, const char *variant, hl_arena *arena)
{
    if (!strstr(workload, "{}"))
        return hl_str_printf(arena, "%s %s", variant, workload).ptr;
    hl_buf text = {0};
    for (const char *hole; (hole = strstr(workload, "{}")); workload = hole + 2)
        hl_buf_printf(&text, "%.*s%s", (int)(hole - workload), workload, variant);
    hl_buf_add_text(&text, workload);
    return hl_str_from_buf(arena, &text).ptr;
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
        all.command = combined(workload->command, variant->command, arena);
    if (!all.folder)
        all.folder = suite->home;
    else if (all.folder[0] != '/')
        all.folder = hl_path_join(arena, suite->home, all.folder);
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
    size_t first = 0;
    while (hl_git_variables[first])
        first++;
    const char **expanded = HL_ARENA_NEW(arena, const char *, first + count + 1);
    memcpy((void *)expanded, (const void *)hl_git_variables, first * sizeof *expanded);
    const char *const *environment = hl_environment_with(arena, expanded);
    hl_buf text = {0};
    for (size_t i = 0; i < count; i++) {
        text.len = 0;
        hl_suite_expand(changes[i], environment, &text);
        expanded[first + i] = hl_str_copy(arena, hl_buf_str(&text)).ptr;
        environment = hl_environment_with(arena, expanded);
    }
    hl_buf_free(&text);
    return environment;
}
