// Zoom, search and tooltips for the flame graphs of src/write/formats/flame.c, which draws the first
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
const details = byId("details");
const subtitle = details.textContent;

const panel = append(byId("header"), "foreignObject", { y: 6, height: 32, width: "100%" });
const controls = append(panel, "div", { id: "controls", style: "padding-right: 10px" }, HTML);
const matchedShare = append(controls, "span", { id: "matched" }, HTML);
const reset = append(controls, "button", { id: "reset" }, HTML);
const search = /** @type {HTMLInputElement} */ (
  append(controls, "input", { id: "search", type: "search", placeholder: "Search (regex)", "aria-label": "Search" }, HTML)
);
reset.textContent = "Reset zoom";

let zoomed = root;
let rowCount = 0;
/** @type {boolean[]} For each function, whether the search matches it. */
let matches = [];
/** @type {WeakMap<Element, Box>} */
const boxOf = new WeakMap();

/** @param {number} weight */
function formatWeight(weight) {
  if (data.unit !== "ns" && data.unit !== "us") {
    return `${weight.toLocaleString("en-US", { maximumFractionDigits: 9, maximumSignificantDigits: 15 })} ${data.unit}`;
  }
  if (weight === 0) return "0";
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
function tooltip(box) {
  const name = box.narrow ? "narrow frames" : data.functions[box.frame.fn][0];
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
 * The function's own part of "a::b::f" or "dir/pkg.f"; all of any other name.
 * @param {string} name
 */
function lastComponent(name) {
  const scoped = name.includes("::");
  if (!scoped && (name.includes(" ") || name.startsWith("["))) return name;
  return name.slice(name.lastIndexOf(scoped ? ":" : ".") + 1) || name;
}

/**
 * A qualified name keeps its end, which is the part that differs.
 * @param {string} name
 * @param {number} room
 */
function label(name, room) {
  const whole = [...name];
  if (whole.length <= room) return name;
  const own = [...lastComponent(name)];
  if (own.length > room) return `${own.slice(0, room - 1).join("")}…`;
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

/** @param {Box} box */
function drawBox(box) {
  const [name, , colour] = data.functions[box.frame.fn];
  const fill = data.tints?.[box.frame.id][0] ?? colour;
  const y = data.header + data.row * (data.icicle ? depthOf(box) : rowCount - 1 - depthOf(box));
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
}

function draw() {
  const boxes = layOut(Math.max(svg.clientWidth - 2 * data.margin, 100));
  const before = rowCount;
  rowCount = boxes.reduce((rows, box) => Math.max(rows, depthOf(box) + 1), rowCount);
  svg.setAttribute("height", `${data.header + data.row * rowCount + data.margin}`);
  layer.replaceChildren();
  boxes.forEach(drawBox);
  // The picture grows upwards, so this keeps the root where it was.
  if (!data.icicle) window.scrollBy(0, data.row * (rowCount - before));
  reset.setAttribute("style", zoomed === root ? "display: none" : "");
  showMatchedShare();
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

/** Text that is no regular expression, such as "operator(", is looked for as it stands. */
function searchTest() {
  const text = search.value;
  try {
    const pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
    return (/** @type {string} */ name) => pattern.test(name);
  } catch {
    return (/** @type {string} */ name) => name.includes(text);
  }
}

/** A stack counts once, however many of its frames match. */
function runSearch() {
  const test = searchTest();
  matches = data.functions.map(([name], id) => id > 0 && search.value !== "" && test(name));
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

function followFragment() {
  const state = new URLSearchParams(location.hash.slice(1));
  zoomed = tree[Number(state.get("zoom"))] ?? root;
  search.value = state.get("search") ?? "";
  runSearch();
  draw();
}

/** @param {Frame} frame */
function zoomTo(frame) {
  if (frame === zoomed) return;
  zoomed = frame;
  draw();
  history.pushState(null, "", fragment());
}

function searchChanged() {
  runSearch();
  draw();
  history.replaceState(null, "", fragment());
}

/** @param {Event} event */
function boxAt({ target }) {
  const group = target instanceof Element ? target.closest("g") : null;
  return group ? boxOf.get(group) : undefined;
}

layer.addEventListener("click", (event) => zoomTo(boxAt(event)?.frame ?? zoomed));
svg.addEventListener("mouseover", (event) => {
  const box = boxAt(event);
  details.textContent = box ? describe(box) : subtitle;
});
reset.addEventListener("click", () => zoomTo(root));
search.addEventListener("input", searchChanged);
window.addEventListener("keydown", (event) => {
  const typing = event.target === search;
  if ((event.key === "f" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !typing)) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key === "Escape" && search.value) {
    search.value = "";
    searchChanged();
  } else if (event.key === "Escape") {
    zoomTo(root);
  }
});
window.addEventListener("popstate", followFragment);
window.addEventListener("resize", draw);
window.addEventListener("scroll", () => {
  byId("header").setAttribute("transform", `translate(0 ${window.scrollY})`);
});

svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
followFragment();
