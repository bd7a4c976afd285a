/* harness.h: what the parts of the fuzzer share. */
#ifndef HL_FUZZ_HARNESS_H
#define HL_FUZZ_HARNESS_H

#include "base/base.h"

/* The input, as a file. side_files.py links to it. */
enum { INPUT = 99 };
#define INPUT_PATH "/proc/self/fd/99"

int hl_main(int argc, char **argv);

/* Gives the input to the parser that `words[1]` names, if it is one that no command reaches safely
 * or quickly. The words end with null. */
bool run_parser(int count, char **words, hl_str input);

typedef enum { NOTHING, PROGRAMS, SMALL_FILES, FOLDERS } stand_in;

/* From now on, PROGRAMS print the next piece of the input, and time flies; or SMALL_FILES hold that
 * piece; or the FOLDERS outside the current one are empty. Form feeds divide the pieces. */
void stand_in_for(stand_in what, hl_str input);

#endif
