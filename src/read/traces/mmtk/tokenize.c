/* From lines to records, on all threads. */
#include "base/number.h"
#include "base/word.h"
#include "read/traces/mmtk/log.h"

#define MARKER HL_S("====MMTK:CUT_HERE====")
#define SOUND HL_MMTK_FINDINGS

enum { FIXED_COLUMNS = 4, COLUMNS_READ = FIXED_COLUMNS + HL_MMTK_MOST_FIELDS };

/* The bytes after the line can be read up to `limit`. */
static inline size_t split_columns(hl_str line, const char *limit, hl_str *columns)
{
    size_t count = 0;
    size_t start = 0;
    for (size_t at = 0; at < line.len; at += 64) {
        size_t left = line.len - at;
        const char *bytes = line.ptr + at;
        char padded[64];
        if (limit - bytes < 64)
            bytes = memcpy(memset(padded, 0, sizeof padded), bytes, left);
        uint64_t commas = hl_bits_of_byte(bytes, ',') & UINT64_MAX >> (64 - HL_MIN(left, 64));
        for (; commas; commas &= commas - 1) {
            size_t comma = at + (size_t)__builtin_ctzll(commas);
            columns[count++] = hl_str_slice(line, start, comma);
            if (count == COLUMNS_READ)
                return count;
            start = comma + 1;
        }
    }
    columns[count] = hl_str_from(line, start);
    return count + 1;
}

/* hl_parse_u64, made quick by loading the 16 bytes that end with the number, as far as they lie in
 * `readable`. Neighbouring digits are joined into pairs, fours and eights. */
static inline __attribute__((always_inline)) bool parse_number(hl_str text, hl_str readable,
                                                               uint64_t *out)
{
#if defined(__SSE2__) && defined(__x86_64__)
    static const int64_t masks[] = {0, 0, -1, -1};
    const char *end = text.ptr + text.len;
    if (text.len - 1 < 16 && end - readable.ptr >= 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(end - 16));
        __m128i mask = _mm_loadu_si128((const __m128i *)((const char *)masks + text.len));
        __m128i digits = _mm_and_si128(_mm_xor_si128(bytes, _mm_set1_epi8('0')), mask);
        __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 * 256 + 1)), 8);
        __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(65536 + 100));
        uint64_t eights = (uint64_t)_mm_cvtsi128_si64(
            _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(65536 + 10000)));
        *out = (eights & UINT32_MAX) * 100000000 + (eights >> 32);
        return !_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(128 - 10)));
    }
#endif
    (void)readable;
    return hl_parse_u64(text, out);
}

static inline __attribute__((always_inline)) bool parse_bounded(hl_str text, hl_str readable,
                                                                int64_t *out)
{
    uint64_t value;
    if (!parse_number(text, readable, &value) || value > HL_TIME_LIMIT)
        return false;
    *out = (int64_t)value;
    return true;
}

static inline hl_mmtk_finding check_fields(hl_mmtk_record *record, const hl_str *fields,
                                           size_t count, hl_str readable)
{
    const hl_mmtk_rule *rule = hl_mmtk_rule_of(record);
    if (count < rule->fields)
        return HL_MMTK_BAD_FIELD;
    for (size_t i = rule->fields; i-- > 0;) /* Backwards, which leaves the first in `value`. */
        if (!parse_number(fields[i], readable, &record->value))
            return HL_MMTK_BAD_FIELD;
    if (rule->kind_field == HL_MMTK_ANY_KIND || record->value <= 2)
        return SOUND;
    return rule->kind_field == HL_MMTK_ROOT_KIND ? HL_MMTK_BAD_FIELD : HL_MMTK_ODD_SEMANTICS;
}

static bool is_usable(hl_mmtk_finding finding)
{
    return finding == SOUND || finding == HL_MMTK_ODD_PHASE || finding == HL_MMTK_ODD_SEMANTICS;
}

static bool is_trace_event_phase(char phase)
{
    return phase == 'B' || phase == 'E' || strchr("iIXCbneSTpFstfPNODMVvRc()=", phase);
}

