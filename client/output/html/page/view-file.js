// Writes the report's own filters and the user's choices as a view file, which
// client/filter/view-file.c reads.
import { spellPattern } from "./patterns.js";
import { isPool } from "./thinning.js";
import { chosenThreads } from "./totals.js";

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

/** Returns the chosen groups as the PIDs or TIDs of their members. A filter by name would also
 * match other groups, such as "python3 billing.py" for "python3".
 * @param {Profile} profile @param {import("./state.js").Tasks} tasks */
function taskIds(profile, tasks) {
  if (!tasks.ids.length || tasks.key === "pid" || tasks.key === "tid") return tasks;
  const chosen = chosenThreads(profile, { tasks });
  const key = tasks.key === "thread" ? "tid" : "pid";
  const ids = profile.threads
    .filter((_, thread) => chosen[thread])
    .map(({ tid, process }) => (key === "tid" ? tid : profile.processes[process].pid));
  return { key, ids: [...new Set(ids)] };
}

/** @param {Profile} profile @param {Choices} choices */
export function formatView(profile, choices) {
  const { patterns, range, reason, "no-idle": hidesIdle } = choices;
  const { key, ids } = taskIds(profile, choices.tasks);
  // No filter names a pool.
  const tasks = { key, ids: ids.some(isPool) ? [] : ids };
  const span = range ?? (profile.isNarrowed ? [0, profile.length] : []);
  // If a view file repeats a key, a sample may match either value. So the user's narrower choice
  // must replace the report's own filter, and not be added to it.
  const replaced = [
    "by",
    tasks.ids.length ? tasks.key : "",
    patterns.some(({ effect }) => effect === "focus") ? "focus" : "",
    reason.length ? "reason" : "",
    hidesIdle ? "no-idle" : "",
  ];
  return [
    "# Filters for `profctl COMMAND --view FILE`.\n[view]\nversion = 1\n",
    ...span.map((time, end) => viewLine(end ? "until" : "since", unixTime(profile, time))),
    ...profile.filters
      .filter(({ name }) => !replaced.includes(name))
      .map(({ name, value }) => viewLine(name, value)),
    profile.by === "process" ? "" : viewLine("by", profile.by),
    ...reason.map((name) => viewLine("reason", name)),
    hidesIdle ? viewLine("no-idle", "true") : "",
    ...tasks.ids.map((id) => viewLine(tasks.key, String(id))),
    ...patterns.map((pattern) => viewLine(pattern.effect, spellPattern(pattern))),
  ].join("");
}

/** Returns a warning if profctl would match the saved view against stacks that this report does not
 * hold. Otherwise returns "".
 * @param {Profile} profile @param {Choices} choices */
export function viewCaveat(profile, { patterns, tasks }) {
  const keys = profile.filters.map(({ name }) => name);
  const byId = taskIds(profile, tasks);
  if (byId.ids.some(isPool))
    return "A pool has no PID, so the file chooses no processes: add --process or --unit.";
  const saved = chosenThreads(profile, { tasks: byId });
  if (chosenThreads(profile, { tasks }).some((isChosen, thread) => isChosen !== saved[thread]))
    return `The file chooses by PID or TID, so it includes time under another ${tasks.key}.`;
  const madeBy = profile.filters.find(({ name }) => name === "by")?.value ?? "process";
  if (madeBy !== profile.by && profile.filters.some(({ value }) => value.includes(";")))
    return "If a pattern of this report starts at a root, it does not match in this grouping.";
  if (keys.includes("focus") && patterns.some(({ effect }) => effect === "focus"))
    return "The saved focus replaces this report's --focus, so profctl may show more stacks.";
  const shaping = keys.find((key) => key === "collapse" || key === "skip");
  if (shaping && patterns.some(({ effect }) => effect !== "highlight"))
    return `In profctl the saved patterns also match calls that --${shaping} removed from this page.`;
  return "";
}
