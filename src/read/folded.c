/* Folded stacks: "root;caller;leaf weight" on each line, or "stack before after". */
#include "read/damage.h"
#include "read/format.h"
#include "read/stack_batch.h"

/* A name can end in a number, so a file has two columns only if every line does. One that starts
 * so is read both ways, and the wrong reading is dropped at the end. */
enum { METRIC_COUNT, METRIC_AFTER, METRIC_BEFORE, METRICS };
static const char *const metric_names[METRICS] = {"count", "after", "before"};

typedef struct {
    const hl_read_request *request;
    const char *name;
    bool both_ways;
    hl_profile *profile;
    uint64_t lines;
    bool has_single_column;
    hl_damage damage;
} folded_reader;

typedef struct {
    hl_str name;
    hl_digest raw;
} piece;

typedef struct {
    folded_reader *reader;
    hl_stack_batch batch;
    uint32_t origins[METRICS];
    uint64_t lines;
    hl_ids separators;
    HL_VEC(piece) pieces;
    hl_str last_stack;
    hl_ids path, path_ends; /* The frames of `last_stack`, and where each ends. */
    bool has_single_column;
    hl_damage damage;
} folded_worker;

/* Takes the number that follows the last run of blanks. */
static bool take_weight(hl_str *line, hl_fixed *weight)
{
    size_t start = line->len;
    while (start && !hl_is_blank(line->ptr[start - 1]))
        start--;
    if (start == 0 || !hl_parse_fixed(hl_str_from(*line, start), weight))
        return false;
    *line = hl_str_trim_end(hl_str_slice(*line, 0, start));
    return true;
}

typedef struct {
    size_t lines, stacks, nested, with_two_columns;
} census;

static census take_census(hl_str head)
{
    census seen = {0};
    hl_str line;
    while (hl_str_split(&head, '\n', &line)) {
        line = hl_str_trim_end(hl_without_bom(line));
        hl_fixed weight;
        if (line.len == 0 || hl_is_comment(hl_str_trim_start(line)))
            continue;
        seen.lines++;
        /* "]: 12" closes a bpftrace map entry, and an indented number a DTrace stack. */
        bool nested = hl_str_find_byte(line, ';') != HL_NOWHERE;
        if (!take_weight(&line, &weight) || line.len == 0 ||
            hl_str_ends(line, nested ? HL_S("]:") : HL_S(":")) ||
            hl_str_find_byte(line, '\0') != HL_NOWHERE)
            continue;
        bool has_two_columns = take_weight(&line, &weight);
        /* A row of a table has tabs between its other cells too. */
        if (hl_str_find_byte(hl_str_trim_start(line), '\t') != HL_NOWHERE && !nested)
            continue;
        seen.stacks++;
        seen.nested += nested;
        seen.with_two_columns += has_two_columns;
    }
    return seen;
}

static bool detect(hl_str head, const char *path)
{
    (void)path;
    census seen = take_census(head);
    bool binary = hl_str_find_byte(head, '\0') != HL_NOWHERE;
    return seen.stacks && (seen.stacks * 3 > seen.lines ||
                           (!binary && seen.nested && seen.nested * 20 >= seen.lines));
}

static uint32_t flags_of(hl_str name)
{
    uint32_t flags = 0;
    if (hl_str_take_end(&name, HL_S("_[k]")))
        flags = HL_FRAME_KERNEL;
    else if (hl_str_take_end(&name, HL_S("_[j]")))
        flags = HL_FRAME_JIT;
    else if (hl_str_take_end(&name, HL_S("_[i]")))
        flags = HL_FRAME_INLINED;
    if (hl_str_eq(name, HL_S("[Broken backtraces]")))
        return HL_FRAME_BROKEN;
    uint64_t address;
    bool is_module = hl_str_starts(name, HL_S("[")) && hl_str_ends(name, HL_S("]"));
    if (is_module || (hl_str_take(&name, HL_S("0x")) && hl_parse_hex(name, &address)))
        flags |= HL_FRAME_UNKNOWN;
    return flags;
}

