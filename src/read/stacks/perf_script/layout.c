#include "read/stacks/perf_script/layout.h"

#include "read/format.h"

enum { SHAPES = HL_PERF_NO_FRAMES + 1, ENOUGH_RECORDS = 200, COMM_COLUMNS = 16 };

typedef struct {
    size_t records, with_ids, with_padded_ids, with_time, with_event;
    size_t frames, with_module, with_hex_letter;
    size_t sure_lines; /* Headers and frames in a form that is perf's alone. */
    int64_t start_ns;
} tally;

static void count_header(tally *votes, const hl_perf_header *header)
{
    votes->records++;
    votes->with_ids += (header->fields & HL_PERF_IDS) != 0;
    votes->with_padded_ids += header->has_padded_ids;
    votes->with_event += (header->fields & HL_PERF_EVENT) != 0;
    if ((header->fields & HL_PERF_TIME) && votes->with_time++ == 0)
        votes->start_ns = header->time_ns;
}

static void count_frame(tally *votes, const hl_perf_frame *frame)
{
    votes->frames += !frame->inlined;
    uint64_t decimal;
    votes->with_hex_letter += !hl_parse_u64(frame->address, &decimal);
    /* A JIT's name can end in "(file.js:3)", but a module is a path or stands in brackets. */
    votes->with_module += frame->module.len && (strchr("/[.", frame->module.ptr[0]) ||
                                                hl_str_find_byte(frame->module, ':') == HL_NOWHERE);
}

/* perf prints a module as a path or in brackets. Where it prints none, the evidence is an offset,
 * or an address in lower case that blanks pad to its column: other tools pad with zeros. */
static bool is_sure_frame(hl_str text, const hl_perf_frame *frame)
{
    enum { ADDRESS_COLUMNS = 16, FEWEST_DIGITS = 3 };
    if (frame->inlined || (frame->module.len && strchr("/[", frame->module.ptr[0])) ||
        hl_str_contains(text, HL_S("+0x")))
        return true;
    hl_str address = frame->address;
    size_t end = (size_t)(address.ptr + address.len - text.ptr);
    bool is_named = frame->symbol.ptr == address.ptr + address.len + 1 && frame->symbol.len &&
                    !hl_is_digit(frame->symbol.ptr[0]);
    for (size_t i = 0; i < address.len; i++)
        if (address.ptr[i] >= 'A' && address.ptr[i] <= 'F')
            return false;
    return end > ADDRESS_COLUMNS && address.len >= FEWEST_DIGITS && address.ptr[0] != '0' &&
           (is_named || frame->symbol.len + frame->module.len == 0);
}

static bool is_complete(const hl_perf_header *header)
{
    return header->fields == HL_PERF_ALL_FIELDS;
}

/* Whether a line is a frame of a call chain. One whose tab was lost must have its module. */
static bool is_chain_frame(hl_str line, const hl_perf_header *as_header, hl_perf_frame *frame)
{
    if (!hl_perf_parse_frame(line, true, frame))
        return false;
    if (line.ptr[0] == '\t')
        return true;
    return frame->module.len && !(as_header->fields & HL_PERF_TIME);
}

/* Whether a header with a time is perf's, though no frame comes with it. The kernel's own trace has
 * the same fields, but no periods, and names its tracepoints without their "subsystem:". */
static bool is_sure_header(const hl_perf_header *header)
{
    if (header->event.len == 0)
        return hl_str_trim(header->tail).len == 0 && (header->has_padded_ids || header->has_period);
    return header->has_period || header->has_padded_ids || hl_str_trim(header->tail).len == 0 ||
           hl_str_contains(header->event, HL_S(":"));
}

/* Whether a line that no frame follows is a sample all the same, and of which shape. */
static void count_lone_line(tally votes[SHAPES], hl_str line, const hl_perf_header *header,
                            bool before_blank)
{
    hl_perf_frame frame;
    bool timed = (header->fields & HL_PERF_TIME) && header->fields != HL_PERF_TIME;
    line = hl_str_slice(line, 0, line.len - hl_str_ends(line, HL_S("\r")));
    bool padded = hl_str_starts(line, HL_S(" ")) && hl_str_ends(line, HL_S(" ")) &&
                  line.len > COMM_COLUMNS && line.ptr[COMM_COLUMNS] == ' ' &&
                  line.ptr[COMM_COLUMNS - 1] != ' ';
    hl_str frame_text = hl_perf_frame_in_tail(header->tail);
    if (hl_perf_parse_frame(frame_text, true, &frame)) {
        count_header(&votes[HL_PERF_ONE_LINE], header);
        count_frame(&votes[HL_PERF_ONE_LINE], &frame);
        bool is_table_row = hl_str_find_byte(hl_str_trim_end(line), '\t') != HL_NOWHERE;
        votes[HL_PERF_ONE_LINE].sure_lines += (timed && is_sure_header(header)) ||
                                              (!is_table_row && is_sure_frame(frame_text, &frame));
    } else if (timed || padded) {
        tally *own = &votes[before_blank ? HL_PERF_CHAINS : HL_PERF_NO_FRAMES];
        count_header(own, header);
        own->sure_lines += timed ? is_sure_header(header) : header->fields || header->has_period;
    }
}

