// The filters that the user has chosen, with undo. They are saved in localStorage for each report,
// so they survive closing the window.

/**
 * @typedef {[since: number, until: number]} Span
 * @typedef {object} Choices immutable, so that undo can keep the earlier values
 * @property {import("./patterns.js").Pattern[]} patterns
 * @property {Span | null} range
 * @property {{key: "pid" | "tid", ids: number[]}} tasks the chosen ids; empty means all
 */

/** Returns null if the setting is missing or the browser refuses storage. The page works without
 * storage.
 * @param {string} key @returns {unknown} */
export function loadSetting(key) {
  try {
    return JSON.parse(localStorage.getItem(`profd-1:${key}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value @returns {boolean} false if storage failed */
export function saveSetting(key, value) {
  try {
    localStorage.setItem(`profd-1:${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export class State {
  /** @type {Choices[]} */
  #earlier = [];

  /** @param {import("./data.js").Profile} profile */
  constructor({ start, length, summary, highlights }) {
    this.key = JSON.stringify([start, length, summary.amount, summary.filters, highlights]);
    /** @type {Choices} */
    this.choices = /** @type {Choices | null} */ (loadSetting(this.key)) ?? {
      patterns: highlights.map(({ name, colour }) => ({ effect: "highlight", text: name, colour })),
      range: null,
      tasks: { key: "pid", ids: [] },
    };
  }

  /** @param {Partial<Choices>} change @returns {boolean} false if storage failed */
  choose(change) {
    this.#earlier.push(this.choices);
    this.choices = { ...this.choices, ...change };
    return saveSetting(this.key, this.choices);
  }

  undo() {
    this.choices = this.#earlier.pop() ?? this.choices;
    saveSetting(this.key, this.choices);
  }
}
