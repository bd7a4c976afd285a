#include "read/perf/code.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "io/small_file.h"

enum { MOST_ANCESTORS = 8 };

#define KERNEL_NAME "[kernel.kallsyms]"

void hl_perf_code_init(hl_perf_code *code, const hl_perf_origin *origin)
{
    *code = (hl_perf_code){*origin, .memos = HL_NEW(hl_site_memo, (size_t)1 << HL_SITE_MEMO_BITS)};
    code->kernel.is_running = !origin->name;
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_NONE, "", .folder = -1});
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_KERNEL, KERNEL_NAME, .folder = -1});
    HL_PUSH(code->modules, (hl_perf_module){HL_MODULE_EARLIER_WAIT, "", .folder = -1});
}

void hl_perf_code_free(hl_perf_code *code)
{
    for (size_t i = 0; i < code->modules.len; i++) {
        hl_binary_close(code->modules.at[i].binary);
        if (code->modules.at[i].folder >= 0)
            close(code->modules.at[i].folder);
    }
    hl_strings_free(&code->paths);
    free(code->modules.at);
    free(code->sites.at);
    free(code->listed.at);
    free(code->memos);
    hl_map_free(&code->module_ids);
    hl_map_free(&code->site_ids);
    hl_map_free(&code->listed_ids);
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
void hl_perf_module_check(hl_perf_module *module)
{
    struct stat now;
    if (!module->binary || stat(module->path, &now) != 0)
        return;
    const struct stat *then = hl_binary_status(module->binary);
    if (now.st_dev != then->st_dev || now.st_ino != then->st_ino)
        return;
    if (now.st_size != then->st_size ||
        (module->identity.build_id_size &&
         !hl_identity_has_build_id(&module->identity, hl_binary_build_id(module->binary)))) {
        hl_binary_close(module->binary);
        module->binary = NULL;
        module->fate = HL_FILE_CHANGED;
    }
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

static uint32_t innermost_pid(uint32_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/status", pid);
    hl_buf status = {0};
    hl_read_small_file(AT_FDCWD, path, &status);
    uint64_t inner = pid;
    hl_str line;
    for (hl_str rest = hl_buf_str(&status); hl_str_split(&rest, '\n', &line);)
        if (hl_str_take(&line, HL_S("NSpid:\t")))
            hl_parse_u64(hl_str_from(line, hl_str_find_last_byte(line, '\t') + 1), &inner);
    hl_buf_free(&status);
    return (uint32_t)inner;
}

/* A JIT's map is read at the end, when only an open folder still leads into its container. */
static void hold_jit_folder(hl_perf_module *module, uint32_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/root/tmp", pid);
    struct stat theirs;
    struct stat ours;
    module->was_sought = true;
    module->inner_pid = innermost_pid(pid);
    if (stat(path, &theirs) == 0 &&
        (stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        module->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_anonymous(hl_str path)
{
    static const char *const starts[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
                                         "/memfd:", "[anon",     "[stack",         "[heap]"};
    for (size_t i = 0; i < HL_COUNT(starts); i++)
        if (hl_str_starts(path, hl_str_of(starts[i])))
            return true;
    return path.len == 0;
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
        mapping.module = module_of(code, (hl_perf_module){HL_MODULE_JIT, .inner_pid = process->pid},
                                   hl_str_of(path));
        if (is_live && !code->modules.at[mapping.module].was_sought)
            hold_jit_folder(&code->modules.at[mapping.module], process->pid);
    } else {
        mapping.module = module_of(
            code, (hl_perf_module){HL_MODULE_FILE, .identity = mmap->identity}, mmap->path);
        if (is_live)
            open_while_running(code, &code->modules.at[mapping.module], all, process, mapping);
    }
    hl_perf_map(all, process, mapping);
}

uint32_t hl_perf_site_in(hl_perf_code *code, uint32_t module, uint64_t offset, unsigned flags)
{
    uint32_t id = hl_map_intern(&code->site_ids, offset, hl_pair(module, flags), code->sites.len);
    if (id == code->sites.len)
        HL_PUSH(code->sites, (hl_site){offset, NULL, module, (uint8_t)flags});
    code->sites.at[id].sites_when_last_seen = (uint32_t)code->sites.len;
    return id;
}

static uint32_t find_site(hl_perf_code *code, const hl_perf_process *process, uint64_t address,
                          unsigned flags)
{
    if (!process)
        return hl_perf_site_in(code, HL_MODULE_KERNEL, address, 0);
    const hl_mapping *mapping = hl_perf_mapping_at(process, address);
    if (!mapping)
        return hl_perf_site_in(code, HL_MODULE_NONE, code->origin.request->addresses ? address : 0,
                               0);
    return hl_perf_site_in(code, mapping->module, address - mapping->start + mapping->offset,
                           flags);
}

uint32_t hl_perf_site_at(hl_perf_code *code, const hl_perf_process *process, uint64_t address,
                         unsigned flags)
{
    uint64_t rest = hl_site_memo_key(process, flags);
    hl_site_memo *memo = hl_site_memo_for(code, address, rest);
    if (memo->address != address || memo->version_and_flags != rest) {
        uint32_t site = find_site(code, process, address, flags);
        *memo = (hl_site_memo){address, rest, site,
                               code->modules.at[code->sites.at[site].module].kind == HL_MODULE_JIT};
    } else if (memo->is_jit) {
        code->sites.at[memo->site].sites_when_last_seen = (uint32_t)code->sites.len;
    }
    return memo->site;
}

const hl_cfi_rule *hl_perf_site_rule(hl_perf_code *code, uint32_t site)
{
    hl_site *place = &code->sites.at[site];
    if (!place->rule_was_sought) {
        hl_binary *binary = hl_perf_module_binary(code, &code->modules.at[place->module]);
        if (binary)
            place->rule = hl_binary_rule(binary, hl_site_instruction(place));
        place->rule_was_sought = true;
    }
    return place->rule;
}
