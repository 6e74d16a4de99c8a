// Computes the timeline's tracks: one for each process or thread, divided into buckets of time and
// split into coloured layers.
import { isPool, stepFinder } from "./thinning.js";
import { chosenThreads } from "./totals.js";
import { COLOURS } from "./patterns.js";
import { IDLE_WAIT, keptKinds, reasonColour, reasonOf, REASONS, waitExtent } from "./waits.js";

const MAX_TRACKS = 48;
const CPU_LAYERS = ["user", ...COLOURS.slice(1), "kernel"];
/** A bucket is drawn as a stacked bar with these layers, from the bottom up. A highlight colour has
 * the same index here as in COLOURS. */
export const LAYERS = [...CPU_LAYERS, ...REASONS.map((_, reason) => reasonColour(reason)), "idle"];
export const FIRST_WAIT_LAYER = CPU_LAYERS.length;
export const IDLE_LAYER = LAYERS.length - 1;

/** A bucket's load is divided by the fraction of the bucket that has data, but never by less than
 * this. In a bucket that is nearly all gap, one sample would otherwise look like a busy CPU. */
const LOAD_MIN_PART = 0.25;

/** A click on a track chooses its `tasks`. A track has several ids if short-lived processes with
 * one name share it, and none if it is a sum of other tracks. `containers` has "" for the host.
 * @typedef {{name: string, containers: Set<string>, tasks: import("./state.js").Tasks,
 *   threads: number[]}} Track */

/** @param {string} name @param {number[]} threads @returns {Track} */
function sumTrack(name, threads) {
  return { name, containers: new Set(), tasks: { key: "pid", ids: [] }, threads };
}

/** Returns the tracks, busiest first: one for each process, or for each group if the profile is
 * grouped by something else. If there are several, a "Total" track of the chosen threads comes
 * before them. Waiting counts as being busy, unless it is idle.
 * @param {import("./data.js").Profile} profile @param {boolean} byThread @returns {Track[]} */
export function listTracks(profile, byThread) {
  const { threads, processes, sampleThread, sampleTime, sampleWeight, sampleStack } = profile;
  const cpu = new Float64Array(threads.length);
  const waiting = new Float64Array(threads.length);
  const lastSeen = new Float64Array(threads.length).fill(-Infinity);
  sampleThread.forEach((thread, i) => {
    const kind = profile.stackWaits[sampleStack[i]];
    if (!(kind & IDLE_WAIT)) (kind ? waiting : cpu)[thread] += sampleWeight[i];
    lastSeen[thread] = Math.max(lastSeen[thread], sampleTime[i]);
  });
  const key = byThread ? "tid" : profile.by === "process" ? "pid" : profile.by;
  const { names, ofThread } = profile.groupings[key];
  const isGroup = key !== "pid" && key !== "tid";
  /** @type {Map<number, number[]>} */
  const members = new Map();
  threads.forEach(({ tracks }, thread) => {
    if (!tracks[0]) return;
    const number = isGroup ? ofThread[thread] : tracks[Number(key === "tid")];
    if (!members.has(number)) members.set(number, []);
    members.get(number)?.push(thread);
  });
  const found = [...members].map(([number, own]) => {
    const owners = own.map((thread) => processes[threads[thread].process]);
    // A track takes its name from its latest sample. Samples are not sorted by time.
    const latest = threads[own.reduce((a, b) => (lastSeen[b] >= lastSeen[a] ? b : a))];
    const { name, label } = processes[latest.process];
    const shared = owners.every((each) => each.label === label) ? label : name;
    const hasOwnName = key === "tid" && !isPool(latest.tid) && latest.name && latest.name !== name;
    const ids = own.map((thread, i) => (key === "tid" ? threads[thread].tid : owners[i].pid));
    return {
      name: isGroup ? names[number] : hasOwnName ? latest.name : shared,
      containers: new Set(key === "container" ? [] : owners.map((each) => each.container ?? "")),
      tasks: { key, ids: isGroup ? [names[number]] : [...new Set(ids)] },
      threads: own,
      time: own.reduce((sum, thread) => sum + cpu[thread], 0),
      waiting: own.reduce((sum, thread) => sum + waiting[thread], 0),
    };
  });
  /** @type {Track[]} */
  const tracks = found.sort(
    (left, right) =>
      right.time + right.waiting - (left.time + left.waiting) ||
      Number(left.name > right.name) - Number(left.name < right.name),
  );
  if (tracks.length > MAX_TRACKS) {
    const rest = tracks.splice(MAX_TRACKS - 1);
    const threads = rest.flatMap((each) => each.threads);
    const count = rest.reduce((sum, { tasks }) => sum + tasks.ids.length, 0);
    tracks.push(sumTrack(`${count} more`, threads));
  }
  return tracks.length > 1 ? [sumTrack("Total", []), ...tracks] : tracks;
}

/** Returns the fraction of each bucket that has data, which is the part outside gaps. A sample next
 * to a gap extends up to `reach` ns into the gap, so that time counts as data too, as in
 * client/analysis/timeline-coverage.c.
 * @param {import("./data.js").Profile} profile @param {import("./state.js").Span} span
 * @param {number} count @param {number} reach */
