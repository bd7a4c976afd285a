// When each sample of a profile was taken, and the sums over a range that `hotlap top --time` gives.

import { lowerBound } from "./data.js";

/**
 * @typedef {import("./stacks.js").Stacks} Stacks
 * @typedef {[from: number, to: number]} Range In nanoseconds, as --time counts.
 * @typedef {object} Lane One thread. Its samples lie side by side, in order of time.
 * @property {number} id
 * @property {string} name
 * @property {number} first
 * @property {number} end
 * @property {number} total
 */

/** The median step between a thread's times. @param {Float64Array} time @param {Lane[]} lanes */
function usualStep(time, lanes) {
  const MOST_LOOKS = 5000;
  const steps = [];
  for (const { first, end } of lanes)
    for (let i = first + 1; i < end && steps.length < MOST_LOOKS; i++)
      if (time[i] > time[i - 1]) steps.push(time[i] - time[i - 1]);
  return steps.sort((a, b) => a - b)[steps.length >> 1] ?? 1e6;
}

export class Samples {
  /** @param {any} packed From src/present/page/samples.c. */
  constructor({ time, node, weight, count, lanes, tick, phase, areWaits }) {
    /** @type {Float64Array} */
    this.time = time;
    this.node = new Int32Array(node);
    /** @type {Float64Array} */
    this.weight = weight;
    /** @type {Float64Array} */
    this.count = count;
    /** Unless the tick is 0, the times were rounded down to `phase` plus a multiple of it. */
    this.grid = { tick, phase };
    /** A wait lasts for as long as it weighs, and a range counts only its own part of that. */
    this.areWaits = areWaits;
    let end = 0;
    /** Heaviest first. @type {Lane[]} */
    this.lanes = lanes.map((/** @type {any} */ lane, /** @type {number} */ id) => {
      const first = end;
      let total = 0;
      for (; end < first + lane.entries; end++) total += weight[end];
      return { id, name: lane.name, first, end, total };
    });
    this.lanes.sort((a, b) => b.total - a.total || a.id - b.id);
    /** Where each is drawn. */
    this.start = time.slice();
    this.stop = time.slice();
    const step = areWaits ? 0 : Math.max(tick, usualStep(time, this.lanes));
    this.from = Infinity;
    this.to = -Infinity;
    for (const lane of this.lanes) this.spread(lane, step);
  }

  /**
   * A sample is drawn up to its thread's next, unless that is over two steps away: then the thread
   * slept. Samples with the same time share their room by weight.
   * @param {Lane} lane @param {number} step
   */
  spread({ first, end }, step) {
    const { time, weight, start, stop } = this;
    for (let i = first; i < end;) {
      let [next, sum] = [i, 0];
      while (next < end && time[next] === time[i]) sum += weight[next++];
      const gap = next < end ? time[next] - time[i] : Infinity;
      const room = this.areWaits ? Math.min(sum, gap) : gap <= 2 * step ? gap : step;
      this.from = Math.min(this.from, time[i]);
      this.to = Math.max(this.to, time[i] + Math.max(room, this.areWaits ? sum : 0, 1));
      for (let at = time[i]; i < next; i++) {
        start[i] = at;
        stop[i] = at += sum && (room * weight[i]) / sum;
      }
    }
  }

  /**
   * Widens a range to round times, which also do not fall inside a tick.
   * @param {Range} range @param {number} precision @returns {Range}
   */
  snap([from, to], precision = 1) {
    const { tick, phase } = this.grid;
    const step = Math.max(tick, 10 ** Math.floor(Math.log10(Math.max(precision, 1))));
    return [
      phase + step * Math.floor((from - phase) / step),
      phase + step * Math.ceil((to - phase) / step),
    ];
  }

  /** The first of a lane's samples that is drawn past `time`. @param {Lane} lane @param {number} time */
  firstPast(lane, time) {
    return lowerBound(this.stop, time, lane.first, lane.end);
  }

  /**
   * The tree with only the samples of a range, of a lane, or of both.
   * @param {Stacks} stacks @param {Range | null} range @param {number} laneId Or -1 for all.
   */
  select(stacks, range, laneId) {
    if (!range && laneId < 0) return stacks;
    const { time, node, weight, count } = this;
    const [from, to] = range ?? [-Infinity, Infinity];
    const cuts = range && this.areWaits;
    const self = new Float64Array(stacks.parent.length);
    const samples = new Float64Array(stacks.parent.length);
    for (const { id, first, end } of this.lanes) {
      if (laneId >= 0 && id !== laneId) continue;
      const last = lowerBound(time, to, first, end);
      for (let i = cuts ? first : lowerBound(time, from, first, end); i < last; i++) {
        const part = cuts ? Math.min(time[i] + weight[i], to) - Math.max(time[i], from) : weight[i];
        if (cuts && part <= 0) continue;
        self[node[i]] += part;
        samples[node[i]] += count[i];
      }
    }
    return stacks.reweighed(self, samples);
  }
}
