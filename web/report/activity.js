// Each thread's samples over time, above a profile. A drag chooses a range, and a click a thread.

import { theme } from "./colours.js";
import { clamp } from "./data.js";
import { button, el, hideTooltip, replace, showTooltip } from "./dom.js";
import { duration, moment, percent } from "./format.js";
import { RULER } from "./rows.js";
import { drawRuler } from "./ruler.js";
import { recall, recallIndex, recallRange, remember, rememberSoon } from "./state.js";
import { Surface } from "./surface.js";
import { navigate, Viewport } from "./viewport.js";

/**
 * @typedef {import("./samples.js").Range} Range
 * @typedef {import("./samples.js").Lane} Lane
 */

const ROW = 22;
const MOST_ROWS = 5.5;
const COLUMN = 2;

/** As --time takes it. @param {number} ns */
function exactTime(ns) {
  const power = ns >= 1e9 ? 3 : ns >= 1e6 ? 2 : 0;
  return `${ns / 1000 ** power}${["ns", "", "ms", "s"][power]}`;
}

/** @param {Range} range @param {string} letter */
function describeRange([from, to], letter) {
  const ends = `${from > 0 ? exactTime(from) : ""}..${exactTime(to)}`;
  const flag = el("code", { title: "Gives `hotlap top` the same samples" }, `--time ${ends}`);
  const length = duration(to - Math.max(from, 0));
  return el("output", "range", el("b", "", letter ? `${letter}: ${length}` : length), " ", flag);
}

export class Activity {
  /** @param {import("./samples.js").Samples} samples @param {() => void} selected */
  constructor(samples, selected) {
    this.samples = samples;
    this.selected = selected;
    /** @param {string} key */
    const recalled = (key) => {
      const range = recallRange(key);
      return range && samples.snap(range);
    };
    /** @type {Range | null} */
    this.range = recalled("range");
    /** The range that `range` is compared with. @type {Range | null} */
    this.base = recalled("base");
    this.lane = recallIndex("lane", samples.lanes.length);
    /** The first stands for all threads, if there are several. @type {(Lane | null)[]} */
    this.rows = samples.lanes.length > 1 ? [null, ...samples.lanes] : samples.lanes;
    /** By node: 0 if it is filtered out, 2 if it stands out, or else 1. @type {Int32Array | null} */
    this.marks = null;
    /** Another picture on the same axis. @type {Surface | null} */
    this.companion = null;
    /** How far down that was, and of which threads. */
    this.chartScroll = { view: "", top: 0 };
    this.surface = new Surface("Activity", (context) => this.draw(context));
    this.surface.isAside = true;
    this.surface.onKey = (key) => this.press(key);
    this.surface.root.style.flexBasis = `${RULER + ROW * Math.min(this.rows.length, MOST_ROWS) + 2}px`;
    this.surface.setContentHeight(RULER + ROW * this.rows.length);
    this.viewport = new Viewport(samples.from, samples.to, 1000, () => {
      this.redraw();
      rememberSoon({ time: this.viewport.describe() });
    });
    const time = recallRange("time");
    if (time) this.viewport.show(...time);
    navigate(this.surface, this.viewport, {
      hover: (x, y, event) => this.hover(x, y, event),
      click: (_, y) => (y < RULER ? this.setRange(null) : this.chooseLane(this.rowAt(y))),
      sweep: (fromX, toX, done) => this.sweep(fromX, toX, done),
    });
    this.toolbar = el("div", "toolbar");
    this.root = el("div", "activity", this.surface.root, this.toolbar);
    this.fillToolbar();
  }

  redraw() {
    this.surface.redraw();
    this.companion?.redraw();
  }

  /** @param {Int32Array} marks */
  mark(marks) {
    this.marks = marks;
    this.surface.redraw();
  }

  commit() {
    const { range, base, lane } = this;
    const hadFocus = this.toolbar.contains(document.activeElement);
    remember({
      range: range?.join("_") ?? null,
      base: base?.join("_") ?? null,
      lane: lane < 0 ? null : lane,
      thread: lane < 0 ? recall("thread") : null,
      x: null,
    });
    this.fillToolbar();
    if (hadFocus) this.surface.root.focus({ preventScroll: true });
    this.redraw();
    this.selected();
  }

