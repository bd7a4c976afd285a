#include "cli/job.h"

#include <unistd.h>

#include "analyze/trace/ranks/ranks.h"
#include "io/pager.h"
#include "present/doubt_list.h"
#include "write/html/html.h"

enum { MOST_THREADS = 256 };

bool hl_job_compile(const char *flag, const char *pattern, hl_regex **regex, hl_error *err)
{
    return !pattern || hl_regex_compile(pattern, regex, err) || hl_fail_within(err, "%s", flag);
}

bool hl_job_compile_filters(hl_job *job, hl_error *err)
{
    job->view.focus = job->view.ignore = job->view.hide = job->view.thread = NULL;
    return hl_job_compile("--focus", job->focus, &job->view.focus, err) &&
           hl_job_compile("--ignore", job->ignore, &job->view.ignore, err) &&
           hl_job_compile("--hide", job->hide, &job->view.hide, err) &&
           hl_job_compile("--thread", job->thread, &job->view.thread, err);
}

void hl_job_free_filters(hl_job *job)
{
    hl_regex_free(job->view.focus);
    hl_regex_free(job->view.ignore);
    hl_regex_free(job->view.hide);
    hl_regex_free(job->view.thread);
}

/* The two variables exist to show that results do not depend on them. */
static bool choose_tuning(hl_tuning *tuning, hl_error *err)
{
    size_t threads = tuning->threads;
    *tuning = hl_tuning_default();
    if (threads)
        tuning->threads = HL_MIN(threads, MOST_THREADS);
    const char *simd = getenv("HOTLAP_SIMD");
    if (simd && simd[0]) {
        tuning->scanner = hl_scanner_named(simd);
        if (!tuning->scanner)
            return hl_fail(err, HL_ERR_USAGE,
                           "HOTLAP_SIMD is '%s'; this machine has %s and portable", simd,
                           hl_scanner_named(NULL)->name);
    }
    const char *block = getenv("HOTLAP_BLOCK_SIZE");
    if (block && block[0]) {
        uint64_t bytes;
        if (!hl_parse_u64(hl_str_of(block), &bytes) || bytes == 0 || bytes > HL_RECORD_LIMIT)
            return hl_fail(err, HL_ERR_USAGE, "HOTLAP_BLOCK_SIZE is '%s', not from 1 to %zu bytes",
                           block, HL_RECORD_LIMIT);
        tuning->block_size = bytes;
    }
    const char *memory = getenv("HOTLAP_MEMORY_LIMIT");
    uint64_t limit = 0;
    if (memory && memory[0] && (!hl_parse_u64(hl_str_of(memory), &limit) || limit == 0))
        return hl_fail(err, HL_ERR_USAGE, "HOTLAP_MEMORY_LIMIT is '%s', not a number of bytes",
                       memory);
    hl_pager_install(limit);
    return true;
}

static bool choose_files(hl_job *job, hl_error *err)
{
    if (job->operands.len == 0 && isatty(STDIN_FILENO))
        return hl_fail(err, HL_ERR_USAGE, "name a file to read, or pipe one in");
    if (job->operands.len == 0)
        HL_PUSH(job->operands, "-");
    if (!hl_inputs_gather(job->operands.at, job->operands.len, job->output, job->request.observer,
                          &job->inputs, err))
        return false;
    job->file_count = job->inputs.files.len;
    if (job->request.handler && hl_path_replaces(job->output, job->request.handler))
        return hl_fail(err, HL_ERR_SYSTEM,
                       "cannot write %s: it is the handler; choose another name", job->output);
    return true;
}

bool hl_job_set_up(hl_job *job, hl_error *err)
{
    hl_console *console = job->console;
    job->request.source_lines |= job->view.source_lines;
    job->request.metric = job->view.metric;
    job->request.mangled = job->view.demangling == HL_DEMANGLE_NONE;
    console->strict = job->strict;
    console->transcript = hl_job_syntax(job) == HL_SYNTAX_HTML ? &job->notices : NULL;
    return hl_job_compile_filters(job, err) && choose_tuning(&job->request.tuning, err);
}

