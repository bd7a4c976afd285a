// The frames view: their times, their spread, the mean frame, and what made one slow.

import { colourOfName, css } from "./colours.js";
import { field, rowsOf } from "./document.js";
import { bar, card, el, legend, meter, replace, swatch, tiles } from "./dom.js";
import { duration, fixed, number, percent } from "./format.js";
import { FrameChart } from "./frame_chart.js";
import { frameTime, isMostlyUnexplained, isOverBudget, loadFrames } from "./frame_data.js";
import { describeSelectedSpan } from "./span_details.js";
import { linkTo, recall, recallIndex, recallRange, remember, rememberSoon } from "./state.js";
import { Table } from "./table.js";
import { loadTrace } from "./trace.js";
import { Tracks } from "./tracks.js";

/** @typedef {import("./frame_data.js").Frames} Frames */

const fromUs = (/** @type {number} */ us) => duration(1000 * us);
const signed = (/** @type {number} */ us) => (us > 0 ? "+" : "") + fromUs(us);
/** @type {import("./table.js").Column<{group: string}>} */
const GROUP = {
  heading: "Group",
  kind: "name",
  key: (row) => row.group,
  cell: (row) => el("span", "", swatch(css(colourOfName(row.group))), row.group),
};

/** @param {Frames} frames @param {number} budgetUs */
function figures({ summary, rendered, polled, hitches, us }, budgetUs) {
  const time = (/** @type {string} */ key) => frameTime(1000 * summary[key]);
  const over = us.filter((each) => isOverBudget(each, budgetUs)).length;
  return tiles([
    [polled ? "Polls" : "Frames", number(summary.frames)],
    ["Mean", time("mean_ms")],
    ["p50", time("p50_ms")],
    ["p99", time("p99_ms")],
    ["Max", time("max_ms")],
    rendered && summary.fps !== null && ["fps", fixed(summary.fps, 1)],
    rendered && summary.low_1_fps !== null && ["1% low fps", fixed(summary.low_1_fps, 1)],
    ["Hitches", polled ? "unknown" : number(hitches.length)],
    budgetUs > 0 && ["Over budget", `${number(over)} (${percent(over / us.length)})`],
  ]);
}

/** As in "16.7ms" or "60fps". A bare number is milliseconds. @param {string} text @returns {number} NaN if it is neither. */
function parseBudget(text) {
  const [, digits, unit = "ms"] =
    /^\s*(\d*\.?\d+)\s*(fps|hz|us|µs|ms|s)?\s*$/.exec(text.toLowerCase()) ?? [];
  if (unit === "fps" || unit === "hz") return Number(digits) ? 1e6 / Number(digits) : NaN;
  return Number(digits) * ({ s: 1e6, ms: 1e3 }[unit] ?? 1);
}

/** @param {Frames} frames */
function histogram(frames) {
  const bins = rowsOf(frames.document, "histogram");
  const most = Math.max(...bins.map((bin) => bin.frames));
  const table = new Table(
    [
      { heading: "From", cell: (bin) => frameTime(1000 * bin.from_ms) },
      { heading: "To", cell: (bin) => frameTime(1000 * bin.to_ms) },
      { heading: "Frames", cell: (bin) => number(bin.frames) },
      { heading: "", kind: "plot", cell: (bin) => bar(bin.frames / most) },
    ],
    bins,
    { label: "Histogram" },
  );
  return card("Histogram", table.root);
}

/** @param {Frames} frames */
function meanFrame({ groups, document }) {
  const whole = field(document, "display")
    ? 1000 * field(document, "summary").mean_ms
    : groups.reduce((sum, row) => sum + row.us, 0);
  const table = new Table(
    [
      { heading: "Time", key: (row) => row.us, cell: (row) => fromUs(row.us) },
      { heading: "%", cell: (row) => meter(percent(row.us / whole), row.us / whole) },
      {
        heading: "Count",
        kind: "minor",
        key: (row) => row.count,
        cell: (row) => (row.count > 0 && row.count < 0.05 ? "<0.1" : fixed(row.count, 1)),
      },
      GROUP,
    ],
    groups,
    { label: "The mean frame", page: 12 },
  );
  return groups.length > 0 && card("The mean frame, by group", table.root);
}

/** @param {Frames} frames */
function stretches({ document, us }) {
  const rows = [
    ["warm_up", "warm-up"],
    ["steady", "steady"],
    ["drift", "drift"],
  ]
    .map(([key, part]) => ({ part, ...field(document, key) }))
    .filter((row) => row.frames && row.frames < us.length);
  const table = new Table(
    [
      { heading: "Part", kind: "name", cell: (row) => row.part },
      { heading: "Frames", cell: (row) => `${row.first_frame} to ${row.last_frame}` },
      { heading: "Mean", cell: (row) => frameTime(1000 * row.mean_ms) },
      { heading: "p99", cell: (row) => frameTime(1000 * row.p99_ms) },
    ],
    rows,
    { label: "Parts" },
  );
  return rows.length > 0 && card("Not all frames are steady", table.root);
}

/** @param {import("./frame_data.js").Hitch} hitch */
function mainCause(hitch) {
  if (!isMostlyUnexplained(hitch)) return hitch.causes[0].group;
  return el("span", "muted", hitch.causes.length ? "mostly unknown" : "unknown");
}

