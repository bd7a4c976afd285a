#include "model/units.h"

#include "base/loops.h"
#include "base/mem.h"

static const struct {
    const char *unit, *word;
    int64_t ns;
} times[] = {
    {"s", "seconds", 1000000000},
    {"ms", "milliseconds", 1000000},
    {"us", "microseconds", 1000},
    {"ns", "nanoseconds", 1},
};

/* HL_COUNT(times) if it is neither spelling of any. */
static size_t find_time(hl_str text)
{
    return HL_COUNT_WHILE(k, HL_COUNT(times),
                          !hl_str_eq(text, hl_str_of(times[k].unit)) &&
                              !hl_str_eq(text, hl_str_of(times[k].word)));
}

hl_str hl_unit_shortened(hl_str word)
{
    size_t i = find_time(word);
    return i < HL_COUNT(times) ? hl_str_of(times[i].unit) : word;
}

hl_str hl_unit_spelt_out(hl_str unit)
{
    size_t i = find_time(unit);
    if (i < HL_COUNT(times))
        return hl_str_of(times[i].word);
    return hl_str_eq(unit, HL_S("samples")) ? HL_S("count") : unit;
}

hl_str hl_unit_finer(hl_str unit)
{
    size_t i = find_time(unit) + 1;
    return i < HL_COUNT(times) ? hl_str_of(times[i].unit) : HL_S("");
}

int64_t hl_unit_nanoseconds(hl_str unit)
{
    size_t i = find_time(unit);
    return i < HL_COUNT(times) ? times[i].ns : 0;
}

hl_str hl_metric_without_unit(hl_str name, hl_str unit)
{
    hl_str type = name;
    bool ends_in_unit =
        hl_str_take_end(&type, hl_unit_spelt_out(unit)) || hl_str_take_end(&type, unit);
    return ends_in_unit && hl_str_take_end(&type, HL_S("/")) ? type : name;
}

bool hl_metric_is_steady(hl_str name, hl_str unit)
{
    /* JMH has "gc.alloc.rate" in MB/sec beside "gc.alloc.rate.norm" in B/op. */
    bool involves_time = hl_unit_nanoseconds(unit) || hl_str_contains(unit, HL_S("/s"));
    /* Valgrind's simulated instructions, accesses, cache misses and branches. */
    bool is_simulated = hl_str_is_in(name, "Instructions Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw "
                                           "I2mr D2mr D2mw Bc Bcm Bi Bim Ge sysCount");
    return !involves_time && (hl_str_contains(name, HL_S("alloc")) ||
                              hl_str_is_in(name, "B/op calls") || is_simulated);
}
