// Zoom, search, keys and tooltips for the flame graphs of src/write/formats/flame.c, which draws the first
// picture by the same rules.
"use strict";

/**
 * @typedef {object} FlameData
 * @property {number} margin
 * @property {number} header
 * @property {number} row
 * @property {number} characterWidth
 * @property {number} narrowest
 * @property {boolean} icicle
 * @property {boolean} reversed
 * @property {string} unit "ns", "us", or a noun such as "samples"
 * @property {[name: string, module: string, colour: string][]} functions
 * @property {[colour: string, note: string][]} [tints] In a comparison, for each frame.
 * @property {number[]} frames Depth first, four numbers each: depth, function, self, omitted.
 */

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {number} depth
 * @property {number} fn
 * @property {number} self
 * @property {number} omitted The weight of children that are not in the data.
 * @property {number} total
 * @property {number} matched How much of `total` the search matches.
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

/**
 * A frame, or with `narrow` a run of its children that are each too narrow to see.
 * @typedef {{frame: Frame, x: number, weight: number, width: number, narrow?: boolean, matched?: number}} Box
 */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`no element #${id}`);
  return found;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} namespace
 */
function append(parent, tag, attributes = {}, namespace = SVG) {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return parent.appendChild(element);
}

/** @param {number[]} numbers */
function readFrames(numbers) {
  /** @type {Frame[]} */
  const all = [];
  /** @type {Frame[]} */
  const path = [];
  for (let at = 0; at < numbers.length; at += 4) {
    const [depth, fn, self, omitted] = numbers.slice(at, at + 4);
    const parent = path[depth - 1];
    const total = self + omitted;
    path[depth] = { id: all.length, depth, fn, self, omitted, total, matched: 0, parent, children: [] };
    parent?.children.push(path[depth]);
    all.push(path[depth]);
  }
  for (const frame of [...all].reverse()) if (frame.parent) frame.parent.total += frame.total;
  return all;
}

/** @type {FlameData} */
const data = JSON.parse(byId("data").textContent ?? "");
const tree = readFrames(data.frames);
const root = tree[0];
const svg = document.documentElement;
const layer = byId("frames");
const header = byId("header");
const subtitle = byId("details").textContent;

/** @param {Element} parent @param {string} tag @param {Record<string, string | number>} attributes */
function appendHtml(parent, tag, attributes = {}) {
  return append(parent, tag, attributes, HTML);
}

// Without this a phone lays the picture out 980 pixels wide, and shrinks it.
appendHtml(svg, "meta", { name: "viewport", content: "width=device-width, initial-scale=1" });

// The header is made again in HTML, which wraps to the width.
const [drawnTitle, drawnLegend] = [byId("title"), byId("legend")];
header.replaceChildren();
const panel = append(header, "foreignObject", { width: "100%", height: data.header });
const sheet = appendHtml(panel, "div", { id: "sheet" });
appendHtml(sheet, "div", { id: "title" }).textContent = drawnTitle.textContent;
const controls = appendHtml(sheet, "div", { id: "controls" });
const matchedShare = appendHtml(controls, "span", { id: "matched" });
const reset = appendHtml(controls, "button", { id: "reset" });
const search = /** @type {HTMLInputElement} */ (
  appendHtml(controls, "input", { id: "search", type: "search", placeholder: "Search  /", "aria-label": "Search" })
);
const details = appendHtml(sheet, "div", { id: "details", role: "status" });
const legend = appendHtml(sheet, "div", { id: "legend" });
for (const key of drawnLegend.querySelectorAll("tspan")) {
  const entry = appendHtml(legend, "span");
  appendHtml(entry, "i", { class: key.classList.value, style: `background: ${key.getAttribute("fill") ?? ""}` });
  entry.append(key.nextSibling?.textContent?.trim() ?? "");
}
appendHtml(legend, "span", { id: "keys" }).textContent = "Arrows move · Enter zooms · Esc zooms out";
reset.textContent = "Reset zoom";
details.textContent = subtitle;

let zoomed = root;
/** @type {Frame | undefined} Where the arrow keys are. */
let cursor;
let rowCount = 0;
let headerHeight = data.header;
/** @type {boolean[]} For each function, whether the search matches it. */
let matches = [];
/** @type {WeakMap<Element, Box>} */
const boxOf = new WeakMap();
/** @type {Map<Frame, Element>} Those that are drawn. */
const groupOf = new Map();

