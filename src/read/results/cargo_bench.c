/* What `cargo bench` prints. One run can have the lines of both harnesses:
 *
 *     test oven::rest ... bench:       9,100 ns/iter (+/- 300) = 450 MB/s        libtest
 *     oven/rest               time:   [9.0 us 9.1 us 9.3 us]                     Criterion
 *
 * Criterion puts a long name on the line before, and prints libtest's lines on request. */
#include <math.h>

#include "base/real.h"
#include "base/regex.h"
#include "read/results/criterion_folder.h"
#include "read/results/results.h"

#define BENCH_MARK "bench: "
#define TIME_MARK "time:   ["
/* Student's t is near this for Criterion's 10 to 100 samples. */
#define STANDARD_ERRORS_IN_INTERVAL 4
#define LIBTEST_SAMPLES 50

typedef struct {
    hl_results *results;
    uint64_t lines;
    hl_str source;         /* The line as the file has it. */
    hl_buf line, previous; /* Without colours. */
    hl_buf target;         /* What tells the program that is running from the package's others. */
    bool is_target_named;  /* By Cargo, on its standard error, which a file may lack. */
    hl_buf running;        /* The line on which libtest printed a name, until its outcome comes. */
    uint64_t running_line;
    double samples;    /* That Criterion is collecting; NaN unless it said. */
    double last_error; /* The standard error of its last estimate, as a share; or NaN. */
    size_t untimed;
} reader;

static bool detect_libtest(hl_str head)
{
    return hl_str_contains(head, HL_S(" (+/- ")) &&
           hl_regex_finds(
               "^\\s*test .* \\.\\.\\. (.*\\n){0,9}?.*bench\\S*: +[\\d,.]+ \\S+ \\(\\+/- ", head);
}

static bool detect_criterion(hl_str head)
{
    return hl_str_contains(head, HL_S(TIME_MARK)) &&
           hl_regex_finds("time:   \\[(\\S*[\\d.]+ [^\\s%]+ ?){3}\\]", head);
}

/* Keeps what a terminal would show: no escape sequences, and nothing that a CR overwrote. */
static hl_str clean(hl_str source, hl_buf *out)
{
    source = hl_str_trim_end(hl_without_bom(source));
    source = hl_str_from(source, hl_str_find_last_byte(source, '\r') + 1);
    out->len = 0;
    bool is_escaped = false;
    for (size_t i = 0; i < source.len; i++) {
        char byte = source.ptr[i];
        if (byte == '\x1b' || is_escaped)
            is_escaped = !hl_is_alpha(byte);
        else if (hl_str_starts(hl_str_from(source, i), HL_S("\xc2\xa0"))) {
            hl_buf_add_byte(out, ' '); /* A no-break space, as text that was pasted has. */
            i++;
        } else if (byte != '\x0f')
            hl_buf_add_byte(out, byte);
    }
    return hl_str_trim(hl_buf_str(out));
}

/* Splits `text` at the first `mark`, and leaves what follows that in it. */
static bool cut_at(hl_str *text, const char *mark, hl_str *before)
{
    size_t at = hl_str_find(*text, hl_str_of(mark));
    if (at == HL_NOWHERE)
        return false;
    *before = hl_str_trim(hl_str_slice(*text, 0, at));
    *text = hl_str_from(*text, at + strlen(mark));
    return true;
}

/* NaN unless the next word is a number. libtest groups digits with commas in every locale. */
static double take_number(reader *in, hl_str *text)
{
    hl_buf *digits = &in->results->scratch;
    digits->len = 0;
    hl_str group;
    for (hl_str word = hl_str_take_word(text); hl_str_split(&word, ',', &group);)
        hl_buf_add(digits, group);
    double value;
    return hl_parse_real(hl_buf_str(digits), &value) && isfinite(value) && value >= 0 ? value : NAN;
}

/* NaN unless it is a unit of time. */
static double seconds_in(hl_str unit)
{
    if (hl_str_eq(unit, HL_S("ps")))
        return 1e-12;
    /* Of the units that start outside ASCII, there is only microseconds, in any code page. */
    bool is_micro = unit.len > 1 && (unit.ptr[0] & 0x80) && unit.ptr[unit.len - 1] == 's';
    return is_micro ? 1e-6 : hl_seconds_in(unit);
}

