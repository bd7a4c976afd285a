#include "read/stacks/firefox/libraries.h"

#include "io/files.h"
#include "read/stacks/modules.h"
#include "symbol/locate.h"

hl_fx_library hl_fx_library_of(hl_json_profile *file, hl_str object)
{
    static const char *const keys[] = {"path", "name", "codeId", "breakpadId"};
    hl_str values[HL_COUNT(keys)];
    hl_json_pick(object, keys, HL_COUNT(keys), values);
    hl_fx_library library = {.code_id = values[2], .breakpad_id = values[3]};
    library.path = hl_json_profile_string(file, values[0]);
    library.name = hl_json_profile_string(file, values[1]);
    return library;
}

void hl_fx_libraries_init(hl_fx_libraries *libraries, hl_json_profile *file, hl_str list)
{
    *libraries = (hl_fx_libraries){file};
    for (hl_json_walk at = hl_json_walk_of(list); hl_json_walk_next(&at) && !at.cut;)
        HL_PUSH(libraries->all, hl_fx_library_of(file, at.value));
}

void hl_fx_libraries_free(hl_fx_libraries *libraries)
{
    for (size_t i = 0; i < libraries->all.len; i++) {
        hl_map_free(&libraries->all.at[i].saved_names);
        hl_binary_close(libraries->all.at[i].binary);
    }
    free(libraries->places.at);
    free(libraries->all.at);
    hl_buf_free(&libraries->name);
}

/* Appends the bytes that a JSON string spells in hexadecimal, with or without dashes. */
static void add_id_bytes(hl_str value, hl_buf *out)
{
    uint64_t byte;
    for (size_t i = 0; hl_str_starts(value, HL_S("\"")) && i + 2 <= value.len; i++) {
        if (hl_parse_hex(hl_str_slice(value, i, i + 2), &byte)) {
            hl_buf_add_byte(out, (char)byte);
            i++;
        }
    }
}

static bool have_same_id(hl_str a, hl_str b)
{
    enum { UUID_SIZE = 16 };
    HL_AUTO(hl_buf) first = {0};
    HL_AUTO(hl_buf) second = {0};
    add_id_bytes(a, &first);
    add_id_bytes(b, &second);
    return first.len >= UUID_SIZE && second.len >= UUID_SIZE &&
           memcmp(first.ptr, second.ptr, UUID_SIZE) == 0;
}

/* Its inlined frames and lines are kept for one address in each function, so they are not used. */
static void read_saved_library(hl_fx_library *library, hl_str object, const hl_ids *strings)
{
    HL_AUTOFREE hl_ids names = {0};
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(object, "symbol_table"));
         hl_json_walk_next(&at);) {
        uint64_t index = (uint64_t)hl_json_integer(hl_json_member(at.value, "symbol"));
        HL_PUSH(names, index < strings->len ? strings->at[index] : 0);
    }
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(object, "known_addresses"));
         hl_json_walk_next(&at);) {
        hl_str pair[2];
        hl_json_items(at.value, 2, pair);
        uint64_t index = (uint64_t)hl_json_integer(pair[1]);
        if (index < names.len && names.at[index])
            hl_map_intern(&library->saved_names, (uint64_t)hl_json_integer(pair[0]), 0,
                          names.at[index]);
    }
}

/* `samply record --unstable-presymbolicate` puts ".syms.json" in place of the last ending. */
static void read_saved_names(hl_fx_libraries *libraries)
{
    hl_str stem = hl_str_of(libraries->file->name);
    size_t dot = hl_str_find_last_byte(hl_str_basename(stem), '.');
    stem.len -= dot == HL_NOWHERE ? 0 : hl_str_basename(stem).len - dot;
    libraries->name.len = 0;
    hl_buf_printf(&libraries->name, "%.*s.syms.json", HL_STR_ARG(stem));
    HL_AUTO(hl_mapped) text = {0};
    hl_error absent;
    if (!hl_map_file(libraries->name.ptr, &text, &absent))
        return;
    HL_AUTOFREE hl_ids strings = {0};
    hl_json_profile_strings(libraries->file, hl_json_member(text, "string_table"), &strings);
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(text, "data")); hl_json_walk_next(&at);) {
        hl_str id = hl_json_member(at.value, "debug_id");
        for (size_t i = 0; i < libraries->all.len; i++)
            if (have_same_id(id, libraries->all.at[i].breakpad_id))
                read_saved_library(&libraries->all.at[i], at.value, &strings);
    }
}

