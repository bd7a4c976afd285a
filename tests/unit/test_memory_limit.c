/* The limits of cgroups, read from a folder that is laid out as the kernel's is. */
#include "io/files.h"
#include "io/memory_limit.h"
#include "io/temp.h"
#include "unit.h"

static const struct {
    const char *path, *text;
} files[] = {
    {"job/memory.max", "2000000000\n"},
    {"job/memory.high", "max\n"},
    {"job/step/memory.max", "max\n"},
    {"job/slowed/memory.high", "1500000000\n"},
    {"other/memory.max", "max\n"},
    {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
    {"memory/old/memory.limit_in_bytes", "3000000000\n"},
};

TEST(the_least_limit_on_the_way_up_counts)
{
    hl_temp *folder;
    hl_arena arena = {0};
    assert_true(hl_temp_folder(&folder, HL_UNREPORTED));
    const char *root = hl_temp_path(folder);
    for (size_t i = 0; i < HL_COUNT(files); i++) {
        const char *path = hl_path_join(&arena, root, files[i].path);
        assert_true(hl_make_folders(hl_path_parent(&arena, path), HL_UNREPORTED));
        assert_true(hl_write_file(path, hl_str_of(files[i].text), HL_UNREPORTED));
    }
    assert_int_equal(hl_cgroup_memory_limit(HL_S("0::/job/step\n"), root), 2000000000);
    assert_int_equal(hl_cgroup_memory_limit(HL_S("0::/job/slowed\n"), root), 1500000000);
    assert_int_equal(hl_cgroup_memory_limit(HL_S("0::/other\n"), root), UINT64_MAX);
    assert_int_equal(hl_cgroup_memory_limit(HL_S(""), root), UINT64_MAX);
    assert_int_equal(hl_cgroup_memory_limit(HL_S("5:cpu:/job\n4:memory:/old/x\n0::/\n"), root),
                     3000000000);
    /* A container has its own cgroup at the root, whatever the path says. */
    const char *container = hl_path_join(&arena, root, "job");
    assert_int_equal(hl_cgroup_memory_limit(HL_S("0::/\n"), container), 2000000000);
    assert_int_equal(hl_cgroup_memory_limit(HL_S("0::/docker/1f\n"), container), 2000000000);
    hl_temp_remove(folder);
    hl_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_limit_on_the_way_up_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
