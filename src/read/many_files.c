/* Each file is read into a capture of its own, and small ones side by side. Warnings wait for their
 * file's turn, so nothing depends on the number of threads. */
#include "read/many_files.h"

#include "base/in_order.h"
#include "read/format.h"

enum {
    /* Above this a file keeps all threads busy by itself. */
    SMALL_FILE = 8 << 20,
    /* Files that are read into one profile share its tables, and are merged as one. */
    MOST_JOINED = 64,
    FEWEST_GROUPS = 16,
    FILES_PROBED = 9,
    /* Files of one fleet all have the same notes. */
    FILES_WITH_NOTES = 3,
};

typedef enum { NO_MODEL, A_PROFILE, A_TRACE, RESULTS } model;

static const char *const model_names[] = {"", "a profile", "a trace", "benchmark results"};

typedef struct {
    const hl_input *inputs;
    size_t count;
    const hl_read_request *request;
    size_t threads_each;
    bool side_by_side;
    size_t first, end, group_size; /* Of the files that are being read. */
    /* The commonest format in a sample of the gathered files, and one that has it. Both can be
     * null. This keeps a stray file that comes first from deciding what the others must be. */
    const hl_format *usual_format;
    const hl_input *usual_input;
    model model;
    size_t noted_files, taken_files;
    uint64_t bytes_done, bytes;
    const hl_capture_taker *taker;
    hl_error *err;
} file_set;

typedef struct {
    const hl_observer *outer;
    hl_buf notices; /* Each is its kind in a byte, its text and a NUL. */
    hl_capture capture;
    bool ok;
    hl_error err;
} reading;

/* Neighbouring files, with one reading for each or one for all. */
typedef struct {
    HL_VEC(reading) readings;
} group;

static model model_of(const hl_capture *capture)
{
    return capture->profile ? A_PROFILE : capture->trace ? A_TRACE : RESULTS;
}

static void keep_notice(void *context, hl_notice_kind kind, const char *message)
{
    reading *file = context;
    hl_buf_add_byte(&file->notices, (char)kind);
    hl_buf_add(&file->notices, (hl_str){message, strlen(message) + 1});
}

static void pass_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
    hl_progress(((reading *)context)->outer, activity, done, total);
}

static void read_one(const file_set *set, size_t index, reading *file)
{
    file->outer = set->side_by_side ? NULL : set->request->observer;
    hl_observer observer = {keep_notice, pass_progress, file};
    hl_read_request request = *set->request;
    request.tuning.threads = HL_MIN(request.tuning.threads, set->threads_each);
    request.file_index = request.file_count > 1 ? index : 0;
    if (set->count > 1)
        request.observer = &observer;
    file->ok = hl_read_file(set->inputs[index].path, &request, &file->capture, &file->err);
}

static void release(void *item)
{
    group *files = item;
    for (size_t i = 0; i < files->readings.len; i++) {
        hl_buf_free(&files->readings.at[i].notices);
        hl_capture_free(&files->readings.at[i].capture);
    }
    free(files->readings.at);
    *files = (group){0};
}

static size_t group_start(const file_set *set, size_t number)
{
    return HL_MIN(set->first + number * set->group_size, set->end);
}

/* If there is anything to say about one of the files, they are read again one by one. */
static void read_group(void *context, size_t number, void *item)
{
    const file_set *set = context;
    group *files = item;
    size_t first = group_start(set, number);
    size_t end = group_start(set, number + 1);
    if (end - first > 1) {
        HL_PUSH(files->readings, (reading){.ok = true});
        reading *all = files->readings.at;
        for (size_t i = first; i < end && all->ok && !all->notices.len; i++)
            read_one(set, i, all);
        if (all->ok && !all->notices.len)
            return;
        release(files);
    }
    for (size_t i = first; i < end; i++) {
        HL_PUSH(files->readings, (reading){0});
        read_one(set, i, &HL_LAST(files->readings));
    }
}

static void probe(file_set *set)
{
    const hl_format *found[FILES_PROBED] = {0};
    size_t probes = HL_MIN(set->count, FILES_PROBED);
    size_t best_score = 0;
    for (size_t i = 0; i < probes && probes > 1; i++) {
        const hl_input *input = &set->inputs[i * (set->count - 1) / (probes - 1)];
        if (input->gathered && input->size != UINT64_MAX)
            found[i] = hl_format_of(input->path, set->request);
        /* Much text passes for folded stacks, so they lose a tie. */
        size_t score = found[i] != &hl_format_folded;
        for (size_t k = 0; k <= i; k++)
            score += found[k] == found[i] ? 2 : 0;
        if (found[i] && score > best_score) {
            best_score = score;
            set->usual_format = found[i];
            set->usual_input = input;
        }
    }
}

static bool is_unusual(const file_set *set, const hl_input *input, const hl_capture *capture)
{
    return input->gathered && set->usual_format &&
           strcmp(capture->format, set->usual_format->name) != 0;
}

static model usual_model(const file_set *set, model otherwise)
{
    hl_read_request request = *set->request;
    request.observer = NULL;
    request.handler = NULL;
    HL_AUTO(hl_capture) sample = {0};
    hl_error reported_in_its_turn;
    bool ok = hl_read_file(set->usual_input->path, &request, &sample, &reported_in_its_turn);
    return ok ? model_of(&sample) : otherwise;
}

/* As the words of a note or log do, where some lines end in a number. */
static bool has_no_calls(const hl_capture *capture)
{
    if (strcmp(capture->format, hl_format_folded.name) != 0)
        return false;
    const hl_tree *tree = &capture->profile->tree;
    for (size_t i = 1; i < tree->nodes.len; i++)
        if (tree->nodes.at[i].parent != HL_ROOT)
            return false;
    return true;
}

