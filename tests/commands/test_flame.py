"""The flame graph: its geometry as a plain image, and its behaviour in Chromium."""

import random
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from support import DATA, run

SVG = "{http://www.w3.org/2000/svg}"
STACKS = "main;parse;lex 30\nmain;parse;parse;lex 10\nmain;emit;write_[k] 40\nmain 20\n"


def boxes(*words, stdin=STACKS):
    """(name, x, y, width, fill) of each box, in a picture that is 100 pixels across."""
    svg = ElementTree.fromstring(run("flame", "--width", 120, *words, stdin=stdin).stdout)
    found = []
    for group in svg.find(f"{SVG}g[@id='frames']"):
        rect = group.find(f"{SVG}rect").attrib
        name = group.find(f"{SVG}title").text.rsplit(" (", 1)[0]
        found.append(
            (name, float(rect["x"]) - 10, int(rect["y"]), float(rect["width"]), rect.get("fill"))
        )
    return found


def outline(found):
    """(name, x, rows above the root, width)"""
    return [(name, x, (found[0][2] - y) // 17, width) for name, x, y, width, _ in found]


def test_widths_are_weights_and_siblings_are_in_name_order():
    expected = [
        ("all", 0, 0, 100),
        ("main", 0, 1, 100),
        ("emit", 0, 2, 40),
        ("write_[k]", 0, 3, 40),
        ("parse", 40, 2, 40),
        ("lex", 40, 3, 30),
        ("parse", 70, 3, 10),
        ("lex", 70, 4, 10),
    ]
    assert outline(boxes()) == expected
    assert outline(boxes("--icicle")) == [(n, x, -row, w) for n, x, row, w in expected]


def test_reversed_equals_the_graph_of_reversed_stacks():
    rng = random.Random(4)
    stacks = [rng.choices("abc", k=rng.randint(1, 5)) for _ in range(80)]
    text, backwards = ("".join(f"{';'.join(s[::step])} 1\n" for s in stacks) for step in (1, -1))
    assert boxes("--reverse", stdin=text) == boxes(stdin=backwards)


def test_colour_follows_name_and_kind_alone():
    here = {box[0]: box[4] for box in boxes()}
    there = {box[0]: box[4] for box in boxes(stdin="other;write_[k];lex 1\n")}
    assert (here["lex"], here["write_[k]"]) == (there["lex"], there["write_[k]"])

    def is_warm(fill):
        return fill[1:3] > fill[5:7]

    assert is_warm(here["lex"]) and not is_warm(here["write_[k]"])


def test_narrow_frames_share_one_box_and_do_not_look_like_self_time():
    text = "main;big 500\n" + "".join(f"main;tiny{n} 1\n" for n in range(500))
    assert outline(boxes(stdin=text))[2:] == [("big", 0, 2, 50), ("narrow frames", 50, 2, 50)]


def test_nothing_to_draw_is_an_error(tmp_path):
    assert (
        "nothing to draw" in run("flame", "-o", tmp_path / "x.svg", stdin="a 0\n", status=1).stderr
    )
    assert not list(tmp_path.iterdir())


@pytest.fixture
def open_flame(browser, tmp_path):
    """Draws and opens a graph. Afterwards, checks that it logged no error and fetched nothing."""
    page = browser.new_page(viewport={"width": 1020, "height": 700})
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))

    def draw(*words, stdin=STACKS, command="flame"):
        run(command, *words, "-o", tmp_path / "flame.svg", stdin=stdin)
        page.goto((tmp_path / "flame.svg").as_uri())
        return page

    yield draw
    page.close()
    assert faults == []


def frame(page, name):
    return page.locator("#frames g").filter(has_text=f"{name} (").first.locator("rect")


def width(page, name):
    return float(frame(page, name).get_attribute("width"))


