// A scrolling table of any length. Only the visible rows have DOM elements. Its order and its
// highlighted row are part of the view.
import { button, element, refill } from "./dom.js";
import { listMatches } from "./search.js";

const ROW_HEIGHT = 24;
const INDENT = 14;
/** The width that indentation leaves for the last column's text. */
const MIN_TEXT_WIDTH = 240;

/** @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Node | string} cell
 * @property {string} [classes]
 * @property {(row: Row) => number} [rank] the sort key, if the column is sortable
 */

/** @template Row
 * @typedef {object} TableOptions
 * @property {string} name
 * @property {Column<Row>[]} columns
 * @property {(row: Row) => string | number} identify gives the row's key
 * @property {(row: Row) => Partial<import("./state.js").View>} [select] says how the view records
 *   that the row is highlighted. By default, its `row` has the key
 * @property {(row: Row) => number} [section] rows are in the order of their sections, and are
 *   sorted within each
 * @property {() => void} [moved]
 * @property {(row: Row) => number} [depth] indents the last column
 * @property {(row: Row) => void} [open]
 * @property {(row: Row, key: string) => boolean} [press] returns true if it handled the key
 * @property {(row: Row) => Record<string, string>} [attributes]
 */

/** @template Row */
export class Table {
  /** @type {Row[]} */
  rows = [];
  cursor = -1;
  /** Where the arrow keys go on from, after a filter has removed the highlighted row. */
  #lastCursor = 0;
  #key = "";
  #shownOrder = "";
  /** Saved here because an element loses its scroll position while another screen is shown. */
  #scrollTop = 0;
  #head = element("div", "row head");
  #body = element("div", "rows");

