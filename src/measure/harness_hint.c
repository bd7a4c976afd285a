#include "measure/harness_hint.h"

#include "base/regex.h"
#include "exec/words.h"
#include "io/small_file.h"
#include "read/other_formats.h"

enum { LARGEST_SCRIPT = 64 << 10 };

/* What these run is written elsewhere, under any name, as in `make perf`. */
#define TASK_RUNNER \
    "(^|[ /])(g?make|just|task|npm|pnpm|yarn|tox|nox|hatch|rake|gradlew?|mvnw?|bazel) "

static bool speaks_of_benchmarks(const char *path, hl_arena *arena)
{
    /* From the flags and reports of the harnesses for C++, Go and Rust. */
    static const char *const marks[] = {"benchmark_filter", "ns/op", "measurement-time", "ns/iter"};
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    if (info.st_size <= LARGEST_SCRIPT)
        return hl_regex_finds("(?i)bench|pytest", hl_small_file_text(arena, path));
    for (size_t i = 0; info.st_mode & S_IXUSR && i < HL_COUNT(marks); i++)
        if (hl_file_contains(path, marks[i]))
            return true;
    return false;
}

bool hl_may_be_harness(const hl_subject_spec *spec)
{
    bool found = hl_regex_finds("(^| )(-[\\w.-]*bench|bench( |$))|[ '\"]Benchmark|pytest( "
                                "|$)|benchmarks\\.jar|" TASK_RUNNER,
                                hl_str_of(spec->line));
    hl_arena arena = {0};
    hl_paths paths = {0};
    hl_add_possible_paths(spec->line, &arena, &paths);
    for (size_t i = 0; !found && i < paths.len; i++) {
        const char *path = paths.at[i];
        found = speaks_of_benchmarks(
            spec->folder && path[0] != '/' ? hl_path_join(&arena, spec->folder, path) : path,
            &arena);
    }
    hl_arena_free(&arena);
    return found;
}

char *hl_harness_hint(const hl_subject_spec *spec, const char *printed)
{
    hl_arena arena = {0};
    const hl_other_format *other = hl_other_format_of(hl_small_file_text(&arena, printed), NULL);
    hl_capture capture = {0};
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
    hl_capture_free(&capture);
    hl_arena_free(&arena);
    return hint.ptr;
}
