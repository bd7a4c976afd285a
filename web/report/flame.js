// A flame graph that hangs from its root, with its breadcrumbs.

import { faded, NEUTRAL, theme } from "./colours.js";
import { button, el, hideTooltip, replace, showTooltip } from "./dom.js";
import { withoutScopes } from "./names.js";
import { recall, recallRange, remember, rememberSoon } from "./state.js";
import { INK, Strips, Surface } from "./surface.js";
import { navigate, Viewport } from "./viewport.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {object} Look
 * @property {(box: Box) => number} colour
 * @property {boolean} [coloursRoot] Otherwise that is grey.
 * @property {(box: Box) => string[]} describe
 * @property {(box: Box) => boolean} [isMarked]
 * @property {(box: Box) => void} [chosen]
 * @property {(key: string) => boolean} [key] For those that the graph has no use for.
 * @property {(box: Box) => string} [link] Where a click leads, in place of zooming.
 */

const ROW = 19;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 28;
const MOST_CRUMBS = 7;
const LONGEST_CRUMB = 32;

export class Flame {
  /** @param {import("./boxes.js").Boxes} boxes @param {Look} look */
  constructor(boxes, look) {
    this.boxes = boxes;
    this.look = look;
    this.strips = new Strips();
    this.surface = new Surface("Flame graph", (context) => this.draw(context));
    this.crumbs = el("nav", { class: "crumbs", "aria-label": "Zoomed to" });
    this.status = el("div", { class: "unseen", role: "status" });
    this.root = el("div", "flame", !look.link && this.crumbs, this.surface.root, this.status);
    /** What it is zoomed to. */
    this.focus = boxes.root;
    /** The breadcrumbs wait for a zoom by hand to rest. */
    this.crumbTimer = 0;
    /** Where the arrow keys are. @type {Box | null} */
    this.cursor = null;
    const { total } = boxes.root;
    this.viewport = new Viewport(0, total, (total || 1) * 1e-9, (byHand) => this.moved(byHand));
    navigate(this.surface, this.viewport, {
      hover: (x, y, event) => this.hover(this.boxAt(x, y), event),
      click: (x, y) => this.choose(this.boxAt(x, y)),
    });
    if (look.link) this.surface.root.tabIndex = -1;
    else this.surface.onKey = (key) => this.press(key);
    const focus = recall("path")
      ? boxes.followNames(recall("path"))
      : boxes.follow(recall("zoom").split(".").filter(Boolean).map(Number));
    this.viewport.show(...(recallRange("x") ?? [focus.start, focus.start + focus.total]));
    this.setFocus(focus);
    /** Only a drawn graph is tall enough to scroll to it. */
    this.awaitsReveal = !look.link;
  }

  /** @param {Box} box */
  setFocus(box) {
    clearTimeout(this.crumbTimer);
    this.focus = box;
    const path = box.path();
    const shown =
      path.length > MOST_CRUMBS ? [path[0], null, ...path.slice(2 - MOST_CRUMBS)] : path;
    const crumbs = shown.map((step) => {
      if (!step) return el("span", "", "…");
      const name = this.boxes.nameOf(step);
      const short = withoutScopes(name, (it) => it.length <= LONGEST_CRUMB);
      return button(short, () => this.zoomTo(step), { title: name });
    });
    const [figures, ...more] = this.look.describe(box);
    replace(
      this.crumbs,
      el("div", "trail", ...crumbs),
      el("output", "", figures),
      el("span", "without-hover", more.filter(Boolean).join(" · ")),
    );
  }

  describeFocus() {
    return this.focus
      .path()
      .slice(1)
      .map((box) => box.fn)
      .join(".");
  }

  /** @param {boolean} byHand */
  moved(byHand) {
    this.surface.redraw();
    if (!byHand || this.look.link) return;
    const { from, to, isWhole } = this.viewport;
    const focus = isWhole ? this.boxes.root : this.boxes.covering(from, to);
    this.focus = focus;
    clearTimeout(this.crumbTimer);
    this.crumbTimer = setTimeout(() => this.setFocus(focus), 80);
    rememberSoon({ zoom: this.describeFocus(), path: null, x: this.viewport.describe() });
  }

  /** @param {Box} box */
  zoomTo(box) {
    this.setFocus(box);
    remember({ zoom: this.describeFocus(), path: null, x: null });
    this.viewport.glideTo(box.start, box.start + box.total);
    this.surface.reveal(box.depth * ROW, (box.depth + 1) * ROW);
  }

  /** @param {Box | null} box */
  choose(box) {
    if (!box) return;
    if (this.look.link) {
      location.hash = this.look.link(box);
      return;
    }
    this.cursor &&= box;
    // In this order, since the panes that a choice opens leave less room to show the box in.
    this.look.chosen?.(box);
    this.zoomTo(box);
  }

  /** @param {number} x @param {number} y */
  boxAt(x, y) {
    const depth = Math.floor((y + this.surface.top) / ROW);
    const at = this.viewport.valueAt(x);
    const box = this.boxes.covering(at, at, depth);
    return box.depth === depth ? box : null;
  }

  /** @param {Box | null} box @param {PointerEvent} event */
  hover(box, event) {
    this.surface.canvas.style.cursor = box ? "pointer" : "";
    if (box) showTooltip(event, this.boxes.nameOf(box), this.look.describe(box));
    else hideTooltip();
  }

