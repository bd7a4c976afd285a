// Changes with their intervals, drawn on one logarithmic axis so that half and double look alike.

import { clamp } from "./data.js";
import { contentOf } from "./document.js";
import { el } from "./dom.js";

const LIMITS = [1.02, 1.05, 1.1, 1.2, 1.5, 2, 3, 5, 10];

/** @typedef {{change: number | null, interval: (number | null)[]}} Change New ÷ base − 1. */

export class IntervalAxis {
  /** @param {Change[]} changes Those that should fit. @param {number} margin What counts as no change. */
  constructor(changes, margin) {
    const reach = (/** @type {number | null} */ change) => Math.abs(Math.log1p(change ?? 0));
    const widest = changes.reduce((most, { change, interval }) => {
      const ends = Math.min(Math.max(...interval.map(reach)), 3 * reach(change) + 0.1);
      return Number.isFinite(reach(change)) ? Math.max(most, reach(change), ends) : most;
    }, reach(margin));
    this.limit = LIMITS.find((limit) => Math.log(limit) > widest) ?? 10;
    this.margin = margin;
  }

  /** In percent of the width. @param {number} change */
  place(change) {
    return clamp(50 + (48 * Math.log1p(Math.max(change, -1))) / Math.log(this.limit), 0, 100);
  }

  /** @param {string} name @param {number} from @param {number} to */
  stretch(name, from, to) {
    return el("i", {
      class: name,
      style: `left:${this.place(from)}%;right:${100 - this.place(to)}%`,
    });
  }

  /** Its labels. @param {(change: number) => string} spell */
  head(spell) {
    const labels = [1 / this.limit - 1, 0, this.limit - 1].map((it) => el("span", "", spell(it)));
    return el("div", "axis-ends", ...labels);
  }

  /** An arrow stands for a change beyond the axis. @param {Change} row */
  plot({ change, interval: [low, high] }, verdict = "") {
    const place = this.place(change ?? 0);
    const mark = place === 100 ? "dot above" : place === 0 ? "dot below" : "dot";
    return el(
      "div",
      { class: `interval ${verdict}`, "aria-hidden": true },
      this.stretch("margin", -this.margin, this.margin),
      low !== null && high !== null && this.stretch("whisker", low, high),
      change !== null && el("i", { class: mark, style: `left:${place}%` }),
    );
  }

  /** One change alone, over its labels. @param {Change} row */
  gauge(row) {
    return el("div", "gauge", this.plot(row), this.head(roundChange));
  }
}

/** An axis's round percentages. @param {number} change */
export function roundChange(change) {
  return change ? `${change > 0 ? "+" : ""}${Math.round(100 * change)}%` : "0";
}

/** @param {import("./document.js").Section} section @param {string} verdict @param {Node | null} gauge */
export function verdictCard(section, verdict, gauge) {
  const [, title, interval] = /^(.*?)( \((?:95%|no) interval[^()]*\))?$/s.exec(section.title) ?? [];
  const words = el(
    "div",
    "",
    el("h2", "", title, interval && el("small", "", interval)),
    ...contentOf(section),
  );
  return el("section", `card verdict ${verdict}`, words, gauge);
}
