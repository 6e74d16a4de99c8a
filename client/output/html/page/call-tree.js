// The "Call tree" screen, top-down or inverted. Only the rows of open branches are computed.
import { functionLabel, timeColumns, toolbar } from "./cells.js";
import { button, element } from "./dom.js";
import { describeLabels } from "./root-labels.js";
import { listMatches, pathMatches } from "./search.js";
import { Table } from "./table.js";
import { childRows } from "./tree-rows.js";

const MAX_OPENED_AT_ONCE = 256;

/** @typedef {import("./tree-rows.js").TreeRow} TreeRow */

/** @param {TreeRow} row */
function hasChildren({ self, total }) {
  return self < total;
}

export class CallTreeScreen {
  name = "Call tree";
  /** The keys of the open rows: first for the top-down tree, then for the inverted tree. */
  #open = [new Set([""]), new Set([""])];
  /** For the top-down tree and then the inverted tree: true until that tree is first shown. */
  #isFresh = [true, true];
  /** A search, a skip or another grouping makes both trees fresh again. @type {unknown[]} */
  #shape = [];
  /** @type {Uint8Array | null} */
  #leadsToFound = null;
  #toggle = button("", () => this.invert(), "Invert");
  #hint = element("span", "muted");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Table<TreeRow>} */
    this.table = new Table(report.shell, {
      name: "tree",
      columns: [
        ...timeColumns(report, ["total", "self"]).map((column) => ({
          ...column,
          cell: (/** @type {TreeRow} */ row) => column.cell(this.#shownTimes(row)),
        })),
        {
          title: "Function",
          classes: "wide",
          cell: (/** @type {TreeRow} */ row) => this.#label(row),
        },
      ],
      identify: (row) => row.key,
      select: (row) =>
        this.inverted
          ? { selection: [row.id], row: `tree:${row.key}` }
          : { selection: this.#steps(row) },
      depth: (row) => row.depth,
      open: (row) => this.#setOpen(row, !this.#opened.has(row.key)),
      press: (row, key) => this.#press(row, key),
      attributes: (row) => ({
        "aria-level": String(row.depth + 1),
        ...(hasChildren(row) && { "aria-expanded": String(this.#opened.has(row.key)) }),
      }),
    });
    this.parts = [toolbar(this.#toggle, this.#hint), this.table.root];
  }

  /** In the inverted tree, shows self time on the functions that were running (depth 1), where
   * users expect it. `row.self` would put it on the outermost callers.
   * @param {TreeRow} row */
  #shownTimes(row) {
    return this.inverted && row.depth ? { ...row, self: row.depth === 1 ? row.total : 0 } : row;
  }

  get inverted() {
    return this.report.shell.view.inverted;
  }

  get #opened() {
    return this.#open[Number(this.inverted)];
  }

  invert() {
    this.report.shell.go(this.name, { inverted: !this.inverted });
  }

  highlighted() {
    const row = this.table.current;
    return row ? { id: row.id, steps: this.#steps(row) } : null;
  }

  /** Returns the key of the row for the view's selection. In the inverted tree, that row is below
   * the function in which the selection's time is mostly spent. */
  #selectedKey() {
    const { totals, profile, shell } = this.report;
    const { tree } = profile;
    if (this.inverted && this.table.wantedKey) return this.table.wantedKey;
    const path = tree.find(shell.view.selection, totals.total);
    if (!path) return "";
    if (!this.inverted || tree.depth[path] === 1) return `/${tree.steps(path).join("/")}`;
    let leaf = path;
    for (let next; (next = tree.children(leaf, totals.total)[0]); leaf = next)
      if (totals.pathTimes(leaf).self >= totals.total[next]) break;
    const steps = tree.steps(leaf);
    return `/${[steps[0], ...steps.slice(tree.depth[path] - 1).reverse()].join("/")}`;
  }

  /** The matches are call paths. The inverted tree merges those, so there they are functions. */
  matches() {
    const { totals, profile, found, shell } = this.report;
    const row = this.table.current;
    const select = (/** @type {number[]} */ selection) => {
      shell.adjust({ selection, row: "" });
      shell.show();
    };
    if (!this.inverted)
      return pathMatches(profile.tree, totals.total, found, row?.paths[0] ?? 0, (path) =>
        select(profile.tree.steps(path)),
      );
    const functions = profile.functions
      .flatMap((_, id) => (found?.[id] ? [totals.functionTimes(id)] : []))
      .sort((left, right) => totals.compareTotals(left, right));
    const cursor = functions.findIndex(({ id }) => id === row?.id);
    return listMatches(
      functions,
      ({ total }) => total,
      cursor,
      (index) => select([functions[index].id]),
    );
  }

  show() {
    const {
      found,
      profile: { tree },
    } = this.report;
    this.#toggle.ariaPressed = String(this.inverted);
    this.#hint.textContent =
      (this.inverted
        ? "Open a root for the functions that were running, and a function for its callers"
        : "Open a function for the functions that it calls") +
      (found ? "; only stacks with a match" : "");
    if (tree.parent !== this.#shape[0] || found !== this.#shape[1]) this.#isFresh = [true, true];
    this.#shape = [tree.parent, found];
    this.#leadsToFound = found && this.#markFound(tree, found);
    if (this.#isFresh[Number(this.inverted)]) {
      const [heaviest] = this.#children(null);
      if (!this.inverted) this.#openHeaviest(heaviest);
      else if (heaviest) this.#opened.add(heaviest.key);
      this.#isFresh[Number(this.inverted)] = false;
    }
    this.#list();
  }

  /** Returns 1 for each path that the tree lists during a search. The tree lists only the stacks
   * that contain a function in `found`.
   * @param {import("./data.js").PathTree} tree @param {Uint8Array} found */
  #markFound(tree, found) {
    const { count, parent, functionId, end } = tree;
    const marked = new Uint8Array(count);
    const { total } = this.report.totals;
    for (let path = 1; path < count; path++)
      marked[path] = total[path] ? found[functionId[path]] | marked[parent[path]] : 0;
    if (this.inverted)
      for (const process of tree.children(0, total))
        marked[process] = Number(marked.subarray(process, end[process]).includes(1));
    else for (let path = count - 1; path > 0; path--) marked[parent[path]] |= marked[path];
    return marked;
  }

  #list() {
    const selected = this.#selectedKey();
    const rows = [];
    for (let waiting = this.#children(null).reverse(), row; (row = waiting.pop());) {
      rows.push(row);
      if (selected.startsWith(`${row.key}/`)) this.#opened.add(row.key);
      if (this.#opened.has(row.key))
        for (const child of this.#children(row).reverse()) waiting.push(child);
    }
    this.table.show(rows, selected);
  }

  /** @param {TreeRow | null} above */
  #children(above) {
    return childRows(this.report.totals, above, this.inverted, this.#leadsToFound);
  }

  /** Returns the chain of calls that the row stands for, outermost first. In the inverted tree the
   * process is left out, because it does not call the row's function. @param {TreeRow} row */
  #steps(row) {
    const steps = [row.id];
    for (let at = row.above; at && (at.depth || !this.inverted); at = at.above) steps.push(at.id);
    return this.inverted ? steps : steps.reverse();
  }

  /** @param {TreeRow} row */
  #label(row) {
    const { id, key, colour } = row;
    const { profile, found, totals } = this.report;
    const label = functionLabel(profile.functions[id], colour, Boolean(found?.[id]));
    const labels = describeLabels(totals, id);
    if (labels) label.append(element("span", "muted labels", labels));
    const arrow = this.#opened.has(key) ? "▾" : "▸";
    label.prepend(element("span", "twisty", hasChildren(row) ? arrow : ""));
    return label;
  }

  /** @param {TreeRow} row @param {boolean} isOpen */
  #setOpen(row, isOpen) {
    if (isOpen) this.#opened.add(row.key);
    else this.#opened.delete(row.key);
    this.#list();
  }

  /** @param {TreeRow | undefined} row */
  #openHeaviest(row) {
    for (let count = 0; row && hasChildren(row) && count < MAX_OPENED_AT_ONCE; count++) {
      this.#opened.add(row.key);
      [row] = this.#children(row);
    }
  }

  /** @param {TreeRow} row @param {string} key */
  #press(row, key) {
    const isOpen = hasChildren(row) && this.#opened.has(row.key);
    if (key === "*") {
      this.#openHeaviest(row);
      this.#list();
    } else if (key === "ArrowRight") {
      if (isOpen) this.table.moveTo(this.table.cursor + 1);
      else this.#setOpen(row, true);
    } else if (key === "ArrowLeft") {
      if (isOpen) this.#setOpen(row, false);
      else if (row.above)
        this.table.moveTo(this.table.rows.findIndex((each) => each === row.above));
    } else {
      return false;
    }
    return true;
  }
}
