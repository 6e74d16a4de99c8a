// The "Flame graph" screen of a report on one profile.
import { toolbar } from "./cells.js";
import { shownAs } from "./data.js";
import { button, element, legend } from "./dom.js";
import { Flame, timeThrough } from "./flame.js";
import { COLOURS } from "./patterns.js";
import { describeLabels } from "./root-labels.js";
import { milliseconds, percent } from "./format.js";

/** Returns a hue that depends only on the function: green for a script, and otherwise warm.
 * Functions of one module get similar hues.
 * @param {import("./data.js").FunctionInfo} info */
function hueOf(info) {
  const { name, module } = shownAs(info);
  const hash = (/** @type {string} */ text) =>
    [...text.slice(-64)].reduce((sum, each) => (sum * 31 + each.charCodeAt(0)) % 1009, 7) / 1009;
  return Math.round((info.isScript ? 140 : 14) + 16 * hash(module) + 12 * hash(name));
}

export class FlameScreen {
  name = "Flame graph";
  #status = element("span", "muted spring");
  #reset = button("", () => this.flame.zoomTo(0), "Zoom out");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    const hues = new Uint8Array(report.profile.functions.length);
    this.flame = new Flame(report.shell, report.profile.tree, {
      fill: (path, palette) => {
        const { tree } = report.profile;
        const info = tree.functionAt(path);
        const colour = COLOURS[report.totals.matches.colour[path]];
        if (colour || info.kind !== "user") return palette(colour || info.kind);
        const hue = (hues[tree.functionId[path]] ||= hueOf(info));
        const saturation = palette(info.isScript ? "script-saturation" : "code-saturation");
        return `hsl(${hue} ${saturation} ${palette("code-lightness")})`;
      },
      describe: (path) => this.#describe(path),
      remark: (path) => describeLabels(report.totals, report.profile.tree.functionId[path]),
      isColoured: (path) => report.totals.matches.colour[path] > 0,
    });
    const { scriptLanguage } = report.profile.summary;
    const colours = legend([
      ["script", scriptLanguage],
      ["user", "native"],
      ["kernel", "kernel"],
    ]);
    this.parts = [toolbar(this.#status, scriptLanguage && colours, this.#reset), this.flame.root];
  }

  /** @param {number} path */
  #describe(path) {
    const { totals, profile } = this.report;
    const { name, module } = shownAs(profile.tree.functionAt(path));
    const { self, total, waiting } = totals.pathTimes(path);
    const share = `${milliseconds(total)} ms (${percent(total, totals.total[0])})`;
    return [
      name,
      module || describeLabels(totals, profile.tree.functionId[path]),
      `${share}, ${milliseconds(self)} ms self`,
      waiting ? `${milliseconds(waiting)} ms waiting` : "",
    ];
  }

  highlighted() {
    return this.flame.highlighted();
  }

  matches() {
    return this.flame.matches();
  }

  show() {
    const {
      totals: { total },
      found,
      profile,
    } = this.report;
    this.flame.tree = profile.tree;
    this.flame.show(total, found);
    const time = found ? timeThrough(profile.tree, total, found) : 0;
    this.#status.textContent = found
      ? `Found in ${milliseconds(time)} ms (${percent(time, total[0])})`
      : "Click selects, double-click zooms";
    this.#reset.toggleAttribute("disabled", !this.flame.zoom);
  }
}
