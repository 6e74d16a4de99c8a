// The "Processes" and "Events" screens.
import { meter, timeCell, toolbar } from "./cells.js";
import { element, swatch } from "./dom.js";
import { chosenEvents, describeOwner, EVENT_COLOURS, processesInRange } from "./events.js";
import { holdsSearch } from "./search.js";
import { Table } from "./table.js";
import { shownId } from "./thinning.js";
import { chosenThreads } from "./totals.js";
import { counted, duration, offset } from "./format.js";

/** @typedef {import("./data.js").Process & {index: number, cpu: number, waiting: number}}
 *   ProcessRow */

export class ProcessesScreen {
  name = "Processes";
  worksWithoutSamples = true;
  #hint = element("span", "muted");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    const cpu = () => report.totals.total[0] - report.totals.waiting[0];
    /** @type {import("./table.js").Column<ProcessRow>[]} */
    const columns = [
      { title: "CPU ms", cell: (row) => timeCell(row.cpu), rank: (row) => row.cpu },
      { title: "%", classes: "narrow", cell: (row) => meter(row.cpu, cpu()) },
      { title: "Waiting ms", cell: (row) => timeCell(row.waiting), rank: (row) => row.waiting },
      {
        title: "Started",
        cell: ({ start }) => (start === undefined ? "" : start < 0 ? "earlier" : offset(start)),
      },
      { title: "Ended", cell: ({ end }) => (end === undefined ? "" : offset(end)) },
      { title: "Process", classes: "wide", cell: (row) => this.#label(row) },
    ];
    if (!report.profile.hasWaits) columns.splice(2, 1);
    /** @type {Table<ProcessRow>} */
    this.table = new Table(report.shell, {
      name: "processes",
      columns,
      identify: (row) => row.index,
      open: (row) => report.toggleTasks({ key: "pid", ids: [row.pid] }),
      depth: (row) => this.#depth(row),
      attributes: (row) => ({ "aria-level": String(this.#depth(row) + 1) }),
    });
    this.parts = [toolbar(this.#hint), this.table.root];
  }

  /** A sorted list is not a tree. @param {ProcessRow} row @returns {number} */
  #depth(row) {
    return this.table.order ? 0 : row.depth;
  }

  /** @param {ProcessRow} row */
  #isFound({ name, label, container, pid }) {
    const { search } = this.report.shell;
    return search && holdsSearch(search, name, label, container, shownId(pid));
  }

  /** @param {ProcessRow} row */
  #label(row) {
    return element(
      "span",
      "label",
      element("span", "twisty", this.#depth(row) ? "└" : ""),
      element("span", this.#isFound(row) ? "name found" : "name", row.label),
      element("span", "muted", shownId(row.pid)),
      row.container ? element("span", "muted", `in ${row.container}`) : "",
    );
  }

  /** @param {string} effect */
  apply(effect) {
    const { profile, choices } = this.report;
    const pid = this.table.current?.pid;
    if (pid === undefined || !["hide", "focus"].includes(effect)) return false;
    const chosen = chosenThreads(profile, choices);
    const pids = profile.threads.flatMap(({ process }, thread) =>
      chosen[thread] ? [profile.processes[process].pid] : [],
    );
    const ids = effect === "focus" ? [pid] : [...new Set(pids)].filter((each) => each !== pid);
    if (ids.length) this.report.choose({ tasks: { key: "pid", ids } });
    return ids.length > 0;
  }

  matches() {
    return this.table.matches((row) => this.#isFound(row));
  }

  show() {
    const { totals, choices } = this.report;
    const rows = processesInRange(totals, choices);
    const order = this.table.order ? "" : ", each under its parent";
    this.#hint.textContent =
      `${rows.length.toLocaleString("en-US")} ${rows.length === 1 ? "process" : "processes"}` +
      `${choices.range ? " in the range" : ""}${order}. Double-click or Enter filters by a process`;
    this.table.show(rows);
  }
}

export class EventsScreen {
  name = "Events";
  worksWithoutSamples = true;
  #hint = element("span", "muted");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Table<import("./data.js").TimelineEvent>} */
    this.table = new Table(report.shell, {
      name: "events",
      columns: [
        { title: "Clock", classes: "clock", cell: (row) => report.timeline.timeOf(row.since) },
        { title: "At", cell: (row) => offset(row.since) },
        {
          title: "Length",
          cell: ({ since, until }) => (until > since ? duration(until - since) : ""),
          rank: (row) => row.until - row.since,
        },
        {
          title: "Event",
          classes: "wide",
          cell: (row) =>
            element(
              "span",
              "label",
              swatch(EVENT_COLOURS[row.kind]),
              element("span", "name", row.name),
              element("span", "muted", row.kind),
              element("span", "muted owner", describeOwner(report.profile, row)),
            ),
        },
      ],
      identify: (row) => row.index,
      open: (row) => report.choose(report.timeline.choicesFor(row)),
    });
    this.parts = [toolbar(this.#hint), this.table.root];
  }

  /** @param {string} effect */
  apply(effect) {
    const row = this.table.current;
    if (!row || effect !== "focus") return false;
    this.table.options.open?.(row);
    return true;
  }

  matches() {
    return this.table.matches(() => true);
  }

  show() {
    const { profile, choices, shell } = this.report;
    const rows = chosenEvents(profile, choices).filter(
      (row) => !shell.search || holdsSearch(shell.search, row.name, describeOwner(profile, row)),
    );
    const all = counted(profile.events.length, "event");
    const part = rows.length < profile.events.length ? rows.length.toLocaleString("en-US") : "";
    this.#hint.textContent = profile.events.length
      ? `${part && `${part} of `}${all}. Double-click or Enter selects an event's time`
      : "No marks, regions or late library loads, and nothing lost";
    this.table.show(rows);
  }
}
