// The profile view: an explorer for each metric, under the threads' activity if samples have times.

import { Activity } from "./activity.js";
import { block, hasBlock } from "./data.js";
import { button, el, menu, replace } from "./dom.js";
import { Explorer } from "./explorer.js";
import { dropMissingNames, reshaped } from "./reshape.js";
import { Samples } from "./samples.js";
import { listSource } from "./source.js";
import { StackChart } from "./stack_chart.js";
import { stacksOf } from "./stacks.js";
import { recall, recallIndex, remember } from "./state.js";

/**
 * @typedef {object} Variant A metric, of all code or only the user's, by function or by line.
 * @property {import("./stacks.js").Stacks} stacks
 * @property {Samples | undefined} samples
 * @property {import("./source.js").Part[]} source
 * @property {{node: Float64Array, moment: Float64Array, bytes: Float64Array}} changes Of live memory.
 */

/** @param {string} name @returns {Promise<Variant>} */
function loadVariant(name) {
  return block(name, (members) => ({
    stacks: stacksOf(members),
    samples: members.samples && new Samples(members.samples),
    source: members.source,
    changes: members.changes,
  }));
}

/** The block of a metric, with only the user's own code if the URL says so. @param {number} metric */
export function blockOfMetric(metric) {
  const own = `profile-${metric}-own`;
  return recall("own") && hasBlock(own) ? own : `profile-${metric}`;
}

/** Of the given metric, or else the URL's, or else the command line's. */
export async function loadProfile(metric = -1) {
  /** @type {{metrics: string[], chosen: number, hasLines: boolean}} */
  const { metrics, chosen, hasLines } = await block("profile");
  const index = [metric, recallIndex("metric", metrics.length), chosen].find((it) => it >= 0) ?? 0;
  return { ...(await loadVariant(blockOfMetric(index))), metrics, index, hasLines };
}

/** The switch for `top --own`. @param {number} metric @param {HTMLElement} root @param {(root: HTMLElement) => Promise<void>} show */
export function ownCodeSwitch(metric, root, show) {
  const toggle = async () => {
    const own = recall("own") ? null : 1;
    const { stacks } = await loadVariant(`profile-${metric}${own ? "-own" : ""}`);
    remember({ own, zoom: null, path: null, x: null, ...dropMissingNames(stacks) });
    await show(root);
    /** @type {HTMLElement | null} */ (root.querySelector(".switch"))?.focus();
  };
  return (
    hasBlock(`profile-${metric}-own`) &&
    button("Own code", toggle, {
      class: "switch",
      "aria-pressed": Boolean(recall("own")),
      title:
        "Only your own functions, each with the library, runtime and kernel code that it calls",
    })
  );
}

/**
 * What lists a function's source under the explorer's filters.
 * @param {string} name The block. @param {(lines: Variant) => import("./stacks.js").Stacks | null} select
 *   Gives the lines of the chosen samples, or null if those cannot be told from the rest.
 * @returns {import("./explorer.js").Extras["source"]}
 */
export function sourceLister(name, select) {
  if (!hasBlock(`${name}-lines`)) return undefined;
  return async (fn) => {
    const lines = await loadVariant(`${name}-lines`);
    const selected = select(lines);
    const stacks = reshaped(selected ?? lines.stacks);
    const parts = lines.source.filter((part) => part.function === fn);
    const caveat = "The profile has no times for its lines, so these are of the whole recording.";
    return [
      !selected && el("p", "", caveat),
      !parts.length && el("p", "muted", "The profile has no lines for this function."),
      ...listSource(parts, stacks, stacks.findThread(recall("thread"))),
    ];
  };
}

/** @param {HTMLElement} root */
export async function showProfile(root) {
  const { stacks, samples, metrics, index, hasLines } = await loadProfile();
  /** @param {string} metric */
  const choose = async (metric) => {
    remember({ metric, zoom: null, x: null, lane: null });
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
  const controls = [choice, ownCodeSwitch(index, root, showProfile)];
  const holder = el("div", "contents");
  const activity = samples && new Activity(samples, explore);

  /** @param {{stacks: Variant["stacks"], samples?: Samples}} from */
  function select(from) {
    if (!activity || (!activity.range && activity.lane < 0)) return from.stacks;
    return from.samples?.select(from.stacks, activity.range, activity.lane) ?? null;
  }

  function explore() {
    const base = activity?.range && activity.base;
    const explorer = new Explorer(select({ stacks, samples }) ?? stacks, controls, {
      base: base ? samples?.select(stacks, base, activity.lane) : undefined,
      overTime: activity && ((it) => new StackChart(activity, it)),
      changed: activity && ((it) => activity.mark(it.markNodes())),
      source: sourceLister(blockOfMetric(index), select),
      couldHaveSource: hasLines,
    });
    replace(holder, explorer.root);
    explorer.table.revealChosen();
  }

  replace(root, activity?.root, holder);
  explore();
}
