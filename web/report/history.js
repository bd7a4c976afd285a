// The history view: each series over its commits, with the levels between its steps.

import { block, clamp, extent, lowerBound } from "./data.js";
import { el, hideTooltip, replace, searchBox, segments, showTooltip } from "./dom.js";
import { changeText, counted, intervalText, ticks, tickText, withUnit } from "./format.js";
import { hasGateTripped } from "./gate.js";
import { matcher, textWidth } from "./names.js";
import { axis, dots, lines, paged, plot, scaleOf } from "./plot.js";
import { recall, remember, rememberSoon } from "./state.js";
import { Table } from "./table.js";

/**
 * As src/present/page/history.c writes them. A `mark` is an index in the commits and dates, or -1.
 * @typedef {{at: number, before: number, after: number, change: number | null, interval: (number | null)[], way: string, jump: boolean}} Step
 * @typedef {{name: string, unit: string, level: number, index: Float64Array, mark: Float64Array, value: Float64Array, steps: Step[]}} Series
 * @typedef {{commits: string[], dates: string[], otherMetrics: string, series: Series[]}} History
 */

/** @param {Step} step */
function toneOf({ way }) {
  return way === "worse" ? "slower" : way === "better" ? "faster" : "inconclusive";
}

/** @param {History} history @param {Series} series @param {number} at */
function nameOf({ commits, dates }, { mark, index }, at) {
  // Only a whole SHA-1 or SHA-256 is cut. Shorter runs of digits may be times or build numbers.
  const commit = (commits[mark[at]] ?? "").replace(
    /^([0-9a-f]{10})[0-9a-f]{30}([0-9a-f]{24})?$/,
    "$1",
  );
  return commit || dates[mark[at]] || `#${index[at]}`;
}

/**
 * Labels for as many of the values as have room, laid out again whenever the width changes.
 * @param {number} count @param {(at: number) => number} xOf In percent. @param {(at: number) => string} labelOf
 */
function commitAxis(count, xOf, labelOf) {
  const [LONGEST, GAP, FONT_SIZE] = [28, 14, 11];
  const root = el("div", "axis from-left");
  new ResizeObserver(() => {
    const width = root.clientWidth;
    let taken = -Infinity;
    replace(root);
    for (const at of ticks(0, count - 1, width / 60, 1).values) {
      const letters = [...labelOf(at)];
      if (letters.length > LONGEST) letters.splice(10, letters.length - LONGEST + 1, "…");
      const half = textWidth(letters.join(""), FONT_SIZE) / 2;
      const middle = (xOf(at) * width) / 100;
      // The first may reach into the margin of the other axis.
      const left = Math.max(middle, half - 70);
      if (left - half < taken + GAP || left + half > width + 8) continue;
      taken = left + half;
      root.append(el("span", { style: `left:${left}px`, title: labelOf(at) }, letters.join("")));
    }
  }).observe(root);
  return root;
}

/** As in "2 steps (1 worse, 1 better)". @param {Step[]} steps @param {string} noun */
function tally(steps, noun) {
  const ways = ["worse", "better", "up", "down"]
    .map((way) => `${steps.filter((step) => step.way === way).length} ${way}`)
    .filter((text) => !text.startsWith("0"));
  return steps.length > 0 && `${counted(steps.length, noun)} (${ways.join(", ")})`;
}

