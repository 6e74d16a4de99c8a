// Splits the time of a function's callers and callees by the line of the call, as
// client/analysis/callers.c does. call-sites.h describes the data.
import { wholeStacks } from "./skipping.js";

/** @typedef {{site: number, path: string, line: number, total: number, waiting: number}} CallSite
 *   `line` is 0 without debug information. */

/** Returns, for each path that passes through the function, the call that leads to its outermost
 * frame, and the call that leaves its innermost frame, with the function that this one reaches. A
 * call is the path just below the calling frame, which may itself be skipped.
 * @param {import("./data.js").PathTree} tree @param {Uint8Array} skipped @param {number} id */
function findCalls({ count, parent, functionId }, skipped, id) {
  const [own, entering, leaving, reached] = [0, 0, 0, 0].map(() => new Int32Array(count));
  for (let path = 1; path < count; path++) {
    const above = parent[path];
    own[path] = skipped[above] ? own[above] : path;
    if (functionId[path] === id && !skipped[path]) {
      entering[path] = entering[above] || own[path];
    } else if (entering[above]) {
      entering[path] = entering[above];
      leaving[path] = leaving[above] || (skipped[path] ? 0 : own[path]);
      reached[path] = reached[above] || (skipped[path] ? 0 : functionId[path]);
    }
  }
  return { entering, leaving, reached };
}

/** Returns the usual site of each caller and callee, by the key that pairKey() gives.
 * @param {import("./data.js").Profile["calls"]} calls */
function usualSites({ usual, pairCaller, pairCallee, pairSite }) {
  for (let pair = usual.size; pair < pairSite.length; pair++)
    usual.set(pairKey(pairCaller[pair], pairCallee[pair]), pairSite[pair]);
  return usual;
}

/** @param {number} caller @param {number} callee */
function pairKey(caller, callee) {
  return caller * 2 ** 26 + callee;
}

/** Returns the sites of each caller and then of each callee, heaviest first, by function id.
 * @param {import("./totals.js").Totals} totals @param {number} id
 * @returns {Map<number, CallSite[]>[]} */
export function sumCallSites(totals, id) {
  const { stackWaits, stackDetour, calls } = totals.profile;
  const { detourParent, detourDepth, detourSite } = calls;
  const { tree, stackPath } = wholeStacks(totals.profile);
  const { entering, leaving, reached } = findCalls(tree, totals.matches.skipped, id);
  const usual = usualSites(calls);
  return [entering, leaving].map((calledPaths, side) => {
    /** @type {Map<number, Map<number, CallSite>>} */
    const found = new Map();
    for (let stack = 1; stack < stackPath.length; stack++) {
      const [time, called] = [totals.stackTime[stack], calledPaths[stackPath[stack]]];
      if (!time || !called) continue;
      const [caller, callee] = [tree.functionId[tree.parent[called]], tree.functionId[called]];
      const neighbour = side ? reached[stackPath[stack]] : caller;
      let detour = stackDetour[stack];
      while (detourDepth[detour] > tree.depth[called]) detour = detourParent[detour];
      const isDetour = detourDepth[detour] === tree.depth[called];
      const site = isDetour ? detourSite[detour] : (usual.get(pairKey(caller, callee)) ?? 0);
      let sites = found.get(neighbour);
      if (!sites) found.set(neighbour, (sites = new Map()));
      let sum = sites.get(site);
      if (!sum) {
        const [path, line] = [calls.paths[calls.siteFile[site]], calls.siteLine[site]];
        sites.set(site, (sum = { site, path, line, total: 0, waiting: 0 }));
      }
      sum.total += time;
      if (stackWaits[stack]) sum.waiting += time;
    }
    return new Map(
      [...found].map(([neighbour, sites]) => [
        neighbour,
        [...sites.values()].sort((a, b) => b.total - a.total || a.line - b.line),
      ]),
    );
  });
}
