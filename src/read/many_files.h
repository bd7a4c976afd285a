/* many_files.h: reads files side by side, and hands over their captures in the files' order. */
#ifndef HL_MANY_FILES_H
#define HL_MANY_FILES_H

#include "read/inputs.h"
#include "read/read.h"

typedef struct {
    /* May keep the capture, by leaving `one` empty. With HL_FORGET_FILES, `one` can hold several
     * files from `file` on. The caller puts the file's name in front of an error. */
    bool (*take)(void *context, const hl_input *file, hl_capture *one, hl_error *err);
    void *context;
    hl_doubts *doubts; /* Gets the warning that files were left out. */
} hl_capture_taker;

/* Gathered files that cannot be used, or hold another model than most, are named to the observer
 * and left out. Fails if another file is such, or if none is left. */
bool hl_read_many_files(const hl_input *inputs, size_t count, const hl_read_request *request,
                        const hl_capture_taker *taker, hl_error *err);

#endif
