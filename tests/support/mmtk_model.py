"""Converting MMTk logs in tests: through hotlap, and through a plain model of the rules."""

import json
import random
from collections import Counter, defaultdict
from types import SimpleNamespace

from support import run


def convert(log, *flags, **options):
    """The events, by time, and what was printed on standard error."""
    done = run("convert", "--to", "json", *flags, stdin=log, **options)
    return sorted(json.loads(done.stdout)["traceEvents"], key=lambda e: e.get("ts", 0)), done.stderr


def bag(events):
    """Events in any order, but with their arguments in order and true apart from 1."""
    return Counter(
        json.dumps(sorted({**event, "ts": float(event["ts"])}.items())) for event in events
    )


def event(name, ph, tid, ts, **args):
    return {"name": name, "ph": ph, "tid": tid, "ts": ts, "args": args}


def random_log(seed, lines=1500):
    """Records are lost and out of order, and many have the same time."""
    rng = random.Random(seed)
    records, now, working = [], 5000, {}
    for _ in range(lines):
        now += rng.choice([0, 1, 999, 123456])
        tid, roll, n = rng.randrange(10, 14), rng.random(), rng.randrange(50)
        if roll < 0.04:
            head, fields = f"GC,{rng.choice('BBE')}", []
        elif roll < 0.45 and tid in working:
            head, fields = "WORK,E", [working.pop(tid)]
        elif roll < 0.45:
            head, fields = "WORK,B", [working.setdefault(tid, rng.randrange(1, 4)), 9]
        else:
            head, fields = rng.choice(
                [
                    ("gen_full_heap,meta", [n % 2]),
                    ("roots,meta", [0, n]),
                    ("sweep_chunk,meta", [n]),
                    ("BUCKET_OPEN,i", [n]),
                    ("own,meta", [n, "text"]),
                    ("tick,i", [n]),
                ]
            )
        if rng.random() > 0.05:
            records.insert(len(records) - rng.choice([0] * 9 + [3]), [head, tid, now, *fields])
    text = "".join(",".join(map(str, record)) + "\n" for record in records)
    return text + "@type_name[1]: one\n@type_name[2]: two<a, b>\n@type_name[3]: \n"


def model(log, handler=""):
    """Converts a random_log eagerly, as visualize.py does, but mending the damage."""
    hooks = {"enrich_event_extra": lambda *_: None, "enrich_meta_extra": lambda *_: None}
    exec(handler, hooks)
    rows = [line.split(",") for line in log.splitlines() if line[0] != "@"]
    rows.sort(key=lambda row: int(row[3]))
    state = SimpleNamespace(results=[], current_gc=None, start_time=int(rows[0][3]))
    state.type_id_name, state.current_work_packet = {}, defaultdict(lambda: None)
    for name, ph, tid, ts, *fields in rows:
        tid, ts = int(tid), int(ts)
        gc, packet = state.current_gc, state.current_work_packet[tid]
        new = event(name, ph, 0 if name == "GC" else tid, (ts - state.start_time) / 1000)
        if name == "gen_full_heap" and gc:
            gc["args"]["full_heap"] = fields[0] != "0"
        elif name == "roots" and packet:
            item = {"kind": "normal_roots", "num_slots": int(fields[1])}
            packet["args"].setdefault("roots", []).append(item)
        elif name == "sweep_chunk" and packet:
            packet["args"]["allocated_blocks"] = int(fields[0])
        elif ph == "meta":
            hooks["enrich_meta_extra"](state, name, tid, ts, gc, packet, fields)
        elif name in ("GC", "WORK"):
            take_edge(state, new, gc if name == "GC" else packet, fields)
        else:
            if name == "BUCKET_OPEN":
                new["args"]["stage"] = int(fields[0])
            else:
                hooks["enrich_event_extra"](state, name, ph, tid, ts, new, fields)
            state.results.append(new)
    for result in state.results:
        if result["name"] == "WORK":
            result["name"] = ["one", "two<a, b>", "(unknown:3)"][result["args"]["type_id"] - 1]
    return state.results


def take_edge(state, new, opened, fields):
    begins = new["ph"] == "B"
    own = {"type_id": int(fields[0])} if fields else {}
    if opened:
        its = {"type_id": opened["args"]["type_id"]} if fields else {}
        if begins or its != own:
            opened["args"]["incomplete"] = True
        state.results.append({**new, "ph": "E", "args": its})
    if begins:
        new["args"] = own
        state.results.append(new)
    if new["name"] == "GC":
        state.current_gc = new if begins else None
    else:
        state.current_work_packet[new["tid"]] = new if begins else None
