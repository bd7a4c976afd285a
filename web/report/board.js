// The scoreboard: how one variant fares against its baselines, worst workload first.

import { block } from "./data.js";
import { el, searchBox, tiles } from "./dom.js";
import { fixed, number } from "./format.js";
import { IntervalAxis } from "./intervals.js";
import { matcher } from "./names.js";
import { recall, rememberSoon } from "./state.js";
import { Table } from "./table.js";

/**
 * As src/present/page/board.c writes them.
 * @typedef {(number | null)[]} Ratio Its value, and the ends of its interval.
 * @typedef {{workload: string, unit: string, ratios: Ratio[], memory: Ratio, subject: number | null, baseline: number | null, status: string, verdict: string, notes: string[], startup: boolean}} Row
 * @typedef {{name: string, host: string, means: Ratio[], rated: number, within: number, rows: Row[]}} Arch
 * @typedef {{subject: string, baselines: string[], metric: string, unit: string, margin: number, tree: string, date: string, arches: Arch[]}} Board
 */

const times = (/** @type {number | null} */ ratio, places = 2) =>
  ratio === null ? "–" : `${fixed(ratio, places)}×`;
const cost = (/** @type {number | null} */ value) => (value === null ? "–" : number(value));

/** @param {Ratio} ratio */
function asChange(ratio) {
  const [change, ...interval] = ratio.map((it) => (it === null ? null : it - 1));
  return { change, interval };
}

/** @param {Ratio} ratio */
function rangeText([, low, high], places = 2) {
  return low === null || high === null ? "–" : `${fixed(low, places)} to ${fixed(high, places)}`;
}

/** @param {Board} board @param {Row[]} rows @param {IntervalAxis} axis @param {string} label */
function rowTable({ subject, baselines, unit, margin }, rows, axis, label) {
  /** @param {Row} row */
  const toneOf = ({ ratios, verdict }) =>
    Math.abs((ratios[0][0] ?? 1) - 1) > margin && (verdict === "slower" || verdict === "faster")
      ? verdict
      : "noise";
  /** @param {Row} row */
  const status = ({ status: text, notes }) =>
    (text !== "yes" || notes.length > 0) &&
    el(
      "span",
      { class: `badge ${text === "yes" ? "inconclusive" : "slower"}`, title: notes.join("\n") },
      text === "yes" ? "note" : text,
    );
  const head = axis.head((change) => `${Number((1 + change).toPrecision(3))}×`);
  return new Table(
    [
      {
        heading: "Workload",
        kind: "label",
        key: (row) => row.workload,
        cell: (row) => row.workload,
      },
      {
        heading: `÷ ${baselines[0]}`,
        key: (row) => row.ratios[0][0],
        cell: (row) => el("b", "", times(row.ratios[0][0])),
      },
      {
        heading: "",
        kind: "plot",
        head,
        cell: (row) => axis.plot(asChange(row.ratios[0]), toneOf(row)),
      },
      { heading: "95% interval", kind: "minor", cell: (row) => rangeText(row.ratios[0]) },
      baselines.length > 1 && {
        heading: `÷ ${baselines[1]}`,
        kind: "minor",
        key: (row) => row.ratios[1][0],
        cell: (row) => times(row.ratios[1][0]),
      },
      {
        heading: `${subject} ${unit}`,
        kind: "minor",
        key: (row) => row.subject,
        cell: (row) => cost(row.subject),
      },
      {
        heading: `${baselines[0]} ${unit}`,
        kind: "minor",
        key: (row) => row.baseline,
        cell: (row) => cost(row.baseline),
      },
      rows.some((row) => row.unit) && {
        heading: "Per",
        kind: "text minor muted",
        cell: (row) => row.unit,
      },
      rows.some((row) => row.memory[0] !== null) && {
        heading: "Memory",
        kind: "minor",
        key: (row) => row.memory[0],
        cell: (row) => times(row.memory[0]),
      },
      rows.some(status) && {
        heading: "Status",
        kind: "text",
        key: (row) => row.status,
        cell: status,
      },
    ],
    rows,
    { label },
  );
}

/** @param {Board} board @param {Arch} arch @param {IntervalAxis} axis */
function archCard(board, arch, axis) {
  const steady = arch.rows.filter((row) => !row.startup);
  /** Says so if the mean leaves out workloads that have no ratio. @param {number} baseline */
  const share = (baseline) => {
    const rated = steady.filter((row) => (row.ratios[baseline][0] ?? 0) > 0).length;
    return rated < steady.length ? ` of ${rated} of the ${steady.length}` : "";
  };
  /** @type {[string, string][]} */
  const means = board.baselines.map((name, i) => [
    `Geometric mean${share(i)}, ÷ ${name}${arch.means[i][1] === null ? "" : ` (${rangeText(arch.means[i], 3)})`}`,
    times(arch.means[i][0], 3),
  ]);
  means.push([
    `Within ${number(100 * board.margin)}% or better`,
    `${arch.within} of ${arch.rated}`,
  ]);
  const root = el(
    "section",
    "card",
    el("h2", "", arch.name, el("span", "muted", arch.host)),
    tiles(means),
  );
  const parts = [false, true].flatMap((startup) => {
    const rows = arch.rows.filter((row) => row.startup === startup);
    if (!rows.length) return [];
    const table = rowTable(board, rows, axis, startup ? `Start-up on ${arch.name}` : arch.name);
    root.append(
      startup ? el("h4", "", "Idle after start-up, which the means leave out") : "",
      table.root,
    );
    return [{ rows, table }];
  });
  const notes = arch.rows.flatMap((row) => row.notes.map((note) => `${row.workload}: ${note}`));
  const list = el("ul");
  for (const note of notes) list.append(el("li", "", note));
  if (notes.length)
    root.append(el("details", "", el("summary", "", `Failures and notes (${notes.length})`), list));
  return { root, parts };
}

/** @param {HTMLElement} root */
export async function showBoard(root) {
  /** @type {Board} */
  const board = await block("board");
  const changes = board.arches.flatMap((arch) => arch.rows.map((row) => asChange(row.ratios[0])));
  const axis = new IntervalAxis(changes, board.margin);
  const cards = board.arches.map((arch) => archCard(board, arch, axis));
  const filter = () => {
    const parts = cards.flatMap((it) => it.parts);
    const names = parts.flatMap(({ rows }) => rows.map((row) => row.workload));
    const test = matcher(recall("search"), names);
    for (const { rows, table } of parts) table.show(rows.filter((row) => test(row.workload)));
  };
  const search = searchBox("Search", recall("search"), (query) => {
    rememberSoon({ search: query });
    filter();
  });
  filter();
  const { subject, baselines, metric, tree, date } = board;
  const lead = el(
    "div",
    "lead",
    el("p", "", `${subject} against ${baselines.join(" and ")}, by ${metric}`),
    el("p", "", `Above 1×, ${subject} is worse. ${[tree, date].filter(Boolean).join(", ")}.`),
  );
  root.append(el("div", "toolbar apart", lead, search), ...cards.map((it) => it.root));
}
