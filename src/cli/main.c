/* Finds the command, runs it, and turns its outcome into an exit status. */
#include <stdio.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/open_page.h"
#include "io/blocks.h"
#include "io/cleanup.h"
#include "io/files.h"
#include "io/signals.h"
#include "io/temp.h"
#include "measure/cargo_target.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_GATE = 3, EXIT_UNDECIDED = 4 };

/* A null command stands for the program. */
static bool print_help(const hl_command *command, bool version, hl_error *err)
{
    hl_sink *sink;
    if (!hl_sink_open(NULL, &sink, err))
        return false;
    if (version)
        hl_buf_printf(hl_sink_buf(sink), "hotlap %s (%s)\n", HL_VERSION,
                      hl_scanner_named(NULL)->name);
    else if (command)
        hl_describe_command(command, hl_sink_buf(sink));
    else
        hl_describe_program(hl_sink_buf(sink));
    return hl_sink_finish(sink, err);
}

static const hl_command *find_command(const char *word, hl_error *err)
{
    hl_suggestion suggestion = {0};
    for (const hl_command *const *each = hl_commands; *each; each++) {
        if (strcmp(word, (*each)->name) == 0)
            return *each;
        hl_suggest(&suggestion, hl_str_of(word), hl_str_of((*each)->name));
    }
    if (suggestion.best.len)
        hl_error_set(err, HL_ERR_USAGE, "'%s' is no command or file; did you mean '%.*s'?", word,
                     HL_STR_ARG(suggestion.best));
    else
        hl_error_set(err, HL_ERR_USAGE, "'%s' is no command or file", word);
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* Replaces `command` with the subcommand that `word`, which may be null, names. */
static bool find_subcommand(const hl_command **command, const char *word, hl_error *err)
{
    hl_suggestion suggestion = {0};
    const hl_command *const *first = (*command)->subcommands;
    hl_error_set(err, HL_ERR_USAGE, "%s must be followed by", (*command)->name);
    for (const hl_command *const *each = first; *each; each++) {
        const char *known = hl_command_word(*each);
        if (word && strcmp(word, known) == 0) {
            *command = *each;
            return true;
        }
        hl_suggest(&suggestion, hl_str_of(word), hl_str_of(known));
        hl_error_append(err, "%s %s", each == first ? "" : each[1] ? "," : " or", known);
    }
    if (word)
        hl_error_append(err, ", not %s", word);
    if (suggestion.best.len)
        hl_error_append(err, "; did you mean '%.*s'?", HL_STR_ARG(suggestion.best));
    return false;
}

/* Describes `topic`, or the subcommand of it that `word` names. */
static bool help_with(const hl_command *topic, const char *word, hl_error *err)
{
    return (!topic->subcommands || !word || find_subcommand(&topic, word, err)) &&
           print_help(topic, false, err);
}

/* `hotlap --json top FILE` is taken for `show` of a file called top. */
static bool check_order(const hl_command *command, const hl_operands *operands, hl_error *err)
{
    const char *first = operands->len ? operands->at[0] : "";
    if (command != &hl_command_show || access(first, F_OK) == 0 ||
        !find_command(first, HL_UNREPORTED))
        return true;
    return hl_fail(err, HL_ERR_USAGE, "the command comes first, as in `hotlap %s FLAGS FILE`",
                   first);
}

static bool run_command(const hl_command *command, char **words, hl_console *console,
                        hl_error *err);

/* NOLINTBEGIN(misc-no-recursion): `report` saves no capture, so this goes one level deep. */
static bool open_report(hl_job *job, const char *capture, hl_error *err)
{
    hl_paths words = {0};
    hl_paths_add(&job->arena, &words, "--open");
    if (job->quiet)
        hl_paths_add(&job->arena, &words, "--quiet");
    if (job->view.own_pattern)
        hl_paths_add_all(&job->arena, &words,
                         (const char *[]){"--own-code", job->view.own_pattern, NULL});
    hl_paths_add_all(&job->arena, &words, (const char *[]){"--", capture, NULL});
    return run_command(&hl_command_report, (char **)words.at, job->console, err);
}

static bool run_job(const hl_command *command, hl_job *job, hl_error *err)
{
    bool writes_page = job->opens && !command->saved_capture;
    bool ok = check_order(command, &job->operands, err) &&
              (!writes_page || hl_choose_page(job, command->draws_svg ? ".svg" : ".html", err)) &&
              command->run(job, err);
    ok = hl_job_finish(job, ok, err);
    if (writes_page) /* A gate that trips has written its page too. */
        hl_open_page(job);
    else if (job->opens && ok)
        ok = open_report(job, command->saved_capture(job), err);
    return ok;
}

static bool run_command(const hl_command *command, char **words, hl_console *console, hl_error *err)
{
    hl_job *job = hl_alloc(1, command->size);
    if (command->defaults)
        memcpy(job, command->defaults, command->size);
    job->console = console;
    job->request.observer = &console->observer;
    bool help = false;
    bool ok = (command->parse ? command->parse : hl_flags_parse)(command->groups, words, job,
                                                                 &job->operands, &help, err);
    console->quiet = job->quiet;
    if (ok && help)
        ok = print_help(command, false, err);
    else if (ok)
        ok = run_job(command, job, err);
    if (command->release)
        command->release(job);
    hl_job_free(job);
    free(job);
    return ok;
}
/* NOLINTEND(misc-no-recursion) */

/* Sets `command` to the one that the words name, if they name one. */
static bool dispatch(char **words, const hl_command **command, hl_console *console, hl_error *err)
{
    const char *first = words[0];
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0 ||
        (strcmp(first, "version") == 0 && access(first, F_OK) != 0))
        return print_help(NULL, true, err);
    if (asks_for_help(first) && !words[1])
        return print_help(NULL, false, err);
    if (asks_for_help(first)) {
        const hl_command *topic = find_command(words[1], err);
        return topic && help_with(topic, words[2], err);
    }
    *command = find_command(first, err);
    if (*command && (*command)->subcommands) {
        if (words[1] && asks_for_help(words[1]))
            return help_with(*command, words[2], err);
        return find_subcommand(command, words[1], err) &&
               run_command(*command, words + 2, console, err);
    }
    if (*command)
        return run_command(*command, words + 1, console, err);
    if (first[0] != '-' && first[0] != '@' && !strpbrk(first, "./") && access(first, F_OK) != 0)
        return false;
    *command = &hl_command_show;
    return run_command(*command, words, console, err);
}

