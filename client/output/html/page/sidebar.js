// Shows the selected function in the sidebar, and the active filters above the screen.
import { shownAs } from "./data.js";
import { button, byId, element, refill, swatch } from "./dom.js";
import { counted, milliseconds, percent, printable } from "./format.js";
import { describeLabels } from "./root-labels.js";

/** @typedef {import("./report.js").Report} Report */

const MAX_TASK_CHIPS = 8;
const EFFECT_LABELS = { hide: "Hide", skip: "Skip", focus: "Focus", highlight: "Colour" };

/** @param {Report} report @param {string} title @param {boolean} everywhere */
function actions(report, title, everywhere) {
  const buttons = Object.entries(EFFECT_LABELS).map(([effect, label]) =>
    button("", () => report.applyToHighlight(effect, everywhere), label),
  );
  return section(title, element("div", "buttons", ...buttons));
}

/** @param {string} title @param {HTMLElement[]} parts */
function section(title, ...parts) {
  return element("section", "", element("h3", "", title), ...parts);
}

/** @param {Report} report */
export function showDetails(report) {
  const { profile, totals } = report;
  const { id = 0, steps = [] } = report.highlighted ?? {};
  if (!id)
    return refill(byId("details"), [
      element(
        "p",
        "muted",
        "Select a function to hide it, focus on it or colour it, or to see " +
          "its callers and source.",
      ),
    ]);
  const { kind, file, line } = profile.functions[id];
  const { name, module } = shownAs(profile.functions[id]);
  const { self, total, waiting } = totals.functionTimes(id);
  /** @type {[string, number][]} */
  const times = [
    ["Total", total],
    ["Self", self],
    ["Waiting", waiting],
  ];
  const cells = times
    .slice(0, profile.hasWaits ? 3 : 2)
    .flatMap(([label, time]) => [
      element("span", "muted", label),
      element("span", "", `${milliseconds(time)} ms`),
      element("span", "muted", percent(time, totals.total[0])),
    ]);
  const description =
    { incomplete: "stacks that were not unwound to their root", process: profile.by }[kind] ?? kind;
  const links = ["Callers", "Source"].map((each) => button("", () => report.shell.go(each), each));
  refill(byId("details"), [
    element(
      "div",
      "subject",
      element("h2", "", name),
      element("p", "muted", module || describeLabels(totals, id) || description),
      file ? element("p", "muted", `${file.split("/").at(-1)}${line ? `:${line}` : ""}`) : "",
    ),
    section(
      "Wherever it is called",
      element("div", "figures", ...cells),
      element("div", "buttons", ...links),
    ),
    actions(report, "This function", true),
    ...(steps.length > 1 ? [actions(report, "This path only", false)] : []),
  ]);
}

/** @param {() => void} remove @param {string} kind @param {string} text @param {string} colour */
function chip(remove, kind, text, colour = "") {
  const steps = text.split(";");
  const short = steps.length > 2 ? `…;${steps.slice(-2).join(";")}` : text;
  const node = button(
    "chip",
    remove,
    colour ? swatch(colour) : "",
    element("span", "muted", kind),
    element("span", "name", short),
    element("span", "muted", "×"),
  );
  node.title = `Remove: ${printable(text)}`;
  return node;
}

/** @param {import("./data.js").Profile} profile @param {string} key @param {number | string} id */
function describeTask({ threads, processes, groupings }, key, id) {
  if (key !== "pid" && key !== "tid") return String(id);
  const { names, ofThread } = groupings[key];
  const thread = threads.findLastIndex(
    ({ tid, process }) => id === (key === "tid" ? tid : processes[process].pid),
  );
  return names[ofThread[thread]] ?? String(id);
}

/** @param {Report} report */
export function showFilters(report) {
  const {
    choices: { patterns, tasks },
    totals,
    profile,
  } = report;
  const waiting = totals.waiting[0];
  byId("amount").textContent =
    `${milliseconds(totals.total[0] - waiting)} ms of CPU` +
    `${profile.hasWaits ? ` and ${milliseconds(waiting)} ms of waiting` : ""}` +
    ` in ${counted(totals.samples, "sample")}`;

  const noun = { tid: "thread", pid: "run" }[tasks.key] ?? "group";
  const chips = [
    ...(tasks.ids.length > MAX_TASK_CHIPS ? [tasks.ids] : tasks.ids.map((id) => [id])).map((ids) =>
      chip(
        () => report.toggleTasks({ key: tasks.key, ids }),
        tasks.key,
        ids.length > 1 ? counted(ids.length, noun) : describeTask(profile, tasks.key, ids[0]),
      ),
    ),
    ...patterns.map((pattern) => {
      const { effect, text, colour } = pattern;
      const nearest = totals.matches.unmatched.get(text);
      const advice = nearest
        ? `; nearest: ${nearest.length > 40 ? "…" : ""}${nearest.slice(-40)}`
        : "";
      const remark = nearest === undefined ? "" : ` (no match${advice})`;
      const remove = () => report.choose({ patterns: patterns.filter((each) => each !== pattern) });
      return chip(remove, `${colour ? "colour" : effect}${remark}`, text, colour);
    }),
  ];
  const { leftOut, total } = totals;
  if (leftOut)
    chips.push(
      element(
        "span",
        "muted",
        `${milliseconds(leftOut)} ms (${percent(leftOut, leftOut + total[0])}) left out`,
      ),
    );
  if (profile.summary.filters)
    chips.unshift(element("span", "muted", `Made with ${profile.summary.filters}`));
  refill(byId("chips"), [...chips, ...report.waitBar.draw()]);
}
