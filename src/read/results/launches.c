/* Launch records: one JSON object on each line, as `hotlap bench --suite` writes them. Each thread
 * makes runs of its block, which are then appended to those of the file. */

#include <math.h>

#include "base/real.h"
#include "base/utf8.h"
#include "io/json_value.h"
#include "model/runs/launches.h"
#include "read/damage.h"
#include "read/format.h"

typedef struct {
    hl_runs *runs;
    const hl_scanner *scanner;
    hl_damage damage;
    uint64_t lines;
} reader;

typedef struct {
    reader *owner;
    hl_runs *runs;
    double version; /* The highest that a record has stated. */
    hl_buf scratch, reason;
    hl_lines lines;
    hl_damage damage;
} worker;

enum { LONGEST_REASON = 120 };

/* A block's runs intern these keys first, and then those of the figures, so a key's id says what it
 * is. Those up to KEY_PLACE become labels. */
enum {
    KEY_NAME = 1,
    KEY_RUN,
    KEY_COMMIT,
    KEY_COMMERCIAL,
    KEY_HOST,
    KEY_UNIT,
    KEY_CHECK,
    KEY_MODE,
    KEY_ROUND,
    KEY_SETTLE,
    KEY_PLACE,
    KEY_WORKLOAD,
    KEY_VARIANT,
    KEY_KIND,
    KEY_OK,
    KEY_ERROR,
    KEY_EXIT,
    KEY_VERSION,
    KEY_FIRST_FIGURE
};

static const char *const keys[KEY_FIRST_FIGURE] = {
    [KEY_NAME] = HL_NAME_LABEL,
    [KEY_RUN] = HL_RUN_LABEL,
    [KEY_COMMIT] = HL_COMMIT_LABEL,
    [KEY_COMMERCIAL] = HL_COMMERCIAL_LABEL,
    [KEY_HOST] = HL_HOST_LABEL,
    [KEY_UNIT] = HL_UNIT_LABEL,
    [KEY_CHECK] = HL_CHECK_LABEL,
    [KEY_SETTLE] = HL_SETTLE_LABEL,
    [KEY_PLACE] = HL_PLACE_LABEL,
    [KEY_MODE] = HL_MODE_LABEL,
    [KEY_ROUND] = HL_ROUND_LABEL,
    [KEY_WORKLOAD] = "wl",
    [KEY_VARIANT] = "variant",
    [KEY_KIND] = "kind",
    [KEY_OK] = "ok",
    [KEY_ERROR] = "err",
    [KEY_EXIT] = "exit",
    [KEY_VERSION] = HL_LAUNCH_VERSION_KEY,
};

/* One line. An absent or null member is empty, or NaN. */
typedef struct {
    hl_json_text members[KEY_FIRST_FIGURE]; /* A value that is no string is as it was written. */
    double figures[HL_MOST_FIGURES];
    bool worked, has_figure;
} record;

/* Empty runs in which each of hl_figures is the metric of the same index. The model has times in
 * seconds. */
static hl_runs *new_runs(void)
{
    hl_runs *runs = HL_NEW(hl_runs, 1);
    for (size_t i = KEY_NAME; i < KEY_FIRST_FIGURE; i++)
        hl_strings_intern(&runs->strings, hl_str_of(keys[i]));
    for (size_t i = 0; i < hl_figure_count; i++)
        hl_strings_intern(&runs->strings, hl_str_of(hl_figures[i].key));
    for (size_t i = 0; i < hl_figure_count; i++) {
        hl_str unit = hl_str_of(hl_figures[i].unit);
        bool in_ms = hl_str_eq(unit, HL_S("ms"));
        hl_runs_metric(runs, hl_str_of(hl_figures[i].key), in_ms ? HL_S("s") : unit, false);
        HL_LAST(runs->metrics).stored_per_unit = in_ms ? 1000 : 1;
    }
    return runs;
}

/* As Python judges a JSON value: false, 0, "", [] and {} are false. */
static bool is_true(hl_str value)
{
    double number;
    if (hl_is_alpha(value.ptr[0]))
        return value.ptr[0] == 't';
    return hl_parse_real(value, &number) ? number != 0 : value.len > 2;
}

/* It lasts until the next call. */
static hl_str text_of(worker *self, hl_json_text value)
{
    return value.escaped ? hl_json_decode(value, &self->scratch) : value.raw;
}

static uint32_t id_of(worker *self, hl_json_text value)
{
    return hl_strings_intern(&self->runs->strings, text_of(self, value));
}