@pytest.mark.browser
def test_zoom_and_back(open_flame):
    page = open_flame()
    assert width(page, "emit") == pytest.approx(400)
    frame(page, "parse").click()
    assert (width(page, "parse"), width(page, "lex")) == pytest.approx((1000, 750))
    expect(frame(page, "emit")).to_have_count(0)
    page.reload()
    assert width(page, "lex") == pytest.approx(750)
    page.locator("#reset").click()
    assert width(page, "emit") == pytest.approx(400)
    page.go_back()
    expect(frame(page, "emit")).to_have_count(0)
    page.keyboard.press("Escape")
    assert width(page, "emit") == pytest.approx(400)


@pytest.mark.browser
def test_search_counts_nested_matches_once(open_flame):
    page = open_flame()
    page.keyboard.press("/")
    page.keyboard.type("parse|lex")
    expect(page.locator("#matched")).to_have_text("Matched 40.00%")
    expect(page.locator("#frames .match")).to_have_count(4)
    page.keyboard.press("Control+f")
    page.keyboard.type("write_[")
    expect(page.locator("#frames .match")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator("#frames .match")).to_have_count(0)


@pytest.mark.browser
def test_hovering_gives_total_and_self(open_flame):
    page = open_flame()
    frame(page, "main").hover()
    expect(page.locator("#details")).to_have_text(
        "main (100 samples, 100.00%), self 20 samples (20.00%)"
    )


@pytest.mark.browser
def test_the_script_redraws_what_the_file_shows(open_flame, tmp_path):
    page = open_flame(DATA / "dwarf-inlined.txt.gz", "--width", 1020)
    drawn = ElementTree.parse(tmp_path / "flame.svg").find(f"{SVG}g[@id='frames']")
    expected = sorted("".join(group.itertext()).strip() for group in drawn)
    assert sorted(page.locator("#frames g").all_text_contents()) == expected


@pytest.mark.browser
def test_names_stay_text(open_flame):
    name = '</script><img src=x onerror="alert(1)">]]>&'
    page = open_flame(stdin=f"{name} 1\n")
    expect(page.locator("#frames text").last).to_have_text(name)


@pytest.mark.browser
def test_a_million_distinct_stacks(open_flame, tmp_path):
    text = "".join(f"main;a{n // 10000};b{n // 100 % 100};c{n % 100} 1\n" for n in range(10**6))
    page = open_flame(stdin=text)
    assert (tmp_path / "flame.svg").stat().st_size < 2_000_000
    assert page.locator("#frames g").count() < 1000
    frame(page, "a42").click()
    assert width(page, "b7") == pytest.approx(10)
    page.locator("#search").fill("^b7$")
    expect(page.locator("#matched")).to_contain_text("1.00%")


def test_a_differential_graph_colours_only_what_changed(open_flame, tmp_path):
    stacks = {"grew": (2000, 4000), "shrank": (2000, 1000), "noise": (2000, 2030)}
    stacks |= {"gone": (1500, 0), "<b>new</b>": (0, 470)}
    text = "".join(f"main;{name} {base} {new}\n" for name, (base, new) in stacks.items())
    page = open_flame(command="diff", stdin=text)
    fills = {name: frame(page, name).get_attribute("fill") for name in stacks}
    red, _, blue = ({n: int(fills[n][i : i + 2], 16) for n in stacks} for i in (1, 3, 5))
    assert red["grew"] > blue["grew"] + 50 and blue["shrank"] > red["shrank"] + 50
    assert abs(red["noise"] - blue["noise"]) < 10 and len(set(fills.values())) == 5
    assert frame(page, "main").get_attribute("fill") == fills["noise"]
    assert width(page, "gone") / width(page, "main") == pytest.approx(0.15)

    drawn = ElementTree.parse(tmp_path / "flame.svg").find(f"{SVG}g[@id='frames']")
    still = {g.find(f"{SVG}title").text: g.find(f"{SVG}rect").get("fill") for g in drawn}
    assert still["gone (1,500 → 0, vanished, significant)"] == fills["gone"]
    assert still["noise (2,000 → 2,030, +1.5%, not significant)"] == fills["noise"]
    frame(page, "grew").click()
    frame(page, "grew").hover()
    expect(page.locator("#details")).to_have_text("grew (2,000 → 4,000, +100.0%, significant)")
    assert frame(page, "grew").get_attribute("fill") == fills["grew"]
