#include "measure/doctor.h"

#include "cli/command.h"

static void report(const hl_findings *found, hl_document *document)
{
    hl_table *checks = hl_add_table(document, "checks");
    size_t present = 0;
    HL_EACH (const hl_finding, one, *found) {
        HL_ADD_ROW(checks, {"name", hl_text_of(one->name)}, {"present", hl_bool(one->present)},
                   {"purpose", hl_text_of(one->purpose)}, {"detail", hl_text(one->detail)});
        present += one->present;
    }
    hl_say_heading(document, "%zu of %zu optional things are here", present, found->len);
    hl_table *here = hl_add_table(document, NULL);
    hl_table *missing = hl_add_table(document, NULL);
    HL_EACH (const hl_finding, one, *found)
        HL_ADD_ROW(one->present ? here : missing,
                   {NULL, hl_text_of(one->name), one->present ? "present" : "missing"},
                   {NULL, hl_text_of(one->purpose), "for"},
                   {NULL, hl_text(one->detail), one->present ? "found" : "how to get it"});
}

static bool run(void *context, hl_error *err)
{
    hl_job *job = context;
    if (job->operands.len)
        return hl_fail(err, HL_ERR_USAGE, "doctor takes no files");
    if (!hl_job_set_up(job, err) || !hl_job_open_output(job, err))
        return false;
    HL_AUTOFREE hl_findings found = hl_examine_machine(&job->arena);
    report(&found, &job->answer);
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
