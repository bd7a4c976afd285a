#include "read/stacks/perf/naming.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "read/damage.h"
#include "read/stacks/modules.h"
#include "read/stacks/perf/jit_maps.h"
#include "read/stacks/perf/python.h"
#include "read/stacks/perf/waits.h"
#include "symbol/demangle.h"

typedef struct {
    uint32_t first, count;
} run;

/* One module's share of the work, which one thread does. */
typedef struct {
    hl_ids sites;
    hl_places places;
    hl_kernel_symbols symbols; /* A JIT uses only the listing. */
    const char **jit_names;
    hl_str build_id;
    hl_arena texts; /* Of the places, once their binary is closed. */
} module_names;

typedef struct {
    hl_perf_code *code;
    const hl_read_request *request;
    module_names *modules;
    run *runs; /* For each site: first of its module's places, and later of `frames`. */
    atomic_size_t next_module;

    hl_profile *profile;
    hl_ids frames;
    hl_map string_ids; /* By the text's address. */
    hl_buf text;
} namer;

/* For a file, the default is what `perf script` prints: inlined frames only in unwound stacks. */
static hl_detail detail_of(const namer *names, const hl_site *site)
{
    const hl_read_request *request = names->request;
    if (!names->code->origin.name)
        return (hl_detail){.lines = true, .inlined = true};
    bool as_perf = request->inlining == HL_INLINE_AS_PERF && (site->flags & HL_SITE_UNWOUND);
    return (hl_detail){request->source_lines, as_perf || request->inlining == HL_INLINE_ALWAYS,
                       as_perf};
}

static void describe_site(const namer *names, hl_perf_module *module, module_names *found,
                          size_t index)
{
    const hl_site *site = &names->code->sites.at[found->sites.at[index]];
    uint64_t offset = hl_site_instruction(site);
    const char *name = NULL;
    if (module->kind == HL_MODULE_KERNEL) {
        const hl_symbol *made =
            hl_symbol_table_find(&names->code->kernel_code, site->offset, hl_symbol_outranks);
        /* The second text is the kernel module's name, as in a listing. */
        name = made ? hl_cstr_printf(&found->texts, "%s%c", made->name, '\0')
                    : hl_kernel_name(&found->symbols, site->offset);
    } else if (module->kind == HL_MODULE_JIT) {
        name = found->jit_names[index];
    } else if (module->kind == HL_MODULE_WAIT_NOTES) {
        name = hl_wait_note_name((hl_wait_note)site->offset);
    } else if (hl_perf_module_binary(names->code, module)) {
        hl_detail detail = detail_of(names, site);
        /* Where a call runs on into a label, either name is right, and perf gives the label's. */
        if (!(site->flags & HL_SITE_UNWOUND) && hl_binary_has_label(module->binary, site->offset))
            offset = site->offset;
        /* A signal handler returns to the start of a function that never called it. */
        if (!hl_binary_describe(module->binary, offset, detail, &found->places))
            hl_binary_describe(module->binary, site->offset, detail, &found->places);
    }
    if (name)
        HL_PUSH(found->places, (hl_place){name});
}

typedef struct {
    hl_arena *arena;
    hl_map ids; /* By the original's address. */
    HL_VEC(const char *) copies;
} text_copier;

static const char *copy_of(text_copier *copier, const char *text)
{
    if (!text)
        return NULL;
    uint32_t id = HL_INTERN(&copier->ids, (uintptr_t)text, 0, copier->copies,
                            hl_str_copy(copier->arena, hl_str_of(text)).ptr);
    return copier->copies.at[id];
}

static void copy_texts(module_names *found)
{
    text_copier copier = {&found->texts};
    HL_EACH (hl_place, place, found->places) {
        place->name = copy_of(&copier, place->name);
        place->file = copy_of(&copier, place->file);
    }
    hl_map_free(&copier.ids);
    free((void *)copier.copies.at);
}

