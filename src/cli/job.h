/* job.h: what the commands share: their flags, and the steps around their own work. A job is the
 * first member of a command's arguments, so that these flag tables need no offset. */
#ifndef HL_JOB_H
#define HL_JOB_H

#include "analyze/trace/span_filter.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/output_name.h"
#include "read/load.h"

typedef enum {
    HL_SYNTAX_BY_NAME,
    HL_SYNTAX_JSON,
    HL_SYNTAX_CSV,
    HL_SYNTAX_MARKDOWN,
    HL_SYNTAX_HTML
} hl_syntax;

typedef struct {
    /* From the flags. */
    hl_read_request request;
    hl_view_options view;
    const char *focus, *ignore, *hide, *thread;
    const char *output;
    hl_syntax syntax;
    bool strict, quiet, opens;
    unsigned writes; /* Set by the command, unless it is HL_WRITES_DOCUMENT. */

    /* There when the command starts. */
    hl_console *console;
    hl_operands operands; /* As they were typed. */
    hl_arena arena;
    hl_document answer; /* Empty, for the command to fill. */

    /* From hl_job_start. */
    hl_inputs inputs; /* With folders and lists opened up. */
    size_t file_count;
    hl_capture capture;   /* Of all the files, merged. */
    hl_capture *captures; /* Or one for each file, which is empty if that was left out. */
    hl_sink *sink;
    hl_buf notices; /* For a page, whose readers do not see the terminal. */
    bool page_begun;
    bool has_default_output; /* The user did not name it, so an earlier file is kept. */
    bool wrote_output;
} hl_job;

extern const hl_flag hl_input_flags[];
extern const hl_flag hl_filter_flags[];
extern const hl_flag hl_name_flags[];
extern const hl_flag hl_own_code_flags[];
extern const hl_flag hl_step_time_flags[]; /* --time, for what takes no other filter */
extern const hl_flag hl_series_flags[];    /* --focus and --ignore, for what has no stacks */
extern const hl_flag hl_iteration_flags[]; /* For an hl_iteration_choice, at the group's offset. */
extern const hl_flag hl_work_flags[];      /* --strict, -j, -q */
extern const hl_flag hl_output_flags[];    /* -o */
extern const hl_flag hl_open_flags[];      /* --open */
extern const hl_flag hl_table_flags[];     /* --json, --csv, --markdown, --open */
extern const hl_flag hl_syntax_flags[]; /* The first three, for a command whose -o is no report. */

#define HL_READING_GROUPS                                                              \
    {"Filters", hl_filter_flags}, {"Names", hl_name_flags}, {"Input", hl_input_flags}, \
    {                                                                                  \
        NULL, hl_work_flags                                                            \
    }

/* hl_job_prepare, and then hl_job_load with no consumer. */
bool hl_job_start(hl_job *job, const hl_needs *needs, hl_error *err);

/* Checks the flags, finds the files (with none, standard input) and opens the output. */
bool hl_job_prepare(hl_job *job, hl_error *err);
/* Checks the flags and connects the console: the first step of hl_job_prepare. */
bool hl_job_set_up(hl_job *job, hl_error *err);
/* Opens the output, if its name suits what the command writes: the last step of hl_job_prepare. */
bool hl_job_open_output(hl_job *job, hl_error *err);

/* Loads the files of a prepared job into its capture. What the flags filter or name by is not
 * forgotten, whatever `needs` allows. `consumer` may be null. */
bool hl_job_load(hl_job *job, const hl_needs *needs, const hl_consumer *consumer, hl_error *err);
/* Loads each file of a prepared job into one of its `captures`. */
bool hl_job_load_apart(hl_job *job, const hl_needs *needs, hl_error *err);

/* Fails if --strict has turned a warning into an error. */
bool hl_job_check_strict(const hl_job *job, hl_error *err);

/* Compiles a flag's pattern, if it was given. */
bool hl_job_compile(const char *flag, const char *pattern, hl_regex **regex, hl_error *err);
/* Gives the job's view regexes of its own. Only a copy of a job needs to call these two. */
bool hl_job_compile_filters(hl_job *job, hl_error *err);
void hl_job_free_filters(hl_job *job);

/* The spans of the capture's trace that the flags ask for. */
hl_span_scope hl_job_scope(const hl_job *job);
hl_span_scope hl_job_scope_of(const hl_job *job, const hl_trace *trace);

/* Whether stacks start with their thread, by their format's custom or because of --pid or --tid. */
bool hl_job_wants_thread_roots(const hl_job *job);

/* The stacks of the capture's profile, as the flags ask for them. */
bool hl_job_view(const hl_job *job, hl_view *out, hl_error *err);

/* What the flags or the output's name ask for. HL_SYNTAX_BY_NAME is then text. */
hl_syntax hl_job_syntax(const hl_job *job);

/* Writes the answer, in the syntax that the flags or the output's name ask for; to standard output
 * if no output is open. Text is fitted to the page on a terminal, and with `always_fit` elsewhere
 * too. JSON and Markdown get the doubts of the job's capture, since their readers do not see the
 * terminal. */
bool hl_job_write(hl_job *job, bool always_fit, hl_error *err);

/* With HL_SYNTAX_HTML: starts the page, unless that is done, so that present/page/page.h can add
 * its views. A null title is the files' names. hl_job_finish ends it. */
void hl_job_begin_page(hl_job *job, const char *title);

/* Makes the answer what `show` says of the capture. `meter` is null, or has sifted the trace. */
struct hl_overview_meter;
bool hl_job_summarise(hl_job *job, struct hl_overview_meter *meter, hl_error *err);

/* Completes the output if `ok`, and abandons it if not. A command calls it only if it has more to
 * do afterwards. */
bool hl_job_finish(hl_job *job, bool ok, hl_error *err);
void hl_job_free(hl_job *job);

/* The files' names for a title, as in "a.txt and 2 more" or "12 files in runs". */
hl_str hl_job_title(const hl_job *job, hl_arena *arena);

#endif
