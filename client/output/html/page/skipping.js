// Removes skipped frames from the profile, as client/model/view-paths.c does. The profile's tree and
// its columns by stack are replaced in place, so the screens need to know nothing about skipping.
import { Chains, numberDepthFirst } from "./chains.js";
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