static bool take_member(worker *self, hl_json *json, record *out)
{
    hl_json_text text;
    if (!hl_json_key(json, &text))
        return false;
    uint32_t key = id_of(self, text);
    bool is_string = hl_json_peek(json) == '"';
    hl_str value = {json->at};
    if (!(is_string ? hl_json_string(json, &text) : hl_json_check(json)))
        return false;
    value.len = (size_t)(json->at - value.ptr);
    if (hl_str_eq(value, HL_S("null")) || key >= KEY_FIRST_FIGURE + hl_figure_count)
        return true;
    if (key < KEY_FIRST_FIGURE) {
        out->members[key] = is_string ? text : (hl_json_text){value};
        out->worked = key == KEY_OK ? is_true(value) : out->worked;
        return true;
    }
    double *figure = &out->figures[key - KEY_FIRST_FIGURE];
    out->has_figure = true;
    return hl_parse_real(value, figure) && isfinite(*figure);
}

static bool take_record(worker *self, hl_str line, record *out)
{
    *out = (record){0};
    for (size_t i = 0; i < hl_figure_count; i++)
        out->figures[i] = NAN;
    hl_json json = hl_json_over(line);
    if (!hl_utf8_is_valid(line) || !hl_json_take(&json, '{'))
        return false;
    hl_json_step step = hl_json_next(&json, '}', true);
    while (step == HL_JSON_MORE && take_member(self, &json, out))
        step = hl_json_next(&json, '}', false);
    return step == HL_JSON_CLOSED && hl_json_peek(&json) < 0;
}

static uint32_t reason_of(worker *self, const record *launch)
{
    hl_buf_set(&self->reason, text_of(self, launch->members[KEY_ERROR]));
    if (self->reason.len == 0) {
        hl_str status = text_of(self, launch->members[KEY_EXIT]);
        hl_buf_add_text(&self->reason, "exit ");
        hl_buf_add(&self->reason, status.len ? status : HL_S("-"));
    }
    hl_str text = hl_buf_str(&self->reason);
    /* A suite ends the reason with the launch's standard error, which must not be published. */
    text.len = HL_MIN(text.len, hl_str_find(text, HL_S("; it printed: ")));
    hl_str rest = text;
    for (size_t characters = 0; rest.len && characters < LONGEST_REASON; characters++)
        hl_utf8_take(&rest);
    return hl_strings_intern(&self->runs->strings, hl_str_slice(text, 0, text.len - rest.len));
}

static void add_labels(worker *self, record *launch)
{
    hl_str mode = text_of(self, launch->members[KEY_MODE]);
    if (!hl_str_eq(mode, HL_S("cold")) && !hl_str_eq(mode, HL_S("warm")))
        launch->members[KEY_MODE] = (hl_json_text){0};
    /* A suite runs its variants side by side, and other runners may not. */
    bool is_from_suite = launch->members[KEY_VERSION].raw.len;
    launch->members[KEY_ROUND] = is_from_suite ? launch->members[KEY_RUN] : (hl_json_text){0};
    for (uint32_t key = KEY_NAME; key <= KEY_PLACE; key++) {
        uint32_t text = id_of(self, launch->members[key]);
        if (text)
            hl_runs_add_label_ids(self->runs, (hl_run_label){key, text});
    }
}

/* Adds a measurement or a failure to the worker's runs. A launch that worked but has no figure is a
 * failure without a reason. False if the line is no launch. */
static bool take_launch(worker *self, hl_str line)
{
    hl_runs *runs = self->runs;
    record launch;
    if (!take_record(self, line, &launch))
        return false;
    hl_measurement run = {
        id_of(self, launch.members[KEY_WORKLOAD]), id_of(self, launch.members[KEY_VARIANT]),
        .first_label = (uint32_t)runs->labels.len, .first_value = (uint32_t)runs->values.len};
    run.variant = run.variant ? run.variant : id_of(self, launch.members[KEY_KIND]);
    if (!run.benchmark || !run.variant || !text_of(self, launch.members[KEY_NAME]).len ||
        hl_is_board_row_key(hl_runs_text(runs, run.variant)) || launch.figures[HL_LAUNCH_CPU] < 0)
        return false;
    double version;
    if (hl_parse_real(text_of(self, launch.members[KEY_VERSION]), &version))
        self->version = fmax(self->version, floor(version));
    HL_PUSH(runs->measurements, run);
    add_labels(self, &launch);
    if (!launch.worked || !launch.has_figure) {
        run = runs->measurements.at[--runs->measurements.len];
        HL_PUSH(runs->failures, (hl_run_failure){run, launch.worked ? 0 : reason_of(self, &launch),
                                                 (uint32_t)runs->measurements.len});
        return true;
    }
    for (uint32_t i = 0; i < hl_figure_count; i++)
        if (!isnan(launch.figures[i]))
            hl_runs_add_value(runs, i, launch.figures[i]);
    return true;
}

