/* Launch records: one JSON object on each line, as `hotlap bench --suite` writes them. */
#include "io/json_value.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/results/launches/line.h"

enum { MOST_OWN_STRINGS = 2000 };

typedef struct {
    hl_launches *launches;
    const hl_scanner *scanner;
    hl_damage damage;
    uint64_t lines;
    uint64_t size; /* Of the file, or 0. */
} reader;

typedef struct {
    reader *owner;
    hl_launch_parser parser;
    hl_ids shared_ids; /* By the id of one of the parser's strings. */
    hl_lines lines;
    HL_VEC(hl_launch_line) parsed;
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
    hl_launch_parser_free(&self->parser);
    hl_lines_free(&self->lines);
    free(self->shared_ids.at);
    free(self->parsed.at);
    free(self);
}

static void parse(void *context, const hl_block *block)
{
    worker *self = context;
    /* Names come and go, and a small table stays in the cache. */
    if (hl_strings_count(&self->parser.strings) > MOST_OWN_STRINGS) {
        hl_launch_parser_free(&self->parser);
        self->shared_ids.len = 0;
    }
    self->parsed.len = 0;
    hl_lines_split(&self->lines, block->text, self->owner->scanner);
    for (size_t i = 0; i < self->lines.ends.len; i++) {
        hl_str line = hl_without_bom(hl_lines_get(&self->lines, i));
        HL_RESERVE(self->parsed, 1);
        if (hl_launch_parse(&self->parser, line, block->text.ptr + block->text.len,
                            &self->parsed.at[self->parsed.len]))
            self->parsed.len++;
        else if (hl_str_trim(line).len)
            hl_damage_add(&self->damage, i + 1, hl_str_trim(line));
    }
}

/* Takes the first block as typical, since the other threads would wait while a table moves. */
static void make_room(const worker *self, const hl_block *first)
{
    enum { MOST_BLOCKS = 1000 };
    hl_launches *launches = self->owner->launches;
    size_t blocks = HL_MIN(self->owner->size / (first->text.len + 1), (uint64_t)MOST_BLOCKS);
    blocks += blocks / 8;
    HL_RESERVE(launches->all, blocks * self->parsed.len);
    HL_RESERVE(launches->values.codes, blocks * self->parser.values.codes.len);
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    worker *self = context;
    hl_launches *launches = self->owner->launches;
    if (block->offset == 0)
        make_room(self, block);
    const hl_strings *own = &self->parser.strings;
    for (uint32_t id = (uint32_t)self->shared_ids.len; id < hl_strings_count(own); id++)
        HL_PUSH(self->shared_ids, hl_strings_intern(&launches->strings, hl_strings_get(own, id)));
    const uint32_t *shared = self->shared_ids.at;
    for (size_t i = 0; i < self->parsed.len; i++) {
        hl_launch_line *line = &self->parsed.at[i];
        if (line->version > HL_LAUNCH_VERSION)
            return hl_fail(
                err, HL_ERR_INPUT,
                "it has launches of version %u, and this hotlap reads up to %d; update it",
                line->version, HL_LAUNCH_VERSION);
        for (size_t k = 0; k < HL_LAUNCH_TEXTS; k++)
            line->launch.texts[k] = shared[line->launch.texts[k]];
        line->launch.first_value += (uint32_t)launches->values.codes.len;
        line->launch.group =
            hl_launches_group(launches, shared[line->workload],
                              (hl_launch_variant){shared[line->variant], line->place});
        hl_launches_add(launches, &line->launch);
        launches->settle = shared[line->settle];
        launches->from_suite |= line->version != 0;
    }
    hl_packed_reals_move(&launches->values, &self->parser.values);
    hl_damage_move(&self->owner->damage, &self->damage, self->owner->lines);
    self->owner->lines += self->lines.ends.len;
    return true;
}

static bool make_runs(reader *in, const char *file, const hl_read_request *request, hl_capture *out,
                      hl_error *err)
{
    if (in->launches->all.len == 0)
        return hl_damage_refuse(&in->damage, "a launch", err);
    hl_launches_drop_repeats(in->launches);
    out->runs = hl_launches_to_runs(in->launches);
    size_t failed = out->runs->failures.len;
    if (out->runs->measurements.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "all of its %zu launches failed; `hotlap board` says why",
                       failed);
    if (failed)
        hl_notify(request->observer, HL_NOTICE_CHOICE, "%s: launches that failed are left out: %zu",
                  file, failed);
    return true;
}

static bool read_launches(hl_source *source, hl_str head, const hl_read_request *request,
                          hl_capture *out, hl_error *err)
{
    (void)head;
    static const hl_block_steps steps = {hl_cut_at_line, worker_new, worker_free, parse, commit};
    hl_launches own = {0};
    reader in = {request->launches ? request->launches : &own, request->tuning.scanner,
                 .size = hl_source_size(source)};
    const char *file = hl_source_name(source);
    bool ok = hl_blocks_read(source, &steps, &in, &request->tuning, request->observer, err) &&
              (request->launches || make_runs(&in, file, request, out, err));
    if (ok)
        hl_damage_report(&in.damage, file,
                         "skipped lines that are no launch (one needs wl, label, a variant, and "
                         "numbers for its figures)",
                         request->observer);
    out->damaged = in.damage.count;
    out->usable = in.lines - in.damage.count;
    hl_launches_free(&own);
    return ok;
}

const hl_format hl_format_launches = {"launches", detect, read_launches};