static void set_name(reader *in, hl_str name)
{
    hl_results *results = in->results;
    if (!in->target.len)
        hl_buf_printf(&in->target, "beside %.*s", HL_STR_ARG(name));
    results->name.len = results->scope.len = 0;
    hl_buf_add(&results->name, name);
    hl_buf_add(&results->scope, hl_buf_str(&in->target));
}

/* Criterion can measure other things than time, such as cycles. */
static bool add(reader *in, double value, hl_str unit)
{
    hl_str_take_end(&unit, HL_S("/iter"));
    if (isnan(value) || !unit.len || !in->results->name.len)
        return false;
    if (!isnan(seconds_in(unit)))
        return hl_results_add(in->results, value * round(1e12 * seconds_in(unit)) / 1e12);
    in->untimed++;
    hl_results_add_untimed(in->results);
    hl_results_add_figure(in->results, unit, unit, value);
    return true;
}

/* After "+/-", libtest prints the range from the 5th to the 95th percentile, and Criterion the
 * standard deviation. Their lines look the same, so it is taken for the latter, the more noise. */
static bool take_libtest_figures(reader *in, hl_str figures)
{
    double value = take_number(in, &figures);
    hl_str unit = hl_str_take_word(&figures);
    if (!hl_str_eq(hl_str_take_word(&figures), HL_S("(+/-")) || !add(in, value, unit))
        return false;
    hl_str spread = HL_S("");
    cut_at(&figures, ")", &spread);
    /* A spread of 0 was rounded down from less than its last digit. */
    double last_digit = hl_str_contains(spread, HL_S(".")) ? 0.01 : 1;
    double deviation = take_number(in, &spread);
    if (!isnan(deviation) && value > 0)
        hl_runs_set_summary(in->results->runs, LIBTEST_SAMPLES,
                            fmax(deviation, last_digit) / value);
    if (cut_at(&figures, " = ", &spread) && hl_str_ends(figures, HL_S(" MB/s")))
        hl_results_add_figure(in->results, HL_S("MB/s"), HL_S("MB/s"), take_number(in, &figures));
    return true;
}

/* With --nocapture, what a benchmark prints comes between its name and its figures. */
static bool take_libtest(reader *in, hl_str line)
{
    hl_str before;
    hl_str rest = line;
    if (hl_str_take(&rest, HL_S("test ")) && cut_at(&rest, " ...", &before)) {
        set_name(in, before);
        line = hl_str_trim(rest);
        bool is_over = hl_str_starts(line, HL_S("ignored")) || hl_str_eq(line, HL_S("ok"));
        hl_buf_set(&in->running, is_over ? HL_S("") : in->source);
        in->running_line = in->lines;
    }
    if (!in->running.len)
        return false;
    if (hl_str_eq(line, HL_S("FAILED")))
        hl_results_add_failure(in->results, false);
    else if (!cut_at(&line, BENCH_MARK, &before))
        return false;
    else if (!take_libtest_figures(in, line))
        hl_damage_add(&in->results->damage, in->lines, in->source);
    in->running.len = 0;
    return true;
}

/* Where Criterion says how many samples there were, its interval gives their variation. */
static void set_samples(reader *in, double samples)
{
    if (isfinite(in->last_error))
        hl_runs_set_summary(in->results->runs, samples, in->last_error * sqrt(samples));
}

/* The middle figure is the estimate. Each of the three has its own unit. */
static bool take_interval(reader *in, hl_str interval)
{
    double values[3];
    hl_str units[3];
    if (!hl_str_take_end(&interval, HL_S("]")))
        return false;
    for (size_t i = 0; i < HL_COUNT(values); i++) {
        values[i] = take_number(in, &interval);
        units[i] = hl_str_take_word(&interval);
    }
    if (isnan(values[0] + values[2]) || !add(in, values[1], units[1]))
        return false;
    hl_runs_add_label(in->results->runs, HL_S(HL_STATISTIC_LABEL), HL_S("estimate"));
    double width = values[2] * seconds_in(units[2]) - values[0] * seconds_in(units[0]);
    in->last_error = fabs(width) / STANDARD_ERRORS_IN_INTERVAL / (values[1] * seconds_in(units[1]));
    set_samples(in, in->samples);
    return true;
}

