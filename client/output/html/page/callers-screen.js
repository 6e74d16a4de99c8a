// The "Callers" screen: one function's time, split among its callers and among its callees, and by
// the lines of those calls.
import { sumCallSites } from "./call-sites.js";
import { functionLabel, timeColumns, toolbar } from "./cells.js";
import { element } from "./dom.js";
import { listMatches } from "./search.js";
import { Table } from "./table.js";
import { milliseconds, percent } from "./format.js";

/** A single call site is shown beside its function. Several get a row each, with `isInner`.
 * @typedef {import("./totals.js").Times & {id: number, isInner?: boolean,
 *   site?: import("./call-sites.js").CallSite}} CallRow */

/** @param {import("./call-sites.js").CallSite} site */
function describeSite({ path, line }) {
  return path && line ? `${path.split("/").at(-1)}:${line}` : "unknown line";
}

export class CallersScreen {
  name = "Callers";
  #heading = toolbar();
  #subject = 0;

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    const whole = () => report.totals.functionTimes(this.#subject).total;
    /** @type {Table<CallRow>[]} */
    this.tables = [
      ["callers", "Called by"],
      ["callees", "Calls"],
    ].map(
      ([name, title], side) =>
        new Table(report.shell, {
          name,
          columns: [
            ...timeColumns(report, ["total"], { whole }),
            { title, classes: "wide", cell: (/** @type {CallRow} */ row) => this.#label(row) },
          ],
          identify: ({ id, isInner, site }) => (isInner ? `${id}-${site?.site}` : id),
          moved: () => this.#leave(1 - side),
          press: (_, key) => this.#cross(side, key),
          open: (row) => this.#open(side, row),
        }),
    );
    this.parts = [this.#heading, ...this.tables.map(({ root }) => element("div", "half", root))];
  }

  /** @param {CallRow} row */
  #label({ id, isInner, site }) {
    const { profile, found } = this.report;
    const place = site ? describeSite(site) : "";
    if (isInner) return element("span", "label inner", element("span", "muted site", place));
    const label = functionLabel(profile.functions[id], 0, Boolean(found?.[id]));
    if (site?.line) label.append(element("span", "muted site", `at ${place}`));
    return label;
  }

  /** Only one thing is highlighted: a row of either table, or else the function in the heading.
   * @param {number} side */
  #leave(side) {
    this.tables[side].dropCursor();
    this.#heading.classList.remove("chosen");
  }

  /** Lets the arrow keys run on from one table into the other, and up to the heading.
   * @param {number} side @param {string} key */
  #cross(side, key) {
    const [callers, callees] = this.tables;
    const { cursor, rows } = this.tables[side];
    if (key === "Escape" || (key === "ArrowUp" && !side && !cursor)) {
      this.report.shell.adjust({ row: "" });
      this.report.shell.show();
    } else if (key === "ArrowDown" && !side && cursor === rows.length - 1 && callees.rows.length) {
      callees.moveTo(0);
      callees.root.focus();
    } else if (key === "ArrowUp" && side && !cursor) {
      callers.moveTo(callers.rows.length - 1);
      callers.root.focus();
    } else {
      return false;
    }
    return true;
  }

  /** Goes to the function, or from the row of a call site to its line.
   * @param {number} side @param {CallRow} row */
  #open(side, { id, isInner, site }) {
    const { shell } = this.report;
    if (!isInner || !site?.line) return shell.go(this.name);
    const row = `source:${site.line}:${site.path}`;
    shell.go("Source", { selection: [side ? this.#subject : id], row });
  }

  highlighted() {
    const subject = this.#subject;
    const [caller, callee] = this.tables.map(({ current }) => current?.id);
    if (caller) return { id: caller, steps: [caller, subject] };
    if (callee) return { id: callee, steps: [subject, callee] };
    return subject ? { id: subject, steps: [subject] } : null;
  }

  matches() {
    const [callers, callees] = this.tables;
    const split = callers.rows.length;
    return listMatches(
      [...callers.rows, ...callees.rows],
      ({ id, isInner }) => !isInner && this.report.found?.[id],
      callees.current ? split + callees.cursor : callers.cursor,
      (index) => {
        if (index < split) callers.moveTo(index);
        else callees.moveTo(index - split);
        this.report.shell.show();
      },
    );
  }

  show() {
    const { totals, profile } = this.report;
    const id = (this.#subject = this.report.subject(() => true));
    const { self, total, colour } = totals.functionTimes(id);
    this.#heading.replaceChildren(
      functionLabel(profile.functions[id], colour),
      element("span", "muted spring", `${milliseconds(total)} ms, ${percent(self, total)} self`),
      element("span", "muted", "Double-click or Enter goes to a function or a line"),
    );
    const sitesBySide = sumCallSites(totals, id);
    totals.neighbours(id).forEach((neighbours, side) => {
      const rows = neighbours.flatMap((row) => {
        const sites = sitesBySide[side].get(row.id) ?? [];
        if (sites.length < 2) return [{ ...row, site: sites[0] }];
        return [row, ...sites.map((site) => ({ ...row, ...site, site, isInner: true }))];
      });
      this.tables[side].show(rows);
    });
    this.#heading.classList.toggle("chosen", !this.tables.some(({ current }) => current));
  }
}
