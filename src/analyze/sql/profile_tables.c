/* The tables of a profile. */
#include "analyze/sql/schema.h"
#include "io/json_writer.h"
#include "model/profile/signs.h"
#include "model/profile/tags.h"

enum {
    ID,
    STACK_ID,
    PARENT_ID,
    DEPTH,
    STACK,
    METRIC,
    UNIT,
    WEIGHT,
    COUNT,
    THREAD,
    TID,
    PID,
    INPUT,
    LABELS,
    FRAME_ID,
    FUNCTION,
    FULL_NAME,
    MODULE,
    SOURCE_FILE,
    LINE,
    KERNEL,
    JIT,
    INLINED,
    UNKNOWN,
};

static hl_sql_cell string_cell(const hl_sql_row *row, uint32_t id)
{
    return hl_sql_text_or_null(hl_profile_text(row->model->profile, id));
}

static hl_sql_cell cell_of_frame(hl_sql_row *row, uint32_t id, int field)
{
    const hl_frame *frame = &row->model->profile->frames.at[id];
    switch (field) {
    case FUNCTION:
        return hl_sql_text(hl_sql_frame_name(row->model, frame));
    case FULL_NAME:
        return string_cell(row, frame->name);
    case MODULE:
        return string_cell(row, frame->module);
    case SOURCE_FILE:
        return string_cell(row, frame->file);
    case LINE:
        return hl_sql_id(frame->line, 0);
    case KERNEL:
        return hl_sql_integer((frame->flags & HL_FRAME_KERNEL) != 0);
    case JIT:
        return hl_sql_integer((frame->flags & HL_FRAME_JIT) != 0);
    case INLINED:
        return hl_sql_integer((frame->flags & HL_FRAME_INLINED) != 0);
    case UNKNOWN:
        return hl_sql_integer((frame->flags & (HL_FRAME_UNKNOWN | HL_FRAME_BLANK)) != 0);
    default:
        return hl_sql_integer(id);
    }
}

/* Makes the row's parts the stack's nodes, outermost first, and returns their number. */
static size_t unwind(hl_sql_row *row, uint32_t stack)
{
    size_t count = stack == HL_ROOT ? 0 : (size_t)row->model->stack_depths[stack] + 1;
    row->parts.len = 0;
    HL_RESERVE(row->parts, count);
    for (size_t i = count; i-- > 0; stack = row->model->profile->tree.nodes.at[stack].parent)
        row->parts.at[i].node = stack;
    return row->parts.len = count;
}

static hl_sql_cell joined_stack(hl_sql_row *row, uint32_t stack)
{
    const hl_profile *profile = row->model->profile;
    row->text.len = 0;
    for (size_t i = 0, count = unwind(row, stack); i < count; i++) {
        uint32_t frame = profile->tree.nodes.at[row->parts.at[i].node].frame;
        if (i)
            hl_buf_add_byte(&row->text, ';');
        size_t at = row->text.len;
        hl_buf_add(&row->text, hl_sql_frame_name(row->model, &profile->frames.at[frame]));
        for (; at < row->text.len; at++)
            if (row->text.ptr[at] == ';')
                row->text.ptr[at] = ':';
    }
    return hl_sql_text(hl_buf_str(&row->text));
}

static hl_sql_cell cell_of_stack(hl_sql_row *row, uint32_t stack, int field)
{
    if (field == STACK)
        return joined_stack(row, stack);
    if (stack == HL_ROOT)
        return HL_SQL_NOTHING;
    const hl_node *node = &row->model->profile->tree.nodes.at[stack];
    switch (field) {
    case STACK_ID:
        return hl_sql_integer(stack);
    case PARENT_ID:
        return hl_sql_id(node->parent, HL_ROOT);
    case DEPTH:
        return hl_sql_integer(row->model->stack_depths[stack]);
    default:
        return cell_of_frame(row, node->frame, field);
    }
}

