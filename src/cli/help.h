/* help.h: the text of --help. */
#ifndef HL_HELP_H
#define HL_HELP_H

#include "cli/command.h"

#define HL_PURPOSE "says where the time goes, and whether a change is real"
#define HL_EXIT_STATUSES \
    "0 done, 1 failed, 2 wrong usage, 3 gate tripped, 4 undecided (--fail-undecided)"

void hl_describe_program(hl_buf *out);
void hl_describe_command(const hl_command *command, hl_buf *out);

/* The names that --from takes, with `separator` between them. */
void hl_list_formats(const char *separator, hl_buf *out);

#endif
