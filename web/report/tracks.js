// The timeline's canvas: what is selected on it, and what clicks and keys do.

import { clamp, lowerBound } from "./data.js";
import { hideTooltip, showTooltip } from "./dom.js";
import { duration, moment, number } from "./format.js";
import { LANE, namesWidth, PADDING, Rows, RULER } from "./rows.js";
import { Surface } from "./surface.js";
import { INSTANT, MERGED, UNFINISHED } from "./trace.js";
import { TrackPainter } from "./track_painter.js";
import { navigate, Viewport } from "./viewport.js";

/**
 * @typedef {import("./trace.js").Track} Track
 * @typedef {import("./trace.js").Lane} Lane
 * @typedef {object} Options
 * @property {[number, number]} [window] Show only this stretch, and only what has spans in it.
 * @property {string[]} [folded]
 * @property {() => void} [moved] Also after a fold.
 * @property {() => void} selected
 */

/** How far from a span a click may be, in pixels. */
const REACH = 4;

export class Tracks {
  /** @param {import("./trace.js").Trace} trace @param {Options} options */
  constructor(trace, options) {
    this.trace = trace;
    this.options = options;
    this.folded = new Set(options.folded);
    /** The selection is a span, a range or neither. */
    this.span = -1;
    /** @type {[number, number] | null} */
    this.range = null;
    /** @type {{into: number[], out: number[]}} */
    this.flows = { into: [], out: [] };
    /** By kind of span, while there is a search. @type {boolean[] | null} */
    this.matches = null;
    this.showsPath = true;
    /** @type {Surface} */
    this.surface = new Surface("Timeline", () => this.draw());
    const [from, to] = options.window ?? [trace.from, trace.to];
    this.viewport = new Viewport(from, to, 10, () => {
      this.surface.redraw();
      options.moved?.();
    });
    /** @type {TrackPainter} */
    this.painter = new TrackPainter(this);
    this.rows = this.layOut();
    navigate(this.surface, this.viewport, {
      hover: (x, y, event) => this.hover(x, y, event),
      click: (x, y) => this.click(x, y),
      sweep: options.window ? undefined : (fromX, toX, done) => this.sweep(fromX, toX, done),
    });
    this.surface.onKey = (key) => this.press(key);
  }

  layOut() {
    const { window } = this.options;
    /** @param {Lane} lane */
    const isBusy = ({ spans, starts }) => {
      if (!window) return true;
      const last = spans[lowerBound(starts, window[1]) - 1];
      return last !== undefined && this.trace.endOf(last) > window[0];
    };
    const depthOf = (/** @type {Track} */ track) => track.lanes.map(isBusy).lastIndexOf(true) + 1;
    const rows = new Rows(this.trace, this.folded, depthOf);
    this.surface.setContentHeight(rows.height);
    this.surface.redraw();
    return rows;
  }

  draw() {
    const { viewport, surface } = this;
    viewport.left = namesWidth(surface.width);
    viewport.pixels = surface.width - viewport.left;
    this.painter.draw();
  }

  /** The lane's span that is nearest to a moment, and how far it is. @param {Lane} lane @param {number} time */
  nearest({ spans, starts }, time) {
    const next = lowerBound(starts, time);
    const before = next > 0 ? Math.max(0, time - this.trace.endOf(spans[next - 1])) : Infinity;
    const after = next < spans.length ? starts[next] - time : Infinity;
    return { span: spans[before <= after ? next - 1 : next], distance: Math.min(before, after) };
  }

  /** @param {number} x @param {number} y */
  hit(x, y) {
    const { viewport } = this;
    const place = y + this.surface.top;
    const row = y < RULER ? undefined : this.rows.between(place, place + 0.01).at(-1);
    const lane = row ? Math.floor((place - row.top - PADDING) / LANE) : -1;
    if (!row?.track || x < viewport.left || lane < 0 || lane >= row.lanes) return { row, span: -1 };
    const { span, distance } = this.nearest(row.track.lanes[lane], viewport.valueAt(x));
    return { row, span: distance <= (REACH * viewport.length) / viewport.pixels ? span : -1 };
  }

  /** @param {number} x @param {number} y @param {PointerEvent} event */
  hover(x, y, event) {
    const { trace, viewport } = this;
    const { row, span } = this.hit(x, y);
    const onName = row && (x < viewport.left || !(row.track || row.counter));
    const reading = row?.counter ? lowerBound(row.counter.time, viewport.valueAt(x)) - 1 : -1;
    this.surface.canvas.style.cursor =
      span >= 0 || (onName && row.folded !== null) ? "pointer" : "";
    if (span >= 0) {
      const flags = trace.flagsOf(span);
      const length = flags & UNFINISHED ? "It never ended" : duration(trace.duration[span]);
      showTooltip(event, trace.nameOf(span), [
        flags & INSTANT ? `at ${moment(trace.start[span], 1)}` : length,
        flags & MERGED ? `with ${number(trace.others[span])} more, merged` : "",
      ]);
    } else if (onName) {
      showTooltip(event, row.name, []);
    } else if (row?.counter && reading >= 0) {
      const { value, time } = row.counter;
      showTooltip(event, row.name, [
        `${number(value[reading])} since ${moment(time[reading], 1000)}`,
      ]);
    } else {
      hideTooltip();
    }
  }

