"""MMTk logs: the conversion, damaged logs, and `show`."""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest
from mmtk_model import bag, convert, event, model, random_log
from support import CORPUS, DATA, corpus_cases, needs_corpus, run, run_json, unpacked

NAMES = "@type_name[7]: seven\n@type_name[8]: eight\n"
BEGIN, END = "WORK,B,5,1000,7,5\n", "WORK,E,5,3000,7\n"
MARKER = "====MMTK:CUT_HERE====\n"
PACKET = [event("seven", "B", 5, 0, type_id=7), event("seven", "E", 5, 2, type_id=7)]


def reference(path):
    return bag(json.loads(unpacked(path))["traceEvents"])


def test_convert_writes_beside_the_log_what_visualize_py_does(tmp_path):
    log = tmp_path / "run.log"
    log.write_bytes(unpacked(DATA / "mmtk-concurrent.log.gz"))
    run("convert", log, "--strict")
    written = tmp_path / "run.log.json.gz"
    assert written.read_bytes()[:2] == b"\x1f\x8b"
    assert list(json.loads(unpacked(written))) == ["traceEvents"]
    assert reference(written) == reference(DATA / "mmtk-concurrent.json.gz")


@pytest.mark.parametrize(
    "case",
    corpus_cases(
        [
            ["plain-2024", "plain-2024"],
            ["concurrent-2026", "concurrent-2026"],
            ["damaged-2024", "damaged-2024"],
            ["killed-2026", "killed-2026"],
            ["extension-2024", "extension-2024.nohandler"],
        ]
    ),
)
def test_corpus(case):
    events, _ = convert((CORPUS / "mmtk" / f"{case[0]}.log").read_bytes())
    assert bag(events) == reference(CORPUS / "mmtk" / f"{case[1]}.json.gz")


@needs_corpus
def test_a_lossy_log_is_mended():
    log = CORPUS / "mmtk" / "lossy-2024.log"
    events, warnings = convert(log.read_bytes())
    assert len(events) == 1558
    begins = Counter(
        (e["name"] == "GC", "incomplete" in e["args"])
        for e in events
        if e["ph"] == "B" and e["name"] != "plan_end_of_gc"
    )
    assert begins == {(True, False): 18, (False, False): 691, (False, True): 7 + 6}
    for words in ["lost 877 events", "no total: 7,", "was lost: 2,", "no total: 6,", "add to: 1,"]:
        assert words in warnings
    summary = run_json("show", log)
    assert (summary["lost_events"], summary["gc"]["sampled_pauses"]) == (877, 6)


@pytest.mark.threaded
@pytest.mark.parametrize("seed", range(6))
def test_lost_and_unordered_records_agree_with_the_model(seed):
    log = random_log(seed)
    events, warnings = convert(log, "-j", 1)
    assert bag(events) == bag(model(log))
    assert convert(log, "-j", 3, env={"HOTLAP_BLOCK_SIZE": 200}) == (events, warnings)


def args_after(metas, marker=""):
    """The arguments that these meta records give a GC and a packet, less the type id."""
    lines = [meta.replace(",", ",meta,5,2000,", 1) + "\n" for meta in metas]
    events, _ = convert(f"{marker}GC,B,5,0\n{BEGIN}{''.join(lines)}{END}GC,E,6,4000\n{NAMES}")
    assert events[1]["args"].pop("type_id") == 7
    return events[0]["args"] | events[1]["args"]


def test_forms_are_told_apart_by_their_fields_unless_there_is_a_marker():
    assert args_after(["process_slots,3,1"]) == {"process_slots": {"num_slots": 3, "is_roots": 1}}
    assert args_after(["process_slots,3"]) == {"process_slots": {"num_slots": 3}}
    assert args_after(["process_slots,3,1"], MARKER) == {"process_slots": {"num_slots": 3}}
    assert args_after(["immix_defrag,2"]) == {"immix_is_defrag_gc": True}
    assert args_after(["concurrent_trace_objects,3,4,5"]) == {
        "scan_objects": {"objects": 3, "next_objects": 4, "total_objects": 7, "iterations": 5}
    }
    events, _ = convert("gcrequester_request,i,9,5\ngc_requested,i,9,6\n")
    assert [e["tid"] for e in events] == [1, 1]


