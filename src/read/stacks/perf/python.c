#include "read/stacks/perf/python.h"

#include "read/stacks/script_names.h"

#define NOT_READ "[Python frames not read]"

enum { WORD = 8 };

/* What a native frame is to Python. */
typedef enum {
    OTHER,
    C_LIBRARY,
    CONDITION, /* Its function that waits on a condition variable. */
    EMBEDDER,  /* Only of a module: a program that has the interpreter linked in. */
    INTERPRETER,
    LOOP, /* The function of the interpreter that runs Python frames. */
} role;

bool hl_is_python_binary(hl_str path)
{
    hl_str name = hl_str_basename(path);
    return hl_str_starts_in(name, "python libpython platform-python") &&
           !hl_str_contains_any(name, ".cpython- .abi3.");
}

bool hl_may_be_of_python(hl_str path)
{
    return hl_is_python_binary(path) || hl_str_contains(hl_str_basename(path), HL_S(".cpython-"));
}

static role role_of_module(hl_perf_code *code, hl_perf_module *module)
{
    hl_str name = hl_str_basename(hl_str_of(module->path));
    if (hl_is_c_library(name))
        return C_LIBRARY;
    hl_binary *binary = hl_perf_module_binary(code, module);
    if (!binary)
        return OTHER;
    if (hl_binary_export(binary, HL_PYTHON_LANDMARK))
        return hl_is_python_binary(name) ? INTERPRETER : EMBEDDER;
    /* The program that only starts libpython is "python3.12", and not "python_bench". */
    return hl_is_python_binary(name) && !hl_str_starts_in(name, "python_ python-") ? INTERPRETER
                                                                                   : OTHER;
}

static role role_of_site(hl_perf_python *python, hl_perf_code *code, uint32_t id)
{
    const hl_site *site = &code->sites.at[id];
    hl_perf_module *module = &code->modules.at[site->module];
    uint32_t *of_module = hl_id_at(&python->module_roles, site->module);
    if (*of_module == HL_NONE)
        *of_module = role_of_module(code, module);
    if (*of_module == OTHER || !hl_perf_module_binary(code, module))
        return (role)*of_module;
    HL_AUTOFREE hl_places places = {0};
    hl_binary_describe(module->binary, hl_site_instruction(site), (hl_detail){0}, &places);
    hl_str name = hl_str_of(places.len ? places.at->name : NULL);
    if (*of_module == C_LIBRARY)
        return hl_str_contains_any(name, "pthread_cond_wait pthread_cond_timedwait") ? CONDITION
                                                                                     : C_LIBRARY;
    if (hl_str_starts(name, HL_S("_PyEval_EvalFrameDefault")))
        return LOOP;
    return *of_module == INTERPRETER || hl_str_starts_in(name, "Py _Py") ? INTERPRETER : OTHER;
}

/* One sample's work. Native frames go by their index in `native`, innermost first. */
typedef struct {
    hl_perf_python *python;
    hl_perf_code *code;
    const hl_perf_step *native;
    size_t count, loops;
    size_t next;  /* The first that is not merged yet. */
    size_t start; /* From this one outwards, they only start the interpreter or its thread. */
    uint64_t sp;
    bool has_interpreter;
} merger;

static void survey(merger *work, const hl_perf_process *process)
{
    hl_perf_python *python = work->python;
    python->roles.len = 0;
    for (size_t i = 0; i < work->count; i++) {
        hl_perf_step step = work->native[i];
        uint32_t found = OTHER;
        if (step.mode == HL_PERF_IN_USER) {
            uint32_t site = hl_perf_site_at(work->code, process, step.address, step.flags);
            uint32_t *known = hl_id_at(&python->site_roles, site);
            if (*known == HL_NONE)
                *known = role_of_site(python, work->code, site);
            found = *known;
            /* `-X perf` calls the loop through a stub for each function. */
            if (i && python->roles.at[i - 1] == LOOP &&
                work->code->modules.at[work->code->sites.at[site].module].kind == HL_MODULE_JIT)
                found = INTERPRETER;
        }
        HL_PUSH(python->roles, found);
        work->loops += found == LOOP;
        work->has_interpreter |= found >= INTERPRETER;
    }
    work->start = work->count;
    for (size_t i = work->count; i-- > 0 && python->roles.at[i] != OTHER;)
        work->start = python->roles.at[i] >= INTERPRETER ? i : work->start;
}

