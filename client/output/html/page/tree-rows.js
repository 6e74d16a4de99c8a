// Computes the rows of the call tree one level at a time, as client/analysis/tree.c does. The roots
// are processes. In the inverted tree, a process's children are the functions that were running,
// and the children of a function are its callers.

/**
 * @typedef {import("./totals.js").Totals} Totals
 * @typedef {object} TreeNode
 * @property {number} id the function's id
 * @property {string} key the ids from the root down to this row, which identify the row
 * @property {number} depth 0 for a process
 * @property {TreeRow | null} above the parent row
 * @property {number[]} paths the row's path; in the inverted tree, one path for each of `stacks`
 * @property {number[]} stacks in the inverted tree, the stacks that pass through the row
 * @property {number} colour
 * @typedef {TreeNode & import("./totals.js").Times} TreeRow `self` is the time of the stacks that
 *   end at the row. In the inverted tree, a stack ends at its outermost frame.
 */

/** @param {TreeRow | null} above @param {number} id @returns {TreeRow} */
function emptyRow(above, id) {
  return {
    id,
    above,
    key: `${above?.key ?? ""}/${id}`,
    depth: above ? above.depth + 1 : 0,
    paths: [],
    stacks: [],
    colour: 0,
    self: 0,
    total: 0,
    waiting: 0,
  };
}

/** @param {Totals} totals @param {TreeRow | null} above @param {Uint8Array | null} included */
function calleeRows(totals, above, included) {
  const { tree } = totals.profile;
  return tree
    .children(above?.paths[0] ?? 0, totals.total)
    .filter((path) => included?.[path] ?? true)
    .map((path) => ({
      ...emptyRow(above, tree.functionId[path]),
      ...totals.pathTimes(path),
      paths: [path],
      colour: totals.matches.colour[path],
    }));
}

/** @param {Totals} totals @param {TreeRow} above @param {Uint8Array | null} included */
function callerRows(totals, above, included) {
  const { stackTime, matches } = totals;
  const { tree, stackPath, stackWaits } = totals.profile;
  /** @type {Map<number, TreeRow>} */
  const rows = new Map();
  /** @param {number} stack @param {number} path the frame of the stack that gives the row */
  const add = (stack, path) => {
    const id = tree.functionId[path];
    const row = rows.get(id) ?? emptyRow(above, id);
    const colour = matches.colour[stackPath[stack]];
    rows.set(id, row);
    row.colour = !row.total || row.colour === colour ? colour : 0;
    row.total += stackTime[stack];
    if (stackWaits[stack]) row.waiting += stackTime[stack];
    if (tree.depth[tree.parent[path]] === 1) {
      row.self += stackTime[stack];
    } else {
      row.paths.push(path);
      row.stacks.push(stack);
    }
  };
  if (above.depth) {
    above.stacks.forEach((stack, i) => add(stack, tree.parent[above.paths[i]]));
  } else {
    const [process] = above.paths;
    stackPath.forEach((path, stack) => {
      const isInProcess = path > process && path < tree.end[process];
      if (isInProcess && stackTime[stack] && (included?.[path] ?? true)) add(stack, path);
    });
  }
  return [...rows.values()].sort((left, right) => totals.compareTotals(left, right));
}

/** Returns the children of `above`, or the processes if `above` is null, heaviest first.
 * @param {Totals} totals @param {TreeRow | null} above @param {boolean} inverted
 * @param {Uint8Array | null} included by path: leaves out the paths that have 0
 * @returns {TreeRow[]} */
export function childRows(totals, above, inverted, included = null) {
  return inverted && above
    ? callerRows(totals, above, included)
    : calleeRows(totals, above, included);
}
