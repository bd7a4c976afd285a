"""`hotlap doctor`."""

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
