/* The report of macOS's `sample` and of Activity Monitor's Sample Process. Its call graph has a
 * line for each thread, and below that for each call, indented by two more columns than its caller:
 *
 *     825 Thread_15758523   DispatchQueue_1: com.apple.main-thread  (serial)
 *     + 825 start  (in libdyld.dylib) + 1  [0x7fff737cf3d5]
 *     +   794 main  (in oven) + 41  [0x10384b549]  oven.c:12
 *
 * A count includes those of the callees. */
#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/modules.h"

#define TITLE HL_S("Analysis of sampling ")

typedef struct {
    size_t column;
    uint32_t stack;
    uint64_t left; /* Of its count, what no callee has taken. */
    bool is_sure;  /* No line of a callee was lost, so what is left is its own. */
} call;

typedef struct {
    hl_profile *profile;
    const hl_read_request *request;
    hl_labels thread;
    uint32_t labels;   /* Of that thread. */
    HL_VEC(call) open; /* The thread, and the calls down to the latest line. */
    bool is_in_graph;
    uint64_t line, usable;
    hl_damage damage;
} reader;

static int64_t id_of(hl_str text)
{
    uint64_t id;
    return hl_parse_u64(text, &id) && id <= INT64_MAX ? (int64_t)id : HL_NO_ID;
}

/* "Analysis of sampling oven (pid 64751) every 1 millisecond" */
static void take_title(reader *work, hl_str rest)
{
    hl_str_take_until(&rest, HL_S(" (pid "));
    work->thread.pid = id_of(hl_str_take_until(&rest, HL_S(") every ")));
    int64_t interval_ms = id_of(hl_str_take_until(&rest, HL_S(" ")));
    if (interval_ms > 0 && interval_ms <= INT32_MAX && hl_str_starts(rest, HL_S("millisecond")))
        hl_profile_add_recording(work->profile, 0, 0,
                                 (hl_period){hl_profile_string(work->profile, HL_S("samples")),
                                             hl_profile_string(work->profile, HL_S("nanoseconds")),
                                             interval_ms * 1000000});
}

/* After "Thread_": "7", "7: worker", or "7   DispatchQueue_1: com.apple.main-thread  (serial)". */
static void take_thread(reader *work, hl_str text)
{
    work->thread.tid = id_of(hl_str_leading_digits(text));
    hl_str_take_until(&text, HL_S(": "));
    work->thread.thread = hl_profile_string(work->profile, hl_str_take_until(&text, HL_S("  ")));
    work->labels = hl_profile_labels(work->profile, work->thread);
}

/* Without a symbol it is "???  (in oven)  load address 0x103746000 + 0x549  [0x103746549]". */
static uint32_t frame_of(reader *work, hl_str text)
{
    hl_profile *profile = work->profile;
    bool has_module = hl_str_contains(text, HL_S("  (in "));
    hl_str name = hl_str_take_until(&text, has_module ? HL_S("  (in ") : HL_S("  [0x"));
    hl_str module = has_module ? hl_str_take_until(&text, HL_S("  [0x")) : HL_S("");
    size_t module_end = hl_str_find_last_byte(module, ')');
    module.len = module_end == HL_NOWHERE || module.ptr[0] == '<' ? 0 : module_end;
    hl_str addresses = hl_str_take_until(&text, HL_S("]"));
    hl_frame frame = {.module = hl_profile_string(profile, module)};
    size_t colon = hl_str_find_last_byte(text, ':');
    int64_t line = colon == HL_NOWHERE ? HL_NO_ID : id_of(hl_str_from(text, colon + 1));
    if (line >= 0 && line <= INT32_MAX) {
        frame.file = hl_profile_string(profile, hl_str_trim(hl_str_slice(text, 0, colon)));
        frame.line = (uint32_t)line;
    }
    if (hl_str_eq(name, HL_S("???")) || name.len == 0) {
        uint64_t address = 0;
        hl_parse_hex(hl_str_take_until(&addresses, HL_S(",")), &address);
        return hl_profile_frame(
            profile, hl_unknown_frame(profile, frame, work->request->addresses ? &address : NULL));
    }
    frame.flags = HL_FRAME_SYMBOL;
    /* LLVM's suffix for a function that link-time optimisation has made global. */
    frame.name = hl_profile_string(profile, hl_str_before(name, HL_S(" (.llvm.")));
    return hl_profile_frame(profile, frame);
}

