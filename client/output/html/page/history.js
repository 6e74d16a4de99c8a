// Keeps the page's address, and so the browser's history, in step with the view.
import { showNotice } from "./dom.js";

// Browsers ignore or refuse more than 200 changes of the address in 10 seconds, which a held key
// exceeds. After a burst, changes are merged and written at intervals.
const BURST_WRITES = 60;
const BURST_WINDOW_MS = 10000;
const WRITE_INTERVAL_MS = 120;

export class AddressHistory {
  /** @type {number[]} */
  #writeTimes = [];
  /** @type {{text: string, isStep: boolean} | null} */
  #pending = null;
  #timer = 0;
  #gesture = "";

  /** @param {() => void} moved is called after Back or Forward, or if the user edits the address */
  constructor(moved) {
    addEventListener("popstate", () => {
      clearTimeout(this.#timer);
      [this.#pending, this.#timer, this.#gesture] = [null, 0, ""];
      moved();
    });
  }

  get text() {
    return location.hash.slice(1);
  }

  /** Adds an entry that Back undoes. Consecutive steps of one gesture, such as the letters of a
   * search, share an entry.
   * @param {string} text @param {string} gesture */
  step(text, gesture) {
    if (text === (this.#pending?.text ?? this.text)) return;
    this.#queue(text, !gesture || gesture !== this.#gesture);
    this.#gesture = gesture;
  }

  /** Changes the current entry. @param {string} text */
  replace(text) {
    this.#queue(text, false);
    this.#gesture = "";
  }

  /** @param {string} text @param {boolean} isStep */
  #queue(text, isStep) {
    this.#pending = { text, isStep: isStep || Boolean(this.#pending?.isStep) };
    this.#writeTimes = this.#writeTimes.filter((at) => at > performance.now() - BURST_WINDOW_MS);
    if (this.#timer) return;
    if (this.#writeTimes.length < BURST_WRITES) this.#write();
    else this.#timer = setTimeout(() => this.#write(), WRITE_INTERVAL_MS);
  }

  #write() {
    const pending = this.#pending;
    [this.#pending, this.#timer] = [null, 0];
    if (!pending || pending.text === this.text) return;
    this.#writeTimes.push(performance.now());
    try {
      history[pending.isStep ? "pushState" : "replaceState"](null, "", `#${pending.text}`);
    } catch {
      showNotice("The browser does not let the address hold this view: use Save view.");
    }
  }
}
