/* results.h: what the readers of other tools' benchmark results share. A reader either gets the
 * whole text, or streams it and holds one entry at a time. */
#ifndef HL_READ_RESULTS_H
#define HL_READ_RESULTS_H

#include "io/json_stream.h"
#include "read/damage.h"
#include "read/format.h"

typedef struct hl_results {
    hl_str text;
    const char *file;
    const hl_observer *observer;
    hl_runs *runs;
    uint32_t time; /* The metric HL_TIME_METRIC. */
    hl_damage damage;
    bool cut_off; /* The JSON ends between two entries. */
    hl_map repeats;
    hl_ids repeat_counts;
    hl_buf name, scope, scratch;
    hl_json_stream *stream; /* In place of `text`, for hl_results_stream. */
    void *own; /* For the reader's own state, which hl_results_each has no parameter for. */
} hl_results;

/* Reads the source, has `parse` fill the runs, and reports what was unusable. */
bool hl_results_read(hl_source *source, const hl_read_request *request,
                     void (*parse)(hl_results *results), hl_capture *out, hl_error *err);
/* The same for JSON, which `parse` takes from `results->stream`. */
bool hl_results_stream(hl_source *source, const hl_read_request *request,
                       void (*parse)(hl_results *results), hl_capture *out, hl_error *err);
/* The same in two steps, for a reader that streams lines or XML. */
hl_results hl_results_start(const hl_source *source, const hl_read_request *request,
                            hl_capture *out);
bool hl_results_finish(hl_results *results, bool ok, hl_capture *out, hl_error *err);

/* Calls `take` on each whole entry of a JSON array. One that it refuses counts as damage. */
void hl_results_each(hl_results *results, hl_str array,
                     bool (*take)(hl_results *results, hl_str entry));

/* Counts as damage a piece of the results' `text`, or of their stream's last value. */
void hl_results_skip(hl_results *results, hl_str piece);

/* Warns if the JSON number `version` is of a newer schema. */
void hl_results_check_version(hl_results *results, hl_str version, int newest_known);

/* Names the measurements that follow after a JSON string, and empties their scope. False if the
 * value is no string. */
bool hl_results_name(hl_results *results, hl_str name);
/* Adds "key=value" to the scope, from a JSON value. */
void hl_results_add_scope(hl_results *results, hl_str key, hl_str value);
/* For formats with one entry for each benchmark: numbers the scope if both were met before. */
void hl_results_keep_apart(hl_results *results);

/* Starts a measurement. False, with nothing added, unless `seconds` can be a duration. */
bool hl_results_add(hl_results *results, double seconds);
/* Says which process the last measurement came from, counted from 1. */
void hl_results_set_fork(hl_results *results, uint64_t number);
/* Whether a JSON array holds durations, and no fewer than the `stated` number, which may be NaN.
 * People cut the samples short to keep a file small, and then only the summary is right. */
bool hl_results_are_all_samples(hl_str array, double stated);
/* Starts a measurement that has only other figures. */
void hl_results_add_untimed(hl_results *results);
bool hl_results_is_rate(hl_str name, hl_str unit);
/* Adds a figure to it, unless that is NaN. A new metric is better when higher if it is a rate. */
void hl_results_add_figure(hl_results *results, hl_str name, hl_str unit, double value);
/* Records a run of the current name that its tool reports as failed. `timed` says that it was added
 * as a measurement too. */
void hl_results_add_failure(hl_results *results, bool timed);

#endif