/** @param {number} weight */
function formatWeight(weight) {
  if (data.unit !== "ns" && data.unit !== "us") {
    return `${weight.toLocaleString("en-US", { maximumFractionDigits: 9, maximumSignificantDigits: 15 })} ${data.unit}`;
  }
  const units = ["ns", "us", "ms", "s"];
  let value = data.unit === "us" ? weight * 1000 : weight;
  let unit = 0;
  for (; unit < 3 && value >= 999.95; unit++) value /= 1000;
  const places = value < 9.995 ? 2 : 1;
  return `${value.toFixed(unit ? places : 0)} ${units[unit]}`;
}

/**
 * @param {number} weight
 * @param {number} whole
 */
function percent(weight, whole = root.total) {
  return `${((100 * weight) / whole).toFixed(2)}%`;
}

/** @param {Box} box */
function nameOf(box) {
  return box.narrow ? "narrow frames" : data.functions[box.frame.fn][0];
}

/** @param {Box} box */
function tooltip(box) {
  const name = nameOf(box);
  if (data.tints) return `${name} (${box.narrow ? "zoom in to compare them" : data.tints[box.frame.id][1]})`;
  return `${name} (${formatWeight(box.weight)}, ${percent(box.weight)})`;
}

/** @param {Box} box */
function describe(box) {
  if (data.tints) return tooltip(box);
  if (box.narrow) return `${tooltip(box)}: click to zoom in`;
  const module = data.functions[box.frame.fn][1];
  const self = data.reversed ? "" : `, self ${formatWeight(box.frame.self)} (${percent(box.frame.self)})`;
  return tooltip(box) + self + (module && `, in ${module}`);
}

/**
 * The name gives way to the figures where room is short.
 * @param {Box | undefined} box
 */
function showDetails(box) {
  details.textContent = box ? "" : subtitle;
  if (!box) return;
  appendHtml(appendHtml(details, "b"), "bdi").textContent = nameOf(box);
  appendHtml(details, "span").textContent = describe(box).slice(nameOf(box).length);
}

/**
 * The function's own part of "a::b::f", "dir/pkg.f" or "dir/a.py(12): f"; all of any other name.
 * @param {string} name
 */
function lastComponent(name) {
  const afterPlace = /\): ([^ ]+)$/.exec(name);
  if (afterPlace) return afterPlace[1];
  const scoped = name.includes("::");
  if (!scoped && (name.includes(" ") || name.startsWith("["))) return name;
  return name.slice(name.lastIndexOf(scoped ? ":" : ".") + 1) || name;
}

/**
 * A qualified name keeps its end, which is the part that differs. If even its own part is too long,
 * that loses its middle.
 * @param {string} name
 * @param {number} room
 */
function label(name, room) {
  const whole = [...name];
  if (whole.length <= room) return name;
  const own = [...lastComponent(name)];
  const tail = room < 12 ? 0 : Math.floor(room / 2) - 1;
  if (own.length > room) return [...own.slice(0, room - 1 - tail), "…", ...own.slice(own.length - tail)].join("");
  return own.length + 3 < room ? `…${whole.slice(1 - room).join("")}` : own.join("");
}

/**
 * Adds the boxes of the children of `parent` to `boxes`.
 * @param {Box} parent
 * @param {number} scale
 * @param {Box[]} boxes
 */
function layOutChildren({ frame, x }, scale, boxes) {
  let narrow = 0;
  let matched = 0;
  const endRun = () => {
    const width = narrow * scale;
    if (width >= data.narrowest) boxes.push({ frame, x, weight: narrow, width, narrow: true, matched });
    x += width;
    narrow = matched = 0;
  };
  for (const child of frame.children) {
    const width = child.total * scale;
    if (width < data.narrowest) {
      narrow += child.total;
      matched += child.matched;
      continue;
    }
    endRun();
    boxes.push({ frame: child, x, weight: child.total, width });
    x += width;
  }
  narrow += frame.omitted;
  endRun();
}