static void add_place(merger *work, uint32_t place)
{
    HL_PUSH(work->python->merged, (hl_perf_step){place, HL_STEP_IN_PYTHON});
}

/* A frame that is no function: a place with a name and no file. */
static hl_perf_step note_of(const merger *work, hl_str name)
{
    HL_AUTO(hl_buf) place = {0};
    hl_python_place head = {.name_size = (uint32_t)name.len};
    hl_buf_add(&place, (hl_str){(const char *)&head, sizeof head});
    hl_buf_add(&place, name);
    uint32_t id = hl_strings_intern(&work->code->python_places, hl_buf_str(&place));
    return (hl_perf_step){id, HL_STEP_IN_PYTHON};
}

static void add_note(merger *work, hl_str name)
{
    HL_PUSH(work->python->merged, note_of(work, name));
}

/* The interpreter's only condition variables are those of the GIL. Its frames are hidden, and often
 * have no names, so a note says that. */
static void add_native_frames(merger *work, size_t end)
{
    hl_perf_python *python = work->python;
    for (; work->next < end; work->next++) {
        bool is_interpreter = python->roles.at[work->next] >= INTERPRETER;
        if (is_interpreter && work->next && python->roles.at[work->next - 1] == CONDITION)
            add_note(work, HL_S("[GIL]"));
        if (python->keeps_interpreter || (work->next < work->start && !is_interpreter))
            HL_PUSH(python->merged, work->native[work->next]);
    }
}

/* Where the native frame begins, in bytes from the stack pointer; false if that is not known. */
static bool frame_offset(const merger *work, size_t index, uint64_t *offset)
{
    if (index >= work->count || !work->native[index].stack_word)
        return false;
    *offset = (uint64_t)(work->native[index].stack_word - 1) * WORD;
    return true;
}

/* The next call of the loop, or `count`. Its frame holds `address`, if that is not 0. Its name is
 * the second best sign, since the cold part of a function has none in a stripped binary. */
static size_t find_loop(const merger *work, uint64_t address)
{
    uint64_t from;
    uint64_t to;
    for (size_t i = work->next; address && i < work->count; i++)
        if (frame_offset(work, i, &from) && frame_offset(work, i + 1, &to) &&
            address - work->sp - from < to - from && work->python->roles.at[i] >= EMBEDDER)
            return i;
    size_t index = work->next;
    while (index < work->count && work->python->roles.at[index] != LOOP)
        index++;
    return index;
}

static bool take_item(hl_cursor *in, hl_python_item *item, hl_str *body)
{
    hl_str bytes = hl_cursor_items(in, 1, sizeof *item);
    if (in->overrun)
        return false;
    memcpy(item, bytes.ptr, sizeof *item);
    size_t size = item->kind == HL_PYTHON_AGAIN ? 0 : item->value;
    *body = hl_cursor_items(in, hl_python_padded(size), 1);
    body->len = size;
    return !in->overrun;
}

/* The address that the next entry gives, or 0. */
static uint64_t next_entry(hl_cursor in)
{
    hl_python_item item;
    hl_str body;
    while (take_item(&in, &item, &body))
        if (item.kind == HL_PYTHON_ENTRY)
            return body.len == WORD ? hl_load_le64(body.ptr) : 0;
    return 0;
}

