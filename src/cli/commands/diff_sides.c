#include "cli/commands/diff_sides.h"

#include "analyze/gate/checks.h"
#include "cli/gate.h"

bool hl_diff_sides_read(const hl_job *job, const hl_needs *needs, size_t base_operands,
                        hl_diff_sides *out, hl_error *err)
{
    *out = (hl_diff_sides){HL_NEW(hl_diff_input, job->file_count),
                           .captures = HL_NEW(hl_capture, job->file_count)};
    bool is_divided = base_operands != SIZE_MAX;
    bool ok = is_divided || job->operands.len <= 2;
    bool loaded = !ok || hl_load_apart(&job->inputs, needs, &job->request, out->captures, err);
    hl_console_settle(job->console);
    if (!loaded || !hl_job_check_strict(job, err))
        return false;
    for (size_t i = 0; i < job->file_count; i++) {
        hl_capture *capture = &out->captures[i];
        if (!capture->format)
            continue;
        hl_diff_input *input = &out->inputs[out->count++];
        *input = (hl_diff_input){capture, hl_source_name_of(job->files[i])};
        input->written_ns = job->inputs.files.at[i].written_ns;
        if (capture->trace)
            input->scope = hl_job_scope_of(job, capture->trace);
        out->base_count += job->inputs.files.at[i].operand < (is_divided ? base_operands : 1);
    }
    if (job->operands.len == 1) {
        out->base_count = 1;
        ok = out->count <= 2;
    }
    return ok || hl_fail(err, HL_ERR_USAGE,
                         "with more than two files, put --vs between the base's and the new ones");
}

void hl_diff_sides_add_checks(const hl_diff_sides *sides, const hl_job *job, hl_gate *gate)
{
    bool *used = HL_NEW(bool, job->file_count);
    for (size_t i = 0; i < job->file_count; i++) {
        used[i] = sides->captures[i].format;
        hl_capture_add_checks(&sides->captures[i], hl_source_name_of(job->files[i]), &job->view,
                              gate);
    }
    hl_gate_add_unread_files(gate, &job->inputs, used);
    free(used);
}

void hl_diff_sides_free(hl_diff_sides *sides, const hl_job *job)
{
    for (size_t i = 0; sides->captures && i < job->file_count; i++)
        hl_capture_free(&sides->captures[i]);
    free(sides->captures);
    free(sides->inputs);
}
