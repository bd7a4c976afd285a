/* `perf script` text: puts lines together into samples. The lines' grammar is in line.h. */
#include <inttypes.h>
#include <math.h>

#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/modules.h"
#include "read/stacks/perf/events.h"
#include "read/stacks/perf/traits.h"
#include "read/stacks/perf/warnings.h"
#include "read/stacks/perf_script/layout.h"
#include "read/stacks/stack_batch.h"
#include "read/stacks/wait_clip.h"

typedef struct {
    uint64_t lines, blank_lines, samples, lost, undated;
    uint64_t cookies; /* Stacks whose user part was deferred, and is not joined to them. */
    int64_t first_ns, last_ns;
    hl_damage damage;
} perf_counts;

typedef struct {
    const hl_read_request *request;
    const char *name;
    hl_perf_layout layout;
    hl_profile *profile;
    perf_counts counts;
} perf_reader;

typedef enum { BETWEEN_RECORDS, IN_SAMPLE, IN_SIDE_BAND } perf_place;

typedef struct {
    perf_reader *reader;
    hl_stack_batch batch;
    hl_lines lines;
    perf_counts counts;

    perf_place place;
    hl_perf_header header;
    size_t header_index;
    hl_ids path; /* Innermost first. */

    hl_perf_header last_header; /* Most samples come from the same thread as the one before. */
    uint32_t last_origin;
} perf_worker;

static const perf_counts no_counts = {.first_ns = INT64_MAX, .last_ns = INT64_MIN};

static bool is_kernel_address(const hl_perf_frame *frame)
{
    return frame->module.len == 0 && frame->address.len == 16 &&
           hl_str_starts(frame->address, HL_S("ffff"));
}

static hl_frame_text describe_frame(perf_worker *worker, const hl_perf_frame *parsed)
{
    hl_frame_text frame = {parsed->symbol, parsed->module, parsed->file, parsed->line};
    frame.flags = hl_module_flags(parsed->module) |
                  (is_kernel_address(parsed) ? HL_FRAME_KERNEL : 0U) |
                  (parsed->inlined ? HL_FRAME_INLINED : 0U);
    if (hl_str_eq(frame.module, HL_S("[unknown]")))
        frame.module.len = 0;
    if (frame.name.len && !hl_str_eq(frame.name, HL_S("[unknown]"))) {
        frame.flags |= HL_FRAME_SYMBOL;
        return frame;
    }
    frame.flags |= HL_FRAME_UNKNOWN | (frame.name.len ? 0U : HL_FRAME_BLANK);
    hl_str module = frame.module.len ? hl_str_basename(frame.module) : HL_S("unknown");
    hl_arena *texts = &worker->batch.scratch;
    frame.name =
        worker->reader->request->addresses
            ? hl_str_printf(texts, "[%.*s <%.*s>]", HL_STR_ARG(module), HL_STR_ARG(parsed->address))
            : hl_str_printf(texts, "[%.*s]", HL_STR_ARG(module));
    return frame;
}

static uint32_t parse_new_frame(perf_worker *worker, hl_str text, hl_digest raw)
{
    hl_perf_frame parsed;
    if (!hl_perf_parse_frame(text, worker->reader->layout.with_modules, &parsed))
        return HL_NONE;
    hl_frame_text frame = describe_frame(worker, &parsed);
    return hl_stack_batch_frame(&worker->batch, raw, &frame);
}

static inline bool push_digested(perf_worker *worker, hl_str text, hl_digest raw)
{
    uint32_t frame = hl_stack_batch_recall(&worker->batch, raw);
    if (frame == HL_NONE && hl_str_contains(text, HL_S(" (cookie)"))) {
        worker->counts.cookies++;
        return true;
    }
    if (frame == HL_NONE)
        frame = parse_new_frame(worker, text, raw);
    if (frame != HL_NONE)
        HL_PUSH(worker->path, frame);
    return frame != HL_NONE;
}

static inline bool push_frame(perf_worker *worker, hl_str text)
{
    return push_digested(worker, text, hl_digest_of(text));
}

