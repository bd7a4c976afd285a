/* Folded stacks: "root;caller;leaf weight" on each line, or "stack before after". */
#include "io/folded_mark.h"
#include "read/damage.h"
#include "read/other_formats.h"
#include "read/stacks/stack_batch.h"

/* A name can end in a number, so a file has two columns only if every line does. One that starts
 * so is read both ways, and the wrong reading is dropped at the end. */
enum { METRIC_COUNT, METRIC_AFTER, METRIC_BEFORE, METRICS };
static const char *const metric_names[METRICS] = {"count", "after", "before"};

typedef struct {
    const hl_read_request *request;
    const char *name;
    bool both_ways, is_marked;
    hl_profile *profile;
    uint64_t lines, stacks;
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
    uint64_t lines, stacks;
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
    size_t stacks, with_two_columns;
    size_t comments;
    size_t nested; /* Stacks of two frames or more. */
    size_t strays; /* Lines that are no stack, and were not meant as one. */
    /* Stacks of one frame, named as only code is or with a single word. */
    size_t of_code, of_words, of_prose_words;
    bool has_main;
    hl_map words; /* Only while the census is taken. */
    size_t distinct_words;
    size_t rows, cells; /* While all stacks could be rows of a table with this many cells. */
} census;

/* As a collapser writes it. Program text and prose have "; ", and a table has empty cells. */
static bool has_calls(hl_str stack)
{
    size_t at = hl_str_find_byte(stack, ';');
    return at != HL_NOWHERE && at > 0 && at + 1 < stack.len && !hl_is_blank(stack.ptr[at + 1]) &&
           stack.ptr[at + 1] != ';';
}

/* As in "ns::f", "f(int)", "f (app.py:3)", "libc`read", "[libc.so.6]" and "read_[k]". A log's line
 * starts with its time, and a traced call ends in its result. */
static bool is_code_name(hl_str name)
{
    if (hl_is_digit(name.ptr[0]) || hl_str_contains(name, HL_S(" =")))
        return false;
    size_t open = hl_str_find_byte(name, '(');
    hl_str inside = hl_str_from(name, HL_MIN(open, name.len));
    if (open && hl_str_contains(inside, HL_S(")")) &&
        (name.ptr[open - 1] != ' ' ||
         (hl_str_ends(inside, HL_S(")")) && hl_str_contains(inside, HL_S(".")))))
        return true;
    bool is_one_word = hl_str_find_byte(name, ' ') == HL_NOWHERE;
    return hl_str_contains(name, HL_S("::")) ||
           (is_one_word && (hl_str_contains(name, HL_S("`")) || hl_str_ends(name, HL_S("]"))));
}

static void count_lone_frame(census *seen, hl_str name)
{
    if (is_code_name(name)) {
        seen->of_code++;
        return;
    }
    bool is_prose = name.len > 1;
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        bool may_start = hl_is_alpha(c) || (unsigned char)c > 127 || strchr("_<", c);
        if (!may_start && (i == 0 || !(hl_is_digit(c) || strchr(".:/$#>-", c))))
            return;
        is_prose &= (c >= 'a' && c <= 'z') || (i == 0 && hl_is_alpha(c));
    }
    hl_digest word = hl_digest_of(name);
    hl_map_intern(&seen->words, word.low, word.high, 0);
    seen->of_words++;
    seen->of_prose_words += is_prose;
    seen->has_main |= hl_str_eq(name, HL_S("main"));
}

/* The rows of a table with semicolons have equal lengths, and a cell with a figure or a date. */
static void count_row(census *seen, hl_str row)
{
    size_t cells = 0;
    bool has_figure = false;
    for (hl_str cell; hl_str_split(&row, ';', &cell); cells++) {
        size_t end = HL_COUNT_WHILE(i, cell.len,
                                    (hl_is_digit(cell.ptr[i]) || strchr(".,-/: ", cell.ptr[i])));
        has_figure |= end == cell.len && end && hl_is_digit(cell.ptr[0]);
    }
    seen->rows += has_figure && (seen->rows == 0 || cells == seen->cells);
    seen->cells = cells;
}

static void count_line(census *seen, hl_str line)
{
    hl_str stack = line;
    hl_fixed weight;
    bool has_weight = take_weight(&stack, &weight) && !hl_has_hole(line);
    bool nested = has_calls(stack);
    /* "Total: 55" is a label and its value, but an Objective-C method can end in a colon. */
    if (!has_weight || (!nested && hl_str_ends(stack, HL_S(":")))) {
        hl_str last_word = hl_str_from(line, hl_str_find_last_byte(line, ' ') + 1);
        bool has_bad_weight = last_word.len < line.len && hl_is_digit(line.ptr[line.len - 1]);
        seen->strays += !(nested && has_bad_weight);
        return;
    }
    bool has_one_blank = line.ptr[stack.len] == ' ' && !hl_is_blank(line.ptr[stack.len + 1]);
    if (nested && seen->rows == seen->stacks)
        count_row(seen, stack);
    seen->stacks++;
    seen->nested += nested;
    seen->with_two_columns += take_weight(&stack, &weight);
    if (stack.len == 0)
        seen->of_words += has_one_blank;
    else if (!nested && has_one_blank)
        count_lone_frame(seen, hl_str_trim_start(stack));
}