  /** @param {number} x @param {number} y */
  click(x, y) {
    const { row, span } = this.hit(x, y);
    if (!row || row.folded === null || (row.track && x >= this.viewport.left))
      return this.select(span);
    this.fold(row.key, !row.folded);
  }

  /** @param {string} key @param {boolean} folded */
  fold(key, folded) {
    if (folded === this.folded.has(key)) return;
    this.folded[folded ? "add" : "delete"](key);
    this.rows = this.layOut();
    this.options.moved?.();
  }

  /** @param {number} fromX @param {number} toX @param {boolean} done */
  sweep(fromX, toX, done) {
    const { viewport } = this;
    const [from, to] = [fromX, toX]
      .map((x) => Math.round(clamp(viewport.valueAt(x), viewport.from, viewport.to)))
      .sort((a, b) => a - b);
    this.range = from < to ? [from, to] : null;
    this.surface.redraw();
    if (done) this.select(-1, this.range);
  }

  /** @param {number} span Or -1. @param {[number, number] | null} range */
  select(span, range = null) {
    this.span = span;
    this.range = range;
    this.flows = this.trace.flowsOf(span);
    this.surface.redraw();
    this.options.selected();
  }

  /** Selects a span, and brings it into view. @param {number | undefined} span */
  goTo(span) {
    if (span === undefined || span < 0) return;
    const { trace, viewport } = this;
    const track = trace.trackOf(span);
    this.fold(`p${track.process}`, false);
    this.fold(`t${trace.tracks.indexOf(track)}`, false);
    const [start, end] = [trace.start[span], trace.endOf(span)];
    if (start > viewport.to || end < viewport.from) {
      const from = start - Math.max(viewport.length - (end - start), viewport.length / 5) / 2;
      viewport.glideTo(from, from + viewport.length);
    }
    this.select(span);
    this.revealSpan();
  }

  /** Scrolls to the span that is most like a range, such as a frame's own. @param {[number, number]} range */
  revealRange([from, to]) {
    let best = { likeness: 0, top: 0, bottom: 0 };
    for (const { track, top, height, lanes } of this.rows.all) {
      track?.lanes.slice(0, lanes).forEach(({ starts, ends }, lane) => {
        for (let i = Math.max(0, lowerBound(starts, from) - 1); starts[i] < to; i++) {
          const shared = Math.min(ends[i], to) - Math.max(starts[i], from);
          const likeness = shared / (Math.max(ends[i], to) - Math.min(starts[i], from));
          if (likeness > best.likeness)
            best = { likeness, top: top + Math.max(0, lane - 2) * LANE, bottom: top + height };
        }
      });
    }
    this.surface.reveal(best.top - RULER, best.bottom);
  }

  revealSpan() {
    const { trace, span } = this;
    const top = span < 0 ? NaN : this.rows.topOf(trace.trackOf(span), trace.lane[span]);
    if (top >= 0) this.surface.reveal(top - RULER - LANE, top + 2 * LANE);
  }

  /** @returns {[number, number] | null} */
  selectedTime() {
    return this.span < 0 ? this.range : [this.trace.start[this.span], this.trace.endOf(this.span)];
  }

  fit() {
    const { viewport } = this;
    const [from, to] = this.selectedTime() ?? [viewport.min, viewport.max];
    const margin = to > from ? (to - from) / 10 : viewport.length / 20;
    viewport.glideTo(from - margin, to + margin);
  }

  /** Makes a range of the selected span, or of all in view. */
  mark() {
    const { viewport, trace } = this;
    const [from, to] = this.selectedTime() ?? [Math.round(viewport.from), Math.round(viewport.to)];
    if (from < to && !this.options.window)
      this.select(-1, [Math.max(from, trace.from), Math.min(to, trace.to)]);
  }

  /** The span that a key leads to. @param {string} key */
  neighbour(key) {
    const { trace, span, viewport } = this;
    const tracks = this.rows.all.flatMap((row) => row.track ?? []);
    const time = span < 0 ? (viewport.from + viewport.to) / 2 : trace.start[span];
    if (span < 0) return tracks[0] && this.nearest(tracks[0].lanes[0], time).span;
    const track = trace.trackOf(span);
    const { spans } = track.lanes[trace.lane[span]];
    if (key === "[" || key === "]") return this.flows[key === "[" ? "into" : "out"][0];
    if (key === "ArrowLeft") return spans[lowerBound(spans, span) - 1];
    if (key === "ArrowRight") return spans[lowerBound(spans, span) + 1];
    if (key === "ArrowUp" && trace.parent[span] >= 0) return trace.parent[span];
    const child = key === "ArrowDown" ? trace.childrenOf(span)[0] : undefined;
    if (child !== undefined) return child;
    const step = key === "ArrowUp" || key === "," ? -1 : 1;
    const beside = key.startsWith("Arrow") ? track.lanes[trace.lane[span] + step] : undefined;
    const lane =
      beside && (step < 0 || span >= track.instants)
        ? beside
        : tracks[tracks.indexOf(track) + step]?.lanes[0];
    return lane && this.nearest(lane, time).span;
  }

  /** @param {string} key */
  press(key) {
    if (key === "f") this.fit();
    else if (key === "m") this.mark();
    else if (key === "Escape") this.select(-1);
    else if (/^(Arrow\w+|[[\],.])$/.test(key)) this.goTo(this.neighbour(key));
    else return false;
    return true;
  }
}
