// Figures as people see them, rounded as the command line rounds them.

/** @type {Map<string, number>} */
const NS_IN = new Map([
  ["ns", 1],
  ["us", 1e3],
  ["ms", 1e6],
  ["s", 1e9],
]);

/** As printf does it, where an exact half goes to the even digit. @param {number} value @param {number} places */
export function fixed(value, places) {
  const halves = value * 2 ** (places + 1);
  if (!Number.isInteger(halves) || halves % 2 === 0) return value.toFixed(places);
  return ((2 * Math.round((value * 10 ** places) / 2)) / 10 ** places).toFixed(places);
}

/** @param {string} digits */
function grouped(digits) {
  return digits.replace(/^-?\d{4,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/** @param {number} value */
export function number(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return grouped(fixed(value, 0));
  return String(Number(value.toPrecision(4)));
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ns */
export function duration(ns) {
  const units = ["ns", "µs", "ms", "s"];
  let unit = 0;
  for (; unit < 3 && Math.abs(ns) >= 999.95; unit++) ns /= 1000;
  if (unit === 0) return `${number(ns)} ns`;
  return `${fixed(ns, Math.abs(ns) < 9.995 ? 2 : 1)} ${units[unit]}`;
}

/** A moment, with the digits that tell it from one `step` away. @param {number} ns @param {number} step */
export function moment(ns, step, largest = ns) {
  if (ns === 0) return "0";
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.abs(largest)) / 3)));
  const places = Math.max(0, Math.min(3 * power, Math.ceil(3 * power - Math.log10(step) - 1e-9)));
  return `${(ns / 1000 ** power).toFixed(places)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {number} count */
function bytes(count) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(count)) / 3)));
  return `${number(count / 1000 ** power)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** Times and sizes get their unit, and other figures none. @param {number} value @param {string} unit */
export function quantity(value, unit) {
  const ns = NS_IN.get(unit);
  if (ns) return duration(value * ns);
  return unit === "bytes" ? bytes(value) : number(value);
}

/** @param {number} value @param {string} unit */
export function withUnit(value, unit) {
  const spelt = NS_IN.has(unit) || ["bytes", "count", ""].includes(unit);
  return spelt ? quantity(value, unit) : `${number(value)} ${unit}`;
}

/** An axis's label, which differs from the next one's. @param {number} value @param {number} step @param {string} unit */
export function tickText(value, step, unit) {
  const ns = NS_IN.get(unit);
  if (ns && step * ns >= 1) return moment(value * ns, step * ns);
  if (step >= 1e-3 * Math.abs(value)) return quantity(value, unit);
  return grouped(String(Number(value.toPrecision(12))));
}

/** @param {number} share */
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${fixed(100 * share, 1)}%`;
}

/** @param {string} figure @param {boolean | undefined} atLeast */
export function bounded(figure, atLeast) {
  return atLeast ? `≥ ${figure}` : figure;
}

/** @param {number | null} change New ÷ base − 1. */
export function changeText(change) {
  if (change === null || !Number.isFinite(change)) return "–";
  if (Math.abs(change) < 0.0005) return "0.0%";
  return `${change > 0 ? "+" : ""}${fixed(100 * change, change < 10 ? 1 : 0)}%`;
}

/** @param {(number | null)[]} interval */
export function intervalText([low, high]) {
  return low === null || high === null ? "–" : `${changeText(low)} to ${changeText(high)}`;
}

/** A document's cell. @param {unknown} value @param {string} style */
export function styled(value, style) {
  if (typeof value === "string") return style === "text" ? value : typeset(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return style === "text" ? "" : "–";
  if (style === "text" || style === "digits") return String(value);
  return style === "percent" ? percent(value) : quantity(value, style);
}

/** Round values from `from` to `to`, at most about `most`. @param {number} from @param {number} to @param {number} most */
export function ticks(from, to, most, leastStep = 0) {
  const rough = Math.max((to - from) / Math.max(most, 1), leastStep);
  if (!(rough > 0)) return { step: 1, values: [from] };
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return { step, values: Array.from({ length }, (_, i) => (first + i) * step) };
}

/** The command line keeps to ASCII. @param {string} prose */
export function typeset(prose) {
  return prose.replace(/(\d) us\b/g, "$1 µs");
}
