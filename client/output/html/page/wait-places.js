// Ranks the places where threads waited, as client/analysis/wait-places.c does. The cases in
// tests/unit/client/answers check that the two agree.
import { compareFunctions } from "./data.js";
import { listSingleWaits } from "./stalls.js";
import { chosenThreads } from "./totals.js";
import { waitFunctions } from "./wait-function.js";
import { clipWait, IDLE_WAIT, keptKinds, reasonOf, SUMMED_WAIT } from "./waits.js";

/** A function, with one reason, under one root. Its idle waits are a place apart.
 * @typedef {object} Place
 * @property {string} key
 * @property {number} root a function id
 * @property {number} id
 * @property {number} reason an index in REASONS
 * @property {boolean} isIdle
 * @property {number} total
 * @property {number} summed the part of `total` that is statistical
 * @property {number} count an estimate, unless `summed` is 0
 * @property {Set<number>} tids
 * @property {number} longest 0 if no wait was timed by itself
 * @property {import("./stalls.js").Stall} [stall] the longest wait
 */

/** Returns a function that gives the place of a stack, and adds new places to `places`.
 * @param {import("./data.js").Profile} profile @param {Int32Array} functionOf by stack
 * @param {Map<string, Place>} places */
function placeFinder({ tree, stackPath, stackWaits }, functionOf, places) {
  /** @param {number} stack */
  const find = (stack) => {
    const [[root], id, kind] = [tree.steps(stackPath[stack]), functionOf[stack], stackWaits[stack]];
    const [reason, isIdle] = [reasonOf(kind), Boolean(kind & IDLE_WAIT)];
    const key = `${isIdle ? "idle_" : ""}${root}_${id}_${reason}`;
    const figures = { total: 0, summed: 0, count: 0, tids: new Set(), longest: 0 };
    const place = places.get(key) ?? { key, root, id, reason, isIdle, ...figures };
    places.set(key, place);
    return place;
  };
  /** @type {Place[]} */
  const known = new Array(stackPath.length);
  return (/** @type {number} */ stack) => (known[stack] ??= find(stack));
}

/** Returns the places: the idle ones last, and otherwise the greatest first.
 * @param {import("./totals.js").Totals} totals @param {import("./state.js").Choices} choices */
export function rankPlaces(totals, choices) {
  const { profile } = totals;
  const { sampleWeight, sampleCount, sampleStack, sampleThread, stackWaits, functions } = profile;
  const [since, until] = choices.range ?? [0, profile.length];
  const [kept, chosen] = [keptKinds(choices), chosenThreads(profile, choices)];
  const functionOf = waitFunctions(totals);
  /** @type {Map<string, Place>} */
  const places = new Map();
  const placeOf = placeFinder(profile, functionOf, places);
  for (let i = 0; i < sampleStack.length; i++) {
    const stack = sampleStack[i];
    if (!functionOf[stack] || !kept[stackWaits[stack]] || !chosen[sampleThread[i]]) continue;
    const time = clipWait(profile, i, sampleWeight[i], since, until);
    if (time < 0) continue;
    const place = placeOf(stack);
    place.total += time;
    place.tids.add(profile.threads[sampleThread[i]].tid);
    if (!(stackWaits[stack] & SUMMED_WAIT)) continue;
    const count = clipWait(profile, i, sampleCount[i], since, until);
    place.summed += time;
    place.count += count;
  }
  for (const stall of listSingleWaits(totals, choices, functionOf)) {
    const place = placeOf(stall.stack);
    place.count++;
    if (stall.until - stall.since > place.longest)
      [place.longest, place.stall] = [stall.until - stall.since, stall];
  }
  // A part of a sum may have less than one wait.
  for (const place of places.values()) place.count ||= 1;
  return [...places.values()].sort(
    (a, b) =>
      Number(a.isIdle) - Number(b.isIdle) ||
      b.total - a.total ||
      compareFunctions(functions[a.id], functions[b.id]) ||
      a.reason - b.reason,
  );
}
