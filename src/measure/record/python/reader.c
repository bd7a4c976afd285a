#include "measure/record/python/reader.h"

#include "base/base.h"
#include "base/hash.h"
#include "base/map.h"
#include "io/proc.h"
#include "measure/record/python/memory.h"
#include "symbol/python/threads.h"

enum { MOST_PLACES = 1 << 15 };

typedef struct {
    uint32_t serial, tid;
    uint32_t inner_tid; /* That it believes it has, in a container. */
    hl_python_thread found;
    hl_remote_blocks blocks;
} thread;

struct hl_python_reader {
    hl_remote_memory *memory;
    thread threads[256]; /* By id. */
    uint32_t serial;     /* Of the process that is being read. */
    hl_arena texts;
    HL_VEC(hl_str) places;
    hl_map place_ids;
    char stack[128 << 10];
};

hl_python_reader *hl_python_reader_new(void)
{
    hl_python_reader *reader = HL_NEW(hl_python_reader, 1);
    reader->memory = hl_remote_memory_new();
    return reader;
}

static void forget_places(hl_python_reader *reader)
{
    hl_arena_free(&reader->texts);
    hl_map_free(&reader->place_ids);
    reader->places.len = 0;
}

void hl_python_reader_free(hl_python_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < HL_COUNT(reader->threads); i++)
        free(reader->threads[i].blocks.at);
    forget_places(reader);
    free(reader->places.at);
    hl_remote_memory_free(reader->memory);
    free(reader);
}

static hl_str recall_place(void *context, hl_str key)
{
    const hl_python_reader *reader = context;
    hl_digest digest = hl_digest_of(key);
    uint32_t id = hl_map_get(&reader->place_ids, digest.low, digest.high + reader->serial);
    return id == HL_NONE ? (hl_str){0} : reader->places.at[id];
}

static void keep_place(void *context, hl_str key, hl_str place)
{
    hl_python_reader *reader = context;
    if (reader->places.len == MOST_PLACES)
        forget_places(reader);
    hl_digest digest = hl_digest_of(key);
    hl_map_intern(&reader->place_ids, digest.low, digest.high + reader->serial, reader->places.len);
    HL_PUSH(reader->places, hl_str_copy(&reader->texts, place));
}

hl_str hl_python_read_stack(hl_python_reader *reader, const hl_python_process *process,
                            uint32_t tid)
{
    thread *known = &reader->threads[tid % HL_COUNT(reader->threads)];
    if (known->serial != process->serial || known->tid != tid) {
        uint32_t inner_tid = hl_proc_status_id(tid, "NSpid:");
        known->blocks.len = 0;
        *known =
            (thread){process->serial, tid, inner_tid ? inner_tid : tid, .blocks = known->blocks};
    }
    reader->serial = process->serial;
    hl_python_memory memory = hl_remote_memory_begin(reader->memory, tid, &known->blocks);
    hl_python_find_thread(&process->python, &memory, known->inner_tid, &known->found);
    hl_python_memo memo = {recall_place, keep_place, reader};
    return (hl_str){reader->stack, hl_python_stack(&process->python, &memory, known->found.state,
                                                   &memo, reader->stack, sizeof reader->stack)};
}