static void out_of_memory(void)
{
    hl_cleanup_run();
    if (hl_temp_had_no_room())
        fputs("hotlap: error: out of memory, because the folder for temporary files is full or "
              "cannot be written; point TMPDIR at a disk with room\n",
              stderr);
    else
        fputs("hotlap: error: out of memory; narrow the capture with --time, use fewer threads "
              "(-j), or raise the limit if one is set (ulimit -v)\n",
              stderr);
    _exit(EXIT_FAILED);
}

int main(int argc, char **argv)
{
    hl_error err = {0};
    /* First, so that the compiler inherits none of hotlap's settings. */
    if (argc > 1 && hl_cargo_calls_wrapper(argv + 1) && !hl_cargo_run_compiler(argv + 1, &err)) {
        fprintf(stderr, "hotlap: error: %s\n", err.message);
        return EXIT_FAILED;
    }
    hl_reserve_standard_descriptors();
    hl_mem_tune();
    hl_mem_on_exhaustion(out_of_memory);
    hl_signals_init();
    if (argc < 2) {
        hl_buf help = {0};
        hl_describe_program(&help);
        fputs(hl_buf_cstr(&help), stderr);
        hl_buf_free(&help);
        return EXIT_USAGE;
    }
    hl_console console;
    hl_console_init(&console);
    console.argv = argv;
    const hl_command *command = NULL;
    bool ok = dispatch(argv + 1, &command, &console, &err);
    if (!ok)
        hl_console_error(&console, err.message);
    if (hl_interrupted() && command && !command->outlives_interrupt)
        hl_die_of_signal(hl_interrupted()); /* That stops a calling script too. */
    if (ok)
        return console.exit_status;
    if (err.kind == HL_ERR_GATE)
        return EXIT_GATE;
    if (err.kind == HL_ERR_UNDECIDED)
        return EXIT_UNDECIDED;
    if (err.kind != HL_ERR_USAGE)
        return EXIT_FAILED;
    fprintf(stderr, "See `hotlap %s%s--help`.\n", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}
