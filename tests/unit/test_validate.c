/* Each case breaks one rule in a small model that is otherwise valid. */
#include <math.h>

#include "model/trace/build.h"
#include "model/validate.h"
#include "unit.h"

enum { ABSENT = 999 };

static hl_error err;

static void expect_fault(bool is_valid, const char *words)
{
    assert_false(is_valid);
    if (!strstr(err.message, words))
        fail_msg("\"%s\" lacks \"%s\"", err.message, words);
}

/* Sets one field of the model, checks that this is caught, and puts the value back. */
#define EXPECT_CAUGHT(validate, model, field, value, words) \
    {                                                       \
        __typeof__(field) sound = (field);                  \
        (field) = (value);                                  \
        expect_fault(validate(model, &err), words);         \
        (field) = sound;                                    \
        assert_true(validate(model, &err));                 \
    }

/* Stack 1 is main, and it calls stacks 2 and 3, which have a row each. */
static hl_profile *small_profile(void)
{
    hl_profile *profile = hl_profile_new();
    const char *names[] = {"main", "parse", "print"};
    uint32_t labels = hl_profile_labels(profile, (hl_labels){HL_NO_ID, HL_NO_ID});
    uint32_t metric = hl_profile_metric(profile, HL_S("cpu"), HL_S("ns"), true);
    for (uint32_t i = 0; i < HL_COUNT(names); i++) {
        hl_frame frame = {hl_profile_string(profile, hl_str_of(names[i]))};
        uint32_t stack =
            hl_tree_child(&profile->tree, i ? 1 : HL_ROOT, hl_profile_frame(profile, frame));
        if (i)
            hl_profile_add_at(profile, (hl_row){HL_FIXED_ONE, 1, stack, labels, metric}, i, &err);
    }
    return profile;
}

TEST(a_broken_profile_is_caught)
{
    hl_profile *profile = small_profile();
    hl_node *nodes = profile->tree.nodes.at;
    hl_row *rows = profile->rows.at;
#define CAUGHT(...) EXPECT_CAUGHT(hl_profile_validate, profile, __VA_ARGS__)
    CAUGHT(profile->frames.at[1].file, ABSENT, "frame 1: a text");
    CAUGHT(profile->labels.at[0].thread, ABSENT, "labels 0: a text");
    CAUGHT(profile->metrics.at[0].unit, ABSENT, "metric 0: a text");
    CAUGHT(profile->period.unit, ABSENT, "the period");
    CAUGHT(profile->duration_ns, -1, "duration is negative");
    CAUGHT(nodes[2].frame, ABSENT, "stack 2: its frame");
    CAUGHT(nodes[0].parent, 1, "stack 0: its parent does not come before");
    CAUGHT(nodes[3].parent, 2, "stack 1: its list of children");
    CAUGHT(nodes[3].next_sibling, 2, "stack 1: its list of children");
    CAUGHT(nodes[2].next_sibling, HL_NONE, "missing from its parent's children");
    CAUGHT(nodes[3].frame, nodes[2].frame, "stack 3: its parent and frame");
    CAUGHT(rows[1].stack, ABSENT, "row 1: its stack, labels or metric");
    CAUGHT(rows[1].labels, ABSENT, "row 1: its stack, labels or metric");
    CAUGHT(rows[1].metric, ABSENT, "row 1: its stack, labels or metric");
    CAUGHT(rows[1].stack, rows[0].stack, "row 1: an earlier row");
    CAUGHT(rows[0].weight, -1, "row 0: its weight is negative");
    CAUGHT(rows[0].weight, 5, "metric 0: its totals");
    CAUGHT(rows[0].samples, 5, "metric 0: its totals");
    CAUGHT(profile->times.at[1].row, ABSENT, "sample time 1");
#undef CAUGHT
    hl_profile_free(profile);
}

/* A span from 0 to 100 holds one from 10 to 30 and one from 40 to 60, which a flow joins. */
static hl_trace *small_trace(void)
{
    hl_trace *trace = NULL;
    hl_trace_open_input(&trace, "small");
    uint32_t track =
        hl_trace_thread(trace, hl_trace_process(trace, hl_numbered(1)), hl_numbered(1));
    hl_buf list = {0};
    hl_args_put_text(&list, HL_ARG_TEXT, HL_KEY("file"), HL_S("main.c"));
    hl_args_put_end(&list);
    hl_trace_add_span(trace, track,
                      (hl_span){0, 100, .args = hl_trace_add_args(trace, hl_buf_str(&list))});
    hl_buf_free(&list);
    hl_trace_add_span(trace, track, (hl_span){10, 20});
    hl_trace_add_span(trace, track, (hl_span){40, 20});
    hl_trace_add_mark(trace, (hl_mark){5, track, .phase = 'i'});
    hl_trace_add_flow_point(trace, (hl_flow_point){15, 1, track, .phase = 's'});
    hl_trace_add_flow_point(trace, (hl_flow_point){45, 1, track, .phase = 'f'});
    expect_fault(hl_trace_validate(trace, &err), "still open");
    hl_trace_close_input(trace, 1);
    return trace;
}

