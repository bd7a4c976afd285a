// What is on show, kept in the URL's fragment so that a link shows the same. Each gesture that
// changes it is one step for Back: a click, a drag, a search, or a run of like keys or wheel turns.

let state = new URLSearchParams(location.hash.slice(1));
let timer = 0;
/** Whether a gesture has begun that has no step in the history yet. */
let needsStep = false;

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

/** Scrolling alone, which sets `top`, is no step. */
function isStep() {
  const [now, before] = [fragment(), location.hash].map((text) => {
    const keys = new URLSearchParams(text.slice(1));
    keys.delete("top");
    keys.sort();
    return String(keys);
  });
  return needsStep && now !== before;
}

function write() {
  clearTimeout(timer);
  timer = 0;
  if (fragment() === (location.hash || "#")) return;
  const pushes = isStep();
  needsStep &&= !pushes;
  try {
    history[pushes ? "pushState" : "replaceState"](null, "", fragment());
  } catch {
    // A sandboxed preview has no history, and the page works without.
  }
}

/** @param {Record<string, string | number | null>} changes */
export function remember(changes) {
  apply(changes);
  write();
}

/**
 * For what changes with every frame, since browsers ration writes to the history.
 * @param {Record<string, string | number | null>} changes
 */
export function rememberSoon(changes) {
  apply(changes);
  if (needsStep && isStep()) return write();
  clearTimeout(timer);
  timer = setTimeout(write, 150);
}

/** Events of one kind continue a gesture. Null always begins one. @param {Event} event */
function kindOf(event) {
  const { target, type } = event;
  const key = event instanceof KeyboardEvent ? event.code : "";
  if (type === "pointerdown") return null;
  if (target instanceof HTMLInputElement && type !== "wheel") return key === "Enter" ? key : target;
  if (type === "wheel" || /^Key[WASD]$/.test(key)) return "moving";
  return key.startsWith("Arrow") ? "walking" : null;
}

export function followGestures() {
  const PAUSE_MS = 1500;
  /** @type {{kind: unknown, time: number}} */
  let last = { kind: null, time: 0 };
  /** @param {Event} event */
  const note = (event) => {
    const kind = kindOf(event);
    const hasPaused = typeof kind === "string" && event.timeStamp - last.time > PAUSE_MS;
    if (kind === null || kind !== last.kind || hasPaused) {
      if (timer) write();
      needsStep = true;
    }
    last = { kind, time: event.timeStamp };
  };
  for (const type of ["pointerdown", "keydown", "wheel", "input"])
    addEventListener(type, note, { capture: true, passive: true });
  addEventListener("hashchange", () => (last.kind = null));
}

/** Takes the state from the URL again. */
export function reread() {
  clearTimeout(timer);
  timer = 0;
  needsStep = false;
  state = new URLSearchParams(location.hash.slice(1));
}

/** A link to another view. @param {Record<string, string>} keys */
export function linkTo(keys) {
  return `#${new URLSearchParams(keys)}`;
}
