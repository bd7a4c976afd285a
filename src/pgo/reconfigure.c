#include "pgo/reconfigure.h"

#include "io/json_value.h"
#include "io/small_file.h"
#include "pgo/tools.h"
#include "pgo/workload.h"

static hl_str text_of(hl_arena *arena, const char *folder, const char *name)
{
    return hl_small_file_text(arena, hl_path_join(arena, folder, name));
}

/* Keeps the user's options. The tools must be found again, on PATH. */
static const char *cmake_options(hl_str cache, hl_arena *arena, const char **compiler)
{
    hl_buf kept = {0};
    for (hl_str line, key; hl_str_split(&cache, '\n', &line);) {
        hl_str value = line;
        if (!hl_str_split(&value, '=', &key) || !key.len || !hl_is_alpha(key.ptr[0]))
            continue;
        if (hl_str_starts_in(key, "CMAKE_C_COMPILER: CMAKE_CXX_COMPILER:"))
            *compiler = hl_str_copy(arena, value).ptr;
        bool is_tool =
            hl_str_starts_in(key, "CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_AR: CMAKE_RANLIB:");
        if (hl_str_starts_in(key, "CMAKE_GENERATOR: CMAKE_HOME_DIRECTORY:") ||
            !(is_tool || hl_str_ends_in(key, ":INTERNAL :STATIC")))
            hl_buf_printf(&kept, "%.*s\n", HL_STR_ARG(line));
    }
    return hl_str_from_buf(arena, &kept).ptr;
}

static const char *meson_compiler(hl_str commands, hl_arena *arena)
{
    HL_AUTO(hl_buf) scratch = {0};
    hl_str line = hl_json_as_text(hl_json_member(hl_json_first(commands), "command"), &scratch);
    hl_str word = {0};
    while (hl_str_split(&line, ' ', &word) && hl_str_ends(word, HL_S("ccache")))
        continue;
    return hl_str_copy(arena, word).ptr;
}

hl_reconfiguration hl_reconfiguration_of(const char *root, const char *folder, const char *site,
                                         const char *scratch, hl_arena *arena)
{
    const char *original = hl_path_join(arena, root, folder);
    const char *place = hl_quoted(arena, hl_path_join(arena, ".", folder));
    const char *compiler = "";
    hl_str cache = text_of(arena, original, "CMakeCache.txt");
    const char *options = text_of(arena, original, "meson-private/cmd_line.txt").ptr;
    const char *file = hl_quoted(arena, scratch);
    const char *command = NULL;
    if (cache.len) {
        options = cmake_options(cache, arena, &compiler);
        /* Sources from elsewhere would not be the copy's. */
        if (strstr(options, hl_cstr_printf(arena, "CMAKE_HOME_DIRECTORY:INTERNAL=%s", root)))
            command = hl_cstr_printf(arena, "mkdir -p %s && cp %s %s/CMakeCache.txt && cmake %s",
                                     place, file, place, place);
    } else if (options[0]) {
        compiler = meson_compiler(text_of(arena, original, "compile_commands.json"), arena);
        command = hl_cstr_printf(arena,
                                 "mkdir -p %s/meson-private && cp %s "
                                 "%s/meson-private/cmd_line.txt && meson setup --wipe %s",
                                 place, file, place, place);
    }
    bool ok =
        hl_write_file(scratch, hl_str_of(hl_replaced(arena, options, root, site)), HL_UNREPORTED);
    return (hl_reconfiguration){ok ? command : NULL, hl_tool_named(arena, compiler)};
}
