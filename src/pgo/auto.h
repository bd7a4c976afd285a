/* auto.h: the whole of PGO on a project as it is: build, train, build again, and prove the gain. */
#ifndef HL_PGO_AUTO_H
#define HL_PGO_AUTO_H

#include "pgo/adoption.h"
#include "pgo/bolt.h"
#include "pgo/trial.h"

typedef enum { HL_STAGE_LTO, HL_STAGE_CONTEXT, HL_STAGE_BOLT, HL_STAGES } hl_stage;

typedef struct {
    const char *flag, *key, *prose;
} hl_stage_names;

extern const hl_stage_names hl_stages[HL_STAGES];

/* The project is the current folder. */
typedef struct {
    const char *build, *binary;
    const char *compiler; /* Null for $CC, or else the one that the build asks for. */
    hl_texts training, proof;
    hl_texts linked;     /* Paths in the project that its copies only link to. */
    hl_texts writable;   /* Paths outside the copies that builds and workloads may write to. */
    bool is_unconfined;  /* They may write anywhere. */
    const char *profile; /* To use, and not train; or null. */
    bool stages[HL_STAGES];
    const char *output; /* A folder for the results; null for one beside the project. */
    size_t jobs, retries;
    hl_trial_rules rules;
    bool shows_output;
    const hl_observer *observer;
} hl_auto_plan;

typedef struct {
    bool is_kept;
    const char *fault; /* Why it could not be measured, or null. */
    hl_trial trial;    /* On the training workloads, against the best build before it. */
} hl_stage_result;

/* All zero is empty. Paths are absolute. */
typedef struct {
    hl_arena arena;
    hl_toolchain toolchain;
    hl_stage_result stages[HL_STAGES];
    hl_trial proof;
    bool has_output; /* Some workload of the proof prints something. */
    const char *binary, *baseline, *profile;
    const char *library_path;        /* NAME=VALUE, if the binary needs libraries from its tree. */
    const char *bolt, *bolt_profile; /* Null unless that stage was kept. */
    hl_adoption adoption;
    hl_confine_method confinement;
} hl_auto_result;

/* `out` needs freeing even on failure. */
bool hl_auto_run(const hl_auto_plan *plan, hl_auto_result *out, hl_error *err);

#endif
