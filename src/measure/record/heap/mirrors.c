#include "measure/record/heap/mirrors.h"

#include "base/mem.h"

hl_str hl_heap_mirrors_apply(hl_heap_mirrors *mirrors, hl_str packed)
{
    const size_t length = HL_HEAP_MIRROR_BYTES;
    hl_heap_stack head;
    if (packed.len < sizeof head)
        return (hl_str){0};
    memcpy(&head, packed.ptr, sizeof head);
    packed = hl_str_from(packed, sizeof head);
    if (head.mirror >= HL_HEAP_MIRRORS)
        return packed;
    /* The second half is for a stack that runs past the end of the first. */
    if (!mirrors->bytes[head.mirror])
        mirrors->bytes[head.mirror] = HL_NEW(char, 2 * length);
    char *bytes = mirrors->bytes[head.mirror];
    for (hl_heap_patch patch; packed.len >= sizeof patch;
         packed = hl_str_from(packed, sizeof patch + patch.size)) {
        memcpy(&patch, packed.ptr, sizeof patch);
        if (patch.size > packed.len - sizeof patch || (size_t)patch.offset + patch.size > length)
            return (hl_str){0};
        memcpy(bytes + patch.offset, packed.ptr + sizeof patch, patch.size);
    }
    size_t offset = head.start % length;
    size_t size = HL_MIN(head.size, length);
    if (offset + size > length)
        memcpy(bytes + length, bytes, offset + size - length);
    return (hl_str){bytes + offset, size};
}

void hl_heap_mirrors_free(hl_heap_mirrors *mirrors)
{
    for (size_t i = 0; i < HL_HEAP_MIRRORS; i++)
        free(mirrors->bytes[i]);
    *mirrors = (hl_heap_mirrors){0};
}
