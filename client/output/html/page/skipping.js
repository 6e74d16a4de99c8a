// Removes skipped frames from the profile, as client/model/view-paths.c does. The profile's tree and
// its columns by stack are replaced in place, so the screens need to know nothing about skipping.
import { isCode, PathTree } from "./data.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {Pick<Profile, "tree" | "stackPath" | "stackLink" | "linkParent" | "linkRow">} Stacks
 */

/** @type {WeakMap<Profile, Stacks>} */
const wholeOfProfile = new WeakMap();

/** Returns the stacks as the report holds them, before any skip. @param {Profile} profile */
export function wholeStacks(profile) {
  const { tree, stackPath, stackLink, linkParent, linkRow } = profile;
  const whole = wholeOfProfile.get(profile) ?? {
    tree: Object.assign(Object.create(PathTree.prototype), tree),
    stackPath,
    stackLink,
    linkParent,
    linkRow,
  };
  wholeOfProfile.set(profile, whole);
  return /** @type {Stacks} */ (whole);
}

/** @param {Profile} profile @param {Stacks} stacks */
export function showStacks(profile, { tree, ...columns }) {
  Object.assign(profile.tree, tree);
  Object.assign(profile, columns);
}

/** Chains of values that share their beginnings. Node 0 is the empty chain. */
class Chains {
  parent = [0];
  value = [0];
  /** @type {Map<number, number>} */
  #nodes = new Map();

  /** @param {number} limit exceeds every value */
  constructor(limit) {
    this.limit = limit;
  }

  /** @param {number} parent @param {number} value */
  extend(parent, value) {
    const key = parent * this.limit + value;
    const known = this.#nodes.get(key);
    if (known) return known;
    this.#nodes.set(key, this.parent.length);
    this.value.push(value);
    return this.parent.push(parent) - 1;
  }
}

/** Returns the tree of these calls, and the path of each node.
 * @param {PathTree["functions"]} functions @param {Chains} calls */
function numberDepthFirst(functions, { parent, value }) {
  const size = new Int32Array(parent.length).fill(1);
  for (let node = parent.length - 1; node > 0; node--) size[parent[node]] += size[node];
  const [pathOf, used, functionId, depth] = [0, 0, 0, 0].map(() => new Int32Array(parent.length));
  for (let node = 1; node < parent.length; node++) {
    const above = pathOf[parent[node]];
    const path = (pathOf[node] = above + 1 + used[parent[node]]);
    used[parent[node]] += size[node];
    [functionId[path], depth[path]] = [value[node], depth[above] + 1];
  }
  return { tree: new PathTree(functions, functionId, depth), pathOf };
}

/** Returns each stack's source lines without those of the skipped frames. A stack's links are for
 * its innermost frame, and for those others whose line the report has.
 * @param {Profile} profile @param {Uint8Array} skipped */
function skipLinks(profile, skipped) {
  const { tree, stackPath, stackLink, linkParent, linkRow } = wholeStacks(profile);
  const rowFunction = new Int32Array(profile.source.rowCount + 1);
  for (const file of profile.source.files)
    for (const [id] of file.rows) rowFunction[id] = file.function;
  const links = new Chains(rowFunction.length);
  const kept = stackLink.map((link, stack) => {
    /** @type {number[]} innermost first */
    const rows = [];
    let hasCode = false;
    for (let path = stackPath[stack]; link; path = tree.parent[path]) {
      const isInnermost = path === stackPath[stack];
      const hasLink = isInnermost || rowFunction[linkRow[link]] === tree.functionId[path];
      /** @type {boolean} */
      const stays = !skipped[path] || (!hasCode && !isCode(tree.functionAt(tree.parent[path])));
      if (stays && (hasLink || !rows.length)) rows.push(hasLink ? linkRow[link] : 0);
      hasCode ||= stays && isCode(tree.functionAt(path));
      if (hasLink || !path) link = linkParent[link];
    }
    return rows.reduceRight((parent, row) => links.extend(parent, row), 0);
  });
  return {
    stackLink: kept,
    linkParent: Int32Array.from(links.parent),
    linkRow: Int32Array.from(links.value),
  };
}

/** Returns the stacks without the skipped frames. A stack that is not shown gets path 0.
 * @param {Profile} profile
 * @param {Uint8Array} skipped @param {Uint8Array} shown both by path of the whole tree
 * @returns {Stacks} */
export function skipFrames(profile, skipped, shown) {
  const whole = wholeStacks(profile);
  const { functions, functionId, parent, count } = whole.tree;
  const calls = new Chains(functions.length);
  const [nodeOf, outermost] = [0, 0].map(() => new Int32Array(count));
  /** A stack with no code left keeps its outermost frame. @param {number} path */
  const endAt = (path) =>
    skipped[path] && !isCode(functions[calls.value[nodeOf[path]]])
      ? calls.extend(nodeOf[path], outermost[path])
      : nodeOf[path];
  for (let path = 1; path < count; path++) {
    const [id, above] = [functionId[path], parent[path]];
    outermost[path] = outermost[above] || (isCode(functions[id]) ? id : 0);
    const caller = functions[id].kind === "waiting" ? endAt(above) : nodeOf[above];
    nodeOf[path] = skipped[path] ? caller : calls.extend(caller, id);
  }
  const ends = whole.stackPath.map((path) => (shown[path] ? endAt(path) : 0));
  const { tree, pathOf } = numberDepthFirst(functions, calls);
  return { tree, stackPath: ends.map((node) => pathOf[node]), ...skipLinks(profile, skipped) };
}
