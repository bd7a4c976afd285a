// All that the page knows of one span.

import { css } from "./colours.js";
import { hasBlock } from "./data.js";
import { button, el, facts, swatch } from "./dom.js";
import { duration, moment, number } from "./format.js";
import { linkTo } from "./state.js";
import { CONTEXT, INSTANT, MERGED, UNFINISHED, UNTIMED, WEIGHTLESS } from "./trace.js";

const MOST_FLOWS_LISTED = 20;

/** @param {import("./trace.js").Trace} trace @param {number} span */
function figuresOf(trace, span) {
  const flags = trace.flagsOf(span);
  const track = trace.trackOf(span);
  const exactly = (/** @type {number} */ ns) => (ns ? moment(ns, 1) : "0 ns");
  const isCut = trace.weightOf(span) < trace.duration[span];
  const full = trace.names[trace.kinds.full[trace.kind[span]]];
  const length =
    flags & UNFINISHED
      ? "unknown (it never ended)"
      : exactly(trace.duration[span]) + (flags & UNTIMED ? " (its end was not recorded)" : "");
  /** @type {[string, string | false][]} */
  const figures = [
    ["Category", trace.categories[trace.kinds.category[trace.kind[span]]]],
    ["Start", exactly(trace.start[span])],
    ["Duration", !(flags & INSTANT) && length],
    [isCut ? "Self, within --time" : "Self", !(flags & WEIGHTLESS) && exactly(trace.selfOf(span))],
    [
      "Merged",
      Boolean(flags & MERGED) &&
        `${number(trace.others[span] + 1)} under ${duration(trace.mergedUnder)}, named after the longest`,
    ],
    ["Track", track.name],
    ["Process", trace.processes[track.process]],
    ["Full name", full !== trace.nameOf(span) && full],
  ];
  return facts(figures.filter(([, value]) => value));
}

/** @param {import("./tracks.js").Tracks} tracks @param {import("./dom.js").Child[]} actions */
export async function describeSelectedSpan(tracks, actions) {
  const { trace, span, flows } = tracks;
  const name = trace.nameOf(span);
  /** @param {string} label @param {number[]} spans @returns {[string, HTMLElement][]} */
  const links = (label, spans) => {
    const listed = spans.slice(0, MOST_FLOWS_LISTED).map((other) => {
      const text = `${trace.nameOf(other)} on ${trace.trackOf(other).name}`;
      return button(text, () => tracks.goTo(other), { class: "link" });
    });
    const left = spans.length - listed.length;
    return spans.length
      ? [[label, el("div", "", ...listed, left > 0 && `and ${number(left)} more`)]]
      : [];
  };
  const ends = [...links("From", flows.into), ...links("To", flows.out)];
  const values = await trace.argumentsOf(span);
  const flags = trace.flagsOf(span);
  const inProfile = hasBlock("profile") && (flags & CONTEXT || !(flags & (MERGED | WEIGHTLESS)));
  const fn = trace.names[trace.kinds.row[trace.kind[span]]];
  return el(
    "div",
    "span-details",
    el(
      "div",
      "toolbar",
      el("h3", "", swatch(css(trace.kinds.colour[trace.kind[span]])), name),
      ...actions,
      Boolean(inProfile) && el("a", { href: linkTo({ view: "profile", fn }) }, "In the profile →"),
    ),
    el(
      "div",
      "columns",
      el("section", "", el("h4", "", "Span"), figuresOf(trace, span)),
      values.length > 0 && el("section", "", el("h4", "", "Arguments"), facts(values)),
      ends.length > 0 && el("section", "", el("h4", "", "Flows"), facts(ends)),
    ),
  );
}
