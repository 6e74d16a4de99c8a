// The "Regions" screen: the lengths of the regions of each name, with the longest ones below.
import { timeCell, toolbar } from "./cells.js";
import { element, swatch } from "./dom.js";
import { describeOwner, groupRegions } from "./events.js";
import { holdsSearch } from "./search.js";
import { Table } from "./table.js";
import { counted } from "./format.js";

const LONGEST_LISTED = 3;

/** A row stands for one region if it has `event`, and otherwise for its whole group.
 * @typedef {{group: import("./events.js").RegionGroup,
 *   event?: import("./data.js").TimelineEvent}} RegionRow */

/** @param {number} ns */
function exactMilliseconds(ns) {
  return (ns / 1e6).toLocaleString("en-US", { minimumFractionDigits: 3 });
}

export class RegionsScreen {
  name = "Regions";
  worksWithoutSamples = true;
  /** The names whose regions are all listed. @type {Set<string>} */
  #open = new Set();
  #hint = element("span", "muted");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    /** @param {string} title @param {"count" | "total" | "median" | "p99" | "max"} key
     * @param {(value: number) => string} format
     * @returns {import("./table.js").Column<RegionRow>} */
    const column = (title, key, format) => ({
      title,
      cell: ({ group, event }) =>
        !event ? format(group[key]) : key === "max" ? format(event.until - event.since) : "",
      rank: ({ group }) => group[key],
    });
    /** @type {Table<RegionRow>} */
    this.table = new Table(report.shell, {
      name: "regions",
      columns: [
        column("Count", "count", (count) => count.toLocaleString("en-US")),
        column("Total ms", "total", timeCell),
        column("Median ms", "median", exactMilliseconds),
        column("p99 ms", "p99", exactMilliseconds),
        column("Max ms", "max", exactMilliseconds),
        { title: "Region", classes: "wide", cell: (row) => this.#label(row) },
      ],
      identify: ({ group, event }) => event?.index ?? `=${group.name}`,
      open: (row) => this.#openRow(row),
      attributes: ({ event }) => ({ "aria-level": event ? "2" : "1" }),
    });
    this.parts = [toolbar(this.#hint), this.table.root];
  }

  /** @param {RegionRow} row */
  #label({ group: { name, regions }, event }) {
    const { profile, timeline } = this.report;
    if (event) {
      const time = element("span", "name", timeline.timeOf(event.since));
      const owner = element("span", "muted", describeOwner(profile, event));
      return element("span", "label inner", time, owner);
    }
    const arrow = regions.length <= LONGEST_LISTED ? "" : this.#open.has(name) ? "▾" : "▸";
    const parts = [swatch("region"), element("span", "name", name)];
    return element("span", "label", element("span", "twisty", arrow), ...parts);
  }

  /** @param {RegionRow} row */
  #openRow({ group: { name }, event }) {
    const { shell, timeline } = this.report;
    if (event) return shell.go(shell.screens[0].name, timeline.choicesFor(event));
    if (!this.#open.delete(name)) this.#open.add(name);
    this.show();
  }

  /** @param {string} effect */
  apply(effect) {
    const row = this.table.current;
    if (!row?.event || effect !== "focus") return false;
    this.#openRow(row);
    return true;
  }

  matches() {
    return this.table.matches(({ event }) => !event);
  }

  show() {
    const { profile, choices, shell } = this.report;
    const groups = groupRegions(profile, choices).filter(({ name }) =>
      holdsSearch(shell.search, name),
    );
    const wanted = profile.events[Number(this.table.wantedKey || NaN)];
    const rows = groups.flatMap((group) => {
      if (group.regions.indexOf(wanted) >= LONGEST_LISTED) this.#open.add(group.name);
      const listed = group.regions.slice(0, this.#open.has(group.name) ? Infinity : LONGEST_LISTED);
      return [{ group }, ...listed.map((event) => ({ group, event }))];
    });
    const count = groups.reduce((sum, group) => sum + group.count, 0);
    const scope = choices.range ? " in the range, each at its whole length" : "";
    const merged = count - groups.reduce((sum, { regions }) => sum + regions.length, 0);
    const caveat = merged
      ? `Thinned history has merged ${merged.toLocaleString("en-US")}, so the quantiles are estimates. `
      : "";
    this.#hint.textContent =
      `${counted(count, "region")}${scope}. ${caveat}` +
      "Double-click or Enter lists all of one name, or shows what one region did";
    this.table.show(rows);
  }
}
