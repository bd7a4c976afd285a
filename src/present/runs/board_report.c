/* The document behind scoreboard.md. */
#include <math.h>

#include "base/sort.h"
#include "present/runs/board.h"

enum { WORST_SHOWN = 5, FAILURES_SHOWN = 12 };

/* A table has these columns, then one for each of hl_figures, and then the status. */
enum { WORKLOAD, UNIT, RATIO, SPREAD, SECOND_RATIO, SUBJECT_COST, BASELINE_COST, FIRST_FIGURE };
enum { MOST_COLUMNS = FIRST_FIGURE + HL_MOST_FIGURES + 1 };

typedef struct {
    const hl_board *board;
    hl_document *document;
    hl_buf text;                 /* The paragraph or cell at hand. */
    bool is_shown[MOST_COLUMNS]; /* In some table. */
} report;

/* A name as it stands in a line: a dash if it is empty, and with spaces for line breaks. */
static const char *name_of(report *self, hl_str name)
{
    if (name.len == 0)
        return "-";
    if (!strpbrk(name.ptr, "\r\n"))
        return name.ptr;
    char *copy = HL_ARENA_NEW(&self->document->arena, char, name.len + 1);
    for (size_t i = 0; i < name.len; i++)
        copy[i] = (char)(name.ptr[i] == '\r' || name.ptr[i] == '\n' ? ' ' : name.ptr[i]);
    return copy;
}

static void add_number(hl_buf *out, double value, unsigned places)
{
    if (isfinite(value))
        hl_format_places(out, value, places);
    else
        hl_buf_add_byte(out, '-');
}

static void add_range(hl_buf *out, double low, double high, unsigned places)
{
    add_number(out, low, places);
    hl_buf_add(out, HL_S(".."));
    add_number(out, high, places);
}

/* Makes a part of the text at hand, if there is any. */
static void end_part(report *self, hl_part_kind kind)
{
    if (self->text.len)
        hl_document_say(self->document, kind, "%.*s", HL_STR_ARG(hl_buf_str(&self->text)));
    self->text.len = 0;
}

static void end_heading(report *self, unsigned level)
{
    end_part(self, HL_PART_HEADING);
    HL_LAST(self->document->parts).level = level;
}

/* Appends a figure's medians as "1.2 / 0.8 / -". False if none is known. */
static bool add_figure(hl_buf *out, const hl_board_row *row, size_t figure)
{
    const double medians[] = {hl_score_median(row->subject, figure, HL_COLD_MODE),
                              hl_score_median(row->subject, figure, HL_WARM_MODE),
                              hl_score_median(row->subject, figure, HL_ANY_MODE),
                              hl_score_median(row->baselines[0], figure, HL_ANY_MODE)};
    bool is_known = false;
    for (size_t i = 0; i < HL_COUNT(medians); i++) {
        if (!(hl_figures[figure].column.shows >> i & 1))
            continue;
        hl_buf_add_text(out, out->len ? " / " : "");
        add_number(out, medians[i], hl_figures[figure].column.places);
        is_known |= isfinite(medians[i]);
    }
    return is_known;
}

/* With three decimals, as sbsum.py has it. Other boards show at least three significant digits,
 * since a microbenchmark takes a tiny part of a millisecond. */
static void add_cost(report *self, double cost)
{
    if (!hl_board_is_classic(self->board) && cost > 0 && cost < 0.1)
        hl_buf_printf(&self->text, "%.*f", 2 - (int)floor(log10(cost)), cost);
    else
        add_number(&self->text, cost, 3);
}

/* Puts a cell in the empty text at hand. False if it has only dashes. */
static bool write_cell(report *self, const hl_board_row *row, size_t column)
{
    hl_buf *out = &self->text;
    if (column == FIRST_FIGURE + hl_figure_count)
        hl_format_board_status(out, row);
    else if (column >= FIRST_FIGURE)
        return add_figure(out, row, column - FIRST_FIGURE);
    else if (column == WORKLOAD || column == UNIT)
        hl_buf_add_text(out, name_of(self, column == UNIT ? row->unit : row->workload));
    else if (column == RATIO || column == SECOND_RATIO)
        add_number(out, row->ratios[column == SECOND_RATIO].value, 2);
    else if (column != SPREAD)
        add_cost(self, hl_score_cost(column == SUBJECT_COST ? row->subject : row->baselines[0]));
    else if (isnan(row->spreads[0][0]))
        hl_buf_add_byte(out, '-');
    else
        add_range(out, row->spreads[0][0], row->spreads[0][1], 2);
    return !hl_str_eq(hl_buf_str(out), HL_S("-"));
}

