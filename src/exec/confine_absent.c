/* Stands in for both methods of confinement where the system, or its headers, have neither. */
#include "exec/confine_methods.h"

bool hl_mounts_open(hl_confinement *confinement, hl_error *err)
{
    (void)confinement;
    return hl_fail(err, HL_ERR_SYSTEM, "this build of hotlap cannot confine programs");
}

bool hl_mounts_enter(const hl_confinement *confinement)
{
    (void)confinement;
    return false;
}

bool hl_landlock_open(hl_confinement *confinement, hl_error *err)
{
    return hl_mounts_open(confinement, err);
}

bool hl_landlock_enter(const hl_confinement *confinement)
{
    return hl_mounts_enter(confinement);
}
