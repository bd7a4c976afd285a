#include "measure/protocol.h"

#include <math.h>

#include "base/number.h"

enum { LONGEST_LINE = 4096 };

hl_protocol hl_protocol_begin(void)
{
    return (hl_protocol){.first_s = NAN, .operations = NAN};
}

static void hear_count(hl_protocol *self, hl_str text)
{
    double count;
    self->is_news = hl_parse_real(hl_str_trim(text), &count) && isfinite(count) &&
                    count >= fmax(self->operations, 0);
    if (self->is_news)
        self->operations = count;
    else if (!self->fault.kind)
        hl_error_set(&self->fault, HL_ERR_CHILD,
                     "it reported 'ops%.*s', which is no plain count of all operations so far",
                     HL_STR_ARG(text));
}

static void hear_line(hl_protocol *self, hl_str line, double time_s)
{
    bool is_cut = line.len > LONGEST_LINE;
    if (!hl_str_take(&line, HL_S("hotlap:")))
        return;
    line = hl_str_trim(line);
    if (is_cut) {
        if (!self->fault.kind)
            hl_error_set(&self->fault, HL_ERR_CHILD,
                         "it reported a line of more than %d bytes; for a check, print a checksum",
                         LONGEST_LINE);
    } else if (hl_str_eq(line, HL_S("first")) && isnan(self->first_s)) {
        self->first_s = time_s;
    } else if (hl_str_take(&line, HL_S("check ")) || hl_str_take(&line, HL_S("check\t"))) {
        hl_buf_set(&self->check, hl_str_trim(line));
    } else if (hl_str_take(&line, HL_S("ops"))) {
        hear_count(self, line);
    }
}

void hl_protocol_hear(hl_protocol *protocol, hl_str bytes, double time_s)
{
    hl_buf *line = &protocol->line;
    for (bytes = bytes.len ? bytes : HL_S("\n"); bytes.len;) {
        size_t end = hl_str_find_byte(bytes, '\n');
        size_t room = LONGEST_LINE + 1 - line->len;
        hl_buf_add(line, hl_str_slice(bytes, 0, HL_MIN(HL_MIN(end, bytes.len), room)));
        if (end == HL_NOWHERE)
            break;
        hear_line(protocol, hl_buf_str(line), time_s);
        line->len = 0;
        bytes = hl_str_from(bytes, end + 1);
    }
}

void hl_protocol_free(hl_protocol *protocol)
{
    hl_buf_free(&protocol->check);
    hl_buf_free(&protocol->line);
}