static hl_table *start_table(report *self)
{
    hl_arena *arena = &self->document->arena;
    const hl_board_sides *sides = &self->board->sides;
    const char *baseline = name_of(self, sides->baselines[0]);
    const char *second = sides->baselines[1].len ? name_of(self, sides->baselines[1]) : "second";
    const char *unit = name_of(self, self->board->metric_unit);
    hl_column columns[MOST_COLUMNS] = {
        [WORKLOAD] = {NULL, "workload"},
        [UNIT] = {NULL, "unit"},
        [RATIO] = {NULL, hl_cstr_printf(arena, "× %s", baseline), .is_bold = true},
        [SPREAD] = {NULL, "spread"},
        [SECOND_RATIO] = {NULL, hl_cstr_printf(arena, "× %s", second)},
        [SUBJECT_COST] = {NULL,
                          hl_cstr_printf(arena, "%s %s", name_of(self, sides->subject), unit)},
        [BASELINE_COST] = {NULL, hl_cstr_printf(arena, "%s %s", baseline, unit)},
    };
    size_t status = FIRST_FIGURE + hl_figure_count;
    for (size_t i = 0; i < hl_figure_count; i++)
        columns[FIRST_FIGURE + i].heading = hl_figures[i].column.heading;
    for (size_t i = RATIO; i < status; i++)
        columns[i].style = HL_AS_NUMBER;
    columns[status].heading = "ok";
    return hl_document_table(self->document, NULL, columns, status + 1);
}

/* A column without any value is left out, except that sbsum.py's board keeps the script's columns.
 */
static void add_table(report *self, const hl_board_arch *arch, bool startup)
{
    hl_table *table = start_table(self);
    bool has_value[MOST_COLUMNS] = {0};
    for (const hl_board_row *row = arch->rows; row < arch->rows + arch->row_count; row++) {
        for (size_t i = 0; row->is_startup == startup && i < table->column_count; i++) {
            has_value[i] |= write_cell(self, row, i);
            HL_PUSH(table->cells, hl_text(hl_str_copy(table->arena, hl_buf_str(&self->text))));
            self->text.len = 0;
        }
    }
    for (size_t i = 0; i < table->column_count; i++) {
        bool is_optional =
            !hl_board_is_classic(self->board) ||
            (i - FIRST_FIGURE < hl_figure_count && hl_figures[i - FIRST_FIGURE].only_with);
        if (is_optional && !has_value[i] && i != WORKLOAD)
            table->columns[i].heading = NULL;
        self->is_shown[i] |= table->columns[i].heading != NULL;
    }
}

/* Sets `bold` to where the mean starts and ends in the text at hand. */
static void add_mean(report *self, hl_ratio mean, hl_str baseline, size_t *bold)
{
    bold[0] = self->text.len;
    add_number(&self->text, mean.value, 3);
    bold[1] = self->text.len;
    hl_buf_printf(&self->text, " × %s", name_of(self, baseline));
    if (isnan(mean.low))
        return;
    hl_buf_add_text(&self->text, " (95% interval ");
    add_range(&self->text, mean.low, mean.high, 3);
    hl_buf_add_byte(&self->text, ')');
}

/* Names the workloads of the table that a mean is not of. */
static void add_unrated(report *self, const hl_board_arch *arch, size_t baseline)
{
    size_t count = 0;
    for (size_t i = 0; i < arch->row_count && !isnan(arch->means[baseline].value); i++) {
        const hl_board_row *row = &arch->rows[i];
        if (row->is_startup || hl_board_row_is_rated(row, baseline) || count++ >= WORST_SHOWN)
            continue;
        if (count == 1)
            hl_buf_printf(&self->text, " The mean against %s leaves out what has no ratio above 0:",
                          name_of(self, self->board->sides.baselines[baseline]));
        hl_buf_printf(&self->text, "%s %s", count > 1 ? "," : "", name_of(self, row->workload));
    }
    if (count > WORST_SHOWN)
        hl_buf_printf(&self->text, " and %zu more", count - WORST_SHOWN);
    hl_buf_add_text(&self->text, count ? "." : "");
}

