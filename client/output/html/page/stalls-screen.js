// The "Stalls" screen: one wait, with its stack beside what the other threads did meanwhile.
import { foldLabel, functionLabel, placeLabel, reasonLabel, toolbar } from "./cells.js";
import { button, element, swatch } from "./dom.js";
import { RUNNING, sumMeanwhile } from "./meanwhile.js";
import { listMatches } from "./search.js";
import { Table } from "./table.js";
import { isPool, shownId } from "./thinning.js";
import { counted, milliseconds } from "./format.js";
import { describeStall } from "./stall-lanes.js";
import { stallOfThread } from "./stalls.js";
import { blamedPath } from "./wait-function.js";
import { reasonColour, REASONS } from "./waits.js";

/**
 * @typedef {import("./stalls.js").Stall} Stall
 * @typedef {import("./meanwhile.js").Activity} Activity
 * @typedef {Activity & {fold?: string}} ActivityRow A row with `fold` sums up idle activities.
 */

/** Returns the row that stands for `members`. @param {Activity[]} members
 * @param {string} key @param {string} where @returns {ActivityRow} */
function sumActivities(members, key, where) {
  return {
    ...members[0],
    key,
    fold: `Idle in ${where}`,
    time: members.reduce((sum, { time }) => sum + time, 0),
    isSummed: members.some(({ isSummed }) => isSummed),
    threads: new Set(members.flatMap(({ threads }) => [...threads])),
  };
}