typedef struct {
    tally votes[SHAPES];
    size_t lines;   /* That are neither blank nor comments. */
    hl_str waiting; /* A line that is a header if a frame follows. */
    hl_perf_header header;
    bool in_chain;
} survey;

static void survey_frame(survey *seen, hl_str line, const hl_perf_frame *frame)
{
    size_t sure = is_sure_frame(line, frame);
    seen->votes[HL_PERF_CHAINS].sure_lines += sure + (sure && seen->waiting.len && !seen->in_chain);
    seen->votes[HL_PERF_BARE_CHAINS].sure_lines += sure;
    if (seen->waiting.len && !seen->in_chain)
        count_header(&seen->votes[HL_PERF_CHAINS], &seen->header);
    else if (!seen->in_chain && !seen->votes[HL_PERF_CHAINS].with_time) /* Else it is astray. */
        seen->votes[HL_PERF_BARE_CHAINS].records++;
    count_frame(&seen->votes[HL_PERF_CHAINS], frame);
    count_frame(&seen->votes[HL_PERF_BARE_CHAINS], frame);
    seen->waiting.len = 0;
    seen->in_chain = true;
}

static void survey_line(survey *seen, hl_str line)
{
    hl_str text = hl_str_trim(line);
    uint64_t lost;
    if (hl_is_comment(text) || hl_perf_is_side_band(line, &lost))
        return;
    hl_perf_header header;
    hl_perf_frame frame;
    hl_perf_parse_header(line, HL_PERF_ALL_FIELDS, &header);
    seen->lines += text.len != 0;
    bool follows_header = seen->waiting.len &&
                          (seen->header.fields & (HL_PERF_TIME | HL_PERF_EVENT)) &&
                          !hl_perf_frame_in_tail(seen->header.tail).len;
    if (text.len && (line.ptr[0] == '\t' || follows_header || seen->in_chain) &&
        is_chain_frame(line, &header, &frame)) {
        survey_frame(seen, line, &frame);
        return;
    }
    if (seen->in_chain && hl_str_starts(line, HL_S("  ")) && text.len && !is_complete(&header)) {
        /* A source line, which takes the "(inlined)" that explains its frame's missing module. */
        if (hl_str_ends(text, HL_S("(inlined)")) && seen->votes[HL_PERF_CHAINS].frames) {
            seen->votes[HL_PERF_CHAINS].frames--;
            seen->votes[HL_PERF_BARE_CHAINS].frames--;
        }
        return;
    }
    if (seen->waiting.len)
        count_lone_line(seen->votes, seen->waiting, &seen->header, text.len == 0);
    seen->waiting = text.len ? line : text;
    seen->header = header;
    seen->in_chain = false;
}

/* Without a time stamp, much of the text must look like samples, and a table of wide numbers must
 * not pass for addresses. */
static bool has_layout(const tally *votes, hl_perf_shape shape, size_t lines)
{
    if (votes->with_time)
        return true;
    if (shape == HL_PERF_ONE_LINE)
        return votes->records * 4 >= lines && (votes->with_hex_letter || votes->with_module);
    return votes->records && (votes->records + votes->frames) * 4 >= lines;
}

bool hl_perf_find_layout(hl_str head, hl_perf_layout *out)
{
    survey seen = {0};
    hl_perf_shape best = HL_PERF_CHAINS;
    hl_str line;
    while (seen.votes[best].records < ENOUGH_RECORDS && hl_str_split(&head, '\n', &line)) {
        survey_line(&seen, hl_without_bom(line));
        if (head.len == 0)
            survey_line(&seen, HL_S(""));
        for (hl_perf_shape shape = 0; shape < (hl_perf_shape)SHAPES; shape++)
            if (seen.votes[shape].records > seen.votes[best].records)
                best = shape;
    }
    const tally *votes = &seen.votes[best];
    *out = (hl_perf_layout){HL_PERF_CHAINS, HL_PERF_ALL_FIELDS, true, 0};
    if (!has_layout(votes, best, seen.lines))
        return false;
    out->shape = best;
    out->fields = (votes->with_time * 2 > votes->records ? HL_PERF_TIME : 0U) |
                  (votes->with_event * 2 > votes->records ? HL_PERF_EVENT : 0U);
    /* Many threads are called "Worker 1", but seldom all. Stray lines must not outvote real ids. */
    if (votes->with_ids * 10 >= votes->records * 9 || votes->with_padded_ids * 2 > votes->records)
        out->fields |= HL_PERF_IDS;
    out->with_modules = votes->with_module * 2 >= votes->frames;
    out->start_ns = votes->start_ns;
    /* Not more, since source lines, instructions and registers can stand among the samples. */
    return votes->sure_lines * 4 >= seen.lines;
}

bool hl_perf_match_header(const hl_perf_layout *layout, hl_str line, hl_perf_header *out)
{
    hl_perf_parse_header(line, layout->fields, out);
    bool fits = (out->fields & layout->fields) == layout->fields;
    if (fits && !hl_perf_is_anchored(layout) && layout->shape == HL_PERF_ONE_LINE)
        fits = hl_perf_frame_in_tail(out->tail).len != 0;
    if (fits && layout->shape != HL_PERF_BARE_CHAINS)
        return true;
    if (layout->fields == HL_PERF_ALL_FIELDS)
        return false;
    hl_perf_parse_header(line, HL_PERF_ALL_FIELDS, out);
    return is_complete(out);
}
