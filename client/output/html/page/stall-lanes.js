// Lays out the longest stalls in lanes of the timeline, and draws them.
import { shownAs } from "./data.js";
import { fitText } from "./dom.js";
import { describeOwner } from "./events.js";
import { duration } from "./format.js";
import { LANE_HEIGHT } from "./lanes.js";
import { reasonColour, REASONS } from "./waits.js";

const MAX_STALL_LANES = 2;
const MAX_DRAWN_STALLS = 40;
/** A stall is drawn only if it lasts STALL_NS, or this share of the timeline's width. */
const MIN_SHARE_OF_SPAN = 0.02;
const STALL_NS = 250e6;
const MIN_STALL_WIDTH = 4;

/** @typedef {import("./stalls.js").Stall} Stall */

/** @param {Stall} stall @param {Stall} other */
function overlaps(stall, { since, until }) {
  return stall.since < until && since < stall.until;
}

/** Returns lanes of the longest stalls within `span`, each with its longest first. Stalls share a
 * lane if they do not overlap, and the last lane takes all that are left. Of the threads that wait
 * together at one place, only the one that waits longest is drawn.
 * @param {import("./data.js").Profile} profile @param {Stall[]} stalls the longest first
 * @param {import("./state.js").Span} span */
export function layOutStalls({ threads }, stalls, [from, to]) {
  /** @type {Stall[]} */
  const drawn = [];
  /** @type {Stall[][]} */
  const lanes = [];
  const least = Math.min(MIN_SHARE_OF_SPAN * (to - from), STALL_NS);
  for (const stall of stalls) {
    if (stall.until - stall.since < least || drawn.length === MAX_DRAWN_STALLS) break;
    if (stall.since >= to || stall.until <= from) continue;
    const isAlike = (/** @type {Stall} */ other) =>
      other.id === stall.id &&
      other.reason === stall.reason &&
      threads[other.thread].process === threads[stall.thread].process &&
      overlaps(stall, other);
    if (drawn.some(isAlike)) continue;
    drawn.push(stall);
    const free = lanes.findIndex((lane) => !lane.some((other) => overlaps(stall, other)));
    (lanes[free < 0 ? Math.min(lanes.length, MAX_STALL_LANES - 1) : free] ??= []).push(stall);
  }
  return lanes;
}

/** Returns what happened, who waited, and when.
 * @param {import("./data.js").Profile} profile @param {{time: (at: number) => string}} clock
 * @param {Stall} stall */
export function describeStall(profile, clock, { since, until, thread, id, reason, isCut }) {
  const length = `${isCut ? "At least " : ""}${duration(until - since)}`;
  return [
    `${length} in ${shownAs(profile.functions[id]).name} (${REASONS[reason]})`,
    describeOwner(profile, { process: profile.threads[thread].process, thread }),
    `from ${clock.time(since)}`,
  ];
}

/** Shorter stalls cover longer ones. A label may run on past its bar, up to the next one.
 * @param {import("./lanes.js").Pen} pen @param {import("./data.js").Profile} profile
 * @param {Stall[]} lane @param {number} top */
export function drawStalls({ context, palette, width, xOf }, { functions }, lane, top) {
  const bars = lane.map(({ since, until }) => {
    const left = Math.min(Math.max(xOf(since), 0), width - MIN_STALL_WIDTH);
    return { left, right: Math.max(Math.min(xOf(until), width), left + MIN_STALL_WIDTH) };
  });
  lane.forEach(({ id, reason, since, until }, index) => {
    const { left, right } = bars[index];
    const colour = palette(reasonColour(reason));
    context.fillStyle = `color-mix(in srgb, ${colour} 35%, ${palette("page")})`;
    context.fillRect(left, top + 3, right - left, LANE_HEIGHT - 7);
    context.fillStyle = colour;
    context.fillRect(left, top + 3, MIN_STALL_WIDTH, LANE_HEIGHT - 7);
    context.fillRect(left, top + LANE_HEIGHT - 6, right - left, 2);
    const start = left + MIN_STALL_WIDTH + 3;
    const next = bars.filter((bar, at) => bar.left > left || (at > index && bar.right > left));
    const end = Math.min(width, ...next.map((bar) => bar.left));
    const label = `${shownAs(functions[id]).name} ${duration(until - since)}`;
    context.fillStyle = palette("text");
    if (end - start > 24)
      context.fillText(fitText(context, label, end - start - 2), start, top + LANE_HEIGHT / 2 - 1);
  });
}
