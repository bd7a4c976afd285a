#include "pgo/profdata.h"

#include "exec/process.h"
#include "exec/words.h"
#include "io/files.h"
#include "io/temp.h"
#include "pgo/counts.h"

enum { LONGEST_COMMAND = 30000, LONGEST_QUOTE = 600 };

void hl_announce_command(const hl_observer *observer, const char *const *argv)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_notify(observer, HL_NOTICE_CHOICE, "running %s", hl_shell_line(&arena, argv));
}

/* Puts the tool's complaint, if it is a known one, in terms of the cause. False if it is. */
static bool check_complaints(const hl_profdata *profdata, hl_str printed, hl_error *err)
{
    for (hl_str line; hl_str_split(&printed, '\n', &line);) {
        hl_str_take(&line, HL_S("warning: "));
        hl_str_take(&line, HL_S("error: "));
        hl_str quote = hl_str_slice(line, 0, HL_MIN(line.len, LONGEST_QUOTE));
        if (hl_str_contains(line, HL_S("format version")))
            return hl_fail(
                err, HL_ERR_INPUT,
                "version mismatch: %s is not from the LLVM release that wrote the "
                "profile (%.*s); use the llvm-profdata of the compiler that built the program",
                profdata->tool, HL_STR_ARG(quote));
        if (hl_str_contains(line, HL_S("invalid profile created")))
            return hl_fail(err, HL_ERR_CHILD,
                           "llvm-profdata made an invalid profile (%.*s); threads that race on "
                           "the counters can cause that, so build with -fprofile-update=atomic",
                           HL_STR_ARG(quote));
        if (hl_str_contains(line, HL_S("is corrupt")) ||
            hl_str_contains(line, HL_S("truncated profile")) ||
            hl_str_contains(line, HL_S("malformed instrumentation")) ||
            hl_str_contains(line, HL_S("bad magic")))
            return hl_fail(err, HL_ERR_CHILD,
                           "a profile is cut off or damaged (%.*s); check that the disk has room, "
                           "and that nothing kills the program while it exits",
                           HL_STR_ARG(quote));
    }
    return true;
}

static bool run(const hl_profdata *profdata, const char *const *argv, hl_error *err)
{
    HL_AUTO(hl_buf) printed = {0};
    hl_process_request request = {argv, .output = &printed, .errors = &printed};
    hl_announce_command(profdata->commands, argv);
    bool ok = hl_process_run(&request, err);
    return check_complaints(profdata, hl_buf_str(&printed), err) && ok;
}

/* llvm-profdata would merge the two kinds, and call the result IR. */
static bool check_one_kind(const hl_weighted_profile *inputs, size_t count, hl_error *err)
{
    const char *of_kind[2] = {0};
    for (size_t i = 0; i < count; i++) {
        hl_counts_header header;
        if (!hl_counts_identify(inputs[i].path, &header, err))
            return false;
        if (header.format == HL_COUNTS_RAW || header.format == HL_COUNTS_INDEXED)
            of_kind[header.is_ir] = inputs[i].path;
    }
    return !of_kind[0] || !of_kind[1] ||
           hl_fail(err, HL_ERR_INPUT,
                   "two kinds of instrumentation are mixed: %s is from -fprofile-instr-generate "
                   "and %s from -fprofile-generate; build everything with -fprofile-generate",
                   of_kind[0], of_kind[1]);
}

/* Names the inputs in the command, or if they are many in a file in `*folder`. */
static bool add_inputs(hl_arena *arena, const hl_weighted_profile *inputs, size_t count,
                       hl_paths *argv, hl_temp **folder, hl_error *err)
{
    HL_AUTO(hl_buf) list = {0};
    for (size_t i = 0; i < count; i++)
        hl_buf_printf(&list, "%u,%s\n", inputs[i].weight, inputs[i].path);
    bool ok = true;
    if (list.len <= LONGEST_COMMAND) {
        for (size_t i = 0; i < count; i++)
            hl_paths_add(arena, argv,
                         inputs[i].weight == 1 ? inputs[i].path
                                               : hl_cstr_printf(arena, "--weighted-input=%u,%s",
                                                                inputs[i].weight, inputs[i].path));
    } else if (hl_temp_folder(folder, err)) {
        const char *path = hl_path_join(arena, hl_temp_path(*folder), "inputs");
        hl_paths_add(arena, argv, hl_cstr_printf(arena, "--input-files=%s", path));
        ok = hl_write_file(path, hl_buf_str(&list), err);
    } else {
        ok = false;
    }
    return ok;
}

bool hl_profdata_merge(const hl_profdata *profdata, const hl_weighted_profile *inputs, size_t count,
                       const char *output, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    HL_AUTO(hl_temp) *folder = NULL;
    hl_paths argv = {0};
    hl_paths_add_all(&arena, &argv, (const char *[]){profdata->tool, "merge", "-o", output, NULL});
    if (profdata->trace_length) {
        hl_paths_add(&arena, &argv, "--temporal-profile-max-trace-length");
        hl_paths_add(&arena, &argv, hl_cstr_printf(&arena, "%zu", profdata->trace_length));
    }
    return check_one_kind(inputs, count, err) &&
           add_inputs(&arena, inputs, count, &argv, &folder, err) && run(profdata, argv.at, err);
}

bool hl_profdata_read_back(const hl_profdata *profdata, const char *path, hl_error *err)
{
    HL_AUTO(hl_temp) *folder = NULL;
    if (!hl_temp_folder(&folder, err))
        return false;
    HL_AUTO(hl_arena) arena = {0};
    const char *copy = hl_path_join(&arena, hl_temp_path(folder), "copy.profdata");
    return hl_profdata_merge(profdata, &(hl_weighted_profile){path, 1}, 1, copy, err);
}

bool hl_profdata_to_text(const hl_profdata *profdata, const char *path, const char *output,
                         hl_error *err)
{
    return run(profdata,
               (const char *[]){profdata->tool, "merge", "--text", "-o", output, path, NULL}, err);
}

bool hl_profdata_order(const hl_profdata *profdata, const char *path, const char *output,
                       size_t *symbols, hl_error *err)
{
    HL_AUTO(hl_mapped) text = {0};
    if (!run(profdata, (const char *[]){profdata->tool, "order", path, "-o", output, NULL}, err))
        return hl_fail_within(err, "cannot make the order file, which needs LLVM 17 or later");
    if (!hl_map_file(output, &text, err))
        return false;
    *symbols = 0;
    hl_str rest = text;
    for (hl_str line; hl_str_split(&rest, '\n', &line);)
        *symbols += line.len && line.ptr[0] != '#';
    return *symbols ||
           hl_fail(err, HL_ERR_INPUT, "the order file would have no symbols: " HL_NO_TRACES);
}
