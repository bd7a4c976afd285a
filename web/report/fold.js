// Fits a deep flame graph into a few rows. A run of the frames that say least becomes one box, and
// all that they call is merged below it by function.

import { Box } from "./boxes.js";

/**
 * @typedef {import("./boxes.js").Boxes} Boxes
 * @typedef {object} WideBox One that has room for a name. Narrower ones may run out of the picture.
 * @property {Box} box
 * @property {WideBox | null} parent
 * @property {boolean} isKept
 * @property {number} row
 */

const WIDE_SHARE = 0.02;
const VERY_HOT_SHARE = 0.1;
const MOST_TRIED = 100;
const LONGEST_CYCLE = 32;

/** Callers come before their callees. @param {Boxes} boxes @param {Box} top */
function wideBoxes(boxes, top) {
  /** @type {WideBox[]} */
  const all = [{ box: top, parent: null, isKept: true, row: 0 }];
  for (const parent of all)
    for (const box of boxes.childrenOf(parent.box))
      if (box.total >= WIDE_SHARE * boxes.root.total)
        all.push({ box, parent, isKept: false, row: 0 });
  return all;
}

/** Boxes that are not kept share a row where one calls another. @param {WideBox[]} all */
function countRows(all) {
  let last = 0;
  for (const it of all) {
    if (it.parent) it.row = it.parent.row + Number(it.isKept || it.parent.isKept);
    last = Math.max(last, it.row);
  }
  return last + 1;
}

/** @param {Box} box */
function isRecursive(box) {
  for (let up = box.parent; up && box.depth - up.depth <= LONGEST_CYCLE; up = up.parent)
    if (up.fn === box.fn && !up.folded) return true;
  return false;
}

/**
 * Hot functions come first. The others go by their weight if the summary names them or they end a
 * stack, or else by the weight that parts from them at their caller. Recursion is always folded,
 * since that gathers the functions that it spreads thin.
 * @param {Boxes} boxes @param {Box} box @param {Set<string>} named
 * @returns {number} Negative for a box that is not to be kept.
 */
function interestOf(boxes, box, named) {
  const { root, stacks } = boxes;
  const self = box.nodes.reduce((sum, node) => sum + stacks.self[node], 0);
  if (self < VERY_HOT_SHARE * root.total && isRecursive(box)) return -1;
  if (self >= WIDE_SHARE * root.total) return root.total + self;
  const isLast = !(boxes.childrenOf(box)[0]?.total >= WIDE_SHARE * root.total);
  if (isLast || named.has(boxes.nameOf(box))) return box.total;
  return Math.min(box.total, (box.parent ?? root).total - box.total);
}

/** Makes `first` stand for the boxes below it that are `unkept`. @param {Box} first @param {Set<Box>} unkept */
function foldRun(first, unkept) {
  /** @type {Map<number, Box>} */
  const callees = new Map();
  const run = [first];
  for (const box of run) {
    for (const child of box.children ?? []) {
      if (unkept.has(child)) {
        run.push(child);
        continue;
      }
      const merged = callees.get(child.fn) ?? new Box(first, child.fn);
      callees.set(child.fn, merged);
      merged.total += child.total;
      merged.nodes = merged.nodes.concat(child.nodes);
    }
  }
  if (run.length === 1) return;
  first.folded = run[run.length - 1].depth - first.depth + 1;
  first.place([...callees.values()]);
}

/**
 * Brings every wide box under `top` within the first `rows` rows. Folding changes all that is
 * below, so each row is planned anew.
 * @param {Boxes} boxes @param {number} rows
 * @param {Set<string>} named The functions that the text beside the graph speaks of.
 */
export function foldToFit(boxes, rows, named, top = boxes.root) {
  const all = wideBoxes(boxes, top);
  if (all[all.length - 1].box.depth < rows || top.depth + 1 >= rows) return;
  const ranked = all
    .slice(1)
    .map((it) => ({ it, interest: interestOf(boxes, it.box, named) }))
    .filter(({ interest }) => interest >= 0)
    .sort((a, b) => b.interest - a.interest || b.it.box.depth - a.it.box.depth);
  for (const { it } of ranked.slice(0, MOST_TRIED)) {
    it.isKept = true;
    it.isKept = top.depth + countRows(all) <= rows;
  }
  const unkept = new Set(all.filter((it) => !it.isKept).map((it) => it.box));
  for (const { box, isKept } of all.filter((it) => it.parent?.box === top)) {
    if (!isKept) foldRun(box, unkept);
    foldToFit(boxes, rows, named, box);
  }
}
