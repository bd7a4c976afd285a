#include "present/profile/source_file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "io/files.h"

static bool try_path(const char *path, hl_source_file *out)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        hl_map_file(path, &out->bytes, HL_UNREPORTED))
        out->path = path;
    return out->path != NULL;
}

/* A path from another machine or a trimmed build has a start that means nothing here, so ever
 * shorter ends of it are tried. */
static bool try_below(hl_arena *arena, const char *folder, hl_str path, hl_source_file *out)
{
    for (hl_str rest = path, skipped; rest.len; hl_str_split(&rest, '/', &skipped))
        if (rest.ptr[0] != '/' && try_path(hl_path_join(arena, folder, rest.ptr), out))
            return true;
    return false;
}

static bool try_source_roots(hl_arena *arena, const char *project, hl_str path, hl_source_file *out)
{
    static const char *const roots[] = {"src/main/java",
                                        "src/test/java",
                                        "src/main/kotlin",
                                        "src/test/kotlin",
                                        "src/main/scala",
                                        "src/test/scala",
                                        "src"};
    return HL_ANY(i, HL_COUNT(roots),
                  try_path(hl_cstr_printf(arena, "%s/%s/%s", project, roots[i], path.ptr), out));
}

/* A class of the JVM names its source from the root of its packages, which Maven, Gradle and sbt
 * keep in the same places: in the project, or in one of its modules. */
static bool try_jvm_project(hl_arena *arena, const char *folder, hl_str path, hl_source_file *out)
{
    if (path.ptr[0] == '/' || !hl_str_ends_in(path, ".java .kt .scala"))
        return false;
    HL_AUTO(hl_arena) scratch = {0};
    hl_paths modules = {0};
    bool found = try_path(hl_path_join(&scratch, folder, path.ptr), out) ||
                 try_source_roots(&scratch, folder, path, out);
    if (!found)
        hl_list_folder(folder, &scratch, &modules, HL_UNREPORTED);
    for (size_t i = 0; i < modules.len && !found; i++)
        found = hl_is_folder(hl_path_join(&scratch, modules.at[i], "src")) &&
                try_source_roots(&scratch, modules.at[i], path, out);
    if (found) {
        hl_str place = hl_str_of(out->path);
        hl_str_take(&place, HL_S("./"));
        out->path = hl_str_copy(arena, place).ptr;
    }
    return found;
}

/* The Flight Recorder gives a class in place of its source, which for a.b.C$D is a/b/C.java. */
static bool try_jvm_class(hl_arena *arena, const char *folder, hl_str class, hl_source_file *out)
{
    if (hl_str_contains(class, HL_S("/")))
        return false;
    hl_str outer = hl_str_before(class, HL_S("$"));
    HL_AUTO(hl_buf) path = {0};
    for (size_t i = 0; i < outer.len; i++)
        hl_buf_add_byte(&path, (char)(outer.ptr[i] == '.' ? '/' : outer.ptr[i]));
    return try_jvm_project(arena, folder, hl_str_printf(arena, "%s.java", hl_buf_cstr(&path)), out);
}

hl_source_file hl_source_file_open(hl_arena *arena, const char *folder, hl_str path)
{
    hl_source_file file = {0};
    bool found =
        path.len && (try_jvm_project(arena, folder ? folder : ".", path, &file) ||
                     (folder && try_below(arena, folder, path, &file)) ||
                     try_path(path.ptr, &file) || (!folder && try_below(arena, ".", path, &file)) ||
                     try_jvm_class(arena, folder ? folder : ".", path, &file));
    hl_str line;
    for (hl_str rest = file.bytes; found && hl_str_split(&rest, '\n', &line);)
        HL_PUSH(file.lines, line);
    return file;
}

void hl_source_file_close(hl_source_file *file)
{
    if (file->path)
        hl_unmap_file(file->bytes);
    free(file->lines.at);
    *file = (hl_source_file){0};
}

hl_str hl_source_file_doubt(hl_arena *arena, const hl_source_file *file, const hl_view *view,
                            const hl_source_part *part)
{
    if (!part->file.len)
        return HL_S("");
    if (!file->path)
        return hl_str_printf(
            arena, "cannot find %s, so its lines have no text; give its folder with --source-path",
            part->file.ptr);
    uint32_t last = hl_view_function(view, HL_LAST(part->lines).function).source.line;
    if (last > file->lines.len)
        return hl_str_printf(arena,
                             "%s ends before line %" PRIu32
                             ", so it is not the file that was profiled; give "
                             "the right folder with --source-path",
                             file->path, last);
    int64_t started_ns = view->profile->started_ns;
    struct stat status;
    if (started_ns && stat(file->path, &status) == 0 && status.st_mtime > started_ns / 1000000000)
        return hl_str_printf(arena, "%s is newer than the profile, so its lines may have moved",
                             file->path);
    return HL_S("");
}

hl_str hl_source_file_line(const hl_source_file *file, uint32_t number)
{
    enum { LONGEST_LINE = 400 };
    if (number == 0 || number > file->lines.len)
        return HL_S("");
    hl_str line = hl_str_trim_end(file->lines.at[number - 1]);
    line.len = HL_MIN(line.len, LONGEST_LINE);
    return line;
}
