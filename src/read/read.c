#include "read/read.h"

#include <inttypes.h>
#include <pthread.h>

#include "io/files.h"
#include "model/validate.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/other_formats.h"
#include "read/results/results.h"
#include "read/stacks/json_profile.h"
#include "read/traces/settle_trace.h"

#define ADDRESS_OF(name) &hl_format_##name,
static const hl_format *const formats[] = {HL_EACH_FORMAT(ADDRESS_OF)};

const char *hl_format_name(size_t index)
{
    return index < HL_COUNT(formats) ? formats[index]->name : NULL;
}

const hl_format *hl_format_named(const char *name)
{
    for (size_t i = 0; i < HL_COUNT(formats); i++)
        if (strcmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

const hl_format *hl_format_of_folder(const char *path)
{
    for (size_t i = 0; i < HL_COUNT(formats); i++)
        if (formats[i]->detect_folder && hl_is_folder(path) && formats[i]->detect_folder(path))
            return formats[i];
    return NULL;
}

/* The format that text of no other format is searched for, or null. The records of these two lie
 * among a program's other output, so the head of a file need not show any. */
static const hl_format *logged_format(const hl_needs *needs)
{
    if (!needs->searches_logs)
        return NULL;
    return needs->models & HL_KIND_RUNS ? &hl_format_launches : &hl_format_gpu_log;
}

static bool refuse_unknown(hl_str head, hl_error *err)
{
    const char *cure = hl_is_word_list(head)
                           ? "it is a list of words and numbers, and if those are functions and "
                             "their weights, add `--from folded` or name the file X.folded"
                           : "`hotlap --help` lists them, and --from FORMAT forces one";
    hl_str line;
    for (uint64_t number = 1; hl_str_split(&head, '\n', &line); number++) {
        line = hl_str_trim(line);
        if (line.len == 0 || hl_is_comment(line))
            continue;
        hl_damage first = {0};
        hl_damage_add(&first, number, line);
        return hl_fail(err, HL_ERR_INPUT,
                       "line %llu: \"%s\" starts no format that hotlap knows; %s",
                       (unsigned long long)number, first.excerpt, cure);
    }
    return hl_fail(
        err, HL_ERR_INPUT,
        "it is empty, or has only comments; check that the profiler ran and took samples");
}

static bool is_binary(hl_str head)
{
    return hl_str_find_byte(head, '\0') != HL_NOWHERE;
}

/* A line that the head cuts could pass for something else. */
static hl_str whole_lines_of(hl_str head, bool is_whole_file)
{
    return is_whole_file || is_binary(head) ? head
                                            : hl_str_slice(head, 0, hl_cut_at_line(NULL, head));
}

/* What the content of a file says that it is. At most one of the three is set. */
typedef struct {
    const hl_format *format;
    const hl_other_format *other;
    bool is_not_text;
} identity;

static const hl_format *known_format_of(hl_str head, bool is_whole_file, const char *path)
{
    if (hl_is_marked_folded(head))
        return &hl_format_folded;
    hl_str whole_lines = whole_lines_of(head, is_whole_file);
    for (size_t i = 0; i < HL_COUNT(formats); i++) {
        const hl_format *format = formats[i];
        hl_str shown = format->ignores_lines ? head : whole_lines;
        if ((format->detect && format->detect(shown)) ||
            (format->detect_with_name && format->detect_with_name(shown, path)))
            return format;
    }
    return NULL;
}

static identity identify(hl_str head, bool is_whole_file, const char *path)
{
    const hl_format *format = known_format_of(head, is_whole_file, path);
    const hl_other_format *other = format ? NULL : hl_other_format_of(head, NULL);
    return (identity){format, other, !format && !other && !hl_starts_as_text(head)};
}

/* A log can start with what looks like folded stacks, so they are sure only with a ';' in a file
 * that has been seen whole. */
static bool may_be_log(const hl_format *found, hl_str head, bool is_whole_file, bool is_last_look)
{
    if (found)
        return found == &hl_format_folded && !(is_whole_file && hl_str_contains(head, HL_S(";")));
    return is_last_look;
}

/* For --from. What may only be the start of a file is no evidence against that format. */
static bool force_format(const char *name, bool is_whole_file, const hl_format **format,
                         identity *seen, hl_error *err)
{
    *format = hl_format_named(name);
    if (seen->other && seen->other->may_go_on && !is_whole_file)
        seen->other = NULL;
    return (*format && ((*format)->detect || !(*format)->read_folder)) ||
           hl_fail(err, HL_ERR_USAGE, "there is no format of files called '%s'", name);
}

/* Chooses the reader, and says what the file is `seen` to be, which --from can overrule. Looks
 * further while nothing is recognised: comments or one long line can fill the head. */
static bool detect(hl_source *source, const char *path, const hl_read_request *request,
                   const hl_format **format, identity *seen, hl_error *err)
{
    const hl_format *logged = logged_format(&request->needs);
    for (size_t want = HL_HEAD_SIZE;; want *= 8) {
        hl_str head;
        if (!hl_source_peek(source, want, &head, err))
            return false;
        bool all = head.len < want;
        *seen = identify(head, all, path);
        if (request->format)
            return force_format(request->format, all, format, seen, err);
        bool is_last_look = all || is_binary(head) || want >= HL_RECORD_LIMIT;
        if (seen->other && (is_last_look || !seen->other->may_go_on))
            return hl_other_format_refuse(seen->other, err);
        *format =
            logged && may_be_log(seen->format, head, all, is_last_look) ? logged : seen->format;
        if (*format)
            return true;
        if (want >= HL_RECORD_LIMIT && !all && !hl_cut_at_line(NULL, head))
            return hl_fail(err, HL_ERR_INPUT, "line 1 is longer than the limit of %zu MiB",
                           HL_RECORD_LIMIT >> 20);
        if (is_last_look)
            return refuse_unknown(head, err);
    }
}

/* What is left of a file of which much does not parse is no fair picture of it. --from takes the
 * rest all the same, unless the file is known to be something else. */
static bool check_damage(const hl_capture *capture, const hl_format *format, identity seen,
                         const hl_read_request *request, hl_error *err)
{
    uint64_t unparsed = capture->damaged - capture->stranded;
    if (!capture->usable || !hl_damage_is_much(unparsed, capture->usable) ||
        (format->tags_records && unparsed <= capture->usable))
        return true;
    if (seen.other)
        return hl_other_format_refuse(seen.other, err);
    if (request->format && seen.format && seen.format != format)
        return hl_fail(err, HL_ERR_INPUT, "its format is %s, not %s; leave out --from",
                       seen.format->name, format->name);
    return request->format ||
           hl_fail(err, HL_ERR_INPUT,
                   "%" PRIu64 " of its %" PRIu64 " lines or records do not parse as %s, so it is "
                   "badly damaged or of another format; `--from %s` reads the rest anyway",
                   unparsed, unparsed + capture->usable, format->name, format->name);
}

unsigned hl_models_to_read(const hl_read_request *request, unsigned has)
{
    if (request->kind != HL_KIND_ANY)
        return has & request->kind;
    if (has & request->needs.preferred & HL_KIND_STACKS)
        return has & request->needs.preferred;
    return has & HL_KIND_PROFILE ? HL_KIND_PROFILE : has;
}

/* Of a profile and a trace, keeps what the command gets. */
static void choose_models(hl_capture *capture, const hl_read_request *request)
{
    if (!capture->profile || !capture->trace)
        return;
    unsigned chosen = hl_models_to_read(request, HL_KIND_STACKS);
    if (!(chosen & HL_KIND_PROFILE)) {
        hl_profile_free(capture->profile);
        capture->profile = NULL;
    }
    if (!(chosen & HL_KIND_TRACE)) {
        hl_trace_free(capture->trace);
        capture->trace = NULL;
    }
}

static bool check_kind(const hl_capture *capture, const hl_read_request *request, hl_error *err)
{
    hl_kind wanted = request->kind;
    unsigned usable = wanted != HL_KIND_ANY ? wanted : request->needs.models;
    if (hl_capture_is_runs(capture) && usable != HL_KIND_ANY && !(usable & HL_KIND_RUNS))
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds benchmark results, which have no stacks or timeline; `hotlap "
                       "show`, `hotlap diff` and `hotlap sql` read them, and `hotlap convert` "
                       "writes them as SQLite");
    if (usable == HL_KIND_RUNS && !capture->runs)
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds no benchmark results; `hotlap diff` compares %s",
                       capture->profile ? "profiles" : "traces");
    if (wanted == HL_KIND_TRACE && !capture->trace)
        return hl_fail(err, HL_ERR_INPUT,
                       "it is a profile, with no timeline; `hotlap top` and `hotlap flame` read "
                       "it, and `hotlap convert` writes it as pprof, speedscope or folded");
    if (wanted == HL_KIND_PROFILE && !capture->profile)
        return hl_fail(err, HL_ERR_INPUT,
                       "it is a trace, with no samples; leave out --kind profile");
    return true;
}

