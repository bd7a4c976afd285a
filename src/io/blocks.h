/* blocks.h: reads a source in blocks of whole records and parses them on several threads.
 *
 * Each thread loops over three steps: take the next block (one thread at a time), parse it (all
 * at once), commit it (one at a time, in input order). What a reader builds in `commit` is
 * therefore the same for any number of threads. */
#ifndef HL_BLOCKS_H
#define HL_BLOCKS_H

#include "base/observer.h"
#include "base/scan.h"
#include "io/source.h"

/* The longest record, such as a line or a perf sample. */
#define HL_RECORD_LIMIT ((size_t)64 << 20)

/* Settings that change speed and never results. */
typedef struct {
    size_t threads;
    size_t block_size;
    const hl_scanner *scanner;
} hl_tuning;

hl_tuning hl_tuning_default(void);

typedef struct {
    hl_str text;     /* Valid until its commit returns. */
    uint64_t offset; /* Of `text`, in the unpacked input. */
    bool last;
} hl_block;

typedef struct {
    /* How many bytes at the start of `text` are whole records; 0 asks for more. It is not called
     * for the end of the input, unless that is known to be cut short. */
    size_t (*cut)(const void *reader, hl_str text);
    /* A worker is the state of one thread. A reader that does all its work in `commit` leaves these
     * three null, and is its own only worker. */
    void *(*worker_new)(void *reader);
    void (*worker_free)(void *worker);
    void (*parse)(void *worker, const hl_block *block);
    bool (*commit)(void *worker, const hl_block *block, hl_error *err);
    bool wants_fragment; /* Even then it is not: the reader finds the last whole record itself. */
} hl_block_steps;

bool hl_blocks_read(hl_source *source, const hl_block_steps *steps, void *reader,
                    const hl_tuning *tuning, const hl_observer *observer, hl_error *err);

/* The `cut` of formats with one record on each line. */
size_t hl_cut_at_line(const void *reader, hl_str text);

/* The lines of a block. All zero is ready for use, and hl_lines_free releases it. */
typedef struct {
    hl_str text;
    hl_ids ends;
} hl_lines;

/* Finds them all. The last line may lack its newline. */
void hl_lines_split(hl_lines *lines, hl_str text, const hl_scanner *scanner);
void hl_lines_free(hl_lines *lines);

/* Line `index`, below `ends.len`, without its LF. A CR before that is still there. */
static inline hl_str hl_lines_get(const hl_lines *lines, size_t index)
{
    size_t start = index ? lines->ends.at[index - 1] + 1 : 0;
    return (hl_str){lines->text.ptr + start, lines->ends.at[index] - start};
}

static inline bool hl_lines_is_unterminated(const hl_lines *lines, size_t index)
{
    return lines->ends.at[index] == lines->text.len;
}

#endif
