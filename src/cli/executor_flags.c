#include "cli/executor_flags.h"

#define FIELD(name) offsetof(hl_executor, name)

static bool parse_shard(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_str rest = hl_str_of(text);
    hl_str first;
    uint64_t number;
    uint64_t count;
    if (!hl_str_split(&rest, '/', &first) || !hl_parse_u64(first, &number) ||
        !hl_parse_u64(rest, &count) || number < 1 || number > count || count > INT32_MAX)
        return hl_fail(err, HL_ERR_USAGE, "'%s' is not I/N with I from 1 to N, such as 2/4", text);
    *(hl_shard *)target = (hl_shard){number, count};
    return true;
}

/* A bare number would be seconds to hotlap's users and minutes to Slurm's. */
static bool parse_limit(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    return hl_parse_duration(hl_str_of(text), target) ||
           hl_fail(err, HL_ERR_USAGE, "'%s' is not a time with a unit, such as 90s, 30min or 2h",
                   text);
}

const hl_flag hl_executor_flags[] = {
    {"--executor", "local|slurm", hl_flag_choice, FIELD(kind),
     "Run the workloads here (the default), or as job arrays on a shared file system."},
    {"--shard", "I/N", parse_shard, FIELD(shard),
     "Run every Nth workload from the Ith, which counts from 1."},
    {"--merge", NULL, hl_flag_switch, FIELD(merge),
     "Run nothing: join the shards' results, and fail if any is missing."},
    {"-j, --jobs", "N", hl_flag_count, FIELD(jobs),
     "Workloads at once (default: 1 here, all on Slurm).", 1},
    {"--retries", "N", hl_flag_count, FIELD(retries),
     "Further tries of a workload whose task fails (default: 2)."},
    {"--time-limit", "TIME", parse_limit, FIELD(time_limit_ns),
     "The limit for one try of a whole workload, such as 30min. Slurm gets it too."},
    {"--work-dir", "DIR", hl_flag_text, FIELD(folder),
     "Where tasks leave their results (default: the output's name with .tasks added)."},
    {"--fresh", NULL, hl_flag_switch, FIELD(fresh), "Run everything again, and resume nothing."},
    {0},
};

const hl_flag hl_slurm_flags[] = {
    {"--partition", "NAME", hl_flag_text, FIELD(partition), "The partition of the jobs."},
    {"--constraint", "FEATURES", hl_flag_text, FIELD(constraint),
     "The features that their nodes must have, such as one architecture."},
    {"--exclusive", NULL, hl_flag_switch, FIELD(exclusive), "Give each job a whole node."},
    {"--sbatch", "FLAGS", hl_flag_text, FIELD(sbatch_flags),
     "More flags for sbatch, such as '--account=perf --cpus-per-task=8'."},
    {"--worker", "PATH", hl_flag_text, FIELD(worker),
     "The hotlap that nodes run, if they cannot run this one."},
    {0},
};

bool hl_executor_prepare(hl_executor *executor, const char *output, hl_job *job, hl_error *err)
{
    if (executor->kind != HL_EXECUTOR_SLURM &&
        (executor->partition || executor->constraint || executor->exclusive ||
         executor->sbatch_flags || executor->worker))
        return hl_fail(err, HL_ERR_USAGE,
                       "--partition, --constraint, --exclusive, --sbatch and --worker need "
                       "--executor slurm");
    if (executor->merge && (executor->shard.count || executor->fresh))
        return hl_fail(err, HL_ERR_USAGE, "--merge goes with neither --shard nor --fresh");
    if (!executor->folder)
        executor->folder = hl_cstr_printf(&job->arena, "%s.tasks", output);
    executor->argv = job->console->argv;
    return true;
}
