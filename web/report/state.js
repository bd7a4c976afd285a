// What is on show, kept in the URL's fragment so that a link shows the same.

let state = new URLSearchParams(location.hash.slice(1));
let timer = 0;

/** @param {string} key */
export function recall(key) {
  return state.get(key) ?? "";
}

/** An index below `count`, or else -1. @param {string} key @param {number} count */
export function recallIndex(key, count) {
  return /^\d+$/.test(recall(key)) && Number(recall(key)) < count ? Number(recall(key)) : -1;
}

/** @param {string} key @returns {[number, number] | null} */
export function recallRange(key) {
  const [from, to] = recall(key).split("_").map(Number);
  return Number.isFinite(from) && Number.isFinite(to) && from < to ? [from, to] : null;
}

export function everything() {
  return Object.fromEntries(state);
}

function fragment() {
  return `#${state}`;
}

/** @param {Record<string, string | number | null>} changes Null or "" forgets a key. */
function apply(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") state.delete(key);
    else state.set(key, String(value));
  }
}

/** @param {boolean} isStep */
function write(isStep) {
  clearTimeout(timer);
  timer = 0;
  if (fragment() === (location.hash || "#")) return;
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", fragment());
  } catch {
    // A sandboxed preview has no history, and the page works without.
  }
}

/** @param {Record<string, string | number | null>} changes */
export function remember(changes) {
  apply(changes);
  write(false);
}

/** The same, as a step that Back undoes. @param {Record<string, string | number | null>} changes */
export function rememberStep(changes) {
  if (timer) write(false);
  apply(changes);
  write(true);
}

/**
 * For what changes with every frame, since browsers ration writes to the history.
 * @param {Record<string, string | number | null>} changes
 */
export function rememberSoon(changes) {
  apply(changes);
  clearTimeout(timer);
  timer = setTimeout(() => write(false), 150);
}

/** Takes the state from the URL again. */
export function reread() {
  clearTimeout(timer);
  timer = 0;
  state = new URLSearchParams(location.hash.slice(1));
}

/** A link to another view. @param {Record<string, string>} keys */
export function linkTo(keys) {
  return `#${new URLSearchParams(keys)}`;
}