/* `-F +srcline` prints "file:line" or "module[address]" under a frame, indented by two. */
static bool is_source_line(const perf_worker *worker, size_t index)
{
    hl_str line = hl_str_trim_end(hl_lines_get(&worker->lines, index));
    if (line.len < 3 || line.ptr[1] != ' ' || line.ptr[2] == ' ')
        return false;
    const hl_perf_layout *layout = &worker->reader->layout;
    hl_perf_header header;
    bool place_decides = !hl_perf_is_anchored(layout) && layout->shape != HL_PERF_ONE_LINE;
    if (!place_decides && hl_perf_match_header(layout, line, &header))
        return false;
    hl_perf_frame frame;
    return !hl_perf_parse_frame(line, true, &frame) || frame.module.len == 0;
}

/* Extends `frame`, which ends line `*index`, over the source line under it if there is one. */
static inline hl_str with_source_line(const perf_worker *worker, hl_str frame, size_t *index)
{
    const hl_lines *lines = &worker->lines;
    size_t next = *index + 1;
    if (next < lines->ends.len && lines->text.ptr[lines->ends.at[*index] + 1] == ' ' &&
        is_source_line(worker, next)) {
        frame.len = (size_t)(lines->text.ptr + lines->ends.at[next] - frame.ptr);
        *index = next;
    }
    return frame;
}

static void skip_line(perf_worker *worker, size_t index)
{
    hl_damage_add(&worker->counts.damage, index + 1, hl_lines_get(&worker->lines, index));
}

static uint32_t origin_of(perf_worker *worker, const hl_perf_header *header)
{
    const hl_perf_header *last = &worker->last_header;
    if (worker->last_origin != HL_NONE && header->tid == last->tid && header->pid == last->pid &&
        header->has_period == last->has_period && hl_str_eq(header->comm, last->comm) &&
        hl_str_eq(header->event, last->event))
        return worker->last_origin;
    hl_origin_text origin = {header->comm,  header->pid,     header->tid,
                             header->event, HL_S("samples"), true};
    origin.metric = hl_perf_metric_name(&worker->batch.scratch, header->event);
    if (header->has_period)
        origin.unit = hl_perf_period_unit(header->event);
    if (origin.metric.len == 0)
        origin.metric = header->has_period ? HL_S("period") : HL_S("samples");
    worker->last_header = *header;
    return worker->last_origin = hl_stack_batch_origin(&worker->batch, &origin);
}

static bool is_wait(const hl_perf_header *header)
{
    return header->has_period && hl_str_eq(header->event, HL_S(HL_PERF_OFF_CPU_EVENT));
}

/* Says whether --time keeps the sample. A wait, which perf dates by its end, gets its start. */
static bool keep_in_range(const perf_worker *worker, int64_t *since_start, uint64_t *weight)
{
    const hl_time_range *range = &worker->reader->request->time;
    if (!is_wait(&worker->header) || *weight > (uint64_t)worker->header.time_ns)
        return hl_time_range_holds(range, *since_start);
    *since_start -= (int64_t)*weight;
    return hl_clip_wait(range, since_start, weight);
}

static void add_sample(perf_worker *worker)
{
    const perf_reader *reader = worker->reader;
    const hl_perf_header *header = &worker->header;
    perf_counts *counts = &worker->counts;
    counts->samples++;
    /* Asked for first, so that a metric exists even if --time leaves none of its samples. */
    uint32_t origin = origin_of(worker, header);
    uint64_t weight = header->has_period ? header->period : 1;
    int64_t since_start = header->time_ns - reader->layout.start_ns;
    bool is_dated = (header->fields & HL_PERF_TIME) && header->time_ns != HL_PERF_UNDATED;
    counts->undated += !is_dated && is_wait(header);
    if (is_dated ? !keep_in_range(worker, &since_start, &weight) : reader->request->time.given)
        return;
    if (is_dated) {
        counts->first_ns = HL_MIN(counts->first_ns, header->time_ns);
        counts->last_ns = HL_MAX(counts->last_ns, header->time_ns);
    }
    uint32_t *frames = worker->path.at;
    size_t depth = worker->path.len;
    hl_reverse_ids(frames, depth);
    hl_stack_batch_add(&worker->batch, hl_stack_batch_stack(&worker->batch, frames, depth), origin,
                       weight * HL_FIXED_ONE);
    if (is_dated && (reader->request->needs.parts & HL_NEED_SAMPLE_TIMES))
        hl_stack_batch_set_time(&worker->batch, reader->layout.start_ns + since_start);
}

