/* record.h for a build without the `linux` feature. */
#include "measure/record.h"

bool hl_perf_is_allowed(void)
{
    return false;
}

bool hl_sampler_buffers_are_small(void)
{
    return false;
}

bool hl_record(const hl_record_request *request, hl_recording *out, hl_error *err)
{
    (void)request, (void)out;
    return hl_fail(
        err, HL_ERR_SYSTEM,
        "recording needs Linux, and a hotlap built with its `linux` feature; record with "
        "samply or DTrace, whose files hotlap reads");
}
