/* view_frames.h: what each frame and thread of a profile becomes in a view. */
#ifndef HL_VIEW_FRAMES_H
#define HL_VIEW_FRAMES_H

#include "analyze/profile/view.h"

/* What the filters say of a frame. */
enum { HL_FOCUSED = 1, HL_IGNORED = 2, HL_HIDDEN = 4, HL_SKIPS_CALLERS = 8 };

typedef struct {
    uint32_t first, count; /* A run of `functions`. */
} hl_spelling;

typedef struct {
    const hl_profile *profile;
    const hl_view_options *options;
    hl_view *view;
    hl_namer namer;
    hl_buf spelt, name;
    uint8_t *verdicts;
    hl_spelling *spellings; /* For each frame; then, in the peers' styles, for each in Java. */
    hl_ids functions;
    hl_index function_ids;
} hl_view_frames;

/* Applies the filters to every frame. Release `frames` even if this fails. Without a
 * `view`, they can be judged and named, but not made into functions. */
bool hl_view_frames_init(hl_view_frames *frames, const hl_profile *profile,
                         const hl_view_options *options, hl_view *view, const hl_observer *observer,
                         hl_error *err);
void hl_view_frames_free(hl_view_frames *frames);

/* For each stack, what the filters say of any of its frames. The caller frees it. */
uint8_t *hl_view_frames_judge_stacks(const hl_view_frames *frames);

static inline bool hl_verdict_keeps(uint8_t verdict, const hl_view_options *options)
{
    return (verdict & (HL_FOCUSED | HL_IGNORED)) == (options->focus ? HL_FOCUSED : 0);
}

/* A frame's name in the options' style. Valid until `frames` is next used. */
hl_str hl_view_frames_name(hl_view_frames *frames, const hl_frame *frame);

/* The functions that stand for a frame, outermost first. Only the peers' styles know `in_java`. */
hl_spelling hl_view_frames_spell(hl_view_frames *frames, uint32_t frame, bool in_java);

/* Whether each frame stands for one function, whose id is the frame's own. Ask before any other
 * function is made. */
bool hl_view_frames_are_functions(hl_view_frames *frames);

/* The function that stands for a thread; HL_NONE if the labels say nothing of one. */
uint32_t hl_view_frames_thread(hl_view_frames *frames, const hl_labels *labels);
/* The one that stands for the value of the options' label. */
uint32_t hl_view_frames_label(hl_view_frames *frames, const hl_labels *labels);

#endif
