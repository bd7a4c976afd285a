/* project.h: building a project in confined copies of its folder, with flags added. */
#ifndef HL_PROJECT_H
#define HL_PROJECT_H

#include "io/temp.h"
#include "pgo/enclosure.h"
#include "pgo/shims.h"
#include "pgo/workload.h"

/* The caller fills the first group. Paths are absolute, and texts live in the arena. */
typedef struct {
    const char *command;  /* For sh. */
    const char *compiler; /* Null for the one that the build asks for. */
    bool shows_output;
    const hl_observer *observer;
    hl_arena *arena;
    hl_texts linked; /* Paths in the project that its copies only link to, as typed. */
    hl_enclosure enclosure;

    const char *root;
    const char *typed_root; /* $PWD, if that leads to the root through a link; else null. */
    const char *binary;     /* From the root. */
    hl_temp *temp;
    const char *work;
    hl_mirror_request site; /* Where every build runs, since profiles can depend on the path. */
    const char *configure;  /* Runs before the command; or null. */
    const char *go_flags;   /* The user's own GOFLAGS. */
    size_t builds;
    hl_mirror copied;
} hl_project;

/* The project is the current folder, and `binary` is what its build makes there. */
bool hl_project_open(hl_project *project, const char *binary, hl_error *err);
void hl_project_close(hl_project *project);

/* The path at which builds see their copy. */
const char *hl_project_top(const hl_project *project);

/* The paths are as hotlap sees them. */
typedef struct {
    const char *mirror, *tree, *binary;
    const hl_confinement *confinement; /* For its workloads. */
    bool has_libraries;                /* The build made shared ones. */
    uint64_t digest;                   /* Of the program and those. */
    hl_str log;
    hl_compiler_calls calls;
} hl_build;

/* `title` is what messages call it, as in "the baseline build". */
bool hl_project_build(hl_project *project, const char *title, const hl_build_flags *flags,
                      hl_build *out, hl_error *err);

/* A copy of a build that lacks its program, for the caller to put another there. */
bool hl_project_twin(hl_project *project, const hl_build *build, hl_build *out, hl_error *err);

/* Copies the build's tree to `place`, where it outlives the project. */
bool hl_project_extract(const hl_project *project, const hl_build *build, const char *place,
                        hl_error *err);

/* Frees the disk space of a build that is no longer needed. */
void hl_build_discard(const hl_build *build);

/* NAME=VALUE, which leads a program to the libraries that were built below `folder`, once that is
 * at the path `seen_as`. Null if there are none. */
const char *hl_library_path(hl_arena *arena, const char *folder, const char *seen_as);

/* The commands as workloads that run in the build's tree, on its program. */
hl_workload *hl_project_workloads(const hl_project *project, const hl_build *build,
                                  hl_texts commands);

/* For the failure of such a workload: if it was refused a write, adds the path and the cure to
 * `err`, which holds what it printed. Returns false. */
bool hl_project_explain(const hl_project *project, const hl_build *build, hl_error *err);

#endif