static inline __attribute__((always_inline)) hl_mmtk_finding
parse_record(const hl_str *columns, size_t count, hl_str readable, bool marked,
             hl_mmtk_record *record)
{
    *record = (hl_mmtk_record){0};
    if (count < FIXED_COLUMNS || !parse_bounded(columns[2], readable, &record->tid) ||
        !parse_bounded(columns[3], readable, &record->time))
        return HL_MMTK_NO_RECORD;
    hl_str phase = columns[1];
    bool is_meta = hl_str_eq(phase, HL_S("meta"));
    if (!is_meta && (phase.len != 1 || phase.ptr[0] < ' ' || phase.ptr[0] > '~'))
        return HL_MMTK_BAD_PHASE;
    record->phase = (char)(is_meta ? HL_MMTK_META : phase.ptr[0]);
    record->rule = hl_mmtk_find_rule(columns[0], is_meta, count - FIXED_COLUMNS, marked);
    hl_mmtk_finding finding =
        check_fields(record, columns + FIXED_COLUMNS, count - FIXED_COLUMNS, readable);
    return finding == SOUND && !is_meta && !is_trace_event_phase(record->phase) ? HL_MMTK_ODD_PHASE
                                                                                : finding;
}

bool hl_mmtk_detect(hl_str head)
{
    size_t lines = 0;
    size_t records = 0;
    bool attached = false;
    hl_str line;
    while (hl_str_split(&head, '\n', &line)) {
        line = hl_str_trim(line);
        if (line.len == 0)
            continue;
        if (hl_str_eq(line, MARKER) || hl_str_starts(line, HL_S("@type_name[")) ||
            hl_str_starts(line, HL_S("@gc_count:")))
            return true;
        if (hl_str_starts(line, HL_S("Attach")) && hl_str_contains(line, HL_S(" probes"))) {
            attached = true;
            continue;
        }
        lines++;
        hl_str columns[COLUMNS_READ];
        hl_mmtk_record record;
        const char *end = line.ptr + line.len;
        if (parse_record(columns, split_columns(line, end, columns), line, false, &record) != SOUND)
            continue;
        if (record.rule != HL_MMTK_UNKNOWN_RULE)
            return true;
        records += record.phase == HL_MMTK_META || strchr("BEiC", record.phase);
    }
    return records * 2 > lines || (attached && lines == 0);
}

typedef struct {
    hl_mmtk_log *log;
    uint64_t body; /* The offset after the marker line; 0 if there is none. */
    uint64_t lines;
} log_reader;

typedef struct {
    uint64_t id, line;
    hl_str name;
} type_line;

typedef struct {
    log_reader *reader;
    hl_lines lines;
    HL_VEC(hl_mmtk_record) records;
    hl_mmtk_chunk chunk; /* Of those. */
    hl_buf texts, packed;
    HL_VEC(type_line) types;
    uint64_t lost_events;
    hl_damage findings[HL_MMTK_FINDINGS];
} log_worker;

static void add_saturating(uint64_t *sum, uint64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = UINT64_MAX;
}

static hl_str first_digits(hl_str text)
{
    while (text.len && !hl_is_digit(text.ptr[0]))
        text = hl_str_from(text, 1);
    return hl_str_leading_digits(text);
}

static hl_mmtk_finding take_type_line(log_worker *worker, hl_str line, size_t number)
{
    size_t colon = hl_str_find_byte(line, ':');
    uint64_t id;
    if (colon == HL_NOWHERE || !hl_parse_u64(first_digits(hl_str_slice(line, 0, colon)), &id))
        return HL_MMTK_BAD_TYPE_LINE;
    HL_PUSH(worker->types, (type_line){id, number, hl_str_trim(hl_str_from(line, colon + 1))});
    return SOUND;
}

static hl_mmtk_finding take_remark(log_worker *worker, hl_str line)
{
    uint64_t lost;
    if (!hl_str_take(&line, HL_S("Lost ")) || !hl_str_take_end(&line, HL_S(" events")) ||
        !hl_parse_u64(line, &lost))
        return SOUND;
    add_saturating(&worker->lost_events, lost);
    return HL_MMTK_LOSS_REPORT;
}

static void keep_record(log_worker *worker, hl_mmtk_record *record, hl_str line,
                        const hl_str *columns)
{
    if (hl_mmtk_rule_of(record)->role != HL_MMTK_PACKET) {
        hl_str time = columns[FIXED_COLUMNS - 1];
        record->value = worker->texts.len;
        if (record->rule == HL_MMTK_UNKNOWN_RULE)
            hl_buf_add(&worker->texts, columns[0]);
        hl_buf_add(&worker->texts, hl_str_from(line, (size_t)(time.ptr + time.len - line.ptr)));
        hl_buf_add_byte(&worker->texts, '\n');
    }
    worker->records.len++;
}

