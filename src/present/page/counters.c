/* A trace's counters in a block, as web/report/trace.js reads them. */
#include "base/sort.h"
#include "present/page/timeline.h"

#include <math.h>

typedef struct {
    int64_t time;
    double value;
} reading;

HL_DEFINE_SORT(sort_by_time, reading, a->time < b->time)

typedef struct {
    uint32_t process, name;
    HL_VEC(reading) readings;
} counter;

typedef struct {
    hl_strings names;
    HL_VEC(counter) all;
    size_t readings;
} counters;

static counters gather(const hl_trace *trace)
{
    counters found = {0};
    HL_AUTO(hl_map) ids = {0};
    HL_AUTO(hl_buf) text = {0};
    HL_EACH (const hl_mark, mark, trace->marks) {
        hl_args args = hl_trace_args(trace, mark->phase == 'C' ? mark->args : 0);
        for (hl_arg arg; hl_args_next(&args, &arg);) {
            double value;
            if (!hl_arg_to_real(&arg, &value) || !isfinite(value))
                continue;
            text.len = 0;
            hl_counter_name(trace, mark, arg.key, &text);
            counter fresh = {trace->tracks.at[mark->track].process,
                             hl_strings_intern(&found.names, hl_buf_str(&text))};
            uint32_t id = HL_INTERN(&ids, fresh.process, fresh.name, found.all, fresh);
            HL_PUSH(found.all.at[id].readings, (reading){mark->time - trace->origin, value});
            found.readings++;
        }
    }
    return found;
}

static void add_readings(hl_pack *pack, const reading *readings, size_t count, size_t run)
{
    hl_numbers times = {0};
    hl_numbers values = {0};
    for (size_t first = 0; first < count; first += run) {
        size_t end = HL_MIN(first + run, count);
        size_t least = first;
        size_t greatest = first;
        for (size_t i = first; i < end; i++) {
            least = readings[i].value < readings[least].value ? i : least;
            greatest = readings[i].value > readings[greatest].value ? i : greatest;
        }
        for (size_t i = first; i < end; i++) {
            if (i == least || i == greatest) {
                HL_PUSH(times, (double)readings[i].time);
                HL_PUSH(values, readings[i].value);
            }
        }
    }
    hl_pack_rising_column(pack, "time", &times);
    hl_pack_column(pack, "value", &values);
}

bool hl_pack_counters(hl_pack *pack, const hl_trace *trace, size_t most_values)
{
    counters found = gather(trace);
    size_t run = found.readings > most_values ? 2 * found.readings / most_values + 1 : 1;
    hl_pack_open(pack, "counters", '[');
    HL_EACH (counter, each, found.all) {
        sort_by_time(each->readings.at, each->readings.len);
        hl_pack_open(pack, NULL, '{');
        hl_pack_value(pack, "process", hl_count(each->process));
        hl_pack_text(pack, "name", hl_strings_get(&found.names, each->name));
        add_readings(pack, each->readings.at, each->readings.len, run);
        hl_pack_close(pack, '}');
        free(each->readings.at);
    }
    hl_pack_close(pack, ']');
    free(found.all.at);
    hl_strings_free(&found.names);
    return run > 1;
}
