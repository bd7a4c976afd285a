#include "unit.h"

#include "exec/process.h"
#include "io/temp.h"
#include "read/traces/nsys/tool.h"

static bool run_shell(const char *script, const char *argument, int64_t timeout_ms, hl_error *err)
{
    const char *argv[] = {"/bin/sh", "-c", script, argument, NULL};
    return hl_process_run(&(hl_process_request){argv, timeout_ms}, err);
}

TEST(a_program_that_hangs_is_stopped)
{
    hl_error err;
    assert_false(run_shell("sleep 600", NULL, 50, &err));
    assert_string_equal(err.message, "/bin/sh was stopped after 0.05 s");
}

TEST(a_failure_keeps_the_end_of_the_output)
{
    hl_error err;
    assert_false(run_shell("seq 100000; echo cause >&2; exit 3", NULL, 60000, &err));
    assert_true(hl_str_starts(hl_str_of(err.message), HL_S("/bin/sh failed with exit status 3")));
    assert_true(hl_str_ends(hl_str_of(err.message), HL_S("100000 cause")));
}

TEST(the_newest_nsys_for_the_machine_is_chosen)
{
    hl_error err;
    hl_temp *folder;
    assert_true(hl_temp_folder(&folder, &err));
    const char *root = hl_temp_path(folder);
    assert_true(
        run_shell("cd \"$0\" && for d in nsight-systems/2025.10.1/target-linux-x64 "
                  "nsight-systems/2025.9.2/target-linux-x64 nsight-systems-2024.1/target-linux-x64 "
                  "nsight-systems/2026.1.1/target-linux-ppc64le; "
                  "do mkdir -p $d && touch $d/nsys && chmod +x $d/nsys; done",
                  root, 60000, &err));
    hl_buf path = {0};
    assert_true(hl_nsys_find_installed(&root, 1, "x86_64", &path));
    assert_string_equal(path.ptr + strlen(root), "/nsight-systems/2025.10.1/target-linux-x64/nsys");
    assert_false(hl_nsys_find_installed(&root, 1, "aarch64", &path));
    hl_buf_free(&path);
    hl_temp_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_that_hangs_is_stopped),
        cmocka_unit_test(a_failure_keeps_the_end_of_the_output),
        cmocka_unit_test(the_newest_nsys_for_the_machine_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
