// The runs view: every measurement as a dot, with the variants of a benchmark on one axis.

import { block, extent, hasBlock } from "./data.js";
import { cardsOf, sectionsOf } from "./document.js";
import { card, el, menu, replace, searchBox } from "./dom.js";
import { number, ticks, tickText, withUnit } from "./format.js";
import { matcher } from "./names.js";
import { axis, dots, lines, paged, plot, scaleOf } from "./plot.js";
import { recall, remember, rememberSoon } from "./state.js";
import { Table } from "./table.js";

/**
 * @typedef {{group: string, name: string, n: number, median: number | null, values: Float64Array}} Series
 * @typedef {{name: string, unit: string, chosen: boolean, series: Series[]}} Metric
 */

const BINS = 120;
const MOST_DOTS_A_BIN = 14;

/** Dots that are near each other pile up, so the outline is the distribution. @param {number[]} places */
function swarm(places) {
  /** @type {number[][]} */
  const bins = Array.from({ length: BINS + 1 }, () => []);
  for (const place of places) bins[Math.floor((place * BINS) / 100)].push(place);
  const fullest = Math.max(...bins.map((bin) => bin.length));
  const step = Math.min(13, 76 / Math.min(fullest, MOST_DOTS_A_BIN));
  return bins.flatMap((bin) => {
    const count = Math.ceil(bin.length * Math.min(1, MOST_DOTS_A_BIN / fullest));
    return bin.slice(0, count).map((place, i) => [place, 50 + (i - (count - 1) / 2) * step]);
  });
}

/** @param {string} title @param {Series[]} all @param {string} unit */
function groupCard(title, all, unit) {
  const ends = all.flatMap((series) => [
    ...(series.values.length ? extent(series.values) : []),
    series.median ?? NaN,
  ]);
  const { from, to, place } = scaleOf(...extent(ends));
  const { step, values } = ticks(from, to, 7);
  const grid = values.filter((it) => place(it) > 3 && place(it) < 97);
  const upright = (/** @type {number} */ value) => [
    [place(value), 0],
    [place(value), 100],
  ];
  /** @param {Series} series */
  const picture = (series) =>
    plot(
      `Distribution of ${series.name || title}`,
      lines("grid", grid.map(upright)),
      dots(`points tone-${all.indexOf(series) % 4}`, swarm(Array.from(series.values, place))),
      series.median !== null &&
        lines("median", [upright(series.median).map(([x, y]) => [x, 8 + 0.84 * y])]),
    );
  const table = new Table(
    [
      all.some((series) => series.name) && {
        heading: "",
        kind: "label",
        cell: (series) => series.name,
      },
      {
        heading: "",
        kind: "plot swarm",
        head: axis(
          "left",
          grid.map((it) => [place(it), tickText(it, step, unit)]),
        ),
        cell: picture,
      },
      {
        heading: "Median",
        kind: "steady",
        cell: (series) => (series.median === null ? "–" : withUnit(series.median, unit)),
      },
      { heading: "n", kind: "minor", cell: (series) => number(series.n) },
    ],
    all,
    { label: title || "Distributions" },
  );
  return card(title, table.root);
}

/** @param {HTMLElement} root */
export async function showRuns(root) {
  /** @type {Metric[]} */
  const metrics = (await block("runs")).metrics.filter(
    (/** @type {Metric} */ it) => it.series.length,
  );
  const chosen = () =>
    metrics.find((it) => it.name === recall("metric")) ??
    metrics.find((it) => it.chosen) ??
    metrics[0];
  if (!metrics.length) return root.append(el("p", "card", "There are no measurements."));
  const list = el("div");
  const show = () => {
    const { series, unit } = chosen();
    const test = matcher(
      recall("search"),
      series.flatMap((it) => [it.group, it.name]),
    );
    /** @type {Map<string, Series[]>} */
    const groups = new Map();
    for (const each of series.filter((it) => test(it.group) || test(it.name))) {
      if (!groups.has(each.group)) groups.set(each.group, []);
      groups.get(each.group)?.push(each);
    }
    replace(
      list,
      paged([...groups], ([title, all]) => groupCard(title, all, unit)),
    );
  };
  const choice = menu(
    "Metric",
    metrics.map((it) => [it.name, it.name]),
    chosen().name,
    (metric) => {
      remember({ metric });
      show();
    },
  );
  const search = searchBox("Search", recall("search"), (query) => {
    rememberSoon({ search: query });
    show();
  });
  const note = el("span", "hint", "A dot is a measurement, and a line is the median.");
  if (hasBlock("phases")) root.append(cardsOf(sectionsOf((await block("phases")).document)));
  root.append(el("div", "toolbar", choice, search, note), list);
  show();
}
