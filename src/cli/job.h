/* job.h: what the commands that read captures share: their flags, and the steps around their own
 * work. A job is such a command's first member, so that these flag tables need no offset. */
#ifndef HL_JOB_H
#define HL_JOB_H

#include "analyze/trace/span_filter.h"
#include "cli/command.h"
#include "cli/output_name.h"
#include "read/read.h"

typedef enum {
    HL_SYNTAX_BY_NAME,
    HL_SYNTAX_JSON,
    HL_SYNTAX_CSV,
    HL_SYNTAX_MARKDOWN,
    HL_SYNTAX_HTML
} hl_syntax;

typedef struct hl_job hl_job;

/* Cuts one file's capture down to what the command needs, before it is merged with the others. */
typedef bool hl_job_reducer(hl_job *job, hl_capture *one, const char *name, hl_error *err);

/* These three turn traces into profiles, and forget which file a sample is from. The first keeps
 * only what stacks that the flags ask for need, the second the threads' names too, and the third
 * all other labels. */
hl_job_reducer hl_reduce_to_stacks, hl_reduce_to_thread_stacks, hl_reduce_to_labelled_stacks;
/* As the second, but it leaves traces whole. */
hl_job_reducer hl_reduce_profiles_only;

struct hl_job {
    /* From the flags. */
    hl_read_request request;
    hl_view_options view;
    const char *focus, *ignore, *hide, *thread;
    const char *output;
    hl_syntax syntax;
    bool strict, quiet, with_async;
    unsigned writes;   /* Set by the command, unless it is HL_WRITES_DOCUMENT. */
    bool prefers_runs; /* To the trace that they come with. Set by the command. */
    /* Set by the command, and used when there are more than a few files, unless `always_reduces`.
     * Only then is it sure to see each file alone. `reducer` is for its state. */
    hl_job_reducer *reduce;
    void *reducer;
    bool always_reduces;

    /* From hl_job_start. */
    hl_console *console;
    hl_operands operands;     /* As they were typed. */
    hl_inputs inputs;         /* With folders and lists opened up. */
    const char *const *files; /* Their paths. */
    size_t file_count;
    hl_capture capture;
    hl_sink *sink;
    hl_buf notices; /* For a page, whose readers do not see the terminal. */
    bool page_begun;
};

extern const hl_flag hl_input_flags[];
extern const hl_flag hl_filter_flags[];
extern const hl_flag hl_name_flags[];
extern const hl_flag hl_series_flags[];    /* --focus and --ignore, for what has no stacks */
extern const hl_flag hl_iteration_flags[]; /* For an hl_iteration_choice, at the group's offset. */
extern const hl_flag hl_work_flags[];      /* --strict, -j, -q */
extern const hl_flag hl_output_flags[];    /* -o */
extern const hl_flag hl_table_flags[];     /* --json, --csv, --markdown */
extern const hl_flag hl_syntax_flags[];    /* The same, for a command whose -o is no report. */

#define HL_READING_GROUPS                                                              \
    {"Filters", hl_filter_flags}, {"Names", hl_name_flags}, {"Input", hl_input_flags}, \
    {                                                                                  \
        NULL, hl_work_flags                                                            \
    }

/* Checks the flags, opens the output and reads the files, or with none standard input. */
bool hl_job_start(hl_job *job, const hl_operands *files, hl_console *console, hl_error *err);

/* The same without the reading. */
bool hl_job_prepare(hl_job *job, const hl_operands *files, hl_console *console, hl_error *err);
/* The same without the files and the output. */
bool hl_job_set_up(hl_job *job, hl_console *console, hl_error *err);
/* The output alone, if its name suits what the command writes. */
bool hl_job_open_output(hl_job *job, hl_error *err);
/* After that, reads these files into the job's capture, which is empty. */
bool hl_job_read(hl_job *job, const char *const *files, size_t count, hl_error *err);
/* The same for all its files, through its reducer. It checks nothing afterwards. */
bool hl_job_merge_files(hl_job *job, hl_error *err);

/* Fails if the flags ask for what this capture cannot have. */
bool hl_job_check_capture(const hl_job *job, const hl_capture *capture, hl_error *err);

/* Fails if --strict has turned a warning into an error. */
bool hl_job_check_strict(const hl_job *job, hl_error *err);

/* Compiles a flag's pattern, if it was given. */
bool hl_job_compile(const char *flag, const char *pattern, hl_regex **regex, hl_error *err);

/* The spans of the capture's trace that the flags ask for. */
hl_span_scope hl_job_scope(const hl_job *job);
hl_span_scope hl_job_scope_of(const hl_job *job, const hl_trace *trace);

/* Whether stacks start with their thread, by their format's custom or because of --pid or --tid. */
bool hl_job_wants_thread_roots(const hl_job *job);

/* The capture's stacks as the flags ask for them. A trace is turned into a profile first. */
bool hl_job_view(hl_job *job, hl_view *out, hl_error *err);

/* What the flags or the output's name ask for. HL_SYNTAX_BY_NAME is then text. */
hl_syntax hl_job_syntax(const hl_job *job);

/* Writes a document to the sink, in the syntax that the flags or the output's name ask for. Text
 * is fitted to the page on a terminal, and with `always_fit` elsewhere too. JSON and Markdown get
 * the doubts of the job's capture, since their readers do not see the terminal. */
void hl_job_write(hl_job *job, hl_document *document, bool always_fit);

/* With HL_SYNTAX_HTML: starts the page, unless that is done, so that write/html/html.h can add its
 * views. A null title is the files' names. hl_job_end ends it. */
void hl_job_begin_page(hl_job *job, const char *title);

/* What `show` says of the capture. */
bool hl_job_summarise(hl_job *job, hl_document *document, hl_error *err);

/* Completes the output if `ok`, and abandons it if not. Releases the job, started or not. */
bool hl_job_end(hl_job *job, bool ok, hl_error *err);

/* The files' names for a title, as in "a.txt and 2 more" or "12 files in runs". */
hl_str hl_job_title(const hl_job *job, hl_arena *arena);

#endif
