/* code.h: the modules of a recording, and the places in them that its stacks pass through.
 *
 * A stack is kept as such sites until the end, when naming.h looks up each of them once. */
#ifndef HL_PERF_CODE_H
#define HL_PERF_CODE_H

#include "base/intern.h"
#include "read/read.h"
#include "read/stacks/jit/logs.h"
#include "read/stacks/perf/processes.h"
#include "read/stacks/perf/records.h"
#include "symbol/kernel.h"

typedef struct {
    const char *name; /* Of the file; null for a recording in progress. */
    const hl_read_request *request;
    hl_cpu cpu;
    int64_t written_s;  /* When the file was last changed, since 1970; 0 if unknown. */
    uint32_t owner;     /* Of the file; root if unknown. */
    int64_t started_ns; /* Of a recording in progress, since 1970. */
} hl_perf_origin;

typedef enum {
    HL_MODULE_NONE, /* Addresses in no mapping. */
    HL_MODULE_KERNEL,
    HL_MODULE_WAIT_NOTES, /* An offset in it is an hl_wait_note. */
    HL_MODULE_PYTHON,     /* Its offsets are ids in `python_places`. */
    HL_MODULE_LOGGED,     /* Generated code that a log lists. An offset in it is a place. */
    HL_MODULE_FILE,
    HL_MODULE_JIT,
} hl_module_kind;

/* The process that a JIT's map must be from. */
typedef struct {
    const hl_perf_process *process;
    uint32_t inner_pid; /* That it believes it has, in a container. */
    uint32_t user;      /* Root if unknown. */
    int64_t started_ns; /* Since 1970; 0 if unknown. */
} hl_jit_writer;

typedef struct {
    hl_module_kind
        kind; /* Those before HL_MODULE_FILE have one module each, whose id is the kind. */
    const char *path;

    hl_file_identity identity;
    bool is_agent; /* hotlap's own, whose frames are left out of stacks. */
    bool was_sought;
    hl_file_fate fate;
    hl_binary *binary;

    /* For a JIT. */
    hl_jit_writer writer;
    int folder;          /* A container's own /tmp, or -1. */
    const char *refusal; /* Why its map was not used, or null. */
} hl_perf_module;

enum { HL_SITE_RETURN = 1, HL_SITE_UNWOUND = 2 };

typedef struct {
    uint64_t offset; /* In a file; otherwise the address. */
    const hl_cfi_rule *rule;
    uint32_t module;
    uint8_t flags;
    bool rule_was_sought;
    uint32_t sites_when_last_seen; /* Of a JIT: how many there were, which serves as a clock. */
} hl_site;

/* A call lies before its return address, which may be in the next line or function. */
static inline uint64_t hl_site_instruction(const hl_site *site)
{
    return site->offset - (site->flags & HL_SITE_RETURN);
}

/* A frame of one sample, before its site is known. */
typedef struct {
    uint64_t address;
    uint8_t mode, flags;
    uint16_t stack_word; /* As in hl_call. */
} hl_perf_step;

typedef HL_VEC(hl_perf_step) hl_perf_steps;

/* A mode beside the kernel's. The step's address is an offset in HL_MODULE_PYTHON. */
enum { HL_STEP_IN_PYTHON = HL_PERF_MODE_MASK + 1 };

typedef struct {
    hl_perf_origin origin;
    hl_strings paths;
    HL_VEC(hl_perf_module) modules;
    HL_VEC(hl_site) sites;
    HL_VEC(hl_file_identity) listed; /* By a perf.data file, for each path. */
    hl_map module_ids, site_ids, listed_ids;
    hl_kernel_identity kernel;
    hl_symbol_table kernel_code; /* That it made at run time. Ranks are in the order of making. */
    hl_ids loaded;               /* Modules whose rules are in memory, the latest used last. */
    uint64_t last_time;          /* Of any record. */
    bool has_agent;
    bool is_from_elsewhere;   /* The file names another machine. */
    bool has_python;          /* A recording in progress has met a file of an interpreter. */
    hl_strings python_places; /* Each an hl_python_place, with its name and file. */
    hl_jit_logs jit_logs;
} hl_perf_code;

void hl_perf_code_init(hl_perf_code *code, const hl_perf_origin *origin);
void hl_perf_code_free(hl_perf_code *code);

void hl_perf_code_list_build_id(hl_perf_code *code, hl_str path, hl_str build_id);
void hl_perf_code_map_kernel(hl_perf_code *code, const hl_perf_mmap *mmap);
void hl_perf_code_add_kernel_symbol(hl_perf_code *code, const hl_perf_mmap *symbol);
void hl_perf_code_map(hl_perf_code *code, hl_perf_processes *all, hl_perf_process *process,
                      const hl_perf_mmap *mmap);

/* What tells one site from another. */
typedef struct {
    uint64_t offset;
    uint32_t module, flags;
} hl_site_key;

/* For an address in a process. `mapping` is the one that holds it, or null. */
static inline hl_site_key hl_site_key_in(const hl_perf_code *code, const hl_mapping *mapping,
                                         uint64_t address, unsigned flags)
{
    if (!mapping)
        return (hl_site_key){code->origin.request->addresses ? address : 0, HL_MODULE_NONE};
    return (hl_site_key){address - mapping->start + mapping->offset, mapping->module, flags};
}

static inline void hl_perf_prefetch_site(const hl_perf_code *code, hl_site_key key)
{
    hl_map_prefetch(&code->site_ids, key.offset, hl_pair(key.module, key.flags));
}

static inline uint32_t hl_perf_site_in(hl_perf_code *code, uint32_t module, uint64_t offset,
                                       unsigned flags)
{
    uint32_t id = hl_map_intern(&code->site_ids, offset, hl_pair(module, flags), code->sites.len);
    if (id == code->sites.len)
        HL_PUSH(code->sites, (hl_site){offset, NULL, module, (uint8_t)flags});
    if (code->modules.at[module].kind == HL_MODULE_JIT)
        code->sites.at[id].sites_when_last_seen = (uint32_t)code->sites.len;
    return id;
}

/* The site of an address in a process, or with none in the kernel. */
uint32_t hl_perf_site_at(hl_perf_code *code, const hl_perf_process *process, uint64_t address,
                         unsigned flags);
/* Null if it has none. */
const hl_cfi_rule *hl_perf_site_rule(hl_perf_code *code, uint32_t site);
/* Closes the module's binary, after which no rule may be used. If the file has changed since it was
 * opened, the module's fate says so, and nothing that was read from it can be trusted. */
void hl_perf_module_close(hl_perf_module *module);
/* Null if it cannot be had, and then the module's fate says why. Different modules may be opened on
 * different threads. */
hl_binary *hl_perf_module_binary(const hl_perf_code *code, hl_perf_module *module);

#endif
