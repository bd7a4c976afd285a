// A call tree, and the sums over it that interaction needs. They follow src/analyze/profile/ranking.c.

import { blend, colourOfName, hashOf, NEUTRAL } from "./colours.js";
import { quantity, withUnit } from "./format.js";

/**
 * @typedef {object} Functions
 * @property {string[]} name
 * @property {(id: number) => number} colour
 * @property {(id: number) => string} module
 * @property {(id: number) => boolean} isThread
 * @property {string[]} [owner] Where they are source lines: the function that each is in.
 * @property {Set<number>} partlyMerged Those of which the tree lacks some nodes, so that its sums
 *   for them are lower bounds.
 * @property {Set<number>} [crossed] Those whose totals are lower bounds, since a span that crosses
 *   another has no place in the tree.
 * @property {[number, string][]} legend
 *
 * @typedef {{fn: number, self: number, total: number, count: number, atLeast?: boolean}} Ranked
 * @typedef {{parent: Int32Array, fn: ArrayLike<number>, self: Float64Array, samples: ArrayLike<number>}} Nodes
 */

/** Node 0 is the root, and every other comes after its parent. Weights are `unit` times `scale`. */
export class Stacks {
  /**
   * @param {Nodes} nodes @param {Functions} functions
   * @param {{unit: string, scale: number, counted?: boolean, ofSpans?: boolean}} measure
   */
  constructor({ parent, fn, self, samples }, functions, { unit, scale, counted, ofSpans }) {
    this.parent = parent;
    this.fn = new Int32Array(fn);
    this.self = self;
    this.samples = samples;
    this.functions = functions;
    this.measure = { unit, scale, counted, ofSpans };
    const total = (this.total = self.slice());
    /** 0 where there is none. */
    const first = (this.firstChild = new Int32Array(parent.length));
    const next = (this.nextSibling = new Int32Array(parent.length));
    for (let node = parent.length - 1; node > 0; node--) {
      total[parent[node]] += total[node];
      next[node] = first[parent[node]];
      first[parent[node]] = node;
    }
    this.fn[0] = -1;
    /** The nodes that stand for threads, heaviest first. @type {number[]} */
    this.threads = [];
    for (let node = first[0]; node; node = next[node])
      if (functions.isThread(this.fn[node])) this.threads.push(node);
    this.threads.sort((a, b) => total[b] - total[a]);
    /** Of all threads, if the command line has worked it out. @type {Ranked[] | null} */
    this.ranking = null;
    /** Whether a node can lack what was merged, and is not just there or gone. */
    this.hasPartialNodes = false;
    /** Of a reshaped tree: where each node of the first went, and whether its weight did. @type {{places: Int32Array, kept: Uint8Array} | null} */
    this.origin = null;
  }

  /** The same tree with other weights. @param {Float64Array} self @param {Float64Array} samples */
  reweighed(self, samples) {
    const { parent, fn, functions, measure } = this;
    return new Stacks({ parent, fn, self, samples }, functions, measure);
  }

  /** How many calls deep each node is. */
  depths() {
    const depths = new Uint32Array(this.parent.length);
    for (let node = 1; node < depths.length; node++)
      depths[node] = depths[this.parent[node]] + Number(this.isCall(node));
    return depths;
  }

  /** The node of the thread of this name, or 0. @param {string} name */
  findThread(name) {
    return this.threads.find((node) => this.functions.name[this.fn[node]] === name) ?? 0;
  }

  /** The function of this name, or all its lines. @param {string} name */
  findAll(name) {
    const { owner } = this.functions;
    return owner ? owner.flatMap((it, id) => (it === name ? [id] : [])) : [this.find(name)];
  }

  /** The function of this name, or -1. @param {string} name */
  find(name) {
    const { functions } = this;
    return name ? functions.name.findIndex((it, id) => it === name && !functions.isThread(id)) : -1;
  }

  /** @param {number} weight */
  figure(weight) {
    return quantity(weight / this.measure.scale, this.measure.unit);
  }

  /** @param {number} weight */
  figureWithUnit(weight) {
    return withUnit(weight / this.measure.scale, this.measure.unit);
  }

  /** Whether it is a function, and neither the root nor a thread. @param {number} node */
  isCall(node) {
    return node > 0 && (this.parent[node] > 0 || !this.functions.isThread(this.fn[node]));
  }

  /**
   * Visits `root` and all under it.
   * @param {number} root
   * @param {(node: number) => boolean} enter Says whether to go on to the node's children.
   * @param {(node: number) => void} [leave]
   */
  walk(root, enter, leave) {
    const { firstChild, nextSibling, parent } = this;
    for (let node = root; ; node = nextSibling[node]) {
      while (enter(node) && firstChild[node]) node = firstChild[node];
      for (leave?.(node); node !== root && !nextSibling[node]; leave?.(node)) node = parent[node];
      if (node === root) return;
    }
  }

