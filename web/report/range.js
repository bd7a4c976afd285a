// A stretch of a trace as a call tree, with the figures of `hotlap top --time`.

import { colourOfName, NEUTRAL } from "./colours.js";
import { lowerBound } from "./data.js";
import { Stacks } from "./stacks.js";
import { CONTEXT, LEAF, MERGED, NO_CALL, UNTIMED, WEIGHTLESS } from "./trace.js";

/** @typedef {import("./trace.js").Trace} Trace */

const TRACK_COLOUR = 0xcfc7eb;

/** The spans' names, one for all that is merged, and the tracks' names. @param {Trace} trace */
function functionsOf(trace) {
  const merged = trace.names.length;
  const name = [...trace.names, trace.mergedName, ...new Set(trace.tracks.map((it) => it.name))];
  const colours = new Int32Array(name.length).fill(TRACK_COLOUR, merged);
  colours[merged] = NEUTRAL;
  /** @type {import("./stacks.js").Functions} */
  const functions = {
    name,
    colour: (id) => (colours[id] ||= colourOfName(name[id])),
    module: () => "",
    isThread: (id) => id > merged,
    partlyMerged: new Set(trace.kinds.row.filter((_, kind) => trace.kinds.merged[kind])),
    legend: [],
  };
  return functions;
}

/**
 * The names of the spans that cross another within the range, and of those that are open meanwhile.
 * @param {Trace} trace @param {number} from @param {number} to
 */
function crossedIn(trace, from, to) {
  /** @type {Set<number>} */
  const names = new Set();
  const nameOf = (/** @type {number} */ span) => trace.kinds.row[trace.kind[span]];
  for (const track of trace.tracks.filter((it) => it.counted)) {
    let nested = -1; // The latest span that can hold others.
    for (let span = track.first; span < track.instants && trace.start[span] < to; span++) {
      const flags = trace.flagsOf(span);
      if (!(flags & LEAF)) nested = span;
      if (!(flags & LEAF) || flags & MERGED || trace.parent[span] >= 0) continue;
      if (trace.endOf(span) <= from) continue;
      for (let open = nested; open >= 0; open = trace.parent[open])
        if (trace.endOf(open) > trace.start[span]) names.add(nameOf(span)).add(nameOf(open));
    }
  }
  return names;
}

/**
 * `estimated` says that an end of the range cuts a span of which the page lacks some detail.
 * @param {Trace} trace @param {number} from @param {number} to
 */
export function sumRange(trace, from, to) {
  const functions = functionsOf(trace);
  const merged = trace.names.length;
  const [parent, fn, self, samples] = [[0], [-1], [0], [0]];
  /** @type {Map<number, number>} */
  const children = new Map();
  /** @param {number} above @param {number} id */
  const childOf = (above, id) => {
    if (trace.collapsesRecursion && fn[above] === id) return above;
    const key = above * functions.name.length + id;
    let node = children.get(key);
    if (node === undefined) {
      children.set(key, (node = parent.push(above) - 1));
      fn.push(id);
      self.push(0);
      samples.push(0);
    }
    return node;
  };
  const nodes = new Int32Array(trace.kind.length);
  const rootOf = (/** @type {import("./trace.js").Track | undefined} */ track) =>
    track ? childOf(0, functions.name.indexOf(track.name, merged + 1)) : 0;
  let estimated = false;
  for (const track of trace.tracks.filter((it) => it.counted)) {
    let root = 0;
    const end = lowerBound(trace.start, to < trace.to ? to : Infinity, track.first, track.instants);
    for (let span = track.first; span < end; span++) {
      if (trace.endOf(span) <= from && trace.start[span] < from) continue;
      const flags = trace.flagsOf(span);
      if (flags & NO_CALL && trace.parent[span + 1] !== span) continue;
      const holder = trace.parent[span];
      root ||= rootOf(track);
      const id = flags & MERGED ? merged : trace.kinds.row[trace.kind[span]];
      const node = (nodes[span] = childOf((holder >= 0 && nodes[holder]) || root, id));
      const weight = trace.weightOf(span, from, to);
      self[node] += weight;
      if (trace.trim[span] || flags & MERGED) {
        const [part, whole] = [trace.overlapOf(span, from, to), trace.overlapOf(span)];
        estimated ||= part < whole;
        self[node] -= Math.round(trace.trim[span] * (part < whole ? part / whole : 1));
      }
      samples[node] += flags & (UNTIMED | NO_CALL | CONTEXT) ? 0 : 1 + trace.others[span];
      if (holder >= 0 && nodes[holder] && !(trace.flagsOf(holder) & WEIGHTLESS))
        self[nodes[holder]] -= weight;
    }
  }
  /** By track, plus 1. @type {number[]} */
  const roots = [];
  trace.corrections.span.forEach((span, i) => {
    const [time, track] = [trace.correctionOf(i, from, to), trace.corrections.track[i]];
    if (!time) return;
    const node = nodes[span] || (roots[track + 1] ??= rootOf(trace.tracks[track]));
    self[node] += time;
  });
  const weights = Float64Array.from(self, (weight) => Math.max(weight, 0));
  const tree = { parent: Int32Array.from(parent), fn, self: weights, samples };
  const measure = { unit: "ns", scale: 1, counted: true, ofSpans: true };
  if (!fn.includes(merged)) functions.partlyMerged.clear();
  functions.crossed = crossedIn(trace, from, to);
  const stacks = new Stacks(tree, functions, measure);
  stacks.hasPartialNodes = true;
  return { stacks, estimated };
}
