// Builds a call tree from chains of calls, for the choices that reshape the report's own tree.
import { PathTree } from "./data.js";

/** Chains of values that share their beginnings. Node 0 is the empty chain. */
export class Chains {
  parent = [0];
  value = [0];
  #firstChild = [0];
  /** Most nodes have one child, so only the later children are in this table.
   * @type {Map<number, number>} */
  #nodes = new Map();

  /** @param {number} limit exceeds every value */
  constructor(limit) {
    this.limit = limit;
  }

  /** @param {number} parent @param {number} value */
  extend(parent, value) {
    const first = this.#firstChild[parent];
    if (first && this.value[first] === value) return first;
    const key = parent * this.limit + value;
    const known = first && this.#nodes.get(key);
    if (known) return known;
    if (first) this.#nodes.set(key, this.parent.length);
    else this.#firstChild[parent] = this.parent.length;
    this.#firstChild.push(0);
    this.value.push(value);
    return this.parent.push(parent) - 1;
  }
}

/** Returns the tree of these calls, and the path of each node.
 * @param {PathTree["functions"]} functions @param {Chains} calls */
export function numberDepthFirst(functions, { parent, value }) {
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