/* Rust writes array types as "[T; N]", and the format has no escape for that semicolon. */
static bool is_inside_array_type(hl_str stack, size_t frame_start, size_t semicolon)
{
    if (semicolon + 1 == stack.len || stack.ptr[semicolon + 1] != ' ')
        return false;
    enum { REACH = 4096 };
    int closed = 0;
    for (size_t i = semicolon; i > frame_start && semicolon - i < REACH; i--) {
        closed += (stack.ptr[i - 1] == ']') - (stack.ptr[i - 1] == '[');
        if (closed < 0)
            return true;
    }
    return false;
}

static void add_piece(folded_worker *worker, hl_str stack, size_t start, size_t end)
{
    if (end == start)
        return;
    hl_str name = hl_str_slice(stack, start, end);
    HL_PUSH(worker->pieces, (piece){name, hl_stack_batch_digest(&worker->batch, name)});
    HL_PUSH(worker->path_ends, (uint32_t)end);
}

static void push_pieces(folded_worker *worker)
{
    for (size_t i = 0; i < worker->pieces.len; i++) {
        const piece *next = &worker->pieces.at[i];
        uint32_t frame = hl_stack_batch_recall(&worker->batch, next->raw);
        if (frame == HL_NONE) {
            hl_frame_text text = {.name = next->name, .flags = flags_of(next->name)};
            frame = hl_stack_batch_sole_frame(&worker->batch, next->raw, &text);
        }
        HL_PUSH(worker->path, frame);
    }
    worker->pieces.len = 0;
}

/* Files are usually sorted, so only the frames that differ from the last line's are looked at.
 * The first `shared` bytes are known to be the same. */
static uint32_t stack_id(folded_worker *worker, hl_str stack, size_t shared)
{
    const hl_scanner *scanner = worker->reader->request->tuning.scanner;
    if (shared == 0)
        shared = scanner->common_prefix(stack, worker->last_stack);
    /* A frame is the same if its separator is, and the byte that could make that no separator. */
    while (worker->path.len && (size_t)HL_LAST(worker->path_ends) + 2 > shared)
        worker->path_ends.len = --worker->path.len;
    worker->last_stack = stack;

    size_t resume = worker->path.len ? HL_LAST(worker->path_ends) + 1 : 0;
    scanner->find_all(hl_str_from(stack, resume), ';', &worker->separators);
    size_t start = resume;
    for (size_t i = 0; i < worker->separators.len; i++) {
        size_t end = resume + worker->separators.at[i];
        if (is_inside_array_type(stack, start, end))
            continue;
        add_piece(worker, stack, start, end);
        start = end + 1;
    }
    add_piece(worker, stack, start, stack.len);
    push_pieces(worker);
    return hl_stack_batch_stack(&worker->batch, worker->path.at, worker->path.len);
}

/* The first `shared` bytes of the line are those of the last stack. */
static void parse_line(folded_worker *worker, hl_str whole, size_t shared)
{
    hl_str line = hl_str_trim_end(hl_without_bom(whole));
    if (line.len == 0 || hl_is_comment(hl_str_trim_start(line)))
        return;
    hl_str stack = line;
    hl_fixed weight;
    /* A crash can leave zeros in place of a file's blocks, joining the halves of two lines. */
    bool has_hole = hl_str_find_byte(hl_str_from(whole, shared), '\0') != HL_NOWHERE;
    if (has_hole || !take_weight(&stack, &weight)) {
        hl_damage_add(&worker->damage, worker->lines, line);
        return;
    }
    hl_stack_batch *batch = &worker->batch;
    hl_str frames = hl_str_trim_start(stack);
    shared = frames.ptr == whole.ptr ? HL_MIN(shared, frames.len) : 0;
    hl_stack_batch_add(batch, stack_id(worker, frames, shared), worker->origins[METRIC_COUNT],
                       weight);
    hl_fixed before;
    if (!worker->reader->both_ways || !take_weight(&stack, &before)) {
        worker->has_single_column = true;
        return;
    }
    uint32_t id = stack_id(worker, hl_str_trim_start(stack), 0);
    hl_stack_batch_add(batch, id, worker->origins[METRIC_AFTER], weight);
    hl_stack_batch_add(batch, id, worker->origins[METRIC_BEFORE], before);
}