static void add_frame(merger *work, hl_python_item item, hl_str body)
{
    hl_ids *places = &work->python->places;
    if (item.kind == HL_PYTHON_PLACE) {
        HL_PUSH(*places, hl_strings_intern(&work->code->python_places, body));
        add_place(work, HL_LAST(*places));
    } else if (item.value < places->len) {
        add_place(work, places->at[item.value]);
    }
}

/* The frames of each call of the loop come between that call and what it calls. */
static void interleave(merger *work, hl_str items)
{
    hl_cursor in = {items};
    hl_python_item item = {HL_PYTHON_ENTRY};
    hl_str body;
    work->python->places.len = 0;
    while (in.rest.len) {
        size_t loop = find_loop(work, next_entry(in));
        add_native_frames(work, loop);
        while (take_item(&in, &item, &body) && item.kind != HL_PYTHON_ENTRY)
            add_frame(work, item, body);
        add_native_frames(work, HL_MIN(loop + 1, work->count));
    }
}

/* Whether frames that were read late are of the place that was sampled. The loop keeps that place
 * in its own frame and in registers, which what it calls saves just below. */
static bool is_in_place(const merger *work, hl_str then, hl_str now, hl_str items)
{
    const uint64_t saved_registers = 8 * WORD;
    uint64_t from = 0;
    uint64_t to = then.len;
    size_t loop = find_loop(work, next_entry((hl_cursor){items}));
    if (frame_offset(work, loop, &from) && frame_offset(work, loop + 1, &to))
        from -= HL_MIN(from, saved_registers);
    to = HL_MIN(to, then.len);
    return now.len == then.len && from < to &&
           memcmp(then.ptr + from, now.ptr + from, to - from) == 0;
}

static bool take_head(hl_str stack, hl_python_head *head, hl_str *items)
{
    if (stack.len < sizeof *head)
        return false;
    memcpy(head, stack.ptr, sizeof *head);
    *items = (hl_str){stack.ptr + sizeof *head, HL_MIN(head->size, stack.len - sizeof *head)};
    return head->support < HL_PYTHON_SUPPORT_COUNT;
}

static void merge_without_frames(merger *work, bool is_unread)
{
    add_native_frames(work, work->count);
    work->python->unread += is_unread;
    if (is_unread)
        add_note(work, HL_S(NOT_READ));
    else if (!work->python->keeps_interpreter)
        add_note(work, HL_S("[Python start-up and exit]"));
}

static bool is_same_function(const merger *work, hl_perf_step a, hl_perf_step b)
{
    const size_t after_line = offsetof(hl_python_place, first_line);
    const hl_strings *places = &work->code->python_places;
    return hl_str_eq(hl_str_from(hl_strings_get(places, (uint32_t)a.address), after_line),
                     hl_str_from(hl_strings_get(places, (uint32_t)b.address), after_line));
}

/* A reading of a running thread may join frames that were never on its stack together. So from the
 * outermost inwards, `merged` keeps only those that a second reading has too, up to the first that
 * is at another line there. A note stands for the rest. */
static void keep_confirmed(merger *work, hl_str stack_again)
{
    hl_perf_steps *merged = &work->python->merged;
    size_t count = merged->len;
    hl_python_head head;
    hl_str items;
    if (take_head(stack_again, &head, &items))
        interleave(work, items);
    size_t doubtful = count;
    for (size_t other = merged->len; doubtful && other-- > count;) {
        hl_perf_step first = merged->at[doubtful - 1];
        doubtful -= is_same_function(work, first, merged->at[other]);
        if (first.address != merged->at[other].address)
            break;
    }
    merged->len = count;
    if (!doubtful)
        return;
    work->python->unread++;
    merged->at[0] = note_of(work, HL_S(NOT_READ));
    merged->len = 1 + count - doubtful;
    memmove(merged->at + 1, merged->at + doubtful, (count - doubtful) * sizeof *merged->at);
}

