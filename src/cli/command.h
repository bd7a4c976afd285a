/* command.h: what a command supplies. To add one, define one of these and list it in command.c. */
#ifndef HL_COMMAND_H
#define HL_COMMAND_H

#include "cli/console.h"
#include "cli/flags.h"

typedef struct hl_command {
    const char *name;  /* A subcommand's is whole, as in "pgo show". */
    const char *usage; /* What follows the name. */
    const char *summary, *description, *examples;
    const hl_flag_group *groups;
    size_t size;          /* Of the struct that the flags fill. */
    const void *defaults; /* For that struct; null for all zero. */
    bool (*run)(void *arguments, const hl_operands *operands, hl_console *console, hl_error *err);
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

#endif
