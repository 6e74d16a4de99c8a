// The "Waits" screen: the places where threads waited, with the idle ones in one row that opens.
import { foldLabel, placeLabel, reasonLabel, toolbar } from "./cells.js";
import { element } from "./dom.js";
import { holdsSearch } from "./search.js";
import { Table } from "./table.js";
import { counted, milliseconds } from "./format.js";
import { rankPlaces } from "./wait-places.js";
import { REASONS } from "./waits.js";

const IDLE_KEY = "idle";

/**
 * @typedef {import("./wait-places.js").Place} Place
 * @typedef {Place & {members?: Place[]}} PlaceRow The row that sums up idle places has `members`.
 */

/** @param {Place[]} members @returns {PlaceRow} */
function sumIdle(members) {
  const sum = (/** @type {"total" | "summed" | "count"} */ key) =>
    members.reduce((all, place) => all + place[key], 0);
  return {
    ...members[0],
    key: IDLE_KEY,
    members,
    total: sum("total"),
    summed: sum("summed"),
    count: sum("count"),
    tids: new Set(members.flatMap(({ tids }) => [...tids])),
  };
}

/** @param {PlaceRow} row */
function longestCell({ members, longest, stall }) {
  return members || !stall ? "" : `${stall.isCut ? ">" : ""}${milliseconds(longest)}`;
}

/** Returns the columns of figures. In any order, the idle places stay below their row.
 * @returns {import("./table.js").Column<PlaceRow>[]} */
function placeColumns() {
  const sign = (/** @type {PlaceRow} */ { summed }) => (summed ? "~" : "");
  return [
    {
      title: "Total ms",
      classes: "clock",
      cell: (row) => sign(row) + milliseconds(row.total),
      rank: (row) => row.total,
    },
    {
      title: "Count",
      cell: (row) => sign(row) + row.count.toLocaleString("en-US"),
      rank: (row) => row.count,
    },
    { title: "Longest ms", cell: longestCell, rank: (row) => row.longest },
    {
      title: "Threads",
      classes: "short",
      cell: (row) => row.tids.size.toLocaleString("en-US"),
      rank: (row) => row.tids.size,
    },
    {
      title: "Reason",
      classes: "word",
      cell: (row) => (row.members ? "" : reasonLabel(row.reason)),
    },
  ];
}

export class WaitsScreen {
  name = "Waits";
  /** The row of idle places is there even while idle waits are hidden. */
  worksWithoutSamples = true;
  #listsIdle = false;
  #hint = element("span", "muted");
  /** @type {{totals?: import("./totals.js").Totals, places: Place[]}} */
  #ranked = { places: [] };

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Table<PlaceRow>} */
    this.table = new Table(report.shell, {
      name: "waits",
      columns: [
        ...placeColumns(),
        { title: "Function", classes: "wide", cell: (row) => this.#label(row) },
      ],
      identify: ({ key }) => key,
      section: ({ members, isIdle }) => (members ? 1 : isIdle ? 2 : 0),
      open: (row) => this.#open(row),
    });
    this.parts = [toolbar(this.#hint), this.table.root];
  }

  /** @param {PlaceRow} row */
  #label({ id, root, isIdle, members }) {
    const { profile, found } = this.report;
    const count = counted(members?.length ?? 0, "place");
    if (members) return foldLabel(this.#listsIdle, `Idle: waiting for work in ${count}`);
    const { functions } = profile;
    const label = placeLabel(functions[id], functions[root].name, Boolean(found?.[id]));
    label.classList.toggle("inner", isIdle);
    return label;
  }

  /** @param {PlaceRow} row */
  #open({ members, stall, isIdle }) {
    const { shell, choices } = this.report;
    if (members) {
      this.#listsIdle = !this.#listsIdle;
      shell.show();
    } else if (stall && !isIdle) {
      this.report.selectStall(stall);
    } else {
      const selection = [this.highlighted()?.id ?? 0];
      shell.go("Callers", { selection, "no-idle": choices["no-idle"] && !isIdle });
    }
  }

  /** @returns {import("./shell.js").Highlight | null} */
  highlighted() {
    const row = this.table.current;
    return row && !row.members ? { id: row.id, steps: [row.id] } : null;
  }

  matches() {
    return this.table.matches(({ members }) => !members);
  }

  show() {
    const { totals, choices, profile, found, shell } = this.report;
    if (this.#ranked.totals !== totals)
      this.#ranked = { totals, places: rankPlaces(totals, { ...choices, "no-idle": false }) };
    const places = this.#ranked.places.filter(
      ({ id, root, reason }) =>
        !found ||
        found[id] ||
        holdsSearch(shell.search, profile.functions[root].name, REASONS[reason]),
    );
    const [stalled, idle] = [false, true].map((isIdle) =>
      places.filter((place) => place.isIdle === isIdle),
    );
    this.#listsIdle ||= idle.some(({ key }) => key === this.table.wantedKey);
    const listed = this.#listsIdle ? places : stalled;
    this.#hint.textContent = [
      stalled.length
        ? "Double-click or Enter shows a place's longest wait."
        : `No thread ${idle.length ? "was held up" : "waited"} here.`,
      places.some(({ summed }) => summed) &&
        "~ includes short waits, whose division among callers is statistical.",
      listed.some(({ stall }) => stall?.isCut) && "> goes on beyond the range.",
    ]
      .filter(Boolean)
      .join(" ");
    this.table.show(idle.length ? [...listed, sumIdle(idle)] : listed);
  }
}
