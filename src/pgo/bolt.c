#include "pgo/bolt.h"

#include "exec/process.h"
#include "pgo/program.h"
#include "pgo/tools.h"

enum { OLDEST_BOLT = 18, NEWEST_BOLT = 60 }; /* cdsort came with the oldest. */

bool hl_bolt_find(hl_arena *arena, hl_bolt_tools *out, hl_error *err)
{
    const char *found = NULL;
    for (unsigned major = NEWEST_BOLT; !found && major >= OLDEST_BOLT; major--)
        found = hl_tool_named(arena, hl_cstr_printf(arena, "llvm-bolt-%u", major));
    found = found ? found : hl_tool_named(arena, "llvm-bolt");
    /* Started through a link, it does not find its runtime library. */
    out->bolt = found ? hl_path_absolute(arena, found) : NULL;
    out->merge = found ? hl_tool_named(arena, hl_path_join(arena, hl_path_parent(arena, out->bolt),
                                                           "merge-fdata"))
                       : NULL;
    return out->merge || hl_fail(err, HL_ERR_INPUT,
                                 "--bolt needs llvm-bolt and merge-fdata, of LLVM %d or later "
                                 "(Debian: bolt-19 and libbolt-19-dev)",
                                 OLDEST_BOLT);
}

/* `flags` are as a shell takes them. */
static bool run_bolt(const hl_project *project, const hl_bolt_tools *tools, const hl_build *from,
                     const hl_build *to, const char *flags, hl_error *err)
{
    const char *line = hl_cstr_printf(project->arena, "exec \"$0\" \"$1\" -o \"$2\" %s", flags);
    hl_process_request request = {
        (const char *[]){"/bin/sh", "-c", line, tools->bolt, from->binary, to->binary, NULL},
        .observer = project->observer,
        .activity = "BOLT",
        .shows_output = project->shows_output,
        .name = "llvm-bolt",
        .alarms = (const char *[]){"possibly stale", NULL},
    };
    return hl_process_run(&request, err);
}

static bool train(const hl_project *project, const hl_build *build, hl_texts commands,
                  int64_t timeout_ms, const char *folder, hl_paths *files, hl_error *err)
{
    hl_workload *workloads = hl_project_workloads(project, build, commands);
    size_t first = files->len;
    for (size_t i = 0; i < commands.len; i++) {
        size_t before = files->len;
        files->len = first;
        workloads[i].timeout_ms = timeout_ms;
        hl_progress(project->observer, workloads[i].name, 0, 0);
        if (!hl_workload_run(&workloads[i], NULL, project->shows_output, NULL, project->observer,
                             err) ||
            !hl_list_files(folder, ".fdata", project->arena, files, err))
            return hl_project_explain(project, build, err) ||
                   hl_fail_within(err, "%s", workloads[i].name);
        if (files->len == before)
            return hl_fail(err, HL_ERR_CHILD,
                           "%s wrote no profile for BOLT; the program must end by exit, or by "
                           "returning from main",
                           workloads[i].name);
    }
    return true;
}

bool hl_bolt_optimise(hl_project *project, const hl_bolt_tools *tools, const hl_build *build,
                      hl_texts training, int64_t timeout_ms, const char *profile, hl_build *out,
                      hl_error *err)
{
    hl_arena *arena = project->arena;
    if (!hl_program_has_section(build->binary, ".rela.text") ||
        !hl_program_has_section(build->binary, ".symtab"))
        return hl_fail(
            err, HL_ERR_INPUT,
            "%s lacks the symbols and relocations that BOLT needs; do not strip it in the build",
            project->binary);
    const char *folder = hl_path_join(arena, project->work, "bolt");
    const char *instrument = hl_cstr_printf(
        arena, "-instrument --instrumentation-file-append-pid --instrumentation-file=%s/run",
        hl_quoted(arena, folder));
    hl_paths merge = {0};
    hl_paths_add(arena, &merge, tools->merge);
    hl_build instrumented = {0};
    bool ok = hl_make_folders(folder, err) && hl_project_twin(project, build, &instrumented, err) &&
              run_bolt(project, tools, build, &instrumented, instrument, err) &&
              train(project, &instrumented, training, timeout_ms, folder, &merge, err);
    hl_build_discard(&instrumented);
    HL_AUTO(hl_buf) merged = {0};
    return ok && hl_process_run(&(hl_process_request){merge.at, .output = &merged}, err) &&
           hl_write_file(profile, hl_buf_str(&merged), err) &&
           hl_project_twin(project, build, out, err) &&
           run_bolt(project, tools, build, out,
                    hl_cstr_printf(arena, "-data=%s " HL_BOLT_FLAGS, hl_quoted(arena, profile)),
                    err);
}