/* Each binary is closed as soon as it has given its names, so that few are in memory at once. */
static void describe_module(namer *names, hl_perf_module *module, module_names *found)
{
    hl_perf_code *code = names->code;
    if (module->kind == HL_MODULE_KERNEL) {
        module->fate =
            hl_kernel_symbols_read(&code->kernel, names->request->symfs, &found->symbols);
        hl_symbol_table_sort(&code->kernel_code);
    } else if (module->kind == HL_MODULE_JIT) {
        hl_jit_map_read(code, module, &found->symbols.listing);
        found->jit_names = hl_name_jit_sites(code, &found->sites, &found->symbols.listing);
    }
    for (size_t i = 0; i < found->sites.len; i++) {
        size_t first = found->places.len;
        describe_site(names, module, found, i);
        names->runs[found->sites.at[i]] =
            (run){(uint32_t)first, (uint32_t)(found->places.len - first)};
    }
    if (!module->binary)
        return;
    copy_texts(found);
    found->build_id = hl_str_copy(&found->texts, hl_binary_about(module->binary)->build_id);
    hl_perf_module_close(module);
    for (size_t i = 0; module->fate == HL_FILE_CHANGED && i < found->sites.len; i++)
        names->runs[found->sites.at[i]].count = 0;
}

static void describe_modules(void *context)
{
    namer *names = context;
    for (size_t id; (id = names->next_module++) < names->code->modules.len;)
        if (names->modules[id].sites.len)
            describe_module(names, &names->code->modules.at[id], &names->modules[id]);
}

typedef enum { AS_IT_IS, AS_PERF, WITHOUT_VERSION } spelling;

static uint32_t string_of(namer *names, const char *text, spelling style)
{
    uint32_t id = hl_map_get(&names->string_ids, (uintptr_t)text, style);
    if (id != HL_NONE)
        return id;
    hl_str spelt = hl_str_of(text);
    size_t version = hl_str_find_byte(spelt, '@');
    names->text.len = 0;
    if (style == AS_PERF && hl_demangle_as_perf(spelt, &names->text))
        spelt = hl_buf_str(&names->text);
    if (style == WITHOUT_VERSION && version != HL_NOWHERE && !hl_str_ends(spelt, HL_S("@plt")))
        spelt.len = version;
    return hl_map_intern(&names->string_ids, (uintptr_t)text, style,
                         hl_profile_string(names->profile, spelt));
}

static spelling spelling_in(const namer *names, const hl_perf_module *module)
{
    if (module->kind != HL_MODULE_FILE || names->request->mangled)
        return AS_IT_IS;
    return names->code->origin.name ? AS_PERF : WITHOUT_VERSION;
}

/* Turns the site's run of places into one of frames. */
static void add_frames(namer *names, uint32_t id)
{
    const hl_site *site = &names->code->sites.at[id];
    const hl_perf_module *module = &names->code->modules.at[site->module];
    hl_frame frame = {.module = string_of(names, module->path, AS_IT_IS)};
    bool stands_for_kernel = module->kind == HL_MODULE_WAIT_NOTES && site->offset >= HL_NOTE_FUTEX;
    frame.flags = module->kind == HL_MODULE_KERNEL || stands_for_kernel
                      ? HL_FRAME_KERNEL
                      : hl_module_flags(hl_str_of(module->path)) & HL_FRAME_JIT;
    if ((names->request->needs.parts & HL_NEED_INSTRUCTIONS) && module->kind == HL_MODULE_FILE &&
        site->offset <= UINT32_MAX)
        frame.offset = (uint32_t)hl_site_instruction(site);
    run places = names->runs[id];
    names->runs[id] = (run){(uint32_t)names->frames.len, HL_MAX(places.count, 1)};
    const uint64_t *address = names->request->addresses ? &site->offset : NULL;
    if (places.count == 0)
        HL_PUSH(names->frames,
                hl_profile_frame(names->profile, hl_unknown_frame(names->profile, frame, address)));
    for (uint32_t i = 0; i < places.count; i++) {
        const hl_place *place = &names->modules[site->module].places.at[places.first + i];
        if (module->kind == HL_MODULE_KERNEL && hl_listing_module_of(place->name)[0])
            frame.module = string_of(names, hl_listing_module_of(place->name), AS_IT_IS);
        frame.name = string_of(names, place->name, spelling_in(names, module));
        frame.file = string_of(names, place->file, AS_IT_IS);
        frame.line = place->line;
        frame.start_line = place->start_line;
        frame.flags |= HL_FRAME_SYMBOL | (i ? HL_FRAME_INLINED : 0U);
        HL_PUSH(names->frames, hl_profile_frame(names->profile, frame));
    }
}

static void add_logged_frames(namer *names)
{
    const hl_ids *sites = &names->modules[HL_MODULE_LOGGED].sites;
    if (!sites->len)
        return;
    HL_AUTOFREE hl_jit_frames found = {0};
    for (size_t i = 0; i < sites->len; i++) {
        size_t first = found.len;
        hl_jit_add_frames(&names->code->jit_logs, names->code->sites.at[sites->at[i]].offset,
                          names->profile, &found);
        names->runs[sites->at[i]] =
            (run){(uint32_t)(names->frames.len + first), (uint32_t)(found.len - first)};
    }
    HL_RESERVE(names->frames, found.len);
    hl_jit_intern_frames(&found, names->profile, names->frames.at + names->frames.len);
    names->frames.len += found.len;
}