static void end_record(perf_worker *worker, bool at_blank_line)
{
    perf_place ended = worker->place;
    worker->place = BETWEEN_RECORDS;
    if (ended != IN_SAMPLE)
        return;
    const hl_perf_layout *layout = &worker->reader->layout;
    bool chains = layout->shape == HL_PERF_CHAINS;
    /* An empty call chain ends in a blank line. Otherwise the frame is on the header's line. */
    if (worker->path.len == 0 && !(chains && at_blank_line)) {
        size_t index = worker->header_index;
        hl_str frame = hl_perf_frame_in_tail(worker->header.tail);
        if (frame.len) {
            bool ends_line =
                frame.ptr + frame.len == worker->header.tail.ptr + worker->header.tail.len;
            push_frame(worker, ends_line ? with_source_line(worker, frame, &index) : frame);
        } else if (chains && !hl_perf_is_anchored(layout)) {
            skip_line(worker, index);
            return;
        }
    }
    add_sample(worker);
}

static void begin_sample(perf_worker *worker, const hl_perf_header *header, size_t index)
{
    end_record(worker, false);
    worker->place = IN_SAMPLE;
    worker->header = *header;
    worker->header_index = index;
    worker->path.len = 0;
}

/* A last line with no newline is whole if it ends as the file's other frames do. */
static bool is_cut_frame(const perf_worker *worker, hl_str text, size_t index)
{
    if (!hl_lines_is_unterminated(&worker->lines, index) || !worker->reader->layout.with_modules)
        return false;
    hl_perf_frame frame;
    return !hl_perf_parse_frame(text, true, &frame) ||
           !(frame.inlined || (frame.module.len && strchr("/[.", frame.module.ptr[0])));
}

/* Returns the index of the last line that it used. */
static inline size_t parse_frame_line(perf_worker *worker, hl_str line, size_t index)
{
    size_t last = index;
    if (is_cut_frame(worker, line, index) ||
        !push_frame(worker, with_source_line(worker, line, &last)))
        skip_line(worker, index);
    return last;
}

/* A frame that lost its tab has its module, or its indentation, to tell it from stray text. */
static bool is_untabbed_frame(hl_str line)
{
    hl_perf_frame frame;
    return hl_perf_parse_frame(line, true, &frame) &&
           (frame.module.len || frame.inlined || (line.ptr[0] == ' ' && frame.symbol.len));
}

/* "PERF_RECORD_COMM exec: name" has what looks like an event, but after the record's type. */
static bool is_sample_header(const hl_perf_header *header, hl_str line)
{
    uint64_t lost;
    return header->event.len &&
           !hl_perf_is_side_band(hl_str_slice(line, 0, (size_t)(header->tail.ptr - line.ptr)),
                                 &lost);
}

/* Whether a line that starts "# " is a sample of a thread with such a name, and no comment. */
static bool is_header_despite_hash(const perf_worker *worker, const hl_perf_header *header,
                                   size_t index)
{
    bool timed = (header->fields & HL_PERF_TIME) && header->fields != HL_PERF_TIME;
    return timed || (index + 1 < worker->lines.ends.len &&
                     hl_str_starts(hl_lines_get(&worker->lines, index + 1), HL_S("\t")) &&
                     worker->place != IN_SAMPLE);
}

static size_t parse_tabbed_line(perf_worker *worker, hl_str line, size_t index)
{
    if (worker->place == BETWEEN_RECORDS && worker->reader->layout.shape == HL_PERF_BARE_CHAINS) {
        begin_sample(worker, &(hl_perf_header){.pid = HL_NO_ID, .tid = HL_NO_ID}, index);
        return parse_frame_line(worker, line, index);
    }
    if (worker->place != IN_SIDE_BAND)
        skip_line(worker, index);
    return index;
}

/* Everything but the usual frame. Returns the index of the last line that it used. */
static size_t parse_other_line(perf_worker *worker, hl_str line, size_t index)
{
    const hl_perf_layout *layout = &worker->reader->layout;
    if (hl_str_trim_end(line).len == 0) {
        worker->counts.blank_lines++;
        end_record(worker, true);
        return index;
    }
    if (line.ptr[0] == '\t')
        return parse_tabbed_line(worker, line, index);

    hl_perf_header header;
    bool fits = hl_perf_match_header(layout, line, &header);
    bool anchored = fits && (header.fields & (HL_PERF_TIME | HL_PERF_EVENT));
    if (hl_is_comment(line) && !(fits && is_header_despite_hash(worker, &header, index)))
        return index;
    uint64_t lost = 0;
    if (!(fits && is_sample_header(&header, line)) &&
        (hl_perf_is_side_band(line, &lost) ||
         hl_str_contains(line, HL_S("DEFERRED CALLCHAIN [")))) {
        end_record(worker, false);
        worker->place = IN_SIDE_BAND;
        worker->counts.lost += lost;
        return index;
    }
    bool in_chain = worker->place == IN_SAMPLE && layout->shape <= HL_PERF_BARE_CHAINS;
    if (!anchored && (in_chain || !fits || line.ptr[0] == '|') && hl_perf_is_trailer(line)) {
        end_record(worker, false);
    } else if (!anchored && in_chain && is_untabbed_frame(line)) {
        return parse_frame_line(worker, line, index);
    } else if (fits && (anchored || !in_chain || worker->path.len == 0)) {
        begin_sample(worker, &header, index);
        if (header.tail.len)
            with_source_line(worker, line, &index);
    } else {
        skip_line(worker, index);
    }
    return index;
}