static hl_syntax syntax_of_name(const char *path)
{
    hl_str name = hl_path_unpacked(path);
    if (hl_str_ends(name, HL_S(".json")))
        return HL_SYNTAX_JSON;
    if (hl_str_ends(name, HL_S(".csv")))
        return HL_SYNTAX_CSV;
    if (hl_str_ends(name, HL_S(".html")) || hl_str_ends(name, HL_S(".htm")))
        return HL_SYNTAX_HTML;
    return hl_str_ends(name, HL_S(".md")) ? HL_SYNTAX_MARKDOWN : HL_SYNTAX_BY_NAME;
}

bool hl_job_open_output(hl_job *job, hl_error *err)
{
    hl_syntax promised = syntax_of_name(job->output);
    if (job->syntax && promised && job->syntax != promised)
        return hl_fail(err, HL_ERR_USAGE,
                       "the name %s asks for another syntax than --json, --csv or --markdown does; "
                       "leave out the flag, or change the name",
                       job->output);
    if (!hl_check_output_name(job->output, job->writes ? job->writes : HL_WRITES_DOCUMENT, err) ||
        !hl_sink_open(job->output, &job->sink, err))
        return false;
    if (job->has_default_output)
        hl_sink_keep_earlier(job->sink, &job->console->observer);
    return true;
}

bool hl_job_prepare(hl_job *job, hl_error *err)
{
    return hl_job_set_up(job, err) && choose_files(job, err) && hl_job_open_output(job, err);
}

bool hl_job_check_strict(const hl_job *job, hl_error *err)
{
    if (job->console->damage.kind == HL_ERR_NONE)
        return true;
    *err = job->console->damage;
    return false;
}

bool hl_job_load(hl_job *job, const hl_needs *needs, const hl_consumer *consumer, hl_error *err)
{
    hl_needs with_flags = *needs;
    if (job->view.thread || job->view.with_pid || job->view.with_tid)
        with_flags.forgets &= ~(unsigned)(HL_FORGET_THREAD_IDS | HL_FORGET_THREADS);
    bool ok = hl_load(&job->inputs, &with_flags, &job->request, consumer, &job->capture, err);
    hl_console_settle(job->console);
    if (!ok || !hl_job_check_strict(job, err))
        return false;
    if (needs->aligns_ranks && job->capture.trace)
        hl_align_ranks(job->capture.trace, job->request.observer);
    return true;
}

bool hl_job_load_apart(hl_job *job, const hl_needs *needs, hl_error *err)
{
    job->captures = HL_NEW(hl_capture, job->file_count);
    bool ok =
        hl_load_apart(&job->inputs, needs, &job->request, job->captures, &job->capture.doubts, err);
    hl_console_settle(job->console);
    return ok && hl_job_check_strict(job, err);
}

bool hl_job_start(hl_job *job, const hl_needs *needs, hl_error *err)
{
    return hl_job_prepare(job, err) && hl_job_load(job, needs, NULL, err);
}

hl_span_scope hl_job_scope_of(const hl_job *job, const hl_trace *trace)
{
    const hl_read_request *flags = &job->request;
    return (hl_span_scope){&job->view, hl_time_range_window(&flags->time, trace), flags->with_async,
                           flags->tuning.threads};
}

hl_span_scope hl_job_scope(const hl_job *job)
{
    return hl_job_scope_of(job, job->capture.trace);
}

bool hl_job_wants_thread_roots(const hl_job *job)
{
    return job->view.with_pid || job->view.with_tid ||
           (job->capture.profile && job->capture.profile->rooted_at_threads);
}