/** @param {History} history @param {Series} series */
function chart(history, series) {
  const { index, value, steps, unit } = series;
  const last = index.length - 1;
  const vertical = scaleOf(...extent(value));
  const xOf = (/** @type {number} */ at) =>
    last ? 1 + (98 * (index[at] - index[0])) / (index[last] - index[0]) : 50;
  const yOf = (/** @type {number} */ level) => 100 - vertical.place(level);
  const edgeOf = (/** @type {number} */ at) => (at ? (xOf(at - 1) + xOf(at)) / 2 : 0);
  const points = Array.from(value, (each, at) => [xOf(at), yOf(each)]);
  const firm = steps.filter((step) => !step.jump);
  const levels = [...firm.map((step) => step.before), series.level].map((level, i) => [
    [edgeOf(firm[i - 1]?.at ?? 0), yOf(level)],
    [firm[i] ? edgeOf(firm[i].at) : 100, yOf(level)],
  ]);
  const { step: gridStep, values: grid } = ticks(vertical.from, vertical.to, 5);
  const picture = plot(
    `History of ${series.name}`,
    lines(
      "grid",
      grid.map((level) => [
        [0, yOf(level)],
        [100, yOf(level)],
      ]),
    ),
    points.length <= 2000 && lines("thread", [points]),
    dots(`points tone-0${points.length > 300 ? " fine" : ""}`, points),
    lines("median", levels),
    ...steps.map((step) =>
      lines(`step ${toneOf(step)}`, [
        [
          [edgeOf(step.at), 0],
          [edgeOf(step.at), 100],
        ],
      ]),
    ),
  );
  picture.addEventListener("pointerleave", hideTooltip);
  picture.addEventListener("pointermove", (event) => {
    const { left, width } = picture.getBoundingClientRect();
    const wanted =
      index[0] + ((100 * (event.clientX - left)) / width - 1) * ((index[last] - index[0]) / 98);
    const at = clamp(lowerBound(index, wanted - 0.5), 0, last);
    showTooltip(event, nameOf(history, series, at), [
      withUnit(value[at], unit),
      history.dates[series.mark[at]],
    ]);
  });
  return el(
    "div",
    "trend",
    axis(
      "top",
      grid.map((level) => [yOf(level), tickText(level, gridStep, unit)]),
    ),
    picture,
    commitAxis(index.length, xOf, (at) => nameOf(history, series, at)),
  );
}

/** @param {History} history @param {Series} series */
function seriesCard(history, series) {
  const { unit, steps } = series;
  /** @param {Step} step */
  const badge = (step) =>
    el("span", `badge ${toneOf(step)}`, `${step.way}${step.jump ? ", one value so far" : ""}`);
  const table = new Table(
    [
      { heading: "Step at", kind: "text", cell: (step) => nameOf(history, series, step.at) },
      { heading: "Before", kind: "minor", cell: (step) => withUnit(step.before, unit) },
      { heading: "After", kind: "minor", cell: (step) => withUnit(step.after, unit) },
      { heading: "Change", cell: (step) => changeText(step.change) },
      { heading: "95% interval", kind: "minor", cell: (step) => intervalText(step.interval) },
      { heading: "", kind: "text rest", cell: badge },
    ],
    steps,
    { label: `Steps of ${series.name}`, page: 10 },
  );
  const level = withUnit(series.level, unit);
  const last = steps.at(-1);
  const note = last?.jump ? `now ${withUnit(last.after, unit)}, from ${level}` : `now ${level}`;
  const title = el("h2", "", series.name, el("span", "muted", note));
  return el("section", "card", title, chart(history, series), steps.length > 0 && table.root);
}

/** @param {HTMLElement} root */
export async function showHistory(root) {
  /** @type {History} */
  const history = await block("history");
  const largest = (/** @type {Series} */ series) =>
    series.steps.reduce((most, step) => Math.max(most, Math.abs(step.change ?? 1e9)), 0);
  const all = [...history.series].sort((a, b) => largest(b) - largest(a));
  const stepped = all.filter((series) => series.steps.length);
  const steps = all.flatMap((series) => series.steps);
  const list = el("div", "trends");
  const show = () => {
    const test = matcher(
      recall("search"),
      all.map((series) => series.name),
    );
    const shown = (recall("series") ? stepped : all).filter((series) => test(series.name));
    replace(
      list,
      paged(shown, (series) => seriesCard(history, series)),
    );
  };
  const firm = tally(
    steps.filter((step) => !step.jump),
    "step",
  );
  const jumps = tally(
    steps.filter((step) => step.jump),
    "jump",
  );
  const findings = [firm, jumps && `${jumps} at the last value`].filter(Boolean);
  // The gate watches the newest values, and can be sure of a change before a step can be placed.
  const nothing = (await hasGateTripped())
    ? "The gate tripped, but no step is placed yet"
    : "No step";
  const lead = `${findings.join(" and ") || nothing} in ${all.length} series`;
  const others =
    history.otherMetrics && el("p", "", `--metric also offers ${history.otherMetrics}.`);
  const toolbar = el(
    "div",
    "toolbar apart",
    el("div", "lead", el("p", "", lead), others),
    segments(
      "Series",
      [
        ["", "All"],
        ["stepped", "With steps"],
      ],
      recall("series"),
      (series) => {
        remember({ series });
        show();
      },
    ),
    searchBox("Search", recall("search"), (search) => {
      rememberSoon({ search });
      show();
    }),
  );
  root.append(toolbar, list);
  show();
}
