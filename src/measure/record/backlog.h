/* backlog.h: the records that have left the kernel's buffers and wait for the replay, in chunks.
 *
 * On a crowded machine a thread can lose its processor at any point, for most of a second. So no
 * lock is held while records are copied, and nothing here calls malloc: a thread that is held up
 * finds that another has taken the same records, and drops its copy. */
#ifndef HL_RECORD_BACKLOG_H
#define HL_RECORD_BACKLOG_H

#include "measure/record/sampler.h"

typedef struct hl_backlog hl_backlog;

/* If writers wait for room and lose nothing, it keeps far less. */
hl_backlog *hl_backlog_open(hl_sampler *sampler, bool writers_wait);
void hl_backlog_close(hl_backlog *backlog);

/* Moves one chunk of records out of the kernel's buffers, and says whether there is more to move in
 * this round. When the backlog is full they stay there, and the kernel counts what it has to drop.
 * Any thread may call it, with a `pass` of its own. */
bool hl_backlog_take(hl_backlog *backlog, hl_sampler_pass *pass);

/* The whole records of the oldest chunk, or nothing, and removing that chunk. One thread at a time
 * may use these. */
hl_str hl_backlog_oldest(hl_backlog *backlog);
void hl_backlog_drop_oldest(hl_backlog *backlog);

#endif
