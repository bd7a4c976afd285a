"""OpenTelemetry's traces."""

import json

import pytest
from support import fold, run, run_json

EPOCH = 1_700_000_000 * 10**9 + 1


def span(trace, own, parent, name, start, end, **more):
    ids = {"traceId": f"{trace:032x}", "spanId": f"{own:016x}"}
    ids["parentSpanId"] = f"{parent:016x}" if parent else ""
    times = {"startTimeUnixNano": start, "endTimeUnixNano": end}
    return ids | {"name": name} | {k: str(EPOCH + ms * 10**6) for k, ms in times.items()} | more


def resource(service, *spans):
    attribute = {"key": "service.name", "value": {"stringValue": service}}
    return {"resource": {"attributes": [attribute]}, "scopeSpans": [{"spans": spans}]}


def lines(*resources):
    return "".join(json.dumps({"resourceSpans": [one]}) + "\n" for one in resources)


ROWS = [{"key": "db.rows", "value": {"intValue": "12"}}]
# Two requests at once. The first reads a cache while it calls a service, and leaves work behind.
RESOURCES = [
    resource("stock", span(1, 4, 3, "query", 20, 80, attributes=ROWS)),
    resource(
        "shop",
        span(1, 2, 1, "cache", 5, 30),
        span(1, 3, 1, "call", 10, 90),
        span(1, 5, 1, "mail", 120, 150),
        span(1, 1, 0, "GET /cart", 0, 100),
        span(2, 2, 1, "cache", 45, 50),
        span(2, 1, 0, "POST /pay", 40, 60),
    ),
]
LINES = lines(*RESOURCES)
DOCUMENT = json.dumps({"resourceSpans": RESOURCES}, indent=2)


@pytest.mark.parametrize("form", ["lines", "document", "twice", "trace-event", "perfetto"])
def test_a_request_is_a_frame_whatever_it_is_called(form):
    data = {"lines": LINES, "document": DOCUMENT, "twice": LINES * 2}.get(form)
    data = data or run("convert", "--to", form, stdin=LINES, binary=True).stdout
    result = run_json("frames", "--strict", stdin=data)
    assert result["frame_name"] == "request"
    frames = [(one["span_us"], one["sum_us"], one["idle_us"]) for one in result["frames"]]
    assert frames == [(100_000, 105_000, 15_000), (20_000, 5000, 15_000)]
    groups = run_json("frames", "--by", "arg:service", stdin=data)["groups"]
    assert {one["group"]: one["us"] for one in groups} == {"stock": 30_000, "shop": 25_000}


def test_one_endpoint_can_be_chosen_and_files_are_compared_by_request(tmp_path):
    assert run_json("frames", "--frame", "POST /pay", stdin=LINES)["summary"]["max_ms"] == 20
    (tmp_path / "a.json").write_text(LINES)
    assert "request" in run("diff", tmp_path / "a.json", tmp_path / "a.json").stdout


def test_stacks_follow_the_calls_through_services():
    stacks = fold(stdin=LINES)
    assert stacks["GET /cart;call;query"] == 3 * stacks["GET /cart;call"] == 3 * stacks["GET /cart"]
    rows = run_json("top", "--by", "arg:db.rows", stdin=LINES)["rows"]
    assert {row["name"]: row["self"] for row in rows}["12"] == 60_000


def test_a_child_on_another_track_is_linked_to_its_parent():
    query = """SELECT a.name AS a, b.name AS b FROM flows JOIN spans a ON a.id = span_out
               JOIN spans b ON b.id = span_in"""
    links = sorted((row["a"], row["b"]) for row in run_json("sql", query, stdin=LINES))
    assert links == [("GET /cart", "cache"), ("GET /cart", "mail"), ("cache", "GET /cart")]


def test_a_span_without_its_parent_joins_its_request_or_is_one():
    spans = span(1, 1, 0, "a", 0, 9), span(1, 3, 2, "b", 1, 2), span(2, 3, 2, "c", 0, 4)
    frames = run_json("frames", stdin=lines(resource("s", *spans)))["frames"]
    assert sorted((one["span_us"], one["sum_us"]) for one in frames) == [(4000, 0), (9000, 1000)]


def test_damage_costs_only_its_own_spans():
    spans = span(3, 1, 2, "a", 0, 9), span(3, 2, 1, "b", 1, 2), span(4, 1, 0, "c", 5, 4)
    text = LINES[:200] + "\n" + lines(resource("s", *spans)) + LINES
    result = run_json("show", stdin=text)
    assert (result["spans"], result["damaged"]) == (7, 4)


def test_lines_that_are_read_in_several_pieces():
    """Over two megabytes, with every parent in a much later line than its child."""
    count = 3000
    children = [
        resource("stock", span(i + 1, 2, 1, "query", 2, 5, attributes=ROWS)) for i in range(count)
    ]
    parents = [resource("shop", span(i + 1, 1, 0, "GET", 0, 10)) for i in range(count)]
    text = lines(*children, *parents)
    assert len(text) > 2 << 20
    assert run_json("frames", stdin=text)["summary"]["frames"] == count
    query = "SELECT sum(arg(id, 'db.rows')) FROM spans"
    assert run("sql", "--csv", "-", query, stdin=text).stdout.split()[-1] == str(12 * count)
    assert f"byte {len(text)}" in run("top", stdin=text + '{"resourceSpans": [').stderr
