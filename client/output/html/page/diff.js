// The page for a diff: a flame graph coloured by change, and tables of the functions and the waits
// that changed most.
import { functionLabel, placeLabel, reasonLabel, timeCell, toolbar } from "./cells.js";
import { isRanked, PathTree, readColumn, readJson, shownAs } from "./data.js";
import { button, byId, element, legend } from "./dom.js";
import { Flame } from "./flame.js";
import { holdsSearch, searchFunctions } from "./search.js";
import { showHeading } from "./shell.js";
import { Table } from "./table.js";
import { milliseconds, percent } from "./format.js";
import { REASONS } from "./waits.js";

/**
 * @typedef {{cpuChange: number, cpuNoise: number, hasWaits: boolean, basis: string,
 *   unit: string, warnings: string[], causes: CauseLine[], waits: DiffWait[],
 *   idleLeftOut: [before: number, after: number],
 *   functions: import("./data.js").FunctionInfo[],
 *   sides: {origin: string, summary: import("./data.js").Summary}[]}} DiffJson
 * @typedef {{text: string, isDetail: boolean, direction: number, calls: number[]}} CauseLine The
 *   line ends with the path whose function ids are in `calls`.
 * @typedef {{reason: number, isSummed: boolean, calls: number[]}} DiffWait a place where threads
 *   waited. `calls` leads from its root to its function.
 * @typedef {ReturnType<typeof readChanges>} Changes
 */

const SHOWN_CALLS = 5;
const WIDTHS = ["", "old", "new"];

/** @param {string} prefix */
function readChanges(prefix) {
  return {
    before: readColumn(`${prefix}-old`, Float64Array),
    after: readColumn(`${prefix}-new`, Float64Array),
    isNoise: readColumn(`${prefix}-noise`, Int32Array),
  };
}

/** @param {number} ns */
function signed(ns) {
  return `${ns < 0 ? "−" : "+"}${milliseconds(Math.abs(ns))}`;
}

/** @param {Changes} changes @param {number} index */
function changeCell({ before, after, isNoise }, index) {
  const change = after[index] - before[index];
  const classes = isNoise[index] ? "muted" : change > 0 ? "grew" : "shrank";
  return element("span", classes, change ? `${isNoise[index] ? "~ " : ""}${signed(change)}` : "");
}

class DiffFlameScreen {
  name = "Flame graph";
  #changes = readChanges("path");
  #reset = button("", () => this.flame.zoomTo(0), "Zoom out");
  #choices = ["Both", "Old", "New"].map((label, index) =>
    button("", () => this.shell.change({ widths: WIDTHS[index] }), label),
  );

  /** @param {PathTree} tree @param {import("./shell.js").Shell} shell @param {string} unit */
  constructor(tree, shell, unit) {
    this.unit = unit;
    this.shell = shell;
    const { before, after } = this.#changes;
    // "Both" uses the sum of old and new, so that removed code and new code both get a box.
    this.widths = [before.map((time, path) => time + after[path]), before, after];
    const description = element("span", "name spring");
    description.role = "status";
    /** @type {Flame} */
    this.flame = new Flame(shell, tree, {
      fill: (path, palette) => this.#fill(path, palette),
      describe: (path) => this.#describe(path),
      isColoured: (path) => !this.#changes.isNoise[path],
    });
    shell.moved = () => {
      const lines = this.flame.cursor ? this.#describe(this.flame.cursor) : [];
      description.replaceChildren(element("span", "", lines.filter(Boolean).join(" · ")));
    };
    const key = legend([
      ["red", "grew"],
      ["blue", "shrank"],
      ["process", "within noise"],
    ]);
    this.parts = [
      toolbar(element("span", "muted", "Widths"), ...this.#choices, description, key, this.#reset),
      this.flame.root,
    ];
  }

  /** @param {number} path @param {import("./dom.js").Palette} palette */
  #fill(path, palette) {
    const { before, after, isNoise } = this.#changes;
    const share = (after[path] - before[path]) / Math.max(after[path], before[path]);
    if (isNoise[path] || !share) return palette("process");
    const strength = 45 + 55 * Math.abs(share);
    const colour = palette(share > 0 ? "red" : "blue");
    return `color-mix(in srgb, ${colour} ${strength}%, ${palette("process")})`;
  }

  /** @param {number} path */
  #describe(path) {
    const { name, module } = shownAs(this.flame.tree.functionAt(path));
    const [before, after] = [this.#changes.before[path], this.#changes.after[path]];
    const remark = this.#changes.isNoise[path] ? ", within noise" : "";
    const share = !before ? "new" : !after ? "gone" : percent(after - before, before);
    return [
      name,
      module,
      `${milliseconds(before)} ${this.unit} → ${milliseconds(after)} ${this.unit}`,
      `${signed(after - before)} ${this.unit} (${share})${remark}`,
    ];
  }

  matches() {
    return this.flame.matches();
  }

  show() {
    const width = Math.max(WIDTHS.indexOf(this.shell.view.widths), 0);
    this.flame.show(
      this.widths[width],
      searchFunctions(this.flame.tree.functions, this.shell.search),
    );
    this.#choices.forEach((each, index) => (each.ariaPressed = String(index === width)));
    this.#reset.toggleAttribute("disabled", !this.flame.zoom);
  }
}

