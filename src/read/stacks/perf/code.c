#include "read/stacks/perf/code.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "io/files.h"
#include "read/stacks/perf/jit_maps.h"
#include "read/stacks/perf/python.h"

enum { MOST_ANCESTORS = 8 };

#define KERNEL_NAME "[kernel.kallsyms]"

void hl_perf_code_init(hl_perf_code *code, const hl_perf_origin *origin)
{
    *code = (hl_perf_code){*origin};
    code->kernel.is_running = !origin->name;
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_NONE, "", .folder = -1});
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_KERNEL, KERNEL_NAME, .folder = -1});
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_WAIT_NOTES, "", .folder = -1});
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_PYTHON, "", .folder = -1});
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_LOGGED, "", .folder = -1});
}

void hl_perf_code_free(hl_perf_code *code)
{
    for (size_t i = 0; i < code->modules.len; i++) {
        hl_binary_close(code->modules.at[i].binary);
        if (code->modules.at[i].folder >= 0)
            close(code->modules.at[i].folder);
    }
    hl_strings_free(&code->paths);
    hl_strings_free(&code->python_places);
    free(code->modules.at);
    free(code->sites.at);
    free(code->listed.at);
    free(code->kernel_code.at);
    free(code->loaded.at);
    hl_map_free(&code->module_ids);
    hl_map_free(&code->site_ids);
    hl_map_free(&code->listed_ids);
    hl_jit_logs_free(&code->jit_logs);
}

void hl_perf_code_list_build_id(hl_perf_code *code, hl_str path, hl_str build_id)
{
    hl_file_identity identity = {0};
    hl_identity_set_build_id(&identity, build_id);
    hl_digest key = hl_digest_of(path);
    if (hl_map_intern(&code->listed_ids, key.low, key.high, code->listed.len) == code->listed.len)
        HL_PUSH(code->listed, identity);
    if (hl_str_eq(path, HL_S(KERNEL_NAME)) || hl_str_starts(hl_str_basename(path), HL_S("vmlinux")))
        code->kernel.file = identity;
}

/* perf names the kernel's mapping after a symbol, and gives that symbol's address as the offset. */
void hl_perf_code_map_kernel(hl_perf_code *code, const hl_perf_mmap *mmap)
{
    hl_str symbol = mmap->path;
    if (!hl_str_take(&symbol, HL_S(KERNEL_NAME)))
        return;
    code->kernel.landmark = hl_strings_get(&code->paths, hl_strings_intern(&code->paths, symbol));
    code->kernel.landmark_address = mmap->offset;
    if (mmap->identity.build_id_size)
        code->kernel.file = mmap->identity;
}

void hl_perf_code_add_kernel_symbol(hl_perf_code *code, const hl_perf_mmap *symbol)
{
    hl_symbol entry = {symbol->start, .rank = (uint32_t)code->kernel_code.len};
    if (!symbol->length || __builtin_add_overflow(symbol->start, symbol->length, &entry.end))
        return;
    entry.name = hl_strings_get(&code->paths, hl_strings_intern(&code->paths, symbol->path)).ptr;
    HL_PUSH(code->kernel_code, entry);
}

static hl_binary *open_binary(const hl_perf_code *code, hl_perf_module *module,
                              hl_binary_query query)
{
    if (module->was_sought || module->kind != HL_MODULE_FILE)
        return module->binary;
    query.path = module->path;
    query.identity = module->identity;
    query.symfs = code->origin.request->symfs;
    query.written_s = code->origin.written_s;
    hl_digest key = hl_digest_of(hl_str_of(module->path));
    uint32_t listed = hl_map_get(&code->listed_ids, key.low, key.high);
    if (listed != HL_NONE && !query.identity.build_id_size)
        query.identity = code->listed.at[listed];
    module->was_sought = true;
    return module->binary = hl_locate_binary(&query, &module->fate);
}

/* An open binary outlasts its file's removal, but not a `cp` over it. */
static bool has_changed(const hl_perf_module *module)
{
    if (hl_binary_has_changed(module->binary))
        return true;
    struct stat now;
    const struct stat *then = &hl_binary_about(module->binary)->status;
    if (stat(module->path, &now) != 0 || now.st_dev != then->st_dev || now.st_ino != then->st_ino)
        return false;
    return now.st_size != then->st_size || (!hl_binary_about(module->binary)->build_id.len &&
                                            hl_modified_ns(&now) != hl_modified_ns(then));
}

void hl_perf_module_close(hl_perf_module *module)
{
    if (module->binary && has_changed(module))
        module->fate = HL_FILE_CHANGED;
    hl_binary_close(module->binary);
    module->binary = NULL;
}