/* A file that stops inside a header leaves one that may be missing digits or its frame. */
static void check_last_record(perf_worker *worker)
{
    size_t index = worker->header_index;
    if (worker->place != IN_SAMPLE || !hl_lines_is_unterminated(&worker->lines, index))
        return;
    const hl_perf_layout *layout = &worker->reader->layout;
    hl_str line = hl_lines_get(&worker->lines, index);
    hl_str event = worker->header.event;
    /* "cycles:" may be the start of "cycles:u:". */
    bool cut_event = event.len && worker->last_origin != HL_NONE && !hl_str_ends(line, HL_S(" ")) &&
                     event.len < worker->last_header.event.len &&
                     hl_str_starts(worker->last_header.event, event);
    if (cut_event || (layout->shape == HL_PERF_ONE_LINE &&
                      is_cut_frame(worker, hl_perf_frame_in_tail(worker->header.tail), index))) {
        skip_line(worker, index);
        worker->place = BETWEEN_RECORDS;
    }
}

static inline bool is_frame_line(hl_str line)
{
    return line.len > 2 && line.ptr[0] == '\t' && hl_str_trim_end(line).len;
}

/* Takes the frame lines from `index` on that have no source line under them, and returns how many.
 * Asking for all of their memos first overlaps the waits for them. */
static size_t parse_frame_run(perf_worker *worker, size_t index)
{
    enum { AT_ONCE = 32 };
    const hl_lines *lines = &worker->lines;
    hl_digest digests[AT_ONCE];
    size_t count = 0;
    for (; count < AT_ONCE && index + count + 1 < lines->ends.len; count++) {
        hl_str line = hl_lines_get(lines, index + count);
        if (!is_frame_line(line) || line.ptr[line.len + 1] == ' ')
            break;
        digests[count] = hl_stack_batch_digest(&worker->batch, line);
    }
    for (size_t i = 0; i < count; i++)
        if (!push_digested(worker, hl_lines_get(lines, index + i), digests[i]))
            skip_line(worker, index + i);
    return count;
}

static void parse(void *context, const hl_block *block)
{
    perf_worker *worker = context;
    hl_lines_split(&worker->lines, block->text, worker->reader->request->tuning.scanner);
    worker->last_origin = HL_NONE;
    for (size_t i = 0; i < worker->lines.ends.len; i++) {
        hl_str line = hl_lines_get(&worker->lines, i);
        if (worker->place != IN_SAMPLE || !is_frame_line(line)) {
            i = parse_other_line(worker, hl_without_bom(line), i);
            continue;
        }
        size_t taken = parse_frame_run(worker, i);
        i = taken ? i + taken - 1 : parse_frame_line(worker, line, i);
    }
    check_last_record(worker);
    end_record(worker, block->last);
}

/* Cuts where the parser is between records whatever came before: after a blank line, or before a
 * header that its fields or the layout prove to be one. */
