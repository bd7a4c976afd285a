/* project.h: building a project in copies of its folder, with flags added. */
#ifndef HL_PROJECT_H
#define HL_PROJECT_H

#include "base/observer.h"
#include "io/temp.h"
#include "measure/subjects.h"
#include "pgo/shims.h"
#include "pgo/tree_copy.h"
#include "pgo/workload.h"

/* The caller fills the first group. Paths are absolute, and texts live in the arena. */
typedef struct {
    const char *command;  /* For sh. */
    const char *compiler; /* Null for the one that the build asks for. */
    bool shows_output;
    const hl_observer *observer;
    hl_arena *arena;
    const char *const *linked; /* As in hl_copy_request. */

    const char *root;
    const char *binary; /* From the root. */
    hl_temp *temp;
    const char *work;
    const char *site;      /* Where every build runs, since profiles can depend on the path. */
    const char *configure; /* Runs before the command; or null. */
    size_t builds;
    hl_copy_result copied;
} hl_project;

/* The project is the current folder, and `binary` is what its build makes there. */
bool hl_project_open(hl_project *project, const char *binary, hl_error *err);
void hl_project_close(hl_project *project);

typedef struct {
    const char *tree, *binary;
    const char *library_path; /* A variable that leads to the libraries that were built, or null. */
    uint64_t digest;          /* Of the program and those. */
    hl_str log;
    hl_compiler_calls calls;
} hl_build;

/* `title` is what messages call it, as in "the baseline build". */
bool hl_project_build(hl_project *project, const char *title, const hl_build_flags *flags,
                      hl_build *out, hl_error *err);

/* A copy of a build that lacks its program, for the caller to put another there. */
bool hl_project_twin(hl_project *project, const hl_build *build, hl_build *out, hl_error *err);

/* Frees the disk space of a build that is no longer needed. */
void hl_build_discard(const hl_build *build);

/* The commands as workloads that run in the build's tree, on its program. */
hl_workload *hl_project_workloads(const hl_project *project, const hl_build *build,
                                  hl_texts commands);

#endif
