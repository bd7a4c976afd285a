/* summary.json, which has the keys of sbsum.py's. */
#include <math.h>

#include "io/json_value.h"
#include "io/json_writer.h"
#include "present/runs/board.h"

static const struct {
    const char *ratio, *spread, *interval, *mean, *mean_interval;
} ratio_keys[HL_MOST_BASELINES] = {
    {"x_cpu", "x_cpu_spread", "x_cpu_interval", "geo_cpu", "geo_cpu_interval"},
    {"x_ship", "x_ship_spread", "x_ship_interval", "geo_ship", "geo_ship_interval"},
};

/* Left out if it is unknown. */
static void put_range(hl_json_writer *json, const char *key, double low, double high)
{
    if (isnan(low))
        return;
    hl_json_open(json, key, '[');
    hl_json_put_real(json, NULL, low);
    hl_json_put_real(json, NULL, high);
    hl_json_close(json, ']');
}

static void put_texts(hl_json_writer *json, const char *key, const hl_str *texts, size_t count)
{
    hl_json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        hl_json_put_text(json, NULL, texts[i]);
    hl_json_close(json, ']');
}

static void put_figure(hl_json_writer *json, const hl_score *score, size_t index, bool is_subject)
{
    const hl_figure *figure = &hl_figures[index];
    if (figure->only_with &&
        isnan(score->medians[hl_figure_called(hl_str_of(figure->only_with))][HL_ANY_MODE]))
        return;
    if (figure->has_median)
        hl_json_put_real(json, figure->key, score->medians[index][HL_ANY_MODE]);
    if (is_subject && figure->cold_key) {
        hl_json_put_real(json, figure->cold_key, score->medians[index][HL_COLD_MODE]);
        hl_json_put_real(json, figure->warm_key, score->medians[index][HL_WARM_MODE]);
    }
}

static void put_score(hl_json_writer *json, const hl_score *score, bool is_subject)
{
    hl_json_put_key(json, score->variant);
    hl_json_open(json, NULL, '{');
    hl_json_put_count(json, "n", score->count);
    hl_json_put_real(json, "cpu", score->cost);
    for (size_t i = 0; i < hl_figure_count; i++)
        put_figure(json, score, i, is_subject);
    put_range(json, "cpu_spread", score->least, score->most);
    hl_json_put_real(json, "other_cores", score->other_cores);
    put_texts(json, "checks", score->checks, score->check_count);
    hl_json_close(json, '}');
}

static void put_row(hl_json_writer *json, const hl_board_row *row)
{
    hl_json_open(json, NULL, '{');
    hl_json_put_text_or_null(json, "wl", row->workload);
    hl_json_put_text_or_null(json, "unit", row->unit);
    for (size_t i = 0; i < HL_MOST_BASELINES; i++) {
        if (isnan(row->ratios[i].value))
            continue;
        hl_json_put_real(json, ratio_keys[i].ratio, row->ratios[i].value);
        put_range(json, ratio_keys[i].interval, row->ratios[i].low, row->ratios[i].high);
        put_range(json, ratio_keys[i].spread, row->spreads[i][0], row->spreads[i][1]);
    }
    double divisor = hl_score_median(row->baselines[0], HL_LAUNCH_RSS, HL_ANY_MODE);
    if (row->subject && !isnan(divisor) && divisor != 0) {
        hl_json_put_real(json, "x_rss", row->memory.value);
        put_range(json, "x_rss_interval", row->memory.low, row->memory.high);
    }
    hl_json_put_real(json, "other_range", row->other_range);
    hl_json_put_bool(json, "checks_agree", row->checks_agree);
    put_texts(json, "fail", row->failures, row->failure_count);
    hl_json_put_text_or_null(json, "tree", row->tree.name);
    for (size_t i = 0; i < row->score_count; i++)
        put_score(json, &row->scores[i], &row->scores[i] == row->subject);
    hl_json_close(json, '}');
}