static size_t count_samples(const hl_sql_model *model)
{
    return model->profile->rows.len;
}

static size_t load_sample(hl_sql_row *row)
{
    return hl_sql_wants_row(row->model, &row->model->profile->rows.at[row->item]);
}

static hl_sql_cell labels_cell(hl_sql_row *row, hl_str tags)
{
    if (tags.len == 0)
        return HL_SQL_NOTHING;
    row->text.len = 0;
    hl_json_writer json = {&row->text};
    hl_json_open(&json, NULL, '{');
    for (hl_tag tag; hl_tags_take(&tags, &tag);) {
        hl_json_put_key(&json, tag.key);
        if (tag.text.len)
            hl_json_put_text(&json, NULL, tag.text);
        else
            hl_json_put_int(&json, NULL, tag.number);
    }
    hl_json_close(&json, '}');
    return hl_sql_text(hl_buf_str(&row->text));
}

static hl_sql_cell sample_cell(hl_sql_row *row, int field)
{
    const hl_profile *profile = row->model->profile;
    const hl_row *sample = &profile->rows.at[row->item];
    const hl_labels *labels = &profile->labels.at[sample->labels];
    const hl_metric *metric = &profile->metrics.at[sample->metric];
    int sign = row->model->nets && sample->metric == row->model->subtracted ? -1 : 1;
    switch (field) {
    case METRIC:
        return row->model->nets ? hl_sql_text(hl_net_metric_name(profile, row->model->metric))
                                : string_cell(row, metric->name);
    case UNIT:
        return string_cell(row, metric->unit);
    case WEIGHT:
        return hl_sql_weight(sign * sample->weight);
    case COUNT:
        return metric->counted ? hl_sql_weight(sign * HL_FIXED_ONE * sample->samples)
                               : HL_SQL_NOTHING;
    case THREAD:
        return string_cell(row, labels->thread);
    case TID:
        return hl_sql_id(labels->tid, HL_NO_ID);
    case PID:
        return hl_sql_id(labels->pid, HL_NO_ID);
    case INPUT:
        return string_cell(row, labels->input);
    case LABELS:
        return labels_cell(row, hl_profile_text(profile, labels->tags));
    default:
        return cell_of_stack(row, sample->stack, field);
    }
}

/* The empty stack, which is node 0, has no row. */
static size_t count_stacks(const hl_sql_model *model)
{
    return model->profile->tree.nodes.len - 1;
}

static size_t first_stack(const hl_sql_model *model)
{
    (void)model;
    return 1;
}

static size_t load_stack(hl_sql_row *row)
{
    return row->model->stack_is_used[row->item + 1];
}

static hl_sql_cell stack_cell(hl_sql_row *row, int field)
{
    return cell_of_stack(row, (uint32_t)row->item + 1, field);
}

static size_t load_stack_frames(hl_sql_row *row)
{
    uint32_t stack = (uint32_t)row->item + 1;
    return row->model->sampled[stack] ? unwind(row, stack) : 0;
}

static hl_sql_cell stack_frame_cell(hl_sql_row *row, int field)
{
    return field == STACK_ID ? stack_cell(row, field)
                             : cell_of_stack(row, row->parts.at[row->part].node, field);
}

static size_t count_frames(const hl_sql_model *model)
{
    return model->profile->frames.len;
}

static size_t load_frame(hl_sql_row *row)
{
    return row->model->frame_is_used[row->item];
}

static hl_sql_cell frame_cell(hl_sql_row *row, int field)
{
    return cell_of_frame(row, (uint32_t)row->item, field);
}

