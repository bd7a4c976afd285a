#include "exec/confine.h"

#include <unistd.h>

#include "exec/child.h"
#include "exec/confine_methods.h"

const char *hl_confine_method_name(hl_confine_method method)
{
    static const char *const names[] = {"none", "landlock", "namespace"};
    return names[method];
}

/* A system may let a namespace be made, and not be entered. */
static bool works(hl_confine_method method)
{
    hl_confinement *confinement;
    hl_write_rules rules = {0};
    if (!hl_confinement_open(&(hl_confine_plan){method, &rules}, &confinement, HL_UNREPORTED))
        return false;
    pid_t child = hl_fork(0);
    if (child == 0)
        _exit(!hl_confinement_enter(confinement, "/"));
    bool ok = child > 0 && hl_wait_for(child) == 0;
    hl_confinement_close(confinement);
    return ok;
}

hl_confine_method hl_confine_best_method(void)
{
    if (works(HL_CONFINE_MOUNTS))
        return HL_CONFINE_MOUNTS;
    return works(HL_CONFINE_LANDLOCK) ? HL_CONFINE_LANDLOCK : HL_CONFINE_NONE;
}

bool hl_confinement_open(const hl_confine_plan *plan, hl_confinement **out, hl_error *err)
{
    *out = NULL;
    if (plan->method == HL_CONFINE_NONE)
        return true;
    hl_confinement *confinement = HL_NEW(hl_confinement, 1);
    *confinement = (hl_confinement){*plan, -1, -1, -1, -1};
    bool ok = plan->method == HL_CONFINE_MOUNTS ? hl_mounts_open(confinement, err)
                                                : hl_landlock_open(confinement, err);
    if (ok)
        *out = confinement;
    else
        hl_confinement_close(confinement);
    return ok;
}

void hl_confinement_close(hl_confinement *confinement)
{
    if (!confinement)
        return;
    hl_close(&confinement->user_namespace);
    hl_close(&confinement->mount_namespace);
    hl_close(&confinement->root);
    hl_close(&confinement->ruleset);
    free(confinement);
}

bool hl_confinement_enter(const hl_confinement *confinement, const char *folder)
{
    if (!confinement)
        return !folder || chdir(folder) == 0;
    bool is_in = confinement->plan.method == HL_CONFINE_MOUNTS ? hl_mounts_enter(confinement)
                                                               : hl_landlock_enter(confinement);
    return is_in && chdir(hl_confinement_inner_path(confinement, folder)) == 0;
}

static bool is_replaced(const hl_confinement *confinement, const char *path)
{
    for (size_t i = 0; confinement && i < confinement->plan.replaced_count; i++)
        if (hl_path_is_within(path, confinement->plan.replaced[i]))
            return true;
    return false;
}

const char *hl_confinement_inner_path(const hl_confinement *confinement, const char *path)
{
    const char *mirror = confinement ? confinement->plan.mirror : NULL;
    if (mirror && hl_path_is_within(path, mirror) &&
        is_replaced(confinement, path + strlen(mirror)))
        return path + strlen(mirror);
    return path;
}

const char *hl_confinement_outer_path(const hl_confinement *confinement, hl_arena *arena,
                                      const char *path)
{
    if (!confinement || !is_replaced(confinement, path))
        return path;
    return hl_cstr_printf(arena, "%s%s", confinement->plan.mirror, path);
}
