/* command.h: what a command supplies. To add one, define one of these and list it in main.c. */
#ifndef HL_COMMAND_H
#define HL_COMMAND_H

#include "cli/console.h"
#include "cli/flags.h"

typedef struct {
    const char *name;
    const char *usage; /* What follows the name. */
    const char *summary, *description, *examples;
    const hl_flag_group *groups;
    size_t size;          /* Of the struct that the flags fill. */
    const void *defaults; /* For that struct; null for all zero. */
    bool (*run)(void *arguments, const hl_operands *operands, hl_console *console, hl_error *err);
    void (*release)(void *arguments); /* Optional: frees what flags allocated, run or not. */
} hl_command;

extern const hl_command hl_command_bench;
extern const hl_command hl_command_convert;
extern const hl_command hl_command_diff;
extern const hl_command hl_command_flame;
extern const hl_command hl_command_fold;
extern const hl_command hl_command_frames;
extern const hl_command hl_command_show;
extern const hl_command hl_command_sql;
extern const hl_command hl_command_top;

#endif