static bool check_fit(file_set *set, const hl_input *input, const hl_capture *capture,
                      hl_error *err)
{
    model own = model_of(capture);
    bool unusual = is_unusual(set, input, capture);
    if (unusual && has_no_calls(capture))
        return hl_fail(err, HL_ERR_INPUT, "it is text with no stacks, among %s files",
                       set->usual_format->name);
    if (set->model == NO_MODEL)
        set->model = unusual ? usual_model(set, own) : own;
    if (own == set->model)
        return true;
    bool of_results = own == RESULTS || set->model == RESULTS;
    if (input->gathered)
        return hl_fail(err, HL_ERR_INPUT, "it holds %s, and the others %s%s", model_names[own],
                       model_names[set->model], of_results ? "" : "; --kind chooses");
    return hl_fail(err, HL_ERR_INPUT, "%s; give them to separate commands",
                   of_results ? "benchmark results cannot be merged with a profile or a trace"
                              : "a profile and a trace cannot be merged");
}

static void pass_notices(file_set *set, const reading *file)
{
    bool noted = false;
    for (size_t at = 0; at < file->notices.len; at += 2 + strlen(file->notices.ptr + at + 1)) {
        hl_notice_kind kind = (hl_notice_kind)file->notices.ptr[at];
        noted |= kind != HL_NOTICE_DAMAGE;
        if (kind == HL_NOTICE_DAMAGE || set->noted_files < FILES_WITH_NOTES)
            hl_notify(set->request->observer, kind, "%s", file->notices.ptr + at + 1);
    }
    set->noted_files += noted;
}

static void count_files(hl_capture *capture)
{
    hl_profile *profile = capture->profile;
    profile->files = capture->files;
    for (size_t i = 0; i < profile->metrics.len; i++)
        profile->metrics.at[i].files = capture->files;
}

static bool hand_over(file_set *set, size_t index, reading *file)
{
    const hl_input *input = &set->inputs[index];
    const hl_read_request *request = set->request;
    const char *name = hl_source_name_of(input->path);
    bool usable = file->ok && check_fit(set, input, &file->capture, &file->err);
    if (!usable && input->gathered && set->count > 1 && file->err.kind != HL_ERR_USAGE) {
        hl_notify(request->observer, HL_NOTICE_DAMAGE, "left out %s: %s", name, file->err.message);
        return true;
    }
    pass_notices(set, file);
    if (usable && file->capture.profile && set->count > 1)
        count_files(&file->capture);
    set->taken_files += file->capture.files;
    if (usable && set->taker->take(set->taker->context, input, &file->capture, &file->err))
        return true;
    *set->err = file->err;
    return hl_fail_within(set->err, "%s", name);
}

static bool hand_over_group(void *context, size_t number, void *item)
{
    file_set *set = context;
    group *files = item;
    size_t first = group_start(set, number);
    for (size_t i = 0; i < files->readings.len; i++)
        if (!hand_over(set, first + i, &files->readings.at[i]))
            return false;
    for (size_t i = first; i < group_start(set, number + 1); i++)
        set->bytes_done += set->inputs[i].size;
    if (set->side_by_side)
        hl_progress(set->request->observer, hl_source_name_of(set->inputs[first].path),
                    set->bytes_done, set->bytes);
    return true;
}

static size_t choose_group_size(const file_set *set)
{
    size_t size = HL_MIN((set->end - set->first) / FEWEST_GROUPS, MOST_JOINED);
    if (size < 2 || !(set->request->needs.forgets & HL_FORGET_FILES))
        return 1;
    const hl_format *format = set->usual_format;
    if (!format)
        format = hl_format_of(set->inputs[set->first].path, set->request);
    return format && format->joins ? size : 1;
}

/* Takes the small files from `first` on, or else that one alone. */
static bool read_stretch(file_set *set, size_t *first)
{
    static const hl_item_steps steps = {sizeof(group), read_group, hand_over_group, release};
    size_t end = *first;
    set->bytes = set->bytes_done = 0;
    while (end < set->count && set->inputs[end].size <= SMALL_FILE)
        set->bytes += set->inputs[end++].size;
    end = HL_MAX(end, *first + 1);
    size_t threads = HL_MAX(set->request->tuning.threads, 1);
    size_t at_once = set->request->handler ? 1 : HL_MIN(threads, end - *first);
    set->threads_each = threads / at_once;
    set->side_by_side = end - *first > 1;
    set->first = *first;
    set->end = *first = end;
    set->group_size = choose_group_size(set);
    size_t groups = (end - set->first + set->group_size - 1) / set->group_size;
    return hl_run_in_order(&steps, set, groups, at_once);
}

static bool sum_up(const file_set *set)
{
    const hl_observer *observer = set->request->observer;
    size_t left_out = set->count - set->taken_files;
    if (set->noted_files > FILES_WITH_NOTES)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "files with further notes, which reading one alone shows: %zu",
                  set->noted_files - FILES_WITH_NOTES);
    if (left_out == set->count)
        return hl_fail(set->err, HL_ERR_INPUT,
                       "none of the %zu files can be used; the warnings say why", set->count);
    hl_doubt_keeper keeper;
    hl_doubt_keeper_init(&keeper, set->taker->doubts, NULL, observer);
    if (left_out)
        hl_notify(&keeper.observer, HL_NOTICE_DAMAGE, "the results cover %zu of the %zu files",
                  set->taken_files, set->count);
    return true;
}

bool hl_read_many_files(const hl_input *inputs, size_t count, const hl_read_request *request,
                        const hl_capture_taker *taker, hl_error *err)
{
    file_set set = {inputs, count, request, .taker = taker, .err = err};
    probe(&set);
    for (size_t next = 0; next < count;)
        if (!read_stretch(&set, &next))
            return false;
    return sum_up(&set);
}
