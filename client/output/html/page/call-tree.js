// The call tree, from the roots down or from the leaves up. Only open branches are worked out.
import { functionLabel, timeColumns, toolbar } from "./cells.js";
import { button, element } from "./dom.js";
import { Table } from "./table.js";

const INDENT = 14;
const MAX_INDENTS = 48;
const MAX_OPENED_AT_ONCE = 256;

/**
 * @typedef {object} Branch
 * @property {number} id its function's
 * @property {string} key the functions down to it
 * @property {number} depth
 * @property {Branch | null} above
 * @property {number[]} paths its own, or when inverted one for each stack that it holds
 * @property {number[]} stacks when inverted
 * @property {number} colour
 * @property {boolean} opens
 * @typedef {Branch & import("./figures.js").Times} TreeRow
 */

export class CallTreeScreen {
  name = "Call tree";
  inverted = false;
  /** Keys of the open rows, for each way up. */
  #open = [new Set([""]), new Set([""])];
  #isFresh = true;
  /** @type {Uint8Array | null} */
  #leadsToFound = null;
  #toggle = button("", () => this.invert(), "Invert");
  #hint = element("span", "muted");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Table<TreeRow>} */
    this.table = new Table({
      name: "tree",
      columns: [
        ...timeColumns(report, ["total", "self"]),
        {
          title: "Function",
          classes: "wide",
          cell: (/** @type {TreeRow} */ row) => this.#label(row),
        },
      ],
      identify: (row) => row.key,
      select: (row) => report.select(row.id, this.#steps(row)),
      open: (row) => this.#setOpen(row, !this.#opened.has(row.key)),
      press: (row, key) => this.#press(row, key),
      attributes: (row) => ({
        "aria-level": String(row.depth + 1),
        ...(row.opens && { "aria-expanded": String(this.#opened.has(row.key)) }),
      }),
    });
    this.parts = [toolbar(this.#toggle, this.#hint), this.table.root];
  }

  get #opened() {
    return this.#open[Number(this.inverted)];
  }

  invert() {
    this.inverted = !this.inverted;
    this.table.cursor = -1;
    this.show();
  }

  show() {
    const {
      found,
      profile: { tree },
    } = this.report;
    this.#toggle.ariaPressed = String(this.inverted);
    this.#hint.textContent =
      (this.inverted
        ? "Each function with self time opens to its callers"
        : "Each function opens to those that it calls") +
      (found ? "; only stacks with a match" : "");
    const earlier = this.#leadsToFound;
    this.#leadsToFound = found && this.#markFound(tree, found);
    if (!this.inverted && (this.#isFresh || found || earlier)) {
      this.#openHeaviest(this.#children(null)[0]);
      this.#isFresh = false;
    }
    this.#list();
  }

  /** The paths of the stacks that hold a match.
   * @param {import("./data.js").PathTree} tree @param {Uint8Array} found */
  #markFound({ count, parent, callee }, found) {
    const marked = new Uint8Array(count);
    const { total } = this.report.figures;
    for (let path = 1; path < count; path++)
      marked[path] = total[path] ? found[callee[path]] | marked[parent[path]] : 0;
    for (let path = count - 1; !this.inverted && path > 0; path--)
      marked[parent[path]] |= marked[path];
    return marked;
  }

  #list() {
    const rows = [];
    for (let waiting = this.#children(null).reverse(), row; (row = waiting.pop());) {
      rows.push(row);
      if (this.#opened.has(row.key))
        for (const child of this.#children(row).reverse()) waiting.push(child);
    }
    this.table.show(rows);
  }

  /** @param {TreeRow | null} above @returns {TreeRow[]} */
  #children(above) {
    if (this.inverted) return this.#callers(above);
    const {
      figures,
      profile: { tree },
    } = this.report;
    const paths = tree.children(above?.paths[0] ?? 0, figures.total);
    return paths
      .filter((path) => this.#leadsToFound?.[path] ?? true)
      .map((path) => {
        const times = figures.pathTimes(path);
        return {
          ...this.#branch(above, tree.callee[path]),
          ...times,
          paths: [path],
          colour: figures.verdicts.colour[path],
          opens: times.self < times.total,
        };
      });
  }

  /** @param {TreeRow | null} above @param {number} id @returns {TreeRow} */
  #branch(above, id) {
    return {
      id,
      above,
      key: `${above?.key ?? ""}/${id}`,
      depth: above ? above.depth + 1 : 0,
      paths: [],
      stacks: [],
      colour: 0,
      opens: false,
      self: 0,
      total: 0,
      waiting: 0,
    };
  }

  /** @param {TreeRow | null} above */
  #callers(above) {
    const {
      figures: { stackTime, verdicts },
      profile: { tree, stackPath, stackWaits },
    } = this.report;
    /** @type {TreeRow[]} */
    const rows = [];
    const places = new Int32Array(tree.functions.length);
    const [marked, { callee, parent }, { colour }] = [this.#leadsToFound, tree, verdicts];
    if (above && !above.depth) this.#gatherStacks(above);
    const count = above ? above.stacks.length : stackPath.length;
    for (let i = 0; i < count; i++) {
      const stack = above ? above.stacks[i] : i;
      const path = above ? parent[above.paths[i]] : stackPath[stack];
      if (!path || !stackTime[stack] || (marked && !marked[stackPath[stack]])) continue;
      const id = callee[path];
      const row = rows[(places[id] ||= rows.push(this.#branch(above, id))) - 1];
      row.colour = !row.total || row.colour === colour[path] ? colour[path] : 0;
      row.total += stackTime[stack];
      if (stackWaits[stack]) row.waiting += stackTime[stack];
      if (!above) continue;
      row.paths.push(path);
      row.stacks.push(stack);
    }
    for (const row of rows) {
      row.opens = tree.functions[row.id].kind !== "process";
      row.self = above ? 0 : row.total;
    }
    return rows.sort((left, right) => right.total - left.total);
  }

  /** The top rows of the inverted tree hold every stack, so only an open one lists its own.
   * @param {TreeRow} row */
  #gatherStacks(row) {
    const { stackPath, tree } = this.report.profile;
    row.stacks = [];
    for (let stack = 1; stack < stackPath.length; stack++)
      if (tree.callee[stackPath[stack]] === row.id) row.stacks.push(stack);
    row.paths = row.stacks.map((stack) => stackPath[stack]);
  }

  /** Callers first. @param {Branch} row */
  #steps(row) {
    const steps = [row.id];
    for (let at = row.above; at; at = at.above) steps.push(at.id);
    return this.inverted ? steps : steps.reverse();
  }

  /** @param {TreeRow} row */
  #label({ id, key, depth, opens, colour }) {
    const { profile, found } = this.report;
    const label = functionLabel(profile.functions[id], colour, Boolean(found?.[id]));
    label.prepend(element("span", "twisty", !opens ? "" : this.#opened.has(key) ? "▾" : "▸"));
    // A deep stack starts again from the left, with its depth, so that names stay in sight.
    if (depth >= MAX_INDENTS) label.append(element("span", "muted", `depth ${depth}`));
    label.style.paddingLeft = `${(depth % MAX_INDENTS) * INDENT}px`;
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
    for (let count = 0; row?.opens && count < MAX_OPENED_AT_ONCE; count++) {
      this.#opened.add(row.key);
      [row] = this.#children(row);
    }
  }

  /** @param {TreeRow} row @param {string} key */
  #press(row, key) {
    const isOpen = row.opens && this.#opened.has(row.key);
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
