// A flame graph and its table of functions, which follow each other.

import { Boxes, describeBox } from "./boxes.js";
import { css, MATCH, searched } from "./colours.js";
import { Comparison, comparisonColumns } from "./comparison.js";
import { legendOfShares } from "./diff.js";
import {
  button,
  el,
  legend,
  menu,
  meter,
  replace,
  searchBox,
  segments,
  splitter,
  swatch,
} from "./dom.js";
import { Flame } from "./flame.js";
import { bounded, counted, number, percent } from "./format.js";
import { matcher } from "./names.js";
import { reshaped, reshapedNames, RESHAPINGS, toggleReshaping } from "./reshape.js";
import { revealHeaviestLine } from "./source.js";
import { recall, remember, rememberSoon } from "./state.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./stacks.js").Stacks} Stacks
 * @typedef {import("./stacks.js").Ranked} Ranked
 * @typedef {{root: HTMLElement, surface: import("./surface.js").Surface}} Picture
 *
 * @typedef {object} Extras
 * @property {boolean} [sideBySide] For a low, wide panel.
 * @property {Stacks} [base] The same tree with other weights, to compare with.
 * @property {(explorer: Explorer) => Picture} [overTime] Makes the picture of stacks over time.
 * @property {(explorer: Explorer) => void} [changed] Is told of each new filter, search and choice.
 * @property {(name: string) => Promise<import("./dom.js").Child[]>} [source] Lists a function's.
 * @property {boolean} [couldHaveSource]
 */

/** The keys of the URL that an explorer keeps, for forgetting. */
export const EXPLORER_KEYS = {
  thread: null,
  stacks: null,
  zoom: null,
  x: null,
  fn: null,
  search: null,
  sort: null,
};
const BY_THREAD = "*";

export class Explorer {
  /**
   * @param {Stacks} stacks @param {import("./dom.js").Child[]} controls For its toolbar.
   * @param {Extras} extras
   */
  constructor(stacks, controls, extras = {}) {
    const { sideBySide } = extras;
    this.extras = extras;
    this.whole = stacks;
    /** With the functions that the URL names focused, hidden or collapsed. */
    this.stacks = reshaped(stacks);
    this.noun = stacks.measure.ofSpans ? "Span" : "Function";
    /** The node of the chosen thread, or 0 for all. */
    this.thread = 0;
    this.chosen = stacks.find(recall("fn"));
    /** By function. @type {boolean[] | null} */
    this.matches = null;
    /** @type {Ranked[]} */
    this.rows = [];
    /** @type {Picture | null} */
    this.graph = null;
    /** @type {Comparison | null} */
    this.comparison = null;
    this.matched = el("output", "matched");
    this.threadChoice = el("span", "contents");
    this.chips = el("div", "toolbar chips");
    this.picture = el("div", "picture");
    this.relatives = el("aside", { class: "relatives", tabindex: -1 });
    this.source = el("aside", { class: "source", tabindex: 0, hidden: "" });
    this.table = this.makeTable();
    const lower = el("div", "lower", this.table.root, this.relatives, this.source);
    this.root = el(
      "div",
      sideBySide ? "explorer side-by-side" : "explorer",
      this.makeToolbar(controls),
      this.chips,
      el("div", "panes", this.picture, !sideBySide && splitter(lower), lower),
    );
    this.showReshaping();
    this.rebuild();
  }

  /** @param {string} key @param {string} value */
  rearrange(key, value) {
    remember({ [key]: value, zoom: null, x: null });
    this.rebuild();
  }

  /** @param {import("./dom.js").Child[]} controls */
  makeToolbar(controls) {
    const { base, overTime } = this.extras;
    const keys = this.stacks.functions.legend;
    /** @type {[string, string][]} */
    const directions = [
      ["", "Top-down"],
      ["up", "Bottom-up"],
    ];
    if (overTime) directions.push(["time", "Over time"]);
    return el(
      "div",
      "toolbar",
      ...controls,
      segments(
        "Direction",
        directions,
        directions.some(([value]) => value === recall("stacks")) ? recall("stacks") : "",
        (value) => this.rearrange("stacks", value),
      ),
      this.threadChoice,
      searchBox("Search", recall("search"), (search) => {
        rememberSoon({ search });
        this.search();
      }),
      this.matched,
      base
        ? legendOfShares()
        : keys.length > 1 && legend(keys.map(([colour, label]) => [css(colour), label])),
    );
  }

