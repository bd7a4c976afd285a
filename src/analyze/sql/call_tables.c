/* The tables of a profile of callers and callees. */
#include "analyze/sql/schema.h"

enum {
    CALLER,
    CALLEE,
    MODULE,
    SOURCE_FILE,
    LINE,
    CALLS,
    SELF,
    TOTAL,
    METRIC,
    UNIT,
    TID,
    PID,
    INPUT,
    CALLER_ID,
    SITE_ID,
    CALLEE_ID,
};

static size_t count_calls(const hl_sql_model *model)
{
    return model->profile->calls.len;
}

static size_t load(const hl_sql_row *row, bool with_caller)
{
    const hl_sql_model *model = row->model;
    const hl_stated_call *call = &model->profile->calls.at[row->item];
    return (call->caller != HL_NONE) == with_caller && hl_sql_wants_call(model, call);
}

static size_t load_function(hl_sql_row *row)
{
    return load(row, false);
}

static size_t load_call(hl_sql_row *row)
{
    return load(row, true);
}

static hl_sql_cell call_cell(hl_sql_row *row, int field)
{
    const hl_profile *profile = row->model->profile;
    const hl_stated_call *call = &profile->calls.at[row->item];
    const hl_labels *labels = &profile->labels.at[call->labels];
    const hl_frame *place = &profile->frames.at[call->site == HL_NONE ? call->callee : call->site];
    const uint32_t texts[] = {[MODULE] = place->module,
                              [SOURCE_FILE] = place->file,
                              [METRIC] = profile->metrics.at[call->metric].name,
                              [UNIT] = profile->metrics.at[call->metric].unit,
                              [INPUT] = labels->input};
    switch (field) {
    case CALLER:
        return hl_sql_text(hl_sql_frame_name(row->model, place));
    case CALLEE:
        return hl_sql_text(hl_sql_frame_name(row->model, &profile->frames.at[call->callee]));
    case CALLER_ID:
        return hl_sql_integer(call->caller);
    case SITE_ID:
        return hl_sql_integer(call->site);
    case CALLEE_ID:
        return hl_sql_integer(call->callee);
    case LINE:
        return hl_sql_id(place->line, 0);
    case CALLS:
        return hl_sql_weight(call->count * HL_FIXED_ONE);
    case SELF:
        return call->unstated & HL_NO_SELF ? HL_SQL_NOTHING : hl_sql_weight(call->self);
    case TOTAL:
        return call->unstated & HL_NO_TOTAL ? HL_SQL_NOTHING : hl_sql_weight(call->total);
    case TID:
        return hl_sql_id(labels->tid, HL_NO_ID);
    case PID:
        return hl_sql_id(labels->pid, HL_NO_ID);
    default:
        return hl_sql_text_or_null(hl_profile_text(profile, texts[field]));
    }
}

/* clang-format off */
#define ORIGIN_COLUMNS \
    {"metric", HL_SQL_TEXT, METRIC, "add up only within one"}, \
    {"unit", HL_SQL_TEXT, UNIT, "of self and total"}, \
    {"tid", HL_SQL_INTEGER, TID, "the thread's id"}, \
    {"pid", HL_SQL_INTEGER, PID, "the process's id"}, \
    {"input", HL_SQL_TEXT, INPUT, "the file that it came from"}

static const hl_sql_column function_columns[] = {
    {"function", HL_SQL_TEXT, CALLEE, "as `top` spells it"},
    {"module", HL_SQL_TEXT, MODULE, "the program or library, with its path"},
    {"file", HL_SQL_TEXT, SOURCE_FILE, "the source file"},
    {"calls", HL_SQL_INTEGER, CALLS, "how often it was called, recursion included"},
    {"self", HL_SQL_ANY, SELF, "its own cost"},
    {"total", HL_SQL_ANY, TOTAL, "with all that it calls; recursion counts once"},
    ORIGIN_COLUMNS,
    {"frame_id", HL_SQL_INTEGER, CALLEE_ID, "frames.id"},
    {0},
};

static const hl_sql_column call_columns[] = {
    {"caller", HL_SQL_TEXT, CALLER, "a function"},
    {"callee", HL_SQL_TEXT, CALLEE, "the function that it calls"},
    {"file", HL_SQL_TEXT, SOURCE_FILE, "the source file of the call"},
    {"line", HL_SQL_INTEGER, LINE, "in that file"},
    {"calls", HL_SQL_INTEGER, CALLS, "how many"},
    {"self", HL_SQL_ANY, SELF, "the callee's own cost in them; NULL if the format does not say"},
    {"total", HL_SQL_ANY, TOTAL, "their whole cost; likewise"},
    ORIGIN_COLUMNS,
    {"caller_id", HL_SQL_INTEGER, CALLER_ID, "functions.frame_id of the caller"},
    {"callee_id", HL_SQL_INTEGER, CALLEE_ID, "that of the callee"},
    {"site_id", HL_SQL_INTEGER, SITE_ID, "frames.id of the line of the call"},
    {0},
};

const hl_sql_table hl_sql_call_tables[] = {
    {"functions", HL_SQL_OF_PROFILE, "a function and metric, if the file has calls and no stacks",
     function_columns, count_calls, load_function, call_cell},
    {"calls", HL_SQL_OF_PROFILE, "the calls from one line to one function, in such a file",
     call_columns, count_calls, load_call, call_cell},
    {0},
};
/* clang-format on */
