#include "read/stacks/script_names.h"

#include <inttypes.h>

enum { BARE, WITH_FILE, WITH_LINE, WITH_PATH };

typedef struct {
    hl_frame frame;
    hl_str short_file;
    unsigned detail;
    uint32_t name;
} function;

/* As "json/encoder.py", for a file of the standard library or of a package; otherwise empty. */
static hl_str path_in_library(hl_str file)
{
    if (hl_str_starts(file, HL_S("<frozen ")) || hl_str_starts_in(file, "node: internal/"))
        return file;
    hl_str path = {0};
    for (hl_str rest = file; (rest = hl_str_after(rest, HL_S("/node_modules/"))).len;)
        path = rest;
    path = path.len ? path : hl_str_after(file, HL_S("-packages/"));
    if (path.len)
        return path;
    path = hl_str_after(file, HL_S("/lib/python3"));
    path = path.len ? path : hl_str_after(file, HL_S("/lib64/python3"));
    return hl_str_after(path, HL_S("/"));
}

static function function_of_frame(const hl_profile *profile, const hl_frame *frame, bool is_sampled)
{
    hl_str file = hl_profile_text(profile, frame->file);
    hl_str path = is_sampled ? path_in_library(file) : HL_S("");
    /* Nearly every program has several of these, and a name should not depend on whether it has. */
    bool is_common = hl_str_starts_in(hl_profile_text(profile, frame->name), "< __");
    unsigned detail = path.len || is_common ? WITH_FILE : BARE;
    return (function){*frame, path.len ? path : hl_str_basename(file),
                      frame->name ? detail : WITH_LINE};
}

static uint32_t spell(hl_profile *profile, const function *named, hl_buf *text)
{
    const hl_frame *frame = &named->frame;
    if (!frame->file || named->detail == BARE)
        return frame->name ? frame->name : hl_profile_string(profile, HL_S("(anonymous)"));
    hl_str file = hl_profile_text(profile, frame->file);
    hl_str place = named->detail < WITH_PATH ? named->short_file : file;
    text->len = 0;
    hl_buf_printf(text, "%s%s%.*s", hl_profile_text(profile, frame->name).ptr,
                  frame->name ? " (" : "(anonymous ", HL_STR_ARG(place));
    if (named->detail >= WITH_LINE)
        hl_buf_printf(text, ":%" PRIu32, frame->start_line);
    hl_buf_add_byte(text, ')');
    return hl_profile_string(profile, hl_buf_str(text));
}

static void add_detail_to_namesakes(const hl_profile *profile, function *functions, size_t count)
{
    HL_AUTOFREE uint32_t *uses = HL_NEW(uint32_t, hl_strings_count(&profile->strings));
    for (size_t i = 0; i < profile->frames.len; i++)
        uses[profile->frames.at[i].name] = 1;
    for (size_t i = 0; i < count; i++)
        uses[functions[i].name]++;
    for (size_t i = 0; i < count; i++)
        functions[i].detail += uses[functions[i].name] > 1;
}

void hl_name_script_frames(hl_profile *profile, hl_frame *frames, size_t count, bool are_sampled)
{
    HL_AUTOFREE HL_VEC(function) functions = {0};
    HL_AUTO(hl_map) ids = {0};
    HL_AUTOFREE uint32_t *function_of = hl_alloc_ids(count);
    for (size_t i = 0; i < count; i++) {
        const hl_frame *frame = &frames[i];
        function_of[i] = hl_map_intern(&ids, hl_pair(frame->name, frame->file), frame->start_line,
                                       functions.len);
        if (function_of[i] == functions.len)
            HL_PUSH(functions, function_of_frame(profile, frame, are_sampled));
    }
    HL_AUTO(hl_buf) text = {0};
    for (unsigned round = BARE; round <= WITH_PATH; round++) {
        for (size_t i = 0; i < functions.len; i++)
            functions.at[i].name = spell(profile, &functions.at[i], &text);
        add_detail_to_namesakes(profile, functions.at, functions.len);
    }
    for (size_t i = 0; i < count && functions.at; i++)
        frames[i].name = functions.at[function_of[i]].name;
}
