// Where a timeline's processes, tracks and counters lie, from top to bottom.

import { clamp, lowerBound } from "./data.js";

/**
 * @typedef {import("./trace.js").Track} Track
 * @typedef {object} Row A process's heading, unless it has a track or a counter.
 * @property {string} key For the URL.
 * @property {string} name
 * @property {number} top
 * @property {number} height
 * @property {Track} [track]
 * @property {number} lanes How many of the track's are on show.
 * @property {import("./trace.js").Counter} [counter]
 * @property {boolean | null} folded Null if it cannot be.
 */

export const LANE = 18;
export const RULER = 24;
export const PADDING = 3;
const HEADING = 22;
const COUNTER = 44;

/** How much of the left is for the tracks' names. @param {number} width */
export function namesWidth(width) {
  return Math.round(clamp(width * 0.14, 96, 220));
}

export class Rows {
  /**
   * @param {import("./trace.js").Trace} trace @param {Set<string>} folded
   * @param {(track: Track) => number} depthOf How many lanes it needs; 0 leaves it out.
   */
  constructor(trace, folded, depthOf) {
    /** @type {Row[]} */
    this.all = [];
    this.height = RULER;
    /** @type {Omit<Row, "top">[][]} */
    const processes = trace.processes.map(() => []);
    trace.tracks.forEach((track, i) => {
      const [key, depth] = [`t${i}`, depthOf(track)];
      const least = track.lanes[0].ofInstants ? 2 : 1;
      const lanes = folded.has(key) ? Math.min(least, depth) : depth;
      const height = lanes * LANE + 2 * PADDING;
      const row = { key, name: track.name, height, track, lanes };
      if (depth)
        processes[track.process].push({ ...row, folded: depth > least ? folded.has(key) : null });
    });
    for (const counter of trace.counters) {
      const row = { key: "", name: counter.name, height: COUNTER, counter, lanes: 0, folded: null };
      processes[counter.process].push(row);
    }
    const withHeadings = processes.filter((rows) => rows.length).length > 1;
    processes.forEach((rows, i) => {
      const key = `p${i}`;
      if (withHeadings && rows.length)
        this.add({
          key,
          name: trace.processes[i],
          height: HEADING,
          lanes: 0,
          folded: folded.has(key),
        });
      if (!folded.has(key)) rows.forEach((row) => this.add(row));
    });
    this.tops = this.all.map((row) => row.top);
    this.byTrack = new Map(this.all.map((row) => [row.track, row]));
  }

  /** @param {Omit<Row, "top">} row */
  add(row) {
    this.all.push({ ...row, top: this.height });
    this.height += row.height;
  }

  /** @param {number} from @param {number} to */
  between(from, to) {
    const first = Math.max(0, lowerBound(this.tops, from + 0.01) - 1);
    const rows = this.all.slice(first, lowerBound(this.tops, to));
    return rows.filter((row) => row.top + row.height > from);
  }

  /** The top of a track's lane, or of the last on show; NaN if none is. @param {Track} track @param {number} lane */
  topOf(track, lane) {
    const row = this.byTrack.get(track);
    return row ? row.top + PADDING + Math.min(lane, row.lanes - 1) * LANE : NaN;
  }
}
