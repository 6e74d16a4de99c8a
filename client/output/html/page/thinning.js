// Thinned history in the page: pools of processes, and where a heavy sample is drawn.

/** report.c gives each pool, and its threads, an id from here up, so that it can be chosen like a
 * process. No PID is this large, and the id is never shown. */
const FIRST_POOL_ID = 2 ** 32;
/** As in client/analysis/timeline-thinning.c. */
const STEP_SAMPLES = 100;
const IDLE_SAMPLES = 8;

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./state.js").Span} Span
 * @typedef {{first: number, last: number, weight: number, squares: number}} CellCount The heavy
 *   samples of one track in one cell.
 */

/** @param {number | string} id a PID or a TID */
export function isPool(id) {
  return typeof id === "number" && id >= FIRST_POOL_ID;
}

/** @param {number} id a PID or a TID */
export function shownId(id) {
  return isPool(id) ? "[pooled]" : String(id);
}

/** Returns the part of a span that lies in the same step as `time`. Steps start at `zero`.
 * @param {Span} span @param {number} zero @param {number} step @param {number} time
 * @returns {Span} */
function stepAt([since, until], zero, step, time) {
  const start = time - ((time - zero) % step);
  return [Math.max(start, since), Math.min(start + step, until)];
}

/** Returns the cell of a heavy CPU sample, or null for any other sample.
 * @param {Profile} profile @param {number} sample */
function cellOf({ thinned, sampleTime, sampleCount, sampleStack, stackWaits }, sample) {
  if (!thinned.length || !(sampleCount[sample] > 1) || stackWaits[sampleStack[sample]]) return null;
  const time = sampleTime[sample];
  let [low, high] = [0, thinned.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (thinned[middle].until <= time) low = middle + 1;
    else high = middle;
  }
  const { since, until, cell, phase } = thinned[low];
  return since <= time && time < until ? stepAt([since, until], since - phase, cell, time) : null;
}

/** Returns the step of a cell that holds `time`.
 * @param {Span} cell @param {CellCount} count @param {number} time */
function stepInCell([since, until], { first, last, weight, squares }, time) {
  const samples = Math.round(weight ** 2 / (squares + 1));
  if (samples >= IDLE_SAMPLES) {
    const spacing = Math.max((last - first) / (samples - 1), weight / samples / 2);
    if (first - since > IDLE_SAMPLES * spacing) since = first - spacing;
    if (until - last > IDLE_SAMPLES * spacing) until = last + spacing;
  }
  const steps = Math.max(Math.floor(samples / STEP_SAMPLES), 1);
  return stepAt([since, until], since, Math.ceil((until - since) / steps), time);
}

/** Returns a function that gives the time over which a heavy sample is spread, and null for any
 * other sample, as client/analysis/timeline-thinning.c does.
 * @param {Profile} profile @param {Int32Array} trackOf by thread
 * @param {(sample: number) => boolean} isShown */
export function stepFinder(profile, trackOf, isShown) {
  const { sampleTime, sampleWeight, sampleThread, threads, processes, thinned } = profile;
  /** By track, and then by the start of a cell. @type {Map<number, CellCount>[]} */
  const counts = [];
  /** @param {number} sample @param {Span} cell */
  const countOf = (sample, [since]) => {
    const ofTrack = (counts[trackOf[sampleThread[sample]]] ??= new Map());
    if (!ofTrack.has(since)) ofTrack.set(since, { first: Infinity, last: 0, weight: 0, squares: 0 });
    return /** @type {CellCount} */ (ofTrack.get(since));
  };
  for (let sample = 0; thinned.length && sample < sampleTime.length; sample++) {
    const cell = isShown(sample) && cellOf(profile, sample);
    if (!cell) continue;
    const count = countOf(sample, cell);
    count.first = Math.min(count.first, sampleTime[sample]);
    count.last = Math.max(count.last, sampleTime[sample]);
    count.weight += sampleWeight[sample];
    count.squares += sampleWeight[sample] ** 2;
  }
  return (/** @type {number} */ sample) => {
    const cell = cellOf(profile, sample);
    if (!cell) return null;
    const [thread, time] = [sampleThread[sample], sampleTime[sample]];
    const [since, until] = stepInCell(cell, countOf(sample, cell), time);
    const { start = since, end = until } = processes[threads[thread].process];
    return [
      start <= time ? Math.max(since, start) : since,
      end > time ? Math.min(until, end) : until,
    ];
  };
}
