// Finding names, and fitting long ones into little room.

import { el } from "./dom.js";

/** The first of the parts that come before a function's own name. */
const SCOPE = new RegExp(
  [
    /^\S+\(\d+\): /, // torch/nn/module.py(1501): forward
    /^[\w./@-]+\/(?=\w+\.)/, // golang.org/x/text.Parse
    /^\w+(?:<[^()]*?>)?::/, // std::vector<int>::push_back
    /^(?:\w+|\(\*?\w+\))\.(?![a-z]+(?:\.?\d|[:(]\d)|cold)(?=[\w(*]{4})/, // Not "main.func1", "f.cold"
  ]
    .map((it) => it.source)
    .join("|"),
);

/** Drops the name's outer scopes until it fits. @param {string} name @param {(name: string) => boolean} fits */
export function withoutScopes(name, fits) {
  for (let scope; !fits(name) && (scope = SCOPE.exec(name));) name = name.slice(scope[0].length);
  return name;
}

const ruler = /** @type {CanvasRenderingContext2D} */ (el("canvas").getContext("2d"));

/** In pixels, in the page's font. @param {string} text @param {number} size */
export function textWidth(text, size) {
  ruler.font = `${size}px system-ui, "Segoe UI", sans-serif`;
  return ruler.measureText(text).width;
}

/** Makes the cell's last text lose its middle, and not its end, where room is short. @param {HTMLElement} cell */
export function keepEnd(cell) {
  const [LONGEST_TAIL, LONGEST_WRAPPED] = [24, 160];
  /** @type {Node} */
  let node = cell;
  while (node.lastChild) node = node.lastChild;
  if (!(node instanceof Text) || node.length <= 16) return;
  const letters = [...node.data];
  const tail = letters.splice(-Math.min(LONGEST_TAIL, letters.length >> 1)).join("");
  node.replaceWith(el("span", "head", letters.join("")), el("span", "tail", el("bdi", "", tail)));
  cell.classList.add("split");
  cell.classList.toggle("endless", node.length > LONGEST_WRAPPED);
  cell.style.setProperty("--tail", `${Math.ceil(textWidth(tail, 13))}px`);
}

/**
 * Matches the names that contain `query`. Only if none does is it read as a regular expression, so
 * that a pasted "fib (job.py:2)" finds itself. Capitals make case count. web/flame.js does the same.
 * @param {string} query @param {string[]} names All that will be tested.
 * @returns {(name: string) => boolean}
 */
export function matcher(query, names) {
  const flags = /[A-Z]/.test(query) ? "" : "i";
  const literals = [query, query.trim()].map(
    (text) => new RegExp(text.replace(/[^\w\s]/g, "\\$&"), flags),
  );
  let pattern = literals.find((literal) => names.some((name) => literal.test(name)));
  try {
    // As a pattern, a name such as "[unknown]" would match nearly everything.
    pattern ??= /^\s*\[[^\]]*\]\s*$/.test(query) ? literals[0] : new RegExp(query, flags);
  } catch {
    // It is no regular expression, and matches nothing as text.
  }
  return (name) => pattern?.test(name) ?? false;
}
