// Small charts in SVG, which stretch to their box while their dots and lines keep their size.

import { el, svg } from "./dom.js";

/** Coordinates run from 0 to 100, rightwards and downwards. @param {string} label @param {import("./dom.js").Child[]} marks */
export function plot(label, ...marks) {
  const attributes = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" };
  return svg("svg", { ...attributes, class: "chart", "aria-label": label }, ...marks);
}

/** @param {number[]} point */
const spell = ([x, y]) => `${x.toFixed(2)} ${y.toFixed(2)}`;

/** @param {string} name Its class. @param {number[][]} points */
export function dots(name, points) {
  const distinct = new Set(points.map((point) => `M${spell(point)}h0`));
  return svg("path", { class: name, d: [...distinct].join("") });
}

/** @param {string} name Its class. @param {number[][][]} all The points of each. */
export function lines(name, all) {
  return svg("path", {
    class: name,
    d: all.map((line) => `M${line.map(spell).join("L")}`).join(""),
  });
}

/** @param {"left" | "top"} side @param {[place: number, text: string][]} labels */
export function axis(side, labels) {
  const all = labels.map(([place, text]) => el("span", { style: `${side}:${place}%` }, text));
  const root = el("div", `axis from-${side}`, ...all);
  if (side === "left") new ResizeObserver(() => hideOverlaps(all)).observe(root);
  return root;
}

/** @param {HTMLElement[]} labels From left to right. */
function hideOverlaps(labels) {
  const GAP = 6;
  let taken = -Infinity;
  labels
    .map((label) => label.getBoundingClientRect())
    .forEach(({ left, right }, i) => {
      labels[i].style.visibility = left < taken ? "hidden" : "";
      if (left >= taken) taken = right + GAP;
    });
}

/** From a value to 0..100, with a little room at both ends. @param {number} least @param {number} greatest */
export function scaleOf(least, greatest) {
  const room = 0.06 * (greatest - least || Math.abs(greatest) || 1);
  const [from, to] = [least >= 0 ? Math.max(0, least - room) : least - room, greatest + room];
  return { from, to, place: (/** @type {number} */ value) => (100 * (value - from)) / (to - from) };
}

/** Calls `make` for a few items at a time. @template T @param {T[]} items @param {(item: T) => HTMLElement} make */
export function paged(items, make, page = 24) {
  const list = el("div", "stack");
  const more = el("button", { type: "button", class: "more" });
  more.onclick = () => {
    list.append(...items.slice(list.children.length, list.children.length + page).map(make));
    more.hidden = list.children.length === items.length;
    more.textContent = `Show more (${items.length - list.children.length} left)`;
  };
  more.click();
  return el("div", "", list, more);
}
