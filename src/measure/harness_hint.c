#include "measure/harness_hint.h"

#include "base/regex.h"
#include "exec/words.h"
#include "io/small_file.h"
#include "read/other_formats.h"

enum { LARGEST_SCRIPT = 64 << 10 };

static bool names_shirker(hl_str text)
{
    return hl_regex_finds("(?m)(^|[\\s/;|&(`'\"])([efz]?grep|rg|ag|ugrep|tar|cmp|diff)\\s", text);
}

bool hl_may_spare_null(const hl_subject_spec *spec)
{
    bool found = names_shirker(hl_str_of(spec->line));
    HL_AUTO(hl_arena) arena = {0};
    hl_paths paths = {0};
    hl_add_possible_paths(spec->line, &arena, &paths);
    for (size_t i = 0; !found && i < paths.len; i++) {
        const char *path = paths.at[i];
        if (spec->folder && path[0] != '/')
            path = hl_path_join(&arena, spec->folder, path);
        struct stat info;
        found = stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size <= LARGEST_SCRIPT &&
                names_shirker(hl_small_file_text(&arena, path));
    }
    return found;
}

char *hl_harness_hint(const hl_subject_spec *spec, const char *printed)
{
    HL_AUTO(hl_arena) arena = {0};
    const hl_other_format *other = hl_other_format_of(hl_small_file_text(&arena, printed), NULL);
    HL_AUTO(hl_capture) capture = {0};
    bool is_readable = hl_read_file(printed, &(hl_read_request){.needs.models = HL_KIND_RUNS},
                                    &capture, HL_UNREPORTED) &&
                       hl_capture_is_runs(&capture);
    hl_buf hint = {0};
    if (is_readable || (other && other->is_of_harness)) {
        hl_buf_printf(&hint,
                      "`%s` prints benchmark results, but what was timed is its whole process, "
                      "which many harnesses keep to a fixed length; to compare its own figures, ",
                      spec->label);
        if (!is_readable)
            hl_buf_printf(&hint, "%s, and ", other->cure);
        hl_buf_add_text(&hint, "add --harness");
        hl_buf_cstr(&hint);
    }
    return hint.ptr;
}