hl_binary *hl_perf_module_binary(const hl_perf_code *code, hl_perf_module *module)
{
    return open_binary(code, module, (hl_binary_query){0});
}

/* The file may be in a container, or soon be deleted. Where one process was too quick, the next
 * that maps the file gets a try. */
static void open_while_running(hl_perf_code *code, hl_perf_module *module, hl_perf_processes *all,
                               const hl_perf_process *process, hl_mapping mapping)
{
    uint32_t pids[MOST_ANCESTORS];
    size_t count = 0;
    for (; count < MOST_ANCESTORS && process->pid; count++) {
        pids[count] = process->pid;
        process = hl_perf_process_of(all, process->parent);
    }
    module->was_sought = module->binary != NULL;
    open_binary(code, module, (hl_binary_query){.pids = pids, count, mapping.start, mapping.end});
}

static bool is_anonymous(hl_str path)
{
    return path.len == 0 ||
           hl_str_starts_in(path,
                            "//anon /dev/zero /anon_hugepage /SYSV /memfd: [anon [stack [heap]");
}

static uint32_t module_of(hl_perf_code *code, hl_perf_module module, hl_str path)
{
    uint32_t name = hl_strings_intern(&code->paths, path);
    uint32_t id = hl_map_intern(&code->module_ids, hl_pair(name, module.kind),
                                hl_digest_of(HL_BYTES_OF(module.identity)).low, code->modules.len);
    module.path = hl_strings_get(&code->paths, name).ptr;
    module.folder = -1;
    if (id == code->modules.len)
        HL_PUSH(code->modules, module);
    return id;
}

void hl_perf_code_map(hl_perf_code *code, hl_perf_processes *all, hl_perf_process *process,
                      const hl_perf_mmap *mmap)
{
    bool is_live = !code->origin.name;
    hl_mapping mapping = {mmap->start, mmap->start + mmap->length, mmap->offset};
    if (is_anonymous(mmap->path)) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%" PRIu32 ".map", process->pid);
        mapping.offset = mapping.start;
        mapping.module =
            module_of(code, (hl_perf_module){HL_MODULE_JIT, .writer = {process, process->pid}},
                      hl_str_of(path));
        if (is_live && !code->modules.at[mapping.module].was_sought)
            hl_jit_map_meet_process(&code->modules.at[mapping.module], process->pid);
    } else {
        mapping.module = module_of(
            code, (hl_perf_module){HL_MODULE_FILE, .identity = mmap->identity}, mmap->path);
        code->has_python |= is_live && hl_may_be_of_python(mmap->path);
        if (is_live)
            open_while_running(code, &code->modules.at[mapping.module], all, process, mapping);
    }
    hl_perf_map(all, process, mapping);
}

uint32_t hl_perf_site_at(hl_perf_code *code, const hl_perf_process *process, uint64_t address,
                         unsigned flags)
{
    hl_site_key key = {address, HL_MODULE_KERNEL};
    if (process)
        key = hl_site_key_in(code, hl_perf_mapping_at(process, address), address, flags);
    return hl_perf_site_in(code, key.module, key.offset, key.flags);
}

/* A build or a test suite runs any number of programs, so only the latest used stay in memory. */
static void note_use(hl_perf_code *code, uint32_t module)
{
    enum { ALWAYS_KEPT = 4, MOST_BYTES = 64 << 20 };
    hl_ids *loaded = &code->loaded;
    if (loaded->len && HL_LAST(*loaded) == module)
        return;
    size_t kept = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < loaded->len; i++) {
        if (loaded->at[i] == module)
            continue;
        bytes += hl_binary_about(code->modules.at[loaded->at[i]].binary)->loaded_bytes;
        loaded->at[kept++] = loaded->at[i];
    }
    size_t dropped = 0;
    for (; bytes > MOST_BYTES && kept - dropped > ALWAYS_KEPT; dropped++) {
        hl_binary *oldest = code->modules.at[loaded->at[dropped]].binary;
        bytes -= hl_binary_about(oldest)->loaded_bytes;
        hl_binary_unload(oldest);
    }
    loaded->len = kept - dropped;
    if (dropped)
        memmove(loaded->at, loaded->at + dropped, loaded->len * sizeof *loaded->at);
    HL_PUSH(*loaded, module);
}

const hl_cfi_rule *hl_perf_site_rule(hl_perf_code *code, uint32_t site)
{
    hl_site *place = &code->sites.at[site];
    if (!place->rule_was_sought) {
        hl_binary *binary = hl_perf_module_binary(code, &code->modules.at[place->module]);
        if (binary) {
            note_use(code, place->module);
            place->rule = hl_binary_rule(binary, hl_site_instruction(place));
        }
        place->rule_was_sought = true;
    }
    return place->rule;
}
