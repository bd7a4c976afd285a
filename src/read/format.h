/* format.h: what a reader supplies. To add a format, define one of these, and give it a row in the
 * table of read/meson.build. */
#ifndef HL_FORMAT_H
#define HL_FORMAT_H

#include "read/format_table.h"
#include "read/read.h"

struct hl_json_profile;
struct hl_results;

typedef struct {
    const char *name; /* As --from and the JSON key `format` spell it. */

    /* `head` is the start of the file: HL_HEAD_SIZE bytes or all of it, and more if no format
     * knew that much. It must find positive evidence: something that this format has, and that
     * other text does not happen to have. */
    bool (*detect)(hl_str head);

    /* Fills the models of `out` that the file has: a new profile, new runs, or `out->trace` through
     * hl_trace_open_input, which the caller then closes. The caller releases `out` whatever
     * happens, and puts the file's name in front of an error. At the start, hl_source_peeked gives
     * the head. */
    bool (*read)(hl_source *source, const hl_read_request *request, hl_capture *out, hl_error *err);

    /* In place of `detect`, where the file's name is evidence too. */
    bool (*detect_with_name)(hl_str head, const char *path);
    /* In place of `read`: what hl_results_read or hl_json_profile_read is to call. */
    void (*parse_results)(struct hl_results *results);
    bool (*parse_json_profile)(struct hl_json_profile *file, hl_error *err);
    bool streams; /* They are called by hl_results_stream or hl_json_profile_stream instead. */

    bool ignores_lines; /* Otherwise `detect` is not shown a last line that the head cuts. */
    bool one_at_a_time; /* Otherwise `read` may run on several threads, for a file on each. */
    bool joins;         /* `read` adds to the profile that `out` has, if there is one. */
    /* Each record has a tag, so damage casts no doubt on the format, and the file is refused only
     * if most of it is damaged. */
    bool tags_records;
    /* Another reader can make some sense of its lines, so forcing that one gives a warning. */
    bool passes_for_another;
    const hl_traits *traits; /* Of its captures, or null. */

    /* A format whose capture is a folder has these two, beside or in place of `detect` and `read`.
     * Such a folder is one input, and its files are not read by themselves. */
    bool (*detect_folder)(const char *path);
    bool (*read_folder)(const char *path, const hl_read_request *request, hl_capture *out,
                        hl_error *err);
} hl_format;

/* The format that --from calls this, or null. */
const hl_format *hl_format_named(const char *name);

/* Null unless the path is a folder that is one capture. */
const hl_format *hl_format_of_folder(const char *path);

/* Null if the file is of none, or cannot be opened. */
const hl_format *hl_format_of(const char *path, const hl_read_request *request);

/* The format of a file that is in memory, or null. */
const hl_format *hl_format_of_text(hl_str text, const char *path);

/* Whether a file that starts with `text` starts with HL_FOLDED_MARK. */
bool hl_is_marked_folded(hl_str text);
/* Whether each of these lines is one word and a number, as in folded stacks without calls. */
bool hl_is_word_list(hl_str text);
/* Whether these whole lines are read as folded stacks, each with one weight, even without it. */
bool hl_is_plainly_folded(hl_str text);

/* Reads one file into a capture, which the caller releases whatever happens. That is empty, or
 * holds files of a format that `joins`. An error does not name the file. */
bool hl_read_file(const char *path, const hl_read_request *request, hl_capture *out, hl_error *err);

#define HL_HEAD_SIZE ((size_t)128 * 1024)

#define HL_DECLARE_FORMAT(name) extern const hl_format hl_format_##name;
HL_EACH_FORMAT(HL_DECLARE_FORMAT)
/* Any table of numbers can be a history, so that format is never detected; see hl_needs. */
HL_DECLARE_FORMAT(series_table)

/* A file that was joined from several has a byte-order mark where each part begins. */
static inline hl_str hl_without_bom(hl_str line)
{
    hl_str_take(&line, HL_S("\xef\xbb\xbf"));
    return line;
}

/* Whether a trimmed line is "#" or begins "# ". A thread or frame may begin with "#1". */
static inline bool hl_is_comment(hl_str line)
{
    return line.len && line.ptr[0] == '#' && (line.len == 1 || hl_is_blank(line.ptr[1]));
}

#endif