/* clang-format off */
static const hl_sql_column sample_columns[] = {
    {"function", HL_SQL_TEXT, FUNCTION, "the innermost frame's; NULL if there are no frames"},
    {"module", HL_SQL_TEXT, MODULE, "the innermost frame's"},
    {"weight", HL_SQL_ANY, WEIGHT, "a number, in unit; add up only within one metric"},
    {"count", HL_SQL_INTEGER, COUNT, "how many samples; NULL if the format does not say"},
    {"metric", HL_SQL_TEXT, METRIC, "such as 'cpu-clock' or 'cycles:u'"},
    {"unit", HL_SQL_TEXT, UNIT, "such as 'ns' or 'samples'"},
    {"thread", HL_SQL_TEXT, THREAD, "the thread's name"},
    {"tid", HL_SQL_INTEGER, TID, "the thread's id"},
    {"pid", HL_SQL_INTEGER, PID, "the process's id"},
    {"input", HL_SQL_TEXT, INPUT, "the file that it came from"},
    {"stack_id", HL_SQL_INTEGER, STACK_ID, "stacks.id; NULL if there are no frames", HL_SQL_FEW},
    {"stack", HL_SQL_TEXT, STACK, "the functions, outermost first, with ';' between"},
    {"labels", HL_SQL_TEXT, LABELS, "pprof's other labels, as a JSON object"},
    {0},
};

static const hl_sql_column stack_columns[] = {
    {"id", HL_SQL_INTEGER, STACK_ID, "unique", HL_SQL_ITEM},
    {"parent_id", HL_SQL_INTEGER, PARENT_ID, "the stack of its callers", HL_SQL_FEW},
    {"depth", HL_SQL_INTEGER, DEPTH, "0 without a parent"},
    {"frame_id", HL_SQL_INTEGER, FRAME_ID, "frames.id of the innermost frame"},
    {"function", HL_SQL_TEXT, FUNCTION, "that frame's"},
    {0},
};

static const hl_sql_column stack_frame_columns[] = {
    {"stack_id", HL_SQL_INTEGER, STACK_ID, "samples.stack_id", HL_SQL_ITEM},
    {"depth", HL_SQL_INTEGER, DEPTH, "0 for the outermost"},
    {"frame_id", HL_SQL_INTEGER, FRAME_ID, "frames.id"},
    {"function", HL_SQL_TEXT, FUNCTION, "that frame's"},
    {0},
};

static const hl_sql_column frame_columns[] = {
    {"id", HL_SQL_INTEGER, FRAME_ID, "unique", HL_SQL_ITEM},
    {"function", HL_SQL_TEXT, FUNCTION, "as `top` spells it; see --names"},
    {"full_name", HL_SQL_TEXT, FULL_NAME, "the name as written"},
    {"module", HL_SQL_TEXT, MODULE, "the program or library, with its path"},
    {"file", HL_SQL_TEXT, SOURCE_FILE, "the source file"},
    {"line", HL_SQL_INTEGER, LINE, "in that file"},
    {"kernel", HL_SQL_INTEGER, KERNEL, "1 for the operating system's code"},
    {"jit", HL_SQL_INTEGER, JIT, "1 for code compiled at run time"},
    {"inlined", HL_SQL_INTEGER, INLINED, "1 if inlined into its caller"},
    {"unknown", HL_SQL_INTEGER, UNKNOWN, "1 if no symbol was found"},
    {0},
};

const hl_sql_table hl_sql_profile_tables[] = {
    {"samples", HL_SQL_OF_PROFILE, "all the samples with one stack, thread, file and metric",
     sample_columns, count_samples, load_sample, sample_cell},
    {"stacks", HL_SQL_OF_PROFILE, "a node of the call tree", stack_columns,
     count_stacks, load_stack, stack_cell, first_stack},
    {"stack_frames", HL_SQL_OF_PROFILE, "one frame of a stack that was sampled",
     stack_frame_columns, count_stacks, load_stack_frames, stack_frame_cell, first_stack,
     .rows_vary = true},
    {"frames", HL_SQL_OF_PROFILE, "a function in a module, at a source line if that is known",
     frame_columns, count_frames, load_frame, frame_cell},
    {0},
};
/* clang-format on */