static census take_census(hl_str head)
{
    census seen = {0};
    for (hl_str line; hl_str_split(&head, '\n', &line);) {
        line = hl_str_trim_end(hl_without_bom(line));
        if (hl_is_comment(hl_str_trim_start(line)))
            seen.comments++;
        else if (line.len)
            count_line(&seen, line);
    }
    seen.distinct_words = seen.words.len;
    hl_map_free(&seen.words);
    return seen;
}

static bool is_called_folded(const char *path)
{
    hl_str name = hl_str_basename(hl_str_of(path));
    return hl_str_contains(name, HL_S(".folded")) || hl_str_contains(name, HL_S(".collapsed"));
}

/* Whether lines that are each one word and a weight are functions. Their words must not repeat as a
 * log's do, nor be a list of plain words, nor start a table with several columns. */
static bool are_functions(const census *seen)
{
    enum { SHORT_LIST = 2 };
    return seen->with_two_columns < seen->stacks &&
           (seen->stacks <= SHORT_LIST ||
            (seen->distinct_words * 2 > seen->stacks &&
             (seen->has_main || seen->of_prose_words * 10 < seen->stacks * 8)));
}

/* Much text ends its lines in numbers. The evidence is stacks with calls, or else names that only
 * code has. Failing both, every line must be a word and a weight. */
static bool detect(hl_str head, const char *path)
{
    enum { FEWEST_ROWS = 3 };
    census seen = take_census(head);
    if (seen.rows == seen.stacks && seen.rows >= FEWEST_ROWS)
        return false;
    size_t sure = seen.nested + seen.of_code;
    /* An idle thread is a stack of one frame, and its name can be any words. */
    if (sure && ((sure + seen.of_words) * 2 >= seen.stacks + seen.strays ||
                 (!seen.strays && seen.nested * 10 >= seen.stacks)))
        return true;
    return seen.distinct_words && !seen.strays && seen.of_words == seen.stacks &&
           (is_called_folded(path) || are_functions(&seen)) &&
           !hl_other_format_of(head, &hl_format_folded);
}

bool hl_is_marked_folded(hl_str text)
{
    hl_str line;
    return hl_str_split(&text, '\n', &line) &&
           hl_str_eq(hl_str_trim(hl_without_bom(line)), hl_str_trim(HL_S(HL_FOLDED_MARK)));
}

bool hl_is_word_list(hl_str text)
{
    census seen = take_census(text);
    return seen.stacks && !seen.strays && seen.of_words == seen.stacks;
}

bool hl_is_plainly_folded(hl_str text)
{
    census seen = take_census(text);
    return seen.with_two_columns < seen.stacks && !seen.comments &&
           hl_format_of_text(text, "") == &hl_format_folded;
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
    enum { LONGEST_TYPE = 4096 };
    int closed = 0;
    for (size_t i = semicolon; i > frame_start && semicolon - i < LONGEST_TYPE; i--) {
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
    HL_EACH (const piece, next, worker->pieces) {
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
    if (line.len == 0 || (hl_is_comment(hl_str_trim_start(line)) &&
                          !(worker->reader->is_marked && hl_is_digit(line.ptr[line.len - 1]))))
        return;
    hl_str stack = line;
    hl_fixed weight;
    if (hl_has_hole(hl_str_from(whole, shared)) || !take_weight(&stack, &weight)) {
        hl_damage_add(&worker->damage, worker->lines, line);
        return;
    }
    worker->stacks++;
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
    worker->lines = worker->stacks = 0;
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
    reader->stacks += worker->stacks;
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
    HL_AUTOFREE folded_worker *worker = context;
    hl_stack_batch_free(&worker->batch);
    free(worker->separators.at);
    free(worker->pieces.at);
    free(worker->path.at);
    free(worker->path_ends.at);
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
    hl_map_reserve(&profile->tree.later_children, guess / PER_KEY);
}

static bool read_folded(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    static const hl_block_steps steps = {hl_cut_at_line, worker_new, worker_free, parse, commit};
    if (request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "folded stacks have no times, so --time cannot apply");
    census seen = take_census(hl_str_slice(head, 0, hl_cut_at_line(NULL, head)));
    folded_reader reader = {
        .request = request,
        .name = hl_source_name(source),
        .both_ways = seen.with_two_columns == seen.stacks && !hl_is_marked_folded(head),
        .is_marked = hl_is_marked_folded(head),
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
    out->usable = reader.stacks;
    return !reader.both_ways || keep_right_reading(&reader, out, err);
}

const hl_format hl_format_folded = {"folded", .detect_with_name = detect, .read = read_folded};