static hl_mmtk_finding take_line(log_worker *worker, hl_str line, size_t index, bool above_marker)
{
    if (line.ptr[0] == '@')
        return !above_marker && hl_str_starts(line, HL_S("@type_name"))
                   ? take_type_line(worker, line, index + 1)
                   : SOUND;
    hl_str columns[COLUMNS_READ];
    hl_str readable = worker->lines.text;
    size_t count = split_columns(line, readable.ptr + readable.len, columns);
    HL_RESERVE(worker->records, 1);
    hl_mmtk_record *record = &worker->records.at[worker->records.len];
    hl_mmtk_finding finding =
        parse_record(columns, count, readable, worker->reader->body != 0, record);
    if (above_marker)
        return is_usable(finding) ? HL_MMTK_ABOVE_MARKER : SOUND;
    if (count == 1)
        return take_remark(worker, line);
    if (hl_lines_is_unterminated(&worker->lines, index))
        return HL_MMTK_CUT_LINE;
    record->line = (uint32_t)index + 1;
    if (count >= FIXED_COLUMNS && is_usable(finding))
        keep_record(worker, record, line, columns);
    return finding;
}

static void parse(void *context, const hl_block *block)
{
    log_worker *worker = context;
    const log_reader *reader = worker->reader;
    hl_lines_split(&worker->lines, block->text, reader->log->request->tuning.scanner);
    for (size_t i = 0; i < worker->lines.ends.len; i++) {
        hl_str line = hl_str_trim(hl_lines_get(&worker->lines, i));
        bool above_marker = block->offset + worker->lines.ends.at[i] < reader->body;
        hl_mmtk_finding finding = line.len ? take_line(worker, line, i, above_marker) : SOUND;
        if (finding != SOUND)
            hl_damage_add(&worker->findings[finding], i + 1, line);
    }
    if (worker->records.len)
        worker->chunk = hl_mmtk_pack(worker->records.at, worker->records.len, &worker->packed);
}

static void commit_records(log_worker *worker, hl_mmtk_log *log, uint32_t lines_before)
{
    if (!worker->records.len)
        return;
    worker->chunk.lines_before = lines_before;
    worker->chunk.texts_before = log->texts.len;
    hl_mmtk_add_chunk(log, worker->chunk, hl_buf_str(&worker->packed));
    log->logged += worker->records.len;
    hl_buf_reserve_table(&log->texts, worker->texts.len);
    hl_buf_add(&log->texts, hl_buf_str(&worker->texts));
    worker->records.len = worker->texts.len = 0;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)block;
    log_worker *worker = context;
    log_reader *reader = worker->reader;
    hl_mmtk_log *log = reader->log;
    if (reader->lines + worker->lines.ends.len > INT32_MAX)
        return hl_fail(err, HL_ERR_INPUT, "it has more than the limit of %d lines", INT32_MAX);
    commit_records(worker, log, (uint32_t)reader->lines);
    for (size_t i = 0; i < worker->types.len; i++) {
        type_line type = worker->types.at[i];
        HL_PUSH(log->type_lines, (hl_mmtk_type_line){type.id, reader->lines + type.line,
                                                     hl_mmtk_string(log, type.name)});
    }
    for (size_t i = 0; i < HL_MMTK_FINDINGS; i++)
        hl_damage_move(&log->findings[i], &worker->findings[i], reader->lines);
    add_saturating(&log->lost_events, worker->lost_events);
    reader->lines += worker->lines.ends.len;
    worker->types.len = worker->lost_events = 0;
    return true;
}

static void *worker_new(void *context)
{
    log_worker *worker = HL_NEW(log_worker, 1);
    worker->reader = context;
    return worker;
}

static void worker_free(void *context)
{
    log_worker *worker = context;
    hl_lines_free(&worker->lines);
    hl_buf_free(&worker->texts);
    hl_buf_free(&worker->packed);
    free(worker->records.at);
    free(worker->types.at);
    free(worker);
}

static uint64_t find_body(hl_str head)
{
    hl_str rest = head;
    hl_str line;
    while (hl_str_split(&rest, '\n', &line))
        if (hl_str_eq(hl_str_trim(line), MARKER))
            return (uint64_t)(line.ptr - head.ptr) + line.len + 1;
    return 0;
}

bool hl_mmtk_tokenize(hl_mmtk_log *log, hl_source *source, hl_str head, hl_error *err)
{
    static const hl_block_steps steps = {hl_cut_at_line, worker_new, worker_free, parse, commit};
    log_reader reader = {log, find_body(head)};
    const hl_read_request *request = log->request;
    return hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err);
}
