#include "symbol/python/stack.h"

#include "base/word.h"

enum { DEEPEST = 8192, LONGEST_NAME = 256, LONGEST_FILE = 1024, RECENT_BITS = 5 };
enum { CO_NEWLOCALS = 2, WORD = 8 };

typedef enum { ADDED, NO_ROOM, TORN } outcome;

typedef struct {
    const hl_python *python;
    const hl_python_memory *memory;
    const hl_python_memo *memo;
    char *out;
    size_t used, room;
    uint16_t places;
    /* Recursion repeats a few places, which are written once. */
    uint64_t recent_keys[1 << RECENT_BITS];
    uint16_t recent_places[1 << RECENT_BITS];
} walker;

/* `size` bytes after the item are the caller's to fill, before or after. */
static outcome add_item(walker *walk, hl_python_item item, size_t size)
{
    size_t whole = sizeof item + hl_python_padded(size);
    if (whole > walk->room - walk->used)
        return NO_ROOM;
    memcpy(walk->out + walk->used, &item, sizeof item);
    walk->used += whole;
    return ADDED;
}

static outcome add_entry(walker *walk, uint64_t address)
{
    uint16_t size = address ? WORD : 0;
    outcome result = add_item(walk, (hl_python_item){HL_PYTHON_ENTRY, size}, size);
    if (result == ADDED && address)
        hl_store_le64(walk->out + walk->used - WORD, address);
    return result;
}

/* Returns the size, or 0. */
static size_t describe(const walker *walk, const hl_python_code *code, int64_t offset, char *out)
{
    hl_python_place place = {.first_line = (uint32_t)code->first_line};
    char *name = out + sizeof place;
    size_t name_size;
    size_t file_size;
    if (!hl_python_code_line(walk->python, walk->memory, code, offset, &place.line) ||
        !hl_python_text(walk->python, walk->memory, code->name, name, LONGEST_NAME, &name_size) ||
        !hl_python_text(walk->python, walk->memory, code->file, name + name_size, LONGEST_FILE,
                        &file_size))
        return 0;
    place.name_size = (uint32_t)name_size;
    memcpy(out, &place, sizeof place);
    return sizeof place + name_size + file_size;
}

/* A module's code is freed once it has run, and the next module's may take all the same addresses.
 * So its file's name is part of the key. `out` holds that for a moment. */
static size_t recall_or_describe(const walker *walk, const hl_python_code *code, int64_t offset,
                                 char *out)
{
    struct {
        hl_python_code code;
        int64_t offset;
        uint64_t file_hash;
    } key = {*code, offset};
    _Static_assert(sizeof key == HL_PYTHON_KEY_SIZE, "a memo has room for just that");
    size_t size = 0;
    if (!(code->flags & CO_NEWLOCALS) &&
        !hl_python_text(walk->python, walk->memory, code->file, out, LONGEST_FILE, &size))
        return 0;
    for (size_t i = 0; i < size; i++)
        key.file_hash = key.file_hash * 131 + (uint8_t)out[i];
    hl_str bytes = {(const char *)&key, sizeof key};
    hl_str known = walk->memo->recall(walk->memo->context, bytes);
    if (known.len) {
        memcpy(out, known.ptr, known.len);
        return known.len;
    }
    size = describe(walk, code, offset, out);
    if (size)
        walk->memo->keep(walk->memo->context, bytes, (hl_str){out, size});
    return size;
}

static outcome add_place(walker *walk, const hl_python_code *code, int64_t offset)
{
    const size_t most =
        sizeof(hl_python_item) + sizeof(hl_python_place) + LONGEST_NAME + LONGEST_FILE;
    if (most > walk->room - walk->used)
        return NO_ROOM;
    char *out = walk->out + walk->used + sizeof(hl_python_item);
    size_t size = walk->memo ? recall_or_describe(walk, code, offset, out)
                             : describe(walk, code, offset, out);
    return size ? add_item(walk, (hl_python_item){HL_PYTHON_PLACE, (uint16_t)size}, size) : TORN;
}

/* In bytes from the code's first instruction; negative before the frame has begun. */
static int64_t offset_in_code(const hl_python_layout *layout, const char *frame, uint64_t code)
{
    uint64_t field = hl_load_le64(frame + layout->instruction);
    if (layout->bytecode)
        return (int64_t)(field - code - layout->bytecode);
    return (int64_t)(int32_t)field * (layout->minor == 9 ? 1 : 2);
}

