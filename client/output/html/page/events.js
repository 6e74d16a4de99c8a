// Finds the events and processes of the user's range and threads, and sums up the regions as
// client/analysis/regions.c does.
import { isPool, shownId } from "./thinning.js";
import { chosenThreads } from "./totals.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").TimelineEvent} TimelineEvent
 * @typedef {import("./state.js").Choices} Choices
 * @typedef {{name: string, count: number, total: number, median: number, p99: number, max: number,
 *   regions: TimelineEvent[]}} RegionGroup `regions` has the actual ones, the longest first.
 */

/** @type {Record<string, string>} */
export const EVENT_COLOURS = {
  gap: "process",
  loss: "incomplete",
  mark: "accent",
  region: "region",
  load: "magenta",
};

/** Returns the events that touch the range, in time order. Regions and library loads must be of the
 * chosen threads. Marks and missing data concern every thread.
 * @param {Profile} profile @param {Choices} choices */
export function chosenEvents(profile, choices, events = profile.events) {
  const [from, to] = choices.range ?? [-Infinity, Infinity];
  const chosen = chosenThreads(profile, choices);
  const processes = new Set(
    profile.threads.flatMap(({ process }, thread) => (chosen[thread] ? [process] : [])),
  );
  return events.filter(
    ({ kind, since, until, thread = -1, process = -1 }) =>
      since < to &&
      (since >= from || until > from) &&
      (!choices.tasks.ids.length ||
        (kind === "region" ? chosen[thread] : kind !== "load" || processes.has(process))),
  );
}

/** Returns the regions by name, the greatest total first. A region counts with its whole length,
 * and each quantile is the length of an actual region, or the mean of some merged ones.
 * @param {Profile} profile @param {Choices} choices @returns {RegionGroup[]} */
export function groupRegions(profile, choices) {
  /** @type {Map<string, TimelineEvent[]>} */
  const named = new Map();
  for (const event of chosenEvents(profile, choices, profile.events.concat(profile.mergedRegions))) {
    if (event.kind !== "region") continue;
    if (!named.has(event.name)) named.set(event.name, []);
    named.get(event.name)?.push(event);
  }
  const length = (/** @type {TimelineEvent} */ { since, until }) => until - since;
  const groups = [...named].map(([name, all]) => {
    all.sort((left, right) => length(right) - length(left));
    const count = all.reduce((sum, each) => sum + (each.count ?? 1), 0);
    const [median, p99, max] = [50, 99, 100].map((percent) => {
      let longer = count - Math.ceil((count * percent) / 100);
      return length(all.find((each) => (longer -= each.count ?? 1) < 0) ?? all[0]);
    });
    const total = all.reduce((sum, each) => sum + length(each) * (each.count ?? 1), 0);
    return { name, count, total, median, p99, max, regions: all.filter((each) => !each.count) };
  });
  return groups.sort((a, b) => b.total - a.total || (a.name < b.name ? -1 : 1));
}

/** Returns the processes that were alive in the range, with their ancestors.
 * @param {import("./totals.js").Totals} totals @param {Choices} choices */
export function processesInRange(totals, { range }) {
  const [from, to] = range ?? [-Infinity, Infinity];
  const kept = [];
  // The list is depth first, so a process's parent is the nearest earlier one of less depth.
  let childDepth = 0;
  for (const row of totals.sumProcesses().reverse()) {
    const { start = -Infinity, end = Infinity, depth, cpu, waiting } = row;
    if (depth >= childDepth && !(cpu + waiting) && (start >= to || end < from)) continue;
    kept.push(row);
    childDepth = depth;
  }
  return kept.reverse();
}

/** Returns the process, container and thread of an event, for people to read.
 * @param {Profile} profile @param {{process?: number, thread?: number}} event */
export function describeOwner({ processes, threads }, { process = -1, thread = -1 }) {
  if (process < 0) return "";
  const { label, pid, container } = processes[process];
  const { name, tid = pid } = threads[thread] ?? {};
  const inside = container ? ` in ${container}` : "";
  const which = tid === pid || isPool(tid) ? "" : `, thread ${name} ${tid}`;
  return `${label} ${shownId(pid)}${inside}${which}`;
}
