#include "read/stacks/perf/header.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    BUILD_IDS = 2,
    HOST_NAME = 3,
    RELEASE = 4,
    ARCHITECTURE = 6,
    EVENT_NAMES = 12,
    IS_FOLDER = 24
};
enum { WORD = 8, SECTION_SIZE = 16, HEADER_SIZE = 104, FEATURE_BITS = 64, OLDEST_ATTRIBUTES = 64 };

typedef struct {
    uint64_t offset, size;
} section;

typedef struct {
    int fd;
    uint64_t size;
} perf_file;

static hl_str take_text(hl_cursor *in)
{
    return hl_until_nul(hl_cursor_items(in, hl_cursor_u32(in), 1));
}

static void add_ids(hl_perf_events *events, hl_str ids)
{
    for (size_t at = 0; at + WORD <= ids.len; at += WORD)
        hl_perf_events_add_id(events, events->list.len - 1, hl_load_le64(ids.ptr + at));
}

static void name_event(hl_perf_events *events, size_t index, hl_str name)
{
    if (index < events->list.len && name.len)
        events->list.at[index].name = hl_str_copy(&events->names, name);
}

static void read_event_names(hl_perf_events *events, hl_cursor *in)
{
    uint32_t count = hl_cursor_u32(in);
    uint32_t attributes_size = hl_cursor_u32(in);
    for (uint32_t i = 0; i < count && !in->overrun; i++) {
        hl_cursor_items(in, attributes_size, 1);
        uint32_t id_count = hl_cursor_u32(in);
        name_event(events, i, take_text(in));
        hl_cursor_items(in, id_count, WORD);
    }
}

static void read_build_id(hl_perf_code *code, hl_cursor *in)
{
    enum { ID_FIELD = 24, LONGEST_ID = 20, FIXED_PART = HL_PERF_HEADER_SIZE + 4 + ID_FIELD };
    hl_str head = hl_cursor_items(in, 1, FIXED_PART);
    if (in->overrun)
        return;
    hl_perf_record_header header = hl_perf_header_at(head.ptr);
    hl_str path = hl_until_nul(hl_cursor_items(in, (uint64_t)header.size - FIXED_PART, 1));
    hl_str id = {head.ptr + FIXED_PART - ID_FIELD, LONGEST_ID};
    if (header.misc & HL_PERF_HAS_BUILD_ID_SIZE)
        id.len = HL_MIN((unsigned char)id.ptr[LONGEST_ID], LONGEST_ID);
    unsigned mode = header.misc & HL_PERF_MODE_MASK;
    if (path.len && (mode == HL_PERF_IN_KERNEL || mode == HL_PERF_IN_USER))
        hl_perf_code_list_build_id(code, path, id);
}

static hl_cpu cpu_named(hl_str name)
{
    if (hl_str_eq(name, HL_S("x86_64")))
        return HL_CPU_X86_64;
    return hl_str_is_in(name, "aarch64 arm64") ? HL_CPU_ARM64 : HL_CPU_OTHER;
}

static void read_feature(hl_perf_replay *replay, uint64_t feature, hl_cursor *in)
{
    hl_perf_code *code = &replay->code;
    if (feature == BUILD_IDS) {
        while (in->rest.len)
            read_build_id(code, in);
    } else if (feature == HOST_NAME) {
        struct utsname here;
        code->is_from_elsewhere =
            uname(&here) == 0 && !hl_str_eq(take_text(in), hl_str_of(here.nodename));
    } else if (feature == RELEASE) {
        hl_str release = take_text(in);
        snprintf(code->kernel.release, sizeof code->kernel.release, "%.*s", HL_STR_ARG(release));
    } else if (feature == ARCHITECTURE) {
        code->origin.cpu = cpu_named(take_text(in));
    } else if (feature == EVENT_NAMES) {
        read_event_names(&replay->events, in);
    }
}

static void read_attributes_record(hl_perf_events *events, hl_cursor *in)
{
    hl_cursor start = *in;
    uint64_t size = hl_cursor_u64(&start) >> 32;
    hl_str attributes = hl_cursor_items(in, HL_MAX(size, OLDEST_ATTRIBUTES), 1);
    if (in->overrun)
        return;
    hl_perf_events_add(events, attributes);
    add_ids(events, in->rest);
}

static void read_event_update(hl_perf_events *events, hl_cursor *in)
{
    enum { NEW_NAME = 2 };
    uint64_t kind = hl_cursor_u64(in);
    const hl_perf_counter *counter = hl_perf_events_counter(events, hl_cursor_u64(in));
    if (counter && kind == NEW_NAME)
        name_event(events, counter->event, hl_until_nul(in->rest));
}

