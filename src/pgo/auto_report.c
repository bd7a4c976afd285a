#include "pgo/auto_report.h"

#include <math.h>

#include "pgo/adoption_report.h"
#include "pgo/tools.h"
#include "present/runs/bench_report.h"

static void add_verdict(hl_document *document, const hl_auto_plan *plan,
                        const hl_auto_result *result)
{
    static const char *const advice[] = {
        [HL_INCONCLUSIVE] = " A longer --max-time, or longer workloads, may settle it.",
        [HL_SAME] = " PGO is not worth its cost here.",
        [HL_SLOWER] = " Do not adopt it: train on work that is more like these workloads.",
        [HL_FASTER] = "",
    };
    const hl_trial *proof = &result->proof;
    hl_document_field(document, "verdict", hl_text_of(hl_verdict_name(proof->verdict)));
    hl_document_field(document, "change", hl_real(proof->change.change));
    hl_document_field(document, "interval",
                      hl_interval(document, proof->change.low, proof->change.high));
    hl_document_field(document, "metric", hl_text_of(hl_gauges[plan->rules.question.metric].name));
    hl_document_field(document, "rounds", hl_count(proof->rounds));
    hl_document_field(document, "outputs_checked",
                      hl_bool(plan->rules.checks_output && result->has_output));
    hl_say_heading(document, "Verdict: %s", hl_verdict_name(proof->verdict));
    hl_say(document,
           "The change in %s is %s, with a 95%% interval from %zu rounds%s. The outputs %s.%s",
           hl_gauges[plan->rules.question.metric].prose,
           hl_spell_change(document, proof->change, 1), proof->rounds,
           proof->count > 1 ? ", as the geometric mean of the workloads" : "",
           !plan->rules.checks_output ? "were not compared"
           : result->has_output       ? "are equal"
                                      : "are empty, so nothing was compared",
           proof->verdict == HL_INCONCLUSIVE && plan->rules.runs
               ? " More --runs, or longer workloads, may settle it."
               : advice[proof->verdict]);
}

static void add_workloads(hl_document *document, const hl_trial *proof)
{
    hl_table *table = hl_add_table(document, "workloads");
    for (const hl_trial_row *row = proof->rows; row < proof->rows + proof->count; row++)
        HL_ADD_ROW(table, {"base_s", hl_real(row->base), "baseline", HL_AS_SECONDS},
                   {"new_s", hl_real(row->new), "optimised", HL_AS_SECONDS},
                   {"change", hl_real(row->change.change)},
                   {"interval", hl_interval(document, row->change.low, row->change.high)},
                   {NULL, hl_text_of(hl_spell_change(document, row->change, 1)), "change"},
                   {"verdict", hl_text_of(hl_verdict_name(row->verdict)), "verdict"},
                   {"name", hl_text_of(row->name), "workload"});
}

static void add_stages(hl_document *document, const hl_auto_plan *plan,
                       const hl_auto_result *result)
{
    if (plan->stages[HL_STAGE_LTO] || plan->stages[HL_STAGE_CONTEXT] || plan->stages[HL_STAGE_BOLT])
        hl_say_heading(document, "Further stages, each against the best build before it");
    hl_table *table = hl_add_table(document, "stages");
    for (hl_stage i = 0; i < HL_STAGES; i++) {
        const hl_stage_result *stage = &result->stages[i];
        hl_change change = stage->fault ? (hl_change){NAN, NAN, NAN} : stage->trial.change;
        if (plan->stages[i])
            HL_ADD_ROW(table, {"stage", hl_text_of(hl_stages[i].key)},
                       {"kept", hl_bool(stage->is_kept)},
                       {"verdict",
                        hl_text_of(stage->fault ? NULL : hl_verdict_name(stage->trial.verdict))},
                       {"change", hl_real(change.change)},
                       {"interval", hl_interval(document, change.low, change.high)},
                       {"fault", hl_text_of(stage->fault)},
                       {NULL, hl_text_of(hl_stages[i].prose), "stage"},
                       {NULL, hl_text_of(hl_spell_change(document, change, 1)),
                        "change on the training workloads"},
                       {NULL,
                        hl_text_of(stage->is_kept ? "kept"
                                   : stage->fault ? "failed"
                                                  : "dropped"),
                        "decision"});
    }
}

static const char *bolt_command(hl_arena *arena, const char *bolt, const char *binary,
                                const char *profile)
{
    binary = hl_quoted(arena, binary);
    return hl_cstr_printf(arena, "%s %s -o %s.bolt -data=%s " HL_BOLT_FLAGS, hl_quoted(arena, bolt),
                          binary, binary, hl_quoted(arena, profile));
}

static void add_bolt(hl_document *document, const hl_auto_plan *plan, const hl_auto_result *result)
{
    hl_arena *arena = &document->arena;
    const char *command =
        result->bolt ? bolt_command(arena, result->bolt, plan->binary, result->bolt_profile) : NULL;
    hl_document_field(document, "bolt", hl_text_of(command));
    if (!command)
        return;
    hl_say(document, "Keep BOLT's profile too. In the top of the project:");
    hl_say_copy(document, &result->adoption, result->bolt_profile, "pgo.fdata");
    hl_say(document, "After each build, and before any strip:");
    hl_say_command(
        document, "%s",
        bolt_command(arena, hl_tool_as_typed(arena, result->bolt), plan->binary, "pgo.fdata"));
}

static void add_adoption(hl_document *document, const hl_auto_plan *plan,
                         const hl_auto_result *result)
{
    hl_arena *arena = &document->arena;
    hl_str libraries = hl_str_of(result->library_path);
    hl_str variable = hl_str_take_until(&libraries, HL_S("="));
    hl_document_field(document, "toolchain", hl_text_of(hl_toolchain_name(result->toolchain.kind)));
    hl_document_field(document, "binary", hl_text_of(result->binary));
    hl_document_field(document, "baseline", hl_text_of(result->baseline));
    hl_document_field(document, "profile", hl_text_of(result->profile));
    hl_document_field(document, "library_path", hl_text_of(libraries.ptr));
    hl_document_field(document, "confinement",
                      hl_text_of(hl_confine_method_name(result->confinement)));
    hl_say_heading(document, "%s",
                   result->proof.verdict == HL_FASTER ? "To adopt it" : "To look into it");
    hl_say(document, "The optimised program, and its profile:");
    if (result->library_path)
        hl_say_command(document, "%.*s=%s %s", HL_STR_ARG(variable),
                       hl_quoted(arena, libraries.ptr), hl_quoted(arena, result->binary));
    else
        hl_say_command(document, "%s", hl_quoted(arena, result->binary));
    hl_say_command(document, "%s", hl_quoted(arena, result->profile));
    hl_report_adoption(document, &result->adoption);
    add_bolt(document, plan, result);
}

void hl_report_auto(hl_document *document, const hl_auto_plan *plan, const hl_auto_result *result)
{
    add_verdict(document, plan, result);
    add_workloads(document, &result->proof);
    add_stages(document, plan, result);
    add_adoption(document, plan, result);
}
