// Names the function that a stack's time is blamed on, as client/model/wait-frame.c does: the
// innermost one of the highest rank.

/** Returns the path, among `path` and its ancestors, that ends in the blamed function.
 * @param {import("./data.js").Profile} profile @param {number} path */
export function blamedPath({ tree, functionRank }, path) {
  let best = path;
  for (let at = path; at; at = tree.parent[at])
    if (functionRank[tree.functionId[at]] > (functionRank[tree.functionId[best]] ?? 0)) best = at;
  return best;
}

/** Returns the blamed function of each stack of waiting that is shown, and 0 for other stacks.
 * @param {import("./totals.js").Totals} totals */
export function waitFunctions({ profile, matches }) {
  return profile.stackPath.map((path, stack) =>
    profile.stackWaits[stack] && matches.shown[path]
      ? profile.tree.functionId[blamedPath(profile, path)]
      : 0,
  );
}
