// The "Processes" and "Events" screens.
import { meter, timeCell, toolbar } from "./cells.js";
import { element, swatch } from "./dom.js";
import { Table } from "./table.js";
import { EVENT_COLOURS } from "./timeline.js";
import { duration, offset } from "./format.js";

/** @typedef {import("./data.js").Process & {index: number, cpu: number, waiting: number}}
 *   ProcessRow */

export class ProcessesScreen {
  name = "Processes";

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    const cpu = () => report.totals.total[0] - report.totals.waiting[0];
    /** @type {import("./table.js").Column<ProcessRow>[]} */
    const columns = [
      { title: "CPU ms", cell: (row) => timeCell(row.cpu) },
      { title: "%", classes: "narrow", cell: (row) => meter(row.cpu, cpu()) },
      { title: "Waiting ms", cell: (row) => timeCell(row.waiting) },
      {
        title: "Started",
        cell: ({ start }) => (start === undefined ? "" : start < 0 ? "earlier" : offset(start)),
      },
      { title: "Ended", cell: ({ end }) => (end === undefined ? "" : offset(end)) },
      { title: "Process", classes: "wide", cell: (row) => this.#label(row) },
    ];
    if (!report.profile.hasWaits) columns.splice(2, 1);
    this.table = new Table({
      name: "processes",
      columns,
      identify: (row) => row.index,
      open: (row) => report.toggleTasks("pid", [row.pid]),
      attributes: (row) => ({ "aria-level": String(row.depth + 1) }),
    });
    const hint = "Each process is under its parent. Double-click or Enter filters by a process";
    this.parts = [toolbar(element("span", "muted", hint)), this.table.root];
  }

  /** @param {ProcessRow} row */
  #label({ name, pid, depth }) {
    const label = element(
      "span",
      "label",
      element("span", "twisty", depth ? "└" : ""),
      element("span", "name", name || "[unknown]"),
      element("span", "muted", String(pid)),
    );
    label.style.paddingLeft = `${Math.min(depth, 32) * 16}px`;
    return label;
  }

  show() {
    this.table.show(this.report.totals.sumProcesses());
  }
}

export class EventsScreen {
  name = "Events";

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    this.events = [...report.profile.events].sort((left, right) => left.since - right.since);
    /** @type {import("./table.js").Column<import("./data.js").TimelineEvent>[]} */
    const columns = [
      { title: "At", cell: (row) => offset(row.since), rank: (row) => -row.since },
      {
        title: "Length",
        cell: ({ since, until }) => (until > since ? duration(until - since) : ""),
        rank: (row) => row.until - row.since,
      },
      { title: "Pid", cell: (row) => String(row.pid || "") },
      { title: "Tid", cell: (row) => String(row.tid || "") },
      {
        title: "Event",
        classes: "wide",
        cell: ({ kind, name }) =>
          element(
            "span",
            "label",
            swatch(EVENT_COLOURS[kind]),
            element("span", "name", name),
            element("span", "muted", kind),
          ),
      },
    ];
    this.table = new Table({
      name: "events",
      columns,
      identify: (row) => row,
      open: (row) => report.timeline.selectEvent(row),
    });
    const hint = this.events.length
      ? "Double-click or Enter selects an event's time"
      : "No marks, regions or late library loads, and nothing lost";
    this.parts = [toolbar(element("span", "muted", hint)), this.table.root];
  }

  show() {
    const query = this.report.shell.search.toLowerCase();
    this.table.show(this.events.filter(({ name }) => name.toLowerCase().includes(query)));
  }
}