static void add_headline(report *self, const hl_board_arch *arch)
{
    const hl_board_sides *sides = &self->board->sides;
    hl_buf *out = &self->text;
    size_t *bold = HL_ARENA_NEW(&self->document->arena, size_t, 2 * HL_MOST_BASELINES + 1);
    hl_buf_printf(out, "In the geometric mean, %s costs ", name_of(self, sides->subject));
    add_mean(self, arch->means[0], sides->baselines[0], bold);
    if (sides->baselines[1].len) {
        hl_buf_add_text(out, " and ");
        add_mean(self, arch->means[1], sides->baselines[1], bold + 2);
    }
    hl_buf_printf(out, ". Within %g%%: %zu of %zu.", 100 * self->board->margin, arch->within,
                  arch->rated);
    size_t shown = 0;
    for (size_t i = 0; i < arch->row_count && shown < WORST_SHOWN; i++)
        if (hl_board_row_is_rated(&arch->rows[i], 0))
            hl_buf_printf(out, "%s %s %.2f",
                          shown++ ? "," : " Worst:", name_of(self, arch->rows[i].workload),
                          arch->rows[i].ratios[0].value);
    hl_buf_add_text(out, shown ? "." : "");
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        add_unrated(self, arch, i);
    end_part(self, HL_PART_PARAGRAPH);
    HL_LAST(self->document->parts).bold = bold;
}

static void end_sentence(report *self)
{
    hl_buf_add_text(&self->text, self->text.len ? "." : "");
    end_part(self, HL_PART_PARAGRAPH);
}

static void add_intervals(report *self, const hl_board_arch *arch)
{
    hl_buf *out = &self->text;
    for (size_t i = 0; i < arch->row_count; i++) {
        hl_ratio ratio = arch->rows[i].ratios[0];
        if (isnan(ratio.low))
            continue;
        if (out->len == 0)
            hl_buf_printf(
                out, "95%% intervals of × %s:", name_of(self, self->board->sides.baselines[0]));
        else
            hl_buf_add_byte(out, ',');
        hl_buf_printf(out, " %s ", name_of(self, arch->rows[i].workload));
        add_range(out, ratio.low, ratio.high, 2);
    }
    end_sentence(self);
}

static int by_tree(const void *context, uint32_t a, uint32_t b)
{
    const hl_board_arch *arch = context;
    return hl_str_compare(arch->rows[a].tree.name, arch->rows[b].tree.name);
}

static void add_other_trees(report *self, const hl_board_arch *arch)
{
    HL_AUTOFREE hl_ids others = {0};
    for (uint32_t i = 0; i < arch->row_count; i++)
        if (!hl_str_eq(arch->rows[i].tree.name, self->board->tree.name))
            HL_PUSH(others, i);
    if (others.len == 0)
        return;
    hl_sort_ids(others.at, others.len, by_tree, arch);
    hl_say(self->document, "Measured on other trees:");
    for (size_t i = 0; i < others.len; i++) {
        const hl_board_row *row = &arch->rows[others.at[i]];
        if (self->text.len == 0)
            hl_buf_printf(&self->text, "%s: ", name_of(self, row->tree.name));
        hl_buf_add_text(&self->text, name_of(self, row->workload));
        if (i + 1 < others.len && by_tree(arch, others.at[i], others.at[i + 1]) == 0)
            hl_buf_add_text(&self->text, ", ");
        else
            end_part(self, HL_PART_ITEM);
    }
}

static void add_noisy(report *self, const hl_board_arch *arch)
{
    hl_buf *out = &self->text;
    for (size_t i = 0; i < arch->row_count; i++) {
        if (!(arch->rows[i].other_range > HL_NOISY_CORES))
            continue;
        if (out->len == 0)
            hl_buf_printf(
                out, "Noisy, since the other load on the machine ranged over more than %g cores: ",
                HL_NOISY_CORES);
        else
            hl_buf_add_text(out, ", ");
        hl_buf_add_text(out, name_of(self, arch->rows[i].workload));
    }
    end_sentence(self);
}

static void add_failures(report *self, const hl_board_arch *arch)
{
    size_t count = 0;
    for (const hl_board_row *row = arch->rows; row < arch->rows + arch->row_count; row++) {
        for (size_t k = 0; k < row->failure_count; k++, count++) {
            if (count == 0)
                hl_say(self->document, "Failures:");
            if (count < FAILURES_SHOWN)
                hl_say_item(self->document, "%s: %s", name_of(self, row->workload),
                            name_of(self, row->failures[k]));
        }
    }
    if (count > FAILURES_SHOWN)
        hl_say_item(self->document, "and %zu more, which summary.json lists",
                    count - FAILURES_SHOWN);
}