static void add_python_frames(namer *names)
{
    const hl_ids *sites = &names->modules[HL_MODULE_PYTHON].sites;
    if (!sites->len)
        return;
    HL_RESERVE(names->frames, sites->len);
    hl_perf_python_frames(names->code, sites, names->profile, names->frames.at + names->frames.len);
    for (size_t i = 0; i < sites->len; i++)
        names->runs[sites->at[i]] = (run){(uint32_t)names->frames.len++, 1};
}

static void add_builds(namer *names)
{
    for (size_t i = 0; i < names->code->modules.len; i++) {
        const hl_perf_module *module = &names->code->modules.at[i];
        hl_str build_id = names->modules[i].build_id;
        if (!build_id.len && names->modules[i].sites.len)
            build_id = (hl_str){module->identity.build_id, module->identity.build_id_size};
        names->text.len = 0;
        for (size_t k = 0; k < build_id.len; k++)
            hl_buf_printf(&names->text, "%02x", (unsigned char)build_id.ptr[k]);
        if (!build_id.len)
            continue;
        uint32_t id = hl_profile_string(names->profile, hl_buf_str(&names->text));
        hl_profile_add_build(names->profile,
                             (hl_module_build){string_of(names, module->path, AS_IT_IS), id});
    }
}

static void warn(const namer *names, hl_notice_kind kind, const char *subject, const char *problem,
                 const char *cure)
{
    hl_report_doubt(names->request->observer, kind, HL_MISSING_SYMBOLS, names->code->origin.name,
                    cure, "%s %s", subject, problem);
}

/* Counts the sampled files that met this fate. `most` is the one with the most sites. */
static size_t count_files(const namer *names, hl_file_fate fate, const char **most)
{
    size_t count = 0;
    size_t most_sites = 0;
    for (size_t i = 0; i < names->code->modules.len; i++) {
        const hl_perf_module *module = &names->code->modules.at[i];
        size_t sites = names->modules[i].sites.len;
        if (!sites || module->kind != HL_MODULE_FILE || module->fate != fate ||
            module->path[0] != '/')
            continue;
        count++;
        if (sites > most_sites) {
            most_sites = sites;
            *most = module->path;
        }
    }
    return count;
}

static void warn_of_files(const namer *names, hl_file_fate fate, hl_notice_kind kind,
                          const char *problem, const char *cure)
{
    const char *path = NULL;
    size_t count = count_files(names, fate, &path);
    if (count == 1)
        warn(names, kind, path, problem, cure);
    else if (count)
        hl_report_doubt(names->request->observer, kind, HL_MISSING_SYMBOLS,
                        names->code->origin.name, cure, "%s (and %zu more) %s", path, count - 1,
                        problem);
}

#define UNNAMED ", so its functions have no names"

static void warn_of_jit_maps(const namer *names)
{
    const char *cure = names->code->origin.name
                           ? "if it is the right one, add --symfs /"
                           : "remove it, and have the JIT write its own: " HL_JIT_MAP_FLAGS;
    HL_EACH (const hl_perf_module, module, names->code->modules)
        if (module->refusal)
            hl_report_doubt(names->request->observer, HL_NOTICE_DOUBT, HL_MISSING_SYMBOLS,
                            names->code->origin.name, cure,
                            "%s %s, so the code that it lists has no names", module->path,
                            module->refusal);
}

