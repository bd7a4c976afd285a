// The part of an axis that is on show, and the wheel, drags, pinches and keys that move it.

import { clamp } from "./data.js";
import { hideTooltip } from "./dom.js";

/** @typedef {import("./surface.js").Surface} Surface */

export class Viewport {
  /**
   * @param {number} min @param {number} max @param {number} least The narrowest view.
   * @param {(byHand: boolean) => void} moved
   */
  constructor(min, max, least, moved) {
    this.from = this.min = min;
    this.to = this.max = Math.max(max, min + least);
    this.least = least;
    this.moved = moved;
    /** Where it lies on its canvas. */
    this.left = 0;
    this.pixels = 1;
    /** Where keys zoom towards, as a fraction of the width. */
    this.anchor = 0.5;
    this.glide = 0;
  }

  get length() {
    return this.to - this.from;
  }

  get isWhole() {
    return this.from <= this.min && this.to >= this.max;
  }

  /** @param {number} value */
  xOf(value) {
    return this.left + ((value - this.from) / this.length) * this.pixels;
  }

  /** @param {number} x */
  valueAt(x) {
    return this.from + ((x - this.left) / this.pixels) * this.length;
  }

  /** @param {number} from @param {number} to */
  show(from, to, byHand = false) {
    cancelAnimationFrame(this.glide);
    const length = clamp(to - from, this.least, this.max - this.min);
    this.from = clamp((from + to - length) / 2, this.min, this.max - length);
    this.to = this.from + length;
    this.moved(byHand);
  }

  /** The same, in a short movement that the eye can follow. @param {number} from @param {number} to */
  glideTo(from, to) {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return this.show(from, to);
    const [oldFrom, oldTo, began] = [this.from, this.to, performance.now()];
    const step = () => {
      const left = Math.max(0, 1 - (performance.now() - began + 16) / 180) ** 3;
      this.show(from + (oldFrom - from) * left, to + (oldTo - to) * left);
      if (left) this.glide = requestAnimationFrame(step);
    };
    step();
  }

  /** @param {number} factor Above 1 zooms in. */
  zoom(factor, anchor = this.anchor) {
    const length = clamp(this.length / factor, this.least, this.max - this.min);
    const from = this.from + (this.length - length) * anchor;
    this.show(from, from + length, true);
  }

  /** @param {number} widths */
  pan(widths) {
    this.show(this.from + widths * this.length, this.to + widths * this.length, true);
  }

  /** For the URL. */
  describe() {
    const places = clamp(Math.ceil(4 - Math.log10(this.length)), 0, 9);
    return this.isWhole ? null : `${this.from.toFixed(places)}_${this.to.toFixed(places)}`;
  }
}

/**
 * @typedef {object} Gestures
 * @property {(x: number, y: number, event: PointerEvent) => void} hover
 * @property {(x: number, y: number) => void} click
 * @property {(fromX: number, toX: number, done: boolean) => void} [sweep] A drag that selects.
 *   Without it, or with Shift or a finger, a drag pans.
 */

/** @param {Surface} surface @param {Viewport} viewport */
function followWheel(surface, viewport) {
  surface.root.addEventListener(
    "wheel",
    (event) => {
      const unit = event.deltaMode ? 30 : 1;
      const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
      if (event.ctrlKey || event.metaKey)
        viewport.zoom(Math.exp(-clamp(event.deltaY * unit, -40, 40) / 120));
      else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
        viewport.pan((sideways * unit) / viewport.pixels);
      else return;
      event.preventDefault();
      hideTooltip();
    },
    { passive: false },
  );
}

/** @param {Surface} surface @param {Viewport} viewport @param {Gestures} gestures */
export function navigate(surface, viewport, gestures) {
  const { canvas } = surface;
  /** Where each pointer that is down was last. @type {Map<number, number>} */
  const pointers = new Map();
  let [startX, dragged] = [0, false];
  /** @type {Gestures["sweep"]} */
  let sweep;
  const fraction = (/** @type {number} */ x) => clamp((x - viewport.left) / viewport.pixels, 0, 1);
  surface.viewport = viewport;
  followWheel(surface, viewport);
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    startX = surface.locate(event).x;
    pointers.set(event.pointerId, startX);
    dragged = pointers.size > 1;
    sweep = event.shiftKey || event.pointerType === "touch" ? undefined : gestures.sweep;
  };
  canvas.onpointermove = (event) => {
    const { x, y } = surface.locate(event);
    const before = pointers.get(event.pointerId);
    viewport.anchor = fraction(x);
    if (before === undefined) return gestures.hover(x, y, event);
    dragged ||= Math.abs(x - startX) > 4;
    if (!dragged) return;
    hideTooltip();
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other !== undefined)
      viewport.zoom((Math.abs(x - other) + 20) / (Math.abs(before - other) + 20), fraction(other));
    else if (sweep) sweep(startX, x, false);
    else viewport.pan((before - x) / viewport.pixels);
    pointers.set(event.pointerId, x);
  };
  canvas.onpointerup = (event) => {
    const { x, y } = surface.locate(event);
    if (!pointers.delete(event.pointerId)) return;
    hideTooltip();
    if (dragged) sweep?.(startX, x, true);
    else gestures.click(x, y);
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerleave = () => (viewport.anchor = 0.5);
}
