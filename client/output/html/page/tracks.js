// Samples against the clock: a track for whoever ran, cut into buckets and split by colour.
import { chosenThreads } from "./figures.js";
import { COLOURS } from "./patterns.js";

const MAX_TRACKS = 48;
/** What a bucket is split into, from the bottom up. A highlight's layer is its colour's number. */
export const LAYERS = ["user", ...COLOURS.slice(1), "kernel", "waiting"];

/** A load is measured over at least this part of a bucket: in a sliver, one sample is a full CPU. */
const LOAD_MIN_PART = 0.25;

/** `ids` are its pids or tids: several for brief ones of one name, and none for a sum of tracks.
 * @typedef {{name: string, ids: Set<number>, threads: number[]}} Track */

/** Busiest first, under a track of all that is chosen.
 * @param {import("./data.js").Profile} profile @param {boolean} byThread @returns {Track[]} */
export function listTracks(profile, byThread) {
  const { threads, processes, sampleThread, sampleTime, sampleWeight, sampleStack } = profile;
  const cpu = new Float64Array(threads.length);
  const lastSeen = new Float64Array(threads.length).fill(-Infinity);
  sampleThread.forEach((thread, i) => {
    if (!profile.stackWaits[sampleStack[i]]) cpu[thread] += sampleWeight[i];
    lastSeen[thread] = Math.max(lastSeen[thread], sampleTime[i]);
  });
  /** @type {Map<number, Track & {time: number, named: number}>} */
  const found = new Map();
  threads.forEach(({ name, tid, process, tracks }, thread) => {
    const key = tracks[Number(byThread)];
    const track = found.get(key) ?? {
      name: "",
      ids: new Set(),
      threads: [],
      time: 0,
      named: -Infinity,
    };
    // A thread goes by its latest name, and samples are not in order of time.
    if (lastSeen[thread] >= track.named) {
      track.name = (byThread && name) || processes[process].name || "[unknown]";
      track.named = lastSeen[thread];
    }
    track.ids.add(byThread ? tid : processes[process].pid);
    track.threads.push(thread);
    track.time += cpu[thread];
    found.set(key, track);
  });
  /** @type {Track[]} */
  const tracks = [...found.values()].sort((left, right) => right.time - left.time);
  if (tracks.length > MAX_TRACKS) {
    const rest = tracks.splice(MAX_TRACKS - 1);
    const threads = rest.flatMap((each) => each.threads);
    const count = rest.reduce((sum, { ids }) => sum + ids.size, 0);
    tracks.push({ name: `${count} more`, ids: new Set(), threads });
  }
  return tracks.length > 1 ? [{ name: "Total", ids: new Set(), threads: [] }, ...tracks] : tracks;
}

/** For each bucket, the part of it that has data. A sample stands for the time after it, so the
 * last before a gap reaches into that.
 * @param {import("./data.js").Profile} profile @param {import("./state.js").Span} span
 * @param {number} count @param {number} reach */
function measureData({ events }, [since, until], count, reach) {
  const parts = new Float64Array(count).fill(1);
  const scale = count / (until - since);
  const gaps = events.filter(({ kind }) => kind === "gap").sort((a, b) => a.since - b.since);
  let counted = -Infinity;
  for (const gap of gaps) {
    const start = (Math.max(gap.since + (gap.since > counted ? reach : 0), counted) - since) * scale;
    const end = Math.min((gap.until - since) * scale, count);
    for (let bucket = Math.max(Math.floor(start), 0); bucket < end && start < end; bucket++)
      parts[bucket] -= Math.min(end, bucket + 1) - Math.max(start, bucket);
    counted = Math.max(counted, gap.until);
  }
  return parts;
}

/** For each track, how many threads were in each layer of each bucket, on average over the time
 * that has data.
 * @param {import("./figures.js").Figures} figures @param {import("./state.js").Choices} choices
 * @param {Track[]} tracks @param {import("./state.js").Span} span @param {number} count */
export function fillBuckets({ profile, verdicts }, choices, tracks, [since, until], count) {
  const { sampleTime, sampleWeight, sampleStack, sampleThread, stackPath, tree } = profile;
  const loads = tracks.map(() => new Float32Array(count * LAYERS.length));
  const trackOf = new Int32Array(profile.threads.length);
  tracks.forEach(({ threads }, index) => threads.forEach((thread) => (trackOf[thread] = index)));
  const chosen = chosenThreads(profile, choices);
  const layerOf = new Int8Array(stackPath.length);
  stackPath.forEach((path, stack) => {
    const { kind } = tree.functionAt(path);
    const colour = kind === "waiting" ? 0 : verdicts.colour[path];
    layerOf[stack] = verdicts.shown[path] ? colour || Math.max(LAYERS.indexOf(kind), 0) : -1;
  });

  const scale = count / (until - since);
  let [cpu, squaredWeights] = [1, 0];
  for (let i = 0; i < sampleTime.length; i++) {
    const layer = layerOf[sampleStack[i]];
    if (layer < 0) continue;
    const track = trackOf[sampleThread[i]];
    if (!profile.stackWaits[sampleStack[i]]) {
      cpu += sampleWeight[i];
      squaredWeights += sampleWeight[i] ** 2;
    }
    // A sample is spread over the time that it stands for, lest narrow buckets show false spikes.
    const start = (sampleTime[i] - since) * scale;
    const end = Math.min(start + sampleWeight[i] * scale, count);
    for (let bucket = Math.max(Math.floor(start), 0); bucket < end; bucket++) {
      const part = Math.min(end, bucket + 1) - Math.max(start, bucket);
      loads[track][bucket * LAYERS.length + layer] += part;
      if (track && chosen[sampleThread[i]]) loads[0][bucket * LAYERS.length + layer] += part;
    }
  }
  measureData(profile, [since, until], count, squaredWeights / cpu).forEach((part, bucket) => {
    if (part <= 0 || part === 1) return;
    for (const load of loads)
      for (let at = bucket * LAYERS.length; at < (bucket + 1) * LAYERS.length; at++)
        load[at] /= Math.max(part, LOAD_MIN_PART);
  });
  return loads;
}

/** The threads on a CPU, and those waiting. @param {Float32Array} loads @param {number} bucket */
export function bucketLoad(loads, bucket) {
  const layers = loads.subarray(bucket * LAYERS.length, (bucket + 1) * LAYERS.length);
  const waiting = layers[LAYERS.length - 1];
  return { cpu: Math.max(layers.reduce((sum, load) => sum + load, 0) - waiting, 0), waiting };
}
