// What `bench` found: each verdict, the runs behind them, and the table of figures.

import { block } from "./data.js";
import { contentOf, field, rowsOf, sectionsOf } from "./document.js";
import { card, el } from "./dom.js";
import { IntervalAxis, verdictCard } from "./intervals.js";
import { showRuns } from "./runs.js";

/** @param {HTMLElement} root */
export async function showBench(root) {
  /** @type {import("./document.js").Part[]} */
  const parts = (await block("bench")).document;
  const comparisons = rowsOf(parts, "comparisons");
  const axis = new IntervalAxis(comparisons, field(parts, "min_change"));
  // A section for each comparison comes before the table. After it is a plot made of characters.
  const table = parts.findIndex((part) => part.key === "commands");
  const [, ...verdicts] = sectionsOf(parts.slice(0, table));
  const rest = sectionsOf(parts.slice(table).filter((part) => part.key || !part.columns));
  const runs = el("div", "stack");
  root.append(
    ...comparisons.map((row, i) => verdictCard(verdicts[i], row.verdict, axis.gauge(row))),
    runs,
    ...rest.map((section) => card(section.title, ...contentOf(section))),
  );
  await showRuns(runs);
}
