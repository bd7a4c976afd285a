#include "cli/command.h"

/* In the order of the help. */
const hl_command *const hl_commands[] = {
    &hl_command_show,
    &hl_command_record,
    &hl_command_top,
    &hl_command_why,
    &hl_command_flame,
    &hl_command_report,
    &hl_command_diff,
    &hl_command_bench,
    &hl_command_bisect,
    &hl_command_board,
    &hl_command_history,
    &hl_command_fold,
    &hl_command_frames,
    &hl_command_convert,
    &hl_command_sql,
    &hl_command_pgo,
    &hl_command_doctor,
    /* These describe the others. */
    &hl_command_completions,
    &hl_command_manual,
    NULL,
};

const hl_command *hl_command_at(size_t index)
{
    for (const hl_command *const *top = hl_commands; *top; top++) {
        if (index-- == 0)
            return *top;
        for (const hl_command *const *sub = (*top)->subcommands; sub && *sub; sub++)
            if (index-- == 0)
                return *sub;
    }
    return NULL;
}

const char *hl_command_word(const hl_command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}