  /** @param {Range | null} range @param {Range | null} base */
  setRange(range, base = range && this.base) {
    [this.range, this.base] = [range, base];
    this.commit();
  }

  /** @param {number} fromX @param {number} toX @param {boolean} done */
  sweep(fromX, toX, done) {
    const { viewport } = this;
    const [from, to] = [Math.min(fromX, toX), Math.max(fromX, toX)].map((x) =>
      clamp(viewport.valueAt(x), viewport.from, viewport.to),
    );
    this.range =
      from < to ? this.samples.snap([from, to], viewport.length / viewport.pixels) : null;
    if (done) this.commit();
    else this.redraw();
  }

  selectView() {
    this.sweep(this.viewport.left, Infinity, true);
  }

  /** Null is all threads, and undefined no row. @param {number} y @returns {Lane | null | undefined} */
  rowAt(y) {
    return y < RULER ? undefined : this.rows[Math.floor((y + this.surface.top - RULER) / ROW)];
  }

  /** @param {Lane | null | undefined} lane */
  chooseLane(lane) {
    if (lane === undefined || this.rows.length === 1) return;
    this.lane = lane && lane.id !== this.lane ? lane.id : -1;
    this.commit();
  }

  /** @param {string} key */
  press(key) {
    const at = this.rows.findIndex((lane) => (lane?.id ?? -1) === this.lane);
    const next = at + (key === "ArrowDown" ? 1 : -1);
    if (key === "m") this.selectView();
    else if (key === "Escape") this.setRange(null);
    else if (key !== "ArrowDown" && key !== "ArrowUp") return false;
    else {
      this.chooseLane(this.rows[next]);
      this.surface.reveal(next * ROW, RULER + (next + 1) * ROW);
    }
    return true;
  }

  fillToolbar() {
    const { range, base, viewport } = this;
    const lane = this.samples.lanes.find((it) => it.id === this.lane);
    const hint = base ? "Drag over a second range" : "Drag over a range of time";
    replace(
      this.toolbar,
      base && describeRange(base, "A"),
      range && describeRange(range, base ? "B" : ""),
      !range && el("span", base ? "" : "muted optional", hint),
      range && !base && button("Compare with…", () => this.setRange(null, range)),
      range && base && button("Swap", () => this.setRange(base, range)),
      (range || base) && button("Clear", () => this.setRange(null)),
      lane &&
        el(
          "span",
          "chips contents",
          button(`Thread: ${lane.name}`, () => this.chooseLane(null)),
        ),
      el(
        "span",
        "actions",
        button("−", () => viewport.zoom(1 / 2), { "aria-label": "Zoom out" }),
        button("+", () => viewport.zoom(2), { "aria-label": "Zoom in" }),
        range && button("Fit", () => viewport.glideTo(...range)),
        button("Show all", () => viewport.glideTo(viewport.min, viewport.max)),
        button("Select the view", () => this.selectView(), { title: "As a drag does (M)" }),
      ),
    );
  }

  /** @param {number} x @param {number} y @param {PointerEvent} event */
  hover(x, y, event) {
    const { viewport, samples } = this;
    const lane = this.rowAt(y);
    if (!lane) return hideTooltip();
    const all = samples.lanes.reduce((sum, it) => sum + it.total, 0);
    const time = moment(viewport.valueAt(x), viewport.length / viewport.pixels, viewport.to);
    showTooltip(event, lane.name, [
      `${percent(lane.total / all)} of the profile`,
      x >= viewport.left ? `At ${time}` : "",
    ]);
  }

