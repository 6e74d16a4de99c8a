// What the reader has chosen. The browser keeps it for this report, so it outlives the window.

/**
 * @typedef {[since: number, until: number]} Span
 * @typedef {object} Choices never changed in place, so that undo can keep earlier ones
 * @property {import("./patterns.js").Pattern[]} patterns
 * @property {Span | null} range
 * @property {{key: "pid" | "tid", ids: number[]}} tasks no ids means all
 */

/** A browser may refuse storage: the page then works, and forgets.
 * @param {string} key @returns {unknown} */
export function loadSetting(key) {
  try {
    return JSON.parse(localStorage.getItem(`profd-1:${key}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value @returns {boolean} whether it was kept */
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

  /** @param {Partial<Choices>} change @returns {boolean} whether it will survive a reload */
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
