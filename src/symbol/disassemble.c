/* The little of Capstone's interface that is used is declared here, so that one hotlap works with
 * both of its current releases, and builds without either. */
#include "symbol/disassemble.h"

#include <pthread.h>

#include "base/number.h"
#include "symbol/library.h"

enum { ARCH_ARM64 = 1, ARCH_X86 = 3, MODE_64 = 1 << 3, MNEMONIC_SIZE = 32 };

/* The start of cs_insn. The instruction's bytes are followed by its mnemonic and its operands. */
typedef struct {
    unsigned id;
    uint64_t address;
    uint16_t size;
    char rest[];
} instruction;

static struct {
    int (*open)(int architecture, int mode, size_t *handle);
    int (*close)(size_t *handle);
    size_t (*disasm)(size_t handle, const char *code, size_t size, uint64_t address, size_t most,
                     instruction **out);
    void (*release)(instruction *instructions, size_t count);
} capstone;

static size_t mnemonic_at; /* In `rest`; 0 if there is no library. */

static void load(void)
{
    static const struct {
        const char *file;
        size_t mnemonic_at;
    } releases[] = {{"libcapstone.so.5", 24}, {"libcapstone.so.4", 16}};
    for (size_t i = 0; !mnemonic_at && i < HL_COUNT(releases); i++)
        if (hl_library_load(releases[i].file, "cs_open cs_close cs_disasm cs_free", &capstone) ==
            HL_LIBRARY_LOADED)
            mnemonic_at = releases[i].mnemonic_at;
}

const char *hl_disassembler_obstacle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return mnemonic_at ? NULL : "install Capstone 4 or 5 (libcapstone-dev on Debian)";
}

bool hl_disassembler_open(hl_cpu cpu, hl_disassembler *out, hl_error *err)
{
    *out = (hl_disassembler){cpu};
    if (hl_disassembler_obstacle())
        return hl_fail(err, HL_ERR_SYSTEM, "there is no disassembler; %s",
                       hl_disassembler_obstacle());
    bool is_x86 = cpu == HL_CPU_X86_64;
    return (cpu != HL_CPU_OTHER && capstone.open(is_x86 ? ARCH_X86 : ARCH_ARM64,
                                                 is_x86 ? MODE_64 : 0, &out->handle) == 0) ||
           hl_fail(err, HL_ERR_INPUT, "only 64-bit x86 and Arm code can be disassembled");
}

void hl_disassembler_close(hl_disassembler *disassembler)
{
    if (disassembler->handle)
        capstone.close(&disassembler->handle);
}

static uint64_t target_of(hl_cpu cpu, hl_str mnemonic, hl_str operands)
{
    bool branches = cpu == HL_CPU_X86_64
                        ? hl_str_starts_in(mnemonic, "j call")
                        : hl_str_is_in(mnemonic, "b bl") || hl_str_starts(mnemonic, HL_S("b."));
    uint64_t target;
    hl_str_take(&operands, HL_S("#"));
    return branches && hl_str_take(&operands, HL_S("0x")) && hl_parse_hex(operands, &target)
               ? target
               : 0;
}

size_t hl_disassemble(const hl_disassembler *disassembler, hl_str code, uint64_t address,
                      hl_buf *text, uint64_t *target)
{
    instruction *found;
    *target = 0;
    if (capstone.disasm(disassembler->handle, code.ptr, code.len, address, 1, &found) == 0)
        return 0;
    const char *mnemonic = found->rest + mnemonic_at;
    const char *operands = mnemonic + MNEMONIC_SIZE;
    hl_buf_printf(text, "%s%s%s", mnemonic, operands[0] ? " " : "", operands);
    *target = target_of(disassembler->cpu, hl_str_of(mnemonic), hl_str_of(operands));
    size_t size = found->size;
    capstone.release(found, 1);
    return size;
}
