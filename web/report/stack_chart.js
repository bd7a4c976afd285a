// Each thread's stacks over time: a flame chart. It shares its axis and ranges with the activity.

import { theme } from "./colours.js";
import { el, hideTooltip, showTooltip } from "./dom.js";
import { duration, moment } from "./format.js";
import { recall } from "./state.js";
import { INK, Strips, Surface } from "./surface.js";
import { navigate } from "./viewport.js";

/**
 * @typedef {{lane: import("./samples.js").Lane, row: number, rows: number}} Section A thread's rows.
 * @typedef {{node: number, row: number, left: number, right: number}} Run A frame in neighbouring samples.
 */

const ROW = 17;
const NARROWEST_LABEL = 28;

export class StackChart {
  /** @param {import("./activity.js").Activity} activity @param {import("./explorer.js").Explorer} explorer */
  constructor(activity, explorer) {
    this.activity = activity;
    this.explorer = explorer;
    const { stacks } = explorer;
    /** Of each node of the explorer's tree. A thread's is 0. */
    this.depths = stacks.depths();
    /** Of each of the profile's nodes, that node, or -1 if it is filtered out. */
    this.places = explorer.placesInView();
    this.sections = this.layOut();
    /** Those on show. @type {Run[]} */
    this.runs = [];
    this.strips = new Strips();
    this.surface = new Surface("Stacks over time", (context) => this.draw(context));
    this.surface.onKey = (key) => (key === "m" ? activity.press(key) : explorer.press(key));
    const last = this.sections.at(-1);
    this.surface.setContentHeight(last ? (last.row + last.rows) * ROW : 0);
    this.root = el("div", "stack-chart", this.surface.root);
    activity.companion = this.surface;
    navigate(this.surface, activity.viewport, {
      hover: (x, y, event) => this.hover(this.runAt(x, y), event),
      click: (x, y) => explorer.choose(stacks.fn[this.runAt(x, y)?.node ?? 0]),
      sweep: (fromX, toX, done) => activity.sweep(fromX, toX, done),
    });
    // Choosing a range makes a new chart of the same threads.
    const view = `${activity.lane} ${recall("thread")}`;
    const top = activity.chartScroll.view === view ? activity.chartScroll.top : 0;
    requestAnimationFrame(() => (this.surface.root.scrollTop = top));
    this.surface.root.addEventListener("scroll", () => {
      activity.chartScroll = { view, top: this.surface.root.scrollTop };
    });
  }

  layOut() {
    const { samples, lane: chosen } = this.activity;
    /** @type {Section[]} */
    const sections = [];
    let row = 0;
    for (const lane of samples.lanes) {
      if (chosen >= 0 && lane.id !== chosen) continue;
      let rows = 0;
      for (let i = lane.first; i < lane.end; i++)
        rows = Math.max(rows, this.depths[Math.max(0, this.places[samples.node[i]])]);
      if (!rows) continue;
      sections.push({ lane, row, rows });
      row += rows + 1;
    }
    return sections;
  }

  /** @param {number} x @param {number} y */
  runAt(x, y) {
    const row = Math.floor((y + this.surface.top) / ROW);
    const at = x - this.activity.viewport.left;
    return this.runs.find((run) => run.row === row && run.left <= at && at < run.right);
  }

  /** @param {Run | undefined} run @param {PointerEvent} event */
  hover(run, event) {
    const { viewport } = this.activity;
    const { functions, fn } = this.explorer.stacks;
    this.surface.canvas.style.cursor = run ? "pointer" : "";
    if (!run) return hideTooltip();
    const perPixel = viewport.length / viewport.pixels;
    const from = moment(viewport.from + run.left * perPixel, perPixel, viewport.to);
    showTooltip(event, functions.name[fn[run.node]], [
      `In the samples shown for about ${duration(Math.round((run.right - run.left) * perPixel))}, from ${from}`,
      functions.module(fn[run.node]),
    ]);
  }

  /**
   * Each column of pixels shows one of the samples in it, so the cost follows the picture's size.
   * @param {Section} section @param {number} first @param {number} last The rows on show.
   */
  addRuns({ lane, row }, first, last) {
    const { samples, viewport } = this.activity;
    const { depths, places } = this;
    const { parent } = this.explorer.stacks;
    const perPixel = viewport.length / viewport.pixels;
    /** By depth, the node of the run that is open, and where that began. @type {number[][]} */
    const [open, began] = [[], []];
    let deepest = 0;
    /** @param {number} depth @param {number} right */
    const close = (depth, right) => {
      const at = row + depth - 1;
      if (open[depth] && at >= first && at <= last)
        this.runs.push({ node: open[depth], row: at, left: began[depth], right });
      open[depth] = 0;
    };
    for (let x = 0; x <= viewport.pixels; x++) {
      const from = viewport.from + x * perPixel;
      const i = samples.firstPast(lane, from + 1e-3);
      const shows = x < viewport.pixels && i < lane.end && samples.start[i] < from + perPixel;
      const leaf = shows ? Math.max(0, places[samples.node[i]]) : 0;
      for (; deepest > depths[leaf]; deepest--) close(deepest, x);
      deepest = depths[leaf];
      for (let node = leaf; depths[node] && open[depths[node]] !== node; node = parent[node]) {
        close(depths[node], x);
        open[depths[node]] = node;
        began[depths[node]] = x;
      }
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { surface, strips, activity, explorer } = this;
    const { viewport } = activity;
    const { fn, functions } = explorer.stacks;
    activity.placeAxis(surface);
    const first = Math.floor(surface.top / ROW);
    const length = Math.ceil(surface.height / ROW) + 1;
    const topOf = (/** @type {number} */ row) => row * ROW - surface.top;
    const shown = this.sections.filter((it) => it.row < first + length && it.row + it.rows > first);
    this.runs = [];
    for (const section of shown) this.addRuns(section, first, first + length - 1);
    strips.begin(viewport.pixels, length, surface.scale);
    for (const { node, row, left, right } of this.runs)
      strips.fill(row - first, left, right, explorer.colourOf(fn[node]));
    const tops = Array.from({ length }, (_, row) => topOf(first + row));
    strips.paint(context, viewport.left, tops, ROW - 1);
    context.fillStyle = INK;
    context.strokeStyle = theme.text;
    context.lineWidth = 1.5;
    for (const { node, row, left, right } of this.runs) {
      const [x, width] = [viewport.left + left, right - left];
      if (width >= NARROWEST_LABEL)
        surface.nameLabel(functions.name[fn[node]], x + 4, topOf(row) + ROW / 2, width - 7);
      if (width >= 3 && fn[node] === explorer.chosen)
        context.strokeRect(x + 1, topOf(row) + 0.5, width - 2.5, ROW - 2);
    }
    for (const { lane, row, rows } of shown) {
      context.fillStyle = theme.line;
      context.fillRect(0, topOf(row + rows) + (ROW >> 1), surface.width, 1);
      context.fillStyle = theme.text;
      surface.label(lane.name, 12, Math.max(0, topOf(row)) + ROW / 2, viewport.left - 16);
    }
    context.fillStyle = theme.muted;
    if (!this.sections.length) context.fillText("Nothing here has any weight.", 12, 20);
    activity.drawRanges(surface);
  }
}
