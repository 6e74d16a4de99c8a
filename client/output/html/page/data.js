// Reads the data that page.c embeds in the page. Times are in nanoseconds, and points in time are
// relative to the start of the report.
import { byId } from "./dom.js";

/**
 * @typedef {{name: string, module: string, kind: string, plainName?: string, signature?: string,
 *   file?: string, line?: number, address?: string, shownName?: string, shownModule?: string,
 *   isScript?: boolean, isFolded?: boolean, isStandard?: boolean, spellings?: string[]}}
 *   FunctionInfo If `name` has a suffix, as "parse(int)" does, `plainName` is the name without the
 *   suffix. `isFolded` marks an interpreter's own code, which shows only where no script runs. The
 *   last two are from standard-library.h and name-spellings.h in client/filter.
 * @typedef {{host: string, period: string, dataLength: string, amount: string, filters: string,
 *   whyEmpty: string, scriptLanguage: string, caveats: string[]}} Summary
 * @typedef {{name: string, kind: string, since: number, until: number, index: number,
 *   process?: number, thread?: number, count?: number}} TimelineEvent `index`, `process` and
 *   `thread` are indexes in the profile. A merged region stands for `count` regions of about its
 *   length.
 * @typedef {{since: number, until: number, cell: number, phase: number}} ThinnedPeriod It begins
 *   `phase` after the start of a cell.
 * @typedef {{name: string, label: string, container?: string, pid: number, depth: number,
 *   start?: number, end?: number}} Process
 * @typedef {{names: string[], ofThread: Int32Array}} Grouping
 * @typedef {{function: number, path: string, isNewer: boolean,
 *   rows: [id: number, line: number, text: string][]}} SourceFile An edited script has no rows.
 * @typedef {{start: string, length: number, isNarrowed: boolean, summary: Summary,
 *   by: string, isFromSweeps: boolean, zones: {name: string, offset: number}[],
 *   functions: FunctionInfo[], filters: {name: string, value: string}[],
 *   highlights: {name: string, colour: string}[], processes: Process[],
 *   threads: {name: string, tid: number, process: number,
 *     tracks: [byProcess: number, byThread: number]}[], events: TimelineEvent[],
 *   mergedRegions: TimelineEvent[], thinned: ThinnedPeriod[]}} ReportJson
 *   A thread that has events but no samples has track 0. `isFromSweeps` is true if the waits are
 *   history's.
 * @typedef {ReturnType<typeof readProfile>} Profile
 */

/** @param {string} name @returns {unknown} */
export function readJson(name) {
  return JSON.parse(byId(`data-${name}`).textContent ?? "");
}

/** Decodes a column that column_add() in page.c wrote, and removes its <script> element to free the
 * memory.
 * @template {Uint8Array | Int32Array | Float64Array} T
 * @param {string} name @param {new (count: number) => T} Type */
export function readColumn(name, Type) {
  const holder = byId(`data-${name}`);
  const bytes = new TextEncoder().encode(holder.textContent ?? "");
  const values = new Type(Number(holder.dataset.count));
  holder.remove();
  for (let i = 0, at = 0, value = 0; i < values.length; i++) {
    let digit = bytes[at++] - 63;
    const falls = digit & 1;
    let size = (digit & 31) >> 1;
    for (let place = 16; digit & 32; place *= 32) {
      digit = bytes[at++] - 63;
      size += (digit & 31) * place;
    }
    values[i] = value += falls ? -size - 1 : size;
  }
  return values;
}

/** Returns the name and module that screens show. @param {FunctionInfo} info */
export function shownAs({ name, module, shownName = name, shownModule = module }) {
  return { name: shownName, module: shownModule };
}

/** Orders functions that have equal times, as function_compare() in client/filter/function.c does.
 * @param {FunctionInfo} left @param {FunctionInfo} right */
export function compareFunctions(left, right) {
  const order = (/** @type {string} */ a, /** @type {string} */ b) => Number(a > b) - Number(a < b);
  return order(left.name, right.name) || order(left.module, right.module);
}

/** The call tree, stored in arrays that are indexed by path. Paths are numbered depth first, and
 * path 0 is the parent of all processes. */
export class PathTree {
  /** @param {FunctionInfo[]} functions */
  constructor(
    functions,
    functionId = readColumn("path-function", Int32Array),
    depth = readColumn("path-depth", Int32Array),
  ) {
    this.functions = functions;
    this.functionId = functionId;
    this.depth = depth;
    const count = (this.count = depth.length);
    const parent = (this.parent = new Int32Array(count));
    /** The index just after a path's last descendant. */
    const end = (this.end = new Int32Array(count).fill(count));
    /** 1 if the path's function also appears among its ancestors, which already count this time. */
    const isRecursive = (this.isRecursive = new Uint8Array(count));
    const openCalls = new Int32Array(functions.length);
    for (let path = 1; path < count; path++) {
      let above = path - 1;
      for (; depth[above] >= depth[path]; above = parent[above]) {
        end[above] = path;
        openCalls[functionId[above]]--;
      }
      parent[path] = above;
      isRecursive[path] = openCalls[functionId[path]]++ ? 1 : 0;
    }
  }

