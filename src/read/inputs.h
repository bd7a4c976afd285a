/* inputs.h: the files that a command line stands for, with its folders and @LISTs opened up. */
#ifndef HL_INPUTS_H
#define HL_INPUTS_H

#include "base/base.h"
#include "base/observer.h"

typedef struct {
    const char *path;
    uint64_t size;      /* UINT64_MAX if it is no plain file, and so can be read only once. */
    uint32_t operand;   /* The word that it came from. */
    bool gathered;      /* From a folder or list, so that it is left out if it cannot be used. */
    int64_t written_ns; /* Since 1970; 0 if unknown. */
} hl_input;

/* All zero is empty. */
typedef struct {
    hl_arena arena;
    HL_VEC(hl_input) files;
} hl_inputs;

/* A file that was named by itself. `path` must outlive the result. */
hl_input hl_input_named(const char *path);

/* Whether the word stands for any number of files. */
bool hl_names_many_files(const char *word);

/* A folder gives the files at any depth that are not hidden, by name, with numbers in names in
 * order of size. A folder that is itself a capture counts as a file. A list gives its lines in
 * their order. Each word must give at least one file.
 *
 * Neither gives the file `output`, nor those that standard output and error go to. It fails if
 * writing `output` would replace a capture that would have been read. Release `out` whatever
 * happens. */
bool hl_inputs_gather(const char *const *words, size_t count, const char *output,
                      const hl_observer *observer, hl_inputs *out, hl_error *err);
/* The same, except that a named or listed folder for which `is_one_input` holds is not opened. */
bool hl_inputs_gather_with(const char *const *words, size_t count, const char *output,
                           bool (*is_one_input)(const char *folder), const hl_observer *observer,
                           hl_inputs *out, hl_error *err);
void hl_inputs_free(hl_inputs *inputs);

#endif
