/* gate.h: the one rule behind every --fail-above. A command lists what it found as checks, and
 * hl_gate_judge says what each means and what follows from all. docs/reference/gates.md has the
 * rule. */
#ifndef HL_GATE_H
#define HL_GATE_H

#include "base/base.h"
#include "stats/compare.h"

enum { HL_GATE_ENOUGH_RUNS = 4 };

typedef enum { HL_GATE_PASSED, HL_GATE_UNDECIDED, HL_GATE_TRIPPED } hl_gate_result;

typedef struct {
    double limit; /* How much worse a figure may get, as a fraction. NaN if there is no gate. */
    bool fail_undecided;
} hl_gate_options;

/* In the order in which they are reported. */
typedef enum {
    HL_CHECK_FAILED,       /* `count` runs of `name` failed in `where`. Either text may be empty. */
    HL_CHECK_UNUSABLE,     /* Results in the file `where`, or the series `name`, are unreadable. */
    HL_CHECK_NOTHING_LEFT, /* hl_gate_judge adds this if no figure was compared. */
    HL_CHECK_INHERITED,    /* A `change` that the earlier commit `where` made, and that remains. */
    HL_CHECK_CHANGE,       /* `name` was compared. In a history, `where` is the commit to blame. */
    HL_CHECK_INCOMPLETE,   /* The profile or trace `where` lacks a small part. */
    HL_CHECK_NO_PAST,      /* A history's first commit. */
    HL_CHECK_VANISHED,
    HL_CHECK_APPEARED,
} hl_check_kind;

/* How far the interval of a change can be taken at its word. */
typedef enum {
    HL_SIGNAL_NONE,     /* Among all the checks, noise explains the change. */
    HL_SIGNAL_ALONE,    /* It is real, and the interval is a 95% one for this check alone. */
    HL_SIGNAL_TOGETHER, /* The interval needs no widening for the number of checks. */
} hl_signal;

typedef struct {
    hl_check_kind kind;
    hl_str name, where;
    /* Of failed runs; or of a change that has a `where`, how many commits ago that was. */
    size_t count;

    hl_change change; /* Infinite from 0. The interval is NaN if there is none. */
    bool more_is_better;
    hl_signal signal;
    bool few_runs; /* A side has fewer than HL_GATE_ENOUGH_RUNS. */
    /* It is a result from a file, whose interval a busy moment can widen without end. */
    bool of_suite;
    /* Of such a result: how many benchmarks beside it show how steady the machine was, what
     * they show, and the part of its own |log(new / base)| that its best repeats do not show. */
    size_t peers;
    hl_unsteadiness machine;
    double unconfirmed;
    bool may_be_spike; /* Why a history's young step has no signal yet. */
    bool advisory;     /* It is reported if it would trip the gate, but decides nothing. */

    /* From hl_gate_judge. */
    hl_gate_result result;
    bool gross; /* It tripped by its sheer size, and not by its interval. */
} hl_gate_check;

/* All zero, but for the options, is empty. */
typedef struct {
    hl_gate_options options;
    HL_VEC(hl_gate_check) checks; /* Once judged, the gravest first. */
    hl_gate_result result;
    hl_arena arena;
} hl_gate;

static inline bool hl_gate_is_set(const hl_gate *gate)
{
    return !__builtin_isnan(gate->options.limit);
}

/* Copies the check's texts. */
void hl_gate_add(hl_gate *gate, hl_gate_check check);

/* Call it once, after the last check. */
void hl_gate_judge(hl_gate *gate);

/* What hl_gate_judge makes of one HL_CHECK_CHANGE among `tests` of them. */
hl_gate_result hl_gate_judge_change(hl_gate_check *check, double limit, size_t tests);

/* "passed", "undecided" or "tripped". */
const char *hl_gate_result_name(hl_gate_result result);

void hl_gate_free(hl_gate *gate);

#endif
