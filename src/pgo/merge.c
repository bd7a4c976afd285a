#include "pgo/merge.h"

#include <stdio.h>
#include <unistd.h>

#include "io/output_file.h"
#include "io/temp.h"
#include "pgo/gcda.h"
#include "pgo/own_folder.h"
#include "pgo/profdata.h"
#include "pgo/program.h"
#include "pgo/tools.h"

static bool open_beside(const char *path, hl_temp **out, hl_error *err)
{
    int fd;
    *out = hl_temp_beside(path, &fd);
    return (*out && close(fd) == 0) || hl_fail_errno(err, "cannot write %s", path);
}

static bool check_writable(const char *path, hl_error *err)
{
    if (hl_path_is_stream(path))
        return hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is not a plain file", path);
    hl_temp *trial;
    bool ok = open_beside(path, &trial, err);
    hl_temp_remove(trial);
    return ok;
}

bool hl_merge_check_outputs(const hl_training_plan *plan, hl_arena *arena, hl_error *err)
{
    return (!hl_is_folder(plan->output) || hl_own_folder_check(arena, plan->output, err)) &&
           check_writable(plan->output, err) &&
           (!plan->order_file || check_writable(plan->order_file, err));
}

void hl_mention_older_profile(const char *output, hl_error *err)
{
    if (err->kind != HL_ERR_USAGE && access(output, F_OK) == 0)
        hl_error_append(err, " (%s is from an earlier run, and is unchanged)", output);
}

static bool read_parts(const hl_training_plan *plan, const char *const *paths,
                       hl_training_result *out, hl_error *err)
{
    HL_AUTO(hl_counts_sum) sum = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < out->parts.len; i++) {
        HL_AUTO(hl_counts) counts = {0};
        ok = hl_counts_read(paths[i], out->tool, &counts, err);
        if (ok && (counts.header.format == HL_COUNTS_GCDA) != out->is_gcc)
            ok = hl_fail(
                err, HL_ERR_INPUT,
                "of %s and %s, one is gcc's and one LLVM's; train each compiler's programs apart",
                out->parts.at[0].name, out->parts.at[i].name);
        out->parts.at[i].summary = hl_counts_summarise(&counts);
        if (ok)
            hl_counts_sum_add(&sum, &counts, i);
    }
    if (ok && sum.reshaped)
        hl_notify(
            plan->observer, HL_NOTICE_DAMAGE,
            "some of the profiles are stale, or from different builds: %zu functions, such as "
            "%.*s, differ in control flow among them; train all the workloads on one build",
            sum.reshaped, HL_STR_ARG(sum.first_reshaped));
    if (ok)
        hl_counts_sum_attribute(&sum, out->parts.at);
    return ok;
}

static bool validate(const char *path, hl_training_result *out, hl_error *err)
{
    return hl_counts_check(path, out->tool, "the merged profile", &out->summary, err);
}

/* Takes `*temp` whatever happens. */
static bool put_in_place(hl_temp **temp, const char *path, hl_error *err)
{
    bool ok = hl_temp_rename(*temp, path) || hl_fail_errno(err, "cannot write %s", path);
    *temp = NULL;
    return ok;
}

static bool keep_earlier(const hl_training_plan *plan, const char *newer, hl_error *err)
{
    return !plan->keeps_earlier || hl_keep_earlier(plan->output, newer, plan->observer, err);
}

static bool merge_llvm(const hl_training_plan *plan, const hl_weighted_profile *inputs,
                       hl_training_result *out, hl_error *err)
{
    hl_profdata profdata = {out->tool, plan->trace_length, plan->commands};
    hl_temp *profile = NULL;
    hl_temp *order = NULL;
    bool ok = open_beside(plan->output, &profile, err) &&
              hl_profdata_merge(&profdata, inputs, out->parts.len, hl_temp_path(profile), err) &&
              validate(hl_temp_path(profile), out, err);
    if (ok && plan->order_file)
        ok = open_beside(plan->order_file, &order, err) &&
             hl_profdata_order(&profdata, hl_temp_path(profile), hl_temp_path(order),
                               &out->ordered_functions, err) &&
             put_in_place(&order, plan->order_file, err);
    ok = ok && keep_earlier(plan, hl_temp_path(profile), err);
    if (ok && hl_is_folder(plan->output))
        ok = hl_own_folder_check(&out->arena, plan->output, err) &&
             hl_remove_tree(plan->output, err);
    ok = ok && put_in_place(&profile, plan->output, err);
    hl_temp_remove(profile);
    hl_temp_remove(order);
    return ok;
}

static bool merge_gcc(const hl_training_plan *plan, const hl_weighted_profile *inputs,
                      hl_training_result *out, hl_error *err)
{
    const char *fresh;
    if (!hl_own_folder_beside(&out->arena, plan->output, &fresh, err))
        return false;
    bool ok = hl_gcda_merge(out->tool, inputs, out->parts.len, fresh, err) &&
              validate(fresh, out, err) && keep_earlier(plan, fresh, err);
    return hl_own_folder_finish(&out->arena, fresh, plan->output, ok, err);
}

static bool find_tool(const hl_training_plan *plan, const char *sample, hl_training_result *out,
                      hl_error *err)
{
    hl_counts_header header;
    if (!hl_counts_identify(sample, &header, err))
        return false;
    out->is_gcc = header.format == HL_COUNTS_GCDA;
    out->tool = plan->tool;
    if (out->tool || (out->is_gcc && out->parts.len == 1))
        return true;
    if (out->is_gcc)
        return hl_find_gcov_tool(&out->arena, plan->compiler, header.version, &out->tool, err);
    hl_program binary = {0};
    if (plan->binary)
        hl_program_inspect(plan->binary, &binary, HL_UNREPORTED);
    return hl_find_profdata(&out->arena,
                            &(hl_tool_hints){plan->compiler, binary.clang_major, binary.is_rust},
                            sample, &out->tool, err);
}

bool hl_merge_parts(const hl_training_plan *plan, const char *const *paths, hl_training_result *out,
                    hl_error *err)
{
    hl_weighted_profile *inputs = HL_ARENA_NEW(&out->arena, hl_weighted_profile, out->parts.len);
    for (size_t i = 0; i < out->parts.len; i++)
        inputs[i] = (hl_weighted_profile){paths[i], out->parts.at[i].weight};
    return find_tool(plan, paths[0], out, err) && read_parts(plan, paths, out, err) &&
           (out->is_gcc ? merge_gcc : merge_llvm)(plan, inputs, out, err) &&
           (plan->omits_record || hl_parts_save(hl_parts_path(&out->arena, plan->output),
                                                &out->summary, &out->parts, err));
}