  /** The choice of thread, whose shares follow the reshaping, and a chip to undo each part of that. */
  showReshaping() {
    const { stacks, whole } = this;
    const { name } = stacks.functions;
    const noun = stacks.measure.ofSpans ? "track" : "thread";
    const chosen = stacks.findThread(recall("thread"));
    const offered = stacks.threads.filter((node) => stacks.total[node] || node === chosen);
    /** @type {[string, string][]} */
    const threads = offered.map((node) => [
      name[stacks.fn[node]],
      `${name[stacks.fn[node]]} (${percent(stacks.total[node] / stacks.total[0])})`,
    ]);
    threads.unshift(["", `All ${noun}s`], [BY_THREAD, `All, split by ${noun}`]);
    const choose = (/** @type {string} */ value) => this.rearrange("thread", value);
    replace(
      this.threadChoice,
      (offered.length > 1 || chosen > 0) && menu("Thread", threads, recall("thread"), choose),
    );
    const chips = RESHAPINGS.flatMap(({ way, label }) =>
      reshapedNames(way).map((fn) =>
        button(`${label}: ${fn}`, () => this.reshape(way, fn), { title: `Undo for ${fn}` }),
      ),
    );
    const isUnsure = reshapedNames("focus").some((fn) =>
      whole.functions.partlyMerged.has(whole.find(fn)),
    );
    const share = bounded(percent(stacks.total[0] / whole.total[0]), isUnsure);
    const left = recall("focus") && el("output", "muted", `${share} of the whole is left`);
    replace(this.chips, ...chips, left);
    this.chips.hidden = !chips.length;
  }

  /** Does it to the function, or undoes it. @param {import("./reshape.js").Way} way @param {string} name */
  reshape(way, name) {
    toggleReshaping(way, name);
    this.stacks = reshaped(this.whole);
    this.showReshaping();
    this.rebuild();
    this.choose(this.rows.some((row) => row.fn === this.chosen) ? this.chosen : -1);
    this.graph?.surface.root.focus({ preventScroll: true });
  }

  /** @param {string} key */
  press(key) {
    const way = RESHAPINGS.find((it) => it.key === key)?.way;
    if (way && this.chosen >= 0) this.reshape(way, this.stacks.functions.name[this.chosen]);
    return Boolean(way);
  }

  /** @param {"self" | "total"} key @param {string} heading @returns {import("./table.js").Column<Ranked>[]} */
  weightColumns(key, heading) {
    const atLeast = (/** @type {Ranked} */ row) =>
      row.atLeast || (key === "total" && this.stacks.functions.crossed?.has(row.fn));
    const share = (/** @type {Ranked} */ row) => row[key] / this.stacks.total[this.thread];
    return [
      {
        heading,
        key: (row) => row[key],
        cell: (row) => bounded(this.stacks.figure(row[key]), atLeast(row)),
      },
      {
        heading: "%",
        kind: "minor",
        cell: (row) => meter(bounded(percent(share(row)), atLeast(row)), share(row)),
      },
    ];
  }

  /** @param {number} fn */
  nameCell(fn) {
    const { name, colour } = this.stacks.functions;
    return el("span", "", swatch(css(colour(fn))), name[fn]);
  }

