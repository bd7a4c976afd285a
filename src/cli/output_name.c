#include "cli/output_name.h"

#include "exec/process.h"
#include "exec/words.h"
#include "io/output_file.h"
#include "io/sink.h"

static const struct {
    unsigned kind;
    const char *endings; /* With blanks between. */
    const char *noun, *maker;
} kinds[] = {
    {HL_WRITES_TABLE, ".json .csv .md", "a table (.txt, .json, .csv or .md)",
     "`hotlap top` writes tables, and `hotlap convert` traces"},
    {HL_WRITES_PAGE, ".html .htm", "a web page (.html)", "`hotlap report` writes a page"},
    {HL_WRITES_SVG, ".svg", "an SVG (.svg)", "`hotlap flame` draws an SVG"},
    {HL_WRITES_FOLDED, ".folded .collapsed", "folded stacks (.folded)",
     "`hotlap fold` writes folded stacks"},
    {HL_WRITES_PPROF, ".pprof .pb", "a pprof file (.pb.gz)", "`hotlap convert` writes pprof"},
    {HL_WRITES_OTHER, ".pftrace .perfetto-trace .speedscope .sqlite", NULL,
     "`hotlap convert` writes that format"},
    {HL_WRITES_OTHER, ".png .jpg .jpeg .gif .pdf", NULL,
     "hotlap's only pictures are the SVGs of `hotlap flame`"},
};

static bool refuse(const char *path, unsigned writes, const char *maker, hl_error *err)
{
    hl_error_set(err, HL_ERR_USAGE, "%s is the wrong name for", path);
    for (size_t i = 0, listed = 0; i < HL_COUNT(kinds); i++)
        if (writes & kinds[i].kind)
            hl_error_append(err, "%s %s", listed++ ? " or" : "", kinds[i].noun);
    hl_error_append(err, "; %s", maker);
    return false;
}

bool hl_check_output_name(const char *path, unsigned writes, hl_error *err)
{
    for (size_t i = 0; i < HL_COUNT(kinds); i++)
        if (!(writes & kinds[i].kind) && hl_str_ends_in(hl_path_unpacked(path), kinds[i].endings))
            return refuse(path, writes, kinds[i].maker, err);
    return true;
}

bool hl_check_outputs_differ(const char *const *paths, size_t count, hl_error *err)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < i && !hl_path_is_stdout(paths[i]); k++)
            if (!hl_path_is_stdout(paths[k]) && hl_outputs_collide(paths[i], paths[k]))
                return hl_fail(err, HL_ERR_USAGE, "two outputs are called %s", paths[i]);
    return true;
}

bool hl_check_outputs_spare(const char *line, const char *const *paths, size_t count, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_paths named = {0};
    hl_add_possible_paths(line, &arena, &named);
    const char *program = named.len ? hl_find_program(&arena, NULL, named.at[0]) : NULL;
    if (program)
        hl_paths_add(&arena, &named, program);
    hl_paths_add(&arena, &named, "-"); /* Standard input. */
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; ok && k < named.len; k++)
            if (hl_path_replaces(paths[i], named.at[k]) && !hl_path_is_stream(paths[i]))
                ok = hl_fail(err, HL_ERR_SYSTEM,
                             "cannot write %s: the command names it too; choose another name",
                             paths[i]);
    return ok;
}
