#include "measure/record/mentions.h"

#include "exec/process.h"
#include "io/files.h"

enum { SCRIPT_BYTES = 1 << 16 };

static bool has_word(hl_str text, const char *words)
{
    for (size_t start = 0, end = 0; start < text.len; start = ++end) {
        while (hl_is_alnum_at(text, end))
            end++;
        if (hl_str_is_in(hl_str_slice(text, start, end), words))
            return true;
    }
    return false;
}

bool hl_command_mentions(const hl_record_request *request, const char *words)
{
    if (!request->argv || !request->argv[0])
        return false;
    for (const char *const *word = request->argv; *word; word++)
        if (has_word(hl_str_of(*word), words))
            return true;
    hl_arena arena = {0};
    const char *path = request->argv[0];
    if (!strchr(path, '/'))
        path = hl_find_program(&arena, request->environment, path);
    hl_str text = path && hl_is_program(path) ? hl_map_or_empty(path) : HL_S("");
    bool mentions = hl_str_starts(text, HL_S("#!")) &&
                    has_word(hl_str_slice(text, 0, HL_MIN(text.len, SCRIPT_BYTES)), words);
    if (text.len)
        hl_unmap_file(text);
    hl_arena_free(&arena);
    return mentions;
}
