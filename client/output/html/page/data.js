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
 * @typedef {{name: string, kind: string, since: number, until: number, pid: number,
 *   tid: number}} TimelineEvent
 * @typedef {{name: string, pid: number, depth: number, start?: number, end?: number}} Process
 * @typedef {{function: number, path: string, isNewer: boolean,
 *   rows: [id: number, line: number, text: string][]}} SourceFile An edited script has no rows.
 * @typedef {{start: string, length: number, isNarrowed: boolean, summary: Summary,
 *   functions: FunctionInfo[], filters: {name: string, value: string}[],
 *   highlights: {name: string, colour: string}[], processes: Process[],
 *   threads: {name: string, tid: number, process: number,
 *     tracks: [byProcess: number, byThread: number]}[], events: TimelineEvent[]}} ReportJson
 * @typedef {ReturnType<typeof readProfile>} Profile
 */

/** @param {string} name @returns {unknown} */
export function readJson(name) {
  return JSON.parse(byId(`data-${name}`).textContent ?? "");
}

/** Decodes a column that column_add() in page.c wrote, and removes its <script> element to free the
 * memory.
 * @template {Int32Array | Float64Array} T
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

export function readProfile() {
  const json = /** @type {ReportJson} */ (readJson("report"));
  const tree = new PathTree(json.functions);
  const stackPath = readColumn("stack-path", Int32Array);
  const stackWaits = new Uint8Array(stackPath.length);
  for (let stack = 1; stack < stackPath.length; stack++)
    stackWaits[stack] = Number(tree.functionAt(stackPath[stack]).kind === "waiting");
  return {
    ...json,
    tree,
    stackPath,
    stackWaits,
    hasWaits: stackWaits.includes(1),
    sampleTime: readColumn("sample-time", Float64Array),
    sampleWeight: readColumn("sample-weight", Float64Array),
    sampleStack: readColumn("sample-stack", Int32Array),
    sampleThread: readColumn("sample-thread", Int32Array),
    source: /** @type {{files: SourceFile[], rowCount: number}} */ (readJson("source")),
    stackLink: readColumn("stack-link", Int32Array),
    linkParent: readColumn("link-parent", Int32Array),
    linkRow: readColumn("link-row", Int32Array),
  };
}
