#include "cli/open_page.h"

#include "exec/browser.h"

bool hl_choose_page(hl_job *job, const char *ending, hl_error *err)
{
    if (job->syntax)
        return hl_fail(err, HL_ERR_USAGE,
                       "--open shows a web page, so leave out --json, --csv and --markdown");
    job->has_default_output = !job->output;
    if (!job->output)
        job->output = hl_cstr_printf(&job->arena, "hotlap%s", ending);
    return hl_str_ends_in(hl_str_of(job->output), ".html .htm .svg") ||
           hl_fail(err, HL_ERR_USAGE,
                   "a browser cannot show %s; with --open, give -o a name that ends in %s",
                   job->output, ending);
}

void hl_open_page(const hl_job *job)
{
    hl_error cause;
    if (job->wrote_output && !hl_open_in_browser(job->output, &cause))
        hl_notify(&job->console->observer, HL_NOTICE_CHOICE,
                  "wrote %s, but cannot open it: %s; set BROWSER to your browser's command, or "
                  "copy the file to a machine that has one",
                  job->output, cause.message);
}