/** @param {Frames} frames @param {number} index */
function causes(frames, index) {
  const hitch = frames.hitchAt.get(index);
  if (hitch && !hitch.causes.length)
    return el(
      "p",
      "muted",
      "Its cause is unknown: nothing in the capture took much longer than usual.",
    );
  if (hitch) {
    /** @type {import("./table.js").Column<{excess_us: number}>} */
    const excess = {
      heading: "Over a typical frame",
      cell: (row) => meter(signed(row.excess_us), row.excess_us / hitch.excess_us),
    };
    const doubt = `Most of its ${fromUs(hitch.excess_us)} over a typical frame has no known cause.`;
    return el(
      "div",
      "",
      isMostlyUnexplained(hitch) && el("p", "muted", doubt),
      new Table([excess, GROUP], hitch.causes, { label: "Causes" }).root,
    );
  }
  const rows = frames.groupsOf(index);
  const table = new Table(
    [
      {
        heading: "Over the mean",
        cell: (row) => signed(Math.round(1000 * (row.us - row.mean)) / 1000),
      },
      { heading: "Here", cell: (row) => fromUs(row.us) },
      GROUP,
    ],
    rows,
    { label: "Groups against the mean frame" },
  );
  return rows.length > 0 && table.root;
}

/** @param {Frames} frames @param {import("./trace.js").Trace} trace @param {number} index */
function describeFrame(frames, trace, index) {
  const MOST_HEIGHT = 340;
  const hitch = frames.hitchAt.get(index);
  const [from, to] = frames.windowOf(index);
  const margin = Math.round((to - from) / 10);
  const details = el("div", "boxed");
  const tracks = new Tracks(trace, {
    window: [from, to],
    selected: async () =>
      replace(details, tracks.span >= 0 && (await describeSelectedSpan(tracks, []))),
  });
  tracks.surface.root.style.height = `${Math.min(tracks.rows.height, MOST_HEIGHT)}px`;
  requestAnimationFrame(() => tracks.revealRange([from, to]));
  const href = linkTo({
    view: "timeline",
    time: `${from - margin}_${to + margin}`,
    range: `${from}_${to}`,
    top: "range",
  });
  const usual = hitch
    ? `a typical one takes ${frameTime(hitch.typical_us)}`
    : `the median is ${frameTime(1000 * frames.summary.p50_ms)}`;
  const title = el(
    "h2",
    "",
    `Frame ${frames.columns.frame[index]}: ${frameTime(frames.us[index])}`,
    hitch && el("span", "badge slower", "hitch"),
    el("span", "muted", usual),
    el("a", { href }, "In the timeline →"),
  );
  return [title, el("div", "boxed", tracks.surface.root), details, causes(frames, index)];
}

/** @param {HTMLElement} root */
export async function showFrames(root) {
  const [frames, trace] = await Promise.all([loadFrames(), loadTrace()]);
  const top = el("div");
  const details = el("section", { class: "card", "aria-label": "Chosen frame" });
  /** @param {number} index */
  const show = (index) => {
    chart.show(index);
    hitches.markChosen();
    replace(details, ...describeFrame(frames, trace, index));
  };
  /** @param {number} index */
  const choose = (index) => {
    remember({ frame: index });
    show(index);
  };
  const chart = new FrameChart(frames, choose, () =>
    rememberSoon({ frames: chart.viewport.describe() }),
  );
  const hitches = new Table(
    [
      { heading: "Frame", key: (row) => -row.index, cell: (row) => String(row.frame) },
      { heading: "Time", key: (row) => row.span_us, cell: (row) => frameTime(row.span_us) },
      { heading: "Excess", key: (row) => row.excess_us, cell: (row) => signed(row.excess_us) },
      { heading: "Main cause", kind: "name", cell: mainCause },
    ],
    frames.hitches,
    {
      label: "Hitches",
      page: 12,
      sort: "Excess",
      isChosen: (row) => row.index === chart.chosen,
      choose(row) {
        choose(row.index);
        details.scrollIntoView({ block: "nearest" });
      },
    },
  );
  const budget = el("input", {
    size: 9,
    value: recall("budget"),
    placeholder: frames.budgetUs ? frameTime(frames.budgetUs) : "as in 20ms",
  });
  const applyBudget = () => {
    const us = parseBudget(budget.value);
    budget.ariaInvalid = String(budget.value !== "" && Number.isNaN(us));
    chart.budgetUs = Number.isNaN(us) ? frames.budgetUs : us;
    chart.surface.redraw();
    replace(top, figures(frames, chart.budgetUs));
    budgetKeys.hidden = !(chart.budgetUs > 0);
  };
  budget.oninput = () => {
    rememberSoon({ budget: budget.value });
    applyBudget();
  };
  const budgetKeys = legend([
    ["var(--accent)", "within budget"],
    ["var(--worse)", "over it"],
  ]);
  const keys = el("div", "legend", budgetKeys, el("span", "", "▼ hitch"));
  const name = frames.rendered
    ? "Frame times"
    : `Times of '${field(frames.document, "frame_name")}'`;
  const heading = el("h2", "", name, keys, el("label", "", "Budget ", budget));
  root.append(
    top,
    el("section", "card", heading, el("div", "preview of-frames", chart.surface.root)),
    details,
    el(
      "div",
      "cards",
      frames.hitches.length > 0 && card("Hitches", hitches.root),
      meanFrame(frames),
      histogram(frames),
      stretches(frames),
    ),
  );
  for (const note of frames.notes.split("\n").filter(Boolean))
    top.after(el("p", "muted", `Note: ${note}.`));
  applyBudget();
  const range = recallRange("frames");
  if (range) chart.viewport.show(...range);
  const named = recallIndex("frame", frames.us.length);
  show(
    named < 0
      ? chart.slowest(Math.floor(chart.viewport.from), Math.ceil(chart.viewport.to))
      : named,
  );
}