def test_numbers_keep_every_digit_and_unknown_codes_are_kept():
    most = 2**64 - 1
    assert args_after([f"scan_objects,0,{most}"])["scan_objects"] == {
        "total_scanned": 0,
        "scan_for_slots": -most,
        "scan_and_trace": most,
    }
    defrag = args_after(["immix_defrag,0,1,193"])
    assert defrag["decision_word"] == 193
    details = defrag["desicion_details"]
    assert [key for key in details if details[key]] == ["defrag_enabled", "stress_defrag"]
    assert args_after(["concurrent_pause_determined,0"]) == {"pause": "(Unknown:0)"}
    scanned = args_after(["reference_scanned,9,1,2,3"])["reference_scanned"]
    assert scanned == [{"semantics": "(Unknown)", "num_old": 1, "num_new": 2, "num_enqueued": 3}]


def test_a_repeat_replaces_in_place_and_a_list_grows():
    args = args_after(["sweep_chunk,1", "roots,0,2", "sweep_chunk,3,ignored", "roots,2,4"])
    roots = [{"kind": "normal_roots", "num_slots": 2}, {"kind": "tpinning_roots", "num_nodes": 4}]
    assert list(args.items()) == [("allocated_blocks", 3), ("roots", roots)]


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("WARNING: no headers, using BTF", "not NAME,PHASE"),
        ("a,i,5,-1", "not NAME,PHASE"),
        (f"a,i,5,{2**63}", "not NAME,PHASE"),
        ("WORK,B,5,1", "field that is missing"),
        (f"WORK,E,5,1,{2**64}", "field that is missing"),
        ("sweep_chunk,meta,5,1,0x1f", "field that is missing"),
        ("sweep_chunk,meta,5,1,1234567:", "field that is missing"),
        ("roots,meta,5,1,3,1", "field that is missing"),
        ("a,begin,5,1", "neither one letter"),
        ("a,,5,1", "neither one letter"),
        ("@type_name[7] other", "no id or no colon"),
        ("@type_name[]: 7", "no id or no colon"),
        ("WORK,E,6,2000,7", "begin was lost"),
        ("GC,E,5,2000", "begin was lost"),
        ("roots,meta,6,2000,0,1", "no open GC or packet"),
        ("gen_full_heap,meta,5,2000,1", "no open GC or packet"),
        ("Lost 33 events", "lost 33 events"),
    ],
)
def test_a_faulty_line_changes_nothing_and_is_reported(line, warning):
    log = f"{BEGIN}{line}\n{END}{NAMES}"
    events, warnings = convert(log)
    assert events == PACKET
    assert warning in warnings and "at line 2" in warnings and warnings.count("\n") == 1
    assert run("top", "--strict", stdin=log, status=1).stdout == ""


def test_other_lines_are_no_damage():
    above = "warning: a, b, c\n@type_name[7] x\nAttaching 3 probes...\n"
    log = f"{above}{MARKER}\n {BEGIN}@m[1, 2]: 3\nhello\n{END}{NAMES}".replace("\n", "\r\n")
    assert convert(log.rstrip(), "--strict") == (PACKET, "")
    events, notes = convert(f"GC,B,1,1\n{MARKER}{BEGIN}{END}{NAMES}")
    assert events == PACKET and "above the CUT_HERE line: 1" in notes


def test_a_strange_phase_of_one_letter_is_kept():
    events, warnings = convert(f"{BEGIN}a,Q,5,2000\n{END}{NAMES}")
    assert events[1] == event("a", "Q", 5, 1) and "do not know: 1, at line 2" in warnings


