// A trace's spans, as src/present/page/timeline.c writes them, laid out in lanes. Times are
// nanoseconds from the trace's start.

import { colourOfName } from "./colours.js";
import { block, extent, hasBlock } from "./data.js";

// The flags of a kind of span.
export const LEAF = 1;
export const WEIGHTLESS = 2;
export const UNTIMED = 4;
export const INSTANT = 8;
export const MERGED = 16;
export const NO_CALL = 32;
export const UNFINISHED = 64;
/** --focus drops it, but keeps a span that it holds. */
export const CONTEXT = 128;

/** More spans than this at once are drawn over each other. */
const MOST_OVERLAPPING = 48;

/**
 * @typedef {object} Lane One row of spans, by start.
 * @property {Int32Array} spans
 * @property {Float64Array} starts
 * @property {Float64Array} ends These two repeat the trace's, side by side for quick drawing.
 * @property {Int32Array} kinds
 * @property {boolean} ofInstants
 *
 * @typedef {object} Track
 * @property {string} name
 * @property {number} process
 * @property {boolean} counted Whether it enters sums.
 * @property {number} first Its spans run from here to `instants`, and its instants on to `end`.
 * @property {number} instants
 * @property {number} end
 * @property {Lane[]} lanes
 * @property {Float64Array} [path] Where the critical path enters and leaves it, by turns.
 *
 * @typedef {{name: string, process: number, time: Float64Array, value: Float64Array, range: number[]}} Counter
 */

export class Trace {
  /** @param {any} members */
  constructor({ spans, kinds, tracks, counters, ...rest }) {
    /** @type {number} */ this.from = rest.start;
    /** @type {number} */ this.to = rest.end;
    /** @type {string[]} */ this.names = rest.names;
    /** @type {string[]} */ this.categories = rest.categories;
    /** @type {string[]} */ this.processes = rest.processes;
    /** @type {string} */ this.mergedName = rest.mergedName;
    /** @type {boolean} */ this.collapsesRecursion = rest.collapsesRecursion;
    /** @type {number} */ this.mergedUnder = rest.mergedUnder;
    /** @type {number} */ this.spansAnArgsBlock = rest.spansAnArgsBlock;
    /** @type {{from: Float64Array, to: Float64Array}} */ this.flows = rest.flows;
    /**
     * Stretches to add to the self time of a span, or with a negative duration to take from it, as
     * src/present/page/self_times.h explains. A span or a track of -1 is none that is shown.
     * @type {Record<"start" | "duration" | "span" | "track", Float64Array>}
     */
    this.corrections = rest.corrections;
    /** @type {Counter[]} */
    this.counters = counters.map((/** @type {Counter} */ it) => ({
      ...it,
      range: extent(it.value),
    }));
    this.kinds = {
      name: Int32Array.from(kinds.name),
      /** The name that sums go by: "step N" for "step 12". */
      row: Int32Array.from(kinds.row),
      /** A kernel's whole signature. For other spans it is the name. */
      full: Int32Array.from(kinds.full),
      /** How many are inside merged spans. */
      merged: Int32Array.from(kinds.merged),
      category: Int32Array.from(kinds.category),
      flags: Uint8Array.from(kinds.flags),
      colour: Int32Array.from(kinds.row, (name) => colourOfName(this.names[name])),
    };
    this.kind = new Int32Array(spans.kind);
    /** @type {Float64Array} */ this.duration = spans.duration;
    /** The self time that `selfOf` would work out, less the true one. 0 unless spans merge. @type {Float64Array} */
    this.trim = spans.trim;
    /** How many more a merged span stands for. @type {Float64Array} */
    this.others = spans.others;
    /** @type {Float64Array} */ this.start = spans.gap;
    this.parent = new Int32Array(this.kind.length);
    /** Within its track. */
    this.lane = new Int32Array(this.kind.length);
    let end = 0;
    /** @type {Track[]} */
    this.tracks = tracks.map((/** @type {any} */ packed) => {
      const first = end;
      const instants = first + packed.spans;
      end = instants + packed.instants;
      this.nest(first, instants, spans.depth);
      this.nest(instants, end, spans.depth);
      const track = { ...packed, first, instants, end };
      return { ...track, lanes: this.lanesOf(track, this.assignLanes(track)) };
    });
  }

  /** Turns gaps into starts, and depths into parents. @param {number} first @param {number} end @param {Float64Array} depths */
  nest(first, end, depths) {
    const { start, duration, parent, kind } = this;
    const { flags } = this.kinds;
    const cursors = [0];
    const holders = [-1];
    for (let span = first; span < end; span++) {
      const depth = depths[span] | 0;
      start[span] += cursors[depth];
      parent[span] = holders[depth];
      cursors[depth] = start[span] + duration[span];
      if (flags[kind[span]] & LEAF) continue;
      cursors[depth + 1] = start[span];
      holders[depth + 1] = span;
    }
  }

