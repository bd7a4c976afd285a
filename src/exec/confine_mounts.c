/* Confinement by a mount namespace, in which all is read-only but what the rules allow. A child
 * builds the namespace and ends; descriptors keep it alive, and each program joins it by setns. */
#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "exec/child.h"
#include "exec/confine_methods.h"
#include "io/proc.h"

#ifndef AT_RECURSIVE
#define AT_RECURSIVE 0x8000
#endif

/* A tree of mounts that is attached nowhere yet. It keeps the flags that it had when it was cloned,
 * and stays reachable when its source is covered. */
typedef struct {
    const char *place;
    int tree;
} binding;

typedef HL_VEC(binding) bindings;

static bool set_attributes(int tree, const char *path, struct mount_attr attributes)
{
    return syscall(SYS_mount_setattr, tree, path, AT_RECURSIVE | AT_EMPTY_PATH, &attributes,
                   sizeof attributes) == 0;
}

static bool make_read_only(int tree, const char *path, hl_error *err)
{
    return set_attributes(tree, path, (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY}) ||
           hl_fail_errno(err, "cannot make a mount read-only");
}

static bool clone_tree(const char *source, int *tree, hl_error *err)
{
    *tree = (int)syscall(SYS_open_tree, AT_FDCWD, source,
                         OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    return *tree >= 0 || hl_fail_errno(err, "cannot mount %s", source);
}

static bool attach(int tree, const char *place, hl_error *err)
{
    bool ok = syscall(SYS_move_mount, tree, "", AT_FDCWD, place,
                      MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) == 0 ||
              hl_fail_errno(err, "cannot mount on %s", place);
    close(tree);
    return ok;
}

static bool prepare(bindings *list, const char *source, const char *place, hl_error *err)
{
    HL_PUSH(*list, (binding){place, -1});
    return clone_tree(source, &HL_LAST(*list).tree, err);
}

/* Devices can be written on a read-only mount. /proc must stay writable, for a program to name its
 * threads or to make a user namespace of its own. */
static bool apply_rules(const hl_write_rules *rules, hl_error *err)
{
    HL_AUTOFREE bindings list = {0};
    bool ok = prepare(&list, HL_PROC, HL_PROC, err);
    for (size_t i = 0; ok && i < rules->len; i++) {
        const hl_write_rule *rule = &rules->at[i];
        ok = prepare(&list, rule->path, rule->path, err) &&
             (rule->kind != HL_WRITE_PROTECTED || make_read_only(HL_LAST(list).tree, "", err));
    }
    ok = ok && (hl_rules_allow(rules, "/") || make_read_only(AT_FDCWD, "/", err));
    return ok && HL_ALL(i, list.len,
                        strcmp(list.at[i].place, "/") == 0 ||
                            attach(list.at[i].tree, list.at[i].place, err));
}

/* A writable folder inside the original, such as a cache or the mirror itself, stays in sight. */
static bool replace(const hl_confine_plan *plan, const char *original, hl_arena *arena,
                    hl_error *err)
{
    HL_AUTOFREE bindings list = {0};
    bool ok = prepare(&list, hl_cstr_printf(arena, "%s%s", plan->mirror, original), original, err);
    for (size_t i = 0; ok && i < plan->rules->len; i++) {
        const hl_write_rule *rule = &plan->rules->at[i];
        if (rule->kind != HL_WRITE_PROTECTED && hl_path_is_within(rule->path, original) &&
            strcmp(rule->path, original) != 0 && hl_is_folder(rule->path))
            ok = prepare(&list, rule->path, rule->path, err);
    }
    return ok && HL_ALL(i, list.len,
                        hl_make_folders(list.at[i].place, err) &&
                            attach(list.at[i].tree, list.at[i].place, err));
}

static bool write_setting(const char *path, hl_str text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok = fd >= 0 && hl_write_all(fd, text);
    hl_close(&fd);
    return ok;
}

/* The user keeps their own ids there, and loses its privileges at the next exec. */
static bool unshare_with_user_namespace(hl_arena *arena)
{
    hl_str users = hl_str_printf(arena, "%u %u 1\n", geteuid(), geteuid());
    hl_str groups = hl_str_printf(arena, "%u %u 1\n", getegid(), getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_setting(HL_PROC "/self/uid_map", users) &&
           write_setting(HL_PROC "/self/setgroups", HL_S("deny")) &&
           write_setting(HL_PROC "/self/gid_map", groups);
}

typedef struct {
    bool ok, has_user_namespace;
    hl_error err;
} outcome;

/* As slaves, the mounts still receive what an automounter adds, and pass nothing back. */
static bool build_namespace(const hl_confine_plan *plan, bool *has_user_namespace, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    *has_user_namespace = unshare(CLONE_NEWNS) != 0;
    int everything;
    bool ok = (((!*has_user_namespace || unshare_with_user_namespace(&arena)) &&
                set_attributes(AT_FDCWD, "/", (struct mount_attr){.propagation = MS_SLAVE})) ||
               hl_fail_errno(err, "cannot make a mount namespace")) &&
              apply_rules(plan->rules, err) &&
              (!plan->originals ||
               (clone_tree("/", &everything, err) && attach(everything, plan->originals, err)));
    return ok && HL_ALL(i, plan->replaced_count, replace(plan, plan->replaced[i], &arena, err));
}

_Noreturn static void serve(const hl_confine_plan *plan, int channel)
{
    outcome result = {0};
    result.ok = build_namespace(plan, &result.has_user_namespace, &result.err);
    char end;
    if (send(channel, &result, sizeof result, MSG_NOSIGNAL) == sizeof result)
        recv(channel, &end, 1, 0);
    _exit(0);
}

static bool take(pid_t child, const char *name, int *fd, hl_error *err)
{
    char path[64];
    snprintf(path, sizeof path, HL_PROC "/%d/%s", child, name);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || hl_fail_errno(err, "cannot open %s", path);
}

static bool take_namespace(hl_confinement *confinement, pid_t child, int channel, hl_error *err)
{
    outcome result;
    if (recv(channel, &result, sizeof result, MSG_WAITALL) != sizeof result)
        return hl_fail(err, HL_ERR_SYSTEM, "the process that makes a mount namespace was killed");
    if (!result.ok)
        *err = result.err;
    return result.ok &&
           (!result.has_user_namespace ||
            take(child, "ns/user", &confinement->user_namespace, err)) &&
           take(child, "ns/mnt", &confinement->mount_namespace, err) &&
           take(child, "root", &confinement->root, err);
}

bool hl_mounts_open(hl_confinement *confinement, hl_error *err)
{
    int ends[2];
    if (!hl_open_channel(ends))
        return hl_fail_errno(err, "cannot start a process");
    pid_t child = hl_fork(0);
    if (child == 0) {
        close(ends[0]);
        serve(&confinement->plan, ends[1]);
    }
    bool ok = child > 0 || hl_fail_errno(err, "cannot start a process");
    close(ends[1]);
    ok = ok && take_namespace(confinement, child, ends[0], err);
    close(ends[0]);
    if (child > 0)
        hl_wait_for(child);
    return ok;
}

/* setns moves a process to the namespace's root, which is not its own if it runs in a chroot. */
bool hl_mounts_enter(const hl_confinement *confinement)
{
    return (confinement->user_namespace < 0 ||
            setns(confinement->user_namespace, CLONE_NEWUSER) == 0) &&
           setns(confinement->mount_namespace, CLONE_NEWNS) == 0 &&
           fchdir(confinement->root) == 0 && chroot(".") == 0;
}
