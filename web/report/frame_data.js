// The figures of `hotlap frames --json`, as src/present/page/frames.c writes them.

import { block, lowerBound } from "./data.js";
import { columnsOf, field, rowsOf } from "./document.js";
import { duration, fixed } from "./format.js";

/** @typedef {{frame: number, span_us: number, typical_us: number, excess_us: number, causes: {group: string, excess_us: number}[], index: number}} Hitch */

export class Frames {
  /** @param {any} members */
  constructor({ document, rendered, breakdown, hitchAt, lead, notes }) {
    /** @type {import("./document.js").Part[]} */
    this.document = document;
    /** Whether they are pictures, and not steps or requests. @type {boolean} */
    this.rendered = rendered;
    /** Whether they are a timer's polls, and not every frame. */
    this.polled = Boolean(field(document, "polled"));
    /** @type {{frame: Float64Array, group: Float64Array, us: Float64Array}} */
    this.breakdown = breakdown;
    /** From each frame's start to its first work, in nanoseconds. @type {Float64Array} */
    this.lead = lead;
    /** What was chosen or left out in finding them. @type {string} */
    this.notes = notes;
    this.summary = field(document, "summary");
    this.columns = columnsOf(document, "frames");
    /** @type {number[]} */
    this.us = this.columns.span_us;
    /** @type {{group: string, count: number, us: number}[]} */
    this.groups = rowsOf(document, "groups");
    /** @type {Hitch[]} */
    this.hitches = rowsOf(document, "hitches").map((row, i) => ({ ...row, index: hitchAt[i] }));
    this.hitchAt = new Map(this.hitches.map((hitch) => [hitch.index, hitch]));
    /** 0 for none. */
    this.budgetUs = 1000 * this.summary.budget_ms || (rendered ? 1e6 / 60 : 0);
  }

  /** @param {number} index @returns {[number, number]} */
  windowOf(index) {
    const from = Math.round(1000 * this.columns.start_us[index]) + this.lead[index];
    return [from, from + Math.round(1000 * this.us[index])];
  }

  /** Its groups that exceed the mean frame's by most. @param {number} index */
  groupsOf(index) {
    const { frame, group, us } = this.breakdown;
    const rows = [];
    for (let at = lowerBound(frame, index); frame[at] === index; at++) {
      const mean = this.groups[group[at]];
      rows.push({ group: mean.group, us: us[at], mean: mean.us });
    }
    return rows;
  }
}

/** @returns {Promise<Frames>} */
export function loadFrames() {
  return block("frames", (members) => new Frames(members));
}

/** As in src/analyze/frames/distribution.h. @param {number} us @param {number} budgetUs */
export function isOverBudget(us, budgetUs) {
  return budgetUs > 0 && us > budgetUs + 0.0005;
}

/** As `hotlap frames` spells a frame's time. @param {number} us */
export function frameTime(us) {
  return us !== 0 && Math.abs(us) < 100 ? duration(1000 * us) : `${fixed(us / 1000, 2)} ms`;
}

/** @param {Hitch} hitch */
export function isMostlyUnexplained({ causes, excess_us }) {
  return !causes.length || causes.reduce((sum, it) => sum + it.excess_us, 0) < excess_us / 2;
}
