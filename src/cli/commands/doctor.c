#include "measure/doctor.h"

#include "cli/command.h"

static void report(const hl_findings *found, hl_document *document)
{
    static const hl_column data[] = {{"name"}, {"present"}, {"purpose"}, {"detail"}};
    hl_table *table = hl_document_table(document, "checks", data, HL_COUNT(data));
    size_t missing = 0;
    HL_EACH (const hl_finding, one, *found) {
        hl_table_add_row(table,
                         (hl_value[]){hl_text(hl_str_of(one->name)), hl_bool(one->present),
                                      hl_text(hl_str_of(one->purpose)), hl_text(one->detail)});
        missing += !one->present;
    }
    hl_document_say(document, HL_PART_HEADING, "%zu of %zu optional things are here",
                    found->len - missing, found->len);
    for (int present = 1; present >= 0; present--) {
        const hl_column shown[] = {{NULL, present ? "present" : "missing"},
                                   {NULL, "for"},
                                   {NULL, present ? "found" : "how to get it"}};
        table = hl_document_table(document, NULL, shown, HL_COUNT(shown));
        for (size_t i = 0; i < found->len; i++)
            if (found->at[i].present == present)
                hl_table_add_row(table, (hl_value[]){hl_text(hl_str_of(found->at[i].name)),
                                                     hl_text(hl_str_of(found->at[i].purpose)),
                                                     hl_text(found->at[i].detail)});
    }
}

static bool run(void *context, hl_error *err)
{
    hl_job *job = context;
    if (job->operands.len)
        return hl_fail(err, HL_ERR_USAGE, "doctor takes no files");
    if (!hl_job_set_up(job, err) || !hl_job_open_output(job, err))
        return false;
    hl_findings found = hl_examine_machine(&job->arena);
    report(&found, &job->answer);
    free(found.at);
    return hl_job_write(job, false, err);
}

const hl_command hl_command_doctor = {
    .name = "doctor",
    .usage = "[FLAGS]",
    .summary = "Say which optional tools and permissions are here, and how to get the rest",
    .description =
        "Reading, comparing and timing need none of them. It changes nothing, and exits with 0.",
    .examples = "  hotlap doctor\n"
                "  hotlap doctor --markdown -o machine.md\n",
    .groups = (const hl_flag_group[]){{"Output", hl_output_flags}, {NULL, hl_table_flags}, {0}},
    .size = sizeof(hl_job),
    .run = run,
};
