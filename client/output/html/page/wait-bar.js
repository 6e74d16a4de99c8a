// The legend of waiting, in the row of filters. Its entries are buttons, which choose reasons and
// show or hide idle waits.
import { button, element, swatch } from "./dom.js";
import { IDLE_WAIT, reasonColour, reasonOf, REASONS } from "./waits.js";

/** @type {Record<string, string>} */
const REASON_MEANINGS = {
  other: "for another reason",
  disk: "for a disk or a file system",
  lock: "for a lock or a condition",
  sleep: "in a sleep",
  poll: "in poll, select or epoll",
  pipe: "for a pipe",
  network: "for a socket",
  child: "for a child process",
  page: "for a page of memory",
  cpu: "for a CPU: runnable, but not running",
};

export class WaitBar {
  /** The different values of `stackWaits`, without that of CPU time. */
  #kinds;

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    this.report = report;
    this.#kinds = [...new Set(report.profile.stackWaits)].filter(Boolean);
  }

  get #hasIdle() {
    return this.#kinds.some((kind) => kind & IDLE_WAIT);
  }

  toggleIdle() {
    if (this.#hasIdle) this.report.choose({ "no-idle": !this.report.choices["no-idle"] });
  }

  /** @param {string} name */
  #toggleReason(name) {
    const { reason } = this.report.choices;
    const toggled = REASONS.filter((each) => reason.includes(each) !== (each === name));
    this.report.choose({ reason: toggled });
  }

  /** Returns the bar for the current choices, or none if the profile has no waits. */
  draw() {
    if (!this.#kinds.length) return [];
    const { reason: chosen, "no-idle": hidesIdle } = this.report.choices;
    const present = this.#kinds.filter((kind) => !hidesIdle || !(kind & IDLE_WAIT)).map(reasonOf);
    const reasons = REASONS.flatMap((name, reason) => {
      if (!present.includes(reason) && !chosen.includes(name)) return [];
      const node = button("", () => this.#toggleReason(name), swatch(reasonColour(reason)), name);
      node.title = `Choose the waits ${REASON_MEANINGS[name]}`;
      node.ariaPressed = String(chosen.includes(name));
      return [node];
    });
    const idle = button(
      "idle",
      () => this.toggleIdle(),
      swatch("idle"),
      hidesIdle ? "Show idle" : "Hide idle",
    );
    idle.title = "Threads that only wait for work (I)";
    const title = element("span", "muted", "Waiting");
    const bar = element("span", "", title, ...reasons, this.#hasIdle ? idle : "");
    return [Object.assign(bar, { id: "wait-bar", role: "group", ariaLabel: "Kinds of waiting" })];
  }
}
