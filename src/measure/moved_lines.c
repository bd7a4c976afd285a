#include "measure/moved_lines.h"

#include "exec/process.h"
#include "io/files.h"

/* Lines [from, from + count) of the old file became `new_count` lines. */
typedef struct {
    long from, count, new_count;
} hunk;

typedef HL_VEC(hunk) hunks;

/* Reads "12" or "12,3" after the sign at `text`, and returns what follows it. */
static const char *take_span(const char *text, long *from, long *count)
{
    char *end;
    *from = strtol(text + 1, &end, 10);
    *count = *end == ',' ? strtol(end + 1, &end, 10) : 1;
    *from += *count == 0; /* An empty span is named by the line before it. */
    return end;
}

static hunks compare_files(hl_arena *arena, const char *old, const char *new)
{
    hunks found = {0};
    const char *git = hl_find_program(arena, NULL, "git");
    if (!git || strcmp(old, new) == 0 || hl_file_digest(old) == hl_file_digest(new))
        return found;
    HL_AUTO(hl_buf) patch = {0};
    hl_process_request request = {
        (const char *[]){git, "diff", "--no-index", "--no-color", "--no-ext-diff", "--no-textconv",
                         "--inter-hunk-context=0", "-U0", "-w", "--", old, new, NULL},
        .output = &patch};
    hl_process_run(&request, HL_UNREPORTED); /* It exits with 1 if they differ. */
    for (const char *at = hl_buf_cstr(&patch); (at = strstr(at, "\n@@ -"));) {
        hunk one;
        long new_from;
        at = take_span(at + strlen("\n@@ "), &one.from, &one.count);
        at = take_span(at + (*at == ' '), &new_from, &one.new_count);
        HL_PUSH(found, one);
    }
    return found;
}

/* 0 if it was deleted. Edited lines are matched in their order. */
static uint32_t new_number(const hunks *edits, uint32_t line)
{
    long shift = 0;
    for (size_t i = 0; i < edits->len && edits->at[i].from <= line; i++) {
        hunk one = edits->at[i];
        if (line < one.from + one.count)
            return line - one.from < one.new_count ? (uint32_t)(line + shift) : 0;
        shift += one.new_count - one.count;
    }
    return (uint32_t)(line + shift);
}

/* One id for a function in a file of some base name, whichever profile has it. */
static uint32_t place_of(const hl_profile *profile, const hl_frame *frame, hl_strings *places,
                         hl_buf *key)
{
    hl_buf_set(key, hl_profile_text(profile, frame->name));
    hl_buf_add_byte(key, '/');
    hl_buf_add(key, hl_str_basename(hl_profile_text(profile, frame->file)));
    return hl_strings_intern(places, hl_buf_str(key));
}

void hl_follow_moved_lines(hl_profile *base, const hl_profile *new)
{
    HL_AUTO(hl_arena) arena = {0};
    HL_AUTO(hl_buf) key = {0};
    HL_AUTO(hl_strings) places = {0};
    HL_AUTO(hl_map) new_file_of_place = {0};
    HL_EACH (const hl_frame, frame, new->frames)
        hl_map_intern(&new_file_of_place, place_of(new, frame, &places, &key), 0, frame->file);
    HL_AUTO(hl_map) edits_of_files = {0};
    HL_AUTOFREE HL_VEC(hunks) edits = {0};
    HL_EACH (hl_frame, frame, base->frames) {
        hl_str file = hl_profile_text(base, frame->file);
        uint32_t other = hl_map_get(&new_file_of_place, place_of(base, frame, &places, &key), 0);
        if (!frame->line || other == HL_NONE)
            continue;
        uint32_t id = HL_INTERN(&edits_of_files, frame->file, other, edits,
                                compare_files(&arena, file.ptr, hl_profile_text(new, other).ptr));
        uint32_t line = new_number(&edits.at[id], frame->line);
        if (line)
            frame->line = line;
        else
            frame->file = hl_profile_string(
                base, hl_str_printf(&arena, "base:%.*s", HL_STR_ARG(hl_str_basename(file))));
    }
    for (size_t i = 0; i < edits.len; i++)
        free(edits.at[i].at);
}
