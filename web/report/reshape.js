// Focus, hide and collapse recursion for single functions, as the flags of those names do for
// patterns. The URL holds the functions' names under each key, one to a line.

import { Stacks } from "./stacks.js";
import { recall, remember } from "./state.js";

/** @typedef {"focus" | "hide" | "collapse"} Way */

/** @type {{way: Way, key: string, label: string, title: string}[]} */
export const RESHAPINGS = [
  { way: "focus", key: "f", label: "Focus", title: "Keep only the stacks that hold it" },
  { way: "hide", key: "h", label: "Hide", title: "Drop it, and give its weight to its callers" },
  {
    way: "collapse",
    key: "r",
    label: "Collapse recursion",
    title: "Make one frame of it where it calls itself directly",
  },
];

/** @param {Way} way */
export function reshapedNames(way) {
  return recall(way).split("\n").filter(Boolean).map(decodeName);
}

/** @param {string} line */
function decodeName(line) {
  return line.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter));
}

/** @param {string} name */
function encodeName(name) {
  return name.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
}

/** The changes to the URL that forget the functions which this tree lacks. @param {Stacks} stacks */
export function dropMissingNames(stacks) {
  const has = (/** @type {string} */ name) => stacks.find(name) >= 0;
  const lists = RESHAPINGS.map(({ way }) => [
    way,
    reshapedNames(way).filter(has).map(encodeName).join("\n"),
  ]);
  return { ...Object.fromEntries(lists), fn: has(recall("fn")) ? recall("fn") : null };
}

/** Adds the function to those in the URL, or removes it. @param {Way} way @param {string} name */
export function toggleReshaping(way, name) {
  const names = new Set(reshapedNames(way));
  if (!names.delete(name)) names.add(name);
  remember({ [way]: [...names].map(encodeName).join("\n"), zoom: null, x: null });
}

/** Which nodes end a stack that holds all these functions. @param {Stacks} stacks @param {Set<number>[]} wanted The ids of each. */
function nodesHolding({ parent, fn }, wanted) {
  const kept = new Uint8Array(parent.length).fill(1);
  for (const ids of wanted) {
    const holds = new Uint8Array(parent.length);
    kept[0] = 0;
    for (let node = 1; node < parent.length; node++)
      kept[node] &= holds[node] = ids.has(fn[node]) ? 1 : holds[parent[node]];
  }
  return kept;
}

/** The tree as the URL asks for it. @param {Stacks} stacks */
export function reshaped(stacks) {
  const { functions, measure } = stacks;
  const [focus, hide, collapse] = RESHAPINGS.map(
    ({ way }) => new Set(reshapedNames(way).flatMap((name) => stacks.findAll(name))),
  );
  const wanted = reshapedNames("focus").map((name) => new Set(stacks.findAll(name)));
  if (!wanted.length && !hide.size && !collapse.size) return stacks;
  const kept = nodesHolding(stacks, wanted);
  const [parent, fn, self, samples] = [[0], [-1], [0], [0]];
  /** By parent and function. @type {Map<number, number>} */
  const children = new Map();
  const places = new Int32Array(kept.length);
  for (let node = 0; node < kept.length; node++) {
    const id = stacks.fn[node];
    let place = node && places[stacks.parent[node]];
    if (node && !hide.has(id) && !(collapse.has(id) && fn[place] === id)) {
      const key = place * functions.name.length + id;
      if (!children.has(key)) {
        children.set(key, parent.push(place) - 1);
        fn.push(id);
        self.push(0);
        samples.push(0);
      }
      place = children.get(key) ?? 0;
    }
    places[node] = place;
    if (!kept[node]) continue;
    self[place] += stacks.self[node];
    // A hidden span is no call of its parent's, whereas a hidden frame's samples are its caller's.
    if (!(measure.ofSpans && hide.has(id))) samples[place] += stacks.samples[node];
  }
  // What was merged of a focused or hidden function may be missing from any other's sums.
  const isUnsure = [...focus, ...hide].some((id) => functions.partlyMerged.has(id));
  const partlyMerged = isUnsure ? new Set(functions.name.keys()) : functions.partlyMerged;
  const tree = { parent: Int32Array.from(parent), fn, self: Float64Array.from(self), samples };
  const result = new Stacks(tree, { ...functions, partlyMerged }, measure);
  result.hasPartialNodes = true;
  result.origin = { places, kept };
  return result;
}
