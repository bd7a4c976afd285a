/* load.h: the loader, through which every command gets its captures.
 *
 * A command says what it needs in an hl_needs. The loader reads the files on all cores, cuts each
 * one down to those needs, and merges them in order, so that memory follows the result and not the
 * number of files. Damage that leaves something usable is told to the request's observer. */
#ifndef HL_LOAD_H
#define HL_LOAD_H

#include "read/inputs.h"
#include "read/read.h"

/* An analysis that adds up its input as that is read, so that the command can forget the input. */
typedef struct {
    /* Optional. Sees each file's capture before it is cut down, one at a time and in order. With
     * HL_FORGET_FILES it may see several profiles as one. */
    bool (*see)(void *context, const hl_input *file, const hl_capture *one, hl_error *err);
    void *context;
    hl_stack_stream *stacks; /* Optional. It is offered the samples of a lone file. */
    const hl_sieve *sieve;   /* The same for its spans. `see` then gets what is left. */
} hl_consumer;

/* Merges the files into one capture, which is empty on failure. Gathered files that cannot be used,
 * or hold another model than most, are named to the observer and left out. `consumer` may be null.
 */
bool hl_load(const hl_inputs *inputs, const hl_needs *needs, const hl_read_request *flags,
             const hl_consumer *consumer, hl_capture *out, hl_error *err);

/* Loads the one file at `path`. */
bool hl_load_file(const char *path, const hl_needs *needs, const hl_read_request *flags,
                  hl_capture *out, hl_error *err);

/* Loads each file as if it were alone, and forgets nothing. Only the files of one operand must hold
 * the same model. `out` has an empty capture for each file, which stays so if the file is left out.
 * The caller releases them whatever happens. `left_out` gets a warning that counts such files. */
bool hl_load_apart(const hl_inputs *inputs, const hl_needs *needs, const hl_read_request *flags,
                   hl_capture *out, hl_doubts *left_out, hl_error *err);

#endif
