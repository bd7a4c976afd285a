/* Launch records: one JSON object on each line, as `hotlap bench --suite` writes them. Each thread
 * makes runs of its block, which are then appended to those of the file. */
#include "io/json_value.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/results/launches/line.h"

typedef struct {
    hl_runs *runs;
    const hl_scanner *scanner;
    hl_damage damage;
    uint64_t lines;
} reader;

typedef struct {
    reader *owner;
    hl_launch_parser parser;
    hl_lines lines;
    hl_damage damage;
} worker;

static bool detect(hl_str head, const char *path)
{
    (void)path;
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
    worker *self = context;
    hl_runs_free(self->parser.runs);
    hl_lines_free(&self->lines);
    hl_buf_free(&self->parser.scratch);
    hl_buf_free(&self->parser.reason);
    free(self);
}

static void parse(void *context, const hl_block *block)
{
    worker *self = context;
    hl_runs_free(self->parser.runs);
    self->parser.runs = hl_launch_runs_new();
    hl_lines_split(&self->lines, block->text, self->owner->scanner);
    for (size_t i = 0; i < self->lines.ends.len; i++) {
        hl_str line = hl_str_trim(hl_without_bom(hl_lines_get(&self->lines, i)));
        if (line.len && !hl_launch_parse(&self->parser, line))
            hl_damage_add(&self->damage, i + 1, line);
    }
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)block;
    worker *self = context;
    if (self->parser.version > HL_LAUNCH_VERSION)
        return hl_fail(err, HL_ERR_INPUT,
                       "it has launches of version %g, and this hotlap reads up to %d; update it",
                       self->parser.version, HL_LAUNCH_VERSION);
    hl_runs_merge(self->owner->runs, self->parser.runs);
    hl_damage_move(&self->owner->damage, &self->damage, self->owner->lines);
    self->owner->lines += self->lines.ends.len;
    return true;
}

/* The first metric is the default, so it must be one that some launch has. */
static void drop_unused_metrics(hl_runs *runs)
{
    bool is_used[HL_MOST_FIGURES] = {0};
    for (size_t i = 0; i < runs->measurements.len; i++) {
        const hl_measurement *one = &runs->measurements.at[i];
        for (size_t k = 0; k < one->value_count; k++)
            is_used[runs->values.at[one->first_value + k].metric] = true;
    }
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

static bool read_launches(hl_source *source, hl_str head, const hl_read_request *request,
                          hl_capture *out, hl_error *err)
{
    (void)head;
    static const hl_block_steps steps = {hl_cut_at_line, worker_new, worker_free, parse, commit};
    reader in = {out->runs = hl_launch_runs_new(), request->tuning.scanner};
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
