// Says whose time a root has, where one root stands for processes with several labels.
import { percent } from "./format.js";

const MAX_LABELS = 3;
const LABELLED_GROUPINGS = ["process", "unit", "container", "user"];

/** @type {WeakMap<import("./totals.js").Totals, Map<string, Map<string, number>>>} */
const labelsOfTotals = new WeakMap();

/** Returns the time of each label, by the name of its root.
 * @param {import("./totals.js").Totals} totals */
function sumLabels({ profile: { groupings, by }, threadCpu, threadWaiting }) {
  /** @type {Map<string, Map<string, number>>} */
  const roots = new Map();
  threadCpu.forEach((cpu, thread) => {
    const time = cpu + threadWaiting[thread];
    if (!time) return;
    const [root, label] = [groupings[by], groupings.label].map(
      ({ names, ofThread }) => names[ofThread[thread]],
    );
    const times = roots.get(root) ?? new Map();
    roots.set(root, times.set(label, (times.get(label) ?? 0) + time));
  });
  return roots;
}

/** Returns text such as "slow.cc" or "billing.py 60.0%, tax.py 40.0%", to follow a root's name.
 * Returns "" for a function, and for a root whose name says it all.
 * @param {import("./totals.js").Totals} totals @param {number} id a function id */
export function describeLabels(totals, id) {
  const { functions, by } = totals.profile;
  const { kind, name } = functions[id];
  if (!id || kind !== "process" || !LABELLED_GROUPINGS.includes(by)) return "";
  if (!labelsOfTotals.has(totals)) labelsOfTotals.set(totals, sumLabels(totals));
  const labels = [...(labelsOfTotals.get(totals)?.get(name) ?? [])].sort((a, b) => b[1] - a[1]);
  const shorten = (/** @type {string} */ label) => {
    const prefix = [`${name} `, `${name}: `].find((each) => label.startsWith(each));
    return by === "process" && prefix ? label.slice(prefix.length) : label;
  };
  if (labels.length === 1) return labels[0][0] === name ? "" : shorten(labels[0][0]);
  const whole = labels.reduce((sum, [, time]) => sum + time, 0);
  const shown = labels
    .slice(0, MAX_LABELS)
    .map(([label, time]) => `${shorten(label)} ${percent(time, whole)}`);
  const others = labels.length - shown.length;
  return shown.join(", ") + (others ? ` and ${others} more` : "");
}
