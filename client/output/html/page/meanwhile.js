// Sums up what the other threads did during a stall. The user's filters do not apply here, since
// the thread that caused a stall is seldom among those that the user has chosen.
import { compareFunctions } from "./data.js";
import { isPool } from "./thinning.js";
import { blamedPath } from "./wait-function.js";
import { clipWait, IDLE_WAIT, reasonOf, SUMMED_WAIT } from "./waits.js";

/** The time that the threads of one process spent in one function and state.
 * @typedef {object} Activity
 * @property {number} process an index in the profile
 * @property {number} id the program's own function
 * @property {number} reason an index in REASONS, or RUNNING
 * @property {boolean} isIdle
 * @property {boolean} isSummed true if a part of the time is from summed waits or thinned samples
 * @property {number} time
 * @property {Set<number>} threads indexes in the profile
 * @property {string} key
 */

export const RUNNING = -1;

/** Returns the activities, the longest first.
 * @param {import("./data.js").Profile} profile @param {import("./stalls.js").Stall} stall */
export function sumMeanwhile(profile, { tid, stack, since, until }) {
  const { sampleTime, sampleWeight, sampleStack, sampleThread, stackWaits, threads } = profile;
  /** @type {Map<string, Activity>} */
  const found = new Map();
  const blamed = new Int32Array(profile.tree.count);
  for (let i = 0; i < sampleTime.length; i++) {
    const [thread, kind] = [sampleThread[i], stackWaits[sampleStack[i]]];
    if (sampleTime[i] >= until || (!kind && sampleTime[i] < since)) continue;
    const time = kind ? clipWait(profile, i, sampleWeight[i], since, until) : sampleWeight[i];
    // A pool's thread stands for many, so the rest of what it did counts among the others.
    const isStalled = threads[thread].tid === tid && (!isPool(tid) || sampleStack[i] === stack);
    if (time <= 0 || isStalled) continue;
    const { process } = threads[thread];
    const path = profile.stackPath[sampleStack[i]];
    const id = (blamed[path] ||= profile.tree.functionId[blamedPath(profile, path)]);
    const [reason, isIdle] = [kind ? reasonOf(kind) : RUNNING, Boolean(kind & IDLE_WAIT)];
    const key = [process, id, reason, Number(isIdle)].join("_");
    let activity = found.get(key);
    if (!activity) {
      activity = { process, id, reason, isIdle, isSummed: false, time: 0, threads: new Set(), key };
      found.set(key, activity);
    }
    activity.isSummed ||= Boolean(kind ? kind & SUMMED_WAIT : profile.sampleCount[i] > 1);
    activity.time += time;
    activity.threads.add(thread);
  }
  const { functions } = profile;
  return [...found.values()].sort(
    (a, b) => b.time - a.time || compareFunctions(functions[a.id], functions[b.id]),
  );
}
