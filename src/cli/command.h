/* command.h: what a command supplies. To add one, define one of these and list it in command.c. */
#ifndef HL_COMMAND_H
#define HL_COMMAND_H

#include "cli/job.h"

typedef struct hl_command {
    const char *name;  /* A subcommand's is whole, as in "pgo show". */
    const char *usage; /* What follows the name. */
    const char *summary, *description, *examples;
    const hl_flag_group *groups;
    size_t size;          /* Of the struct that the flags fill, whose first member is an hl_job. */
    const void *defaults; /* For that struct; null for all zero. */
    /* The job has its console and operands. Afterwards its output is finished, and it is freed. */
    bool (*run)(void *arguments, hl_error *err);
    /* After an interrupt that a command caught, hotlap otherwise ends by that signal. */
    bool outlives_interrupt;
    bool draws_svg; /* That, and not a page, is what --open shows. */
    /* Optional: the path of the capture that it has saved, whose report is what --open shows. */
    const char *(*saved_capture)(const void *arguments);
    void (*release)(void *arguments); /* Optional: frees what flags allocated, run or not. */
    /* Optional: stands in for hl_flags_parse, for a command with another program's syntax. */
    bool (*parse)(const hl_flag_group *groups, char **words, void *arguments, hl_operands *operands,
                  bool *help, hl_error *err);
    /* These end with null. A command that has them has no flags, and does not run itself. */
    const struct hl_command *const *subcommands;
} hl_command;

/* Those that follow "hotlap". Null ends them. */
extern const hl_command *const hl_commands[];
/* Those, each followed by its subcommands; null past the last. */
const hl_command *hl_command_at(size_t index);
/* The last word of its name. */
const char *hl_command_word(const hl_command *command);

extern const hl_command hl_command_bench;
extern const hl_command hl_command_bisect;
extern const hl_command hl_command_board;
extern const hl_command hl_command_completions;
extern const hl_command hl_command_convert;
extern const hl_command hl_command_diff;
extern const hl_command hl_command_doctor;
extern const hl_command hl_command_flame;
extern const hl_command hl_command_fold;
extern const hl_command hl_command_frames;
extern const hl_command hl_command_history;
extern const hl_command hl_command_manual;
extern const hl_command hl_command_pgo;
extern const hl_command hl_command_record;
extern const hl_command hl_command_pgo_auto;
extern const hl_command hl_command_pgo_chromium;
extern const hl_command hl_command_pgo_show;
extern const hl_command hl_command_pgo_train;
extern const hl_command hl_command_report;
extern const hl_command hl_command_show;
extern const hl_command hl_command_sql;
extern const hl_command hl_command_top;
extern const hl_command hl_command_why;

#endif
