// The axis along the top of a picture of time.

import { theme } from "./colours.js";
import { duration, moment } from "./format.js";
import { RULER } from "./rows.js";

/**
 * @param {import("./surface.js").Surface} surface @param {import("./viewport.js").Viewport} viewport
 * @param {{step: number, values: number[]}} grid
 */
export function drawRuler({ context, width }, viewport, { step, values }) {
  context.fillStyle = theme.panel;
  context.fillRect(0, 0, width, RULER);
  context.fillStyle = theme.line;
  context.fillRect(0, RULER - 1, width, 1);
  for (const time of values) context.fillRect(Math.round(viewport.xOf(time)), 6, 1, RULER - 6);
  context.fillStyle = theme.muted;
  for (const time of values) {
    const [text, x] = [moment(time, step, viewport.to), viewport.xOf(time) + 5];
    if (x + context.measureText(text).width <= width) context.fillText(text, x, RULER / 2);
  }
  const length = duration(Math.round(viewport.length));
  if (!viewport.isWhole)
    context.fillText(viewport.left < 120 ? length : `${length} in view`, 8, RULER / 2);
}
