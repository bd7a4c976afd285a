// The list of keys.

import { button, el, facts } from "./dom.js";

/** @type {[string, [string, string][]][]} */
const KEYS = [
  [
    "Everywhere",
    [
      ["1 2 3", "Go to a view"],
      ["/", "Search by text or, if no name contains that, by regular expression"],
      ["W S", "Zoom in and out; so do Ctrl+wheel and a pinch"],
      ["A D", "Move left and right; so does Shift+drag"],
      ["T", "Light or dark"],
    ],
  ],
  [
    "Flame graph",
    [
      ["← ↑ ↓ →", "Go from box to box"],
      ["Enter", "Zoom to the box, as a click does"],
      ["Esc", "Zoom out"],
      ["F H R", "Focus on the chosen function, hide it, or collapse its recursion"],
    ],
  ],
  [
    "Activity and memory",
    [
      ["↑ ↓", "Go from thread to thread"],
      ["M", "Select the time in view; a drag selects any range"],
      ["Esc", "Select no range"],
      ["← →", "Go from moment to moment of live memory"],
    ],
  ],
  [
    "Timeline",
    [
      ["← ↑ ↓ →", "Go from span to span"],
      [", .", "Go to the track above or below"],
      ["[ ]", "Follow a flow back or on"],
      ["F", "Fit the selection, or everything"],
      ["M", "Sum up the span's range, or all in view; so does a drag"],
      ["Enter", "In the search box, go to the next match"],
      ["Esc", "Select nothing"],
    ],
  ],
  [
    "Frames",
    [
      ["← →", "Go from frame to frame"],
      ["[ ]", "Go from hitch to hitch"],
    ],
  ],
];

export function showHelp() {
  const dialog = el("dialog", { "aria-label": "Keys", onclose: () => dialog.remove() });
  dialog.append(button("Close", () => dialog.close()));
  for (const [title, keys] of KEYS) {
    const list = facts(keys);
    for (const term of list.querySelectorAll("dt"))
      term.replaceChildren(...term.textContent.split(" ").map((key) => el("kbd", "", key)));
    dialog.append(el("h2", "", title), list);
  }
  dialog.append(
    el("p", "muted", "The address holds what is on show, so a link to this file shows the same."),
  );
  document.body.append(dialog);
  dialog.showModal();
}
