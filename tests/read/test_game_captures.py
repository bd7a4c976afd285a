"""Unreal's CSV and CapFrameX's JSON."""

import re

import pytest
from support import DATA, run, run_json

HEADER = "EVENTS,FrameTime,GameThreadTime,RenderThreadTime,GPUTime\n"
ROWS = ",10,6,5,8\n" * 9 + "Boss,30,26,5,8\n"
METADATA = "[HasHeaderRowAtEnd],1,[platform],Windows\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROWS + HEADER + METADATA,
        HEADER + ROWS + "[platform],Windows\n",
        (HEADER + ROWS + HEADER + METADATA).replace(",", ";").replace("\n", "\r\n"),
        re.sub(r"(?m)^(.*?),(.*)$", r"\2,\1", HEADER + ROWS + HEADER + METADATA),
        # Columns that appear after the first frame are only in the last header.
        "EVENTS,FrameTime\n" + ROWS + HEADER + METADATA,
    ],
)
def test_unreal(text):
    result = run_json("frames", "--strict", stdin=text)
    assert (result["summary"]["frames"], result["summary"]["mean_ms"]) == (10, 12)
    parts = {one["group"]: one["us"] for one in result["groups"]}
    assert parts == {"Game thread": 8000, "Render thread": 5000, "GPU": 8000}
    assert result["hitches"][0]["causes"] == [{"group": "Game thread", "excess_us": 20000}]
    assert (result["frames"][9]["events"], result["frames"][9]["game_thread_ms"]) == ("Boss", 26)


def test_capframex_runs_are_one_stream():
    result = run_json("frames", "--strict", DATA / "formats/capframex.json")
    assert [one["span_us"] for one in result["frames"]] == [10000, 10500, 9500, 30000]
    assert (result["stream"], result["display"]["dropped"]) == ("kart", 1)
    assert {one["group"]: one["us"] for one in result["groups"]} == {"GPU busy": 13000}


def test_a_cut_capframex_file_gives_its_whole_values():
    text = (DATA / "formats/capframex.json").read_text()
    text = text[: text.index("9.5") + 1]
    assert run_json("frames", stdin=text)["summary"]["frames"] == 2
    assert "cut off" in run("frames", stdin=text).stderr