static void parse(void *context, const hl_block *block)
{
    folded_worker *worker = context;
    worker->last_stack = HL_S("");
    worker->lines = 0;
    const hl_scanner *scanner = worker->reader->request->tuning.scanner;
    for (hl_str rest = block->text; rest.len;) {
        /* What a line shares with the last stack holds no newline, so most bytes are read once. */
        size_t shared = scanner->common_prefix(rest, worker->last_stack);
        size_t newline = hl_str_find_byte(hl_str_from(rest, shared), '\n');
        size_t end = newline == HL_NOWHERE ? rest.len : shared + newline;
        worker->lines++;
        parse_line(worker, hl_str_slice(rest, 0, end), shared);
        rest = hl_str_from(rest, HL_MIN(end + 1, rest.len));
    }
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)block;
    folded_worker *worker = context;
    folded_reader *reader = worker->reader;
    hl_damage_move(&reader->damage, &worker->damage, reader->lines);
    reader->lines += worker->lines;
    reader->has_single_column |= worker->has_single_column;
    return hl_stack_batch_commit(&worker->batch, reader->profile, reader->name, err);
}

static void *worker_new(void *context)
{
    folded_worker *worker = HL_NEW(folded_worker, 1);
    worker->reader = context;
    hl_stack_batch_init(&worker->batch, false);
    for (size_t i = 0; i < (worker->reader->both_ways ? METRICS : 1); i++) {
        hl_origin_text origin = {.pid = HL_NO_ID, .tid = HL_NO_ID, .unit = HL_S("count")};
        origin.metric = hl_str_of(metric_names[i]);
        worker->origins[i] = hl_stack_batch_origin(&worker->batch, &origin);
    }
    return worker;
}

static void worker_free(void *context)
{
    folded_worker *worker = context;
    hl_stack_batch_free(&worker->batch);
    free(worker->separators.at);
    free(worker->pieces.at);
    free(worker->path.at);
    free(worker->path_ends.at);
    free(worker);
}

static bool keep_right_reading(const folded_reader *reader, hl_capture *out, hl_error *err)
{
    out->profile = hl_profile_new();
    bool ok = reader->has_single_column
                  ? hl_profile_merge(out->profile, reader->profile, METRIC_COUNT, 1, err)
                  : hl_profile_merge(out->profile, reader->profile, METRIC_AFTER, 2, err);
    hl_profile_free(reader->profile);
    return ok;
}

/* Nearly every line adds to the tree, and growing it by steps would copy it over and over. Room
 * that stays unused in an array is never touched; a map is, so its guess is low. */
static void expect_size(hl_profile *profile, uint64_t bytes)
{
    enum { LARGE_FILE = 16 << 20, LARGEST_GUESS = 256 << 20, PER_NODE = 64, PER_ROW = 512 };
    enum { PER_KEY = 2400 };
    if (bytes < LARGE_FILE)
        return;
    size_t guess = (size_t)HL_MIN(bytes, LARGEST_GUESS);
    HL_RESERVE(profile->tree.nodes, guess / PER_NODE);
    HL_RESERVE(profile->rows, guess / PER_ROW);
    hl_map_reserve(&profile->row_ids, guess / PER_KEY);
    hl_map_reserve(&profile->tree.later_children, guess / PER_KEY);
}

static bool read_folded(hl_source *source, hl_str head, const hl_read_request *request,
                        hl_capture *out, hl_error *err)
{
    static const hl_block_steps steps = {hl_cut_at_line, worker_new, worker_free, parse, commit};
    if (request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "folded stacks have no times, so --time cannot apply");
    census seen = take_census(hl_str_slice(head, 0, hl_cut_at_line(NULL, head)));
    folded_reader reader = {
        .request = request,
        .name = hl_source_name(source),
        .both_ways = seen.with_two_columns == seen.stacks,
        .profile = out->profile = hl_profile_new(),
    };
    expect_size(reader.profile, hl_source_size(source));
    if (!hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err))
        return false;
    if (reader.profile->rows.len == 0 && reader.damage.count)
        return hl_damage_refuse(&reader.damage, "stack followed by a weight", err);
    if (reader.profile->rows.len == 0) {
        hl_notify(request->observer, HL_NOTICE_DAMAGE, "%s: it holds no stacks", reader.name);
        reader.has_single_column = true;
    }
    hl_damage_report(&reader.damage, reader.name, "skipped lines that are not a stack and a weight",
                     request->observer);
    out->damaged = reader.damage.count;
    return !reader.both_ways || keep_right_reading(&reader, out, err);
}

const hl_format hl_format_folded = {"folded", detect, read_folded};
