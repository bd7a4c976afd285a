// Elements and controls. Text only ever enters the page as text nodes.

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * @template {Element} T
 * @param {T} element @param {Record<string, any>} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {string | Record<string, any>} attributes Or only the class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), all, children);
}

/** @param {string} tag @param {Record<string, any>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} parent @param {Child[]} children */
export function replace(parent, ...children) {
  parent.replaceChildren();
  fill(parent, {}, children);
}

/** @param {string} label @param {() => void} onclick */
export function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label @param {[value: string, text: string][]} options @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function segments(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => {
    const press = () => {
      buttons.forEach((each, i) => (each.ariaPressed = String(options[i][0] === value)));
      choose(value);
    };
    return button(text, press, { "aria-pressed": value === chosen });
  });
  return el("div", { class: "segments", role: "group", "aria-label": label }, ...buttons);
}

/**
 * @param {string} label @param {[value: string, text: string][]} options @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function menu(label, options, chosen, choose) {
  const select = el("select", { "aria-label": label, onchange: () => choose(select.value) });
  for (const [value, text] of options) select.add(new Option(text, value, false, value === chosen));
  return select;
}

/** @param {string} label @param {string} value @param {(text: string) => void} change */
export function searchBox(label, value, change) {
  const input = el("input", {
    type: "search",
    placeholder: `${label}  /`,
    "aria-label": label,
    spellcheck: false,
    value,
    oninput: () => change(input.value),
  });
  return input;
}

/** @param {string} title @param {Child[]} children */
export function card(title, ...children) {
  return el("section", "card", title && el("h2", "", title), ...children);
}

/** Large figures, each under its label. @param {([label: string, value: string] | false)[]} figures */
export function tiles(figures) {
  const all = figures.map((it) => it && el("div", "", el("dt", "", it[0]), el("dd", "", it[1])));
  return el("dl", "tiles", ...all);
}

/** @param {Iterable<[key: string, value: Child]>} pairs */
export function facts(pairs) {
  const list = el("dl", "facts");
  for (const [key, value] of pairs) list.append(el("dt", "", key), el("dd", "", value));
  return list;
}

/** @param {string} colour */
export function swatch(colour) {
  return el("i", { class: "swatch", style: `background:${colour}` });
}

/** @param {[colour: string, label: string][]} keys */
export function legend(keys) {
  return el("div", "legend", ...keys.map(([colour, text]) => el("span", "", swatch(colour), text)));
}

/** Text over a bar that shows a share. @param {string} text @param {number} share */
export function meter(text, share) {
  const width = Math.max(0, Math.min(100, 100 * share || 0));
  return el("span", { class: "meter", style: `--share:${width}%` }, text);
}

/** A histogram's. @param {number} share Of the longest. */
export function bar(share) {
  return share > 0 && el("i", { class: "bar", style: `width:${100 * share}%` });
}

const tooltip = el("div", { id: "tooltip", role: "tooltip", hidden: "" });

/** @param {{clientX: number, clientY: number}} at @param {string} title @param {string[]} lines */
export function showTooltip({ clientX, clientY }, title, lines) {
  replace(tooltip, el("b", "", title), ...lines.map((line) => line && el("div", "", line)));
  if (!tooltip.isConnected) document.body.append(tooltip);
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const x = Math.max(4, Math.min(clientX + 12, innerWidth - offsetWidth - 8));
  const fitsBelow = clientY + offsetHeight + 24 < innerHeight;
  const y = fitsBelow ? clientY + 18 : clientY - offsetHeight - 10;
  tooltip.style.translate = `${x}px ${y}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/** A bar that drags to set the height of `below`. @param {HTMLElement} below */
export function splitter(below) {
  /** @param {number} height */
  const resize = (height) => (below.style.flexBasis = `${Math.max(height, 40)}px`);
  const bar = el("div", {
    class: "splitter",
    role: "separator",
    tabindex: 0,
    "aria-label": "Resize the panel",
  });
  bar.onpointerdown = (event) => bar.setPointerCapture(event.pointerId);
  bar.onpointermove = (event) => {
    if (bar.hasPointerCapture(event.pointerId))
      resize(below.getBoundingClientRect().bottom - event.clientY);
  };
  bar.onkeydown = (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    resize(below.offsetHeight + (event.key === "ArrowUp" ? 40 : -40));
    event.preventDefault();
  };
  return bar;
}
