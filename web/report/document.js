// A command's result, as src/write/document/document.h has it: its figures, and its prose and tables.

import { extent } from "./data.js";
import { bar, card, el, meter } from "./dom.js";
import { styled, typeset } from "./format.js";
import { Table } from "./table.js";

/**
 * @typedef {{key: string | null, heading: string | null, style: string, cells: any[]}} Cells
 * @typedef {{kind: string, key: string | null, value?: any, columns?: Cells[]}} Part
 * @typedef {{title: string, parts: Part[]}} Section
 * @typedef {(name: string) => string | null} Linker Where a name in a table leads.
 */

/** What `--json` has under `key`. @param {Part[]} parts @param {string} key */
export function field(parts, key) {
  return parts.find((part) => part.kind === "field" && part.key === key)?.value ?? null;
}

/** The same for a table, by column. @param {Part[]} parts @param {string} key @returns {Record<string, any[]>} */
export function columnsOf(parts, key) {
  const columns = parts.find((part) => part.key === key)?.columns ?? [];
  return Object.fromEntries(columns.filter((it) => it.key).map((it) => [it.key, it.cells]));
}

/** The same by row. @param {Part[]} parts @param {string} key @returns {any[]} */
export function rowsOf(parts, key) {
  const columns = Object.entries(columnsOf(parts, key));
  return Array.from(columns[0]?.[1] ?? [], (_, row) =>
    Object.fromEntries(columns.map(([name, cells]) => [name, cells[row]])),
  );
}

/** @param {Part} part */
function isForPeople({ kind, columns }) {
  return columns ? columns.some((it) => it.heading !== null && it.cells.length) : kind !== "field";
}

/** What people see, cut at each heading. The first has no title. @param {Part[]} parts */
export function sectionsOf(parts) {
  /** @type {Section[]} */
  const sections = [{ title: "", parts: [] }];
  for (const part of parts.filter(isForPeople)) {
    if (part.kind === "heading") sections.push({ title: part.value, parts: [] });
    else sections[sections.length - 1].parts.push(part);
  }
  return sections;
}

/** A column's class. @param {string | null} heading @param {string} style @param {number} longest Its longest text. */
function kindOf(heading, style, longest) {
  const LONGEST_WHOLE = 32;
  if (style !== "text") return "";
  return `text${heading === "Module" ? " minor" : ""}${longest > LONGEST_WHOLE ? " long" : ""}`;
}

/** @param {string} text A command, or a terminal's chart of the characters ▁ to █. */
function preformatted(text) {
  if (!/^[▁-█ ]+$/.test(text)) return el("pre", "", text);
  const eighths = [...text].map((mark) => " ▁▂▃▄▅▆▇█".indexOf(mark));
  const bars = eighths.map((it) => el("i", { style: `height:${12.5 * it}%` }));
  return el("div", { class: "sparkline", role: "img", "aria-label": "Chart" }, ...bars);
}

/** Whether these are a terminal's bars, such as "███▌". @param {Cells} column */
function holdsBars({ style, cells }) {
  return style === "text" && cells.some(Boolean) && cells.every((it) => /^[█-▏]*$/.test(it ?? ""));
}

/** Draws them to the column's width. @param {Cells} column @returns {import("./table.js").Column<number>} */
function barColumn({ heading, cells }) {
  const lengths = cells.map((text) =>
    [...(text ?? "")].reduce((sum, mark) => sum + " ▏▎▍▌▋▊▉█".indexOf(mark), 0),
  );
  const most = extent(lengths)[1];
  return { heading: heading ?? "", kind: "plot", cell: (row) => bar(lengths[row] / most) };
}

/** @param {Cells[]} all @param {string} label @param {Linker} [linker] */
function tableOf(all, label, linker) {
  const shown = all.filter((it) => it.heading !== null && it.cells.some((cell) => cell !== null));
  const longest = shown.map((it) =>
    it.style === "text" && !holdsBars(it)
      ? it.cells.reduce((most, cell) => Math.max(most, String(cell).length), 0)
      : 0,
  );
  const nameColumn = longest.indexOf(Math.max(1, ...longest));
  /** @type {import("./table.js").Column<number>[]} */
  const columns = shown.map(({ heading, style, cells }, i) => ({
    heading: heading ?? "",
    kind: i === nameColumn ? "name" : kindOf(heading, style, longest[i]),
    cell(row) {
      const text = styled(cells[row], style);
      const href = i === nameColumn && linker?.(text.trim());
      if (href) return el("a", { href }, text);
      return style === "percent" ? meter(text, cells[row]) : text;
    },
  }));
  shown.forEach((it, i) => holdsBars(it) && (columns[i] = barColumn(it)));
  const { root } = new Table(columns, [...(shown[0]?.cells.keys() ?? [])], { label, page: 30 });
  root.classList.toggle("stacks-up", nameColumn >= 0 && shown.length > 2);
  const onPhones = columns.filter((it) => !it.kind?.includes("minor"));
  root.style.setProperty("--figures", String(onPhones.length - 1));
  return root;
}

/** @param {Section} section @param {Linker} [linker] */
export function contentOf({ title, parts }, linker) {
  /** @type {HTMLElement[]} */
  const made = [];
  for (const { kind, value, columns } of parts) {
    if (kind === "item" && made.at(-1)?.tagName !== "UL") made.push(el("ul"));
    if (kind === "item") made.at(-1)?.append(el("li", "", typeset(value)));
    else if (columns) made.push(tableOf(columns, title, linker));
    else made.push(kind === "command" ? preformatted(value) : el("p", "", typeset(value)));
  }
  return made;
}

/** In units of a figure's column, which holds ten characters. @param {Part} part */
function needsWidth({ columns = [] }) {
  const widths = columns.map(({ heading, style }) =>
    heading ? Math.max(style === "text" ? 3 : 1, heading.length / 10) : 0,
  );
  return widths.reduce((sum, width) => sum + width, 0) > 8;
}

/** @param {Section[]} sections @param {Linker} [linker] */
export function cardsOf(sections, linker) {
  const grid = el("div", "cards");
  for (const section of sections.filter((it) => it.title || it.parts.length)) {
    const made = card(section.title, ...contentOf(section, linker));
    made.classList.toggle("wide", section.parts.some(needsWidth));
    made.classList.toggle("caution", section.title === "Before you trust this");
    grid.append(made);
  }
  return grid;
}
