#include <math.h>

#include "base/in_order.h"
#include "io/json.h"
#include "present/runs/board.h"
#include "write/json_out.h"

#define KEY(name)                            \
    {                                        \
        ", \"" name "\": ", sizeof(name) + 5 \
    }

/* Of one size, so that copying one takes no call. */
static const struct {
    char text[16];
    size_t len;
} median_keys[HL_SCORE_MEDIANS] = {
    KEY("cpu"),        KEY("first"),     KEY("rss"),       KEY("rss_peak"), KEY("cold_first"),
    KEY("warm_first"), KEY("ttfp_cold"), KEY("ttfp_warm"), KEY("tti_cold"), KEY("tti_warm"),
    KEY("cti_cold"),   KEY("cti_warm"),  KEY("tick_ins"),  KEY("draw_ins"),
};

static const struct {
    const char *ratio, *spread, *interval, *mean, *mean_interval;
} ratio_keys[HL_MOST_BASELINES] = {
    {"x_cpu", "x_cpu_spread", "x_cpu_interval", "geo_cpu", "geo_cpu_interval"},
    {"x_ship", "x_ship_spread", "x_ship_interval", "geo_ship", "geo_ship_interval"},
};

/* Left out if it is unknown. */
static inline __attribute__((always_inline)) void put_range(hl_buf *out, const char *key,
                                                            double low, double high)
{
    if (isnan(low))
        return;
    hl_json_put_key(out, key);
    hl_buf_add_byte(out, '[');
    hl_json_add_real(out, low);
    hl_buf_add(out, HL_S(", "));
    hl_json_add_real(out, high);
    hl_buf_add_byte(out, ']');
}

static inline __attribute__((always_inline)) void put_texts(hl_buf *out, const char *key,
                                                            const hl_str *texts, size_t count)
{
    hl_json_put_key(out, key);
    hl_buf_add_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        hl_json_put_comma(out);
        hl_escape_json(out, texts[i]);
    }
    hl_buf_add_byte(out, ']');
}

static void put_median(hl_buf *out, size_t index, double value)
{
    memcpy(hl_buf_reserve(out, sizeof median_keys->text), median_keys[index].text,
           sizeof median_keys->text);
    out->len += median_keys[index].len;
    hl_json_add_real(out, value);
}

static void put_score(hl_buf *out, const hl_score *score, bool is_subject)
{
    hl_json_put_comma(out);
    hl_escape_json(out, score->variant);
    hl_buf_add(out, HL_S(": {\"n\": "));
    hl_format_u64(out, score->count);
    for (size_t i = 0; i < HL_SCORE_MEDIANS; i++)
        if (i >= HL_SCORE_TICK_INS ? !isnan(score->medians[HL_SCORE_TICK_INS])
                                   : is_subject || i < HL_SCORE_COLD_FIRST)
            put_median(out, i, score->medians[i]);
    put_range(out, "cpu_spread", score->least, score->most);
    hl_json_put_real(out, "other_cores", score->other_cores);
    put_texts(out, "checks", score->checks, score->check_count);
    hl_buf_add_byte(out, '}');
}

static void put_row(hl_buf *out, const hl_board_row *row)
{
    hl_buf_add_byte(out, '{');
    hl_json_put_text(out, "wl", row->workload);
    hl_json_put_text(out, "unit", row->unit);
#pragma GCC unroll 2
    for (size_t i = 0; i < HL_MOST_BASELINES; i++) {
        if (isnan(row->ratios[i].value))
            continue;
        hl_json_put_real(out, ratio_keys[i].ratio, row->ratios[i].value);
        put_range(out, ratio_keys[i].interval, row->ratios[i].low, row->ratios[i].high);
        put_range(out, ratio_keys[i].spread, row->spreads[i][0], row->spreads[i][1]);
    }
    double divisor = row->baselines[0] ? row->baselines[0]->medians[HL_SCORE_RSS] : NAN;
    if (row->subject && !isnan(divisor) && divisor != 0) {
        hl_json_put_real(out, "x_rss", row->memory.value);
        put_range(out, "x_rss_interval", row->memory.low, row->memory.high);
    }
    hl_json_put_real(out, "other_range", row->other_range);
    hl_json_put_bool(out, "checks_agree", row->checks_agree);
    put_texts(out, "fail", row->failures, row->failure_count);
    hl_json_put_text(out, "tree", row->tree);
    for (size_t i = 0; i < row->score_count; i++)
        put_score(out, &row->scores[i], &row->scores[i] == row->subject);
    hl_buf_add_byte(out, '}');
}