static outcome add_frame(walker *walk, const char *frame)
{
    const hl_python_layout *layout = walk->python->layout;
    uint64_t address = hl_load_le64(frame + layout->code) & ~(uint64_t)3; /* 3.14 tags it. */
    int64_t offset = offset_in_code(layout, frame, address);
    uint64_t key = (uint64_t)offset <= UINT16_MAX ? address << 16 | (uint64_t)offset : 0;
    size_t slot = key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS);
    if (key && walk->recent_keys[slot] == key)
        return add_item(walk, (hl_python_item){HL_PYTHON_AGAIN, walk->recent_places[slot]}, 0);

    hl_python_code code;
    if (!hl_python_code_read(walk->python, walk->memory, address, &code))
        return TORN;
    if (layout->bytecode && (offset < -2 || offset / 2 >= (int64_t)code.length))
        return TORN;
    /* Tracebacks leave these out too: calls that are being set up, and the interpreter's shims. */
    if (layout->owner && frame[layout->owner] != HL_PYTHON_OWNED_BY_GENERATOR &&
        offset < 2 * code.first_traceable)
        return ADDED;
    walk->recent_keys[slot] = key;
    walk->recent_places[slot] = walk->places++;
    return add_place(walk, &code, offset);
}

/* `c_frame` is 0, or an address in the native frame of the innermost call of the loop. */
static bool find_innermost(const hl_python *python, const hl_python_memory *memory, uint64_t thread,
                           uint64_t *frame, uint64_t *c_frame)
{
    const hl_python_layout *layout = python->layout;
    *c_frame = 0;
    if (layout->c_frame && !hl_python_word(memory, thread + layout->c_frame, c_frame))
        return false;
    uint64_t holder = layout->c_frame && layout->minor >= 11 ? *c_frame : thread;
    return hl_python_word(memory, holder + layout->current_frame, frame);
}

bool hl_python_has_frames(const hl_python *python, const hl_python_memory *memory, uint64_t thread)
{
    uint64_t frame;
    uint64_t c_frame;
    return find_innermost(python, memory, thread, &frame, &c_frame) && frame;
}

/* Up to 3.10 each frame has a call of the loop to itself. In 3.11 a flag marks the first frame of
 * each call, and later versions put a frame of their own before it, on the native stack. */
static outcome add_frames(walker *walk, uint64_t thread)
{
    const hl_python_layout *layout = walk->python->layout;
    uint64_t address;
    uint64_t c_frame;
    if (!find_innermost(walk->python, walk->memory, thread, &address, &c_frame))
        return TORN;
    size_t size = HL_MAX(layout->instruction + (size_t)WORD, layout->owner + (size_t)1);
    bool is_entry = true;
    for (size_t depth = 0; address; depth++) {
        char frame[128];
        if (depth == DEEPEST)
            return NO_ROOM;
        if (!walk->memory->read(walk->memory->context, address, frame, size))
            return TORN;
        bool is_shim = layout->minor >= 12 && frame[layout->owner] >= HL_PYTHON_OWNED_BY_C;
        is_entry =
            is_shim || layout->minor < 11 || (layout->minor == 11 && frame[HL_PYTHON_IS_ENTRY]);
        outcome result = is_shim ? ADDED : add_frame(walk, frame);
        if (result == ADDED && is_entry) {
            result = add_entry(walk, is_shim ? address : c_frame);
            c_frame = 0;
        }
        if (result != ADDED)
            return result;
        address = hl_load_le64(frame + layout->caller);
    }
    return is_entry ? ADDED : TORN;
}

size_t hl_python_stack(const hl_python *python, const hl_python_memory *memory, uint64_t thread,
                       const hl_python_memo *memo, char *out, size_t room)
{
    hl_python_head head = {(uint8_t)python->support, python->minor};
    if (room < sizeof head)
        return 0;
    walker walk = {python, memory, memo, out, sizeof head, room & ~(size_t)(WORD - 1)};
    outcome result = python->layout && thread ? add_frames(&walk, thread) : ADDED;
    if (result == TORN) {
        head.flags = HL_PYTHON_IS_TORN;
        walk.used = sizeof head;
    } else if (result == NO_ROOM) {
        head.flags = HL_PYTHON_IS_CUT;
    }
    head.size = (uint32_t)(walk.used - sizeof head);
    memcpy(out, &head, sizeof head);
    return (walk.used + WORD - 1) & ~(size_t)(WORD - 1);
}
