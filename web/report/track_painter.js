// Draws a timeline. The work follows the pixels and not the spans: where many share a pixel, one
// is drawn and a search skips the rest.

import { blend, css, faded, fromCss, MATCH, NEUTRAL, theme } from "./colours.js";
import { lowerBound } from "./data.js";
import { number } from "./format.js";
import { LANE, PADDING, RULER } from "./rows.js";
import { drawRuler, rulerTicks } from "./ruler.js";
import { INK, Strips } from "./surface.js";
import { MERGED, UNFINISHED } from "./trace.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./trace.js").Lane} Lane
 */

const NARROWEST_LABEL = 28;
/** In pixels, so that a match shows however far out the view is. */
const NARROWEST_MATCH = 3;
const MOST_FLOWS = 200;

/** As in "10.1M". Intl is slow to start, so no formatter is made in advance. @param {number} value */
function compact(value) {
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

/** As lowerBound, and quick where the answer is near `low`. @param {Float64Array} rising @param {number} value @param {number} low */
function gallop(rising, value, low) {
  const NEAR = 32;
  const { length } = rising;
  let step = NEAR;
  for (; low + step < length && rising[low + step] < value; step *= 2) low += step;
  if (step > 2 * NEAR) return lowerBound(rising, value, low, Math.min(low + step, length));
  while (low < length && rising[low] < value) low++;
  return low;
}

export class TrackPainter {
  /** @param {import("./tracks.js").Tracks} tracks */
  constructor(tracks) {
    this.tracks = tracks;
    this.context = tracks.surface.context;
    this.strips = new Strips();
    /** By kind of span, as the search leaves them, and the background that they were made for. */
    this.tints = { colours: tracks.trace.kinds.colour, matches: tracks.matches, panel: "" };
    /** Each lane without what the search does not match. @type {Map<Lane, Lane>} */
    this.matchedLanes = new Map();
  }

  colours() {
    const { trace, matches } = this.tracks;
    if (this.tints.matches !== matches || this.tints.panel !== theme.panel) {
      const colours = trace.kinds.colour.map((it, kind) => {
        if (matches) return matches[kind] ? MATCH : faded(it);
        return trace.kinds.flags[kind] & UNFINISHED ? blend(it, NEUTRAL, 0.6) : it;
      });
      this.matchedLanes.clear();
      this.tints = { colours, matches, panel: theme.panel };
    }
    return this.tints.colours;
  }

  /** The lane's matches, which are drawn last since others share their pixels. @param {Lane} lane */
  matchesIn(lane) {
    const { trace, matches } = this.tracks;
    let matched = this.matchedLanes.get(lane);
    if (!matched) {
      const spans = lane.spans.filter((_, i) => matches?.[lane.kinds[i]]);
      const starts = new Float64Array(spans).map((span) => trace.start[span]);
      const ends = new Float64Array(spans).map((span) => trace.endOf(span));
      matched = { ...lane, spans, starts, ends, kinds: spans.map((span) => trace.kind[span]) };
      this.matchedLanes.set(lane, matched);
    }
    return matched;
  }

  draw() {
    const { context } = this;
    const { surface, viewport, rows } = this.tracks;
    const shown = rows.between(surface.top + RULER, surface.top + surface.height);
    const grid = rulerTicks(viewport);
    context.save();
    context.translate(0, -surface.top);
    context.fillStyle = theme.shade;
    for (const time of grid.values)
      context.fillRect(Math.round(viewport.xOf(time)), surface.top, 1, surface.height);
    this.drawSpans(shown, grid.values);
    for (const row of shown) this.drawCounter(row);
    for (const row of shown) this.drawPath(row);
    this.drawSelection();
    context.fillStyle = theme.panel;
    context.fillRect(0, surface.top, viewport.left, surface.height);
    context.fillStyle = theme.line;
    context.fillRect(viewport.left - 1, surface.top, 1, surface.height);
    for (const row of shown) this.drawName(row);
    context.restore();
    drawRuler(surface, viewport);
    this.drawRange();
  }

  /** @param {Row[]} shown @param {number[]} grid The times that have a line. */
  drawSpans(shown, grid) {
    const { context, strips } = this;
    const { surface, viewport, trace, matches } = this.tracks;
    /** @type {{lane: Lane, top: number}[]} */
    const lanes = [];
    for (const { track, top: rowTop, lanes: count } of shown) {
      const first = Math.max(0, Math.floor((surface.top - rowTop) / LANE));
      for (let i = first; track && i < count; i++) {
        const top = rowTop + PADDING + i * LANE;
        if (top > surface.top + surface.height) break;
        const lane = track.lanes[i];
        if (lane.ofInstants) this.drawInstants(lane, top);
        else lanes.push({ lane, top });
        if (lane.ofInstants && matches) this.drawInstants(this.matchesIn(lane), top);
      }
    }
    strips.begin(viewport.pixels, Math.ceil(surface.height / LANE) + 3, surface.scale);
    for (const x of grid.map((time) => Math.round(viewport.xOf(time)) - viewport.left))
      lanes.forEach((_, strip) => strips.fill(strip, x, x + 1, fromCss(theme.shade)));
    const wide = lanes.map(({ lane }, strip) => this.fillLane(lane, strip));
    if (matches)
      lanes.forEach(({ lane }, strip) =>
        this.fillLane(this.matchesIn(lane), strip, NARROWEST_MATCH),
      );
    strips.paint(
      context,
      viewport.left,
      lanes.map(({ top }) => top),
      LANE - 1,
    );
    const pale = css(faded(fromCss(theme.text), 0.15));
    lanes.forEach(({ top }, strip) => {
      for (const span of wide[strip]) {
        const left = Math.max(viewport.left, viewport.xOf(trace.start[span]));
        const right = Math.min(surface.width, viewport.xOf(trace.endOf(span)));
        const flags = trace.flagsOf(span);
        const name =
          flags & MERGED
            ? `${number(trace.others[span] + 1)} merged`
            : trace.nameOf(span) + (flags & UNFINISHED ? " (never ended)" : "");
        context.fillStyle = !matches || matches[trace.kind[span]] ? INK : pale;
        surface.nameLabel(name, left + 4, top + LANE / 2, right - left - 7);
      }
    });
  }

  /** @param {Lane} lane @param {number} strip @returns {number[]} The spans with room for a name. */
  fillLane({ spans, starts, ends, kinds }, strip, leastWidth = 1) {
    const { strips } = this;
    const { from, to, pixels } = this.tracks.viewport;
    const colours = this.colours();
    const scale = pixels / (to - from);
    const wide = [];
    for (let i = Math.max(0, lowerBound(starts, from) - 1); i < starts.length && starts[i] < to;) {
      const left = (starts[i] - from) * scale;
      const right = (ends[i] - from) * scale;
      const pixelEnd = Math.floor(left) + 1;
      if (right - left >= NARROWEST_LABEL && right > 0) wide.push(spans[i]);
      if (right >= 0)
        strips.fill(strip, left, Math.max(right, pixelEnd + leastWidth - 1), colours[kinds[i]]);
      if (right >= pixelEnd || left < 0) {
        i++;
        continue;
      }
      // The last to start in this pixel may reach beyond it.
      const next = gallop(starts, from + pixelEnd / scale, i + 1);
      const reach = (ends[next - 1] - from) * scale;
      i = next - 1 > i && reach >= pixelEnd + 1 ? next - 1 : next;
    }
    return wide;
  }

  /** @param {Lane} lane @param {number} top */
  drawInstants({ kinds, starts }, top) {
    const APART = 8;
    const { context } = this;
    const { viewport } = this.tracks;
    const colours = this.colours();
    for (let i = lowerBound(starts, viewport.from), last = -1; starts[i] <= viewport.to;) {
      const x = Math.round(viewport.xOf(starts[i]));
      const colour = colours[kinds[i]];
      if (colour !== last) context.fillStyle = css((last = colour));
      // A pin. Whole pixels cost far less than a path.
      context.fillRect(x - 2, top + 5, 5, 5);
      context.fillRect(x, top + 10, 1, LANE - 11);
      i = gallop(starts, viewport.valueAt(x + APART), i + 1);
    }
  }

  /** A bar along the top of the track, wherever the critical path runs on it. @param {Row} row */
  drawPath({ track, top }) {
    const path = track?.path;
    if (!path || !this.tracks.showsPath) return;
    const { context } = this;
    const { viewport, surface } = this.tracks;
    context.fillStyle = theme.path;
    for (let i = lowerBound(path, viewport.from) & ~1; path[i] <= viewport.to;) {
      const left = Math.max(viewport.left, Math.floor(viewport.xOf(path[i])));
      const right = Math.max(left + 1, Math.min(surface.width, viewport.xOf(path[i + 1])));
      context.fillRect(left, top, right - left, PADDING);
      i = gallop(path, viewport.valueAt(right), i + 2) & ~1;
    }
  }

  /** Each pixel's column is as high as the greatest value in it. @param {Row} row */
  drawCounter({ counter, top, height }) {
    if (!counter) return;
    const { context } = this;
    const { viewport, surface } = this.tracks;
    const { time, value, range } = counter;
    const [least, greatest] = [Math.min(range[0], 0), Math.max(range[1], 0)];
    const yOf = (/** @type {number} */ at) =>
      top + height - PADDING - ((at - least) / (greatest - least || 1)) * (height - 2 * PADDING);
    const zero = Math.round(yOf(0));
    context.fillStyle = css(faded(fromCss(theme.accent), 0.55));
    let i = Math.max(0, lowerBound(time, viewport.from) - 1);
    for (let x = Math.max(viewport.left, Math.floor(viewport.xOf(time[i]))); x < surface.width;) {
      const pixelEnd = viewport.valueAt(x + 1);
      const isAlone = !(time[i + 1] < pixelEnd);
      let most = value[i];
      while (time[i + 1] < pixelEnd) most = Math.max(most, value[++i]);
      const nextX = i + 1 < time.length ? Math.floor(viewport.xOf(time[i + 1])) : surface.width;
      const right = isAlone ? Math.max(x + 1, Math.min(nextX, surface.width)) : x + 1;
      context.fillRect(x, zero, right - x, Math.round(yOf(most)) - zero || -1);
      x = right;
    }
  }

  /** @param {Row} row */
  drawName({ name, top, height, track, counter, folded }) {
    const { context } = this;
    const { surface, viewport } = this.tracks;
    const isHeading = !track && !counter;
    const y = Math.min(Math.max(top, surface.top + RULER), top + height - 24) + 12;
    const room = (isHeading ? surface.width : viewport.left) - 26;
    // Of "thread 4037 (python3)", the number is what tells it from the others.
    const short = surface.fit(name, room) < name.length ? name.replace(/^thread (?=\d)/, "") : name;
    context.fillStyle = theme.shade;
    if (isHeading) context.fillRect(0, top, surface.width, height);
    context.fillStyle = theme.line;
    context.fillRect(0, top + height - 1, surface.width, 1);
    context.fillStyle = theme.muted;
    if (folded !== null) context.fillText(folded ? "▸" : "▾", 7, y);
    if (counter) {
      const text = `up to ${number(counter.range[1])}`;
      const fits = surface.fit(text, room) === text.length;
      surface.label(fits ? text : `≤ ${compact(counter.range[1])}`, 20, top + 30, room);
    }
    context.fillStyle = theme.text;
    if (isHeading) surface.boldLabel(name, 20, top + height / 2, room);
    else surface.label(short, 20, counter ? top + 13 : y, room, !short.endsWith(")"));
  }

  /** @param {number} span */
  boxOf(span) {
    const { viewport, trace, rows, surface } = this.tracks;
    const xOf = (/** @type {number} */ time) =>
      Math.max(-surface.width, Math.min(2 * surface.width, viewport.xOf(time)));
    const top = rows.topOf(trace.trackOf(span), trace.lane[span]);
    return { left: xOf(trace.start[span]), right: xOf(trace.endOf(span)), top };
  }

  drawSelection() {
    const { context } = this;
    const { span, flows } = this.tracks;
    if (span < 0) return;
    const { left, right, top } = this.boxOf(span);
    const margin = right - left < 4 ? 4 : 0;
    context.strokeStyle = context.fillStyle = theme.text;
    context.lineWidth = 2;
    context.strokeRect(left - margin, top, right - left + 2 * margin, LANE - 1);
    context.lineWidth = 1.5;
    for (const other of flows.into.slice(0, MOST_FLOWS)) this.drawArrow(other, span);
    for (const other of flows.out.slice(0, MOST_FLOWS)) this.drawArrow(span, other);
  }

  /** @param {number} source @param {number} target */
  drawArrow(source, target) {
    const { context } = this;
    const [from, to] = [this.boxOf(source), this.boxOf(target)];
    const [x, y, endY] = [Math.min(from.right, to.left), from.top + LANE / 2, to.top + LANE / 2];
    const startX = Math.max(x, from.left);
    const bend = Math.max(24, (to.left - startX) / 2);
    const lift = y === endY ? LANE : 0;
    context.beginPath();
    context.moveTo(startX, y);
    context.bezierCurveTo(
      startX + bend,
      y + lift,
      to.left - bend,
      endY + lift / 2,
      to.left - 5,
      endY,
    );
    context.stroke();
    context.beginPath();
    context.moveTo(to.left, endY);
    context.lineTo(to.left - 8, endY - 4);
    context.lineTo(to.left - 8, endY + 4);
    context.fill();
  }

  drawRange() {
    const { context } = this;
    const { surface, viewport, range } = this.tracks;
    if (!range) return;
    const left = Math.max(viewport.left, viewport.xOf(range[0]));
    const right = Math.min(surface.width, viewport.xOf(range[1]));
    if (right < left) return;
    context.fillStyle = theme.accent;
    context.fillRect(left, RULER - 3, right - left, 3);
    for (const x of [left, right - 1]) context.fillRect(x, RULER, 1, surface.height);
    context.globalAlpha = 0.13;
    context.fillRect(left, 0, right - left, surface.height);
    context.globalAlpha = 1;
  }
}
