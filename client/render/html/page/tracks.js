// Samples against the clock: a track for whoever ran, cut into buckets and split by colour.
import { chosenThreads } from "./figures.js";
import { COLOURS } from "./patterns.js";

const MAX_TRACKS = 48;
/** What a bucket is split into, from the bottom up. A highlight's layer is its colour's number. */
export const LAYERS = ["user", ...COLOURS.slice(1), "kernel", "waiting"];

/** @typedef {{name: string, id: number | null, threads: number[]}} Track no id: it has many */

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
  /** @type {Map<string, Track & {time: number, named: number}>} */
  const found = new Map();
  threads.forEach(({ name, tid, process }, thread) => {
    const key = byThread ? `${process} ${tid}` : `${process}`;
    const track = found.get(key) ?? {
      name: "",
      id: byThread ? tid : processes[process].pid,
      threads: [],
      time: 0,
      named: -Infinity,
    };
    // A thread goes by its latest name, and samples are not in order of time.
    if (lastSeen[thread] >= track.named) {
      track.name = (byThread && name) || processes[process].name || "[unknown]";
      track.named = lastSeen[thread];
    }
    track.threads.push(thread);
    track.time += cpu[thread];
    found.set(key, track);
  });
  /** @type {Track[]} */
  const tracks = [...found.values()].sort((left, right) => right.time - left.time);
  if (tracks.length > MAX_TRACKS) {
    const rest = tracks.splice(MAX_TRACKS - 1);
    tracks.push({ name: `${rest.length} more`, id: null, threads: rest.flatMap((t) => t.threads) });
  }
  return tracks.length > 1 ? [{ name: "Total", id: null, threads: [] }, ...tracks] : tracks;
}

/** For each track, how many threads were in each layer of each bucket, on average.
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
  for (let i = 0; i < sampleTime.length; i++) {
    const layer = layerOf[sampleStack[i]];
    if (layer < 0) continue;
    const track = trackOf[sampleThread[i]];
    // A sample is spread over the time that it stands for, lest narrow buckets show false spikes.
    const start = (sampleTime[i] - since) * scale;
    const end = Math.min(start + sampleWeight[i] * scale, count);
    for (let bucket = Math.max(Math.floor(start), 0); bucket < end; bucket++) {
      const part = Math.min(end, bucket + 1) - Math.max(start, bucket);
      loads[track][bucket * LAYERS.length + layer] += part;
      if (track && chosen[sampleThread[i]]) loads[0][bucket * LAYERS.length + layer] += part;
    }
  }
  return loads;
}

/** The threads on a CPU, and those waiting. @param {Float32Array} loads @param {number} bucket */
export function bucketLoad(loads, bucket) {
  const layers = loads.subarray(bucket * LAYERS.length, (bucket + 1) * LAYERS.length);
  const waiting = layers[LAYERS.length - 1];
  return { cpu: Math.max(layers.reduce((sum, load) => sum + load, 0) - waiting, 0), waiting };
}
