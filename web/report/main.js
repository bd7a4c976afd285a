// The page's frame: its header, and the views whose data it finds.

import { showBench } from "./bench.js";
import { showBoard } from "./board.js";
import { readTheme } from "./colours.js";
import { block, hasBlock } from "./data.js";
import { showDiff, showDiffFlame } from "./diff.js";
import { button, el, hideTooltip, replace } from "./dom.js";
import { counted } from "./format.js";
import { showFrames } from "./frames.js";
import { gateCard } from "./gate.js";
import { showHelp } from "./help.js";
import { showHistory } from "./history.js";
import { listenToKeys } from "./keyboard.js";
import { showMemory } from "./memory.js";
import { showProfile } from "./profile.js";
import { showRuns } from "./runs.js";
import { everything, followGestures, linkTo, recall, reread } from "./state.js";
import { showSummary } from "./summary.js";
import { liveSurfaces } from "./surface.js";
import { showTimeline } from "./timeline.js";

/** Those that `fill` take the window's height, and the others scroll. */
const views = [
  { name: "summary", title: "Summary", needs: "answer", show: showSummary },
  { name: "diff", title: "Diff", needs: "diff", show: showDiff },
  {
    name: "diff-flame",
    title: "Flame graph",
    needs: "diff-tree",
    show: showDiffFlame,
    fills: true,
  },
  { name: "bench", title: "Runs", needs: "bench", show: showBench },
  { name: "board", title: "Scoreboard", needs: "board", show: showBoard },
  { name: "history", title: "History", needs: "history", show: showHistory },
  { name: "profile", title: "Profile", needs: "profile", show: showProfile, fills: true },
  { name: "memory", title: "Memory", needs: "memory", show: showMemory, fills: true },
  { name: "timeline", title: "Timeline", needs: "timeline", show: showTimeline, fills: true },
  { name: "frames", title: "Frames", needs: "frames", show: showFrames },
  { name: "runs", title: "Runs", needs: "runs", unless: "bench", show: showRuns },
]
  .filter((view) => hasBlock(view.needs) && !(view.unless && hasBlock(view.unless)))
  .map((view) => ({ ...view, tab: el("a", { href: linkTo({ view: view.name }) }, view.title) }));

let current = views[0];
let main = el("main");

async function showView() {
  // A tab leads back to the view as it was left.
  current.tab.href = linkTo({ ...everything(), view: current.name });
  reread();
  hideTooltip();
  current = views.find((view) => view.name === recall("view")) ?? views[0];
  for (const view of views) view.tab.ariaCurrent = view === current ? "page" : null;
  const fresh = el("main", { class: current.fills ? "fills" : "scrolls", "aria-busy": true });
  const root = fresh.appendChild(el("div", `view ${current.name}-view`));
  main.replaceWith(fresh);
  main = fresh;
  try {
    if (current === views[0] && hasBlock("gate")) root.append(await gateCard());
    await current.show(root);
  } catch (error) {
    replace(root, el("p", "card caution", `This view cannot be shown: ${error}`));
    throw error;
  } finally {
    fresh.ariaBusy = "false";
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  readTheme();
  for (const surface of liveSurfaces()) surface.redraw();
}

function swapTheme() {
  setTheme(document.documentElement.dataset.theme !== "dark");
}

/** @param {string} key */
function pressKey(key) {
  const search = main.querySelector("input[type=search]");
  if (key === "?") showHelp();
  else if (key === "t") swapTheme();
  else if (key === "/" && search instanceof HTMLInputElement) search.select();
  else if (/^[1-9]$/.test(key)) views[Number(key) - 1]?.tab.click();
  else return false;
  return true;
}

/** What the command line warned of. @param {HTMLElement} header */
async function showNotices(header) {
  /** @type {string[]} */
  const lines = [...new Set(/** @type {string[]} */ ((await block("notices")).lines))].filter(
    Boolean,
  );
  if (!lines.length) return;
  const summary = el(
    "summary",
    "",
    el("b", "", counted(lines.length, "note")),
    el("span", "", lines[0]),
  );
  header.after(
    el("details", "notices", summary, el("ul", "", ...lines.map((it) => el("li", "", it)))),
  );
}

function start() {
  setTheme(prefersDark.matches);
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  const header = el(
    "header",
    "",
    el("span", "brand", "hotlap"),
    el("h1", { title: document.title }, document.title === "hotlap" ? "" : document.title),
    el("nav", { class: "tabs", "aria-label": "Views" }, ...views.map((view) => view.tab)),
    button("◐", swapTheme, {
      class: "quiet",
      title: "Light or dark (T)",
      "aria-label": "Light or dark",
    }),
    button("?", showHelp, { class: "quiet", title: "Keys (?)", "aria-label": "Keys" }),
  );
  for (const view of views)
    view.tab.addEventListener("click", (event) => view === current && event.preventDefault());
  document.getElementById("waiting")?.replaceWith(header, main);
  followGestures();
  listenToKeys(pressKey);
  addEventListener("hashchange", showView);
  showNotices(header);
  showView();
}

start();
