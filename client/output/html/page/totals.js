// Sums the samples that pass the user's filters, as client/model and client/analysis do. The cases
// in tests/unit/client/answers check that the two agree.
import { compareFunctions, isRanked } from "./data.js";
import { clipWait, keptKinds } from "./waits.js";

const ROUNDING_PART = 1e-13;

/** @typedef {{self: number, total: number, waiting: number}} Times */

/** Returns 1 for each of the report's threads that the user has chosen.
 * @param {import("./data.js").Profile} profile
 * @param {{tasks: import("./state.js").Tasks}} choices */
export function chosenThreads({ threads, processes, groupings }, { tasks: { key, ids } }) {
  const chosen = new Set(ids);
  const { names, ofThread } = groupings[key];
  return Uint8Array.from(threads, ({ tid, process }, thread) => {
    const id = key === "tid" ? tid : key === "pid" ? processes[process].pid : null;
    return Number(!chosen.size || chosen.has(id ?? names[ofThread[thread]]));
  });
}

export class Totals {
  /** @type {ReturnType<Totals["sumFunctions"]> | undefined} */
  #functions;

  /** @param {import("./data.js").Profile} profile @param {import("./state.js").Choices} choices
   * @param {import("./patterns.js").PathMatches} matches */
  constructor(profile, choices, matches) {
    this.profile = profile;
    this.matches = matches;
    this.samples = 0;
    /** The time of the samples that hide and focus patterns removed. */
    this.leftOut = 0;
    this.stackTime = new Float64Array(profile.stackPath.length);
    this.threadCpu = new Float64Array(profile.threads.length);
    this.threadWaiting = new Float64Array(profile.threads.length);
    this.total = new Float64Array(profile.tree.count);
    this.waiting = new Float64Array(profile.hasWaits ? profile.tree.count : 1);
    this.#sumSamples(choices);
    this.#sumPaths();
  }