export class StallsScreen {
  name = "Stalls";
  worksWithoutSamples = true;
  /** The keys of the idle rows that are open. @type {Set<string>} */
  #opened = new Set();
  #title = element("span", "stall-title spring");
  #place = element("span", "muted");
  #steppers = [
    button("", () => this.step(-1), "Longer"),
    button("", () => this.step(1), "Shorter"),
  ];
  #hint = element("div", "bar muted");
  /** @type {{stall?: Stall, activities: Activity[]}} */
  #meanwhile = { activities: [] };
  #blamed = 0;

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    /** Its rows are paths. @type {Table<number>} */
    this.frames = new Table(report.shell, {
      name: "frames",
      columns: [{ title: "Waited in", classes: "wide", cell: (path) => this.#frameLabel(path) }],
      identify: (path) => report.profile.tree.depth[path],
      moved: () => this.table.dropCursor(),
      press: (_, key) => key === "ArrowRight" && this.#cross(this.table, 0),
      open: () => report.shell.go("Source"),
    });
    /** @type {Table<ActivityRow>} */
    this.table = new Table(report.shell, {
      name: "meanwhile",
      columns: [
        {
          title: "Total ms",
          classes: "clock",
          cell: ({ time, isSummed }) => (isSummed ? "~" : "") + milliseconds(time),
        },
        { title: "State", classes: "word", cell: (row) => this.#state(row) },
        { title: "Meanwhile", classes: "wide", cell: (row) => this.#activityLabel(row) },
      ],
      identify: ({ key }) => key,
      moved: () => this.frames.dropCursor(),
      press: (_, key) =>
        key === "ArrowLeft" && this.#cross(this.frames, this.frames.rows.indexOf(this.#blamed)),
      open: (row) => this.#open(row),
    });
    [this.#steppers[0].title, this.#steppers[1].title] = ["[", "]"].map((key) => `Key: ${key}`);
    this.panes = element("div", "panes", this.frames.root, this.table.root);
    this.parts = [toolbar(this.#title, this.#place, ...this.#steppers), this.panes, this.#hint];
    this.parts[0].classList.add("one-line");
  }

  /** The stall that the view names. If it is not in the range, the longest one that is. */
  get stall() {
    const { stalls, choices, shell } = this.report;
    const [from, to] = choices.range ?? [-Infinity, Infinity];
    const [tid, time] = shell.view.stall;
    const inRange = stalls.filter(({ since, until }) => since < to && until > from);
    return stallOfThread(inRange, tid, time) ?? inRange.at(0);
  }

  /** Selects the next shorter or longer stall. From another screen, it shows the current one first.
   * @param {1 | -1} direction */
  step(direction) {
    const { stalls, shell } = this.report;
    const { stall } = this;
    const next = stall ? stalls.indexOf(stall) + (shell.screen === this ? direction : 0) : 0;
    if (stalls[next]) this.report.selectStall(stalls[next]);
  }

  /** @param {{moveTo: (index: number) => void, root: HTMLElement, rows: unknown[]}} table
   * @param {number} index */
  #cross(table, index) {
    table.moveTo(index);
    if (table.rows.length) table.root.focus();
    return true;
  }

  /** @param {number} path */
  #frameLabel(path) {
    const { profile, found } = this.report;
    const id = profile.tree.functionId[path];
    const label = functionLabel(profile.functions[id], 0, Boolean(found?.[id]));
    label.classList.toggle("blamed", path === this.#blamed);
    return label;
  }

  /** @param {ActivityRow} row */
  #state({ fold, reason }) {
    if (fold) return "";
    if (reason === RUNNING) return element("span", "", swatch("user"), "running");
    // Beside "running", the reason's own name would read as its opposite.
    return reasonLabel(reason, REASONS[reason] === "cpu" ? "runnable" : undefined);
  }

  /** @param {ActivityRow} row */
  #activityLabel({ fold, key, id, isIdle, process, threads }) {
    const { profile, found } = this.report;
    const [first] = threads;
    const tids = new Set([...threads].map((each) => profile.threads[each].tid));
    const count = counted(tids.size, "thread");
    if (fold) return foldLabel(this.#opened.has(key), `${fold}: ${count}`);
    const { label: owner, pid } = profile.processes[process];
    const { name, tid } = profile.threads[first];
    const only = tid === pid ? "" : `, thread ${name} ${tid}`;
    const which = isPool(pid) ? "" : tids.size > 1 ? `, ${count}` : only;
    const info = profile.functions[id];
    const label = placeLabel(info, `${owner} ${shownId(pid)}${which}`, Boolean(found?.[id]));
    label.classList.toggle("inner", isIdle);
    return label;
  }

  /** Opens a row of idle threads, or shows the flame graph of the row's threads during the stall.
   * @param {ActivityRow} row */
  #open({ fold, key, id, isIdle, threads }) {
    const { shell, profile, choices, timeline } = this.report;
    if (fold) {
      if (!this.#opened.delete(key)) this.#opened.add(key);
      return shell.show();
    }
    const { since, until } = /** @type {Stall} */ (this.stall);
    shell.go(shell.screens[0].name, {
      range: timeline.fit([since, until]),
      tasks: { key: "tid", ids: [...new Set([...threads].map((at) => profile.threads[at].tid))] },
      selection: [id],
      reason: [],
      "no-idle": choices["no-idle"] && !isIdle,
    });
  }

  /** @returns {import("./shell.js").Highlight | null} */
  highlighted() {
    const { tree } = this.report.profile;
    const [path, row] = [this.frames.current, this.table.current];
    if (path) return { id: tree.functionId[path], steps: tree.steps(path) };
    return row && !row.fold ? { id: row.id, steps: [row.id] } : null;
  }

  matches() {
    const { frames, table, report } = this;
    const split = frames.rows.length;
    return listMatches(
      [
        ...frames.rows.map((path) => report.profile.tree.functionId[path]),
        ...table.rows.map(({ id, fold }) => (fold ? 0 : id)),
      ],
      (id) => report.found?.[id],
      table.current ? split + table.cursor : frames.cursor,
      (index) => (index < split ? frames.moveTo(index) : table.moveTo(index - split)),
    );
  }

  /** The stalled thread's own process comes first, since the cause is most often there.
   * @param {Stall} stall @returns {ActivityRow[]} */
  #activityRows(stall) {
    const { profile } = this.report;
    if (this.#meanwhile.stall !== stall)
      this.#meanwhile = { stall, activities: sumMeanwhile(profile, stall) };
    const { process } = profile.threads[stall.thread];
    return ["own", "other"].flatMap((key) => {
      const isOwn = key === "own";
      const all = this.#meanwhile.activities.filter((each) => (each.process === process) === isOwn);
      const idle = all.filter(({ isIdle }) => isIdle);
      if (idle.some((each) => each.key === this.table.wantedKey)) this.#opened.add(key);
      const where = isOwn ? "this process" : "other processes";
      return [
        ...all.filter(({ isIdle }) => !isIdle),
        ...(idle.length ? [sumActivities(idle, key, where)] : []),
        ...(this.#opened.has(key) ? idle : []),
      ];
    });
  }

  /** @param {Stall | undefined} stall */
  #showHeading(stall) {
    const { stalls, profile, timeline } = this.report;
    const index = stall ? stalls.indexOf(stall) : -1;
    const [what, ...details] = stall ? describeStall(profile, timeline.clock, stall) : [];
    this.#title.replaceChildren(
      stall ? swatch(reasonColour(stall.reason)) : "",
      element("strong", "", what ?? "No thread was held up in this range, with these filters."),
      element("span", "muted", details.join(", ")),
    );
    this.#title.title = this.#title.innerText;
    const [place, count] = [index + 1, stalls.length].map((each) => each.toLocaleString("en-US"));
    this.#place.textContent = stall ? `${place} of ${count}` : "";
    this.#steppers[0].toggleAttribute("disabled", index <= 0);
    this.#steppers[1].toggleAttribute("disabled", index + 1 >= stalls.length);
  }

  show() {
    const { tree, stackPath } = this.report.profile;
    const { stall } = this;
    this.#showHeading(stall);
    const rows = stall ? this.#activityRows(stall) : [];
    this.panes.hidden = !stall;
    this.#hint.hidden = !stall;
    this.#hint.textContent = !rows.length
      ? "This report has no other thread at that time."
      : "Other threads are listed whatever this page's filters." +
        (rows.some(({ isSummed }) => isSummed) ? " ~ is statistical." : "");
    const leaf = stall ? stackPath[stall.stack] : 0;
    this.#blamed = stall ? blamedPath(this.report.profile, leaf) : 0;
    const paths = [];
    for (let path = leaf; path; path = tree.parent[path]) paths.push(path);
    this.table.show(rows);
    const depth = this.frames.wantedKey || tree.depth[this.#blamed];
    this.frames.show(paths.reverse(), this.table.current ? "" : depth);
  }
}