/* Ends the calls that start at `column` or further in. */
static bool close_calls(reader *work, size_t column, hl_error *err)
{
    for (; work->open.len && HL_LAST(work->open).column >= column; work->open.len--) {
        const call *last = &HL_LAST(work->open);
        hl_row row = {last->left * HL_FIXED_ONE, last->left, last->stack, work->labels};
        if (last->is_sure && last->left && !hl_profile_add(work->profile, row, err))
            return false;
    }
    return true;
}

static bool take_call(reader *work, hl_str line, hl_error *err)
{
    size_t column = HL_COUNT_WHILE(i, line.len, line.ptr[i] && strchr(" +!:|", line.ptr[i]));
    hl_str text = hl_str_from(line, column);
    uint64_t count;
    bool is_sound = hl_parse_u64(hl_str_take_until(&text, HL_S(" ")), &count) && text.len;
    /* A stray line says nothing about where the calls end. */
    if (column && !close_calls(work, column, err))
        return false;
    call *caller = work->open.len ? &HL_LAST(work->open) : NULL;
    call added = {column, HL_ROOT, is_sound ? count : 0, true};
    if (is_sound && !caller && hl_str_take(&text, HL_S("Thread_"))) {
        take_thread(work, text);
    } else if (is_sound && caller && column == caller->column + 2 && count <= caller->left) {
        caller->left -= count;
        added.stack = hl_tree_child(&work->profile->tree, caller->stack, frame_of(work, text));
    } else {
        hl_damage_add(&work->damage, work->line, line);
        if (caller && column)
            caller->is_sure = false;
        return true;
    }
    HL_PUSH(work->open, added);
    work->usable++;
    return true;
}

static bool take_line(reader *work, hl_str line, hl_error *err)
{
    work->line++;
    if (line.len == 0)
        return true;
    if (hl_str_starts(line, HL_S("Total number in stack")) ||
        hl_str_starts(line, HL_S("Sort by top of stack")) ||
        hl_str_starts(line, HL_S("Binary Images:"))) {
        work->is_in_graph = false;
        return close_calls(work, 0, err);
    }
    if (work->is_in_graph)
        return take_call(work, line, err);
    if (hl_str_take(&line, TITLE))
        take_title(work, line);
    work->is_in_graph = hl_str_eq(line, HL_S("Call graph:"));
    return true;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    reader *work = context;
    for (hl_str line, rest = block->text; hl_str_split(&rest, '\n', &line);) {
        /* A call's line that the file's end cuts would give a wrong name. */
        bool is_cut = line.ptr + line.len == block->text.ptr + block->text.len;
        if (!(is_cut && work->is_in_graph && !hl_str_starts(line, HL_S("Total number in"))) &&
            !take_line(work, hl_str_trim_end(hl_without_bom(line)), err))
            return false;
    }
    return true;
}

static bool finish(reader *work, const char *name, hl_capture *out, hl_error *err)
{
    if (work->profile->rows.len == 0)
        return work->is_in_graph && !work->damage.count
                   ? hl_fail(err, HL_ERR_INPUT,
                             "it is cut off before its first whole stack; copy or record it again")
                   : hl_damage_refuse(&work->damage, "call graph", err);
    /* The calls that are still open may have had more callees, so their rest is not their own. */
    if (work->is_in_graph)
        hl_notify(work->request->observer, HL_NOTICE_DAMAGE,
                  "%s: its call graph is cut off; its whole stacks were read", name);
    hl_damage_report(&work->damage, name, "skipped lines that fit no caller, with their samples",
                     work->request->observer);
    out->damaged = work->damage.count + work->is_in_graph;
    out->usable = work->usable;
    return true;
}

/* A few lines of progress come first if it was printed to standard output. */
static bool detect(hl_str head)
{
    enum { LINES_ABOVE_TITLE = 20 };
    hl_str line;
    for (int i = 0; i < LINES_ABOVE_TITLE && hl_str_split(&head, '\n', &line); i++)
        if (hl_str_starts(line, TITLE) && hl_str_contains(line, HL_S(" (pid ")))
            return true;
    return false;
}

static bool read_sample(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    static const hl_block_steps steps = {hl_cut_at_line, .commit = commit};
    if (request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "its samples have no times, so --time cannot apply");
    const char *name = hl_source_name(source);
    reader work = {hl_profile_new(), request, {HL_NO_ID, HL_NO_ID}};
    out->profile = work.profile;
    work.thread.input = hl_profile_string(work.profile, hl_str_of(name));
    hl_profile_metric(work.profile, HL_S("samples"), HL_S("samples"), true);
    bool ok = hl_blocks_read(source, &steps, &work, &request->tuning, request->observer, err) &&
              finish(&work, name, out, err);
    free(work.open.at);
    return ok;
}

const hl_format hl_format_macos_sample = {"macos-sample", detect, read_sample};