TEST(a_broken_trace_is_caught)
{
    hl_trace *trace = small_trace();
    hl_span *spans = trace->tracks.at[0].spans.at;
#define CAUGHT(...) EXPECT_CAUGHT(hl_trace_validate, trace, __VA_ARGS__)
    CAUGHT(trace->inputs.at[0], ABSENT, "the trace: a text");
    CAUGHT(trace->start, 101, "ends before it starts");
    CAUGHT(trace->facts, ABSENT, "the trace: its arguments");
    CAUGHT(trace->processes.at[0].name, ABSENT, "process 0: a text");
    CAUGHT(trace->processes.at[0].input, 1, "process 0: its input");
    CAUGHT(trace->tracks.at[0].name, ABSENT, "track 0: a text");
    CAUGHT(trace->tracks.at[0].process, 1, "track 0: its process");
    CAUGHT(spans[1].category, ABSENT, "span 1: a text");
    CAUGHT(spans[1].end_args, ABSENT, "span 1: its arguments");
    CAUGHT(trace->arg_bytes.len, 4, "span 0: its arguments");
    CAUGHT(spans[1].duration, -1, "span 1: its start or duration");
    CAUGHT(spans[2].start, INT64_MAX, "span 2: its start or duration");
    CAUGHT(trace->end, 99, "span 0: it lies outside");
    CAUGHT(spans[1].flags, HL_SPAN_END_EVENT, "span 1: it is an end");
    CAUGHT(spans[1].flags, HL_SPAN_UNFINISHED, "span 1: it is unfinished");
    CAUGHT(spans[2].start, 5, "span 2: it starts before");
    CAUGHT(spans[1].parent, 2, "span 1: its parent does not come before");
    CAUGHT(spans[2].parent, 1, "span 2: it ends after its parent");
    CAUGHT(spans[0].flags, HL_SPAN_OVERLAPPING, "does not nest");
    CAUGHT(spans[0].flags, HL_SPAN_KERNEL, "does not nest");
    CAUGHT(trace->tracks.at[0].kind, HL_TRACK_ASYNC, "does not nest");
    CAUGHT(trace->marks.at[0].track, 1, "mark 0: its track");
    CAUGHT(trace->marks.at[0].time, INT64_MIN, "mark 0: its time");
    CAUGHT(trace->flow_points.at[1].span, 3, "flow point 1: its span");
    CAUGHT(trace->flow_points.at[1].span, HL_NONE, "flow 0");
    CAUGHT(trace->flows.at[0].from, 2, "flow 0");
#undef CAUGHT
    hl_trace_free(trace);
}

TEST(broken_runs_are_caught)
{
    hl_runs *runs = HL_NEW(hl_runs, 1);
    hl_runs_add(runs, HL_S("sort"), HL_S("quick"));
    hl_runs_add_label(runs, HL_S("host"), HL_S("a"));
    hl_runs_add_value(runs, hl_runs_metric(runs, HL_S("time"), HL_S("s"), false), 1.5);
    hl_runs_add_failure(runs, HL_S("sort"), HL_S("bogo"), false);
    hl_runs_add_failure(runs, HL_S("sort"), HL_S("bogo"), false);
    hl_measurement *first = runs->measurements.at;
#define CAUGHT(...) EXPECT_CAUGHT(hl_runs_validate, runs, __VA_ARGS__)
    CAUGHT(runs->metrics.at[0].name, ABSENT, "metric 0: a text");
    CAUGHT(runs->metrics.at[0].stored_per_unit, 0, "metric 0: its scale");
    CAUGHT(runs->labels.at[0].text, ABSENT, "label 0: a text");
    CAUGHT(runs->values.at[0].metric, 1, "value 0: its metric");
    CAUGHT(runs->values.at[0].stored, NAN, "value 0: it is not finite");
    CAUGHT(first->scope, ABSENT, "measurement 0: a text");
    CAUGHT(first->label_count, 2, "measurement 0: its labels or values");
    CAUGHT(first->first_value, UINT32_MAX, "measurement 0: its labels or values");
    CAUGHT(first->stands_for, 1, "measurement 0: it is a summary");
    CAUGHT(runs->failures.at[0].reason, ABSENT, "failure 0: a text");
    CAUGHT(runs->failures.at[0].run.variant, ABSENT, "failure 0: a text");
    CAUGHT(runs->failures.at[0].run.value_count, 1, "failure 0: it has values");
    CAUGHT(runs->failures.at[1].position, 2, "failure 1: its position");
    CAUGHT(runs->failures.at[1].position, 0, "failure 1: its position");
#undef CAUGHT
    hl_runs_free(runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_profile_is_caught),
        cmocka_unit_test(a_broken_trace_is_caught),
        cmocka_unit_test(broken_runs_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
