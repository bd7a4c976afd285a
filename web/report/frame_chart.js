// Frame times in order, with the budget and the hitches. A pixel shows the slowest frame in it.

import { theme } from "./colours.js";
import { clamp } from "./data.js";
import { hideTooltip, showTooltip } from "./dom.js";
import { moment, ticks } from "./format.js";
import { frameTime, isMostlyUnexplained, isOverBudget } from "./frame_data.js";
import { Surface } from "./surface.js";
import { navigate, Viewport } from "./viewport.js";

const MARGIN = { left: 62, top: 16, bottom: 22 };

export class FrameChart {
  /**
   * @param {import("./frame_data.js").Frames} frames @param {(index: number) => void} choose
   * @param {() => void} [moved]
   */
  constructor(frames, choose, moved) {
    this.frames = frames;
    this.budgetUs = frames.budgetUs;
    this.chosen = -1;
    /** @type {Surface} */
    this.surface = new Surface("Frame times", (context) => this.draw(context));
    const count = frames.us.length;
    this.viewport = new Viewport(0, count, Math.min(count, 8), () => {
      this.surface.redraw();
      moved?.();
    });
    navigate(this.surface, this.viewport, {
      hover: (x, _, event) => this.hover(this.frameAt(x), event),
      click: (x) => this.frameAt(x) >= 0 && choose(this.frameAt(x)),
    });
    this.surface.onKey = (key) => {
      const hitches = frames.hitches.map((hitch) => hitch.index);
      /** @type {Record<string, number | undefined>} */
      const moves = {
        ArrowLeft: this.chosen - 1,
        ArrowRight: this.chosen + 1,
        "[": hitches.filter((index) => index < this.chosen).at(-1),
        "]": hitches.find((index) => index > this.chosen),
      };
      if (key in moves) choose(clamp(moves[key] ?? this.chosen, 0, count - 1));
      return key in moves;
    };
  }

  /** @param {number} first @param {number} end */
  slowest(first, end) {
    const { us } = this.frames;
    let worst = first;
    for (let i = first + 1; i < end; i++) if (us[i] > us[worst]) worst = i;
    return worst;
  }

  /** Where bars are thin, the slowest within a few pixels. @param {number} x */
  frameAt(x) {
    const { viewport } = this;
    const reach = viewport.pixels / viewport.length < 4 ? 3 : 0;
    const [first, last] = [x - reach, x + reach].map((at) =>
      clamp(Math.floor(viewport.valueAt(at)), 0, viewport.max - 1),
    );
    return x < viewport.left ? -1 : this.slowest(first, last + 1);
  }

  /** @param {number} index @param {PointerEvent} event */
  hover(index, event) {
    if (index < 0) return hideTooltip();
    const { columns, us, hitchAt } = this.frames;
    const hitch = hitchAt.get(index);
    const cause = hitch && !isMostlyUnexplained(hitch) && hitch.causes[0];
    showTooltip(event, `Frame ${columns.frame[index]}`, [
      frameTime(us[index]),
      hitch ? `A hitch${cause ? `, mostly from ${cause.group}` : ""}` : "",
    ]);
  }

  /** @param {number} index */
  show(index) {
    const { viewport } = this;
    this.chosen = index;
    if (index < viewport.from || index + 1 > viewport.to)
      viewport.glideTo(index - viewport.length / 2, index + viewport.length / 2);
    this.surface.redraw();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { surface, viewport, budgetUs } = this;
    const { us, hitches } = this.frames;
    viewport.left = MARGIN.left;
    viewport.pixels = surface.width - MARGIN.left;
    const each = Math.ceil(viewport.length / viewport.pixels);
    const end = Math.min(Math.ceil(viewport.to), us.length);
    const bars = [];
    for (let first = each * Math.floor(viewport.from / each); first < end; first += each)
      bars.push({ first, us: us[this.slowest(first, Math.min(first + each, us.length))] });
    const tallest = bars.reduce((most, bar) => Math.max(most, bar.us), 0) || 1;
    const highest = Math.max(tallest, budgetUs < 2.5 * tallest ? 1.08 * budgetUs : 0);
    const floor = surface.height - MARGIN.bottom;
    const yOf = (/** @type {number} */ time) => floor - (time / highest) * (floor - MARGIN.top);
    this.drawAxes(context, highest, yOf);

    context.save();
    context.beginPath();
    context.rect(viewport.left, 0, viewport.pixels, surface.height);
    context.clip();
    const width = (each * viewport.pixels) / viewport.length;
    const snap = (/** @type {number} */ x) => Math.round(x * surface.scale) / surface.scale;
    for (const over of [false, true]) {
      context.fillStyle = over ? theme.worse : theme.accent;
      context.globalAlpha = over ? 0.9 : 0.6;
      for (const bar of bars.filter((it) => isOverBudget(it.us, budgetUs) === over)) {
        const [left, right] = [snap(viewport.xOf(bar.first)), snap(viewport.xOf(bar.first + each))];
        const gap = width > 5 ? Math.ceil(width / 12) : 0;
        context.fillRect(left + gap / 2, yOf(bar.us), right - left - gap, floor - yOf(bar.us));
      }
    }
    context.globalAlpha = 1;
    context.fillStyle = theme.text;
    context.beginPath();
    for (const { index } of hitches.filter(
      (it) => it.index + 1 > viewport.from && it.index < end,
    )) {
      const [x, y] = [viewport.xOf(index + 0.5), yOf(us[index]) - 3];
      context.moveTo(x, y);
      context.lineTo(x - 4, y - 7);
      context.lineTo(x + 4, y - 7);
    }
    context.fill();
    if (this.chosen >= 0) {
      const [x, wide] = [viewport.xOf(this.chosen + 0.5), Math.max(width, 7)];
      context.fillRect(x - wide / 2, floor + 1, wide, 3);
      context.globalAlpha = 0.12;
      context.fillRect(x - wide / 2, 0, wide, floor);
    }
    context.restore();
    if (budgetUs > 0 && budgetUs <= highest) this.drawBudget(context, yOf(budgetUs));
  }

  /** @param {CanvasRenderingContext2D} context @param {number} highest @param {(us: number) => number} yOf */
  drawAxes(context, highest, yOf) {
    const { surface, viewport } = this;
    const times = ticks(0, highest, surface.height / 45);
    context.textAlign = "right";
    for (const time of times.values) {
      context.fillStyle = theme.line;
      context.fillRect(viewport.left, Math.round(yOf(time)), viewport.pixels, 1);
      context.fillStyle = theme.muted;
      context.fillText(
        moment(1000 * time, 1000 * times.step, 1000 * highest),
        viewport.left - 8,
        yOf(time),
      );
    }
    context.textAlign = "center";
    for (const index of ticks(viewport.from, viewport.to - 1, viewport.pixels / 90, 1).values) {
      const text = String(this.frames.columns.frame[index]);
      const lastPlace = surface.width - context.measureText(text).width / 2;
      context.fillText(text, Math.min(viewport.xOf(index + 0.5), lastPlace), surface.height - 8);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {number} y */
  drawBudget(context, y) {
    const { surface, viewport } = this;
    const text = `budget ${frameTime(this.budgetUs)}`;
    const width = context.measureText(text).width + 10;
    context.fillStyle = theme.panel;
    context.fillRect(surface.width - width, y - 17, width, 16);
    context.fillStyle = theme.text;
    for (let x = viewport.left; x < surface.width; x += 9) context.fillRect(x, Math.round(y), 5, 1);
    context.textAlign = "right";
    context.fillText(text, surface.width - 5, y - 8);
  }
}
