"""Launch records for tests, and the scoreboard's figures worked out in Python."""

import json
import math
import random
import statistics


def launch(wl, variant, run, cpu, **more):
    record = {"wl": wl, "label": f"{variant}-r{run}", "variant": variant, "run": run, "ok": True}
    return {**record, "commit": "c0", "commercial": "d0", "cpu": cpu, **more}


def contest(wl, jit, ncpu, **more):
    sides = (("jit", jit), ("ncpu", ncpu))
    return [launch(wl, v, i + 1, cpu, **more) for v, cpus in sides for i, cpu in enumerate(cpus)]


def as_lines(launches):
    return "".join(json.dumps(one) + "\n" for one in launches)


def random_launches(seed, workloads):
    rng = random.Random(seed)
    launches = []
    for number in range(workloads):
        level = 10 ** rng.uniform(-3, 4)
        for variant in ("ncpu", "nship", "jit"):
            for run in range(1, rng.randint(2, 6)):
                cpu = round(level * rng.uniform(0.8, 1.4), rng.choice([5, 17]))
                launches.append(launch(f"w{number}", variant, run, cpu, rss=rng.uniform(9, 99)))
    rng.shuffle(launches)
    return launches


def ratios(launches, baseline):
    costs = {}
    for one in launches:
        costs.setdefault(one["wl"], {}).setdefault(one["variant"], []).append(one["cpu"])
    return {
        wl: round(statistics.median(sides["jit"]) / statistics.median(sides[baseline]), 3)
        for wl, sides in costs.items()
    }


def geometric_mean(values):
    return round(math.exp(statistics.fmean(map(math.log, values))), 3)


def assert_holds(got, wanted, where=""):
    """As the corpus asks: dates aside, and with extra keys allowed."""
    if isinstance(wanted, dict):
        for key in wanted.keys() - {"date"}:
            assert_holds(got[key], wanted[key], f"{where}.{key}")
        extra = got.keys() - wanted.keys()
        assert not where or all(key.endswith("_interval") for key in extra), (where, extra)
    elif isinstance(wanted, list):
        assert len(got) == len(wanted), where
        for index, (one, other) in enumerate(zip(got, wanted, strict=True)):
            assert_holds(one, other, f"{where}[{index}]")
    elif isinstance(wanted, float):
        assert math.isclose(got, wanted, rel_tol=1e-9), where
    else:
        assert got == wanted, where