static void warn_of_modules(const namer *names)
{
    warn_of_jit_maps(names);
    hl_file_fate kernel = names->code->modules.at[HL_MODULE_KERNEL].fate;
    if (kernel == HL_FILE_MISSING)
        warn(names, HL_NOTICE_CHOICE, "the kernel", "hides its addresses" UNNAMED,
             "work as root, or set `sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`");
    if (kernel == HL_FILE_CHANGED)
        warn(names, HL_NOTICE_CHOICE, "the kernel", "is not the one that was recorded" UNNAMED,
             "copy that one's /proc/kallsyms to DIR/proc/kallsyms, and give --symfs DIR");
    if (hl_binaries_unreadable()) {
        warn(names, HL_NOTICE_DOUBT, "programs' functions have no names, because",
             hl_binaries_unreadable(), NULL);
        return;
    }
    if (!names->code->origin.name) {
        const char *gone = "was removed or replaced before it was read" UNNAMED;
        const char *cure = "leave it in place until the recording ends";
        warn_of_files(names, HL_FILE_MISSING, HL_NOTICE_DOUBT, gone, cure);
        warn_of_files(names, HL_FILE_CHANGED, HL_NOTICE_DOUBT, gone, cure);
        return;
    }
    warn_of_files(names, HL_FILE_MISSING, HL_NOTICE_CHOICE, "cannot be read" UNNAMED,
                  "put a copy under a folder, and give that to --symfs");
    warn_of_files(names, HL_FILE_CHANGED, HL_NOTICE_DAMAGE,
                  "has another build id than was recorded" UNNAMED,
                  "record again, or give --symfs a folder with the old build");
    warn_of_files(names, HL_FILE_DOUBTFUL, HL_NOTICE_DAMAGE,
                  "has changed since the recording, which has no build id for it" UNNAMED,
                  "if it is the same build, add --symfs /");
    const char *cached = NULL;
    if (count_files(names, HL_FILE_CACHED, &cached))
        hl_notify(names->request->observer, HL_NOTICE_CHOICE,
                  "%s: %s has another build id than was recorded; the names are from perf's copy "
                  "of the old build",
                  names->code->origin.name, cached);
}

static void free_namer(namer *names)
{
    for (size_t i = 0; i < names->code->modules.len; i++) {
        free(names->modules[i].sites.at);
        free(names->modules[i].places.at);
        free((void *)names->modules[i].jit_names);
        hl_arena_free(&names->modules[i].texts);
        hl_listing_free(&names->modules[i].symbols.listing);
    }
    free(names->modules);
    free(names->runs);
    free(names->frames.at);
    hl_map_free(&names->string_ids);
    hl_buf_free(&names->text);
}

static uint32_t *add_stacks(namer *names, const hl_tree *stacks)
{
    enum { NEAR = 8, FAR = 16 };
    const hl_node *nodes = stacks->nodes.at;
    hl_tree *tree = &names->profile->tree;
    uint32_t *named = HL_NEW(uint32_t, stacks->nodes.len);
    for (size_t i = 1; i < stacks->nodes.len; i++) {
        if (i + FAR < stacks->nodes.len) {
            hl_prefetch(&names->runs[nodes[i + FAR].frame]);
            hl_prefetch(&named[nodes[i + FAR].parent]);
            /* A parent that has no name yet reads as the root, which does no harm. */
            uint32_t parent = named[nodes[i + NEAR].parent];
            uint32_t frame = names->frames.at[names->runs[nodes[i + NEAR].frame].first];
            hl_prefetch(&tree->nodes.at[parent]);
            hl_map_prefetch(&tree->later_children, hl_pair(parent, frame), 0);
        }
        run frames = names->runs[nodes[i].frame];
        named[i] = named[nodes[i].parent];
        for (uint32_t k = 0; k < frames.count; k++)
            named[i] = hl_tree_child(tree, named[i], names->frames.at[frames.first + k]);
    }
    return named;
}

uint32_t *hl_perf_name_stacks(hl_perf_code *code, const hl_tree *stacks, hl_profile *profile)
{
    namer names = {code, code->origin.request, HL_NEW(module_names, code->modules.len),
                   HL_NEW(run, code->sites.len), .profile = profile};
    bool *is_used = HL_NEW(bool, code->sites.len);
    for (size_t i = 1; i < stacks->nodes.len; i++)
        is_used[stacks->nodes.at[i].frame] = true;
    for (uint32_t id = 0; id < code->sites.len; id++)
        if (is_used[id])
            HL_PUSH(names.modules[code->sites.at[id].module].sites, id);
    hl_threads_run(HL_MAX(names.request->tuning.threads, 1), describe_modules, &names);
    for (uint32_t id = 0; id < code->sites.len; id++)
        if (is_used[id] && code->sites.at[id].module != HL_MODULE_PYTHON &&
            code->sites.at[id].module != HL_MODULE_LOGGED)
            add_frames(&names, id);
    add_logged_frames(&names);
    add_python_frames(&names);
    free(is_used);
    if (names.request->needs.parts & HL_NEED_INSTRUCTIONS)
        add_builds(&names);

    uint32_t *named = add_stacks(&names, stacks);
    warn_of_modules(&names);
    free_namer(&names);
    return named;
}
