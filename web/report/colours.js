// Colours as 0xRRGGBB. All that fill a box are light enough for dark text.

export const NAME_COLOURS = [
  0x8fbcea, 0xf5b36b, 0x7fcfb8, 0xe9a3c0, 0xecd668, 0xb7aaec, 0xf29a80, 0x8ed3e6, 0xb5d47f,
  0xd9b99b, 0xa9c1d9, 0xd6b0e6,
];

export const NEUTRAL = 0xcfd2d8;
export const MATCH = 0xe066e8;

/** @param {string} text */
export function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash ^ (hash >>> 15)) >>> 0;
}

/** @param {number} from @param {number} to @param {number} share */
export function blend(from, to, share) {
  let mixed = 0;
  for (let shift = 0; shift < 24; shift += 8)
    mixed |= (((from >> shift) & 255) * (1 - share) + ((to >> shift) & 255) * share) << shift;
  return mixed;
}

/** A span keeps its colour in every view, and whatever number it ends in. @param {string} name */
export function colourOfName(name) {
  return NAME_COLOURS[hashOf(name.replace(/#?\d{1,20}$/, "")) % NAME_COLOURS.length];
}

/** @param {number} colour */
export function css(colour) {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

/** @param {string} text As in "#aabbcc". */
export function fromCss(text) {
  return parseInt(text.slice(1), 16);
}

/** What canvases take from the style sheet. */
export const theme = {
  panel: "",
  shade: "",
  line: "",
  text: "",
  muted: "",
  accent: "",
  worse: "",
  warn: "",
  path: "",
};

export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  for (const name of /** @type {(keyof typeof theme)[]} */ (Object.keys(theme)))
    theme[name] = style.getPropertyValue(`--${name}`).trim();
}

/** Most of the way to the background. @param {number} colour */
export function faded(colour, share = 0.72) {
  return blend(colour, fromCss(theme.panel), share);
}

/** A box's colour during a search. What does not match turns pale. @param {number} colour @param {boolean} matches */
export function searched(colour, matches) {
  return matches ? MATCH : blend(colour, 0xe4e4e6, 0.7);
}
