// The diff's two views: the verdict with its rows, and the differential flame graph.

import { Boxes } from "./boxes.js";
import { blend, css, faded, MATCH } from "./colours.js";
import { block, hasBlock } from "./data.js";
import { cardsOf, field, rowsOf, sectionsOf } from "./document.js";
import { el, legend, searchBox, segments } from "./dom.js";
import { Flame } from "./flame.js";
import { changeText, counted, intervalText, percent, quantity } from "./format.js";
import { IntervalAxis, roundChange, verdictCard } from "./intervals.js";
import { matcher } from "./names.js";
import { stacksOf } from "./stacks.js";
import { linkTo, recall, remember, rememberSoon } from "./state.js";
import { Table } from "./table.js";

/** @typedef {{document: import("./document.js").Part[], normalized: boolean, moreIsBetter: boolean, noun: string}} Diff */

// As in src/present/diff_flame.c: red against blue suits the common kinds of colour blindness.
const NOISE = 0xb9b6b1;
const NOISE_KEY = `color-mix(in srgb, ${css(NOISE)} 70%, var(--panel))`;
const GREW = [0xfcd0bd, 0xf0654a];
const SHRANK = [0xc8e0f7, 0x5b9fe3];
const APPEARED = 0xfbb724;
const VANISHED = 0xb9a0ee;

/** @param {Diff} diff @returns {(weight: number | null) => string} */
function speller({ document, normalized }) {
  const unit = field(document, "unit");
  return (weight) =>
    weight === null ? "–" : normalized ? percent(weight) : quantity(weight, unit);
}

/** @param {Diff} diff @param {any[]} rows @param {string} noun @param {string} [sortKey] In the URL. */
function rowTable(diff, rows, noun, sortKey) {
  const spell = speller(diff);
  const telling = rows.filter((row) => row.significant);
  const axis = new IntervalAxis(
    telling.length ? telling : rows.slice(0, 20),
    field(diff.document, "min_change"),
  );
  /** @param {any} row */
  const verdictOf = (row) =>
    !row.significant ? "noise" : row.delta > 0 === diff.moreIsBetter ? "faster" : "slower";
  /** @param {any} row */
  const judge = (row) => {
    const word =
      diff.normalized || field(diff.document, "kind") !== "runs"
        ? row.delta > 0
          ? "grew"
          : "shrank"
        : verdictOf(row);
    return row.significant && el("span", `badge ${verdictOf(row)}`, row.cause ?? word);
  };
  /** @param {any} row */
  const name = (row) => {
    if (!hasBlock("diff-tree")) return row.name;
    const key = noun === "Call path" ? "path" : "fn";
    return el("a", { href: linkTo({ view: "diff-flame", [key]: row.name }) }, row.name);
  };
  const sign = (/** @type {number} */ delta) => (delta > 0 ? "+" : delta < 0 ? "-" : "");
  return new Table(
    [
      {
        heading: noun,
        kind: noun === "Call path" ? "name path" : "name",
        key: (row) => row.name,
        cell: (row) => el("bdi", "", name(row)),
      },
      { heading: "Base", kind: "minor", key: (row) => row.base, cell: (row) => spell(row.base) },
      { heading: "New", kind: "minor", key: (row) => row.new, cell: (row) => spell(row.new) },
      {
        heading: "Delta",
        kind: "minor",
        key: (row) => row.delta,
        cell: (row) => sign(row.delta) + spell(row.delta && Math.abs(row.delta)),
      },
      {
        heading: "Change",
        key: (row) => row.change,
        cell: (row) => (row.presence === "both" ? changeText(row.change) : row.presence),
      },
      {
        heading: "",
        kind: "plot",
        head: axis.head(roundChange),
        cell: (row) => axis.plot(row, verdictOf(row)),
      },
      { heading: "95% interval", kind: "minor", cell: (row) => intervalText(row.interval) },
      {
        heading: "Significant",
        kind: "text minor",
        key: (row) => Number(row.significant),
        cell: judge,
      },
    ],
    rows,
    {
      label: `${noun}s`,
      page: sortKey ? 20 : 5,
      sort: sortKey && recall(sortKey),
      sorted: (sort) => sortKey && remember({ [sortKey]: sort }),
      rowClass: (row) => (row.significant ? "" : "muted"),
    },
  );
}

