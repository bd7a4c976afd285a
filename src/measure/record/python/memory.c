#include "measure/record/python/memory.h"

#include <errno.h>
#include <sys/uio.h>

enum { BLOCK_BYTES = 1024, MOST_BLOCKS = 1024, SLOT_BITS = 11 };

typedef struct {
    uint64_t address;
    uint64_t round; /* The slot is free unless this is the current one. */
    uint32_t index; /* In `bytes`. */
    bool is_listed;
} slot;

struct hl_remote_memory {
    uint32_t tid;
    hl_remote_blocks *listed;
    uint64_t round;
    uint32_t count;
    slot slots[1 << SLOT_BITS];
    struct iovec ranges[MOST_BLOCKS];
    char bytes[MOST_BLOCKS][BLOCK_BYTES];
};

hl_remote_memory *hl_remote_memory_new(void)
{
    return HL_NEW(hl_remote_memory, 1);
}

void hl_remote_memory_free(hl_remote_memory *memory)
{
    free(memory);
}

static struct iovec range_at(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size}; /* NOLINT(performance-no-int-to-ptr) */
}

bool hl_remote_read(uint32_t tid, uint64_t address, void *out, size_t size)
{
    struct iovec range = range_at(address, size);
    errno = EFAULT;
    return process_vm_readv((pid_t)tid, &(struct iovec){out, size}, 1, &range, 1, 0) ==
           (ssize_t)size;
}

static slot *slot_for(hl_remote_memory *memory, uint64_t address)
{
    size_t i = address * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    while (memory->slots[i].round == memory->round && memory->slots[i].address != address)
        i = (i + 1) % HL_COUNT(memory->slots);
    return &memory->slots[i];
}

static void forget(hl_remote_memory *memory)
{
    memory->round++;
    memory->count = 0;
}

static const char *block_at(hl_remote_memory *memory, uint64_t address)
{
    slot *found = slot_for(memory, address);
    if (found->round != memory->round) {
        if (memory->count == MOST_BLOCKS) {
            forget(memory);
            found = slot_for(memory, address);
        }
        if (!hl_remote_read(memory->tid, address, memory->bytes[memory->count], BLOCK_BYTES))
            return NULL;
        *found = (slot){address, memory->round, memory->count++};
    }
    if (!found->is_listed && memory->listed->len < MOST_BLOCKS)
        HL_PUSH(*memory->listed, address);
    found->is_listed = true;
    return memory->bytes[found->index];
}

static bool read_blocks(void *context, uint64_t address, void *out, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t skip = (address + done) % BLOCK_BYTES;
        const char *block = block_at(context, address + done - skip);
        if (!block)
            return false;
        part = HL_MIN(size - done, BLOCK_BYTES - skip);
        memcpy((char *)out + done, block + skip, part);
    }
    return true;
}

static int by_address(const void *a, const void *b)
{
    return HL_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The kernel's cost is mostly for each range, so neighbours are joined. It stops at the first block
 * that has gone, and the rest are then read as they are needed. */
static void fetch(hl_remote_memory *memory, hl_remote_blocks *blocks)
{
    qsort(blocks->at, blocks->len, sizeof *blocks->at, by_address);
    size_t ranges = 0;
    for (size_t i = 0; i < blocks->len; i++) {
        if (i && blocks->at[i] == blocks->at[i - 1] + BLOCK_BYTES)
            memory->ranges[ranges - 1].iov_len += BLOCK_BYTES;
        else
            memory->ranges[ranges++] = range_at(blocks->at[i], BLOCK_BYTES);
    }
    struct iovec all = {memory->bytes, blocks->len * BLOCK_BYTES};
    ssize_t size = process_vm_readv((pid_t)memory->tid, &all, 1, memory->ranges, ranges, 0);
    for (; memory->count < size / BLOCK_BYTES; memory->count++) {
        uint64_t address = blocks->at[memory->count];
        *slot_for(memory, address) = (slot){address, memory->round, memory->count};
    }
}

hl_python_memory hl_remote_memory_begin(hl_remote_memory *memory, uint32_t tid,
                                        hl_remote_blocks *blocks)
{
    forget(memory);
    memory->tid = tid;
    memory->listed = blocks;
    if (blocks->len)
        fetch(memory, blocks);
    blocks->len = 0;
    return (hl_python_memory){read_blocks, memory};
}