const hl_format *hl_format_of(const char *path, const hl_read_request *request)
{
    const hl_format *format = hl_format_of_folder(path);
    if (format)
        return format;
    HL_AUTO(hl_source) *source = NULL;
    identity seen;
    hl_error unknown;
    bool ok = hl_source_open(path, &source, &unknown) &&
              detect(source, path, request, &format, &seen, &unknown);
    return ok ? format : NULL;
}

const hl_format *hl_format_of_text(hl_str text, const char *path)
{
    hl_str head = hl_str_slice(text, 0, HL_MIN(text.len, HL_HEAD_SIZE));
    return known_format_of(head, head.len == text.len, path);
}

static bool can_join(const hl_capture *capture, const hl_format *format, hl_error *err)
{
    return !capture->format || (format->joins && capture->format == format->name) ||
           hl_fail(err, HL_ERR_INPUT, "it cannot join files of the format %s", capture->format);
}

static bool run_reader(const hl_format *format, hl_source *source, const hl_read_request *request,
                       hl_capture *out, hl_error *err)
{
    static pthread_mutex_t alone = PTHREAD_MUTEX_INITIALIZER;
    if (format->parse_results && format->streams)
        return hl_results_stream(source, request, format->parse_results, out, err);
    if (format->parse_results)
        return hl_results_read(source, request, format->parse_results, out, err);
    if (format->parse_json_profile && format->streams)
        return hl_json_profile_stream(source, request, format->parse_json_profile, out, err);
    if (format->parse_json_profile)
        return hl_json_profile_read(source, request, format->parse_json_profile, out, err);
    if (!format->one_at_a_time)
        return format->read(source, request, out, err);
    pthread_mutex_lock(&alone);
    bool ok = format->read(source, request, out, err);
    pthread_mutex_unlock(&alone);
    return ok;
}

