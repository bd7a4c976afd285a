// A canvas that fills its box, scrolls over something taller, and draws at most once a frame.

import { fromCss, theme } from "./colours.js";
import { el, hideTooltip } from "./dom.js";
import { withoutScopes } from "./names.js";

const FONT = '12px system-ui, "Segoe UI", sans-serif';
export const INK = "#16181d";

/** @type {Set<Surface>} */
const surfaces = new Set();

/** Those on the page. The others are forgotten. */
export function liveSurfaces() {
  for (const surface of surfaces) if (!surface.root.isConnected) surfaces.delete(surface);
  return [...surfaces];
}

/** @type {Map<number, number>} */
const widths = new Map();

export class Surface {
  /** @param {string} label @param {(context: CanvasRenderingContext2D) => void} draw */
  constructor(label, draw) {
    this.draw = draw;
    this.canvas = el("canvas", { role: "img", "aria-label": label });
    this.spacer = el("div", "spacer", this.canvas);
    this.root = el("div", { class: "surface", tabindex: 0, "aria-label": label }, this.spacer);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.width = this.height = this.top = this.request = 0;
    this.scale = 1;
    /** Whether keys pass it over, unless it has the focus or the pointer. */
    this.isAside = false;
    /** Says whether it had a use for the key. @type {((key: string) => boolean) | null} */
    this.onKey = null;
    /** @type {import("./viewport.js").Viewport | null} */
    this.viewport = null;
    this.root.onscroll = () => this.redraw();
    this.root.addEventListener("pointerleave", hideTooltip);
    new ResizeObserver(() => this.redraw()).observe(this.root);
  }

  redraw() {
    this.request ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    this.request = 0;
    const { root, canvas, context } = this;
    this.width = root.clientWidth;
    this.height = root.clientHeight;
    if (!this.width || !this.height) return;
    surfaces.add(this);
    this.top = Math.round(root.scrollTop);
    this.scale = devicePixelRatio;
    const width = Math.round(this.width * this.scale);
    const height = Math.round(this.height * this.scale);
    if (canvas.width !== width || canvas.height !== height || !canvas.style.width) {
      Object.assign(canvas, { width, height });
      Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    }
    context.setTransform(this.scale, 0, 0, this.scale, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.font = FONT;
    context.textBaseline = "middle";
    context.textAlign = "left";
    this.draw(context);
  }

  /** @param {number} height */
  setContentHeight(height) {
    this.spacer.style.height = `${height}px`;
  }

  /** Scrolls until this part of the content shows. @param {number} from @param {number} to */
  reveal(from, to) {
    const { scrollTop, clientHeight } = this.root;
    this.root.scrollTop = Math.min(from, Math.max(scrollTop, to - clientHeight));
  }

  /** Where on the canvas. @param {{clientX: number, clientY: number}} event */
  locate({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return { x: clientX - box.left, y: clientY - box.top };
  }

  /**
   * How many characters fit, from the text's start or from its end.
   * @param {string} text @param {number} room
   */
  fit(text, room, fromEnd = false) {
    for (let i = 0, used = 0; i < text.length; i++) {
      const at = fromEnd ? text.length - 1 - i : i;
      const code = text.charCodeAt(at);
      let width = widths.get(code);
      if (width === undefined) widths.set(code, (width = this.context.measureText(text[at]).width));
      used += width;
      const splitsPair = (code & 0xfc00) === (fromEnd ? 0xd800 : 0xdc00);
      if (used > room) return splitsPair ? i - 1 : i;
    }
    return text.length;
  }

  /**
   * As much of `text` as fits. With room enough it keeps both ends, since names often differ last.
   * @param {string} text @param {number} x @param {number} y @param {number} room
   */
  label(text, x, y, room, keepsEnd = true) {
    const [ELLIPSIS, NARROWEST_SPLIT] = [11, 70];
    x = Math.round(x); // So that each letter is rendered once, and not for each fraction.
    if (this.fit(text, room) === text.length) return this.context.fillText(text, x, y);
    const tailRoom = room < NARROWEST_SPLIT || !keepsEnd ? 0 : (room - ELLIPSIS) / 2;
    const count = this.fit(text, room - ELLIPSIS - tailRoom);
    const tail = text.slice(text.length - this.fit(text, tailRoom, true));
    if (count > 1) this.context.fillText(`${text.slice(0, count)}…${tail}`, x, y);
  }

  /** @param {string} text @param {number} x @param {number} y @param {number} room */
  boldLabel(text, x, y, room) {
    const { context } = this;
    // The letters' widths are kept for the plain font, so they are measured before it changes.
    this.fit(text + "…", Infinity);
    const plain = context.measureText(text).width;
    context.font = `600 ${FONT}`;
    this.label(text, x, y, (room * plain) / context.measureText(text).width - 4);
    context.font = FONT;
  }

  /**
   * The same for a name, which first gives up its package's path, then its outer scopes.
   * @param {string} name @param {number} x @param {number} y @param {number} room
   */
  nameLabel(name, x, y, room) {
    this.label(
      withoutScopes(name, (it) => this.fit(it, room) === it.length),
      x,
      y,
      room,
    );
  }
}

/** @param {number} colour */
function pixelOf(colour) {
  return 0xff000000 | ((colour & 255) << 16) | (colour & 0xff00) | (colour >> 16);
}

/**
 * Rows of coloured boxes. Each row is one line of pixels that is stretched to its height, which
 * costs the same for ten boxes as for a thousand.
 */
export class Strips {
  constructor() {
    this.canvas = el("canvas");
    this.image = new ImageData(1, 1);
    this.pixels = new Uint32Array(1);
    this.width = this.scale = 1;
  }

  /** @param {number} width In CSS pixels, as all that follow. @param {number} rows @param {number} scale */
  begin(width, rows, scale) {
    this.scale = scale;
    this.width = Math.max(1, Math.round(width * scale));
    if (this.image.width !== this.width || this.image.height < rows) {
      this.image = new ImageData(this.width, rows);
      this.pixels = new Uint32Array(this.image.data.buffer);
      Object.assign(this.canvas, { width: this.width, height: rows });
    }
    this.pixels.fill(pixelOf(fromCss(theme.panel)));
  }

  /**
   * A box is a pixel wide at least, and one with room for it ends in a gap.
   * @param {number} row @param {number} left @param {number} right @param {number} colour
   */
  fill(row, left, right, colour) {
    const { pixels, width, scale } = this;
    const from = left > 0 ? Math.floor(left * scale) : 0;
    const gap = right - left > 4 ? 1 : 0;
    const to = Math.min(width, Math.max(from + 1, Math.floor(right * scale) - gap));
    const pixel = pixelOf(colour);
    for (let at = row * width + from, end = row * width + to; at < end; at++) pixels[at] = pixel;
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {number} x
   * @param {number[]} tops Of each row. @param {number} height
   */
  paint(context, x, tops, height) {
    const { canvas, width, scale } = this;
    canvas.getContext("2d", { alpha: false })?.putImageData(this.image, 0, 0);
    context.imageSmoothingEnabled = false;
    const snap = (/** @type {number} */ place) => Math.round(place * scale) / scale;
    tops.forEach((top, row) =>
      context.drawImage(canvas, 0, row, width, 1, snap(x), snap(top), width / scale, snap(height)),
    );
  }
}
