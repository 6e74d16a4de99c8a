// Cells and columns that several screens use: times, percentages and function labels.
import { shownAs } from "./data.js";
import { element, swatch } from "./dom.js";
import { COLOURS } from "./patterns.js";
import { milliseconds, percent } from "./format.js";
import { reasonColour, REASONS } from "./waits.js";

/** @typedef {import("./totals.js").Times} Times */

/** @param {number} part @param {number} whole */
export function meter(part, whole) {
  const node = element("span", "meter", part ? percent(part, whole) : "");
  node.style.setProperty("--part", `${whole ? (100 * part) / whole : 0}%`);
  return node;
}

/** Widens the tables' columns if the largest time is too long for them. @param {number} ns */
export function fitTimeCells(ns) {
  const { length } = milliseconds(ns);
  if (length > 9) document.body.style.setProperty("--number-width", `calc(${length}ch + 16px)`);
}

/** @param {number} ns */
export function timeCell(ns) {
  return ns ? milliseconds(ns) : "";
}

/** Returns a milliseconds column and a percentage column for each of `keys`. A column of waiting
 * time follows if the profile has waits.
 * @param {import("./report.js").Report} report @param {("self" | "total")[]} keys
 * @param {{sortable?: boolean, whole?: () => number}} options
 * @returns {import("./table.js").Column<Times>[]} */
export function timeColumns(
  report,
  keys,
  { sortable, whole = () => report.totals.total[0] } = {},
) {
  const titles = { self: "Self", total: "Total", waiting: "Waiting" };
  /** @param {keyof Times} key @returns {import("./table.js").Column<Times>} */
  const time = (key) => ({
    title: `${titles[key]} ms`,
    cell: (row) => timeCell(row[key]),
    rank: sortable ? (row) => row[key] : undefined,
  });
  return [
    ...keys.flatMap((key) => [
      time(key),
      {
        title: "%",
        classes: "narrow",
        cell: (/** @type {Times} */ row) => meter(row[key], whole()),
      },
    ]),
    ...(report.profile.hasWaits ? [time("waiting")] : []),
  ];
}

/** @param {import("./data.js").FunctionInfo} info
 * @param {number} colour @param {boolean} isFound */
export function functionLabel(info, colour = 0, isFound = false) {
  const { name, module } = shownAs(info);
  return element(
    "span",
    "label",
    swatch(COLOURS[colour] || (info.isScript ? "script" : info.kind)),
    element("span", isFound ? "name found" : "name", name),
    element("span", "muted", module),
  );
}

/** Returns a function's label with `owner`, such as its process, in place of its module.
 * @param {import("./data.js").FunctionInfo} info @param {string} owner @param {boolean} isFound */
export function placeLabel(info, owner, isFound = false) {
  const label = functionLabel(info, 0, isFound);
  label.lastElementChild?.replaceWith(element("span", "name muted", owner));
  return label;
}

/** @param {number} reason an index in REASONS */
export function reasonLabel(reason, text = REASONS[reason]) {
  return element("span", "", swatch(reasonColour(reason)), text);
}

/** Returns the label of a row that opens. @param {boolean} isOpen @param {string} text */
export function foldLabel(isOpen, text) {
  const arrow = element("span", "twisty", isOpen ? "▾" : "▸");
  return element("span", "label muted", arrow, element("span", "name", text));
}

/** @param {(Node | string)[]} children */
export function toolbar(...children) {
  return element("div", "bar", ...children);
}
