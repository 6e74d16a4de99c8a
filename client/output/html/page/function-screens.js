// The "Functions" and "Source" screens.
import { functionLabel, timeColumns, toolbar } from "./cells.js";
import { button, element } from "./dom.js";
import { holdsSearch } from "./search.js";
import { Table } from "./table.js";
import { counted, milliseconds } from "./format.js";

const MAX_OFFERED = 8;

/**
 * @typedef {import("./report.js").Report} Report
 * @typedef {import("./totals.js").Times & {id: number, colour?: number}} FunctionRow
 * @typedef {import("./totals.js").Times & {key: string, line: number, text: string}} SourceRow
 */

export class FunctionsScreen {
  name = "Functions";
  #count = element("span", "muted");

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Table<FunctionRow>} */
    this.table = new Table(report.shell, {
      name: "functions",
      columns: [
        ...timeColumns(report, ["self", "total"], { sortable: true }),
        {
          title: "Function",
          classes: "wide",
          cell: (/** @type {FunctionRow} */ { id, colour }) =>
            functionLabel(report.profile.functions[id], colour, Boolean(report.found?.[id])),
        },
      ],
      identify: (row) => row.id,
      select: (row) => ({ selection: [row.id] }),
      open: () => report.shell.go("Callers"),
    });
    this.parts = [toolbar(this.#count), this.table.root];
  }

  /** @returns {import("./shell.js").Highlight | null} */
  highlighted() {
    const id = this.table.current?.id;
    return id ? { id, steps: [id] } : null;
  }

  matches() {
    return this.table.matches(() => true);
  }

  show() {
    const { totals, found, shell } = this.report;
    const rows = totals.rank().filter(({ id }) => !found || found[id]);
    this.#count.textContent = `${counted(rows.length, "function")}${found ? " found" : ""}`;
    this.table.show(rows, shell.view.selection.at(-1));
  }
}

export class SourceScreen {
  name = "Source";
  #heading = element("div", "bar chosen");
  #message = element("div", "message");
  #subject = 0;
  #hottest = 0;

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    const whole = () => report.totals.functionTimes(this.#subject).total;
    /** @type {import("./table.js").Column<SourceRow>[]} */
    const columns = [
      ...timeColumns(report, ["self", "total"], { whole }).filter((_, index) => index !== 1),
      { title: "Line", classes: "narrow muted", cell: ({ line }) => String(line || "") },
      { title: "", classes: "wide", cell: (row) => this.#code(row) },
    ];
    /** @type {Table<SourceRow>} */
    this.table = new Table(report.shell, { name: "source", columns, identify: (row) => row.key });
    this.parts = [this.#heading, this.#message, this.table.root];
  }

  /** @param {SourceRow} row */
  #isFound({ line, text }) {
    const { search } = this.report.shell;
    return line && search && holdsSearch(search, text);
  }

  /** @param {SourceRow} row */
  #code(row) {
    const { line, text, total } = row;
    const node = element("span", line ? "code" : "muted", text || " ");
    node.classList.toggle("found", Boolean(this.#isFound(row)));
    if (total) node.style.setProperty("--part", `${8 + (47 * total) / this.#hottest}%`);
    return node;
  }

  /** @param {import("./data.js").SourceFile[]} files @returns {SourceRow[]} */
  #rows(files) {
    const heat = this.report.totals.sumRows();
    let remarks = 0;
    const remark = (/** @type {string} */ text) => ({
      key: `remark-${remarks++}`,
      line: 0,
      text,
      self: 0,
      total: 0,
      waiting: 0,
    });
    return files.flatMap(({ path, rows, isNewer }) => [
      remark(
        isNewer && rows.length ? `${path} (edited after the build: lines may have moved)` : path,
      ),
      ...(rows.length ? [] : [remark("Not saved: it was edited after the program started.")]),
      ...rows.flatMap(([id, line, text], index) => [
        ...(index && line > rows[index - 1][1] + 1 ? [remark("⋯")] : []),
        {
          key: `${line}:${path}`,
          line,
          text,
          self: heat.self[id],
          total: heat.total[id],
          waiting: heat.waiting[id],
        },
      ]),
    ]);
  }

  /** Returns buttons for the hottest functions that have source. @param {Set<number>} withSource */
  #suggestFunctions(withSource) {
    const { report } = this;
    const hottest = report.totals
      .rank()
      .filter(({ id }) => withSource.has(id))
      .slice(0, MAX_OFFERED);
    const go = (/** @type {number} */ id) => report.shell.go(this.name, { selection: [id] });
    return element(
      "div",
      "",
      ...hottest.map(({ id }) => button("name", () => go(id), report.profile.functions[id].name)),
    );
  }

  highlighted() {
    return this.#subject ? { id: this.#subject, steps: [this.#subject] } : null;
  }

  matches() {
    return this.table.matches((row) => this.#isFound(row));
  }

  show() {
    const {
      totals,
      profile: { source, functions },
    } = this.report;
    const withSource = new Set(source.files.map((file) => file.function));
    const id = this.report.subject((each) => withSource.has(each));
    this.#subject = id;
    const rows = this.#rows(source.files.filter((file) => file.function === id));
    const { self, total, colour } = totals.functionTimes(id);
    const unplaced = self - rows.reduce((sum, row) => sum + row.self, 0);
    const rest = rows.length && unplaced ? `; ${milliseconds(unplaced)} ms not on these lines` : "";
    this.#heading.replaceChildren(
      functionLabel(functions[id], colour),
      element(
        "span",
        "muted",
        `${milliseconds(total)} ms, ${milliseconds(self)} ms self${rest}`,
      ),
    );
    this.#message.textContent = withSource.size
      ? "This report has no source for this function. It holds only hot functions whose file " +
        "could be read; compiled code needs -g."
      : "This report has no source: it was made with --no-source, or none could be read.";
    if (!rows.length) this.#message.append(this.#suggestFunctions(withSource));
    this.#message.hidden = rows.length > 0;
    this.table.root.hidden = !rows.length;
    this.#hottest = rows.reduce((most, row) => Math.max(most, row.total), 0);
    const hottest = rows.find((row) => row.total === this.#hottest);
    this.table.show(rows, this.table.wantedKey || hottest?.key);
  }
}