enum { ROWS_IN_PIECE = 256 };

typedef struct {
    const hl_board_arch *arch;
    hl_sink *sink;
} row_writer;

static void make_piece(void *context, size_t index, void *item)
{
    const hl_board_arch *arch = ((row_writer *)context)->arch;
    size_t end = HL_MIN((index + 1) * ROWS_IN_PIECE, arch->row_count);
    hl_buf_reserve(item, (end - index * ROWS_IN_PIECE) * 1024);
    for (size_t i = index * ROWS_IN_PIECE; i < end; i++) {
        hl_buf_add(item, i ? HL_S(",\n  ") : HL_S("\n  "));
        put_row(item, hl_board_row_at(arch, i));
    }
}

static bool use_piece(void *context, size_t index, void *item)
{
    (void)index;
    return hl_sink_write(((row_writer *)context)->sink, hl_buf_str(item));
}

static void release_piece(void *item)
{
    hl_buf_free(item);
}

static void put_arch(const hl_board_arch *arch, size_t threads, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    hl_escape_json(out, arch->name);
    hl_buf_add(out, HL_S(": {"));
    hl_json_put_text(out, "host", arch->host);
    for (size_t i = 0; i < HL_MOST_BASELINES; i++) {
        hl_json_put_real(out, ratio_keys[i].mean, arch->means[i].value);
        put_range(out, ratio_keys[i].mean_interval, arch->means[i].low, arch->means[i].high);
    }
    hl_buf_printf(out, ", \"within\": %zu, \"rows\": [", arch->within);
    static const hl_item_steps steps = {sizeof(hl_buf), make_piece, use_piece, release_piece};
    size_t pieces = (arch->row_count + ROWS_IN_PIECE - 1) / ROWS_IN_PIECE;
    hl_run_in_order(&steps, &(row_writer){arch, sink}, 0, pieces, HL_MIN(threads, pieces));
    hl_buf_add(out, HL_S("\n ]}"));
}

static void put_contest(hl_buf *out, const hl_board *board)
{
    hl_json_put_text(out, "subject", board->contest.subject);
    const hl_str *baselines = board->contest.baselines;
    put_texts(out, "baselines", baselines, baselines[1].len ? 2 : baselines[0].len > 0);
    hl_json_put_text(out, "metric", board->metric);
}

static void put_doubts(hl_buf *out, const hl_doubts *doubts)
{
    if (doubts->list.len == 0)
        return;
    hl_json_put_key(out, "warnings");
    hl_buf_add_byte(out, '[');
    for (size_t i = 0; i < doubts->list.len; i++) {
        const hl_doubt *doubt = &doubts->list.at[i].doubt;
        hl_json_put_comma(out);
        hl_buf_add_byte(out, '{');
        hl_json_put_text(out, "kind", doubt->kind);
        hl_json_put_text(out, "file", hl_str_basename(doubt->file));
        hl_json_put_text(out, "problem", doubt->problem);
        hl_json_put_text(out, "cure", doubt->cure);
        hl_buf_add_byte(out, '}');
    }
    hl_buf_add_byte(out, ']');
}

void hl_write_board_json(const hl_board *board, size_t threads, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_printf(out, "{\"version\": %d", HL_BOARD_VERSION);
    hl_json_put_text(out, "date", board->date);
    hl_json_put_text(out, "commit", board->commit);
    hl_json_put_text(out, "commercial", board->commercial);
    double settle;
    if (hl_parse_real(board->settle, &settle))
        hl_json_put_real(out, "settle", settle);
    else
        hl_json_put_text(out, "settle", board->settle);
    put_contest(out, board);
    hl_json_put_text(out, "metric_unit", board->metric_unit);
    hl_json_put_real(out, "margin", board->margin);
    put_doubts(out, &board->doubts);
    hl_buf_add(out, HL_S(", \"arch\": {"));
    for (size_t i = 0; i < board->arches.len; i++) {
        hl_buf_add_text(out, i ? ",\n " : "\n ");
        put_arch(&board->arches.at[i], threads, sink);
    }
    hl_buf_add(out, HL_S("\n}}\n"));
}

