// A heap profile's live memory over time, and the stacks that held it at one moment.

import { css, NAME_COLOURS, NEUTRAL, theme } from "./colours.js";
import { block, clamp, lowerBound } from "./data.js";
import { button, el, meter, replace, showTooltip, swatch } from "./dom.js";
import { Explorer } from "./explorer.js";
import { duration, fixed, percent, quantity, ticks } from "./format.js";
import { blockOfMetric, loadProfile, ownCodeSwitch, sourceLister } from "./profile.js";
import { RULER } from "./rows.js";
import { drawRuler } from "./ruler.js";
import { recallIndex, remember } from "./state.js";
import { Surface } from "./surface.js";
import { Table } from "./table.js";
import { navigate, Viewport } from "./viewport.js";

/**
 * @typedef {{name: string, bytes: Float64Array}} Site What it holds at each moment.
 * @typedef {object} History As src/present/page/memory.c packs it.
 * @property {Float64Array} time
 * @property {Float64Array} live
 * @property {Float64Array} resident
 * @property {Site[]} sites
 * @property {number} peak
 * @property {number} peakMargin Half the width of its 95% interval, as a fraction; 0 if it is exact.
 * @property {number} metric The one whose tree has every stack.
 * @property {boolean} isFirstRun
 */

const bytes = (/** @type {number} */ count) => quantity(count, "bytes");

/** @param {History} history @returns {(Site & {colour: string})[]} From the bottom up. */
function bandsOf({ sites, live }) {
  const rest = live.map((all, at) => sites.reduce((left, site) => left - site.bytes[at], all));
  const bands = sites.map((site, i) => ({ ...site, colour: css(NAME_COLOURS[i]) }));
  if (rest.some(Boolean))
    bands.push({ name: "All other sites", bytes: rest, colour: css(NEUTRAL) });
  return bands;
}

/** @param {Pick<import("./profile.js").Variant, "stacks" | "changes">} variant @param {number} moment */
function liveAt({ stacks, changes }, moment) {
  const self = new Float64Array(stacks.parent.length);
  changes.node.forEach((node, i) => {
    if (changes.moment[i] <= moment) self[node] += changes.bytes[i] * stacks.measure.scale;
  });
  const live = stacks.reweighed(self, new Float64Array(self.length));
  live.measure.counted = false;
  return live;
}

class MemoryChart {
  /** @param {History} history @param {() => void} chosen */
  constructor(history, chosen) {
    const { time, peak } = history;
    const named = recallIndex("moment", time.length);
    this.history = history;
    this.chosen = chosen;
    this.bands = bandsOf(history);
    this.moment = named < 0 ? peak : named;
    this.surface = new Surface("Live memory", (context) => this.draw(context));
    this.surface.isAside = true;
    this.surface.onKey = (key) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) this.choose(clamp(this.moment + step, 0, time.length - 1));
      return Boolean(step);
    };
    this.viewport = new Viewport(0, time[time.length - 1], 1000, () => this.surface.redraw());
    navigate(this.surface, this.viewport, {
      hover: (x, _, event) => {
        const at = this.momentAt(x);
        showTooltip(event, `${bytes(history.live[at])} live`, [`At ${duration(time[at])}`]);
      },
      click: (x) => this.choose(this.momentAt(x)),
    });
  }

  /** The nearest. @param {number} x */
  momentAt(x) {
    const { time } = this.history;
    const ns = this.viewport.valueAt(x);
    const next = lowerBound(time, ns, 0, time.length - 1);
    return next && ns - time[next - 1] < time[next] - ns ? next - 1 : next;
  }

  /** @param {number} moment */
  choose(moment) {
    this.moment = moment;
    remember({ moment: moment === this.history.peak ? null : moment, x: null });
    this.surface.redraw();
    this.chosen();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { surface, viewport, bands } = this;
    const { time, live, peak } = this.history;
    viewport.left = 72;
    viewport.pixels = surface.width - viewport.left - 12;
    const most = live.reduce((a, b) => Math.max(a, b), 1);
    const bottom = surface.height - 10;
    const yOf = (/** @type {number} */ size) => bottom - (size / most) * (bottom - RULER - 22);
    for (const size of ticks(0, most, surface.height / 45, 1).values) {
      context.fillStyle = theme.line;
      context.fillRect(viewport.left, Math.round(yOf(size)), viewport.pixels, 1);
      context.fillStyle = theme.muted;
      context.fillText(bytes(size), 12, yOf(size));
    }
    context.save();
    context.beginPath();
    context.rect(viewport.left, 0, viewport.pixels + 1, surface.height);
    context.clip();
    const tops = live.slice();
    for (const band of [...bands].reverse()) {
      context.beginPath();
      context.moveTo(viewport.xOf(time[0]), bottom);
      time.forEach((ns, at) => context.lineTo(viewport.xOf(ns), yOf(tops[at])));
      context.lineTo(viewport.xOf(viewport.max), bottom);
      context.fillStyle = band.colour;
      context.fill();
      band.bytes.forEach((size, at) => (tops[at] -= size));
    }
    context.fillStyle = theme.text;
    context.fillRect(Math.round(viewport.xOf(time[this.moment])) - 1, RULER, 2, bottom - RULER);
    const x = viewport.xOf(time[peak]);
    const isLate = x > viewport.left + viewport.pixels / 2;
    context.fillRect(x - 3, yOf(live[peak]) - 3, 6, 6);
    context.textAlign = isLate ? "right" : "left";
    context.fillText(`peak, ${bytes(live[peak])}`, x + (isLate ? -6 : 6), yOf(most) - 10);
    context.restore();
    drawRuler(surface, viewport);
  }
}

