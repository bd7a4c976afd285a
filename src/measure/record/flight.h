/* flight.h: records a JVM that is already running, with its own Flight Recorder.
 *
 * Its compiled code keeps no frame pointers, so samples taken from outside would have neither
 * callers nor names. */
#ifndef HL_RECORD_FLIGHT_H
#define HL_RECORD_FLIGHT_H

#include "io/temp.h"
#include "measure/record.h"

typedef struct {
    const hl_record_request *request;
    uint32_t pid;
    const char *jcmd;
    hl_temp *folder;
    hl_arena arena;
} hl_flight;

/* Starts a recording if the request is for the CPU time of one JVM. False if it is not, or if that
 * JVM refuses, which is told to the observer. */
bool hl_flight_start(const hl_record_request *request, hl_flight *out);

/* Waits until the request's recording is over, and fills `out`. Releases `flight`. */
bool hl_flight_finish(hl_flight *flight, hl_recording *out, hl_error *err);

#endif
