/* Confinement by Landlock, whose rules can only allow: a right on a folder holds for all below it.
 */
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "exec/confine_methods.h"
#include "io/folder_walk.h"
#include "io/proc.h"

/* LANDLOCK_ACCESS_FS_REFER and _TRUNCATE, which older headers lack. */
enum { REFER = 1 << 13, REFER_SINCE_ABI = 2, TRUNCATE = 1 << 14, TRUNCATE_SINCE_ABI = 3 };

enum {
    FILE_RIGHTS = LANDLOCK_ACCESS_FS_WRITE_FILE | TRUNCATE,
    FOLDER_RIGHTS = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                    LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
                    LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                    LANDLOCK_ACCESS_FS_MAKE_SYM | REFER,
};

static bool is_protected(const hl_write_rules *rules, const char *path)
{
    for (size_t i = 0; i < rules->len; i++)
        if (strcmp(rules->at[i].path, path) == 0)
            return rules->at[i].kind == HL_WRITE_PROTECTED;
    return false;
}

/* What cannot be opened, or takes no rule, stays unwritable. A link is not followed. */
static void add_rule(int ruleset, const char *path, uint64_t rights)
{
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0)
        return;
    if (fstat(fd, &info) == 0 && !S_ISLNK(info.st_mode)) {
        struct landlock_path_beneath_attr rule = {
            S_ISDIR(info.st_mode) ? rights : rights & FILE_RIGHTS, fd};
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }
    close(fd);
}

/* A folder that holds something protected cannot be allowed as a whole, so its other entries are,
 * one by one. Nothing can then be added to the folder itself. */
static void allow(const hl_confinement *confinement, const char *path, uint64_t rights)
{
    HL_AUTO(hl_folder_walk) walk = {0};
    for (hl_folder_walk_add(&walk, path); hl_folder_walk_next(&walk);) {
        if (!hl_rules_protect_within(confinement->plan.rules, walk.path))
            add_rule(confinement->ruleset, walk.path, rights);
        else if (!is_protected(confinement->plan.rules, walk.path))
            hl_folder_walk_enter(&walk, walk.path, HL_UNREPORTED);
    }
}

bool hl_landlock_open(hl_confinement *confinement, hl_error *err)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    uint64_t unknown =
        (abi < REFER_SINCE_ABI ? REFER : 0U) | (abi < TRUNCATE_SINCE_ABI ? TRUNCATE : 0U);
    uint64_t rights = (FILE_RIGHTS | FOLDER_RIGHTS) & ~unknown;
    struct landlock_ruleset_attr handled = {.handled_access_fs = rights};
    confinement->ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (confinement->ruleset < 0)
        return hl_fail_errno(err, "cannot use Landlock");
    allow(confinement, "/dev", rights & FILE_RIGHTS);
    allow(confinement, HL_PROC, rights & FILE_RIGHTS);
    const hl_write_rules *rules = confinement->plan.rules;
    for (size_t i = 0; i < rules->len; i++)
        allow(confinement, rules->at[i].path, rights);
    return true;
}

bool hl_landlock_enter(const hl_confinement *confinement)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_landlock_restrict_self, confinement->ruleset, 0) == 0;
}