/** @param {number} width */
function layOut(width) {
  /** @type {Box[]} */
  const boxes = [];
  for (let frame = zoomed.parent; frame; frame = frame.parent) {
    boxes.push({ frame, x: data.margin, weight: frame.total, width });
  }
  boxes.push({ frame: zoomed, x: data.margin, weight: zoomed.total, width });
  for (let next = boxes.length - 1; next < boxes.length; next++) {
    if (!boxes[next].narrow) layOutChildren(boxes[next], width / zoomed.total, boxes);
  }
  return boxes;
}

/** @param {Box} box */
function depthOf(box) {
  return box.frame.depth + (box.narrow ? 1 : 0);
}

/** @param {number} depth */
function topOf(depth) {
  return headerHeight + data.row * (data.icicle ? depth : rowCount - 1 - depth);
}

/** @param {Box} box */
function drawBox(box) {
  const [name, , colour] = data.functions[box.frame.fn];
  const fill = data.tints?.[box.frame.id][0] ?? colour;
  const y = topOf(depthOf(box));
  const group = append(layer, "g");
  if (box.narrow) group.classList.add("narrow");
  if (box.frame.depth < zoomed.depth) group.classList.add("caller");
  if (box.narrow ? box.matched : matches[box.frame.fn]) group.classList.add("match");
  append(group, "title").textContent = tooltip(box);
  append(group, "rect", { x: box.x, y, width: box.width, height: data.row - 1, fill });
  const room = Math.floor((box.width - 6) / data.characterWidth);
  if (!box.narrow && room >= 3) {
    append(group, "text", { x: box.x + 3, y: y + data.row - 5 }).textContent = label(name, room);
  }
  boxOf.set(group, box);
  if (!box.narrow) groupOf.set(box.frame, group);
}

/** The line of details keeps the height of the subtitle, so that the picture stays put. */
function fitHeader() {
  const shown = [...details.childNodes];
  details.removeAttribute("style");
  details.textContent = subtitle;
  details.setAttribute("style", `height: ${details.clientHeight}px`);
  details.replaceChildren(...shown);
  headerHeight = sheet.clientHeight + 4;
  panel.setAttribute("height", `${sheet.clientHeight}`);
}

function draw() {
  const boxes = layOut(Math.max(svg.clientWidth - 2 * data.margin, 100));
  const before = rowCount;
  reset.setAttribute("style", zoomed === root ? "display: none" : "");
  showMatchedShare();
  fitHeader();
  rowCount = boxes.reduce((rows, box) => Math.max(rows, depthOf(box) + 1), rowCount);
  svg.setAttribute("height", `${headerHeight + data.row * rowCount + data.margin}`);
  layer.replaceChildren();
  groupOf.clear();
  boxes.forEach(drawBox);
  if (cursor) groupOf.get(cursor)?.classList.add("cursor");
  // The picture grows upwards, so this keeps the root where it was.
  if (!data.icicle) window.scrollBy(0, data.row * (rowCount - before));
}

/**
 * Scrolls to a frame that is out of sight, leaving the most room on the side of its callees.
 * @param {Frame} frame
 */
function reveal(frame) {
  const top = topOf(frame.depth);
  const [least, most] = [top + data.row - window.innerHeight, top - headerHeight];
  if (window.scrollY >= least && window.scrollY <= most) return;
  window.scrollTo(0, data.icicle ? most - 2 * data.row : least + 2 * data.row);
}

function showMatchedShare() {
  if (!search.value) {
    matchedShare.textContent = "";
    return;
  }
  const unsearched = tree.some((frame) => frame.omitted > 0 && frame.matched < frame.total);
  const inZoom = zoomed === root ? "" : `, ${percent(zoomed.matched, zoomed.total)} of the zoom`;
  matchedShare.textContent = `Matched ${unsearched ? "at least " : ""}${percent(root.matched)}${inZoom}`;
}

/**
 * The search is text if some name contains it, so that a pasted "fib (job.py:2)" finds itself, and
 * otherwise a regular expression. web/report/names.js does the same.
 * @param {string} query
 */
function searchPattern(query) {
  const flags = /[A-Z]/.test(query) ? "" : "i";
  const literals = [query, query.trim()].map((text) => new RegExp(text.replace(/[^\w\s]/g, "\\$&"), flags));
  const found = literals.find((literal) => data.functions.some(([name], id) => id > 0 && literal.test(name)));
  try {
    // As a pattern, a name such as "[unknown]" would match nearly everything.
    return found ?? (/^\s*\[[^\]]*\]\s*$/.test(query) ? literals[0] : new RegExp(query, flags));
  } catch {
    return literals[0];
  }
}

