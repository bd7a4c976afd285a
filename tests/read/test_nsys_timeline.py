"""The timeline of an Nsight Systems export."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest
from support import DATA, EXAMPLES, fold, rows_by_name, run, run_json, unpacked
from trace_events import loads

REPORT = DATA / "nsight-gpu.sqlite.gz"
THREAD = 1 << 48 | 787 << 24 | 787


def edited(tmp_path, script, source=REPORT):
    path = tmp_path / "edited.sqlite"
    path.write_bytes(unpacked(source))
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def events_in(path):
    return loads(run("convert", path, "--to", "json").stdout)["traceEvents"]


def test_totals():
    rows = rows_by_name(run_json("top", REPORT, "--by", "category", "--strict"))
    counts = {"kernel": 1940, "gpu_memcpy": 70, "gpu_memset": 300, "cuda_runtime": 4741, "nvtx": 40}
    assert {name: row["count"] for name, row in rows.items()} == counts
    assert rows["kernel"]["sum"] == Decimal("78224.587")
    step = rows_by_name(run_json("top", REPORT, "--time", "..34341886ns"))["step"]
    assert (step["count"], step["total"]) == (1, Decimal("15392.6"))


def test_kernels_and_their_launches_agree_with_sql(tmp_path):
    with closing(sqlite3.connect(edited(tmp_path, ""))) as db:
        wanted = db.execute(
            "SELECT k.start, value, gridX, gridY, blockX, registersPerThread, r.start,"
            " r.globalTid & 0xffffff FROM CUPTI_ACTIVITY_KIND_KERNEL k"
            " JOIN StringIds ON id = demangledName"
            " JOIN CUPTI_ACTIVITY_KIND_RUNTIME r USING (correlationId)"
        ).fetchall()
    events = events_in(REPORT)
    starts = {e["id"]: e for e in events if e["ph"] == "s"}
    launches = {e["ts"]: starts[e["id"]] for e in events if e["ph"] == "f"}
    found = [
        (
            *(e["ts"] * 1000, e["name"], *e["args"]["grid"][:2], e["args"]["block"][0]),
            *(e["args"]["registers per thread"], launches[e["ts"]]["ts"] * 1000),
            launches[e["ts"]]["tid"],
        )
        for e in events
        if e.get("cat") == "kernel"
    ]
    assert sorted(found) == sorted(wanted)


def test_processes_have_their_own_streams_devices_and_correlations(tmp_path):
    script = "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (3, 0, 789);"
    for table, owner in [("MEMSET", "globalPid"), ("RUNTIME", "globalTid")]:
        for more in (1, 2):
            script += f"""
                CREATE TEMP TABLE copied AS SELECT * FROM CUPTI_ACTIVITY_KIND_{table}
                    WHERE correlationId = 1212 LIMIT 1;
                UPDATE copied SET {owner} = {owner} + ({more} << 24), start = start + {more};
                INSERT INTO CUPTI_ACTIVITY_KIND_{table} SELECT * FROM copied; DROP TABLE copied;"""
    events = events_in(edited(tmp_path, script))
    starts = {e["id"]: e["pid"] for e in events if e["ph"] == "s"}
    assert {(starts[e["id"]], e["pid"], e["tid"]) for e in events if e["ph"] == "f"} == {
        (787, "GPU 0", 7),
        (788, "GPU 0", "stream 7 of process 788"),
        (789, "GPU 3", 7),
    }


def test_nvtx_graphs_and_os_calls(tmp_path):
    path = edited(
        tmp_path,
        f"""
        DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME; DELETE FROM NVTX_EVENTS WHERE eventType != 75;
        DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY;
        DROP TABLE CUPTI_ACTIVITY_KIND_MEMSET;
        INSERT INTO StringIds VALUES (9000, 'poll');
        INSERT INTO NVTX_EVENTS (start, end, eventType, text, textId, domainId, int64Value) VALUES
            (0, 5000, 60, 'free', NULL, 0, NULL),
            (1000, 9000, 59, NULL, 9000, 1, -2),
            (2000, NULL, 34, 'mark', NULL, 0, NULL),
            (9000, NULL, 59, 'open', NULL, 0, NULL),
            (7000, 6000, 59, 'backwards', NULL, 0, NULL);
        UPDATE NVTX_EVENTS SET globalTid = {THREAD};
        CREATE TABLE OSRT_API (START, END, GLOBALTID, NAMEID);
        INSERT INTO OSRT_API VALUES (3000, 4000, {THREAD}, 9000);
        CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, deviceId, streamId, graphId);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (1000, 3000, 0, 7, 2);
        """,
    )
    events = [e for e in events_in(path) if e["ph"] != "M"]
    assert sorted((e["ts"], e["ph"], e["name"], e["cat"]) for e in events) == [
        (0, "b", "free", "nvtx"),
        (1, "X", "CUDA graph 2", "gpu_graph"),
        (1, "X", "poll", "nvtx"),
        (2, "i", "mark", "nvtx"),
        (3, "X", "poll", "os_runtime"),
        (5, "e", "free", "nvtx"),
        (9, "B", "open", "nvtx"),
    ]
    assert {"domain": "CCCL", "payload": -2} in [e["args"] for e in events]
    assert run_json("show", path)["gpu_devices"][0]["busy_us"] == 2
    assert "start and end: 1, the first in NVTX_EVENTS" in run("top", path).stderr


def test_times_before_the_session_survive_protobuf(tmp_path):
    path = edited(tmp_path, "UPDATE NVTX_EVENTS SET start = -5 WHERE start = 18949286")
    assert "5 ns later" in run("convert", path, "-o", tmp_path / "t.pftrace").stderr
    assert run_json("top", tmp_path / "t.pftrace") == run_json("top", path)


def test_fold_asks_before_it_takes_the_timeline(tmp_path):
    assert "--kind trace" in run("fold", REPORT, "-o", tmp_path / "out", status=1).stderr
    assert not list(tmp_path.iterdir())
    assert any("step;" in stack for stack in fold(REPORT, "--kind", "trace"))


@pytest.mark.parametrize(("flags", "kind"), [([], "profile"), (["--kind", "trace"], "trace")])
def test_a_report_with_both(tmp_path, flags, kind):
    script = (
        "DROP TABLE IF EXISTS OSRT_API; CREATE TABLE OSRT_API (start, end);"
        "INSERT INTO OSRT_API VALUES (1, 2)"
    )
    path = edited(tmp_path, script, EXAMPLES / "nsight-samples.sqlite")
    assert run_json("show", path, *flags)["kind"] == kind


def test_the_page_has_both_from_one_reading(tmp_path):
    """A pipe can be read only once."""
    script = (
        "DROP TABLE IF EXISTS OSRT_API; CREATE TABLE OSRT_API (start, end);"
        "INSERT INTO OSRT_API VALUES (1, 2)"
    )
    path = edited(tmp_path, script, EXAMPLES / "nsight-samples.sqlite")
    run("report", "-", "-o", tmp_path / "both.html", stdin=path.read_bytes())
    page = (tmp_path / "both.html").read_text()
    assert all(f'id="block-{block}"' in page for block in ("profile", "timeline"))


def test_a_report_with_no_timeline(tmp_path):
    path = edited(tmp_path, "DROP TABLE IF EXISTS OSRT_API", EXAMPLES / "nsight-samples.sqlite")
    assert "no timeline" in run("top", path, "--kind", "trace", status=1).stderr


@pytest.mark.parametrize("source", [REPORT, EXAMPLES / "nsight-samples.sqlite"])
@pytest.mark.parametrize("normalized", [False, True])
def test_time_counts_from_the_session_however_the_export_shifted_it(tmp_path, source, normalized):
    shift = f"5000000000 + {normalized} * (SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME)"
    tables = ("KERNEL", "MEMCPY", "MEMSET", "RUNTIME")
    script = f"UPDATE COMPOSITE_EVENTS SET start = start + {shift};"
    if source == REPORT:
        script = "".join(
            f"UPDATE {table} SET start = start + {shift}, end = end + {shift};"
            for table in ("NVTX_EVENTS", *(f"CUPTI_ACTIVITY_KIND_{kind}" for kind in tables))
        )
    script += f"""INSERT INTO META_DATA_EXPORT VALUES ('EXPORT_PARAM_TIME_SHIFT', '5000000000'),
        ('EXPORT_PARAM_TIME_NORMALIZE', '{str(normalized).lower()}')"""
    flags = ("--kind", "trace" if source == REPORT else "profile", "--time", "50ms..150ms")
    wanted = fold(source, *flags)
    assert wanted and fold(edited(tmp_path, script, source), *flags) == wanted


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            "CREATE TABLE MPI_P2P_EVENTS (start, end); INSERT INTO MPI_P2P_EVENTS VALUES (1, 2);"
            "CREATE TABLE GPU_METRICS (timestamp); INSERT INTO GPU_METRICS VALUES (1);"
            "CREATE TABLE VULKAN_API (start, end);",
            "left out the events in these tables: GPU_METRICS, MPI_P2P_EVENTS\n",
        ),
        (
            "UPDATE META_DATA_EXPORT SET value = '4' WHERE name = 'EXPORT_SCHEMA_VERSION_MAJOR'",
            "its export schema is version 4",
        ),
        (
            "INSERT INTO DIAGNOSTIC_EVENT VALUES (1, 1, 1, 2, 'Not all CUDA events came.', 0)",
            'nsys warned: "Not all CUDA events came."',
        ),
    ],
)
def test_what_is_not_read_lost_or_newer_is_said(tmp_path, script, said):
    assert run("top", REPORT).stderr == ""
    assert said in run("top", edited(tmp_path, script)).stderr


def test_another_machines_pid_is_another_process(tmp_path):
    script = f"""INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid)
        VALUES (0, 1000000000, 59, 'guest', {THREAD + (1 << 48)})"""
    stacks = fold(edited(tmp_path, script), "--kind", "trace", "--focus", "guest")
    assert stacks == {"guest": 10**6}


TWO_STREAMS = f"""
    DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY; DELETE FROM CUPTI_ACTIVITY_KIND_MEMSET;
    DELETE FROM NVTX_EVENTS;
    DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME;
    DROP TABLE IF EXISTS CUPTI_ACTIVITY_KIND_SYNCHRONIZATION;
    INSERT INTO StringIds VALUES (900001, 'first'), (900002, 'second'), (900003, 'other'),
        (900004, 'cudaLaunchKernel'), (900005, 'cudaEventSynchronize'), (900006, 'cudaMalloc');
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, streamId, correlationId, demangledName,
        deviceId DEFAULT 0, globalPid DEFAULT {THREAD >> 24 << 24});
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, streamId, correlationId, demangledName)
        VALUES (10000, 300000, 7, 1, 900001), (300000, 600000, 7, 3, 900002),
        (50000, 400000, 8, 5, 900003);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, correlationId, nameId,
        globalTid DEFAULT {THREAD});
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME (start, end, correlationId, nameId) VALUES
        (0, 10000, 1, 900004), (20000, 30000, 3, 900004), (40000, 50000, 5, 900004),
        (590000, 600000, 6, 900005), (600000, 2000000, 8, 900006);
    CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (streamId, correlationId, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (7, 2, 1), (7, 4, 1), (8, 7, 1);
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (start, end, deviceId, streamId,
        correlationId, globalPid, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION
        VALUES (590000, 600000, 0, 4294967295, 6, {THREAD >> 24 << 24}, 1);"""


def test_why_knows_which_event_a_call_waits_for(tmp_path):
    """The thread used stream 8 last, but its event was last recorded behind `second`, on 7."""
    path = edited(tmp_path, TWO_STREAMS)

    def predicted(change):
        return float(run_json("why", path, "--what-if", change)["what_if"]["length_us"])

    assert predicted("second=2") == pytest.approx(2300, abs=11)
    assert predicted("other=3") == pytest.approx(2000, abs=11)


def test_stream_waits_are_mirrored_on_their_stream():
    waits = [e for e in events_in(REPORT) if e.get("cat") == "cuda_sync"]
    assert [(e["name"], e["tid"]) for e in waits] == [("Stream Sync", 7)] * 10
