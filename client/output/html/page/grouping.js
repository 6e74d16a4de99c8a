// Gives a profile other roots, as --by does. groupings.c has named each thread's group.
import { Chains, numberDepthFirst } from "./chains.js";
import { wholeStacks } from "./skipping.js";

/** @typedef {import("./data.js").Profile} Profile */

/** Returns the indexes of the samples, ordered by group.
 * @param {Profile} profile @param {import("./data.js").Grouping} grouping */
function samplesByGroup({ sampleThread }, { names, ofThread }) {
  const starts = new Int32Array(names.length + 1);
  for (let i = 0; i < sampleThread.length; i++) starts[ofThread[sampleThread[i]] + 1]++;
  for (let group = 1; group < starts.length; group++) starts[group] += starts[group - 1];
  const order = new Int32Array(sampleThread.length);
  for (let i = 0; i < order.length; i++) order[starts[ofThread[sampleThread[i]]]++] = i;
  return order;
}

/** Returns the profile with the groups of `by` as its roots. The groups become further functions,
 * so the other functions keep their ids.
 * @param {Profile} base as the page holds it @param {string} by @returns {Profile} */
export function regroup(base, by) {
  if (by === base.by) return base;
  const { names, ofThread } = base.groupings[by];
  const roots = names.map((name) => ({ name, module: "", kind: "process" }));
  const functions = [...base.functions, ...roots];
  const calls = new Chains(functions.length);
  const whole = wholeStacks(base);
  const { parent, depth, functionId, count } = whole.tree;
  // The copy of an old path or stack is valid only under the root that it was made for.
  const [pathCopy, pathRoot] = [0, 0].map(() => new Int32Array(count));
  const [stackCopy, stackRoot] = [0, 0].map(() => new Int32Array(base.stackPath.length));
  /** @param {number} old @param {number} root a function id */
  const copyPath = (old, root) => {
    const missing = [];
    for (; depth[old] > 1 && pathRoot[old] !== root; old = parent[old]) missing.push(old);
    let copy = depth[old] > 1 ? pathCopy[old] : calls.extend(0, root);
    for (const each of missing.reverse()) {
      copy = pathCopy[each] = calls.extend(copy, functionId[each]);
      pathRoot[each] = root;
    }
    return copy;
  };

  const [origins, ends] = [[0], [0]];
  const sampleStack = new Int32Array(base.sampleStack.length);
  for (const sample of samplesByGroup(base, base.groupings[by])) {
    const old = base.sampleStack[sample];
    const root = base.functions.length + ofThread[base.sampleThread[sample]];
    if (stackRoot[old] !== root) {
      stackRoot[old] = root;
      stackCopy[old] = origins.push(old) - 1;
      ends.push(copyPath(whole.stackPath[old], root));
    }
    sampleStack[sample] = stackCopy[old];
  }
  const { tree, pathOf } = numberDepthFirst(functions, calls);
  return {
    ...base,
    ...whole,
    by,
    functions,
    tree,
    sampleStack,
    stackPath: Int32Array.from(ends, (node) => pathOf[node]),
    stackWaits: Uint8Array.from(origins, (old) => base.stackWaits[old]),
    stackLink: Int32Array.from(origins, (old) => whole.stackLink[old] ?? 0),
    stackDetour: Int32Array.from(origins, (old) => base.stackDetour[old]),
  };
}