  /** @param {import("./shell.js").Shell} shell @param {TableOptions<Row>} options */
  constructor(shell, options) {
    this.shell = shell;
    this.options = options;
    this.root = element("div", "table", this.#head, this.#body);
    this.root.tabIndex = 0;
    this.root.role = options.attributes ? "treegrid" : "grid";
    this.root.ariaLabel = options.name;
    this.#head.role = "row";
    this.root.addEventListener("scroll", () => {
      this.#scrollTop = this.root.scrollTop;
      this.#draw();
    });
    this.root.addEventListener("keydown", (event) => this.#press(event));
    // The first click rebuilds the rows, so no dblclick event follows. #click() detects a double
    // click by the click count.
    this.#body.addEventListener("mousedown", (event) => this.#click(event));
    new ResizeObserver(() => this.#draw()).observe(this.root);
  }

  /** The highlighted row. @returns {Row | undefined} */
  get current() {
    return this.rows[this.cursor];
  }

  /** The key of the row that the view's `row` names in this table, or "". */
  get wantedKey() {
    const [prefix, { row }] = [`${this.options.name}:`, this.shell.view];
    return row.startsWith(prefix) ? row.slice(prefix.length) : "";
  }

  /** The column by which the user has sorted. */
  get order() {
    const { name, columns } = this.options;
    const sorted = this.shell.view.sort.split(",");
    return columns.find(({ title, rank }) => rank && sorted.includes(`${name}:${title}`));
  }

  /** @param {Row[]} rows @param {string | number} key of the row to highlight */
  show(rows, key = this.wantedKey) {
    const { identify, columns, section } = this.options;
    const { title = "", rank } = this.order ?? {};
    const wanted = String(key);
    const wasInView = this.#isInView(this.cursor);
    this.rows = rank ? [...rows].sort((left, right) => rank(right) - rank(left)) : rows;
    if (section) this.rows = [...this.rows].sort((left, right) => section(left) - section(right));
    this.cursor = wanted ? this.rows.findIndex((row) => String(identify(row)) === wanted) : -1;
    this.root.ariaRowCount = String(rows.length + 1);
    this.#body.style.height = `${rows.length * ROW_HEIGHT}px`;
    refill(
      this.#head,
      columns.map((column) => this.#heading(column)),
    );
    const isResorted = title !== this.#shownOrder;
    this.#scrollTo(isResorted ? 0 : this.#scrollTop);
    const follows = wanted !== this.#key || (wasInView && !isResorted);
    if (follows && this.current && !this.#isInView(this.cursor))
      this.#scrollTo((this.cursor + 1) * ROW_HEIGHT - this.root.clientHeight / 2);
    if (this.current) this.#lastCursor = this.cursor;
    else if ((wanted && wanted !== this.#key) || isResorted) this.#lastCursor = 0;
    [this.#key, this.#shownOrder] = [this.current ? wanted : this.#key, title];
    this.#draw();
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.root.scrollTop = top;
    this.#scrollTop = this.root.scrollTop;
  }

  /** @param {number} index */
  #isInView(index) {
    const top = index * ROW_HEIGHT - this.#scrollTop;
    return top >= 0 && top + 2 * ROW_HEIGHT <= this.root.clientHeight;
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.rows.length) return;
    const { name, identify, select, moved } = this.options;
    this.cursor = this.#lastCursor = Math.max(0, Math.min(index, this.rows.length - 1));
    const row = this.rows[this.cursor];
    this.#key = String(identify(row));
    const top = this.cursor * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - this.root.clientHeight;
    this.#scrollTo(Math.min(top, Math.max(this.root.scrollTop, lowest)));
    this.#draw();
    moved?.();
    this.shell.adjust(select?.(row) ?? { row: `${name}:${this.#key}` });
  }

  dropCursor() {
    this.cursor = -1;
    this.#draw();
  }

  /** @param {(row: Row) => unknown} isFound */
  matches(isFound) {
    return listMatches(this.rows, isFound, this.cursor, (index) => this.moveTo(index));
  }

  /** Sorts by the column, or restores the first order if the table is sorted by it already.
   * @param {Column<Row>} column */
  #sort(column) {
    const prefix = `${this.options.name}:`;
    const kept = this.shell.view.sort.split(",").filter((each) => each && !each.startsWith(prefix));
    if (column !== this.order) kept.push(prefix + column.title);
    this.shell.change({ sort: kept.join() });
    // The table is at its top now, and keys must not act on a row that is out of sight.
    if (this.current && !this.#isInView(this.cursor)) this.moveTo(0);
  }

  /** @param {Column<Row>} column */
  #heading(column) {
    const title = column.rank ? button("", () => this.#sort(column), column.title) : column.title;
    const cell = element("div", `cell ${column.classes ?? ""}`, title);
    cell.role = "columnheader";
    if (column === this.order) cell.ariaSort = "descending";
    return cell;
  }

  #draw() {
    const first = Math.max(0, Math.floor(this.root.scrollTop / ROW_HEIGHT) - 4);
    const count = Math.ceil(this.root.clientHeight / ROW_HEIGHT) + 8;
    const rows = this.rows.slice(first, first + count);
    const nodes = rows.map((row, i) => this.#drawRow(row, first + i));
    if (this.options.depth && rows.length) this.#indent(nodes, rows.map(this.options.depth));
    this.#body.replaceChildren(...nodes);
    this.root.classList.toggle("has-cursor", this.cursor >= 0);
    this.root.setAttribute("aria-activedescendant", `${this.options.name}-${this.cursor}`);
  }

  /** Indents so that every name stays visible at any depth. The levels above all of the drawn rows
   * give up their room first, and then the steps get smaller.
   * @param {HTMLElement[]} nodes @param {number[]} depths */
  #indent(nodes, depths) {
    const width = /** @type {HTMLElement} */ (this.#head.lastElementChild).offsetWidth;
    const room = Math.max(width - MIN_TEXT_WIDTH, 0);
    const [least, most] = [Math.min(...depths), Math.max(...depths)];
    const base = Math.max(0, Math.min(least, Math.ceil(most - room / INDENT)));
    const step = Math.min(INDENT, room / Math.max(most - base, 1));
    nodes.forEach((node, i) => {
      const label = /** @type {HTMLElement} */ (node.lastElementChild?.firstElementChild);
      label.style.paddingLeft = `${Math.round((depths[i] - base) * step)}px`;
      if (base && depths[i] % 5 === 0) label.append(element("span", "muted", `depth ${depths[i]}`));
    });
  }

  /** @param {Row} row @param {number} index */
  #drawRow(row, index) {
    const cells = this.options.columns.map(({ cell, classes }) =>
      Object.assign(element("div", `cell ${classes ?? ""}`, cell(row)), { role: "gridcell" }),
    );
    const node = element("div", index % 2 ? "row odd" : "row", ...cells);
    node.id = `${this.options.name}-${index}`;
    node.role = "row";
    node.ariaRowIndex = String(index + 2);
    node.ariaSelected = String(index === this.cursor);
    node.style.top = `${index * ROW_HEIGHT}px`;
    for (const [name, value] of Object.entries(this.options.attributes?.(row) ?? {}))
      node.setAttribute(name, value);
    return node;
  }

  /** @param {MouseEvent} event */
  #click(event) {
    event.preventDefault();
    this.root.focus({ preventScroll: true });
    this.moveTo(Math.floor((event.clientY - this.#body.getBoundingClientRect().top) / ROW_HEIGHT));
    if (event.detail === 2 || /** @type {Element} */ (event.target).matches(".twisty"))
      this.options.open?.(this.rows[this.cursor]);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.target !== this.root || event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.floor(this.root.clientHeight / ROW_HEIGHT) - 2;
    /** @type {Record<string, number>} */
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
    };
    const row = this.rows[this.cursor];
    const move = moves[event.key];
    if (row && this.options.press?.(row, event.key)) return event.preventDefault();
    if (move) this.moveTo(row || !isFinite(move) ? this.cursor + move : this.#lastCursor);
    else if (row && event.key === "Enter") this.options.open?.(row);
    else return;
    event.preventDefault();
  }
}
