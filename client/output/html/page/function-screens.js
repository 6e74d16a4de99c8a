// The "Functions", "Callers" and "Source" screens.
import { functionLabel, timeColumns, toolbar } from "./cells.js";
import { button, element } from "./dom.js";
import { Table } from "./table.js";
import { counted, milliseconds, percent } from "./format.js";

const MAX_OFFERED = 8;

/**
 * @typedef {import("./report.js").Report} Report
 * @typedef {import("./totals.js").Times & {id: number, colour?: number}} FunctionRow
 * @typedef {import("./totals.js").Times & {key: string, line: number, text: string}} SourceRow
 */

/** @param {Report} report @param {string} title
 * @returns {import("./table.js").Column<FunctionRow>} */
function nameColumn(report, title) {
  const cell = (/** @type {FunctionRow} */ { id, colour }) =>
    functionLabel(report.profile.functions[id], colour, Boolean(report.found?.[id]));
  return { title, classes: "wide", cell };
}

export class FunctionsScreen {
  name = "Functions";
  #count = element("span", "muted");

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Table<FunctionRow>} */
    this.table = new Table({
      name: "functions",
      columns: [
        ...timeColumns(report, ["self", "total"], { sortable: true }),
        nameColumn(report, "Function"),
      ],
      identify: (row) => row.id,
      select: (row) => report.select(row.id),
      open: () => report.shell.go("Callers"),
    });
    this.parts = [toolbar(this.#count), this.table.root];
  }

  show() {
    const { totals, found } = this.report;
    const rows = totals.rank().filter(({ id }) => !found || found[id]);
    this.#count.textContent = `${counted(rows.length, "function")}${found ? " found" : ""}`;
    this.table.show(rows);
  }
}

export class CallersScreen {
  name = "Callers";
  #heading = toolbar();
  #subject = 0;

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    const whole = () => report.totals.functionTimes(this.#subject).total;
    /** @type {Table<FunctionRow>[]} */
    this.tables = [
      ["callers", "Called by"],
      ["callees", "Calls"],
    ].map(
      ([name, title]) =>
        new Table({
          name,
          columns: [...timeColumns(report, ["total"], { whole }), nameColumn(report, title)],
          identify: (/** @type {FunctionRow} */ row) => row.id,
          open: (row) => {
            report.select(row.id);
            this.show();
          },
        }),
    );
    this.parts = [this.#heading, ...this.tables.map(({ root }) => element("div", "half", root))];
  }

  show() {
    const { totals, profile } = this.report;
    const id = (this.#subject = this.report.subject(() => true));
    const { self, total, colour } = totals.functionTimes(id);
    this.#heading.replaceChildren(
      functionLabel(profile.functions[id], colour),
      element(
        "span",
        "muted spring",
        `${milliseconds(total)} ms, ${percent(self, total)} self`,
      ),
      element("span", "muted", "Double-click or Enter goes to a function"),
    );
    totals.neighbours(id).forEach((rows, side) => this.tables[side].show(rows));
  }
}

export class SourceScreen {
  name = "Source";
  #heading = toolbar();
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
    this.table = new Table({ name: "source", columns, identify: (row) => row.key });
    this.parts = [this.#heading, this.#message, this.table.root];
  }

  /** @param {SourceRow} row */
  #code({ line, text, total }) {
    const node = element("span", line ? "code" : "muted", text || " ");
    if (total) node.style.setProperty("--part", `${8 + (47 * total) / this.#hottest}%`);
    return node;
  }

  /** @param {import("./data.js").SourceFile[]} files @returns {SourceRow[]} */
  #rows(files) {
    const heat = this.report.totals.sumRows();
    const remark = (/** @type {string} */ text) => ({
      key: text,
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
          key: String(id),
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
    const go = (/** @type {number} */ id) => {
      report.select(id);
      report.shell.go(this.name);
    };
    return element(
      "div",
      "",
      ...hottest.map(({ id }) => button("name", () => go(id), report.profile.functions[id].name)),
    );
  }

  show() {
    const {
      totals,
      profile: { source, functions },
    } = this.report;
    const withSource = new Set(source.files.map((file) => file.function));
    const id = this.report.subject((each) => withSource.has(each));
    const isOther = id !== this.#subject;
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
    this.table.show(rows);
    if (!isOther) return;
    const hottest = rows.findIndex((row) => row.total === this.#hottest);
    this.table.moveTo(hottest + 5);
    this.table.moveTo(hottest);
  }
}
