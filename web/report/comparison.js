// Two ranges of one profile, A and B, compared by each function's and each stack's share of them.

import { Boxes } from "./boxes.js";
import { colourOfChange } from "./diff.js";
import { el } from "./dom.js";
import { bounded, fixed, percent } from "./format.js";

/**
 * @typedef {import("./stacks.js").Stacks} Stacks
 * @typedef {import("./stacks.js").Ranked} Ranked
 * @typedef {import("./boxes.js").Box} Box
 */

/** @param {number} change Of a share. */
function points(change) {
  if (!Number.isFinite(change)) return "–";
  if (Math.abs(change) < 0.0005) return "0.0 pt";
  return `${change > 0 ? "+" : ""}${fixed(100 * change, 1)} pt`;
}

/** @param {Stacks} stacks @param {number} root */
function countSamples(stacks, root) {
  let count = 0;
  stacks.walk(root, (node) => ((count += stacks.samples[node]), true));
  return count;
}

export class Comparison {
  /** @param {Stacks} base A. It has the same nodes as B. @param {Boxes} boxes Those of B. */
  constructor(base, boxes) {
    const [root] = boxes.root.nodes;
    const { bottomUp, byThread, stacks } = boxes;
    this.boxes = boxes;
    this.baseBoxes = new Boxes(base, { root, bottomUp, byThread });
    this.baseRows = new Map(base.rank(root).map((row) => [row.fn, row]));
    this.totals = [base.total[root], stacks.total[root]];
    this.counts = [countSamples(base, root), countSamples(stacks, root)];
    /** For each box of B, that of A with the same path. @type {Map<Box, Box | undefined>} */
    this.twins = new Map([[boxes.root, this.baseBoxes.root]]);
  }

  /** Adds a row for each function that only A has. @param {Ranked[]} rows */
  withVanished(rows) {
    const present = new Set(rows.map((row) => row.fn));
    const gone = [...this.baseRows.values()].filter((row) => !present.has(row.fn));
    const all = [...rows, ...gone.map((row) => ({ ...row, self: 0, total: 0, count: 0 }))];
    const size = (/** @type {Ranked} */ row) => Math.abs(this.changeOf(row, "self")) || 0;
    return all.sort((a, b) => size(b) - size(a));
  }

  /** @param {Ranked} row @param {"self" | "total"} key */
  weightsOf(row, key) {
    return [this.baseRows.get(row.fn)?.[key] ?? 0, row[key]];
  }

  /** @param {Ranked} row @param {"self" | "total"} key */
  changeOf(row, key) {
    const [base, now] = this.weightsOf(row, key);
    return now / this.totals[1] - base / this.totals[0];
  }

  /** Whether the weights' shares differ by over two standard errors. @param {number[]} weights */
  differs([base, now]) {
    const [a, b] = [base / this.totals[0], now / this.totals[1]];
    const [m, n] = this.counts;
    const pooled = (a * m + b * n) / (m + n);
    return Math.abs(b - a) > 2 * Math.sqrt(pooled * (1 - pooled) * (1 / m + 1 / n)) + 1e-9;
  }

  /** @param {number} weight @param {number} side 0 for A, and 1 for B. */
  figure(weight, side) {
    return `${this.boxes.stacks.figure(weight)} (${percent(weight / this.totals[side])})`;
  }

  /** @param {Box} box */
  weightsOfBox(box) {
    const { twins, baseBoxes } = this;
    for (const step of twins.has(box) ? [] : box.path()) {
      if (twins.has(step) || !step.parent) continue;
      const above = twins.get(step.parent);
      twins.set(step, above && baseBoxes.childrenOf(above).find((it) => it.fn === step.fn));
    }
    return [twins.get(box)?.total ?? 0, box.total];
  }

  /** @param {Box} box */
  colour(box) {
    const [base, now] = this.weightsOfBox(box);
    return colourOfChange(base / this.totals[0], now / this.totals[1], this.differs([base, now]));
  }

  /** @param {Box} box */
  describe(box) {
    const [base, now] = this.weightsOfBox(box).map((weight, side) =>
      bounded(this.figure(weight, side), this.boxes.isLowerBound(box)),
    );
    return [`A ${base} → B ${now}`, box.parent ? this.boxes.stacks.functions.module(box.fn) : ""];
  }
}

/**
 * @param {() => Comparison} current @param {"self" | "total"} key @param {string} heading
 * @returns {import("./table.js").Column<Ranked>[]}
 */
export function comparisonColumns(current, key, heading) {
  /** @param {number} side @returns {import("./table.js").Column<Ranked>} */
  const column = (side) => ({
    heading: `${heading} in ${"AB"[side]}`,
    kind: "minor",
    key: (row) => current().weightsOf(row, key)[side],
    cell: (row) =>
      bounded(current().figure(current().weightsOf(row, key)[side], side), row.atLeast),
  });
  /** @param {Ranked} row */
  const change = (row) => {
    const delta = current().changeOf(row, key);
    const differs = !row.atLeast && current().differs(current().weightsOf(row, key));
    const tone = delta > 0 ? "slower" : "faster";
    return el("span", differs ? `badge ${tone}` : "muted", points(row.atLeast ? NaN : delta));
  };
  return [
    column(0),
    column(1),
    { heading: `${heading} change`, key: (row) => current().changeOf(row, key), cell: change },
  ];
}
