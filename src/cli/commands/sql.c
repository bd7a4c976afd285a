#include <unistd.h>

#include "cli/command.h"
#include "present/doubt_list.h"
#include "present/sql_tables.h"

typedef struct {
    hl_job job;
    bool tables;
} sql_arguments;

static const hl_flag own_flags[] = {
    {"--tables", NULL, hl_flag_switch, offsetof(sql_arguments, tables),
     "List the tables and their columns: those that the files have, or without files all."},
    {0},
};

static hl_needs needs_of(hl_sql_reach query)
{
    return (hl_needs){.preferred = query.kinds == HL_SQL_OF_TRACE ? HL_KIND_TRACE : HL_KIND_ANY,
                      .parts = (query.uses & HL_SQL_USES_ARGS ? HL_NEED_ARGS : 0U) |
                               (query.uses & HL_SQL_USES_MARKS ? HL_NEED_MARKS : 0U) |
                               (query.uses & HL_SQL_USES_FLOWS ? HL_NEED_FLOWS : 0U),
                      .source_lines = true};
}

static bool answer(hl_job *job, const char *text, hl_error *err)
{
    const hl_observer *observer = &job->console->observer;
    hl_slice_options filters = {hl_job_scope(job)};
    HL_AUTO(hl_sql_model) model = {0};
    hl_sql_query *query;
    if (strstr(text, "stack") || strstr(text, "STACK") || job->view.focus || job->view.ignore)
        hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    bool ok = hl_sql_model_init(&model, &job->capture, &filters, observer, err) &&
              hl_sql_start(text, &model, observer, &query, err);
    if (ok) {
        ok = hl_add_query_result(&job->answer, query, err);
        hl_sql_end(query);
        hl_console_settle(job->console);
        ok = ok && hl_job_write(job, false, err);
    }
    return ok;
}

static bool run_query(hl_job *job, hl_error *err)
{
    hl_operands *operands = &job->operands;
    if (operands->len == 0 || access(HL_LAST(*operands), F_OK) == 0)
        return hl_fail(err, HL_ERR_USAGE,
                       "give a query after the files, as in: hotlap sql FILE \"SELECT * FROM spans "
                       "LIMIT 5\"; --tables lists the tables");
    const char *text = operands->at[--operands->len];
    hl_sql_reach reach;
    if (!hl_sql_inspect(text, &reach, err))
        return false;
    const hl_needs needs = needs_of(reach);
    return hl_job_start(job, &needs, err) && answer(job, text, err);
}

static bool list_tables(hl_job *job, hl_error *err)
{
    bool has_files = job->operands.len > 0;
    if (has_files ? !hl_job_start(job, &(hl_needs){0}, err) : !hl_job_open_output(job, err))
        return false;
    hl_add_sql_schema(&job->answer, has_files ? hl_sql_kind_of(&job->capture) : ~0U);
    return hl_job_write(job, false, err);
}

static bool run(void *context, hl_error *err)
{
    sql_arguments *arguments = context;
    return (arguments->tables ? list_tables : run_query)(&arguments->job, err);
}

static const hl_flag_group groups[] = {
    {"Tables", own_flags},
    {"Output", hl_output_flags},
    {NULL, hl_table_flags},
    HL_READING_GROUPS,
    {0},
};

const hl_command hl_command_sql = {
    .name = "sql",
    .usage = "[FLAGS] [FILE...] QUERY",
    .summary = "Answer an SQL query about any capture",
    .description =
        "Runs one SQLite query that only reads. A trace has the tables spans, async_spans, args, "
        "tracks,\n"
        "instants, counters, flows, metadata and trace_bounds; times are integer nanoseconds. A "
        "profile has\n"
        "samples, stacks, stack_frames and frames. Added functions: percentile(x, 0..100), "
        "median(x),\n"
        "arg(span_id, 'a.b[0]'), short_name(text) and REGEXP. The filters choose rows; flags that "
        "reshape\n"
        "stacks or names, such as --hide and --tid, are refused.",
    .examples = "  hotlap sql --tables\n"
                "  hotlap sql trace.json \"SELECT name, percentile(dur, 99) FROM spans GROUP BY "
                "name\"\n"
                "  hotlap sql profile.txt \"SELECT thread, sum(weight) FROM samples GROUP BY 1\" "
                "--json\n",
    .groups = groups,
    .size = sizeof(sql_arguments),
    .run = run,
};
