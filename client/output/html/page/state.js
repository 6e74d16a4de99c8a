// Everything that the user has chosen in the page, and the settings that outlast a tab.

/**
 * @typedef {[since: number, until: number]} Span
 * @typedef {{key: string, ids: (number | string)[]}} Tasks The chosen PIDs or TIDs, or for any
 *   other value of --by, the names of the chosen groups. No ids means all.
 * @typedef {Filters & {"no-idle": boolean}} Choices the part of a view that decides the figures
 * @typedef {object} Filters
 * @property {import("./patterns.js").Pattern[]} patterns
 * @property {Span | null} range
 * @property {Tasks} tasks
 * @property {string} by a value of --by
 * @property {string[]} reason the chosen reasons for waiting. None means all, and CPU time too
 * @typedef {object} Looks the rest of a view
 * @property {string} screen
 * @property {string} search
 * @property {number[]} selection function ids: a call path from its root down, or one function
 * @property {string} row "TABLE:KEY" of the highlighted row, where `selection` does not tell it
 * @property {string} sort "TABLE:COLUMN" for each sorted table, with commas between them
 * @property {number[]} zoom the call path that fills the flame graph's width
 * @property {Span | null} span the time that fills the timeline's width
 * @property {number[]} stall the TID of the selected stall, and a time within that stall
 * @property {boolean} inverted
 * @property {boolean} threads true if the timeline has a track for each thread
 * @property {string} clock the time zone of clock times
 * @property {string} widths the side of a diff that gives the flame graph's widths
 * @typedef {Choices & Looks} View immutable
 */

export const MAX_SEARCH_LENGTH = 1000;

/** @type {View} */
export const PLAIN_VIEW = {
  screen: "",
  search: "",
  selection: [],
  row: "",
  sort: "",
  zoom: [],
  span: null,
  stall: [],
  inverted: false,
  threads: false,
  clock: "",
  widths: "",
  patterns: [],
  range: null,
  tasks: { key: "pid", ids: [] },
  by: "",
  reason: [],
  "no-idle": false,
};

/** @param {Choices} view @returns {Choices} */
export function choicesOf({ patterns, range, tasks, by, reason, "no-idle": hidesIdle }) {
  return { patterns, range, tasks, by, reason, "no-idle": hidesIdle };
}

/** @param {unknown} left @param {unknown} right */
export function isSame(left, right) {
  return left === right || JSON.stringify(left) === JSON.stringify(right);
}

/** Returns null if the setting is missing or the browser refuses storage.
 * @param {string} key @returns {unknown} */
export function loadSetting(key) {
  try {
    return JSON.parse(localStorage.getItem(`profd-1:${key}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value */
export function saveSetting(key, value) {
  try {
    localStorage.setItem(`profd-1:${key}`, JSON.stringify(value));
  } catch {
    // The page works without storage, since its address holds the view.
  }
}
