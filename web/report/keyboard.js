// Sends keys to the picture that has the focus or the pointer. W, A, S and D move it while held.

import { hideTooltip } from "./dom.js";
import { liveSurfaces } from "./surface.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */

/** By position on the keyboard. @type {Record<string, (viewport: Viewport, seconds: number) => void>} */
const MOVES = {
  KeyW: (viewport, seconds) => viewport.zoom(12 ** seconds),
  KeyS: (viewport, seconds) => viewport.zoom(12 ** -seconds),
  KeyA: (viewport, seconds) => viewport.pan(-seconds),
  KeyD: (viewport, seconds) => viewport.pan(seconds),
};
const TAP_SECONDS = 0.1;

/** The frame that each held key has asked for. @type {Map<string, number>} */
const held = new Map();

/** @param {string} code @param {Viewport} viewport */
function hold(code, viewport) {
  let last = performance.now() + 1000 * TAP_SECONDS;
  const step = () => {
    const now = performance.now();
    if (now > last) MOVES[code](viewport, Math.min((now - last) / 1000, TAP_SECONDS));
    last = Math.max(last, now);
    held.set(code, requestAnimationFrame(step));
  };
  hideTooltip();
  MOVES[code](viewport, TAP_SECONDS);
  step();
}

/** @param {string} code */
function release(code) {
  cancelAnimationFrame(held.get(code) ?? 0);
  held.delete(code);
}

/** @param {KeyboardEvent} event @param {Element} target @returns {boolean} Whether it was used. */
function steer(event, target) {
  const all = liveSurfaces().filter((surface) => surface.viewport);
  const focused = all.find((surface) => surface.root === target);
  const pointed = all.find((surface) => surface.root.matches(":hover"));
  const usual = all.find((surface) => !surface.isAside) ?? all[0];
  if (event.code in MOVES) {
    const viewport = (pointed ?? focused ?? usual)?.viewport;
    if (viewport && !held.has(event.code)) hold(event.code, viewport);
    return Boolean(viewport);
  }
  if (event.key.startsWith("Arrow") && target.closest(".table, .relatives, .source")) return false;
  const isForControls = event.key === "Enter" && target !== document.body;
  const surface = focused ?? (isForControls ? null : (pointed ?? usual));
  return surface?.onKey?.(event.key) ?? false;
}

/** @param {(key: string) => boolean} pageKey Has the first try. */
export function listenToKeys(pageKey) {
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (target.matches("input, select")) {
      if (event.key === "Escape") setTimeout(() => target.blur());
    } else if (!target.closest("dialog[open]") && (pageKey(event.key) || steer(event, target))) {
      event.preventDefault();
    }
  });
  addEventListener("keyup", (event) => release(event.code));
  addEventListener("blur", () => [...held.keys()].forEach(release));
}
