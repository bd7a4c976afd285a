// The profile view: an explorer for each metric.

import { block } from "./data.js";
import { menu, replace } from "./dom.js";
import { Explorer } from "./explorer.js";
import { stacksOf } from "./stacks.js";
import { recallIndex, remember } from "./state.js";

/** Of the metric that the URL names, or else of the command line's. @returns {Promise<{stacks: import("./stacks.js").Stacks, metrics: string[], index: number}>} */
export async function loadProfile() {
  const { metrics, chosen } = await block("profile");
  const named = recallIndex("metric", metrics.length);
  const index = named < 0 ? chosen : named;
  return { stacks: await block(`profile-${index}`, stacksOf), metrics, index };
}

/** @param {HTMLElement} root */
export async function showProfile(root) {
  const { stacks, metrics, index } = await loadProfile();
  /** @param {string} metric */
  const choose = async (metric) => {
    remember({ metric, zoom: null, x: null });
    await showProfile(root);
    root.querySelector("select")?.focus();
  };
  const choice =
    metrics.length > 1 &&
    menu(
      "Metric",
      metrics.map((name, i) => [String(i), name]),
      String(index),
      choose,
    );
  const explorer = new Explorer(stacks, [choice]);
  replace(root, explorer.root);
  explorer.table.revealChosen();
}