  /**
   * Instants come first, then the spans that nest, then those that only overlap.
   * @param {Track} track @returns {number} How many lanes.
   */
  assignLanes({ first, instants, end }) {
    const { start, duration, parent, lane, kind } = this;
    const { flags } = this.kinds;
    let count = end > instants ? 1 : 0;
    for (const overlapping of [false, true]) {
      const top = count;
      /** @type {number[]} */
      const ends = [];
      for (let span = first; span < instants; span++) {
        const isLoose = (flags[kind[span]] & (LEAF | MERGED)) === LEAF && parent[span] < 0;
        if (isLoose !== overlapping) continue;
        let at = parent[span] < 0 ? 0 : lane[parent[span]] - top + 1;
        const last = at + MOST_OVERLAPPING;
        while (at < ends.length && ends[at] > start[span] && at < last) at++;
        ends[at] = start[span] + duration[span];
        lane[span] = top + at;
      }
      count += ends.length;
    }
    return count;
  }

  /** @param {Track} track @param {number} count @returns {Lane[]} */
  lanesOf({ first, instants, end }, count) {
    const { lane, start, duration, kind } = this;
    const places = new Int32Array(count + 1);
    for (let span = first; span < end; span++) places[lane[span] + 1]++;
    for (let i = 0; i < count; i++) places[i + 1] += places[i];
    const spans = new Int32Array(end - first);
    const starts = new Float64Array(end - first);
    const ends = new Float64Array(end - first);
    const kinds = new Int32Array(end - first);
    const lanes = Array.from({ length: count }, (_, i) => ({
      spans: spans.subarray(places[i], places[i + 1]),
      starts: starts.subarray(places[i], places[i + 1]),
      ends: ends.subarray(places[i], places[i + 1]),
      kinds: kinds.subarray(places[i], places[i + 1]),
      ofInstants: i === 0 && end > instants,
    }));
    for (let span = first; span < end; span++) {
      const place = places[lane[span]]++;
      spans[place] = span;
      starts[place] = start[span];
      ends[place] = start[span] + duration[span];
      kinds[place] = kind[span];
    }
    return lanes;
  }

  /** @param {number} span */
  flagsOf(span) {
    return this.kinds.flags[this.kind[span]];
  }

  /** Of a merged span, that of the longest in it. @param {number} span */
  nameOf(span) {
    return this.names[this.kinds.name[this.kind[span]]];
  }

  /** @param {number} span */
  endOf(span) {
    return this.start[span] + this.duration[span];
  }

  /** @param {number} span */
  trackOf(span) {
    return /** @type {Track} */ (this.tracks.find((track) => span < track.end));
  }

  /** @param {number} span */
  childrenOf(span) {
    const children = [];
    const { instants } = this.trackOf(span);
    for (let at = span + 1; at < instants && this.start[at] <= this.endOf(span); at++)
      if (this.parent[at] === span) children.push(at);
    return children;
  }

  /** How much of the span lies between two moments. @param {number} span */
  overlapOf(span, from = this.from, to = this.to) {
    return Math.max(0, Math.min(this.endOf(span), to) - Math.max(this.start[span], from));
  }

  /** The same, or 0 if its time does not count. @param {number} span */
  weightOf(span, from = this.from, to = this.to) {
    return this.flagsOf(span) & WEIGHTLESS ? 0 : this.overlapOf(span, from, to);
  }

  /** What a correction adds between two moments. @param {number} index */
  correctionOf(index, from = this.from, to = this.to) {
    const [start, duration] = [this.corrections.start[index], this.corrections.duration[index]];
    const overlap = Math.min(start + Math.abs(duration), to) - Math.max(start, from);
    return Math.sign(duration) * Math.max(0, overlap);
  }

  /** @param {number} span */
  selfOf(span) {
    let self = this.weightOf(span) - this.trim[span];
    if (!(this.flagsOf(span) & WEIGHTLESS))
      for (const child of this.childrenOf(span)) self -= this.weightOf(child);
    this.corrections.span.forEach((of, i) => of === span && (self += this.correctionOf(i)));
    return self;
  }

  /** The spans at the other ends of its flows. @param {number} span */
  flowsOf(span) {
    const { from, to } = this.flows;
    return {
      into: [...from.filter((_, i) => to[i] === span)],
      out: [...to.filter((_, i) => from[i] === span)],
    };
  }

  /** As src/present/page/args.c writes them. @param {number} span @returns {Promise<[string, string][]>} */
  async argumentsOf(span) {
    const name = `args-${Math.floor(span / this.spansAnArgsBlock)}`;
    if (!hasBlock(name)) return [];
    const { keys, shapes, values, shape } = await block(name);
    const read = new Int32Array(keys.length);
    const sums = new Float64Array(keys.length);
    /** @param {number} key */
    const next = (key) => {
      const value = values[key][read[key]++];
      return typeof value === "number" ? (sums[key] += value) : value;
    };
    const place = span % this.spansAnArgsBlock;
    for (let i = 0; i < place; i++) shapes[shape[i]].forEach(next);
    return shapes[shape[place]].map((/** @type {number} */ key) => [keys[key], String(next(key))]);
  }
}

/** @returns {Promise<Trace>} */
export function loadTrace() {
  return block("timeline", async (members) => {
    const { byTrack } = await block("paths");
    for (const track of members.tracks) track.path = byTrack[track.id] ?? undefined;
    return new Trace(members);
  });
}
