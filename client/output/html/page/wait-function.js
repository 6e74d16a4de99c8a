// Names the function that a stack's time is blamed on. wait-columns.c has chosen it for each stack,
// by the rules of client/model/wait-frame.c.

/** Returns how much a function says about a wait. The page does not know which code is of installed
 * packages, so this is coarser than wait-frame.c. @param {import("./data.js").FunctionInfo} info */
function tellingRank({ kind, name, isStandard, isScript, isFolded }) {
  if (kind !== "user") return Number(kind === "kernel" && !/schedule|^\[/.test(name));
  if (name === "_start") return 2;
  if (isStandard || isFolded) return isScript ? 5 : 3;
  if (/\+0x[\da-f]+$/.test(name)) return 4;
  return name === "main" || name === "<module>" ? 6 : 7;
}

/** Returns the path, among `path` and its ancestors, that ends in the blamed function. If the user
 * has skipped that function, the innermost of the most telling ones takes its place.
 * @param {import("./data.js").PathTree} tree @param {number} path @param {number} id */
export function blamedPath(tree, path, id) {
  for (let at = path; at; at = tree.parent[at]) if (tree.functionId[at] === id) return at;
  let best = path;
  for (let at = path; at; at = tree.parent[at])
    if (tellingRank(tree.functionAt(at)) > tellingRank(tree.functionAt(best))) best = at;
  return best;
}

/** Returns the blamed function of each stack of waiting that is shown, and 0 for other stacks.
 * @param {import("./totals.js").Totals} totals */
export function waitFunctions({ profile: { tree, stackPath, stackWaits, stackBlame }, matches }) {
  return stackPath.map((path, stack) =>
    stackWaits[stack] && matches.shown[path]
      ? tree.functionId[blamedPath(tree, path, stackBlame[stack])]
      : 0,
  );
}