static void add_arch(report *self, const hl_board_arch *arch)
{
    hl_buf_add_text(&self->text, name_of(self, arch->name));
    if (arch->host.len)
        hl_buf_printf(&self->text, ", on %s", name_of(self, arch->host));
    end_heading(self, 2);
    add_headline(self, arch);
    add_table(self, arch, false);
    if (HL_ANY(i, arch->row_count, arch->rows[i].is_startup)) {
        hl_say(self->document,
               "Idling after start-up, in CPU ms for each second. These are outside the "
               "geometric means.");
        add_table(self, arch, true);
    }
    add_intervals(self, arch);
    add_other_trees(self, arch);
    add_noisy(self, arch);
    add_failures(self, arch);
}

static void add_doubts(report *self, const hl_doubts *doubts)
{
    if (doubts->list.len == 0)
        return;
    hl_buf_add_text(&self->text, "Before you trust this");
    end_heading(self, 2);
    for (size_t i = 0; i < doubts->list.len; i++) {
        const hl_doubt *doubt = &doubts->list.at[i].doubt;
        hl_say_item(self->document, "%s%s%s%s%s",
                    doubt->file.len ? name_of(self, hl_str_basename(doubt->file)) : "",
                    doubt->file.len ? ": " : "", name_of(self, doubt->problem),
                    doubt->cure.len ? "; " : "", doubt->cure.len ? name_of(self, doubt->cure) : "");
    }
}

static void explain_figure(report *self, const hl_figure *figure)
{
    static const char *const modes[] = {" cold", " warm", "", ""};
    const hl_board_sides *sides = &self->board->sides;
    hl_buf_printf(&self->text, "%s: %s, for", figure->column.heading, figure->column.meaning);
    for (size_t i = 0, shown = 0; i < HL_COUNT(modes); i++)
        if (figure->column.shows >> i & 1)
            hl_buf_printf(
                &self->text, "%s %s%s", shown++ ? " /" : "",
                name_of(self, 1U << i == HL_SHOWS_BASELINE ? sides->baselines[0] : sides->subject),
                modes[i]);
    hl_buf_add_byte(&self->text, '.');
    end_part(self, HL_PART_ITEM);
}

static void add_method(report *self)
{
    const hl_board *board = self->board;
    hl_buf *out = &self->text;
    hl_buf_add_text(out, "Method");
    end_heading(self, 2);
    hl_buf_add_text(out, "Figures are medians of the launches that worked. ");
    if (board->settle.len)
        hl_buf_printf(out, "Settle time: %s s. ", name_of(self, board->settle));
    hl_buf_printf(out,
                  "The cost is %s in %s%s. Above 1, a ratio means that %s is worse. The "
                  "intervals are those of hotlap diff: unless the variants ran in rounds or "
                  "turns, they include an allowance for how far a rerun might move.",
                  name_of(self, board->metric), name_of(self, board->metric_unit),
                  self->is_shown[UNIT] ? " for one unit" : "", name_of(self, board->sides.subject));
    if (!isnan(board->noise))
        hl_buf_printf(out, " That allowance was given as %g%%.", 100 * board->noise);
    end_part(self, HL_PART_PARAGRAPH);
    if (self->is_shown[SPREAD])
        hl_say_item(self->document, "spread: the lowest and highest ratio of any two launches.");
    for (size_t i = 0; i < hl_figure_count; i++)
        if (self->is_shown[FIRST_FIGURE + i])
            explain_figure(self, &hl_figures[i]);
    hl_say_item(self->document,
                "ok: CHECKSUM if the variants' outputs differ, and FAIL with the count of failed "
                "launches.");
}

void hl_describe_board(const hl_board *board, hl_document *document)
{
    report self = {board, document};
    hl_buf_add_text(&self.text, "Scoreboard");
    if (board->tree.commit.len || board->tree.commercial.len)
        hl_buf_printf(&self.text, " of %s", name_of(&self, board->tree.name));
    hl_buf_printf(&self.text, ", %s", name_of(&self, board->date));
    end_heading(&self, 1);
    for (size_t i = 0; i < board->arches.len; i++)
        add_arch(&self, &board->arches.at[i]);
    add_doubts(&self, &board->doubts);
    add_method(&self);
    hl_buf_free(&self.text);
}
