// A table that sorts by any column, and adds rows only as they are wanted.

import { clamp } from "./data.js";
import { button, el, replace } from "./dom.js";
import { number } from "./format.js";
import { keepEnd } from "./names.js";

/**
 * @template R
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: R) => import("./dom.js").Child} cell
 * @property {(row: R) => number | string | null} [key] To sort by.
 * @property {string} [kind] Its class: a figure unless "name", "text" or "plot"; and "minor" if a
 *   phone can do without it, or "long" if its text may have to lose its middle.
 * @property {Node} [head] To show in place of the heading.
 */

/**
 * @template R
 * @typedef {object} Options
 * @property {string} label
 * @property {number} [page] How many rows come at a time.
 * @property {string} [sort] A heading, after "-" for the opposite of its usual order.
 * @property {(sort: string) => void} [sorted]
 * @property {(row: R) => void} [choose]
 * @property {(row: R) => boolean} [isChosen]
 * @property {(row: R) => string} [rowClass]
 */

/** @template R */
export class Table {
  /** @param {(Column<R> | false)[]} columns @param {R[]} rows @param {Options<R>} options */
  constructor(columns, rows, options) {
    this.columns = columns.filter((column) => column !== false);
    this.options = options;
    this.sort = options.sort ?? "";
    this.given = this.rows = rows;
    this.heads = this.columns.map((column) => this.headOf(column));
    this.body = el("tbody");
    this.more = button("", () => this.extend(), { class: "more" });
    const head = el("thead", "", el("tr", "", ...this.heads));
    const table = el("table", { "aria-label": options.label }, head, this.body);
    const root = (this.root = el("div", "table", table, this.more));
    root.onscroll = () => {
      if (root.scrollTop && root.scrollTop + 2 * root.clientHeight > root.scrollHeight)
        this.extend();
    };
    this.show(rows);
  }

  /** @param {Column<R>} column */
  headOf({ heading, key, kind, head }) {
    const sort = () => {
      this.sort = this.sort === heading ? `-${heading}` : heading;
      this.options.sorted?.(this.sort);
      this.show(this.given);
    };
    const content = head ?? (key ? button(heading, sort) : heading);
    return el("th", { class: kind, scope: "col" }, content);
  }

  /** @param {R[]} rows In the order that they have until a column is chosen. */
  show(rows) {
    this.given = this.rows = rows;
    this.columns.forEach(({ heading, key }, i) => {
      this.heads[i].ariaSort = null;
      if (!key || (this.sort !== heading && this.sort !== `-${heading}`)) return;
      const keyed = rows.map((row) => ({ row, key: key(row) ?? -Infinity }));
      const rising = (typeof keyed[0]?.key === "string") === (this.sort === heading);
      keyed.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === rising ? -1 : 1));
      this.rows = keyed.map(({ row }) => row);
      this.heads[i].ariaSort = rising ? "ascending" : "descending";
    });
    replace(this.body);
    this.root.scrollTop = 0;
    this.extend();
  }

  extend(count = this.options.page ?? 50) {
    const shown = this.body.rows.length;
    for (const row of this.rows.slice(shown, shown + count)) this.body.append(this.rowOf(row));
    const left = this.rows.length - this.body.rows.length;
    this.more.hidden = left === 0;
    this.more.textContent = `Show more (${number(left)} left)`;
    this.markChosen();
  }

  /** @param {R} row */
  rowOf(row) {
    const cells = this.columns.map(({ kind, cell }) => {
      const made = el("td", kind ?? "", cell(row));
      const isLong = kind === "name" || made.classList.contains("long");
      if (isLong || kind?.startsWith("name")) made.title = made.textContent;
      if (isLong) keepEnd(made);
      return made;
    });
    const line = el("tr", this.options.rowClass?.(row) ?? "", ...cells);
    const { choose } = this.options;
    if (!choose) return line;
    line.tabIndex = this.body.rows.length ? -1 : 0;
    line.onclick = () => choose(row);
    line.onkeydown = (event) => this.press(event, line, row);
    return line;
  }

  /**
   * Keys that move stay in the table, and take the selection along.
   * @param {KeyboardEvent} event @param {HTMLTableRowElement} line @param {R} row
   */
  press(event, line, row) {
    const { choose, isChosen } = this.options;
    const at = line.sectionRowIndex;
    /** @type {Record<string, number>} */
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -at };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") {
      choose?.(row);
    } else if (event.key in moves) {
      const next = clamp(at + moves[event.key], 0, this.rows.length - 1);
      while (next >= this.body.rows.length) this.extend();
      if (next !== at && isChosen?.(row)) choose?.(this.rows[next]);
      this.focusRow(next);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Tab, too, then comes back to this row. @param {number} index */
  focusRow(index) {
    for (const line of this.body.rows) line.tabIndex = line.sectionRowIndex === index ? 0 : -1;
    this.body.rows[index]?.focus();
  }

  markChosen() {
    const { isChosen } = this.options;
    for (let i = 0; isChosen && i < this.body.rows.length; i++)
      this.body.rows[i].classList.toggle("chosen", isChosen(this.rows[i]));
  }

  /** Scrolls the table, and not the page, to the chosen row if that is near enough. */
  revealChosen() {
    const MOST_ADDED = 500;
    const index = this.rows.findIndex((row) => this.options.isChosen?.(row));
    const missing = index + 10 - this.body.rows.length;
    if (missing > 0 && missing < MOST_ADDED) this.extend(missing);
    this.markChosen();
    const line = this.body.rows[index];
    if (!line) return;
    const { scrollTop, clientHeight } = this.root;
    const below = line.offsetTop + line.offsetHeight - clientHeight;
    this.root.scrollTop = Math.min(line.offsetTop - line.offsetHeight, Math.max(scrollTop, below));
  }
}
