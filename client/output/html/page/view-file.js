// Writes the report's own filters and the user's choices as a view file, which
// client/filter/view-file.c reads.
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
  // If a view file repeats a key, a sample may match either value. So the user's narrower choice
  // must replace the report's own filter, and not be added to it.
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

/** Returns a warning if profctl would match the saved view against stacks that this report does not
 * hold. Otherwise returns "".
 * @param {Profile} profile @param {Choices} choices */
export function viewCaveat(profile, { patterns }) {
  const keys = profile.filters.map(({ name }) => name);
  if (keys.includes("focus") && patterns.some(({ effect }) => effect === "focus"))
    return "The saved focus replaces this report's --focus, so profctl may show more stacks.";
  const shaping = keys.find((key) => key === "collapse" || key === "skip");
  if (shaping && patterns.some(({ effect }) => effect !== "highlight"))
    return `In profctl the saved patterns also match calls that --${shaping} removed from this page.`;
  return "";
}