static bool detect(hl_str head)
{
    hl_str line;
    for (int tried = 0; tried < 20 && hl_str_split(&head, '\n', &line); tried++) {
        line = hl_str_trim(line);
        if (line.len < 4096 && hl_json_member(line, "wl").len && hl_json_member(line, "label").len)
            return true;
    }
    return false;
}

static void *worker_new(void *owner)
{
    worker *self = HL_NEW(worker, 1);
    self->owner = owner;
    return self;
}

static void worker_free(void *context)
{
    HL_AUTOFREE worker *self = context;
    hl_runs_free(self->runs);
    hl_lines_free(&self->lines);
    hl_buf_free(&self->scratch);
    hl_buf_free(&self->reason);
}

static void parse(void *context, const hl_block *block)
{
    worker *self = context;
    hl_runs_free(self->runs);
    self->runs = new_runs();
    hl_lines_split(&self->lines, block->text, self->owner->scanner);
    for (size_t i = 0; i < self->lines.ends.len; i++) {
        hl_str line = hl_str_trim(hl_without_bom(hl_lines_get(&self->lines, i)));
        if (line.len && (hl_has_hole(line) || !take_launch(self, line)))
            hl_damage_add(&self->damage, i + 1, line);
    }
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)block;
    worker *self = context;
    if (self->version > HL_LAUNCH_VERSION)
        return hl_fail(err, HL_ERR_INPUT,
                       "it has launches of version %g, and this hotlap reads up to %d; update it",
                       self->version, HL_LAUNCH_VERSION);
    hl_runs_merge(self->owner->runs, self->runs);
    hl_damage_move(&self->owner->damage, &self->damage, self->owner->lines);
    self->owner->lines += self->lines.ends.len;
    return true;
}

/* The first metric is the default, so it must be one that some launch has. */
static void drop_unused_metrics(hl_runs *runs)
{
    bool is_used[HL_MOST_FIGURES] = {0};
    HL_EACH (const hl_measurement, one, runs->measurements)
        for (size_t k = 0; k < one->value_count; k++)
            is_used[runs->values.at[one->first_value + k].metric] = true;
    uint32_t new_index[HL_MOST_FIGURES] = {0};
    runs->metrics.len = 0;
    for (size_t i = 0; i < hl_figure_count; i++) {
        if (!is_used[i])
            continue;
        new_index[i] = (uint32_t)runs->metrics.len;
        runs->metrics.at[runs->metrics.len++] = runs->metrics.at[i];
    }
    for (size_t i = 0; i < runs->values.len; i++)
        runs->values.at[i].metric = new_index[runs->values.at[i].metric];
}

/* For a command that has no use for failed launches. */
static bool require_measurements(reader *in, const char *file, const hl_observer *observer,
                                 hl_error *err)
{
    size_t failed = in->runs->failures.len;
    if (in->runs->measurements.len == 0 && failed == 0)
        return hl_damage_refuse(&in->damage, "a launch", err);
    if (in->runs->measurements.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "all of its %zu launches failed; `hotlap board` says why",
                       failed);
    if (failed)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: launches that failed are left out: %zu", file,
                  failed);
    drop_unused_metrics(in->runs);
    return true;
}

static bool read_launches(hl_source *source, const hl_read_request *request, hl_capture *out,
                          hl_error *err)
{
    static const hl_block_steps steps = {hl_cut_at_line, worker_new, worker_free, parse, commit};
    reader in = {out->runs = new_runs(), request->tuning.scanner};
    const char *file = hl_source_name(source);
    if (!hl_blocks_read(source, &steps, &in, &request->tuning, request->observer, err))
        return false;
    hl_launches_drop_repeats(in.runs);
    if (!(request->needs.parts & HL_NEED_FAILED_RUNS) &&
        !require_measurements(&in, file, request->observer, err))
        return false;
    hl_damage_report(&in.damage, file,
                     "skipped lines that are no launch (one needs wl, label, a variant, and "
                     "numbers for its figures)",
                     request->observer);
    out->damaged = in.damage.count;
    out->usable = in.lines - in.damage.count;
    return true;
}

const hl_format hl_format_launches = {"launches", detect, read_launches};