/** @param {Changes} changes @param {number} index */
function changeSize({ before, after }, index) {
  return Math.abs(after[index] - before[index]);
}

/** @param {string} title @param {Changes} changes @param {string} unit
 * @returns {import("./table.js").Column<number>[]} */
function changeColumns(title, changes, unit) {
  return [
    {
      title: `${title} ± ${unit}`,
      cell: (index) => changeCell(changes, index),
      rank: (index) => changeSize(changes, index),
    },
    {
      title: `Old ${unit}`,
      cell: (index) => timeCell(changes.before[index]),
      rank: (index) => changes.before[index],
    },
    {
      title: `New ${unit}`,
      cell: (index) => timeCell(changes.after[index]),
      rank: (index) => changes.after[index],
    },
  ];
}

/** @param {import("./data.js").FunctionInfo[]} functions @param {import("./shell.js").Shell} shell
 * @param {string} unit @returns {import("./shell.js").Screen} */
function diffFunctionsScreen(functions, shell, unit) {
  const [self, total] = [readChanges("self"), readChanges("total")];
  const table = new Table(shell, {
    name: "changes",
    columns: [
      ...changeColumns("Self", self, unit),
      ...changeColumns("Total", total, unit),
      { title: "Function", classes: "wide", cell: (id) => functionLabel(functions[id]) },
    ],
    identify: (id) => id,
    select: (id) => ({ selection: [id] }),
    open: () => shell.go("Flame graph"),
  });
  const ranked = [...functions.keys()]
    .filter((id) => isRanked(functions[id]) && total.before[id] + total.after[id])
    .sort(
      (a, b) =>
        changeSize(self, b) - changeSize(self, a) || changeSize(total, b) - changeSize(total, a),
    );
  return {
    name: "Functions",
    parts: [
      toolbar(element("span", "muted", "~ marks a change within sampling noise")),
      table.root,
    ],
    matches: () => table.matches(() => true),
    show: () => {
      const found = searchFunctions(functions, shell.search);
      table.show(
        ranked.filter((id) => !found || found[id]),
        shell.view.selection.at(-1),
      );
    },
  };
}

/** @param {DiffJson} diff @param {import("./shell.js").Shell} shell
 * @param {(calls: number[]) => void} reveal @returns {import("./shell.js").Screen} */