bool hl_perf_read_header_record(hl_perf_replay *replay, hl_str record)
{
    uint32_t type = hl_perf_header_at(record.ptr).type;
    hl_cursor in = {hl_str_from(record, type == HL_PERF_BUILD_ID ? 0 : HL_PERF_HEADER_SIZE)};
    if (type == HL_PERF_ATTRIBUTES)
        read_attributes_record(&replay->events, &in);
    else if (type == HL_PERF_BUILD_ID)
        read_build_id(&replay->code, &in);
    else if (type == HL_PERF_EVENT_UPDATE)
        read_event_update(&replay->events, &in);
    else if (type == HL_PERF_FEATURE)
        read_feature(replay, hl_cursor_u64(&in), &in);
    return !in.overrun;
}

static section take_section(hl_cursor *in)
{
    uint64_t offset = hl_cursor_u64(in);
    return (section){offset, hl_cursor_u64(in)};
}

static bool lies_within(const perf_file *file, section part)
{
    return part.offset <= file->size && part.size <= file->size - part.offset;
}

/* The cursor has overrun if the section is not all there. */
static hl_cursor load(const perf_file *file, section part, hl_buf *room)
{
    room->len = 0;
    if (!lies_within(file, part) || part.size > HL_RECORD_LIMIT ||
        pread(file->fd, hl_buf_reserve(room, part.size), part.size, (off_t)part.offset) !=
            (ssize_t)part.size)
        return (hl_cursor){.overrun = true};
    return (hl_cursor){{room->ptr, part.size}};
}

static bool read_events(hl_perf_events *events, const perf_file *file, section list,
                        uint64_t entry_size)
{
    if (entry_size < OLDEST_ATTRIBUTES + SECTION_SIZE)
        return false;
    HL_AUTO(hl_buf) entries = {0};
    HL_AUTO(hl_buf) ids = {0};
    hl_cursor in = load(file, list, &entries);
    uint64_t room_for_ids = file->size; /* Sections that overlap could take any time to read. */
    while (in.rest.len) {
        hl_perf_events_add(events, hl_cursor_items(&in, entry_size - SECTION_SIZE, 1));
        section part = take_section(&in);
        hl_cursor own = load(file, part, &ids);
        if (own.overrun || __builtin_sub_overflow(room_for_ids, part.size, &room_for_ids))
            in = (hl_cursor){.overrun = true};
        add_ids(events, own.rest);
    }
    return !in.overrun && events->list.len;
}

/* After the records comes a section for each bit that is set. */
static bool read_features(hl_perf_replay *replay, const perf_file *file, uint64_t bits, uint64_t at)
{
    const uint64_t wanted =
        1 << BUILD_IDS | 1 << HOST_NAME | 1 << RELEASE | 1 << ARCHITECTURE | 1 << EVENT_NAMES;
    HL_AUTO(hl_buf) room = {0};
    bool ok = true;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(bits >> feature & 1))
            continue;
        hl_cursor in = load(file, (section){at, SECTION_SIZE}, &room);
        section part = take_section(&in);
        at += SECTION_SIZE;
        if (!in.overrun && (wanted >> feature & 1)) {
            in = load(file, part, &room);
            read_feature(replay, feature, &in);
        }
        ok &= !in.overrun;
    }
    return ok;
}

bool hl_perf_read_header(hl_perf_replay *replay, int fd, uint64_t file_size,
                         hl_perf_data_section *out, hl_error *err)
{
    perf_file file = {fd, file_size};
    hl_buf room = {0};
    hl_cursor in = load(&file, (section){0, HEADER_SIZE}, &room);
    hl_cursor_items(&in, 2, WORD); /* The magic number and the header's size. */
    uint64_t entry_size = hl_cursor_u64(&in);
    section events = take_section(&in);
    section data = take_section(&in);
    take_section(&in);
    uint64_t features = hl_cursor_u64(&in);
    hl_buf_free(&room);
    if (in.overrun || data.offset > file_size ||
        !read_events(&replay->events, &file, events, entry_size))
        return hl_fail(err, HL_ERR_INPUT,
                       "its header is cut off or damaged, so its records cannot be read; copy or "
                       "record it again");
    if (features >> IS_FOLDER & 1)
        return hl_fail(err, HL_ERR_INPUT,
                       "it is part of a folder that `perf record --threads` wrote; use `perf "
                       "script -i FOLDER | hotlap show`");

    *out = (hl_perf_data_section){data.offset, data.size};
    if (data.size == 0 || !lies_within(&file, data))
        *out = (hl_perf_data_section){data.offset, file_size - data.offset, true};
    else if (!read_features(replay, &file, features, data.offset + data.size))
        hl_notify(replay->code.origin.request->observer, HL_NOTICE_DAMAGE,
                  "%s: the part after its samples is cut off or damaged, so build ids and events' "
                  "names may be missing",
                  replay->code.origin.name);
    return true;
}