  /** @param {string} key */
  press(key) {
    const box = this.cursor ?? this.focus;
    const siblings = box.parent?.children ?? [box];
    /** @type {Record<string, Box | null | undefined>} */
    const moves = {
      ArrowUp: box.parent,
      ArrowDown: this.boxes.childrenOf(box)[0],
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
    };
    if (key === "Enter") this.choose(box);
    else if (key === "Escape") this.choose(this.boxes.root);
    else if (key in moves) this.moveCursor(moves[key] ?? box);
    else return this.look.key?.(key) ?? false;
    return true;
  }

  /** @param {Box} box */
  moveCursor(box) {
    const { from, to } = this.viewport;
    this.cursor = box;
    if (box.start >= to || box.start + box.total <= from) this.zoomTo(box);
    this.surface.reveal(box.depth * ROW, (box.depth + 1) * ROW);
    this.status.textContent = [this.boxes.nameOf(box), ...this.look.describe(box)].join(", ");
    this.look.chosen?.(box);
    this.surface.redraw();
  }

  /**
   * Fills the strips from row `first` to `last`.
   * @param {number} first @param {number} last
   * @returns {{wide: Box[], marked: Box[], rows: number}} `rows` counts those out of sight too.
   */
  fillStrips(first, last) {
    const { viewport, strips, look, boxes } = this;
    const perPixel = viewport.length / viewport.pixels;
    const narrow = faded(NEUTRAL, 0.45);
    /** @type {Box[][]} */
    const [wide, marked, pending] = [[], [], boxes.root.total ? [boxes.root] : []];
    let rows = 0;
    for (let box; (box = pending.pop());) {
      rows = Math.max(rows, box.depth + 1);
      if (box.depth >= first && box.depth <= last) {
        const left = viewport.xOf(box.start);
        const right = viewport.xOf(box.start + box.total);
        strips.fill(
          box.depth - first,
          left,
          right,
          box.parent || look.coloursRoot ? look.colour(box) : NEUTRAL,
        );
        if (right - left >= NARROWEST_LABEL) wide.push(box);
        if (right - left >= 3 && (box === this.cursor || look.isMarked?.(box))) marked.push(box);
      }
      // Below the picture only its depth matters, for which the wide boxes will do.
      if (box.depth > last && box.total < NARROWEST_LABEL * perPixel) continue;
      const children = boxes.childrenOf(box);
      for (const child of children) {
        if (child.start >= viewport.to) break;
        if (child.total >= NARROWEST_BOX * perPixel) {
          if (child.start + child.total > viewport.from + perPixel / 2) pending.push(child);
          continue;
        }
        const { start, total } = children[children.length - 1];
        const right = viewport.xOf(start + total);
        if (child.depth >= first && child.depth <= last && right > 0)
          strips.fill(child.depth - first, viewport.xOf(child.start), right, narrow);
        break;
      }
    }
    return { wide, marked, rows };
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { surface, viewport, strips } = this;
    const first = Math.floor(surface.top / ROW);
    const length = Math.ceil(surface.height / ROW) + 1;
    const topOf = (/** @type {number} */ depth) => depth * ROW - surface.top;
    /** @param {Box} box */
    const edgesOf = (box) => [
      Math.max(0, viewport.xOf(box.start)),
      Math.min(surface.width, viewport.xOf(box.start + box.total)),
    ];
    viewport.pixels = surface.width;
    strips.begin(surface.width, length, surface.scale);
    const { wide, marked, rows } = this.fillStrips(first, first + length - 1);
    strips.paint(
      context,
      0,
      Array.from({ length }, (_, row) => topOf(first + row)),
      ROW - 1,
    );
    // The callers of the zoom fade, and their names do not.
    context.fillStyle = theme.panel;
    context.globalAlpha = 0.25;
    context.fillRect(0, 0, surface.width, Math.max(0, topOf(this.focus.depth)));
    context.globalAlpha = 1;
    context.fillStyle = INK;
    for (const box of wide) {
      const [left, right] = edgesOf(box);
      surface.nameLabel(
        this.boxes.nameOf(box),
        left + 4,
        topOf(box.depth) + ROW / 2,
        right - left - 7,
      );
    }
    for (const box of marked) {
      const [left, right] = edgesOf(box);
      // An inner line of the background's colour sets the outline off from any fill.
      context.strokeStyle = theme.panel;
      context.lineWidth = 1.5;
      if (right - left > 8)
        context.strokeRect(left + 2, topOf(box.depth) + 1.5, right - left - 4.5, ROW - 4);
      context.strokeStyle = box === this.cursor ? theme.accent : theme.text;
      context.lineWidth = box === this.cursor ? 3 : 1.5;
      context.strokeRect(left + 1, topOf(box.depth) + 0.5, right - left - 2.5, ROW - 2);
    }
    context.fillStyle = theme.muted;
    if (!rows) context.fillText("Nothing here has any weight.", 12, 20);
    if (!this.look.link) surface.setContentHeight((rows + 1) * ROW);
    if (this.awaitsReveal) {
      // With two of its callers, and as many of its callees as there is room for.
      surface.reveal((this.focus.depth - 2) * ROW, rows * ROW);
      this.awaitsReveal = false;
    }
  }
}
