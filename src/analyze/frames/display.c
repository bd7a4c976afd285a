#include "analyze/frames/display.h"

static bool is_generated(const hl_screen *screen, hl_args showing)
{
    hl_arg type;
    if (!hl_args_find(showing, HL_S("frame_type"), &type) || type.kind != HL_ARG_TEXT)
        return false;
    for (hl_str rest = hl_str_of(screen->rendered_types), one; hl_str_split(&rest, ',', &one);)
        if (hl_str_eq(type.text, one))
            return false;
    return type.text.len > 0;
}

typedef HL_VEC(double) durations;

static void add_showing(hl_iteration_display *display, durations *times_us, const hl_screen *screen,
                        hl_args showing)
{
    hl_arg arg;
    double ms;
    if (hl_args_find(showing, HL_S("displayed_ms"), &arg) && hl_arg_to_real(&arg, &ms) && ms > 0 &&
        ms < (double)HL_TIME_LIMIT / 1e6)
        HL_PUSH(*times_us, ms * 1000);
    display->generated += is_generated(screen, showing);
}

hl_iteration_display hl_iteration_display_of(const hl_iterations *iterations)
{
    hl_iteration_display display = {0};
    const hl_screen *screen = iterations->kind->screen;
    HL_AUTOFREE durations times_us = {0};
    for (size_t i = 0; i < iterations->selected.len; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        hl_args args = hl_trace_args(iterations->trace, iteration->span->args);
        display.dropped += hl_iteration_figure(iterations, iteration, HL_S("dropped")) > 0;
        hl_arg showings;
        if (!hl_args_find(args, HL_S("shown_as"), &showings) || showings.kind != HL_ARG_ARRAY)
            add_showing(&display, &times_us, screen, args);
        else
            for (hl_arg one; hl_args_next(&showings.inside, &one) && hl_arg_nests(&one);)
                add_showing(&display, &times_us, screen, one.inside);
    }
    if (times_us.len)
        display.shown = hl_iteration_distribution_of(times_us.at, times_us.len, 0);
    return display;
}