  /** Returns the children that have time, heaviest first.
   * @param {number} path @param {Float64Array} total */
  children(path, total) {
    const found = [];
    for (let child = path + 1; child < this.end[path]; child = this.end[child])
      if (total[child]) found.push(child);
    return found.sort(
      (left, right) =>
        total[right] - total[left] ||
        compareFunctions(this.functionAt(left), this.functionAt(right)),
    );
  }

  /** Returns the function ids on the path, from the process down. @param {number} path */
  steps(path) {
    const steps = [];
    for (; path; path = this.parent[path]) steps.push(this.functionId[path]);
    return steps.reverse();
  }

  /** Follows function ids from a root down, as far as there is time. Returns the last path.
   * @param {number[]} steps @param {Float64Array} total */
  follow(steps, total) {
    let path = 0;
    for (const id of steps) {
      let child = path + 1;
      while (child < this.end[path] && this.functionId[child] !== id) child = this.end[child];
      if (child >= this.end[path] || !total[child]) break;
      path = child;
    }
    return path;
  }

  /** Returns the path of a view's selection, or 0 if it has no time. A function alone stands for
   * its heaviest path, if possible below `within`.
   * @param {number[]} selection @param {Float64Array} total @returns {number} */
  find(selection, total, within = 0) {
    if (selection.length !== 1) {
      const path = this.follow(selection, total);
      return this.depth[path] === selection.length ? path : 0;
    }
    let [heaviest, most] = [0, 0];
    for (let path = within; path < this.end[within]; path++)
      if (this.functionId[path] === selection[0] && total[path] > most)
        [heaviest, most] = [path, total[path]];
    return heaviest || !within ? heaviest : this.find(selection, total);
  }

  /** True if `path` is `ancestor` or lies below it.
   * @param {number} ancestor @param {number} path */
  holds(ancestor, path) {
    return ancestor <= path && path < this.end[ancestor];
  }

  /** @param {number} path */
  functionAt(path) {
    return this.functions[this.functionId[path]];
  }
}

/** @param {FunctionInfo} info */
export function isCode({ kind }) {
  return kind === "user" || kind === "kernel";
}

/** Processes and "[incomplete]" appear in stacks, but not in lists of functions.
 * @param {FunctionInfo} info */
export function isRanked(info) {
  return info.kind !== "process" && info.kind !== "incomplete";
}

/** @returns {Record<string, Grouping>} by the value of --by */
function readGroupings() {
  const groups = Object.entries(/** @type {Record<string, string[]>} */ (readJson("groups")));
  return Object.fromEntries(
    groups.map(([by, names]) => [by, { names, ofThread: readColumn(`group-${by}`, Int32Array) }]),
  );
}

function readCalls() {
  return {
    .../** @type {{paths: string[]}} */ (readJson("sites")),
    siteFile: readColumn("site-file", Int32Array),
    siteLine: readColumn("site-line", Float64Array),
    pairCaller: readColumn("pair-caller", Int32Array),
    pairCallee: readColumn("pair-callee", Int32Array),
    pairSite: readColumn("pair-site", Int32Array),
    /** An index of the pairs, which is filled on first use. @type {Map<number, number>} */
    usual: new Map(),
    detourParent: readColumn("detour-parent", Int32Array),
    detourDepth: readColumn("detour-depth", Int32Array),
    detourSite: readColumn("detour-site", Int32Array),
  };
}

export function readProfile() {
  const json = /** @type {ReportJson} */ (readJson("report"));
  const tree = new PathTree(json.functions);
  const stackPath = readColumn("stack-path", Int32Array);
  const stackWaits = readColumn("stack-wait", Uint8Array);
  for (const process of json.processes) process.label ||= process.name ||= "[unknown]";
  json.events.sort((left, right) => left.since - right.since || right.until - left.until);
  json.events.forEach((event, index) => (event.index = index));
  return {
    ...json,
    groupings: readGroupings(),
    calls: readCalls(),
    stackDetour: readColumn("stack-detour", Int32Array),
    tree,
    stackPath,
    stackWaits,
    /** How much each function says about a wait. It is empty if there are no waits. */
    functionRank: readColumn("function-rank", Uint8Array),
    hasWaits: stackWaits.some(Boolean),
    sampleTime: readColumn("sample-time", Float64Array),
    sampleWeight: readColumn("sample-weight", Float64Array),
    /** In milliseconds. It is empty if no wait is summed. */
    sampleSpan: readColumn("sample-span", Float64Array),
    /** As in struct sample. It is empty if no wait is summed and nothing is thinned. */
    sampleCount: readColumn("sample-count", Float64Array),
    sampleStack: readColumn("sample-stack", Int32Array),
    sampleThread: readColumn("sample-thread", Int32Array),
    source: /** @type {{files: SourceFile[], rowCount: number}} */ (readJson("source")),
    stackLink: readColumn("stack-link", Int32Array),
    linkParent: readColumn("link-parent", Int32Array),
    linkRow: readColumn("link-row", Int32Array),
  };
}