/* Says whether the result reaches the first Python frame. */
static bool merge(merger *work, const hl_perf_record *record, hl_perf_python_stack stack,
                  hl_python_head head, hl_str items)
{
    hl_registers registers;
    if (hl_perf_registers(record, work->code->origin.cpu, &registers))
        work->sp = registers.values[hl_stack_pointer_of(work->code->origin.cpu)];
    bool was_running = stack.is_late && !hl_str_eq(stack.frames, stack.frames_again);
    bool has_moved = was_running || (stack.is_late && !is_in_place(work, record->sample.stack,
                                                                   stack.native_now, items));
    if (!items.len || (has_moved && stack.only_in_place)) {
        merge_without_frames(work, work->loops || items.len || (head.flags & HL_PYTHON_IS_TORN));
        return false;
    }
    if (has_moved) {
        /* The native frames may be of another line. */
        work->python->moved++;
        work->python->without_native += work->python->roles.at[0] < INTERPRETER;
        work->next = work->count;
    }
    interleave(work, items);
    if (was_running)
        keep_confirmed(work, stack.frames_again);
    if (head.flags & HL_PYTHON_IS_CUT) {
        work->python->cut++;
        add_note(work, HL_S("[outer Python frames]"));
    } else {
        add_native_frames(work, work->count);
    }
    return true;
}

bool hl_perf_python_merge(hl_perf_python *python, hl_perf_code *code,
                          const hl_perf_process *process, const hl_perf_record *record,
                          hl_perf_steps *steps)
{
    hl_perf_python_stack stack = record->sample.python;
    if (!stack.frames.len && python->source.find)
        stack = python->source.find(python->source.context, record->tid, record->time);
    hl_python_head head = {0};
    hl_str items = {0};
    bool has_head = take_head(stack.frames, &head, &items);
    if (head.support != HL_PYTHON_READABLE && has_head) {
        python->refused[head.support].samples++;
        python->refused[head.support].minor = head.minor;
        return false;
    }
    if (!steps->len || !(has_head || code->has_python))
        return false;
    merger work = {python, code, steps->at, steps->len};
    survey(&work, process);
    if (!items.len && !work.has_interpreter)
        return false;
    if (!has_head && !python->source.find) {
        python->unwatched += work.loops != 0;
        return false;
    }
    python->merged.len = 0;
    bool is_whole = merge(&work, record, stack, head, items);
    hl_perf_steps spare = *steps;
    *steps = python->merged;
    python->merged = spare;
    return is_whole;
}

void hl_perf_python_free(hl_perf_python *python)
{
    free(python->module_roles.at);
    free(python->site_roles.at);
    free(python->roles.at);
    free(python->places.at);
    free(python->merged.at);
}

static hl_frame frame_of_place(hl_str bytes, hl_profile *profile)
{
    hl_python_place place = {0};
    hl_cursor in = {bytes};
    hl_str head = hl_cursor_items(&in, 1, sizeof place);
    if (head.len)
        memcpy(&place, head.ptr, sizeof place);
    uint32_t name = hl_profile_string(profile, hl_cursor_items(&in, place.name_size, 1));
    uint32_t file = hl_profile_string(profile, in.rest);
    return (hl_frame){name, file, file, place.line, 0, place.first_line};
}

void hl_perf_python_frames(const hl_perf_code *code, const hl_ids *sites, hl_profile *profile,
                           uint32_t *frames)
{
    HL_AUTOFREE hl_frame *found = HL_NEW(hl_frame, sites->len);
    for (size_t i = 0; i < sites->len; i++) {
        uint32_t place = (uint32_t)code->sites.at[sites->at[i]].offset;
        found[i] = frame_of_place(hl_strings_get(&code->python_places, place), profile);
    }
    hl_name_script_frames(profile, found, sites->len, true);
    for (size_t i = 0; i < sites->len; i++)
        frames[i] = hl_profile_frame(profile, found[i]);
}
