/* argparse.h: flags as Python's argparse takes them, for a command that stands in for a script. */
#ifndef HL_ARGPARSE_H
#define HL_ARGPARSE_H

#include "cli/flags.h"

/* As hl_flags_parse, with no operands. Short flags may be joined, as in -vvCout, and the long flags
 * of the first group may be cut to any prefix that tells them apart. */
bool hl_argparse(const hl_flag_group *groups, char **words, void *arguments, hl_operands *operands,
                 bool *help, hl_error *err);

#endif
