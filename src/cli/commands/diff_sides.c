#include "cli/commands/diff_sides.h"

#include <sys/stat.h>

#include "analyze/gate/checks.h"
#include "cli/gate.h"

typedef struct {
    const hl_job *job;
    hl_capture *captures;
    size_t next; /* Of the job's files. */
} collector;

/* Takes the capture for itself, and leaves only the count of files to be merged. */
static bool collect(void *context, hl_capture *one, const char *name, hl_error *err)
{
    collector *work = context;
    if (!hl_job_check_capture(work->job, one, err))
        return false;
    while (strcmp(hl_source_name_of(work->job->files[work->next]), name) != 0)
        work->next++;
    if (one->profile)
        hl_profile_drop_indexes(one->profile);
    work->captures[work->next++] = *one;
    *one = (hl_capture){one->format, .files = one->files};
    return true;
}

/* An operand at a time, so that the two sides can be of different formats. */
static bool read_operands(hl_job *job, hl_capture *captures, hl_error *err)
{
    const hl_input *files = job->inputs.files.at;
    collector work = {job, captures};
    hl_read_request request = job->request;
    request.reduce = collect;
    request.reducer = &work;
    request.keeps_files_apart = true;
    for (size_t first = 0, end = 0; first < job->file_count; work.next = first = end) {
        while (end < job->file_count && files[end].operand == files[first].operand)
            end++;
        hl_capture counts;
        bool ok = hl_read_inputs(files + first, end - first, &request, &counts, err);
        hl_capture_free(&counts);
        hl_console_settle(job->console);
        if (!ok || !hl_job_check_strict(job, err))
            return false;
    }
    return true;
}

/* 0 for what is no plain file. */
static int64_t written_ns_of(const hl_input *file)
{
    struct stat info;
    if (file->size == UINT64_MAX || stat(file->path, &info) != 0)
        return 0;
#ifdef __APPLE__
    struct timespec written = info.st_mtimespec;
#else
    struct timespec written = info.st_mtim;
#endif
    const int64_t second = 1000000000;
    bool fits = written.tv_sec > 0 && written.tv_sec < INT64_MAX / second;
    return fits ? written.tv_sec * second + written.tv_nsec : 0;
}

bool hl_diff_sides_read(hl_job *job, size_t base_operands, hl_diff_sides *out, hl_error *err)
{
    *out = (hl_diff_sides){HL_NEW(hl_diff_input, job->file_count),
                           .captures = HL_NEW(hl_capture, job->file_count)};
    bool is_divided = base_operands != SIZE_MAX;
    job->prefers_runs = job->file_count < 2;
    bool ok = is_divided || job->operands.len <= 2;
    if (ok && !read_operands(job, out->captures, err))
        return false;
    for (size_t i = 0; i < job->file_count; i++) {
        hl_capture *capture = &out->captures[i];
        if (!capture->format)
            continue;
        hl_diff_input *input = &out->inputs[out->count++];
        *input = (hl_diff_input){capture, hl_source_name_of(job->files[i])};
        input->written_ns = written_ns_of(&job->inputs.files.at[i]);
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
