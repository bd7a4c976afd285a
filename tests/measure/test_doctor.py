"""`hotlap doctor`."""

import json
import os
import resource

import pytest
from sampling import as_ordinary_user
from support import run, run_json


def test_it_finds_what_is_on_the_path_and_says_how_to_get_the_rest(tmp_path):
    for name in ("git", "llvm-profdata-17"):
        (tmp_path / name).touch(0o755)
    checks = {one["name"]: one for one in run_json("doctor", env={"PATH": tmp_path})["checks"]}
    assert checks["git"]["detail"] == str(tmp_path / "git")
    assert checks["llvm-profdata"]["detail"] == str(tmp_path / "llvm-profdata-17")
    assert (checks["clang"]["present"], checks["clang"]["detail"]) == (
        False,
        "apt install clang lld",
    )
    assert "how to get it" in run("doctor", env={"PATH": tmp_path}).stdout


@pytest.mark.native
def test_it_names_the_sampler_that_record_takes_under_a_small_lock_limit():
    def confine():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    assert "CPU timers" in as_ordinary_user("record", "true", preexec_fn=confine)[0].stderr
    checks = json.loads(as_ordinary_user("doctor", "--json", preexec_fn=confine)[0].stdout)[
        "checks"
    ]
    assert "CPU timers" in next(one["detail"] for one in checks if one["name"] == "sampling")