  /** The weight in each column: of all that the filters keep, and of what stands out. @param {Lane[]} lanes */
  columnsOf(lanes) {
    const { samples, viewport, marks } = this;
    const { start, stop, weight, node } = samples;
    const length = Math.ceil(viewport.pixels / COLUMN);
    const perNs = viewport.pixels / COLUMN / viewport.length;
    const [all, marked] = [new Float64Array(length + 1), new Float64Array(length + 1)];
    for (const lane of lanes) {
      let i = samples.firstPast(lane, viewport.from);
      for (; i < lane.end && start[i] < viewport.to; i++) {
        const mark = marks ? marks[node[i]] : 1;
        const left = (start[i] - viewport.from) * perNs;
        const right = (stop[i] - viewport.from) * perNs;
        for (let at = Math.max(0, Math.floor(left)); mark && at < right && at < length; at++) {
          const part = (Math.min(right, at + 1) - Math.max(left, at)) / (right - left) || 0;
          all[at] += weight[i] * part;
          if (mark === 2) marked[at] += weight[i] * part;
        }
      }
    }
    return { all, marked, most: all.reduce((most, it) => Math.max(most, it), 0) };
  }

  /** Puts the axis to the right of the threads' names. @param {Surface} surface */
  placeAxis({ width }) {
    this.viewport.left = width < 700 ? 104 : 180;
    this.viewport.pixels = Math.max(1, width - this.viewport.left - 8);
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { surface, viewport, samples } = this;
    this.placeAxis(surface);
    const first = Math.floor(surface.top / ROW);
    const rows = this.rows.slice(first, first + Math.ceil(surface.height / ROW));
    const columns = rows.map((lane) => this.columnsOf(lane ? [lane] : samples.lanes));
    // Threads share a scale, which the heaviest keeps steady as the list scrolls.
    const heaviest = this.columnsOf(samples.lanes.slice(0, 1)).most;
    const most = Math.max(heaviest, ...columns.map((it, i) => (rows[i] ? it.most : 0)));
    rows.forEach((lane, i) => {
      const top = RULER + (first + i) * ROW - surface.top;
      const isChosen = lane?.id === this.lane;
      context.fillStyle = theme.shade;
      context.fillRect(0, isChosen ? top : top + ROW - 1, surface.width, isChosen ? ROW : 1);
      context.fillStyle = isChosen || this.lane < 0 ? theme.text : theme.muted;
      surface.label(lane?.name ?? "All threads", 12, top + ROW / 2, viewport.left - 16);
      const scale = (ROW - 4) / (lane ? most : columns[i].most);
      context.globalAlpha = isChosen || this.lane < 0 ? 0.75 : 0.3;
      this.drawBars(columns[i].all, scale, top + ROW - 1, theme.accent);
      context.globalAlpha = 1;
      this.drawBars(columns[i].marked, scale, top + ROW - 1, theme.worse);
    });
    drawRuler(surface, viewport);
    this.drawRanges(surface);
  }

  /** @param {Float64Array} weights @param {number} scale @param {number} bottom @param {string} colour */
  drawBars(weights, scale, bottom, colour) {
    const { context } = this.surface;
    context.fillStyle = colour;
    for (let at = 0, end = 0; at < weights.length; at = end) {
      const height = Math.ceil(weights[at] * scale - 1e-6);
      do end++;
      while (end < weights.length && Math.ceil(weights[end] * scale - 1e-6) === height);
      if (height > 0)
        context.fillRect(this.viewport.left + at * COLUMN, bottom, (end - at) * COLUMN, -height);
    }
  }

  /** @param {Surface} surface */
  drawRanges({ context, width, height }) {
    const { viewport, base } = this;
    [base, this.range].forEach((range, i) => {
      if (!range) return;
      const left = Math.max(viewport.left, viewport.xOf(range[0]));
      const right = Math.min(width, viewport.xOf(range[1]));
      if (right < left) return;
      context.fillStyle = i ? theme.text : theme.warn;
      context.globalAlpha = 0.13;
      context.fillRect(left, 0, right - left, height);
      context.globalAlpha = 1;
      for (const x of [left, right - 1]) context.fillRect(Math.round(x), 0, 1, height);
      if (!base) return;
      context.fillRect(Math.round(left), 0, 16, 16);
      context.fillStyle = theme.panel;
      context.fillText("AB"[i], left + 4, 9);
    });
  }
}