  makeTable() {
    const { functions, measure, self, samples } = this.whole;
    const countsItself = self.every((weight, node) => weight === samples[node]);
    const { base } = this.extras;
    const comparison = () => /** @type {Comparison} */ (this.comparison);
    /** @param {"self" | "total"} key @param {string} heading */
    const weights = (key, heading) =>
      base ? comparisonColumns(comparison, key, heading) : this.weightColumns(key, heading);
    /** @type {(import("./table.js").Column<Ranked> | false)[]} */
    const columns = [
      ...weights("self", "Self"),
      ...weights("total", "Total"),
      Boolean(measure.counted && !countsItself && !base) && {
        heading: measure.ofSpans ? "Count" : "Samples",
        kind: "minor",
        key: (row) => row.count,
        cell: (row) => bounded(number(row.count), row.atLeast),
      },
      {
        heading: this.noun,
        kind: "name",
        key: (row) => functions.name[row.fn],
        cell: (row) => this.nameCell(row.fn),
      },
      functions.name.some((_, id) => /^[^[]/.test(functions.module(id))) && {
        heading: "Module",
        kind: "text minor muted",
        key: (row) => functions.module(row.fn),
        cell: (row) => functions.module(row.fn),
      },
    ];
    return new Table(columns, [], {
      label: `${this.noun}s`,
      sort: recall("sort") || "Self",
      sorted: (sort) => remember({ sort }),
      choose: (row) => this.choose(row.fn === this.chosen ? -1 : row.fn),
      isChosen: (row) => row.fn === this.chosen,
    });
  }

  rebuild() {
    const { stacks } = this;
    const { functions } = stacks;
    const thread = recall("thread");
    const { base, overTime } = this.extras;
    this.thread = stacks.findThread(thread);
    const boxes = new Boxes(stacks, {
      root: this.thread,
      bottomUp: recall("stacks") === "up",
      byThread: thread === BY_THREAD,
    });
    const comparison = (this.comparison = base ? new Comparison(reshaped(base), boxes) : null);
    this.graph =
      (recall("stacks") === "time" && overTime?.(this)) ||
      new Flame(boxes, {
        colour: (box) => this.colourOf(box.fn, comparison?.colour(box)),
        describe: (box) => comparison?.describe(box) ?? describeBox(boxes, box),
        isMarked: (box) => box.fn === this.chosen && box.fn >= 0,
        chosen: (box) => this.choose(box.parent && !functions.isThread(box.fn) ? box.fn : -1),
        key: (key) => this.press(key),
      });
    replace(this.picture, this.graph.root);
    // As in `top`, the copy of a span on a GPU's track only groups the work under it.
    const isMirror = (/** @type {Ranked} */ row) =>
      stacks.measure.ofSpans && !row.count && functions.name[row.fn].endsWith(" [GPU]");
    this.rows = stacks.rank(this.thread).filter((row) => !isMirror(row));
    if (comparison) this.rows = comparison.withVanished(this.rows);
    this.search();
    this.showRelatives();
  }

  /** @param {number} fn */
  colourOf(fn, plain = this.stacks.functions.colour(fn)) {
    return this.matches ? searched(plain, this.matches[fn]) : plain;
  }

  /** For each node of the whole tree, where it is in the one on show, or -1 if it is filtered out. */
  placesInView() {
    const { stacks, thread } = this;
    const { origin } = stacks;
    const inThread = new Uint8Array(stacks.parent.length);
    stacks.walk(thread, (node) => Boolean((inThread[node] = 1)));
    return this.whole.parent.map((_, node) => {
      const place = origin ? origin.places[node] : node;
      return inThread[place] && (!origin || origin.kept[node]) ? place : -1;
    });
  }

  /** For each such node: 0 if it is filtered out, 2 if it holds a match or the chosen function, or else 1. */
  markNodes() {
    const { stacks, matches, chosen } = this;
    const { parent, fn } = stacks;
    const holds = new Uint8Array(parent.length);
    for (let node = 1; node < parent.length; node++)
      holds[node] =
        holds[parent[node]] || Number(matches ? matches[fn[node]] : fn[node] === chosen);
    return this.placesInView().map((place) => (place < 0 ? 0 : 1 + holds[place]));
  }

  search() {
    const { stacks, thread } = this;
    const query = recall("search");
    const { name, isThread, partlyMerged } = stacks.functions;
    const test = matcher(
      query,
      name.filter((_, id) => !isThread(id)),
    );
    const matches = (this.matches = query ? name.map((it, id) => test(it) && !isThread(id)) : null);
    const rows = matches ? this.rows.filter((row) => matches[row.fn]) : this.rows;
    replace(this.matched);
    if (matches) {
      // The tree lacks what was merged, and the table's rows may not.
      const own = rows.reduce((sum, row) => sum + row.self, 0);
      const only = rows.length === 1 && !rows[0].atLeast ? rows[0] : null;
      const weight = Math.max(own, only?.total ?? 0, stacks.weightHolding(thread, matches));
      const atLeast = [...partlyMerged].some((id) => matches[id] && id !== only?.fn);
      const share = `${atLeast ? "at least " : ""}${percent(weight / stacks.total[thread])}`;
      const where = counted(rows.length, stacks.measure.ofSpans ? "name" : "function");
      replace(this.matched, swatch(css(MATCH)), `Matched ${share}, in ${where}`);
    }
    this.table.show(rows);
    this.extras.changed?.(this);
    this.graph?.surface.redraw();
  }

  /** @param {number} fn Or -1 for none. */
  choose(fn) {
    this.chosen = fn;
    remember({ fn: this.stacks.functions.name[fn] ?? null });
    this.showRelatives();
    this.table.revealChosen();
    this.extras.changed?.(this);
    this.graph?.surface.redraw();
  }

  async showSource() {
    const { chosen, extras, source } = this;
    source.hidden = chosen < 0 || !extras.source;
    if (chosen < 0 || !extras.source) return;
    const listing = await extras.source(this.stacks.functions.name[chosen]);
    if (chosen !== this.chosen) return;
    replace(source, ...listing);
    revealHeaviestLine(source);
  }

  showRelatives() {
    const { stacks, chosen, thread, extras } = this;
    this.showSource();
    this.relatives.hidden = chosen < 0;
    if (chosen < 0) return;
    /** @param {"callers" | "callees"} relation @param {string} heading */
    const list = (relation, heading) => {
      const rows = stacks.relatives(thread, chosen, relation);
      const mayLack = stacks.functions.partlyMerged.has(chosen);
      if (!rows.length) return el("p", "muted", `No ${relation}${mayLack ? " are known" : ""}.`);
      const [weight, share] = this.weightColumns("total", "Total");
      /** @type {import("./table.js").Column<Ranked>} */
      const name = { heading, kind: "name", cell: (row) => this.nameCell(row.fn) };
      const choose = (/** @type {Ranked} */ row) => {
        this.choose(row.fn);
        // The row that had the keyboard is gone.
        const next = this.relatives.querySelector(`[aria-label=${heading}] tbody tr`);
        (next instanceof HTMLElement ? next : this.relatives).focus({ preventScroll: true });
      };
      return new Table([{ ...weight, key: undefined }, share, name], rows, {
        label: heading,
        page: 8,
        choose,
      }).root;
    };
    const close = button("×", () => this.choose(-1), { class: "quiet", "aria-label": "Close" });
    const name = stacks.functions.name[chosen];
    const actions = RESHAPINGS.map(({ way, key, label, title }) =>
      button(label, () => this.reshape(way, name), {
        title: `${title} (${key.toUpperCase()})`,
        "aria-pressed": reshapedNames(way).includes(name),
      }),
    );
    const caveat =
      "Some of its stacks were merged (--max-spans), so these lists may lack rows, and ≥ marks a lower bound.";
    replace(
      this.relatives,
      el("h3", "", el("span", "", name), close),
      el("div", "actions", ...actions),
      stacks.functions.partlyMerged.has(chosen) && el("p", "muted", caveat),
      list("callers", "Callers"),
      list("callees", "Callees"),
      extras.couldHaveSource &&
        !extras.source &&
        el(
          "p",
          "muted",
          "For its source, write the page with ",
          el("code", "", "hotlap report --source"),
          ".",
        ),
    );
  }
}
