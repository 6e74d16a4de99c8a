// The reader's choices, on top of the report's own filters, as client/filter/view-file.c reads.
import { spellPattern } from "./patterns.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./state.js").Choices} Choices
 */

/** @param {string} key @param {string} value */
function viewLine(key, value) {
  if (/^[\w@*[][\w@*?[\].:;=+-]*$/.test(value)) return `${key} = ${value}\n`;
  const bytes = [...new TextEncoder().encode(value)].map((byte) =>
    byte < 32 || byte > 126
      ? `\\${byte.toString(8).padStart(3, "0")}`
      : String.fromCharCode(byte).replace(/["\\]/, "\\$&"),
  );
  return `${key} = "${bytes.join("")}"\n`;
}

/** @param {Profile} profile @param {number} time */
function unixTime(profile, time) {
  const ns = String(BigInt(profile.start) + BigInt(time)).padStart(10, "0");
  return `@${ns.slice(0, -9)}.${ns.slice(-9)}`;
}

/** @param {Profile} profile @param {Choices} choices */
export function formatView(profile, { patterns, range, tasks }) {
  const span = range ?? (profile.isNarrowed ? [0, profile.length] : []);
  // A repeated key means either value, so the page's narrower choice replaces the report's.
  const replaced = [
    tasks.ids.length ? tasks.key : "",
    patterns.some(({ effect }) => effect === "focus") ? "focus" : "",
  ];
  return [
    "# Filters for `profctl COMMAND --view FILE`.\n[view]\nversion = 1\n",
    ...span.map((time, end) => viewLine(end ? "until" : "since", unixTime(profile, time))),
    ...profile.filters
      .filter(({ name }) => !replaced.includes(name))
      .map(({ name, value }) => viewLine(name, value)),
    ...tasks.ids.map((id) => viewLine(tasks.key, String(id))),
    ...patterns.map((pattern) => viewLine(pattern.effect, spellPattern(pattern))),
  ].join("");
}

/** Where profctl sees stacks that the report never held, or "".
 * @param {Profile} profile @param {Choices} choices */
export function viewCaveat(profile, { patterns }) {
  const keys = profile.filters.map(({ name }) => name);
  if (keys.includes("focus") && patterns.some(({ effect }) => effect === "focus"))
    return "Its focus replaces the --focus that this report was made with, so it may show more.";
  if (keys.includes("collapse") && patterns.some(({ effect }) => effect !== "highlight"))
    return "There its patterns also meet the calls that --collapse took out of this report.";
  return "";
}
