// The axis along the top of a picture of time.

import { theme } from "./colours.js";
import { duration, moment, ticks } from "./format.js";
import { RULER } from "./rows.js";

/** Even a narrow ruler gets two, since one gives no scale. @param {import("./viewport.js").Viewport} viewport */
export function rulerTicks({ from, to, pixels }) {
  return ticks(from, to, Math.max(pixels / 100, 6), 1);
}

/** @param {import("./surface.js").Surface} surface @param {import("./viewport.js").Viewport} viewport */
export function drawRuler({ context, width }, viewport) {
  const { step, values } = rulerTicks(viewport);
  context.fillStyle = theme.panel;
  context.fillRect(0, 0, width, RULER);
  context.fillStyle = theme.line;
  context.fillRect(0, RULER - 1, width, 1);
  let taken = 0;
  for (const time of values) {
    const [text, x] = [moment(time, step, viewport.to), viewport.xOf(time)];
    if (x < taken) continue;
    taken = x + context.measureText(text).width + 9;
    context.fillStyle = theme.line;
    context.fillRect(Math.round(x), 6, 1, RULER - 6);
    context.fillStyle = theme.muted;
    if (taken <= width + 4) context.fillText(text, x + 5, RULER / 2);
  }
  context.fillStyle = theme.muted;
  const length = duration(Math.round(viewport.length));
  if (!viewport.isWhole)
    context.fillText(viewport.left < 120 ? length : `${length} in view`, 8, RULER / 2);
}
