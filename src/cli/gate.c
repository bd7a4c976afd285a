#include "cli/gate.h"

#include <math.h>

#include "analyze/gate/checks.h"
#include "present/gate_report.h"
#include "write/html/html.h"

const hl_flag hl_gate_flags[] = {
    {"--fail-above", "PCT", hl_flag_percent, offsetof(hl_gate_options, limit),
     "Exit with 3 if something is surely more than this much worse, if runs failed, or if nothing "
     "can be compared."},
    {"--fail-undecided", NULL, hl_flag_switch, offsetof(hl_gate_options, fail_undecided),
     "Exit with 4 if the gate neither passes nor trips."},
    {0},
};

bool hl_gate_check_usage(const hl_gate_options *options, hl_error *err)
{
    return !options->fail_undecided || !isnan(options->limit) ||
           hl_fail(err, HL_ERR_USAGE, "--fail-undecided needs --fail-above");
}

void hl_gate_add_unread_files(hl_gate *gate, const hl_inputs *inputs, const bool *used)
{
    HL_AUTOFREE hl_gate_file *files = HL_NEW(hl_gate_file, inputs->files.len);
    for (size_t i = 0; i < inputs->files.len; i++) {
        const char *path = inputs->files.at[i].path;
        files[i] = (hl_gate_file){hl_str_of(path), hl_path_unpacked(path), used[i]};
    }
    hl_unread_files_add_checks(files, inputs->files.len, gate);
}

void hl_gate_add_to_page(const hl_gate *gate, hl_job *job)
{
    if (!hl_gate_is_set(gate))
        return;
    HL_AUTO(hl_document) document = {0};
    hl_report_gate(&document, gate);
    hl_html_add_document(job->sink, "gate", &document);
}

bool hl_gate_conclude(const hl_gate *gate, hl_console *console, hl_error *err)
{
    if (!hl_gate_is_set(gate) || gate->result == HL_GATE_PASSED)
        return true;
    HL_AUTO(hl_arena) arena = {0};
    const char *reason = hl_describe_gate(&arena, gate).ptr;
    bool ok = true;
    if (gate->result == HL_GATE_TRIPPED)
        ok = hl_fail(err, HL_ERR_GATE, "the gate tripped: %s", reason);
    else if (gate->options.fail_undecided)
        ok = hl_fail(err, HL_ERR_UNDECIDED, "the gate is undecided: %s", reason);
    else
        hl_notify(&console->observer, HL_NOTICE_DOUBT, "the gate is undecided: %s", reason);
    return ok;
}