bool hl_job_view(const hl_job *job, hl_view *out, hl_error *err)
{
    const hl_observer *observer = &job->console->observer;
    const hl_profile *profile = job->capture.profile;
    hl_view_options options = job->view;
    /* The report offers every metric. Naming the first spares the note that others are left out. */
    if (job->writes == HL_WRITES_PAGE && !options.metric && profile->metrics.len)
        options.metric = hl_profile_text(profile, profile->metrics.at->name).ptr;
    if (!hl_view_build(profile, &options, observer, out, err))
        return false;
    if (!hl_job_check_strict(job, err)) {
        hl_view_free(out);
        return false;
    }
    if (out->rows.len == 0 && (out->unfiltered_total || job->request.time.given))
        hl_notify(observer, HL_NOTICE_CHOICE, HL_NOTHING_LEFT);
    return true;
}

hl_syntax hl_job_syntax(const hl_job *job)
{
    return job->syntax ? job->syntax : syntax_of_name(job->output);
}

void hl_job_begin_page(hl_job *job, const char *title)
{
    if (!title)
        title = job->file_count ? hl_job_title(job, &job->arena).ptr : "hotlap";
    if (!job->page_begun)
        hl_html_begin(job->sink, hl_str_of(title));
    job->page_begun = true;
}

bool hl_job_write(hl_job *job, bool always_fit, hl_error *err)
{
    if (!job->sink && !hl_sink_open(NULL, &job->sink, err))
        return false;
    hl_document *document = &job->answer;
    hl_syntax syntax = hl_job_syntax(job);
    hl_page page = hl_console_page(!hl_path_is_stdout(job->output));
    page.cut_names |= always_fit;
    if (syntax == HL_SYNTAX_JSON || syntax == HL_SYNTAX_MARKDOWN)
        hl_add_missing_doubts(document, &job->capture);
    if (syntax == HL_SYNTAX_HTML)
        hl_job_begin_page(job, NULL);
    if (syntax == HL_SYNTAX_HTML)
        hl_html_add_document(job->sink, "answer", document);
    else if (syntax == HL_SYNTAX_JSON)
        hl_write_json(document, job->sink);
    else if (syntax == HL_SYNTAX_CSV)
        hl_write_csv(document, job->sink);
    else if (syntax == HL_SYNTAX_MARKDOWN)
        hl_write_markdown(document, job->sink);
    else
        hl_write_text(document, &page, job->sink);
    return true;
}

bool hl_job_finish(hl_job *job, bool ok, hl_error *err)
{
    if (job->page_begun && ok)
        hl_html_end(job->sink, hl_buf_str(&job->notices));
    job->page_begun = false;
    job->console->transcript = NULL;
    bool was_open = job->sink != NULL;
    ok = hl_sink_end(&job->sink, ok, err);
    job->wrote_output |= was_open && ok;
    return ok;
}

void hl_job_free(hl_job *job)
{
    free((void *)job->operands.at);
    hl_arena_free(&job->arena);
    hl_document_free(&job->answer);
    hl_buf_free(&job->notices);
    hl_capture_free(&job->capture);
    for (size_t i = 0; job->captures && i < job->file_count; i++)
        hl_capture_free(&job->captures[i]);
    free(job->captures);
    hl_inputs_free(&job->inputs);
    hl_job_free_filters(job);
}

hl_str hl_job_title(const hl_job *job, hl_arena *arena)
{
    size_t count = job->capture.files ? job->capture.files : job->file_count;
    if (job->file_count > 1 && job->inputs.files.at->gathered) {
        hl_str word = hl_str_of(job->operands.at[0]);
        while (word.len > 1 && hl_str_take_end(&word, HL_S("/")))
            continue;
        return hl_str_printf(arena, "%zu file%s in %.*s%s", count, count == 1 ? "" : "s",
                             HL_STR_ARG(word), job->operands.len > 1 ? " and more" : "");
    }
    hl_str first = hl_str_basename(hl_str_of(hl_source_name_of(job->inputs.files.at->path)));
    if (count == 1)
        return hl_str_copy(arena, first);
    return hl_str_printf(arena, "%.*s and %zu more", HL_STR_ARG(first), count - 1);
}