/** @param {HTMLElement} root */
export async function showDiff(root) {
  /** @type {Diff} */
  const diff = await block("diff");
  const [, verdict, ...others] = sectionsOf(diff.document);
  const [rows, paths] = [rowsOf(diff.document, "rows"), rowsOf(diff.document, "paths")];
  const table = rowTable(diff, rows, diff.noun[0].toUpperCase() + diff.noun.slice(1), "sort");
  const filter = () => {
    const test = matcher(
      recall("search"),
      rows.map((row) => row.name),
    );
    table.show(rows.filter((row) => test(row.name) && (row.significant || !recall("rows"))));
  };
  const significant = rows.filter((row) => row.significant).length;
  const toolbar = el(
    "div",
    "toolbar",
    segments(
      "Rows",
      [
        ["", counted(rows.length, diff.noun)],
        ["significant", `${significant} significant`],
      ],
      recall("rows"),
      (value) => {
        remember({ rows: value });
        filter();
      },
    ),
    searchBox("Search", recall("search"), (search) => {
      rememberSoon({ search });
      filter();
    }),
  );
  filter();
  const whole = {
    change: field(diff.document, "change"),
    interval: field(diff.document, "interval"),
  };
  const axis = new IntervalAxis([whole], field(diff.document, "min_change"));
  const top = diff.normalized
    ? verdictCard(verdict, "same", null)
    : verdictCard(verdict, field(diff.document, "verdict"), axis.gauge(whole));
  root.append(top);
  if (paths.length)
    root.append(
      el(
        "section",
        "card",
        el("h2", "", "Call paths that changed most"),
        rowTable(diff, paths, "Call path").root,
      ),
    );
  root.append(el("section", "card", toolbar, table.root));
  root.append(cardsOf(others.filter((section) => section.parts.length)));
}

/** @param {number} base @param {number} now @param {number | boolean} significant */
export function colourOfChange(base, now, significant) {
  if (!significant) return faded(NOISE, 0.3); // So that it recedes in the dark theme too.
  if (!base || !now) return base ? VANISHED : APPEARED;
  const [least, most] = now > base ? GREW : SHRANK;
  return blend(least, most, Math.min(Math.abs(Math.log2(now / base)), 1));
}

/** The key to those colours, for a graph that lacks what vanished. */
export function legendOfShares() {
  const keys = legend([
    [css(GREW[1]), "larger share in B"],
    [css(APPEARED), "only in B"],
    [css(SHRANK[1]), "smaller share"],
    [NOISE_KEY, "too few samples to tell"],
  ]);
  keys.classList.add("essential");
  return keys;
}

/** @param {HTMLElement} root */
export async function showDiffFlame(root) {
  /** @type {Diff} */
  const diff = await block("diff");
  const spell = speller(diff);
  const tree = await block("diff-tree", (members) => ({ ...members, stacks: stacksOf(members) }));
  /** @type {import("./stacks.js").Stacks} */
  const stacks = tree.stacks;
  const names = stacks.functions.name;
  const matched = el("output", "matched");
  /** @type {boolean[]} */
  let matches = [];
  const marked = recall("fn");
  const frame = field(diff.document, "frame");
  /** The row "Step" is the box "Step#N". @param {string} name */
  const isNamed = (name) =>
    name === marked || (marked === frame && name.replace(/[# _:=-]+N$/, "") === frame);
  const boxes = new Boxes(stacks, { byThread: true });
  const linked = recall("path") && boxes.followNames(recall("path"));
  const flame = new Flame(boxes, {
    colour: ({ fn, nodes: [node] }) =>
      matches[fn] ? MATCH : colourOfChange(tree.base[node], tree.new[node], tree.significant[node]),
    coloursRoot: true,
    isMarked: (box) => box === linked || (marked !== "" && isNamed(names[box.fn] ?? "")),
    describe({ nodes: [node] }) {
      const [base, now] = [tree.base[node], tree.new[node]];
      const change = base && now ? changeText(now / base - 1) : base ? "vanished" : "new";
      if (!base && !now) return ["Too small to compare"];
      return [
        `${spell(base)} → ${spell(now)}, ${change}`,
        tree.significant[node] ? "Significant" : "Not significant",
      ];
    },
  });
  /** @param {string} query */
  const search = (query) => {
    matches = query ? names.map(matcher(query, names)) : [];
    const share = stacks.weightHolding(0, matches) / stacks.total[0];
    matched.textContent = query && `Matched ${percent(share)} of the width`;
    flame.surface.redraw();
  };
  const box = searchBox("Search", recall("search"), (query) => {
    rememberSoon({ search: query });
    search(query);
  });
  search(recall("search"));
  const keys = legend([
    [css(GREW[1]), "grew"],
    [css(APPEARED), "new"],
    [css(SHRANK[1]), "shrank"],
    [css(VANISHED), "vanished"],
    [NOISE_KEY, "no significant change"],
  ]);
  const note = el(
    "span",
    "muted",
    frame && `The work of all threads in one '${frame}', added up. `,
    "A stack is as wide as the larger of its two weights.",
  );
  root.append(el("div", "toolbar", box, matched, note, keys), flame.root);
}
