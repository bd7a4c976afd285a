// A function's source, with the weight of each line, as `hotlap top --source` lists it.

import { extent } from "./data.js";
import { el, meter } from "./dom.js";
import { bounded, percent } from "./format.js";

/**
 * @typedef {import("./stacks.js").Ranked} Ranked
 * @typedef {object} Part A function's lines in one file, as src/present/page/source.c packs them.
 * @property {string} function
 * @property {string} file
 * @property {string} note
 * @property {[number: number, fn: number | null, text: string][]} lines Line 0 is no known line.
 */

/** How much white space all the lines start with, blank ones aside. @param {string[]} texts */
function commonIndent(texts) {
  const indents = texts.map((text) => text.search(/\S/)).filter((at) => at >= 0);
  return extent(indents)[0];
}

/**
 * @param {Part} part @param {Map<number | null, Ranked>} weights
 * @param {import("./stacks.js").Stacks} stacks @param {number} whole
 */
function listPart({ file, note, lines }, weights, stacks, whole) {
  /** @param {Ranked | undefined} row @param {"self" | "total"} key */
  const cells = (row, key) => {
    const weight = row?.[key] ?? 0;
    const share = bounded(percent(weight / whole), row?.atLeast);
    return [
      el("td", "minor", weight > 0 && bounded(stacks.figure(weight), row?.atLeast)),
      el("td", "", weight > 0 && meter(share, weight / whole)),
    ];
  };
  const indent = commonIndent(lines.map(([, , text]) => text));
  const body = el("tbody");
  lines.forEach(([number, fn, text], i) => {
    const row = weights.get(fn);
    const before = lines[i - 1]?.[0];
    const code = number ? text.slice(indent) : "(on no known line)";
    const style = `--indent:${code.replaceAll("\t", "    ").search(/\S|$/)}ch`;
    const line = el(
      "tr",
      before && before + 1 !== number ? "after-gap" : "",
      ...cells(row, "self"),
      ...cells(row, "total"),
      el("td", "muted", number > 0 && String(number)),
      el("td", { class: "code", style }, code),
    );
    line.dataset.total = String(row?.total ?? 0);
    body.append(line);
  });
  const heads = [
    ["minor", "Self"],
    ["", "Self %"],
    ["minor", "Total"],
    ["", "Total %"],
    ["", "Line"],
    ["text", "Source"],
  ].map(([kind, text]) => el("th", { class: kind, scope: "col" }, text));
  return el(
    "section",
    "",
    el("h3", { title: file }, el("bdi", "", file || "No known file")),
    note && el("p", "muted", note),
    el("table", { "aria-label": "Source" }, el("thead", "", el("tr", "", ...heads)), body),
  );
}

/**
 * The heaviest file comes first.
 * @param {Part[]} parts @param {import("./stacks.js").Stacks} stacks Its functions are lines.
 * @param {number} root
 */
export function listSource(parts, stacks, root) {
  /** @type {Map<number | null, Ranked>} */
  const weights = new Map(stacks.rank(root).map((row) => [row.fn, row]));
  const weigh = (/** @type {Part} */ part) =>
    part.lines.reduce((sum, [, fn]) => sum + (weights.get(fn)?.total ?? 0), 0);
  return [...parts]
    .sort((a, b) => weigh(b) - weigh(a))
    .map((part) => listPart(part, weights, stacks, stacks.total[root]));
}

/** Scrolls to the heaviest line, unless that is well in sight. @param {HTMLElement} pane */
export function revealHeaviestLine(pane) {
  const lines = [...(pane.querySelector("tbody")?.rows ?? [])];
  const [line] = lines.sort((a, b) => Number(b.dataset.total) - Number(a.dataset.total));
  pane.scrollTop = 0;
  const bottom = line ? line.getBoundingClientRect().bottom - pane.getBoundingClientRect().top : 0;
  if (bottom > 0.7 * pane.clientHeight) pane.scrollTop = bottom - pane.clientHeight / 2;
}
