/* What a file holds that is not read, and what its recorder says it lost. */
#include <inttypes.h>

#include "read/traces/perfetto/reader.h"

/* A TracePacket's fields by number, from Perfetto's trace_packet.proto and Android's extensions. */
static const struct {
    const char *name;
    uint8_t fields[16];
} kinds[PF_UNREAD_KINDS] = {
    [PF_UNREAD_OTHER] = {"data of a kind that this version of hotlap does not know"},
    [PF_UNREAD_STATES] = {"state changes"},
    [PF_UNREAD_EVENT_STACKS] = {"call stacks of events"},
    [PF_UNREAD_V8] = {"JavaScript samples that are not stored as JSON"},
    [PF_UNREAD_OPEN_FRAMES] = {"frames that do not end within the recording"},
    {"ftrace events and frames of other machines", {1, 76}},
    {"scheduling and frequency events", {95, 117, 118, 120, 129}},
    {"Chrome's events in an older form", {5}},
    {"heap profiles", {37, 56, 68, 73, 74, 75}},
    {"GPU render stages", {53, 62, 63, 65}},
    {"GPU counters", {52, 71}},
    {"Android's graphics buffer events", {57}},
    {"system counters", {7, 9, 38, 40, 77, 91, 115, 116, 119}},
    {"log messages", {39, 104, 132}},
    {"other system data", {49, 84, 88, 92, 93, 94, 96, 110, 112, 114, 121}},
};

/* These describe the recording, or name things for other packets. */
static const uint8_t descriptions[] = {
    2,   4,   33,  34,  36,  45,  46,  47,  48,  51,  61,  64,  67,  69,
    70,  72,  78,  82,  83,  86,  89,  90,  97,  99,  100, 101, 102, 103,
    105, 109, 111, 113, 122, 123, 124, 125, 126, 127, 128, 130, 131, 134,
};

static bool is_listed(uint32_t number, const uint8_t *list, size_t count)
{
    return number <= UINT8_MAX && memchr(list, (int)number, count);
}

/* Chrome puts its metadata into the same bundle as it once did its events. */
static bool bundles_events(hl_str bundle)
{
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(bundle); hl_proto_next(&proto, &field);)
        if (field.tag != HL_PF_BUNDLE_METADATA)
            return true;
    return false;
}

/* The service's counts run from the start of the recording, so the last ones hold all. */
static void read_statistics(pf_unread *unread, hl_str message)
{
    enum { FLUSH_FAILED = 2 };
    unread->stated = (hl_buffer_losses){0};
    unread->flush_failed = hl_proto_last(message, HL_PF_STATS_FINAL_FLUSH).value == FLUSH_FAILED;
    hl_proto_field buffer;
    for (hl_proto proto = hl_proto_over(message);
         hl_proto_find(&proto, HL_PF_STATS_BUFFER, &buffer);) {
        unread->stated.discarded += hl_proto_last(buffer.bytes, HL_PF_BUFFER_DISCARDED).value;
        unread->stated.overwritten += hl_proto_last(buffer.bytes, HL_PF_BUFFER_OVERWRITTEN).value;
        unread->stated.gaps += hl_proto_last(buffer.bytes, HL_PF_BUFFER_WRITER_LOSS).value;
    }
}

void pf_note_other_field(pf_unread *unread, const hl_proto_field *field)
{
    uint32_t number = field->tag >> 3;
    if (field->tag == HL_PF_PACKET_STATS) {
        read_statistics(unread, field->bytes);
        return;
    }
    if (is_listed(number, descriptions, sizeof descriptions) ||
        (field->tag == HL_PF_PACKET_CHROME_EVENTS && !bundles_events(field->bytes)))
        return;
    size_t kind = PF_UNREAD_KINDS - 1;
    while (kind > PF_UNREAD_OTHER && !is_listed(number, kinds[kind].fields, sizeof kinds->fields))
        kind--;
    unread->packets[kind]++;
}

bool pf_list_unread(const pf_unread *unread, hl_buf *out)
{
    size_t start = out->len;
    for (size_t i = PF_UNREAD_KINDS; i-- > 0;)
        if (unread->packets[i])
            hl_buf_printf(out, "%s%" PRIu64 " packet%s of %s", out->len > start ? ", " : "",
                          unread->packets[i], unread->packets[i] == 1 ? "" : "s", kinds[i].name);
    return out->len > start;
}

void pf_report_unread(const pf_unread *unread, const char *file, const hl_observer *observer)
{
    hl_buffer_losses losses = unread->stated;
    losses.gaps = HL_MAX(losses.gaps, unread->gaps);
    hl_report_buffer_losses(&losses, file, observer);
    if (unread->flush_failed)
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: the last events may be missing: a program did not hand them over in time",
                  file);
    hl_buf list = {0};
    if (pf_list_unread(unread, &list))
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: left out %s", file, hl_buf_cstr(&list));
    hl_buf_free(&list);
}
