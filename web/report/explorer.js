// A flame graph and its table of functions, which follow each other.

import { Boxes } from "./boxes.js";
import { css, MATCH, searched } from "./colours.js";
import {
  button,
  el,
  legend,
  matcher,
  menu,
  meter,
  replace,
  searchBox,
  segments,
  splitter,
  swatch,
} from "./dom.js";
import { Flame } from "./flame.js";
import { counted, number, percent } from "./format.js";
import { recall, remember, rememberSoon, rememberStep } from "./state.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./stacks.js").Stacks} Stacks
 * @typedef {import("./stacks.js").Ranked} Ranked
 * @typedef {import("./boxes.js").Box} Box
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

/** @param {Boxes} boxes @param {Box} box */
export function describeBox(boxes, box) {
  const { stacks, root, bottomUp } = boxes;
  const share = (/** @type {number} */ weight) =>
    `${stacks.figureWithUnit(weight)} (${percent(weight / root.total)})`;
  if (!box.parent) return [stacks.figureWithUnit(box.total)];
  const self = bottomUp ? 0 : box.nodes.reduce((sum, node) => sum + stacks.self[node], 0);
  return [share(box.total), self ? `Self ${share(self)}` : "", stacks.functions.module(box.fn)];
}

export class Explorer {
  /**
   * @param {Stacks} stacks @param {import("./dom.js").Child[]} controls For its toolbar.
   * @param {boolean} sideBySide For a low, wide panel.
   */
  constructor(stacks, controls, sideBySide = false) {
    this.stacks = stacks;
    this.noun = stacks.measure.ofSpans ? "Span" : "Function";
    /** The node of the chosen thread, or 0 for all. */
    this.thread = 0;
    this.chosen = stacks.functions.name.findIndex(
      (name, id) => name !== "" && name === recall("fn") && !stacks.functions.isThread(id),
    );
    /** By function. @type {boolean[] | null} */
    this.matches = null;
    /** @type {Ranked[]} */
    this.rows = [];
    /** @type {Flame | null} */
    this.flame = null;
    this.matched = el("output", "matched");
    this.picture = el("div", "picture");
    this.relatives = el("aside", "relatives");
    this.table = this.makeTable();
    const lower = el("div", "lower", this.table.root, this.relatives);
    this.root = el(
      "div",
      sideBySide ? "explorer side-by-side" : "explorer",
      this.makeToolbar(controls),
      el("div", "panes", this.picture, !sideBySide && splitter(lower), lower),
    );
    this.rebuild();
  }

  /** @param {import("./dom.js").Child[]} controls */
  makeToolbar(controls) {
    const { stacks } = this;
    const { name, legend: keys } = stacks.functions;
    const reshape = (/** @type {string} */ key) => (/** @type {string} */ value) => {
      rememberStep({ [key]: value, zoom: null, x: null });
      this.rebuild();
    };
    const noun = stacks.measure.ofSpans ? "track" : "thread";
    /** @type {[string, string][]} */
    const threads = stacks.threads.map((node) => [
      name[stacks.fn[node]],
      `${name[stacks.fn[node]]} (${percent(stacks.total[node] / stacks.total[0])})`,
    ]);
    threads.unshift(["", `All ${noun}s`], [BY_THREAD, `All, split by ${noun}`]);
    return el(
      "div",
      "toolbar",
      ...controls,
      segments(
        "Direction",
        [
          ["", "Top-down"],
          ["up", "Bottom-up"],
        ],
        recall("stacks"),
        reshape("stacks"),
      ),
      stacks.threads.length > 1 && menu("Thread", threads, recall("thread"), reshape("thread")),
      searchBox("Search", recall("search"), (search) => {
        rememberSoon({ search });
        this.search();
      }),
      this.matched,
      keys.length > 1 && legend(keys.map(([colour, label]) => [css(colour), label])),
    );
  }

  /** @param {"self" | "total"} key @param {string} heading @returns {import("./table.js").Column<Ranked>[]} */
  weightColumns(key, heading) {
    const share = (/** @type {Ranked} */ row) => row[key] / this.stacks.total[this.thread];
    return [
      { heading, key: (row) => row[key], cell: (row) => this.stacks.figure(row[key]) },
      { heading: "%", kind: "minor", cell: (row) => meter(percent(share(row)), share(row)) },
    ];
  }

