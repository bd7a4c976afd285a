// The timeline view: the tracks under their minimap, and a panel for what is selected.

import { clamp } from "./data.js";
import { button, el, replace, searchBox, splitter } from "./dom.js";
import { Explorer, EXPLORER_KEYS } from "./explorer.js";
import { duration, moment, number } from "./format.js";
import { makeMinimap } from "./minimap.js";
import { matcher } from "./names.js";
import { sumRange } from "./range.js";
import { describeSelectedSpan } from "./span_details.js";
import { recall, recallIndex, recallRange, remember, rememberSoon } from "./state.js";
import { loadTrace, MERGED } from "./trace.js";
import { Tracks } from "./tracks.js";

/** The search box, and how many spans it finds. Enter goes to the next in time. @param {Tracks} tracks @param {(spans: number[]) => void} mark */
function makeSearch(tracks, mark) {
  const { trace } = tracks;
  const count = el("output", "matched");
  /** @type {number[]} */
  let found = [];
  let inOrder = false;
  /** @param {string} find */
  const search = (find) => {
    const { name, full, merged, flags } = trace.kinds;
    const named = find ? trace.names.map(matcher(find, trace.names)) : null;
    const matches = named && Array.from(name, (id, kind) => named[id] || named[full[kind]]);
    tracks.matches = matches;
    [found, inOrder] = [[], false];
    if (matches) trace.kind.forEach((kind, span) => matches[kind] && found.push(span));
    const alone = found.reduce((sum, span) => sum + (flags[trace.kind[span]] & MERGED ? 0 : 1), 0);
    const inside = merged.reduce((sum, spans, kind) => sum + (matches?.[kind] ? spans : 0), 0);
    const caveat = inside ? `, ${number(inside)} of them inside merged spans` : "";
    count.textContent = matches ? `${number(alone + inside)} found${caveat}` : "";
    mark(found);
    tracks.surface.redraw();
  };
  const box = searchBox("Find spans", recall("find"), (find) => {
    rememberSoon({ find });
    search(find);
  });
  box.onkeydown = ({ key, shiftKey }) => {
    if (key !== "Enter" || !found.length) return;
    if (!inOrder) found.sort((a, b) => trace.start[a] - trace.start[b] || a - b);
    inOrder = true;
    const at = found.indexOf(tracks.span);
    const inView = found.findIndex((span) => trace.start[span] >= tracks.viewport.from);
    const next =
      at < 0 ? Math.max(inView, 0) : (at + (shiftKey ? found.length - 1 : 1)) % found.length;
    tracks.goTo(found[next]);
    count.textContent = `${number(next + 1)} of ${number(found.length)}`;
  };
  search(recall("find"));
  return [box, count];
}

/** Turns the critical path on and off, and is its legend. @param {Tracks} tracks */
function makePathSwitch(tracks) {
  if (!tracks.trace.tracks.some((track) => track.path)) return [];
  const toggle = button(
    "Critical path",
    () => {
      tracks.showsPath = !tracks.showsPath;
      toggle.setAttribute("aria-pressed", String(tracks.showsPath));
      tracks.surface.redraw();
    },
    {
      class: "path",
      "aria-pressed": "true",
      title:
        "Red bars mark the chain of work that decides how long a step takes: see `hotlap why`.",
    },
  );
  return [toggle];
}

/** @param {Tracks} tracks @param {[number, number]} range @param {HTMLElement} close */
function describeRange(tracks, [from, to], close) {
  const { stacks, estimated } = sumRange(tracks.trace, from, to);
  const ends = [from, to].map((time) => moment(time, Math.max(1, (to - from) / 1000), to));
  const title = el(
    "h3",
    "",
    duration(to - from),
    el("span", "muted", ` from ${ends[0]} to ${ends[1]}`),
  );
  const caveat = el(
    "span",
    {
      class: "badge inconclusive",
      title:
        "The range cuts through merged spans, or a span that holds some, whose self time is shared out evenly. `hotlap top --time` is exact.",
    },
    "estimated at the ends",
  );
  return new Explorer(stacks, [close, title, estimated && caveat], { sideBySide: true }).root;
}

/** @param {HTMLElement} panel @param {Tracks} tracks */
async function fillPanel(panel, tracks) {
  const { span, range } = tracks;
  const close = button("×", () => tracks.select(-1), { class: "quiet", "aria-label": "Close" });
  const actions = [
    button("Fit", () => tracks.fit()),
    button("Sum up its range", () => tracks.mark()),
  ];
  const content =
    span >= 0
      ? await describeSelectedSpan(tracks, actions)
      : range && describeRange(tracks, range, close);
  if (span !== tracks.span) return;
  if (span >= 0) content?.firstElementChild?.prepend(close);
  replace(panel, content);
  panel.hidden = !content;
  panel.classList.toggle("tall", span < 0);
  tracks.revealSpan();
}

/** @param {HTMLElement} root */
export async function showTimeline(root) {
  const trace = await loadTrace();
  const panel = el("div", {
    class: "panel",
    role: "region",
    "aria-label": "Selection",
    hidden: "",
  });
  const tracks = new Tracks(trace, {
    folded: recall("folded").split(".").filter(Boolean),
    moved() {
      minimap.follow();
      rememberSoon({ time: tracks.viewport.describe(), folded: [...tracks.folded].join(".") });
    },
    selected() {
      const { span, range } = tracks;
      remember({ ...EXPLORER_KEYS, span: span < 0 ? null : span, range: range?.join("_") ?? null });
      fillPanel(panel, tracks);
    },
  });
  const { viewport, surface } = tracks;
  const minimap = makeMinimap(tracks);
  const toolbar = el(
    "div",
    "toolbar",
    ...makeSearch(tracks, minimap.mark),
    button("−", () => viewport.zoom(1 / 2), { "aria-label": "Zoom out" }),
    button("+", () => viewport.zoom(2), { "aria-label": "Zoom in" }),
    button("Show all", () => viewport.glideTo(viewport.min, viewport.max)),
    button("Sum up the view", () => {
      tracks.span = -1;
      tracks.range = null;
      tracks.mark();
    }),
    ...makePathSwitch(tracks),
    el("span", "hint", "W A S D move · click a span · drag to sum up a range"),
  );
  root.append(toolbar, minimap.root, surface.root, splitter(panel), panel);

  const time = recallRange("time");
  if (time) viewport.show(...time);
  const [from, to] = (recallRange("range") ?? [0, 0]).map((it) => clamp(it, trace.from, trace.to));
  tracks.span = recallIndex("span", trace.kind.length);
  tracks.flows = trace.flowsOf(tracks.span);
  tracks.range = from < to ? [from, to] : null;
  await fillPanel(panel, tracks);
  const top = recallIndex("top", Infinity);
  if (top > 0) surface.root.scrollTop = top;
  if (recall("top") === "range" && tracks.range) tracks.revealRange(tracks.range);
  surface.root.addEventListener("scroll", () => {
    rememberSoon({ top: Math.round(surface.root.scrollTop) || null });
  });
}