static void take_criterion(reader *in, hl_str line)
{
    hl_str before;
    if (cut_at(&line, TIME_MARK, &before)) {
        if (hl_str_contains(line, HL_S("%"))) /* The change from its last run. */
            return;
        set_name(in, before.len ? before : hl_str_trim(hl_buf_str(&in->previous)));
        in->running.len = 0;
        in->last_error = NAN;
        if (!take_interval(in, line))
            hl_damage_add(&in->results->damage, in->lines, in->source);
        in->samples = NAN;
    } else if (hl_str_starts(line, HL_S("Benchmarking ")) &&
               cut_at(&line, ": Collecting ", &before)) {
        in->samples = take_number(in, &line);
    } else if (hl_str_starts(line, HL_S("Found ")) && cut_at(&line, " outliers among ", &before)) {
        set_samples(in, take_number(in, &line));
    }
}

static void take_line(reader *in, hl_str line)
{
    hl_str rest = line;
    hl_str source_file;
    if (take_libtest(in, line)) {
        in->last_error = NAN;
    } else if (hl_str_take(&rest, HL_S("Running ")) && cut_at(&rest, " (", &source_file)) {
        hl_buf_set(&in->target, source_file);
        in->is_target_named = true;
    } else if (hl_str_starts(line, HL_S("running ")) && hl_str_ends_in(line, "test tests")) {
        in->target.len = in->is_target_named ? in->target.len : 0;
    } else if (hl_str_starts(line, HL_S("error: bench failed"))) {
        if (!in->results->runs->failures.len)
            hl_runs_add_failure(in->results->runs, HL_S(""), HL_S(""), false);
    } else {
        take_criterion(in, line);
    }
}

/* A benchmark keeps its target as a scope only if another target has one of the same name. */
static void drop_needless_scopes(hl_runs *runs)
{
    HL_AUTOFREE uint32_t *scopes = HL_NEW(uint32_t, hl_strings_count(&runs->strings));
    HL_EACH (const hl_measurement, one, runs->measurements) {
        uint32_t *known = &scopes[one->benchmark];
        *known = *known == 0 || *known == one->scope ? one->scope : HL_NONE;
    }
    for (size_t i = 0; i < runs->measurements.len; i++)
        if (scopes[runs->measurements.at[i].benchmark] != HL_NONE)
            runs->measurements.at[i].scope = 0;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)err;
    reader *in = context;
    for (hl_str rest = block->text; hl_str_split(&rest, '\n', &in->source);) {
        in->lines++;
        hl_str line = clean(in->source, &in->line);
        if (!line.len)
            continue;
        take_line(in, line);
        hl_buf_set(&in->previous, line);
    }
    return true;
}

static bool read_lines(hl_source *source, const hl_read_request *request, hl_capture *out,
                       hl_error *err)
{
    static const hl_block_steps steps = {.cut = hl_cut_at_line, .commit = commit};
    hl_results results = hl_results_start(source, request, out);
    reader in = {&results, .samples = NAN, .last_error = NAN};
    bool ok = hl_blocks_read(source, &steps, &in, &request->tuning, request->observer, err);
    if (in.running.len)
        hl_damage_add(&results.damage, in.running_line, hl_buf_str(&in.running));
    hl_runs *runs = results.runs;
    drop_needless_scopes(runs);
    if (runs->failures.len && runs->measurements.len)
        hl_notify(results.observer, HL_NOTICE_DAMAGE, "%s: benchmarks that failed: %zu",
                  results.file, runs->failures.len);
    if (in.untimed && (in.untimed < runs->measurements.len || runs->metrics.len > 2))
        hl_notify(results.observer, HL_NOTICE_CHOICE,
                  "%s: its results are in several units, among which --metric chooses",
                  results.file);
    hl_buf_free(&in.line);
    hl_buf_free(&in.previous);
    hl_buf_free(&in.target);
    hl_buf_free(&in.running);
    return hl_results_finish(&results, ok, out, err);
}

static bool read_criterion(hl_source *source, const hl_read_request *request, hl_capture *out,
                           hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    if (!detect_criterion(head) && detect_libtest(head))
        return hl_fail(err, HL_ERR_INPUT, "its format is libtest; leave out --from");
    return read_lines(source, request, out, err);
}

static bool read_libtest(hl_source *source, const hl_read_request *request, hl_capture *out,
                         hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    if (!detect_libtest(head) && detect_criterion(head))
        return hl_fail(err, HL_ERR_INPUT, "its format is criterion; leave out --from");
    return read_lines(source, request, out, err);
}

const hl_format hl_format_libtest = {"libtest", detect_libtest, read_libtest};
const hl_format hl_format_criterion = {"criterion", detect_criterion, read_criterion,
                                       .detect_folder = hl_criterion_detect_folder,
                                       .read_folder = hl_criterion_read_folder};