static uint32_t saved_name(hl_fx_libraries *libraries, const hl_fx_library *library,
                           uint64_t address)
{
    if (!libraries->sought_saved_names)
        read_saved_names(libraries);
    libraries->sought_saved_names = true;
    return hl_map_get(&library->saved_names, address, 0);
}

/* Without a build id, only its age speaks for a file. */
static void seek_binary(const hl_json_profile *file, hl_fx_library *library)
{
    hl_binary_query query = {hl_profile_text(file->profile, library->path).ptr,
                             .symfs = file->request->symfs};
    HL_AUTO(hl_buf) id = {0};
    add_id_bytes(library->code_id, &id);
    hl_identity_set_build_id(&query.identity, hl_buf_str(&id));
    hl_file_fate fate;
    library->binary = hl_locate_binary(&query, &fate);
    library->rebuilt = fate == HL_FILE_CHANGED;
    if (library->binary && !id.len && !query.symfs &&
        hl_binary_about(library->binary)->status.st_mtime >
            file->profile->started_ns / 1000000000) {
        hl_binary_close(library->binary);
        library->binary = NULL;
        library->rebuilt = true;
    }
    library->sought = true;
}

static bool name_from_binary(hl_fx_libraries *libraries, hl_fx_library *library, uint64_t address,
                             hl_frame frame, hl_ids *out)
{
    const hl_read_request *request = libraries->file->request;
    hl_profile *profile = libraries->file->profile;
    if (!library->sought)
        seek_binary(libraries->file, library);
    hl_detail detail = {request->source_lines, request->inlining != HL_INLINE_NEVER};
    uint64_t offset;
    libraries->places.len = 0;
    if (!library->binary ||
        !hl_binary_offset_of(library->binary, hl_binary_about(library->binary)->base + address,
                             &offset) ||
        !hl_binary_describe(library->binary, offset, detail, &libraries->places))
        return false;
    for (size_t i = 0; i < libraries->places.len; i++)
        HL_PUSH(*out,
                hl_profile_frame(
                    profile, hl_frame_at_place(profile, frame, &libraries->places.at[i], i > 0)));
    return true;
}

void hl_fx_name_frame(hl_fx_libraries *libraries, int64_t library, int64_t address, hl_frame frame,
                      hl_ids *out)
{
    hl_profile *profile = libraries->file->profile;
    hl_fx_library *own =
        library >= 0 && (uint64_t)library < libraries->all.len ? &libraries->all.at[library] : NULL;
    if (own)
        frame.module = own->path ? own->path : own->name;
    hl_str module = hl_profile_text(profile, frame.module);
    frame.flags |= hl_module_flags(module);
    hl_str name = hl_profile_text(profile, frame.name);
    uint64_t spelt = 0;
    bool is_address = hl_str_take(&name, HL_S("0x")) && hl_parse_hex(name, &spelt);
    if (is_address)
        frame.name = HL_NONE;
    if (is_address && own && address >= 0) {
        if (name_from_binary(libraries, own, (uint64_t)address, frame, out))
            return;
        frame.name = saved_name(libraries, own, (uint64_t)address);
        own->unnamed += !own->binary && !own->saved_names.len;
    }
    if (frame.name == HL_NONE)
        frame =
            hl_unknown_frame(profile, frame, libraries->file->request->addresses ? &spelt : NULL);
    else if (own || hl_is_native_name(name))
        frame.flags |= HL_FRAME_SYMBOL;
    HL_PUSH(*out, hl_profile_frame(profile, frame));
}

void hl_fx_libraries_report(const hl_fx_libraries *libraries, const char *cure)
{
    const hl_json_profile *file = libraries->file;
    const hl_observer *observer = file->request->observer;
    const hl_fx_library *worst = NULL;
    size_t missing = 0;
    HL_EACH (const hl_fx_library, library, libraries->all) {
        if (library->unnamed && library->rebuilt) {
            hl_notify(observer, HL_NOTICE_DAMAGE,
                      "%s: %s has changed since the recording, so its frames have no names; record "
                      "again, or give the old build's folder with --symfs",
                      file->name, hl_profile_text(file->profile, library->path).ptr);
        } else if (library->unnamed) {
            missing++;
            worst = !worst || library->unnamed > worst->unnamed ? library : worst;
        }
    }
    if (worst)
        hl_report_doubt(observer, HL_NOTICE_CHOICE, HL_MISSING_SYMBOLS, file->name, cure,
                        "it has only addresses for %s%s",
                        hl_profile_text(file->profile, worst->name).ptr,
                        missing > 1 ? " and other libraries" : "");
}
