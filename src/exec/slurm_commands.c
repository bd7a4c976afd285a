#include "exec/slurm_commands.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/number.h"
#include "exec/process.h"
#include "exec/words.h"
#include "io/escape.h"

#ifndef __linux__
extern char **environ;
#endif

enum { ANSWER_MS = 300000 }; /* sbatch itself tries for two minutes when the queue is full. */

/* SQUEUE_PARTITION and its like would hide jobs, which would then count as lost. */
static const char *const *without_filters(hl_arena *arena)
{
    hl_paths kept = {0};
    for (char **variable = environ; *variable; variable++)
        if (!hl_str_starts(hl_str_of(*variable), HL_S("SQUEUE_")) &&
            !hl_str_starts(hl_str_of(*variable), HL_S("SCANCEL_")))
            hl_paths_add(arena, &kept, *variable);
    return kept.at;
}

/* Formats a command line, splits it into words and runs it. */
static HL_PRINTF(3) bool ask(hl_buf *answer, hl_error *err, const char *format, ...)
{
    hl_buf line = {0};
    va_list values;
    va_start(values, format);
    hl_buf_vprintf(&line, format, values);
    va_end(values);
    HL_AUTO(hl_arena) arena = {0};
    hl_process_request request = {
        .timeout_ms = ANSWER_MS, .environment = without_filters(&arena), .output = answer};
    return (hl_argv_of(NULL, hl_str_from_buf(&arena, &line).ptr, &arena, &request.argv, err) ||
            hl_fail_within(err, "--executor slurm")) &&
           hl_process_run(&request, err);
}

/* The number after `key` and any blanks and equals sign. */
static bool number_after(hl_str text, hl_str key, uint64_t *out)
{
    if (!hl_str_contains(text, key))
        return false;
    text = hl_str_trim_start(hl_str_after(text, key));
    hl_str_take(&text, HL_S("="));
    return hl_parse_u64(hl_str_leading_digits(hl_str_trim_start(text)), out);
}

bool hl_slurm_array_limit(size_t *limit, hl_error *err)
{
    HL_AUTO(hl_buf) config = {0};
    uint64_t size = 1001; /* Slurm's default. */
    uint64_t tasks = UINT64_MAX;
    bool ok = ask(&config, err, "scontrol show config");
    number_after(hl_buf_str(&config), HL_S("\nMaxArraySize"), &size);
    number_after(hl_buf_str(&config), HL_S("max_array_tasks"), &tasks);
    *limit = HL_MIN(size, tasks);
    return ok &&
           (*limit || hl_fail(err, HL_ERR_CHILD,
                              "this cluster allows no job arrays; run each --shard as a job"));
}

static void add_flag(hl_buf *line, const char *flag, const char *value)
{
    if (!value)
        return;
    hl_buf_printf(line, " %s=", flag);
    hl_escape_shell(line, hl_str_of(value));
}

bool hl_slurm_submit(const hl_executor *executor, const char *name, const char *folder,
                     const char *script, size_t count, uint64_t *array, hl_error *err)
{
    const int64_t minute_ns = INT64_C(60000000000);
    HL_AUTO(hl_buf) line = {0};
    hl_buf_add_text(&line, "sbatch");
    add_flag(&line, "--partition", executor->partition);
    add_flag(&line, "--constraint", executor->constraint);
    if (executor->exclusive)
        hl_buf_add_text(&line, " --exclusive");
    if (executor->time_limit_ns)
        hl_buf_printf(&line, " --time=%" PRId64, (executor->time_limit_ns - 1) / minute_ns + 1);
    /* The last of two flags counts, so the user's cannot undo those that follow. A job that Slurm
     * requeued could be held for ever, and its tries would not be counted. */
    hl_buf_printf(&line,
                  " %s --parsable --array=0-%zu --nodes=1 --no-requeue --export=ALL"
                  " --job-name=%s --output=%%A_%%a.log",
                  executor->sbatch_flags ? executor->sbatch_flags : "", count - 1, name);
    add_flag(&line, "--chdir", folder);
    hl_buf_add_byte(&line, ' ');
    hl_escape_shell(&line, hl_str_of(script));
    HL_AUTO(hl_buf) answer = {0};
    bool ok = ask(&answer, err, "%s", hl_buf_cstr(&line));
    hl_str last = hl_str_trim(hl_buf_str(&answer)); /* A site's wrapper may print more. */
    last = hl_str_from(last, hl_str_find_last_byte(last, '\n') + 1);
    return ok && (number_after(last, HL_S(""), array) ||
                  hl_fail(err, HL_ERR_CHILD, "sbatch printed '%.*s' in place of a job's id",
                          HL_STR_ARG(last)));
}

/* From JOB STATE CODES in squeue(1). In any other state, a job runs or may yet. */
static bool is_final(hl_str state)
{
    return hl_str_is_in(state, "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL "
                               "OUT_OF_MEMORY PREEMPTED REVOKED TIMEOUT");
}

/* Up to 22.05, squeue prints the status of wait(2) as one number: 768 for exit status 3. From 23.02
 * on it prints STATUS:SIGNAL, as in 3:0 and 0:9, or nothing if the job has no status. */
static void parse_exit_code(hl_str text, hl_slurm_job *job)
{
    uint64_t first = 0;
    uint64_t second = 0;
    size_t colon = hl_str_find_byte(text, ':');
    hl_parse_u64(hl_str_slice(text, 0, HL_MIN(colon, text.len)), &first);
    if (colon != HL_NOWHERE) {
        hl_parse_u64(hl_str_from(text, colon + 1), &second);
        job->exit_status = (uint8_t)first;
        job->signal = (uint8_t)second;
        return;
    }
    int status = (uint16_t)first;
    job->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    job->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static bool parse_job(hl_str line, hl_slurm_job *job)
{
    hl_str fields[6] = {0};
    for (size_t i = 0; i < HL_COUNT(fields) && hl_str_split(&line, '|', &fields[i]); i++)
        fields[i] = hl_str_trim(fields[i]);
    *job = (hl_slurm_job){
        .state = fields[2], .node = fields[4], .reason = fields[5], .ended = is_final(fields[2])};
    parse_exit_code(fields[3], job);
    return hl_parse_u64(fields[0], &job->array) && hl_parse_u64(fields[1], &job->index);
}

bool hl_slurm_list(const char *name, hl_slurm_queue *queue, hl_error *err)
{
    queue->listing.len = queue->jobs.len = 0;
    if (!ask(&queue->listing, err,
             "squeue --noheader --all --array --states=all --user=%ju --name=%s --Format="
             "ArrayJobID:|,ArrayTaskID:|,State:|,exit_code:|,NodeList:|,Reason:|",
             (uintmax_t)getuid(), name))
        return false;
    hl_str row;
    hl_slurm_job job;
    for (hl_str rest = hl_buf_str(&queue->listing); hl_str_split(&rest, '\n', &row);)
        if (parse_job(row, &job))
            HL_PUSH(queue->jobs, job);
    return true;
}

void hl_slurm_queue_free(hl_slurm_queue *queue)
{
    hl_buf_free(&queue->listing);
    free(queue->jobs.at);
}

bool hl_slurm_cancel(const char *name, hl_error *err)
{
    return ask(NULL, err, "scancel --user=%ju --name=%s", (uintmax_t)getuid(), name);
}