function measureData({ events, length }, [since, until], count, reach) {
  const parts = new Float64Array(count).fill(1);
  const scale = count / (until - since);
  const holes = events
    .filter((event) => event.kind === "gap")
    .map((gap) => [Math.max(gap.since, 0), Math.min(gap.until, length)])
    .filter(([from, to]) => to - from >= 2 * reach)
    .map(([from, to]) => [from > 0 ? from + reach : from, to < length ? to - reach : to])
    .sort((left, right) => left[0] - right[0]);
  let counted = -Infinity;
  for (const [from, to] of holes) {
    const start = (Math.max(from, counted) - since) * scale;
    const end = Math.min((to - since) * scale, count);
    for (let bucket = Math.max(Math.floor(start), 0); bucket < end && start < end; bucket++)
      parts[bucket] -= Math.min(end, bucket + 1) - Math.max(start, bucket);
    counted = Math.max(counted, to);
  }
  return parts;
}

/** Returns, for each track, the average number of threads in each layer of each bucket. The average
 * is over the time that has data.
 * @param {import("./totals.js").Totals} totals @param {import("./state.js").Choices} choices
 * @param {Track[]} tracks @param {import("./state.js").Span} span @param {number} count */
export function fillBuckets({ profile, matches }, choices, tracks, [since, until], count) {
  const { sampleTime, sampleWeight, sampleStack, sampleThread, stackPath, tree } = profile;
  const loads = tracks.map(() => new Float32Array(count * LAYERS.length));
  const trackOf = new Int32Array(profile.threads.length);
  tracks.forEach(({ threads }, index) => threads.forEach((thread) => (trackOf[thread] = index)));
  const chosen = chosenThreads(profile, choices);
  const kept = keptKinds(choices);
  const layerOf = new Int8Array(stackPath.length);
  stackPath.forEach((path, stack) => {
    const wait = profile.stackWaits[stack];
    if (!matches.shown[path] || !kept[wait]) layerOf[stack] = -1;
    else if (wait)
      layerOf[stack] = wait & IDLE_WAIT ? IDLE_LAYER : FIRST_WAIT_LAYER + reasonOf(wait);
    else
      layerOf[stack] =
        matches.colour[path] || Math.max(LAYERS.indexOf(tree.functionAt(path).kind), 0);
  });

  const scale = count / (until - since);
  const stepOf = stepFinder(profile, trackOf, (sample) => layerOf[sampleStack[sample]] >= 0);
  let [cpu, squaredWeights] = [1, 0];
  for (let i = 0; i < sampleTime.length; i++) {
    const layer = layerOf[sampleStack[i]];
    if (layer < 0) continue;
    const track = trackOf[sampleThread[i]];
    const isWait = profile.stackWaits[sampleStack[i]];
    const step = stepOf(i);
    if (!isWait && !step) {
      cpu += sampleWeight[i];
      squaredWeights += sampleWeight[i] ** 2;
    }
    // A sample is spread over the time that it stands for, so that narrow buckets show no false
    // spikes. A CPU sample is centred on its time, and a wait starts at its time. The part of a
    // sample outside `since` to `until` is not drawn. `profctl timeline` adds that part to its
    // first or last bucket, but this page's buckets can be much shorter than a sample, and would
    // show a spike.
    const from = step ? step[0] : sampleTime[i] - (isWait ? 0 : sampleWeight[i] / 2);
    const start = (from - since) * scale;
    const extent = step ? step[1] - from : isWait ? waitExtent(profile, i) : sampleWeight[i];
    const end = Math.min(start + extent * scale, count);
    const density = extent ? sampleWeight[i] / extent : 0;
    for (let bucket = Math.max(Math.floor(start), 0); bucket < end; bucket++) {
      const part = (Math.min(end, bucket + 1) - Math.max(start, bucket)) * density;
      loads[track][bucket * LAYERS.length + layer] += part;
      if (track && chosen[sampleThread[i]]) loads[0][bucket * LAYERS.length + layer] += part;
    }
  }
  measureData(profile, [since, until], count, squaredWeights / cpu / 2).forEach((part, bucket) => {
    if (part <= 0 || part === 1) return;
    for (const load of loads)
      for (let at = bucket * LAYERS.length; at < (bucket + 1) * LAYERS.length; at++)
        load[at] /= Math.max(part, LOAD_MIN_PART);
  });
  return loads;
}

/** Returns the average numbers of threads in a bucket that run, that wait, and that wait for work.
 * `waiting` does not include `idle`.
 * @param {Float32Array} loads @param {number} bucket */
export function bucketLoad(loads, bucket) {
  const layers = loads.subarray(bucket * LAYERS.length, (bucket + 1) * LAYERS.length);
  let [cpu, waiting] = [0, 0];
  for (let layer = 0; layer < FIRST_WAIT_LAYER; layer++) cpu += layers[layer];
  for (let layer = FIRST_WAIT_LAYER; layer < IDLE_LAYER; layer++) waiting += layers[layer];
  const byReason = layers.subarray(FIRST_WAIT_LAYER, IDLE_LAYER);
  return { cpu, waiting, idle: layers[IDLE_LAYER], byReason };
}
