#include "read/stacks/python_names.h"

#include <inttypes.h>

enum { BARE, WITH_FILE, WITH_LINE, WITH_PATH };

typedef struct {
    hl_frame frame;
    unsigned detail;
    uint32_t name;
} function;

static unsigned least_detail(const hl_profile *profile, const hl_frame *frame, bool is_sampled)
{
    hl_str file = hl_profile_text(profile, frame->file);
    /* Nearly every program has several of these, and a name should not depend on whether it has. */
    bool is_common = hl_str_starts_in(hl_profile_text(profile, frame->name), "< __");
    bool is_library = hl_str_contains_any(file, "/lib/python /lib64/python -packages/ <frozen");
    return is_common || (is_sampled && is_library) ? WITH_FILE : BARE;
}

static uint32_t spell(hl_profile *profile, const function *named, hl_buf *text)
{
    const hl_frame *frame = &named->frame;
    if (!frame->file || named->detail == BARE)
        return frame->name;
    hl_str file = hl_profile_text(profile, frame->file);
    hl_str place = named->detail < WITH_PATH ? hl_str_basename(file) : file;
    text->len = 0;
    hl_buf_printf(text, "%s (%.*s", hl_profile_text(profile, frame->name).ptr, HL_STR_ARG(place));
    if (named->detail >= WITH_LINE)
        hl_buf_printf(text, ":%" PRIu32, frame->start_line);
    hl_buf_add_byte(text, ')');
    return hl_profile_string(profile, hl_buf_str(text));
}

static void add_detail_to_namesakes(const hl_profile *profile, function *functions, size_t count)
{
    uint32_t *uses = HL_NEW(uint32_t, hl_strings_count(&profile->strings));
    for (size_t i = 0; i < profile->frames.len; i++)
        uses[profile->frames.at[i].name] = 1;
    for (size_t i = 0; i < count; i++)
        uses[functions[i].name]++;
    for (size_t i = 0; i < count; i++)
        functions[i].detail += uses[functions[i].name] > 1;
    free(uses);
}

void hl_name_python_frames(hl_profile *profile, hl_frame *frames, size_t count, bool are_sampled)
{
    HL_VEC(function) functions = {0};
    hl_map ids = {0};
    uint32_t *function_of = hl_alloc_ids(count);
    for (size_t i = 0; i < count; i++) {
        const hl_frame *frame = &frames[i];
        function_of[i] = hl_map_intern(&ids, hl_pair(frame->name, frame->file), frame->start_line,
                                       functions.len);
        if (function_of[i] == functions.len)
            HL_PUSH(functions, (function){*frame, least_detail(profile, frame, are_sampled)});
    }
    hl_buf text = {0};
    for (unsigned round = BARE; round <= WITH_PATH; round++) {
        for (size_t i = 0; i < functions.len; i++)
            functions.at[i].name = spell(profile, &functions.at[i], &text);
        add_detail_to_namesakes(profile, functions.at, functions.len);
    }
    for (size_t i = 0; i < count && functions.at; i++)
        frames[i].name = functions.at[function_of[i]].name;
    hl_buf_free(&text);
    hl_map_free(&ids);
    free(function_of);
    free(functions.at);
}
