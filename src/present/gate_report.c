#include "present/gate_report.h"

#include <math.h>

#include "present/diff_report.h"

enum { MOST_ITEMS = 20, MOST_UNDECIDED = 5, MOST_NAMES = 100 };

static bool has_change(const hl_gate_check *check)
{
    return check->kind == HL_CHECK_CHANGE || check->kind == HL_CHECK_INHERITED;
}

/* As in "is 12.5% worse". */
static const char *how_much_worse(hl_arena *arena, const hl_gate_check *check)
{
    double size = fabs(check->change.change);
    if (isinf(size))
        return check->more_is_better ? "fell from 0" : "rose from 0";
    return hl_cstr_printf(arena, "is %.*f%% worse", size < 10, 100 * size);
}

/* As in " since commit abc, 3 commits ago", or nothing. */
static const char *blame(hl_arena *arena, const hl_gate_check *check)
{
    if (!check->where.len)
        return "";
    if (check->count == 0)
        return hl_cstr_printf(arena, " at %s", check->where.ptr);
    return hl_cstr_printf(arena, " since %s (%zu commit%s back)", check->where.ptr, check->count,
                          hl_plural(check->count));
}

static hl_str describe_change(hl_arena *arena, const hl_gate_check *check, double limit)
{
    const char *name = check->name.ptr;
    if (check->result == HL_GATE_UNDECIDED)
        return hl_str_printf(arena, "it is inconclusive whether %s is more than %g%% worse%s", name,
                             100 * limit, blame(arena, check));
    return hl_str_printf(arena, "%s %s%s, and --fail-above allows %g%%", name,
                         how_much_worse(arena, check), blame(arena, check), 100 * limit);
}

static hl_str describe_failure(hl_arena *arena, const hl_gate_check *check)
{
    const char *in = check->where.len ? " in " : "";
    if (!check->name.len)
        return hl_str_printf(arena, "a build, test or benchmark failed%s%s", in, check->where.ptr);
    return hl_str_printf(arena, "%zu run%s of %s failed%s%s", check->count, hl_plural(check->count),
                         check->name.ptr, in, check->where.ptr);
}

static hl_str describe_check(hl_arena *arena, const hl_gate_check *check, double limit)
{
    switch (check->kind) {
    case HL_CHECK_FAILED:
        return describe_failure(arena, check);
    case HL_CHECK_UNUSABLE:
        if (check->name.len)
            return hl_str_printf(arena, "the last value of %s is no number", check->name.ptr);
        return hl_str_printf(arena, "results in %s are damaged or unusable", check->where.ptr);
    case HL_CHECK_NOTHING_LEFT:
        return HL_S("nothing is left to compare");
    case HL_CHECK_INHERITED:
        return hl_str_printf(arena, "%s %s%s and has not recovered; that commit is to blame",
                             check->name.ptr, how_much_worse(arena, check), blame(arena, check));
    case HL_CHECK_CHANGE:
        return describe_change(arena, check, limit);
    case HL_CHECK_INCOMPLETE:
        return hl_str_printf(arena, "part of %s is lost or damaged", check->where.ptr);
    case HL_CHECK_NO_PAST:
        return HL_S("there is no earlier commit to compare with yet");
    default:
        return hl_str_printf(arena, "%s is missing from the new results", check->name.ptr);
    }
}

hl_str hl_describe_gate(hl_arena *arena, const hl_gate *gate)
{
    double limit = gate->options.limit;
    size_t deciding = 0;
    size_t compared = 0;
    HL_EACH (const hl_gate_check, check, gate->checks) {
        deciding += !check->advisory && check->result == gate->result;
        compared += !check->advisory && check->kind == HL_CHECK_CHANGE;
    }
    if (gate->result == HL_GATE_PASSED && compared == 1)
        return hl_str_printf(arena, "%s is not more than %g%% worse", gate->checks.at->name.ptr,
                             100 * limit);
    if (gate->result == HL_GATE_PASSED)
        return hl_str_printf(arena, "nothing is more than %g%% worse", 100 * limit);
    hl_str first = describe_check(arena, gate->checks.at, limit);
    return deciding == 1 ? first
                         : hl_str_printf(arena, "%s (and %zu more)", first.ptr, deciding - 1);
}

static void add_data(hl_document *document, const hl_gate *gate)
{
    static const char *const kinds[] = {"failed",    "unusable", "nothing_left",
                                        "inherited", "change",   "incomplete",
                                        "no_past",   "vanished", "new"};
    const hl_table *main_table = document->main_table;
    hl_document_field(document, "gate", hl_text_of(hl_gate_result_name(gate->result)));
    hl_document_field(document, "fail_above", hl_real(gate->options.limit));
    hl_table *table = hl_add_table(document, "gate_checks");
    HL_EACH (const hl_gate_check, check, gate->checks) {
        hl_change change = has_change(check) ? check->change : (hl_change){NAN, NAN, NAN};
        HL_ADD_ROW(table, {"kind", hl_text_of(kinds[check->kind])},
                   {"name", hl_text_or_null(check->name)},
                   {"result", hl_text_of(hl_gate_result_name(check->result))},
                   {"where", hl_text_or_null(check->where)}, {"change", hl_real(change.change)},
                   {"interval", hl_interval(document, change.low, change.high)},
                   {"advisory", hl_bool(check->advisory)});
    }
    document->main_table = main_table;
}