static void put_arch(hl_json_writer *json, const hl_board_arch *arch, hl_sink *sink)
{
    hl_json_put_key(json, arch->name);
    hl_json_open(json, NULL, '{');
    hl_json_put_text_or_null(json, "host", arch->host);
    for (size_t i = 0; i < HL_MOST_BASELINES; i++) {
        hl_json_put_real(json, ratio_keys[i].mean, arch->means[i].value);
        put_range(json, ratio_keys[i].mean_interval, arch->means[i].low, arch->means[i].high);
    }
    hl_json_put_count(json, "within", arch->within);
    hl_json_open(json, "rows", '[');
    for (size_t i = 0; i < arch->row_count && hl_sink_drain(sink); i++) {
        hl_json_new_line(json, 2);
        put_row(json, &arch->rows[i]);
    }
    hl_json_close_on_new_line(json, 1, ']');
    hl_json_close(json, '}');
}

/* The members that say what is compared. */
static void put_question(hl_json_writer *json, const hl_board *board)
{
    const hl_str *baselines = board->sides.baselines;
    hl_json_put_text_or_null(json, "subject", board->sides.subject);
    put_texts(json, "baselines", baselines, baselines[1].len ? 2 : baselines[0].len > 0);
    hl_json_put_text_or_null(json, "metric", board->metric);
}

static void put_doubts(hl_json_writer *json, const hl_doubts *doubts)
{
    if (doubts->list.len == 0)
        return;
    hl_json_open(json, "warnings", '[');
    for (size_t i = 0; i < doubts->list.len; i++) {
        const hl_doubt *doubt = &doubts->list.at[i].doubt;
        hl_json_open(json, NULL, '{');
        hl_json_put_text_or_null(json, "kind", doubt->kind);
        hl_json_put_text_or_null(json, "file", hl_str_basename(doubt->file));
        hl_json_put_text_or_null(json, "problem", doubt->problem);
        hl_json_put_text_or_null(json, "cure", doubt->cure);
        hl_json_close(json, '}');
    }
    hl_json_close(json, ']');
}

void hl_write_board_json(const hl_board *board, hl_sink *sink)
{
    hl_json_writer json = {hl_sink_buf(sink), HL_JSON_SPACED};
    hl_json_open(&json, NULL, '{');
    hl_json_put_count(&json, "version", HL_BOARD_VERSION);
    hl_json_put_text_or_null(&json, "date", board->date);
    hl_json_put_text_or_null(&json, "commit", board->tree.commit);
    hl_json_put_text_or_null(&json, "commercial", board->tree.commercial);
    double settle;
    if (hl_parse_real(board->settle, &settle))
        hl_json_put_real(&json, "settle", settle);
    else
        hl_json_put_text_or_null(&json, "settle", board->settle);
    put_question(&json, board);
    hl_json_put_text_or_null(&json, "metric_unit", board->metric_unit);
    hl_json_put_real(&json, "margin", board->margin);
    put_doubts(&json, &board->doubts);
    hl_json_open(&json, "arch", '{');
    for (size_t i = 0; i < board->arches.len; i++) {
        hl_json_new_line(&json, 1);
        put_arch(&json, &board->arches.at[i], sink);
    }
    hl_json_close_on_new_line(&json, 0, '}');
    hl_json_end(&json, '}');
}

/* Whether the architecture has the workload of each of these rows of an earlier summary. */
static bool has_workloads(const hl_board_arch *arch, hl_str rows, hl_buf *scratch)
{
    HL_AUTO(hl_strings) names = {0};
    for (size_t i = 0; i < arch->row_count; i++)
        hl_strings_intern(&names, arch->rows[i].workload);
    size_t count = hl_strings_count(&names);
    for (hl_json_walk at = hl_json_walk_of(rows); hl_json_walk_next(&at);)
        hl_strings_intern(&names, hl_json_as_text(hl_json_member(at.value, "wl"), scratch));
    return hl_strings_count(&names) == count;
}

bool hl_board_updates(const hl_board *board, hl_str summary)
{
    HL_AUTO(hl_buf) text = {0};
    put_question(&(hl_json_writer){&text, HL_JSON_SPACED}, board);
    bool updates = hl_str_contains(summary, hl_buf_str(&text));
    hl_json_walk at = hl_json_walk_of(hl_json_member(summary, "arch"));
    while (updates && hl_json_walk_next(&at)) {
        hl_str name = hl_json_decode(at.key, &text);
        uint32_t i = HL_FIND(k, board->arches.len, hl_str_eq(board->arches.at[k].name, name));
        updates = i != HL_NONE &&
                  has_workloads(&board->arches.at[i], hl_json_member(at.value, "rows"), &text);
    }
    return updates && at.closed;
}