/** @param {MemoryChart} chart */
function siteTable({ bands, moment, history }) {
  const share = (/** @type {Site} */ site) => site.bytes[moment] / history.live[moment];
  const rows = [...bands].sort((a, b) => b.bytes[moment] - a.bytes[moment]);
  return new Table(
    [
      { heading: "Live", cell: (site) => bytes(site.bytes[moment]) },
      { heading: "%", cell: (site) => meter(percent(share(site)), share(site)) },
      {
        heading: "Allocated at",
        kind: "name",
        cell: (site) => el("span", "", swatch(site.colour), site.name),
      },
    ],
    rows,
    { label: "Sites" },
  ).root;
}

/** @param {HTMLElement} root */
export async function showMemory(root) {
  /** @type {History} */
  const history = await block("memory");
  const { time, live, resident, peak, metric } = history;
  const profile = await loadProfile(metric);
  const chart = new MemoryChart(history, explore);
  const [title, sites, holder] = [el("h3"), el("div", "sites"), el("div", "contents")];
  const controls = [ownCodeSwitch(metric, root, showMemory)];

  function explore() {
    const { moment } = chart;
    const when = moment === peak ? "the peak, " : moment === time.length - 1 ? "the end, " : "";
    const percent = moment === peak ? 100 * history.peakMargin : 0;
    let margin = percent ? ` ±${fixed(Math.max(percent, 0.1), percent < 9.95 ? 1 : 0)}%` : "";
    if (percent > 50) margin = ` (up to ${bytes(live[moment] * (1 + history.peakMargin))})`;
    const more = [
      resident[moment] ? `, with ${bytes(resident[moment])} resident` : "",
      history.isFirstRun ? ", in the first run" : "",
    ];
    replace(
      title,
      `${bytes(live[moment])}${margin} live at ${when}${duration(time[moment])}`,
      el("span", "muted", more.join("")),
    );
    replace(sites, siteTable(chart));
    const explorer = new Explorer(liveAt(profile, moment), controls, {
      source: sourceLister(blockOfMetric(metric), (lines) => liveAt(lines, moment)),
      couldHaveSource: profile.hasLines,
    });
    replace(holder, explorer.root);
  }

  replace(
    root,
    el(
      "div",
      "toolbar",
      title,
      button("Peak", () => chart.choose(peak)),
      button("End", () => chart.choose(time.length - 1)),
      el("span", "hint", "Click a moment to see which stacks held the memory then"),
    ),
    el("div", "live-memory", chart.surface.root, sites),
    holder,
  );
  explore();
}