@pytest.mark.parametrize(
    ("types", "name", "warning"),
    [
        (b"@type_name[7]: old\n@type_name[7]: a::b<c, d>\n", "a::b<c, d>", ""),
        (b"@type_name[7]: cut sho", "cut sho", ""),
        (b"@type_name[7]: a\xffb\n", "a\ufffdb", ""),
        (b"@type_name[7]:\n", "(unknown:7)", ""),
        (b"@type_name[7]: (unknown)\n", "(unknown:7)", ""),
        (b"@type_name[8]: eight\n", "(unknown:7)", "no @type_name line"),
        (b"", "(unknown:7)", "capture was cut short"),
        (b"WORK,B,5,4000,7", "(unknown:7)", "no newline"),
    ],
)
def test_packets_names(types, name, warning):
    events, warnings = convert((BEGIN + END).encode() + types)
    assert [e["name"] for e in events] == [name, name]
    assert warning in warnings if warning else warnings == ""


def test_time_starts_at_the_earliest_record():
    assert [e["ts"] for e in convert("GC,B,1,0\nGC,E,1,1500\n")[0]] == [0, 1.5]
    assert [e["ts"] for e in convert("GC,E,1,9000\nGC,B,1,2001\nx,meta,1,1\n")[0]] == [2, 8.999]


def test_spans_without_a_true_end_are_in_no_total(tmp_path):
    log = (
        f"{BEGIN}WORK,B,5,2000,7,5\nWORK,E,5,3000,8\n"
        f"WORK,B,5,4000,7,5\nWORK,E,5,4500,7\nWORK,B,5,5000,8,5\n{NAMES}"
    )
    events, warnings = convert(log)
    assert [(e["name"], e["ph"], e["ts"], e["args"].get("incomplete")) for e in events] == [
        ("seven", "B", 0, True),
        ("seven", "E", 1, None),
        ("seven", "B", 1, True),
        ("seven", "E", 2, None),
        ("seven", "B", 3, None),
        ("seven", "E", 3.5, None),
        ("eight", "B", 4, None),
    ]
    assert "never end" in warnings
    for text in (log, json.dumps({"traceEvents": events})):
        rows = run_json("top", stdin=text)["rows"]
        assert [(r["name"], r["count"], r["sum"]) for r in rows] == [("seven", 1, Decimal("0.5"))]


@pytest.mark.parametrize(
    "log", ["Attaching 17 probes...\n\n", "Attaching 17 probes...\n@gc_count: 0\n", MARKER, NAMES]
)
def test_a_log_without_records_is_refused(log):
    assert "no MMTk records were found" in run("show", stdin=log, status=1).stderr


def test_keep_fields():
    log = (
        f"GC,B,5,0\nheap,meta,5,1,9\n{BEGIN}table,meta,5,1500,-4,ids\ntable,meta,5,1600,007\n"
        f"pages,C,5,2000,12,\n{END}GC,E,5,4000\n{NAMES}"
    )
    events, notes = convert(log, "--keep-fields")
    assert notes == ""
    assert [e["args"] for e in events[:3]] == [
        {"heap_fields": [{"a0": 9}]},
        {"type_id": 7, "table_fields": [{"a0": -4, "a1": "ids"}, {"a0": "007"}]},
        {"a0": 12, "a1": ""},
    ]
    assert "binding's records: 4, from line 2" in convert(log, "--strict")[1]


def test_mangled_logs_do_not_crash():
    rng = random.Random(1)
    for _ in range(25):
        data = bytearray(unpacked(DATA / "mmtk-concurrent.log.gz"))
        for _ in range(300):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(9)] = rng.choice([b"", b",", b"\n", b"\0", b"9", b"\xff"])
        events, _ = convert(bytes(data), "--from", "mmtk", "--keep-fields")
        assert len(events) > 1000
        assert run_json("show", "--from", "mmtk", stdin=bytes(data))["gc"]["workers"] >= 4


