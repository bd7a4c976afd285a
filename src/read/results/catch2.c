/* The report of Catch2's `--reporter xml`, in versions 2 and 3. A benchmark has only a summary of
 * its samples, in nanoseconds, and lies inside its test case and any sections. */
#include <math.h>

#include "read/results/results.h"
#include "read/xml.h"

typedef struct {
    hl_results results;
    hl_buf tests;  /* The names of the open test case and sections, with slashes between. */
    hl_ids starts; /* Where each of them starts in that. */
    /* Of the open benchmark. */
    double samples, mean_ns, deviation_ns;
    bool failed;
} reader;

static bool is_test(hl_str name)
{
    return hl_str_eq(name, HL_S("TestCase")) || hl_str_eq(name, HL_S("Section"));
}

static double real_of(const hl_xml_element *element, const char *attribute)
{
    double value;
    return hl_parse_real(hl_xml_attribute(element, attribute), &value) ? value : NAN;
}

static void start(void *context, const hl_xml_element *element)
{
    reader *work = context;
    hl_results *results = &work->results;
    if (is_test(element->name)) {
        HL_PUSH(work->starts, (uint32_t)work->tests.len);
        hl_buf_add_text(&work->tests, work->tests.len ? "/" : "");
        hl_buf_add(&work->tests, hl_xml_attribute(element, "name"));
    } else if (hl_str_eq(element->name, HL_S("BenchmarkResults"))) {
        results->name.len = results->scope.len = 0;
        hl_buf_add(&results->name, hl_xml_attribute(element, "name"));
        hl_buf_add(&results->scope, hl_buf_str(&work->tests));
        work->samples = real_of(element, "samples");
        work->mean_ns = work->deviation_ns = NAN;
        work->failed = false;
    } else if (hl_str_eq(element->name, HL_S("mean"))) {
        work->mean_ns = real_of(element, "value");
    } else if (hl_str_eq(element->name, HL_S("standardDeviation"))) {
        work->deviation_ns = real_of(element, "value");
    } else if (hl_str_eq(element->name, HL_S("failed"))) {
        work->failed = true;
    }
}

static void end_benchmark(reader *work, uint64_t line)
{
    hl_results *results = &work->results;
    hl_results_keep_apart(results);
    /* With --benchmark-no-analysis the deviation is 0, which stands for unknown. */
    double variation = work->deviation_ns > 0 ? work->deviation_ns / work->mean_ns : NAN;
    if (work->failed) {
        hl_results_add_failure(results, false);
    } else if (hl_results_add(results, work->mean_ns / 1e9)) {
        hl_runs_set_summary(results->runs, work->samples, variation);
        hl_runs_add_label(results->runs, HL_S(HL_STATISTIC_LABEL), HL_S("mean"));
    } else {
        hl_damage_add(&results->damage, line, hl_buf_str(&results->name));
    }
}

static void end(void *context, const hl_xml_element *element)
{
    reader *work = context;
    if (is_test(element->name))
        work->tests.len = work->starts.at[--work->starts.len];
    else if (hl_str_eq(element->name, HL_S("BenchmarkResults")))
        end_benchmark(work, element->line);
}

static bool detect(hl_str head)
{
    return hl_xml_has_root(head, "Catch2TestRun") || hl_xml_has_root(head, "Catch");
}

static bool read_catch2(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    static const hl_xml_steps steps = {"catch2", start, end};
    if (!detect(hl_source_peeked(source)))
        return hl_fail(err, HL_ERR_INPUT,
                       "it is no XML from Catch2; run the benchmarks with `-r xml -o out.xml`");
    reader work = {hl_results_start(source, request, out)};
    bool ok = hl_xml_read(source, &steps, &work, request, out, err);
    hl_buf_free(&work.tests);
    free(work.starts.at);
    return hl_results_finish(&work.results, ok, out, err);
}

const hl_format hl_format_catch2 = {"catch2", detect, read_catch2, .ignores_lines = true};
