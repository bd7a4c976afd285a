#include "io/spill.h"

#include <errno.h>
#include <unistd.h>

#include "io/files.h"
#include "io/pager.h"
#include "io/temp.h"

static void write_out(hl_spill *spill)
{
    hl_error unreported;
    spill->has_file = spill->has_file || hl_temp_nameless(&spill->fd, &unreported);
    spill->cannot_write = !spill->has_file || !hl_write_all(spill->fd, hl_buf_str(&spill->recent));
    if (spill->cannot_write) {
        hl_temp_note_no_room();
        return;
    }
    spill->written += spill->recent.len;
    spill->recent.len = 0;
}

uint64_t hl_spill_add(hl_spill *spill, hl_str bytes)
{
    /* Once there is a file, small writes keep the buffer in the cache. */
    size_t limit =
        spill->has_file || hl_memory_is_short() ? spill->memory_limit / 64 : spill->memory_limit;
    if (spill->recent.len + bytes.len > limit && !spill->cannot_write)
        write_out(spill);
    uint64_t offset = spill->written + spill->recent.len;
    hl_buf_add(&spill->recent, bytes);
    return offset;
}

bool hl_spill_read(const hl_spill *spill, uint64_t offset, size_t size, char *into, hl_error *err)
{
    if (offset >= spill->written) {
        memcpy(into, spill->recent.ptr + (offset - spill->written), size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(spill->fd, into + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = EIO;
        if (got <= 0 && errno != EINTR)
            return hl_fail_errno(err, "cannot read back a temporary file");
        done += (size_t)HL_MAX(got, 0);
    }
    return true;
}

void hl_spill_free(hl_spill *spill)
{
    if (spill->has_file)
        close(spill->fd);
    hl_buf_free(&spill->recent);
}
