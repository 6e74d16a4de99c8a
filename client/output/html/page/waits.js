// What the page knows of each wait: its reason, whether it is idle, and how it lies in time.
// wait-columns.c writes the data.

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./state.js").Choices} Choices
 */

/** In the order of enum wait_reason. */
export const REASONS = "other disk lock sleep poll pipe network child page cpu".split(" ");

/** Bits of `stackWaits`, which is 0 for a stack of CPU time. */
export const IDLE_WAIT = 2;
export const SUMMED_WAIT = 4;

/** Returns an index in REASONS. @param {number} kind an element of `stackWaits` */
export function reasonOf(kind) {
  return kind >> 4;
}

/** Returns the name of a colour variable in the style sheet. @param {number} reason */
export function reasonColour(reason) {
  return `wait-${REASONS[reason]}`;
}

/** True if the waits of this kind, or CPU time for 0, pass --reason and --no-idle.
 * @param {number} kind @param {Pick<Choices, "reason" | "no-idle">} choices */
export function keepsKind(kind, { reason, "no-idle": hidesIdle }) {
  if (hidesIdle && kind & IDLE_WAIT) return false;
  return !reason.length || (kind > 0 && reason.includes(REASONS[reasonOf(kind)]));
}

/** Returns keepsKind() for every kind. @param {Pick<Choices, "reason" | "no-idle">} choices */
export function keptKinds(choices) {
  return Uint8Array.from({ length: 256 }, (_, kind) => Number(keepsKind(kind, choices)));
}

/** Returns the time over which a wait's weight is spread evenly.
 * @param {Profile} profile @param {number} sample */
export function waitExtent({ sampleWeight, sampleSpan }, sample) {
  return Math.max(sampleWeight[sample], sampleSpan.length ? sampleSpan[sample] * 1e6 : 0);
}

/** As share_before() in common/stream/batch.c. The product is too large for a number.
 * @param {number} amount @param {number} part @param {number} whole */
function shareBefore(amount, part, whole) {
  return Number((BigInt(amount) * BigInt(part) + BigInt(whole) / 2n) / BigInt(whole));
}

/** Returns the part of a wait's weight or count that falls in a range, as wait_clip() does, or -1
 * if the wait lies outside the range.
 * @param {Profile} profile @param {number} sample @param {number} amount
 * @param {number} since @param {number} until */
export function clipWait(profile, sample, amount, since, until) {
  const [time, extent] = [profile.sampleTime[sample], waitExtent(profile, sample)];
  const [from, to] = [Math.max(since - time, 0), Math.min(until - time, extent)];
  if (to <= from) return -1;
  if (to - from === extent) return amount;
  return shareBefore(amount, to, extent) - shareBefore(amount, from, extent);
}