  /** @param {import("./state.js").Choices} choices */
  #sumSamples(choices) {
    const { sampleTime, sampleWeight, sampleStack, sampleThread, stackPath, stackWaits } =
      this.profile;
    const { stackTime, threadCpu, threadWaiting } = this;
    const [since, until] = choices.range ?? [0, this.profile.length];
    const kept = keptKinds(choices);
    const chosen = chosenThreads(this.profile, choices);
    const shown = new Uint8Array(stackPath.length);
    for (let stack = 1; stack < shown.length; stack++)
      shown[stack] = this.matches.shown[stackPath[stack]];
    let [samples, leftOut] = [0, 0];
    for (let i = 0; i < sampleTime.length; i++) {
      const time = sampleTime[i];
      if (time >= until || !chosen[sampleThread[i]]) continue;
      const stack = sampleStack[i];
      let weight = sampleWeight[i];
      if (!kept[stackWaits[stack]]) continue;
      if (stackWaits[stack]) weight = clipWait(this.profile, i, weight, since, until);
      if (stackWaits[stack] ? weight < 0 : time < since) continue;
      if (!shown[stack]) {
        leftOut += weight;
        continue;
      }
      samples++;
      stackTime[stack] += weight;
      (stackWaits[stack] ? threadWaiting : threadCpu)[sampleThread[i]] += weight;
    }
    [this.samples, this.leftOut] = [samples, leftOut];
  }

  #sumPaths() {
    const { stackPath, stackWaits, tree, hasWaits } = this.profile;
    const { total, waiting, stackTime } = this;
    for (let stack = 1; stack < stackPath.length; stack++) {
      total[stackPath[stack]] += stackTime[stack];
      if (stackWaits[stack]) waiting[stackPath[stack]] += stackTime[stack];
    }
    const parent = tree.parent;
    for (const times of hasWaits ? [total, waiting] : [total])
      for (let path = times.length - 1; path > 0; path--) times[parent[path]] += times[path];
  }

  /** @param {number} path @returns {Times} */
  pathTimes(path) {
    const { end } = this.profile.tree;
    let self = this.total[path];
    for (let child = path + 1; child < end[path]; child = end[child]) self -= this.total[child];
    // Sums over weeks are too large to be exact, and leave a rounding error here.
    if (self < this.total[path] * ROUNDING_PART) self = 0;
    return { self, total: this.total[path], waiting: this.waiting[path] ?? 0 };
  }

  /** Returns the report's processes, in their order, with the times of the chosen samples. */
  sumProcesses() {
    const { processes, threads } = this.profile;
    const rows = processes.map((each, index) => ({ ...each, index, cpu: 0, waiting: 0 }));
    threads.forEach(({ process }, thread) => {
      rows[process].cpu += this.threadCpu[thread];
      rows[process].waiting += this.threadWaiting[thread];
    });
    return rows;
  }

  sumFunctions() {
    const {
      stackPath,
      hasWaits,
      tree: { functions, functionId, isRecursive, count },
    } = this.profile;
    const [self, total, waiting] = [0, 0, 0].map(() => new Float64Array(functions.length));
    /** A function has a colour only if all of its paths have that colour. */
    const colour = new Uint8Array(functions.length);
    const [pathTotal, pathColour] = [this.total, this.matches.colour];
    for (let stack = 1; stack < stackPath.length; stack++)
      self[functionId[stackPath[stack]]] += this.stackTime[stack];
    for (let path = 0; path < count; path++) {
      if (!pathTotal[path]) continue;
      const id = functionId[path];
      colour[id] = !total[id] || colour[id] === pathColour[path] ? pathColour[path] : 0;
      if (isRecursive[path]) continue;
      total[id] += pathTotal[path];
      if (hasWaits) waiting[id] += this.waiting[path];
    }
    return { self, total, waiting, colour };
  }

  /** @param {number} id */
  functionTimes(id) {
    const { self, total, waiting, colour } = (this.#functions ??= this.sumFunctions());
    return { id, self: self[id], total: total[id], waiting: waiting[id], colour: colour[id] };
  }

  /** Orders rows by total time, highest first, and then by name.
   * @param {{id: number, total: number}} left @param {{id: number, total: number}} right */
  compareTotals(left, right) {
    const { functions } = this.profile;
    return right.total - left.total || compareFunctions(functions[left.id], functions[right.id]);
  }

  /** Returns the functions that have time, highest self time first. */
  rank() {
    return this.profile.functions
      .flatMap((info, id) => (isRanked(info) ? [this.functionTimes(id)] : []))
      .filter(({ total }) => total)
      .sort((left, right) => right.self - left.self || this.compareTotals(left, right));
  }

  /** Returns the function's callers and its callees. Under recursion, a stack counts for the caller
   * of the outermost call and for the callee of the innermost call.
   * @param {number} id */
  neighbours(id) {
    const { functionId, parent, isRecursive, count } = this.profile.tree;
    /** @type {Map<number, Times & {id: number}>[]} */
    const [callers, callees] = [new Map(), new Map()];
    /** @param {typeof callers} side @param {number} other @param {number} path */
    const add = (side, other, path, sign = 1) => {
      const times = side.get(other) ?? { id: other, self: 0, total: 0, waiting: 0 };
      times.total += sign * this.total[path];
      times.waiting += sign * (this.waiting[path] ?? 0);
      side.set(other, times);
    };
    for (let path = 1; path < count; path++) {
      if (!this.total[path]) continue;
      if (functionId[parent[path]] === id) add(callees, functionId[path], path);
      if (functionId[path] !== id) continue;
      if (!isRecursive[path]) {
        add(callers, functionId[parent[path]], path);
        continue;
      }
      let called = path;
      while (functionId[parent[called]] !== id) called = parent[called];
      add(callees, functionId[called], path, -1);
    }
    return [callers, callees].map((side) =>
      [...side.values()].filter(({ total }) => total).sort((a, b) => this.compareTotals(a, b)),
    );
  }

  /** Returns the times of each source line, indexed by its row id. A stack counts once for a line,
   * even under recursion. */
  sumRows() {
    const { stackLink, linkParent, linkRow, stackWaits, source } = this.profile;
    const [self, total, waiting] = [0, 0, 0].map(() => new Float64Array(source.rowCount + 1));
    const lastStack = new Int32Array(source.rowCount + 1);
    for (let stack = 1; stack < stackLink.length; stack++) {
      const time = this.stackTime[stack];
      self[linkRow[stackLink[stack]]] += time;
      for (let link = stackLink[stack]; time && link; link = linkParent[link]) {
        const row = linkRow[link];
        if (lastStack[row] === stack) continue;
        lastStack[row] = stack;
        total[row] += time;
        if (stackWaits[stack]) waiting[row] += time;
      }
    }
    return { self, total, waiting };
  }
}
