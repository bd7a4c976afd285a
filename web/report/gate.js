// The result of --fail-above, which stands above the page's first view.

import { block, hasBlock } from "./data.js";
import { contentOf, field, sectionsOf } from "./document.js";
import { el } from "./dom.js";

/** @type {Record<string, string>} */
const TONES = { passed: "faster", undecided: "inconclusive", tripped: "slower" };

export async function hasGateTripped() {
  return hasBlock("gate") && field((await block("gate")).document, "gate") === "tripped";
}

export async function gateCard() {
  /** @type {import("./document.js").Part[]} */
  const parts = (await block("gate")).document;
  const [, section] = sectionsOf(parts);
  const tone = TONES[field(parts, "gate")];
  return el("section", `card gate ${tone}`, el("h2", "", section.title), ...contentOf(section));
}
