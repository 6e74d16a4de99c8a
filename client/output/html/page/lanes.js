// Draws the rows of the timeline: lanes of events, and tracks of load.
import { fitText } from "./dom.js";
import { EVENT_COLOURS } from "./events.js";
import { shownId } from "./thinning.js";
import { bucketLoad, FIRST_WAIT_LAYER, IDLE_LAYER, LAYERS } from "./tracks.js";

export const LANE_HEIGHT = 22;
export const TRACK_HEIGHT = 30;
const MAX_REGION_LANES = 3;

/**
 * @typedef {import("./data.js").TimelineEvent} TimelineEvent
 * @typedef {{context: CanvasRenderingContext2D, palette: import("./dom.js").Palette, width: number,
 *   xOf: (time: number) => number}} Pen
 */

/** Returns the lanes that have events. The regions of different threads overlap, so a few threads
 * get a lane each. Many threads share one, to leave room for the tracks.
 * @param {import("./data.js").Profile} profile */
export function listLanes({ events, threads }) {
  const ofKinds = (/** @type {string[]} */ ...kinds) =>
    events.filter(({ kind }) => kinds.includes(kind));
  const regions = ofKinds("region");
  const owner = (/** @type {TimelineEvent} */ { thread = -1 }) => threads[thread];
  const tids = [...new Set(regions.map((each) => owner(each)?.tid))];
  const regionLanes =
    tids.length < 2 || tids.length > MAX_REGION_LANES
      ? [{ name: "Regions", events: regions }]
      : tids.map((tid) => {
          const own = regions.filter((each) => owner(each)?.tid === tid);
          const name = `Regions: ${owner(own[own.length - 1])?.name} ${shownId(tid)}`;
          return { name, events: own };
        });
  return [
    { name: "Missing data", events: ofKinds("gap", "loss") },
    { name: "Marks", events: ofKinds("mark") },
    ...regionLanes,
    { name: "Library loads", events: ofKinds("load") },
  ].filter((lane) => lane.events.length);
}

/** @param {Pen} pen @param {TimelineEvent[]} events @param {number} top */
export function drawLane({ context, palette, width, xOf }, events, top) {
  let drawnTo = -Infinity;
  events.forEach(({ name, kind, since, until }, index) => {
    const [left, right] = [Math.max(xOf(since), 0), Math.min(xOf(until), width)];
    if (right < left || right < drawnTo + 0.5) return;
    drawnTo = right;
    context.fillStyle = palette(EVENT_COLOURS[kind]);
    context.fillRect(left, top + 3, Math.max(right - left - 1, 2), LANE_HEIGHT - 7);
    const next = events[index + 1] ? xOf(events[index + 1].since) : Infinity;
    const room = (until > since ? right : Math.min(next, width)) - left - 9;
    const label = kind === "load" ? name.slice(name.lastIndexOf("/") + 1) : name;
    context.fillStyle = palette("text");
    if (room > 16) context.fillText(fitText(context, label, room), left + 5, top + LANE_HEIGHT / 2);
  });
}

/** The track's full height is one CPU, or the peak load if that is higher. Waiting is drawn on top,
 * with a scale of its own, so that neither can make the other too small to see. Both shrink if
 * they do not fit together. Idle waiting gets the space that is left.
 * @param {Pen} pen @param {Float32Array} loads @param {number} bottom */
export function drawTrack({ context, palette, width }, loads, bottom) {
  const count = loads.length / LAYERS.length;
  const step = width / count;
  const room = TRACK_HEIGHT - 4;
  const buckets = Array.from({ length: count }, (_, bucket) => bucketLoad(loads, bucket));
  const peakOf = (/** @type {(load: (typeof buckets)[0]) => number} */ measure) =>
    buckets.reduce((most, load) => Math.max(most, measure(load)), 1);
  const [cpuPeak, waitPeak] = [peakOf(({ cpu }) => cpu), peakOf(({ waiting }) => waiting)];
  const excess = peakOf(({ cpu, waiting }) => cpu / cpuPeak + waiting / waitPeak);
  const filled = new Float32Array(count);
  LAYERS.forEach((layer, index) => {
    context.fillStyle = palette(layer);
    const peak =
      index === IDLE_LAYER ? 1 : excess * (index < FIRST_WAIT_LAYER ? cpuPeak : waitPeak);
    for (let bucket = 0; bucket < count; bucket++) {
      const load = loads[bucket * LAYERS.length + index];
      if (!load) continue;
      const size = Math.min((load / peak) * room, room - filled[bucket]);
      const left = Math.round(bucket * step);
      filled[bucket] += size;
      context.fillRect(left, bottom - filled[bucket], Math.round((bucket + 1) * step) - left, size);
    }
  });
}
