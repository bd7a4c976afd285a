"""Start-up on a small file, against `cat`."""

from dataclasses import replace

from harness import HOTLAP, Command, ask, at_most, cached, run_once, summarise


def main() -> None:
    path = cached("small.folded", lambda out: out.write_text("main;work 9\nmain;rest 5\n"))
    commands = [f"cat {path}", f"{HOTLAP} show {path}"]
    timed = ask("bench", "-N", "--runs=1000", *commands)
    cat, ours = (command["median_s"] for command in timed["commands"])
    print(f"\nstart-up: hotlap show {ours * 1e6:.0f} us, cat {cat * 1e6:.0f} us\n")
    words: dict[str, Command] = {"cat": ["cat", path], "hotlap": [HOTLAP, "show", path]}
    medians = zip(words, (cat, ours), strict=True)
    results = {name: replace(run_once(words[name]), seconds=time) for name, time in medians}
    summarise("start-up: two lines", words, results)
    at_most("time of cat", ours / cat, 3)
