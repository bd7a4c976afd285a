#include "present/page/source.h"

#include "present/profile/source_file.h"

static void add_part(hl_pack *pack, const hl_view *view, const hl_source_part *part,
                     const hl_source_file *file, hl_arena *arena)
{
    hl_pack_open(pack, NULL, '{');
    hl_pack_text(pack, "function",
                 hl_view_function(view, part->lines.at->function).source.function);
    hl_pack_text(pack, "file", file->path ? hl_str_of(file->path) : part->file);
    hl_pack_text(pack, "note", hl_source_file_doubt(arena, file, view, part));
    hl_pack_open(pack, "lines", '[');
    HL_AUTOFREE hl_ids shown = hl_source_lines_shown(view, part, &file->lines);
    for (size_t i = 0, next = 0; i < shown.len; i++) {
        bool has_weight =
            next < part->lines.len &&
            hl_view_function(view, part->lines.at[next].function).source.line == shown.at[i];
        hl_pack_open(pack, NULL, '[');
        hl_pack_value(pack, NULL, hl_count(shown.at[i]));
        hl_pack_value(pack, NULL, has_weight ? hl_count(part->lines.at[next++].function) : HL_NULL);
        hl_pack_text(pack, NULL, hl_source_file_line(file, shown.at[i]));
        hl_pack_close(pack, ']');
    }
    hl_pack_close(pack, ']');
    hl_pack_close(pack, '}');
}

void hl_pack_source(hl_pack *pack, const hl_view *view, const char *folder,
                    const hl_observer *observer)
{
    HL_AUTO(hl_arena) arena = {0};
    HL_AUTO(hl_source_parts) parts = hl_all_source_parts(view);
    hl_source_file file = {0};
    size_t named = 0;
    size_t found = 0;
    hl_pack_open(pack, "source", '[');
    for (size_t i = 0; i < parts.len; i++) {
        if (i == 0 || !hl_str_eq(parts.at[i].file, parts.at[i - 1].file)) {
            hl_source_file_close(&file);
            file = hl_source_file_open(&arena, folder, parts.at[i].file);
            named += parts.at[i].file.len > 0;
            found += file.path != NULL;
        }
        add_part(pack, view, &parts.at[i], &file, &arena);
    }
    hl_pack_close(pack, ']');
    hl_notify(observer, HL_NOTICE_CHOICE,
              "the page holds source code from %zu of the %zu file%s that the profile names%s",
              found, named, hl_plural(named),
              found < named ? "; --source-path says where others are" : "");
    hl_source_file_close(&file);
}