static const char *describe_figures(hl_arena *arena, hl_change change)
{
    return isinf(change.change) ? hl_describe_change(arena, change.change).ptr
                                : hl_describe_change_and_interval(arena, change);
}

static const char *describe_meaning(const hl_gate_check *check)
{
    if (check->kind == HL_CHECK_INHERITED)
        return "That commit is to blame, and the loss remains";
    if (check->advisory)
        return "Over the limit, but --mean lets it through; --each would not";
    if (check->gross)
        return "The runs say too little of the noise, but this is too far over the limit to be any";
    if (check->may_be_spike)
        return "Spikes of this size are common here, so it must last three commits to count";
    return check->result == HL_GATE_TRIPPED ? "Over the limit" : "It may be over the limit";
}

static void say_check(hl_document *document, const hl_gate *gate, const hl_gate_check *check)
{
    hl_arena *arena = &document->arena;
    if (has_change(check))
        hl_say_item(document, "%s: %s%s. %s.", check->name.ptr,
                    describe_figures(arena, check->change), blame(arena, check),
                    describe_meaning(check));
    else if (check != gate->checks.at || !hl_gate_is_set(gate)) /* The heading has the first. */
        hl_say_item(document, "%s.", describe_check(arena, check, NAN).ptr);
}

/* The lists that checks are reported in. */
typedef enum { UNLISTED, FAILED, TRIPPED, INHERITED, UNDECIDED } check_list;

static check_list list_of(const hl_gate_check *check)
{
    if (check->kind == HL_CHECK_FAILED)
        return FAILED;
    if (check->kind == HL_CHECK_INHERITED)
        return INHERITED;
    if (check->result == HL_GATE_TRIPPED)
        return TRIPPED;
    bool is_open = check->result == HL_GATE_UNDECIDED && !check->advisory;
    return is_open && check->kind != HL_CHECK_VANISHED ? UNDECIDED : UNLISTED;
}

/* Says the first few checks of a list, counts the others, and returns whether it has any. */
static bool say_checks(hl_document *document, const hl_gate *gate, check_list list)
{
    size_t most = list == UNDECIDED ? MOST_UNDECIDED : MOST_ITEMS;
    size_t count = 0;
    for (size_t i = 0; i < gate->checks.len; i++)
        if (list_of(&gate->checks.at[i]) == list && count++ < most)
            say_check(document, gate, &gate->checks.at[i]);
    if (count > most)
        hl_say_item(document, "%zu more of that kind; --json lists them all.", count - most);
    return count;
}

static bool say_names(hl_document *document, const hl_gate *gate, hl_check_kind kind,
                      const char *lead)
{
    HL_AUTO(hl_buf) names = {0};
    size_t count = 0;
    for (size_t i = 0; i < gate->checks.len; i++)
        if (gate->checks.at[i].kind == kind && count++ < MOST_NAMES)
            hl_buf_printf(&names, "%s%s", count > 1 ? ", " : "", gate->checks.at[i].name.ptr);
    if (count > MOST_NAMES)
        hl_buf_printf(&names, " and %zu more", count - MOST_NAMES);
    if (count)
        hl_say_item(document, "%s: %s.", lead, names.ptr);
    return count;
}

static void say_unmatched(hl_document *document, const hl_gate *gate)
{
    bool vanished = say_names(document, gate, HL_CHECK_VANISHED,
                              "Missing from the new results, and so not compared");
    say_names(document, gate, HL_CHECK_APPEARED,
              vanished ? "New or renamed, and so not compared" : "New, and so not compared");
}

void hl_report_missing_results(hl_document *document, const hl_gate *gate)
{
    say_checks(document, gate, FAILED);
    say_unmatched(document, gate);
}

void hl_report_gate(hl_document *document, const hl_gate *gate)
{
    if (!hl_gate_is_set(gate))
        return;
    add_data(document, gate);
    hl_say_heading(document, "Gate %s: %s", hl_gate_result_name(gate->result),
                   hl_describe_gate(&document->arena, gate).ptr);
    say_checks(document, gate, FAILED);
    say_checks(document, gate, TRIPPED);
    if (say_checks(document, gate, INHERITED))
        hl_say_item(document, "If a loss is intended, --accept with its commit settles it.");
    say_checks(document, gate, UNDECIDED);
    say_unmatched(document, gate);
}
