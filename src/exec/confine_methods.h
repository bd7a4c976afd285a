/* confine_methods.h: what confine.h and its two methods share. */
#ifndef HL_CONFINE_METHODS_H
#define HL_CONFINE_METHODS_H

#include "exec/confine.h"

/* Descriptors that a method does not use are -1. */
struct hl_confinement {
    hl_confine_plan plan;
    int user_namespace, mount_namespace, root;
    int ruleset;
};

bool hl_mounts_open(hl_confinement *confinement, hl_error *err);
bool hl_mounts_enter(const hl_confinement *confinement);

bool hl_landlock_open(hl_confinement *confinement, hl_error *err);
bool hl_landlock_enter(const hl_confinement *confinement);

#endif