static size_t cut(const void *context, hl_str text)
{
    const hl_perf_layout *layout = &((const perf_reader *)context)->layout;
    bool provable = hl_perf_is_anchored(layout) || layout->shape > HL_PERF_BARE_CHAINS;
    for (size_t end = hl_cut_at_line(NULL, text); end;) {
        size_t start = hl_cut_at_line(NULL, hl_str_slice(text, 0, end - 1));
        hl_str line = hl_str_slice(text, start, end - 1);
        hl_perf_header header;
        if (hl_str_trim_end(line).len == 0 || (!provable && hl_str_starts(line, HL_S(" ABI:"))) ||
            (!provable && hl_str_starts(line, HL_S(" i")) && hl_perf_is_trailer(line)))
            return end;
        if (provable && line.ptr[0] != '\t' && line.ptr[0] != '#' &&
            hl_perf_match_header(layout, line, &header))
            return start;
        end = start;
    }
    return 0;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)block;
    perf_worker *worker = context;
    perf_reader *reader = worker->reader;
    perf_counts *all = &reader->counts;
    hl_damage_move(&all->damage, &worker->counts.damage, all->lines);
    all->lines += worker->lines.ends.len;
    all->blank_lines += worker->counts.blank_lines;
    all->samples += worker->counts.samples;
    all->cookies += worker->counts.cookies;
    all->undated += worker->counts.undated;
    all->lost += worker->counts.lost;
    all->first_ns = HL_MIN(all->first_ns, worker->counts.first_ns);
    all->last_ns = HL_MAX(all->last_ns, worker->counts.last_ns);
    worker->counts = no_counts;
    return hl_stack_batch_commit(&worker->batch, reader->profile, reader->name, err);
}

static void *worker_new(void *context)
{
    perf_worker *worker = HL_NEW(perf_worker, 1);
    worker->reader = context;
    worker->counts = no_counts;
    hl_stack_batch_init(&worker->batch, true);
    return worker;
}

static void worker_free(void *context)
{
    HL_AUTOFREE perf_worker *worker = context;
    hl_stack_batch_free(&worker->batch);
    hl_lines_free(&worker->lines);
    free(worker->path.at);
}

static bool detect(hl_str head)
{
    hl_perf_layout layout;
    /* bpftrace's ustack(perf) prints the same frames, inside a map's brackets. */
    return !hl_str_starts(head, HL_S("@")) && !hl_str_contains(head, HL_S("\n]: ")) &&
           hl_perf_find_layout(head, &layout);
}

static bool read_perf_script(hl_source *source, const hl_read_request *request, hl_capture *out,
                             hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    static const hl_block_steps steps = {cut, worker_new, worker_free, parse, commit};
    perf_reader reader = {request, hl_source_name(source), .counts = no_counts};
    hl_perf_find_layout(head, &reader.layout);
    if (request->time.given && !(reader.layout.fields & HL_PERF_TIME))
        return hl_fail(err, HL_ERR_INPUT,
                       "its samples have no times, so --time cannot apply; print them with "
                       "`perf script -F +time`");
    reader.profile = out->profile = hl_profile_new();
    if (!hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err))
        return false;
    const perf_counts *counts = &reader.counts;
    if (counts->samples == 0)
        return hl_damage_refuse(&counts->damage, "perf sample", err);
    hl_damage_report(&counts->damage, reader.name, "skipped lines that are no part of a sample",
                     request->observer);
    hl_report_lost_events(out, counts->lost, reader.name, "perf", HL_PERF_LOSS_CURE,
                          HL_NOTICE_DAMAGE, request->observer);
    hl_perf_warn_of_undated(request, reader.name, counts->undated);
    HL_EACH (hl_metric, metric, reader.profile->metrics)
        metric->is_wait =
            hl_str_eq(hl_profile_text(reader.profile, metric->name), HL_S(HL_PERF_OFF_CPU_EVENT)) &&
            hl_str_eq(hl_profile_text(reader.profile, metric->unit), HL_S("ns"));
    double unjoined = (double)counts->cookies / (double)counts->samples;
    if (unjoined > 0.02)
        hl_notify_doubt(
            request->observer, HL_NOTICE_DOUBT,
            (hl_doubt){HL_S(HL_BROKEN_STACKS), fmin(unjoined, 1),
                       HL_S("samples end in a cookie, and lack the user stack that it stands for"),
                       HL_S("print them with `perf script --merge-callchains`, or give hotlap the "
                            "perf.data"),
                       hl_str_of(reader.name)});
    out->damaged = counts->damage.count;
    out->usable = counts->lines - counts->blank_lines - counts->damage.count;
    out->profile->rooted_at_threads = true;
    out->profile->times.origin_ns = reader.layout.start_ns;
    if (counts->last_ns > counts->first_ns)
        out->profile->duration_ns = counts->last_ns - counts->first_ns;
    return true;
}

static const hl_traits traits = {HL_PERF_TRAITS, .cannot_inline = true};

const hl_format hl_format_perf_script = {"perf-script", detect, read_perf_script,
                                         .traits = &traits};