/* What follows every reader. */
static bool settle(hl_capture *capture, const hl_format *format, const char *name,
                   const hl_read_request *request, hl_error *err)
{
    choose_models(capture, request);
    if (!check_kind(capture, request, err))
        return false;
    if (capture->trace)
        hl_settle_trace(capture, name, request);
    capture->format = format->name;
    capture->traits = format->traits ? format->traits : capture->traits;
    capture->files++;
    if (request->handler && format != &hl_format_mmtk)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: it is no MMTk log, so the handler was not run", name);
    hl_assert_valid(capture, name);
    return true;
}

static bool read_source(hl_source *source, const char *path, const hl_read_request *request,
                        hl_capture *out, hl_error *err)
{
    if (request->growing)
        hl_source_expect_more(source);
    const char *name = hl_source_name(source);
    const hl_format *format = request->needs.wants_history ? &hl_format_series_table : NULL;
    identity seen = {0};
    bool ok = (format || detect(source, path, request, &format, &seen, err)) &&
              can_join(out, format, err) && run_reader(format, source, request, out, err) &&
              check_damage(out, format, seen, request, err) &&
              settle(out, format, name, request, err);
    if (!ok && seen.is_not_text && err->kind == HL_ERR_INPUT && !out->usable &&
        !(format && format->ignores_lines))
        hl_error_set(err, HL_ERR_INPUT, "it is in no format that hotlap knows: " HL_NOT_TEXT);
    bool is_forced = seen.format && seen.format != format && seen.format->passes_for_another;
    if (ok && (seen.other || is_forced))
        hl_notify(request->observer, HL_NOTICE_DOUBT,
                  "%s: it was read as %s because of --from, but it seems to be %s", name,
                  format->name, seen.other ? seen.other->what : seen.format->name);
    const char *damage = hl_source_damage(source);
    out->damaged += damage != NULL;
    if (damage && ok)
        hl_notify(request->observer, HL_NOTICE_DAMAGE, "%s: %s; the results cover what came before",
                  name, damage);
    else if (damage)
        hl_error_prefix(err, "%s", damage);
    return ok;
}

bool hl_read_file(const char *path, const hl_read_request *request, hl_capture *out, hl_error *err)
{
    hl_doubt_keeper keeper;
    hl_doubt_keeper_init(&keeper, &out->doubts, hl_source_name_of(path), request->observer);
    hl_read_request keeping = *request;
    keeping.observer = &keeper.observer;
    if (!keeping.tuning.threads)
        keeping.tuning = hl_tuning_default();
    const hl_format *format = hl_format_of_folder(path);
    if (format && !request->needs.wants_history)
        return can_join(out, format, err) && format->read_folder(path, &keeping, out, err) &&
               check_damage(out, format, (identity){format}, &keeping, err) &&
               settle(out, format, path, &keeping, err);
    HL_AUTO(hl_source) *source = NULL;
    if (!hl_source_open(path, &source, err))
        return false;
    return read_source(source, path, &keeping, out, err);
}

/* Moves a bound of the range onto the trace's clock, unless it is open or beyond any trace. */
static int64_t on_clock(const hl_trace *trace, int64_t bound)
{
    return bound == INT64_MIN || bound > 2 * HL_TIME_LIMIT ? bound : trace->origin + bound;
}

hl_window hl_time_range_window(const hl_time_range *range, const hl_trace *trace)
{
    if (!range->given || !trace)
        return HL_ALL_TIME;
    return (hl_window){on_clock(trace, range->from_ns), on_clock(trace, range->to_ns)};
}
