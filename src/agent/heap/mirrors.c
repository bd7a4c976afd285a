/* Sends only the lines of a stack that have changed. A whole copy costs more than the rest of a
 * sample, and on its way through the channel it pushes the program's data out of the caches. */
#include "agent/heap/heap.h"

typedef uint64_t quarter __attribute__((vector_size(HL_HEAP_LINE / 4)));

typedef struct {
    quarter parts[4];
} line;

enum { LINES = HL_HEAP_MIRROR_BYTES / HL_HEAP_LINE };

typedef struct {
    _Alignas(64) bool is_taken;
    uint32_t pid;       /* A child inherits the mirror, but hotlap has none for it yet. */
    uint64_t used_ns;   /* hotlap applies the patches in order of time. */
    uint64_t low, high; /* The addresses that it holds. */
    _Alignas(HL_HEAP_LINE) line lines[LINES];
} mirror;

static mirror mirrors[HL_HEAP_MIRRORS];

static bool are_equal(const line *a, const line *b)
{
    quarter bits = (a->parts[0] ^ b->parts[0]) | (a->parts[1] ^ b->parts[1]) |
                   (a->parts[2] ^ b->parts[2]) | (a->parts[3] ^ b->parts[3]);
    return !(bits[0] | bits[1]);
}

/* Returns the end of the patches. Whole lines lie in pages that can be read. */
static char *put_patches(mirror *known, uint64_t low, uint64_t high, char *out)
{
    hl_heap_patch *patch = NULL;
    for (uint64_t at = low; at < high; at += HL_HEAP_LINE) {
        const line *now = hl_agent_pointer(at);
        line *kept = &known->lines[at / HL_HEAP_LINE % LINES];
        if (at >= known->low && at < known->high && are_equal(now, kept)) {
            patch = NULL;
            continue;
        }
        if (!patch || kept == known->lines) {
            patch = (void *)out;
            *patch = (hl_heap_patch){at % HL_HEAP_MIRROR_BYTES};
            out += sizeof *patch;
        }
        *kept = *now; /* Once, since other threads may be writing to it. */
        __builtin_memcpy(out, kept, sizeof *kept);
        out += sizeof *kept;
        patch->size += HL_HEAP_LINE;
    }
    known->low = low;
    known->high = high;
    return out;
}

static size_t pack(void *packer, uint64_t start, size_t size, char *out, size_t room)
{
    mirror *known = packer;
    hl_heap_stack *head = (void *)out;
    size_t most = room - sizeof *head - 2 * (sizeof(hl_heap_patch) + sizeof(line));
    most = most < hl_agent->settings.stack_bytes ? most : hl_agent->settings.stack_bytes;
    most = size && size < most ? size : most;
    if (!known || !size) {
        size = hl_agent_read(head + 1, start, most) / sizeof(uint64_t) * sizeof(uint64_t);
        *head = (hl_heap_stack){start, (uint32_t)size, HL_HEAP_MIRRORS};
        return sizeof *head + size;
    }
    *head = (hl_heap_stack){start, (uint32_t)most, (uint32_t)(known - mirrors)};
    char *end = put_patches(known, start - start % HL_HEAP_LINE, start + most, out + sizeof *head);
    return (size_t)(end - out);
}

/* The mirror is held until the record is published, so that no later patch can overtake it. */
void hl_heap_send_sample(hl_agent_sample *sample)
{
    const hl_agent_trailer *stamp = sample->stamp;
    mirror *known = &mirrors[stamp->tid % HL_HEAP_MIRRORS];
    bool is_mine = !__atomic_exchange_n(&known->is_taken, true, __ATOMIC_ACQUIRE);
    sample->pack_stack = pack;
    if (is_mine && stamp->time_ns > known->used_ns) {
        if (known->pid != stamp->pid)
            known->high = 0;
        known->pid = stamp->pid;
        known->used_ns = stamp->time_ns;
        sample->packer = known;
    }
    hl_agent_send_sample(sample);
    if (is_mine)
        __atomic_store_n(&known->is_taken, false, __ATOMIC_RELEASE);
}