function diffWaitsScreen({ waits, functions, unit }, shell, reveal) {
  const rootOf = (/** @type {number} */ index) => functions[waits[index].calls[0]];
  const idOf = (/** @type {number} */ index) => waits[index].calls.at(-1) ?? 0;
  const table = new Table(shell, {
    name: "waits",
    columns: [
      ...changeColumns("Wait", readChanges("wait"), unit),
      { title: "Reason", classes: "word", cell: (index) => reasonLabel(waits[index].reason) },
      {
        title: "Function",
        classes: "wide",
        cell: (index) => placeLabel(functions[idOf(index)], rootOf(index).name),
      },
    ],
    identify: (index) => index,
    open: (index) => reveal(waits[index].calls),
  });
  const remark = waits.some(({ isSummed }) => isSummed)
    ? " The division of short waits among callers is statistical."
    : "";
  const hint = `~ marks a change within noise.${remark} Double-click or Enter shows the path.`;
  return {
    name: "Waits",
    parts: [toolbar(element("span", "muted", hint)), table.root],
    matches: () => table.matches(() => true),
    show: () => {
      const found = searchFunctions(functions, shell.search);
      table.show(
        [...waits.keys()].filter(
          (index) =>
            !found ||
            found[idOf(index)] ||
            holdsSearch(shell.search, rootOf(index).name, REASONS[waits[index].reason]),
        ),
      );
    },
  };
}

/** @param {DiffJson} diff */
function describeIncluded({ idleLeftOut: [before, after], unit }) {
  const idle = `${milliseconds(before)} → ${milliseconds(after)} ${unit}`;
  const rest = before + after ? `. Waiting for work (${idle}) is left out: --idle adds it` : "";
  return `The graph and the table include waiting${rest}`;
}

/** @param {CauseLine} line @param {PathTree} tree @param {(calls: number[]) => void} reveal */
function causeLine({ text, isDetail, direction, calls }, tree, reveal) {
  const colour = direction > 0 ? "grew" : direction < 0 ? "shrank" : "";
  const line = element("li", isDetail ? "detail" : "", element("span", colour, text));
  if (!calls.length) return line;
  const names = calls.map((id) => shownAs(tree.functions[id]).name);
  const shown =
    names.length > SHOWN_CALLS + 1 ? [names[0], "…", ...names.slice(-SHOWN_CALLS)] : names;
  const link = button("", () => reveal(calls), shown.join(" → "));
  link.title = "Zoom the flame graph to this path";
  line.append(link);
  return line;
}

/** @param {import("./shell.js").Shell} shell */
export function openDiff(shell) {
  const diff = /** @type {DiffJson} */ (readJson("diff"));
  const { sides, functions, cpuChange, cpuNoise, hasWaits, basis, unit, warnings, causes } = diff;
  const caveats = sides.flatMap(({ origin, summary }) =>
    [...summary.caveats, summary.whyEmpty].filter(Boolean).map((text) => `${origin}: ${text}`),
  );
  caveats.push(...warnings);
  if (hasWaits) caveats.unshift(describeIncluded(diff));
  const { filters } = sides[0].summary;
  const title = `${sides[0].origin} → ${sides[1].origin}`;
  showHeading(title, filters && `with ${filters}`, caveats, hasWaits);
  byId("report-keys").hidden = true;
  const isNoise = Math.abs(cpuChange) <= cpuNoise;
  const [before, after] = sides.map(
    ({ summary }) => `${summary.amount} over ${summary.dataLength}`,
  );
  byId("chips").append(
    element(
      "strong",
      isNoise ? "" : cpuChange > 0 ? "grew" : "shrank",
      `${signed(cpuChange)} ${unit} of CPU, ${isNoise ? "within" : "beyond"} the noise of ` +
        `±${milliseconds(cpuNoise)} ${unit}`,
    ),
    element("span", "muted", basis),
    element("span", "spring"),
    element("span", "muted", `Old: ${before} · New: ${after}`),
  );
  if (sides.every(({ summary }) => summary.whyEmpty))
    shell.message = "No samples in either profile.";
  const tree = new PathTree(functions);
  const graph = new DiffFlameScreen(tree, shell, unit);
  const reveal = (/** @type {number[]} */ calls) =>
    shell.go(graph.name, { zoom: calls, selection: calls });
  const summary = element("ul", "causes", ...causes.map((line) => causeLine(line, tree, reveal)));
  summary.ariaLabel = "What changed";
  byId("caveats").before(summary);
  shell.setScreens([
    graph,
    diffFunctionsScreen(functions, shell, unit),
    ...(diff.waits.length ? [diffWaitsScreen(diff, shell, reveal)] : []),
  ]);
}