/* Interns the first JSON string of `text` after `prefix`, and says whether that was known. */
static bool is_known(hl_strings *names, hl_buf *prefix, hl_str text)
{
    hl_json json = hl_json_over(text);
    hl_json_text name = {0};
    size_t count = hl_strings_count(names);
    hl_buf_add(prefix, hl_json_string(&json, &name) ? name.raw : text);
    hl_buf_add_byte(prefix, '"');
    return hl_strings_intern(names, hl_buf_str(prefix)) < count;
}

/* Whether the board has every architecture and workload of these lines of a summary. */
static bool has_rows_of(const hl_board *board, hl_str lines)
{
    hl_strings names = {0};
    hl_buf key = {0};
    hl_buf quoted = {0};
    for (size_t a = 0; a < board->arches.len; a++) {
        const hl_board_arch *arch = &board->arches.at[a];
        key.len = quoted.len = 0;
        hl_escape_json(&quoted, arch->name);
        is_known(&names, &key, hl_buf_str(&quoted));
        for (size_t i = 0, arch_len = key.len; i < arch->row_count; i++) {
            key.len = arch_len;
            quoted.len = 0;
            hl_escape_json(&quoted, arch->rows[i]->workload);
            is_known(&names, &key, hl_buf_str(&quoted));
        }
    }
    bool has_all = true;
    size_t arch_len = 0;
    for (hl_str line; has_all && hl_str_split(&lines, '\n', &line);) {
        bool is_arch = hl_str_starts(line, HL_S(" \""));
        if (!is_arch && !hl_str_take(&line, HL_S("  {\"wl\": ")))
            continue;
        key.len = is_arch ? 0 : arch_len;
        has_all = is_known(&names, &key, hl_str_trim_start(line));
        arch_len = is_arch ? key.len : arch_len;
    }
    hl_strings_free(&names);
    hl_buf_free(&key);
    hl_buf_free(&quoted);
    return has_all;
}

/* It goes by the lines that hl_write_board_json makes, which spares parsing a large summary. */
bool hl_board_updates(const hl_board *board, hl_str summary)
{
    hl_buf text = {0};
    hl_buf_add_byte(&text, '{');
    put_contest(&text, board);
    hl_str line;
    bool updates = hl_str_split(&summary, '\n', &line) && hl_str_ends(line, HL_S("\"arch\": {")) &&
                   hl_str_contains(line, hl_str_from(hl_buf_str(&text), 1));
    updates = updates && has_rows_of(board, summary);
    hl_buf_free(&text);
    return updates;
}

void hl_tabulate_board(const hl_board *board, hl_document *document)
{
    static const hl_column columns[] = {
        {"arch"},   {"wl"},          {"unit"},         {"x_cpu"}, {"x_cpu_low"}, {"x_cpu_high"},
        {"x_ship"}, {"subject_cpu"}, {"baseline_cpu"}, {"x_rss"}, {"status"},
    };
    hl_table *table = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    hl_buf status = {0};
    for (size_t a = 0; a < board->arches.len; a++) {
        const hl_board_arch *arch = &board->arches.at[a];
        for (size_t i = 0; i < arch->row_count; i++) {
            const hl_board_row *row = arch->rows[i];
            status.len = 0;
            hl_format_board_status(&status, row);
            hl_table_add_row(
                table, (hl_value[]){hl_text(arch->name), hl_text(row->workload),
                                    hl_text_or_null(row->unit), hl_real(row->ratios[0].value),
                                    hl_real(row->ratios[0].low), hl_real(row->ratios[0].high),
                                    hl_real(row->ratios[1].value),
                                    hl_real(hl_score_median_of(row->subject, HL_SCORE_COST)),
                                    hl_real(hl_score_median_of(row->baselines[0], HL_SCORE_COST)),
                                    hl_real(row->memory.value), hl_text(hl_buf_str(&status))});
        }
    }
    hl_buf_free(&status);
}
