#include "io/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { STEP = 64 * 1024 };

int hl_open_regular_file(int folder, const char *path, struct stat *info)
{
    if (fstatat(folder, path, info, 0) != 0 || !S_ISREG(info->st_mode))
        return -1;
    return openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool hl_read_small_file(int folder, const char *path, hl_buf *out)
{
    out->len = 0;
    struct stat info;
    int fd = hl_open_regular_file(folder, path, &info);
    if (fd < 0)
        return false;
    ssize_t count;
    do {
        count = read(fd, hl_buf_reserve(out, STEP), STEP);
        out->len += (size_t)HL_MAX(count, 0);
    } while (count > 0 || (count < 0 && errno == EINTR));
    close(fd);
    if (count < 0)
        out->len = 0;
    return count == 0;
}

hl_str hl_small_file_text(hl_arena *arena, const char *path)
{
    hl_buf text = {0};
    hl_read_small_file(AT_FDCWD, path, &text);
    return hl_str_from_buf(arena, &text);
}
