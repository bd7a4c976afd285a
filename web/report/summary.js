// The view that the page opens on: what the command says in the terminal, under a first picture.

import { Boxes, describeBox } from "./boxes.js";
import { NEUTRAL } from "./colours.js";
import { block, hasBlock } from "./data.js";
import { cardsOf, columnsOf, contentOf, sectionsOf } from "./document.js";
import { card, el } from "./dom.js";
import { Flame } from "./flame.js";
import { foldToFit } from "./fold.js";
import { FrameChart } from "./frame_chart.js";
import { loadFrames } from "./frame_data.js";
import { loadProfile } from "./profile.js";
import { linkTo } from "./state.js";

/** Fewer steps or requests than this say less than their flame graph does. */
const MANY_FRAMES = 50;
const MOST_ROWS = 16;

/** @param {string} title @param {string} view @param {HTMLElement} picture */
function preview(title, view, picture) {
  const made = card(title, el("div", `preview of-${view}`, picture));
  made.firstElementChild?.append(el("a", { href: linkTo({ view }) }, "Explore →"));
  return made;
}

/** @param {import("./frame_data.js").Frames} frames */
function framesPreview(frames) {
  const chart = new FrameChart(frames, (index) => {
    location.hash = linkTo({ view: "frames", frame: String(index) });
  });
  return preview("Frame times", "frames", chart.surface.root);
}

/** @param {Awaited<ReturnType<typeof loadProfile>>} profile @param {Set<string>} named */
function flamePreview({ stacks, metrics, index }, named) {
  const boxes = new Boxes(stacks, {});
  foldToFit(boxes, MOST_ROWS, named);
  const flame = new Flame(boxes, {
    colour: (box) => (box.folded ? NEUTRAL : stacks.functions.colour(box.fn)),
    describe: (box) => describeBox(boxes, box),
    link(box) {
      const path = box.path().slice(1);
      // Below a fold, a box may stand for many stacks.
      if (path.slice(0, -1).some((it) => it.folded))
        return linkTo({ view: "profile", fn: stacks.functions.name[box.fn] });
      return linkTo({ view: "profile", zoom: path.map((it) => it.fn).join(".") });
    },
  });
  const title = metrics.length > 1 ? `Flame graph of ${metrics[index]}` : "Flame graph";
  const made = preview(title, "profile", flame.root);
  const deepest = stacks.depths().reduce((most, depth) => Math.max(most, depth));
  made.style.setProperty("--rows", String(Math.min(deepest + 1, MOST_ROWS)));
  return made;
}

/** @param {HTMLElement} root */
export async function showSummary(root) {
  const answer = (await block("answer")).document;
  const [lead, ...sections] = sectionsOf(answer);
  const hottest = ["functions", "own_functions"].flatMap((it) => columnsOf(answer, it).name ?? []);
  const profile = hasBlock("profile") ? await loadProfile() : null;
  const stacks = profile?.stacks;
  const names = new Set(stacks?.functions.name.filter((_, id) => !stacks.functions.isThread(id)));
  const linker = (/** @type {string} */ fn) =>
    names.has(fn) ? linkTo({ view: "profile", fn }) : null;
  const firstTable = lead.parts.findIndex((part) => part.columns);
  const rest = firstTable < 0 ? [] : lead.parts.splice(firstTable);
  root.append(el("div", "lead", ...contentOf(lead)));
  const frames = hasBlock("frames") ? await loadFrames() : null;
  if (frames && (frames.rendered || frames.us.length >= MANY_FRAMES))
    root.append(framesPreview(frames));
  else if (profile?.stacks.total[0]) root.append(flamePreview(profile, new Set(hottest)));
  root.append(cardsOf([{ title: "", parts: rest }, ...sections], linker));
}