  /** @param {number} fn */
  nameCell(fn) {
    const { name, colour } = this.stacks.functions;
    return el("span", "", swatch(css(colour(fn))), name[fn]);
  }

  makeTable() {
    const { functions, measure, self, samples } = this.stacks;
    const countsItself = self.every((weight, node) => weight === samples[node]);
    /** @type {(import("./table.js").Column<Ranked> | false)[]} */
    const columns = [
      ...this.weightColumns("self", "Self"),
      ...this.weightColumns("total", "Total"),
      Boolean(measure.counted && !countsItself) && {
        heading: measure.ofSpans ? "Count" : "Samples",
        kind: "minor",
        key: (row) => row.count,
        cell: (row) => number(row.count),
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
    this.thread = stacks.threads.find((node) => functions.name[stacks.fn[node]] === thread) ?? 0;
    const boxes = new Boxes(stacks, {
      root: this.thread,
      bottomUp: recall("stacks") === "up",
      byThread: thread === BY_THREAD,
    });
    this.flame = new Flame(boxes, {
      colour: ({ fn }) =>
        this.matches ? searched(functions.colour(fn), this.matches[fn]) : functions.colour(fn),
      describe: (box) => describeBox(boxes, box),
      isMarked: (box) => box.fn === this.chosen && box.fn >= 0,
      chosen: (box) => this.choose(box.parent && !functions.isThread(box.fn) ? box.fn : -1),
    });
    replace(this.picture, this.flame.root);
    // As in `top`, the copy of a span on a GPU's track only groups the work under it.
    const isMirror = (/** @type {Ranked} */ row) =>
      stacks.measure.ofSpans && !row.count && functions.name[row.fn].endsWith(" [GPU]");
    this.rows = stacks.rank(this.thread).filter((row) => !isMirror(row));
    this.search();
    this.showRelatives();
  }

  search() {
    const { stacks, thread } = this;
    const query = recall("search");
    const test = matcher(query);
    const { name, isThread } = stacks.functions;
    const matches = (this.matches = query ? name.map((it, id) => test(it) && !isThread(id)) : null);
    const rows = matches ? this.rows.filter((row) => matches[row.fn]) : this.rows;
    replace(this.matched);
    if (matches) {
      // The tree lacks what was merged, and the table's rows may not.
      const own = rows.reduce((sum, row) => sum + row.self, 0);
      const weight = Math.max(own, stacks.weightHolding(thread, matches));
      const share = `${stacks.isMerged ? "at least " : ""}${percent(weight / stacks.total[thread])}`;
      const where = counted(rows.length, stacks.measure.ofSpans ? "name" : "function");
      replace(this.matched, swatch(css(MATCH)), `Matched ${share}, in ${where}`);
    }
    this.table.show(rows);
    this.flame?.surface.redraw();
  }

  /** @param {number} fn Or -1 for none. */
  choose(fn) {
    this.chosen = fn;
    remember({ fn: this.stacks.functions.name[fn] ?? null });
    this.showRelatives();
    this.table.revealChosen();
    this.flame?.surface.redraw();
  }

  showRelatives() {
    const { stacks, chosen, thread } = this;
    this.relatives.hidden = chosen < 0;
    if (chosen < 0) return;
    /** @param {"callers" | "callees"} relation @param {string} heading */
    const list = (relation, heading) => {
      const rows = stacks.relatives(thread, chosen, relation);
      if (!rows.length) return el("p", "muted", `No ${relation}.`);
      const [weight, share] = this.weightColumns("total", "Total");
      /** @type {import("./table.js").Column<Ranked>} */
      const name = { heading, kind: "name", cell: (row) => this.nameCell(row.fn) };
      const choose = (/** @type {Ranked} */ row) => this.choose(row.fn);
      return new Table([{ ...weight, key: undefined }, share, name], rows, {
        label: heading,
        page: 8,
        choose,
      }).root;
    };
    const close = button("×", () => this.choose(-1), { class: "quiet", "aria-label": "Close" });
    replace(
      this.relatives,
      el("h3", "", el("span", "", stacks.functions.name[chosen]), close),
      list("callers", "Callers"),
      list("callees", "Callees"),
    );
  }
}
