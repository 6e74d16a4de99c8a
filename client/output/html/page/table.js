// A scrolling table of any length. Only the visible rows have DOM elements.
import { button, element, refill } from "./dom.js";

const ROW_HEIGHT = 24;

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
 * @property {(row: Row) => unknown} identify keeps the cursor on a row when the rows change
 * @property {(row: Row) => void} [select]
 * @property {(row: Row) => void} [open]
 * @property {(row: Row, key: string) => boolean} [press] returns true if it handled the key
 * @property {(row: Row) => Record<string, string>} [attributes]
 */

/** @template Row */
export class Table {
  /** @type {Row[]} */
  rows = [];
  cursor = -1;
  /** @type {Column<Row> | undefined} */
  #order;
  /** Saved here because an element loses its scroll position while another screen is shown. */
  #scrollTop = 0;
  #head = element("div", "row head");
  #body = element("div", "rows");

  /** @param {TableOptions<Row>} options */
  constructor(options) {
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

  /** @param {Row[]} rows */
  show(rows) {
    const { identify, columns } = this.options;
    const current = this.rows[this.cursor];
    const rank = this.#order?.rank;
    this.rows = rank ? [...rows].sort((left, right) => rank(right) - rank(left)) : rows;
    this.cursor = current ? this.rows.findIndex((row) => identify(row) === identify(current)) : -1;
    this.root.ariaRowCount = String(rows.length + 1);
    this.#body.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.root.scrollTop = this.#scrollTop;
    refill(
      this.#head,
      columns.map((column) => this.#heading(column)),
    );
    this.#draw();
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.rows.length) return;
    this.cursor = Math.max(0, Math.min(index, this.rows.length - 1));
    const top = this.cursor * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - this.root.clientHeight;
    this.root.scrollTop = this.#scrollTop = Math.min(top, Math.max(this.root.scrollTop, lowest));
    this.#draw();
    this.options.select?.(this.rows[this.cursor]);
  }

  /** @param {Column<Row>} column */
  #heading(column) {
    const sort = () => {
      this.#order = column;
      this.show(this.rows);
    };
    const title = column.rank ? button("", sort, column.title) : column.title;
    const cell = element("div", `cell ${column.classes ?? ""}`, title);
    cell.role = "columnheader";
    if (column === this.#order) cell.ariaSort = "descending";
    return cell;
  }

  #draw() {
    const first = Math.max(0, Math.floor(this.root.scrollTop / ROW_HEIGHT) - 4);
    const count = Math.ceil(this.root.clientHeight / ROW_HEIGHT) + 8;
    const rows = this.rows.slice(first, first + count);
    this.#body.replaceChildren(...rows.map((row, i) => this.#drawRow(row, first + i)));
    this.root.setAttribute("aria-activedescendant", `${this.options.name}-${this.cursor}`);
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
    if (event.key in moves) this.moveTo(this.cursor + moves[event.key]);
    else if (row && event.key === "Enter") this.options.open?.(row);
    else if (!row || !this.options.press?.(row, event.key)) return;
    event.preventDefault();
  }
}
