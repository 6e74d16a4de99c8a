// Lists single waits as client/analysis/stalls.c does: a long wait arrives in parts, which are
// joined here, and summed waits are left out.
import { chosenThreads } from "./totals.js";
import { waitFunctions } from "./wait-function.js";
import { IDLE_WAIT, keptKinds, reasonOf, SUMMED_WAIT } from "./waits.js";

/** As in wait_reaches() in client/model/idle-waits.h. */
const SWEEP_LAG_NS = 5e6;
const GAPS_MAX = 256;

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./state.js").Choices} Choices
 * @typedef {import("./totals.js").Totals} Totals
 * @typedef {object} Stall
 * @property {number} since
 * @property {number} until
 * @property {number} thread an index in the profile
 * @property {number} tid
 * @property {number} stack
 * @property {number} id the function that waited
 * @property {number} reason an index in REASONS
 * @property {boolean} isIdle
 * @property {boolean} isCut true if the wait went on beyond the range, or into a gap
 */

/** @type {WeakMap<Float64Array, Int32Array>} */
const orderOfSamples = new WeakMap();

/** Returns the samples that are parts of single waits, by TID and then by time. Every grouping of a
 * profile shares the result. @param {Profile} profile */
function orderParts({ sampleTime, sampleStack, sampleThread, stackWaits, threads }) {
  const isPart = (/** @type {number} */ kind) => kind && !(kind & SUMMED_WAIT);
  const tidOf = (/** @type {number} */ sample) => threads[sampleThread[sample]].tid;
  const order =
    orderOfSamples.get(sampleTime) ??
    Int32Array.from(sampleTime.keys())
      .filter((sample) => isPart(stackWaits[sampleStack[sample]]))
      .sort((a, b) => tidOf(a) - tidOf(b) || sampleTime[a] - sampleTime[b]);
  orderOfSamples.set(sampleTime, order);
  return order;
}

/** Returns every single wait that passes the choices, cut to their range.
 * @param {Totals} totals @param {Choices} choices */
export function listSingleWaits(totals, choices, functionOf = waitFunctions(totals)) {
  const { profile } = totals;
  const { sampleTime, sampleWeight, sampleStack, sampleThread, stackWaits, threads } = profile;
  const [from, to] = choices.range ?? [0, profile.length];
  const [kept, chosen] = [keptKinds(choices), chosenThreads(profile, choices)];
  /** @type {Stall[]} */
  const waits = [];
  for (const sample of orderParts(profile)) {
    const [stack, thread] = [sampleStack[sample], sampleThread[sample]];
    const [kind, id, { tid }] = [stackWaits[stack], functionOf[stack], threads[thread]];
    const since = Math.max(sampleTime[sample], from);
    const until = Math.min(sampleTime[sample] + sampleWeight[sample], to);
    if (until <= since || !id || !kept[kind] || !chosen[thread]) continue;
    const [last, reason, isIdle] = [waits.at(-1), reasonOf(kind), Boolean(kind & IDLE_WAIT)];
    if (last?.until === since && last.tid === tid && last.id === id && last.reason === reason)
      last.until = until;
    else waits.push({ since, until, thread, tid, stack, id, reason, isIdle, isCut: false });
  }
  const gaps = profile.events.filter(
    ({ kind, since, until }) => kind === "gap" && since < to && until > from,
  );
  const ends = [
    { since: -Infinity, until: from },
    { since: to, until: Infinity },
  ];
  for (const { since, until } of [...ends, ...gaps.slice(0, GAPS_MAX)])
    for (const wait of waits)
      wait.isCut ||=
        (wait.since > since && wait.since <= until + SWEEP_LAG_NS) ||
        (wait.until < until && wait.until + SWEEP_LAG_NS >= since);
  return waits;
}

/** Returns the single waits that are not idle, the longest first.
 * @param {Totals} totals @param {Choices} choices */
export function findStalls(totals, choices) {
  return listSingleWaits(totals, choices)
    .filter(({ isIdle }) => !isIdle)
    .sort((a, b) => b.until - b.since - (a.until - a.since) || a.since - b.since);
}

/** @param {Stall[]} stalls @param {number} tid @param {number} time */
export function stallOfThread(stalls, tid, time) {
  // The stalls of a pool's thread can overlap.
  const own = stalls.filter((each) => each.tid === tid && each.since <= time && time < each.until);
  return own.find(({ since }) => since === time) ?? own.at(0);
}
