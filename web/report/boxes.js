// The boxes of a flame graph. A box works out its children when it is first wide enough to show
// them, so neither the size of the tree nor turning it upside down costs much.

import { bounded, percent } from "./format.js";

/** @typedef {import("./stacks.js").Stacks} Stacks */

/** @type {number[]} */
const NONE = [];

export class Box {
  /** @param {Box | null} parent @param {number} fn */
  constructor(parent, fn) {
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = this.total = 0;
    /** The tree's nodes that it stands for. @type {number[]} */
    this.nodes = NONE;
    /** Bottom-up, the weight that reaches each of them. @type {number[]} */
    this.weights = NONE;
    /** @type {Box[] | null} */
    this.children = null;
    /** If it stands for a run of frames that starts with its own, how many those are at most. */
    this.folded = 0;
  }

  /** Puts these in the row below, heaviest first. @param {Box[]} children */
  place(children) {
    children.sort((a, b) => b.total - a.total || a.fn - b.fn);
    let start = this.start;
    for (const child of children) {
      child.start = start;
      start += child.total;
    }
    return (this.children = children);
  }

  /** From the root to this. */
  path() {
    /** @type {Box[]} */
    const boxes = [this];
    for (let box = this.parent; box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }
}

export class Boxes {
  /**
   * @param {Stacks} stacks
   * @param {{root?: number, bottomUp?: boolean, byThread?: boolean}} options Without `byThread`,
   *   the threads' stacks are laid over each other.
   */
  constructor(stacks, { root = 0, bottomUp = false, byThread = false }) {
    this.stacks = stacks;
    this.bottomUp = bottomUp;
    this.byThread = byThread;
    this.root = new Box(null, -1);
    this.root.total = stacks.total[root];
    this.root.nodes = root || byThread || bottomUp ? [root] : [root, ...stacks.threads];
    /** By function, its place among the children being gathered, plus 1. */
    this.places = new Int32Array(stacks.functions.name.length);
  }

  /** Heaviest first. @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { stacks, places, bottomUp } = this;
    const { fn, firstChild, nextSibling, parent, self, total } = stacks;
    /** @type {Box[]} */
    const children = [];
    /** @param {number} node @param {number} weight */
    const add = (node, weight) => {
      if (!weight || !(stacks.isCall(node) || (node > 0 && this.byThread))) return;
      const child = children[(places[fn[node]] ||= children.push(new Box(box, fn[node]))) - 1];
      child.total += weight;
      // Most boxes have one node, and an array that is pushed to takes room for many.
      if (child.nodes.length) child.nodes.push(node);
      else child.nodes = [node];
      if (bottomUp && child.weights.length) child.weights.push(weight);
      else if (bottomUp) child.weights = [weight];
    };
    if (!bottomUp) {
      for (const node of box.nodes)
        for (let at = firstChild[node]; at; at = nextSibling[at]) add(at, total[at]);
    } else if (box.parent) {
      box.nodes.forEach((node, i) => add(parent[node], box.weights[i]));
    } else {
      stacks.walk(box.nodes[0], (node) => (add(node, self[node]), true));
    }
    for (const child of children) places[child.fn] = 0;
    return box.place(children);
  }

  /** @param {Box} box */
  nameOf(box) {
    if (box.folded) return `… ${box.folded} frames`;
    return box.parent ? this.stacks.functions.name[box.fn] : "all";
  }

  /** The deepest box down to `depth` that covers all of a stretch. @param {number} from @param {number} to */
  covering(from, to, depth = Infinity) {
    const covers = (/** @type {Box} */ box) => box.start <= from && box.start + box.total >= to;
    let box = this.root;
    for (let next; box.depth < depth && (next = this.childrenOf(box).find(covers));) box = next;
    return box;
  }

  /** The box at the end of these functions, or as far as they lead. @param {number[]} functions */
  follow(functions) {
    let box = this.root;
    for (const fn of functions) {
      const next = this.childrenOf(box).find((child) => child.fn === fn);
      if (!next) break;
      box = next;
    }
    return box;
  }

  /** The same for a path as in folded stacks, whose names may hold ";" too. @param {string} path */
  followNames(path) {
    let deepest = this.root;
    /** @type {[Box, string][]} */
    const pending = [[this.root, `${path};`]];
    for (const [box, rest] of pending) {
      if (!rest) return box;
      deepest = box;
      for (const child of this.childrenOf(box)) {
        const step = `${this.nameOf(child)};`;
        if (rest.startsWith(step)) pending.push([child, rest.slice(step.length)]);
      }
    }
    return deepest;
  }

  /** Whether some of what it stands for may be lost in merged boxes. @param {Box} box */
  isLowerBound(box) {
    if (!box.parent) return false;
    const { functions, threads } = this.stacks;
    if (!this.bottomUp && functions.crossed?.has(box.fn)) return true;
    if (this.bottomUp) return functions.partlyMerged.has(box.path()[1].fn);
    // A node has its exact total, but one of several that are laid over each other may be missing.
    const overlays =
      this.stacks.hasPartialNodes || (threads.length > 1 && this.root.nodes.length > 1);
    return overlays && functions.partlyMerged.has(box.fn);
  }
}

/** @param {Boxes} boxes @param {Box} box */
export function describeBox(boxes, box) {
  const { stacks, root, bottomUp } = boxes;
  const share = (/** @type {number} */ weight) =>
    bounded(
      `${stacks.figureWithUnit(weight)} (${percent(weight / root.total)})`,
      boxes.isLowerBound(box),
    );
  if (!box.parent) return [stacks.figureWithUnit(box.total)];
  if (box.folded) return [share(box.total), `From ${stacks.functions.name[box.fn]} down`];
  const self = bottomUp ? 0 : box.nodes.reduce((sum, node) => sum + stacks.self[node], 0);
  return [share(box.total), self ? `Self ${share(self)}` : "", stacks.functions.module(box.fn)];
}
