"""Writing a report, opening it in Chromium, and reading what it shows."""

import re
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect
from support import run

# Keeps, on each canvas, the text that was drawn since it was last cleared.
RECORD_LABELS = """
const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.clearRect = function (...area) {
  this.canvas.labels = [];
  clearRect.apply(this, area);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  const at = this.getTransform().transformPoint({ x, y });
  this.canvas.labels.push([text, at.x, at.y]);
  fillText.call(this, text, x, y);
};
"""
DRAWN = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
READ_TABLE = """(table) => {
  for (const more = table.nextSibling; !more.hidden; ) more.click();
  return [...table.tBodies[0].rows].map((tr) => [...tr.cells].map((it) => it.textContent));
}"""
UNITS = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9}


class Report:
    """A tab that notes every error, dialog and request as a fault."""

    def __init__(self, browser, folder, **device):
        self.page = page = browser.new_page(reduced_motion="reduce", **device)
        self.folder = folder
        self.written = 0
        self.faults = faults = []
        page.add_init_script(RECORD_LABELS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda it: it.type == "error" and faults.append(it.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda it: it.is_navigation_request() or faults.append(it.url))

    def open(self, *words, fragment="", **options):
        self.written += 1
        self.path = self.folder / f"{self.written}.html"
        self.done = run(*words, "-o", self.path, **options)
        self.page.goto(f"{self.path.as_uri()}#{fragment}")
        return self.settle()

    def open_picture(self, *words, **options):
        self.written += 1
        self.path = self.folder / f"{self.written}.svg"
        run(*words, "-o", self.path, **options)
        self.page.goto(self.path.as_uri())
        return self.page

    def wait_for_paint(self):
        self.page.evaluate(DRAWN)

    def settle(self):
        self.page.wait_for_selector("main[aria-busy=false]")
        self.wait_for_paint()
        return self.page

    def navigate(self, statement):
        """Runs what changes the fragment, and waits for the view that it leads to."""
        listen = "addEventListener('hashchange', () => done(), { once: true })"
        self.page.evaluate(f"new Promise((done) => {{ {listen}; {statement} }})")
        self.settle()

    def follow(self, fragment):
        self.navigate(f"location.hash = '{fragment}'")

    def back(self):
        self.navigate("history.back()")

    def reload(self):
        self.page.reload()
        self.settle()

    def go(self, title):
        tab = self.page.locator(".tabs").get_by_text(title, exact=True)
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        self.settle()

    def tabs(self):
        return self.page.locator(".tabs a").all_inner_texts()

    def state(self, holding=None):
        """The URL's fragment, once it has that key."""
        if holding:
            self.page.wait_for_function(f"() => /[#&]{holding}=/.test(location.hash)")
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    def settled_state(self):
        """The same, after the delay with which the page writes what changes often."""
        self.page.evaluate("new Promise((done) => setTimeout(done, 200))")
        return self.state()

    def canvas(self, name):
        return self.page.locator(f"canvas[aria-label='{name}']")

    def labels(self, name):
        """(text, x, y) of all the text on a canvas, in reading order."""
        self.page.evaluate(DRAWN)
        found = self.canvas(name).evaluate("canvas => canvas.labels")
        return sorted(map(tuple, found), key=lambda label: (label[2], label[1]))

    def texts(self, name):
        return [label[0] for label in self.labels(name)]

    def point(self, name, text):
        """Where on the canvas the first label with this text is."""
        return next({"x": x + 2, "y": y} for each, x, y in self.labels(name) if each == text)

    def colour(self, name, text):
        at = self.point(name, text)
        read = "(it, { x, y }) => [...it.getContext('2d').getImageData(x - 4, y, 1, 1).data]"
        return tuple(self.canvas(name).evaluate(read, at)[:3])

    def click(self, name, text):
        self.canvas(name).click(position=self.point(name, text))

    def table(self, label):
        """Every row's cells, after asking for all the rows."""
        return self.page.get_by_role("table", name=label, exact=True).evaluate(READ_TABLE)

    def facts(self, selector):
        read = "all => all.map((term) => [term.textContent, term.nextSibling.textContent])"
        self.page.wait_for_selector(selector)
        return dict(self.page.locator(f"{selector} dt").evaluate_all(read))


def shows(text, value, unit=None):
    """Whether `text` is `value` to its last digit. `unit` is that of a duration."""
    digits, suffix = re.fullmatch(r"([+-]?[\d,.]+) ?(\S*)", text.replace("<0.1", "0.0")).groups()
    shown = Decimal(digits.replace(",", ""))
    scale = Decimal(UNITS[suffix]) / UNITS[unit] if unit and suffix else 1
    value = Decimal(value) * (100 if suffix == "%" else 1) / scale
    half = Decimal("0.500001").scaleb(shown.as_tuple().exponent)
    return abs(shown - value) <= half and (text != "0" or value == 0)


def assert_ranks_as(rows, top):
    """The rows of an explorer's table against `top --json`."""
    unit = {"ms": "ms", "us": "µs", "ns": "ns"}.get(top["unit"])
    name_column = 4 if all(row["count"] in (None, row["self"]) for row in top["rows"]) else 5
    shown = {row[name_column]: row for row in rows}
    assert shown.keys() == {row["name"] for row in top["rows"]}
    for row in top["rows"]:
        cells = shown[row["name"]]
        assert shows(cells[0], row["self"], unit), (cells, row)
        assert shows(cells[1], Decimal(row["self"]) / top["total"]), (cells, row)
        assert shows(cells[2], row["total"], unit), (cells, row)
        assert name_column == 4 or shows(cells[4], row["count"]), (cells, row)