# In microseconds: pauses of 10, 30 and 20, of which the last has no packets.
COLLECTIONS = "".join(
    f"{head},{tid},{us * 1000}{fields}\n"
    for head, tid, us, fields in [
        ("GC,B", 5, 0, ""),
        ("gen_full_heap,meta", 5, 0, ",0"),
        ("WORK,B", 5, 1, ",7,5"),
        ("WORK,E", 5, 9, ",7"),
        ("GC,E", 6, 10, ""),
        ("WORK,B", 6, 35, ",8,5"),
        ("GC,B", 5, 40, ""),
        ("gen_full_heap,meta", 5, 40, ",1"),
        ("WORK,B", 5, 41, ",7,5"),
        ("WORK,E", 6, 50, ",8"),
        ("WORK,E", 5, 63, ",7"),
        ("GC,E", 6, 70, ""),
        ("GC,B", 5, 100, ""),
        ("gen_full_heap,meta", 5, 100, ",0"),
        ("GC,E", 5, 120, ""),
    ]
) + NAMES  # fmt: skip


@pytest.mark.parametrize("converted", [False, True])
def test_show_gives_pauses_workers_and_packets(converted):
    text = run("convert", stdin=COLLECTIONS).stdout if converted else COLLECTIONS
    summary = run_json("show", stdin=text)
    assert (summary["format"], summary["kind"]) == ("trace-event" if converted else "mmtk", "trace")
    assert summary["gc"] == {
        **{"pauses": 3, "pause_us": 60, "pause_share": 0.5, "longest_start_us": 40},
        **{"p50_us": 20, "p99_us": 30, "max_us": 30, "sampled_pauses": 2, "workers": 2},
        **{"busy_share": 0.5, "least_busy_share": 0.25, "most_busy_share": 0.75},
        **{"packet_us": 45, "concurrent_us": 5, "untimed_pauses": 0, "untimed_packets": 0},
    }
    kinds = [(row["kind"], row["count"], row["sum_us"]) for row in summary["gc_pauses"]]
    assert kinds == [("all", 3, 60), ("nursery", 2, 30), ("full heap", 1, 30)]
    packets = [(p["name"], p["count"], p["sum_us"], p["max_us"]) for p in summary["gc_packets"]]
    assert packets == [("seven", 2, 30, 22), ("eight", 1, 15, 15)]


def test_show_follows_the_filters_and_keeps_inputs_apart(tmp_path):
    part = run_json("show", "--time", "45us..70us", "--thread", "6", stdin=COLLECTIONS)["gc"]
    assert (part["pause_us"], part["workers"], part["busy_share"]) == (25, 1, Decimal("0.2"))
    log = tmp_path / "run.log"
    log.write_text(COLLECTIONS)
    both = run_json("show", log, log)["gc"]
    assert (both["pauses"], both["pause_share"], both["busy_share"]) == (6, 0.5, 0.5)


@pytest.mark.parametrize("ending", ["json", "pftrace", "sqlite"])
def test_every_log_of_a_merged_file_keeps_its_pauses(tmp_path, ending):
    log, merged = tmp_path / "run.log", tmp_path / f"both.{ending}"
    log.write_text(COLLECTIONS)
    other = tmp_path / "other.log"
    other.write_text(COLLECTIONS.replace(",120000", ",240000"))
    run("convert", log, other, "-o", merged)
    summary = run_json("show", merged)
    gc = summary["gc"]
    assert (gc["pauses"], gc["pause_us"], gc["workers"], gc["packet_us"]) == (6, 240, 4, 90)
    assert float(gc["pause_share"]) == pytest.approx(240 / (120 + 240))
    kinds = [(row["kind"], row["count"]) for row in summary["gc_pauses"]]
    assert kinds == [("all", 6), ("nursery", 4), ("full heap", 2)]


def test_another_runtimes_span_called_gc_is_no_pause():
    events = [{"name": "GC", "ph": ph, "pid": 7, "tid": 0, "ts": ts} for ph, ts in ("B1", "E8")]
    assert "gc" not in run_json("show", stdin=json.dumps(events))


def test_show_fits_a_screen_with_its_caveats():
    text = run("show", stdin="Lost 4 events\nLost 5 events\n" + COLLECTIONS).stdout
    assert "lost 9 events" in text and "Only 2 of the 3 pauses" in text
    lines = run("show", DATA / "mmtk-concurrent.log.gz").stdout.splitlines()
    assert len(lines) <= 40 and any(line.endswith("final mark") for line in lines)