  /**
   * Sums the nodes under `root` into rows. A stack counts once in a row's total.
   * @param {number} root @param {(node: number) => number} rowOf A function, or -1.
   */
  tally(root, rowOf) {
    /** @type {Map<number, Ranked>} */
    const rows = new Map();
    const { partlyMerged } = this.functions;
    const open = new Int32Array(this.functions.name.length);
    const enter = (/** @type {number} */ node) => {
      const fn = this.isCall(node) ? rowOf(node) : -1;
      if (fn < 0) return true;
      let row = rows.get(fn);
      if (!row)
        rows.set(fn, (row = { fn, self: 0, total: 0, count: 0, atLeast: partlyMerged.has(fn) }));
      if (open[fn]++ === 0) row.total += this.total[node];
      row.self += this.self[node];
      row.count += this.samples[node];
      return true;
    };
    this.walk(root, enter, (node) => {
      const fn = this.isCall(node) ? rowOf(node) : -1;
      if (fn >= 0) open[fn]--;
    });
    return [...rows.values()].filter((row) => row.total || row.count);
  }

  /** @param {number} root */
  rank(root) {
    if (this.ranking && root === 0) return this.ranking;
    const rows = this.tally(root, (node) => this.fn[node]);
    return rows.sort((a, b) => b.self - a.self || b.total - a.total);
  }

  /** @param {number} root @param {number} id @param {"callers" | "callees"} relation */
  relatives(root, id, relation) {
    const { fn, parent } = this;
    const { partlyMerged } = this.functions;
    const rows =
      relation === "callers"
        ? this.tally(root, (at) => (fn[at] === id && this.isCall(parent[at]) ? fn[parent[at]] : -1))
        : this.tally(root, (at) => (fn[parent[at]] === id ? fn[at] : -1));
    // A caller's row sums the nodes of the function that it calls, and not its own.
    if (relation === "callers") for (const row of rows) row.atLeast = partlyMerged.has(id);
    return rows.sort((a, b) => b.total - a.total);
  }

  /** The weight of the stacks that hold any of these functions. @param {number} root @param {boolean[]} wanted */
  weightHolding(root, wanted) {
    let weight = 0;
    this.walk(root, (node) => {
      if (!this.isCall(node) || !wanted[this.fn[node]]) return true;
      weight += this.total[node];
      return false;
    });
    return weight;
  }
}

/** @param {any} packed @param {boolean} ofSpans @returns {Functions} */
function functionsOf({ name, owner, module, modules, kind, kinds, partlyMerged }, ofSpans) {
  const colours = new Int32Array(name.length);
  const isThread = (/** @type {number} */ id) => kinds[kind[id]].label === "thread";
  /** @param {number} id */
  const colourOf = (id) => {
    if (id === name.length - 1) return NEUTRAL;
    if (ofSpans && !isThread(id)) return colourOfName(name[id]);
    return blend(kinds[kind[id]].from, kinds[kind[id]].to, (hashOf(name[id]) & 255) / 255);
  };
  const used = ofSpans ? [] : [...new Set(kind.subarray(0, -1))].sort().map((id) => kinds[id]);
  return {
    name,
    colour: (id) => (colours[id] ||= colourOf(id)),
    module: (id) => (ofSpans || id === name.length - 1 ? "" : modules[module[id]]),
    isThread,
    owner,
    partlyMerged: new Set(partlyMerged),
    legend: used
      .filter((it) => it.label !== "thread")
      .map((it) => [blend(it.from, it.to, 0.5), it.label]),
  };
}

/** From a block that src/present/page/tree.c has written. @param {any} members */
export function stacksOf({ functions, tree, ranking, unit = "", scale, counted, ofSpans }) {
  const parent = new Int32Array(tree.climb.length);
  for (let node = 1; node < parent.length; node++) {
    let above = node - 1;
    for (let steps = tree.climb[node]; steps > 0; steps--) above = parent[above];
    parent[node] = above;
  }
  const nodes = { parent, fn: tree.function, self: tree.self, samples: tree.samples };
  const stacks = new Stacks(nodes, functionsOf(functions, ofSpans), {
    unit,
    scale,
    counted,
    ofSpans,
  });
  if (ranking)
    stacks.ranking = Array.from(ranking.function, (fn, i) => ({
      fn,
      self: ranking.self[i],
      total: ranking.total[i],
      count: ranking.count[i],
    }));
  return stacks;
}