/** A stack counts once, however many of its frames match. */
function runSearch() {
  const pattern = searchPattern(search.value);
  matches = data.functions.map(([name], id) => id > 0 && search.value !== "" && pattern.test(name));
  for (const frame of [...tree].reverse()) {
    frame.matched = matches[frame.fn] ? frame.total : frame.children.reduce((sum, child) => sum + child.matched, 0);
  }
  layer.classList.toggle("searching", search.value !== "");
}

/** The zoom and the search live in the URL's fragment, so that links and Back work. */
function fragment() {
  const state = new URLSearchParams();
  if (zoomed !== root) state.set("zoom", `${zoomed.id}`);
  if (search.value) state.set("search", search.value);
  return `#${state}`;
}

/** Whether the newest step of the history is the search that is being typed. */
let isTyping = false;

function followFragment() {
  const state = new URLSearchParams(location.hash.slice(1));
  zoomed = tree[Number(state.get("zoom"))] ?? root;
  search.value = state.get("search") ?? "";
  cursor = undefined;
  isTyping = false;
  runSearch();
  draw();
  reveal(zoomed);
}

/** @param {Frame} frame */
function zoomTo(frame) {
  if (frame === zoomed) return;
  zoomed = frame;
  cursor &&= frame;
  isTyping = false;
  draw();
  reveal(zoomed);
  history.pushState(null, "", fragment());
}

/** @param {boolean} isTyped */
function searchChanged(isTyped) {
  runSearch();
  draw();
  history[isTyping && isTyped ? "replaceState" : "pushState"](null, "", fragment());
  isTyping = isTyped;
}

/**
 * The frame that an arrow key leads to. Up is up on the screen.
 * @param {Frame} frame
 * @param {string} key
 */
function neighbour(frame, key) {
  if (key === (data.icicle ? "ArrowUp" : "ArrowDown")) return frame.parent;
  if (key === "ArrowUp" || key === "ArrowDown") {
    return frame.children.filter((child) => groupOf.has(child)).sort((a, b) => b.total - a.total)[0];
  }
  const row = frame.parent?.children.filter((it) => it.depth <= zoomed.depth || groupOf.has(it)) ?? [];
  return row[row.indexOf(frame) + (key === "ArrowLeft" ? -1 : 1)];
}

/** @param {Frame} frame */
function moveCursor(frame) {
  if (cursor) groupOf.get(cursor)?.classList.remove("cursor");
  cursor = frame;
  if (!groupOf.has(frame)) zoomTo(frame);
  const group = groupOf.get(frame);
  group?.classList.add("cursor");
  showDetails(group && boxOf.get(group));
  reveal(frame);
}

/** @param {Event} event */
function boxAt({ target }) {
  const group = target instanceof Element ? target.closest("g") : null;
  return group ? boxOf.get(group) : undefined;
}

layer.addEventListener("click", (event) => {
  const box = boxAt(event);
  zoomTo(box?.frame ?? zoomed);
  showDetails(box);
});
svg.addEventListener("mousemove", (event) => showDetails(boxAt(event)));
reset.addEventListener("click", () => zoomTo(root));
search.addEventListener("input", () => searchChanged(true));
window.addEventListener("keydown", (event) => {
  const typing = event.target === search;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if ((event.key === "f" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !typing)) {
    search.select();
    search.focus();
  } else if (event.key === "Escape" && search.value) {
    search.value = "";
    searchChanged(false);
  } else if (event.key === "Escape") {
    search.blur();
    zoomTo(root);
  } else if (event.key === "Enter" && typing) {
    search.blur();
  } else if (event.key === "Enter" && cursor && event.target !== reset) {
    zoomTo(cursor);
  } else if (event.key.startsWith("Arrow") && !typing && !modified) {
    moveCursor(neighbour(cursor ?? zoomed, event.key) ?? cursor ?? zoomed);
  } else {
    return;
  }
  event.preventDefault();
});
window.addEventListener("popstate", followFragment);
window.addEventListener("resize", draw);
window.addEventListener("scroll", () => {
  header.setAttribute("transform", `translate(0 ${window.scrollY})`);
});

history.scrollRestoration = "manual";
svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
followFragment();
