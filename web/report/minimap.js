// The whole trace in a strip: how many tracks are busy, and the part that is in view.

import { css, MATCH, theme } from "./colours.js";
import { clamp } from "./data.js";
import { el } from "./dom.js";
import { duration } from "./format.js";
import { namesWidth } from "./rows.js";
import { Surface } from "./surface.js";
import { CONTEXT, WEIGHTLESS } from "./trace.js";

const BINS = 1024;

/** How much of each bin the outermost spans cover, summed over the tracks. @param {import("./trace.js").Trace} trace */
function activityOf(trace) {
  const busy = new Float64Array(BINS + 1);
  const scale = BINS / (trace.to - trace.from || 1);
  for (const { first, instants } of trace.tracks) {
    let covered = 0;
    for (let span = first; span < instants; span++) {
      const holder = trace.parent[span];
      if (
        (holder >= 0 && !(trace.flagsOf(holder) & WEIGHTLESS)) ||
        (trace.flagsOf(span) & (WEIGHTLESS | CONTEXT)) === WEIGHTLESS
      )
        continue;
      const from = Math.max(covered, (trace.start[span] - trace.from) * scale);
      const to = Math.min(BINS, (trace.endOf(span) - trace.from) * scale);
      for (let bin = Math.floor(from); bin < to && from < to; bin++)
        busy[bin] += Math.min(to, bin + 1) - Math.max(from, bin);
      covered = Math.max(covered, to);
    }
  }
  return busy.subarray(0, BINS);
}

/** A drag moves the part in view if it starts there, and otherwise chooses a new one. @param {import("./tracks.js").Tracks} tracks */
export function makeMinimap({ trace, viewport }) {
  const busy = activityOf(trace);
  const most = Math.max(...busy) || 1;
  const whole = viewport.max - viewport.min;
  /** The bins in which a span starts that the search matches. */
  const matched = new Uint8Array(BINS);
  /** @type {Surface} */
  const surface = new Surface("Minimap", (context) => {
    const { height } = surface;
    const margin = namesWidth(surface.width);
    const width = surface.width - margin;
    context.fillStyle = theme.muted;
    context.fillText(duration(whole) + (margin < 120 ? "" : " in all"), 8, height / 2);
    context.translate(margin, 0);
    context.beginPath();
    context.moveTo(0, height);
    busy.forEach((value, bin) => {
      context.lineTo((bin / BINS) * width, height - (value / most) * (height - 5));
    });
    context.lineTo(width, height - (busy[BINS - 1] / most) * (height - 5));
    context.lineTo(width, height);
    context.fillStyle = theme.accent;
    context.globalAlpha = 0.45;
    context.fill();
    context.globalAlpha = 1;
    context.fillStyle = css(MATCH);
    matched.forEach((is, bin) => is && context.fillRect((bin / BINS) * (width - 2), 0, 2, 9));
    frame.style.left = `${margin}px`;
  });
  const pane = el("i");
  const frame = el("div", "in-view", pane);
  const follow = () => {
    const left = (100 * (viewport.from - viewport.min)) / whole;
    pane.style.cssText = `left:${left}%;width:${(100 * viewport.length) / whole}%`;
    pane.hidden = viewport.isWhole;
  };
  follow();
  const { canvas, root } = surface;
  /** @param {PointerEvent} event */
  const timeAt = (event) => {
    const margin = namesWidth(surface.width);
    const share = (surface.locate(event).x - margin) / (surface.width - margin);
    return viewport.min + clamp(share, 0, 1) * whole;
  };
  canvas.onpointerdown = (down) => {
    const [began, { from, to }] = [timeAt(down), viewport];
    const reach = (4 * whole) / surface.width;
    const moves = !viewport.isWhole && began > from - reach && began < to + reach;
    canvas.setPointerCapture(down.pointerId);
    if (!moves) viewport.show(began - viewport.length / 2, began + viewport.length / 2, true);
    canvas.onpointermove = (event) => {
      const time = timeAt(event);
      if (moves) viewport.show(from + time - began, to + time - began, true);
      else if (Math.abs(time - began) > reach)
        viewport.show(Math.min(began, time), Math.max(began, time), true);
    };
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  root.classList.add("minimap");
  root.tabIndex = -1;
  root.append(frame);
  /** @param {number[]} spans */
  const mark = (spans) => {
    matched.fill(0);
    for (const span of spans)
      matched[clamp(Math.floor((BINS * (trace.start[span] - trace.from)) / whole), 0, BINS - 1)] =
        1;
    surface.redraw();
  };
  return { root, follow, mark };
}
