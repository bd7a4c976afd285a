/* adoption.h: what the user must change in their own build to get the program that `pgo auto` made.
 */
#ifndef HL_ADOPTION_H
#define HL_ADOPTION_H

#include "pgo/toolchain.h"

/* In the steps for any clone, the folder that holds the profile. Each build system has its own way
 * to spell that. A flag that contains it is in single quotes. */
#define HL_PROFILE_HOME "$PWD"

typedef enum { HL_OTHER_SYSTEM, HL_MAKE, HL_CMAKE, HL_MESON } hl_build_system;

/* Flags for C and C++, as a shell takes them. */
typedef struct {
    const char *compile, *link; /* `link` includes `compile`. */
} hl_c_flags;

typedef struct {
    hl_c_flags flags;
    /* If gcc's profile does not fit, since it goes by absolute paths: `flags` then name a profile
     * that is still to be made, by a build with `training_flags` and then this command. */
    const char *training_command;
    hl_c_flags training_flags;
    hl_str rustflags; /* The project's own and the new ones, with a newline between them. */
} hl_adoption_steps;

/* Whatever does not apply is null. The texts live in the project's arena. */
typedef struct {
    hl_toolchain_kind toolchain;
    hl_build_system system;
    const char *build_folder; /* CMake's or Meson's, from the top of the project. */
    bool is_in_git;

    const char *profile;      /* Among the results. */
    const char *profile_name; /* For its copy in the project. */
    hl_adoption_steps here;   /* For this folder on this machine, with the profile where it is. */
    hl_adoption_steps anywhere;

    const char *cc, *cxx, *ar, *ranlib;
    bool is_compiler_chosen; /* By the user or a configured folder, and not by the build command. */
    const char *variable;    /* NAME=VALUE, besides the rustflags. */
    const char *go_flags;
} hl_adoption;

typedef struct {
    const hl_project *project;
    const hl_toolchain *toolchain;
    hl_recipe recipe; /* With the path that its profile has among the results. */
    const hl_build *baseline, *optimised;
    hl_texts training;
    const char *results; /* Their folder. */
} hl_adoption_request;

hl_adoption hl_adoption_of(const hl_adoption_request *request);

#endif
