#include "pgo/go_profile.h"

#include "exec/process.h"
#include "io/signals.h"
#include "measure/record.h"
#include "read/load.h"
#include "write/formats/pprof/pprof.h"

enum { FEW_SAMPLES = 200 };

/* The sampler keeps nothing of what a workload prints, so it is run again to see why it fails. */
static bool report_failure(const hl_workload *workload, int64_t timeout_ns, int exit_code,
                           hl_error *err)
{
    hl_workload again = *workload;
    again.timeout_ms = hl_limit_ms(timeout_ns);
    if (hl_workload_run(&again, NULL, false, NULL, NULL, err))
        hl_error_set(err, HL_ERR_CHILD, "it failed with exit status %d", exit_code);
    return hl_fail_within(err, "training: %s", workload->name);
}

/* go takes samples of time, and not of cycles. */
static bool sample(const hl_project *project, const hl_workload *workload, int64_t timeout_ns,
                   hl_capture *all, hl_error *err)
{
    hl_record_request request = {
        (const char *[]){"/bin/sh", "-c", workload->command, NULL},
        hl_environment_with(project->arena, workload->environment),
        workload->folder,
        "/dev/null",
        project->shows_output ? "/dev/stderr" : "/dev/null",
        .confinement = workload->confinement,
        .duration_ns = timeout_ns,
        .events = (const char *[]){"cpu-clock"},
        .event_count = 1,
        .unwinding = HL_UNWIND_FRAME_POINTERS,
        .observer = project->observer,
    };
    hl_recording recording;
    if (!hl_record(&request, &recording, err))
        return hl_fail_within(
            err, "Go's profile needs `hotlap record`, or one from runtime/pprof as --profile");
    bool ok = (!hl_interrupted() || hl_fail(err, HL_ERR_CHILD, "interrupted")) &&
              (recording.exit_code == 0 ||
               report_failure(workload, timeout_ns, recording.exit_code, err)) &&
              hl_capture_merge(all, &recording.capture, err);
    hl_capture_free(&recording.capture);
    return ok;
}

bool hl_go_train(hl_project *project, const hl_build *build, hl_texts commands, int64_t timeout_ns,
                 const char *path, hl_error *err)
{
    /* The sampler finds a program's symbols by its path, so that must be the same for both. */
    hl_build moved = *build;
    if (!hl_enclosure_confine(&project->enclosure, &project->copied, NULL, &moved.confinement, err))
        return false;
    const hl_workload *workloads = hl_project_workloads(project, &moved, commands);
    hl_capture all = {0};
    hl_sink *sink = NULL;
    bool ok = HL_ALL(i, commands.len,
                     sample(project, &workloads[i], timeout_ns, &all, err) ||
                         hl_project_explain(project, &moved, err));
    ok = ok && hl_sink_open(path, &sink, err) && hl_write_pprof(&all, project->observer, sink, err);
    hl_capture_free(&all);
    return hl_sink_end(&sink, ok, err) && hl_go_check_profile(path, project->observer, err);
}

/* go matches a call by its line, counted from the start of the function. */
static hl_fixed usable_share(const hl_profile *profile, uint64_t *samples)
{
    hl_fixed weight = 0;
    HL_EACH (const hl_row, row, profile->rows) {
        if (row->stack == HL_ROOT || row->metric != 0)
            continue;
        const hl_frame *leaf = &profile->frames.at[profile->tree.nodes.at[row->stack].frame];
        if (leaf->start_line && hl_str_ends(hl_profile_text(profile, leaf->file), HL_S(".go"))) {
            weight += row->weight;
            *samples += row->samples;
        }
    }
    return weight;
}

bool hl_go_check_profile(const char *path, const hl_observer *observer, hl_error *err)
{
    HL_AUTO(hl_capture) capture = {0};
    uint64_t samples = 0;
    bool ok = hl_load_file(path, &(hl_needs){0}, &(hl_read_request){"pprof", .observer = observer},
                           &capture, err);
    ok = ok && ((capture.profile && usable_share(capture.profile, &samples)) ||
                hl_fail(err, HL_ERR_INPUT,
                        "the profile has no samples in Go functions with their lines; train on "
                        "longer workloads"));
    if (ok && samples && samples < FEW_SAMPLES)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "the profile has only %zu samples in Go code; train on longer workloads",
                  (size_t)samples);
    return ok;
}
