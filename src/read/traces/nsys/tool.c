#include "read/traces/nsys/tool.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "exec/process.h"
#include "io/proc.h"

static bool exists(const char *pattern)
{
    glob_t found;
    bool any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* How the name of the target folder ends. Arm installs have one for Tegra and one for servers. */
static const char *target_ending(const char *machine)
{
    if (strcmp(machine, "x86_64") == 0)
        return "x64";
    if (strcmp(machine, "aarch64") != 0 && strcmp(machine, "arm64") != 0)
        return machine;
    if (exists(HL_PROC "/device-tree/tegra*"))
        return "tegra-armv8";
    return exists("/sys/module/nvidia") ? "sbsa-armv8" : "armv8";
}

/* Installs are named after their release, as in nsight-systems/2025.3.1. Returns that as one
 * number, or 0 if the path has none. */
static uint64_t release_in(const char *path)
{
    for (const char *at = path; (at = strstr(at, "20")); at++) {
        if ((at > path && hl_is_digit(at[-1])) || strspn(at, "0123456789") != 4 || at[4] != '.')
            continue;
        uint64_t release = 0;
        for (int part = 0; part < 3; part++) {
            uint64_t number = 0;
            for (; hl_is_digit(*at); at++)
                number = (number * 10 + (uint64_t)(*at - '0')) % 10000;
            release = release * 10000 + number;
            at += *at == '.';
        }
        return release;
    }
    return 0;
}

bool hl_nsys_find_installed(const char *const *roots, size_t count, const char *machine,
                            hl_buf *path)
{
    static const char *const depths[] = {"", "/*", "/*/*", "/*/*/*"};
    const char *ending = target_ending(machine);
    hl_buf pattern = {0};
    uint64_t best_release = 0;
    time_t best_time = 0;
    path->len = 0;
    for (size_t i = 0; i < count * HL_COUNT(depths); i++) {
        const char *root = roots[i / HL_COUNT(depths)];
        pattern.len = 0;
        hl_buf_printf(&pattern, "%s%s/target-*-%s/nsys", root, depths[i % HL_COUNT(depths)],
                      ending);
        glob_t found;
        size_t matches = glob(pattern.ptr, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
        for (size_t k = 0; k < matches; k++) {
            const char *candidate = found.gl_pathv[k];
            uint64_t release = release_in(candidate + strlen(root));
            struct stat info;
            if (!hl_is_program(candidate) || stat(candidate, &info) != 0 ||
                release < best_release ||
                (path->len && release == best_release && info.st_mtime <= best_time))
                continue;
            best_release = release;
            best_time = info.st_mtime;
            path->len = 0;
            hl_buf_printf(path, "%s", candidate);
        }
        globfree(&found);
    }
    hl_buf_free(&pattern);
    return path->len > 0;
}

bool hl_nsys_find(const char *given, hl_buf *path, hl_error *err)
{
    if (given) {
        hl_buf_printf(path, "%s%s", given, hl_is_program(given) ? "" : "/nsys");
        return hl_is_program(path->ptr) ||
               hl_fail(err, HL_ERR_CHILD,
                       "--nsys %s is neither the nsys program nor a folder that holds it", given);
    }
    static const char *const roots[] = {"/opt/nvidia", "/usr/local/cuda"};
    struct utsname system;
    hl_arena arena = {0};
    path->len = 0;
    hl_buf_add_text(path, hl_find_program(&arena, NULL, "nsys"));
    hl_arena_free(&arena);
    if (hl_buf_cstr(path)[0] ||
        (uname(&system) == 0 &&
         hl_nsys_find_installed(roots, HL_COUNT(roots), system.machine, path)))
        return true;
    return hl_fail(err, HL_ERR_CHILD,
                   "only nsys can open a report, and it is not on PATH or under /opt/nvidia or "
                   "/usr/local/cuda; give --nsys PATH, or read the result of `nsys export --type "
                   "sqlite REPORT` from a machine that has it");
}
