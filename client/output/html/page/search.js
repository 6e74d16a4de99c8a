// The search field, which steps through the matches of the screen that is shown.
import { shownAs } from "./data.js";
import { byId } from "./dom.js";
import { compileQuery, NO_FIT } from "./function-query.js";
import { MAX_SEARCH_LENGTH } from "./state.js";

/** @typedef {object} Matches what a screen has found, in the order of stepping
 * @property {number} count
 * @property {number} before how many matches come before the highlight
 * @property {boolean} isOnMatch
 * @property {(index: number) => void} go highlights a match, and brings it into view
 */

/** @param {string} search @param {(string | number | undefined)[]} texts */
export function holdsSearch(search, ...texts) {
  return texts.join("\n").toLowerCase().includes(search.toLowerCase());
}

/** Returns 1 for each function id that matches the search, or null if the search is empty.
 * @param {import("./data.js").FunctionInfo[]} functions @param {string} search */
export function searchFunctions(functions, search) {
  if (!search) return null;
  const fit = compileQuery(search);
  return Uint8Array.from(functions.map(shownAs), ({ name, module }, id) =>
    Number(id > 0 && (holdsSearch(search, name, module) || fit(functions[id]) < NO_FIT)),
  );
}

/** @template Item
 * @param {Item[]} items @param {(item: Item) => unknown} isFound @param {number} cursor
 * @param {(index: number) => void} moveTo @returns {Matches} */
export function listMatches(items, isFound, cursor, moveTo) {
  const places = [...items.keys()].filter((index) => isFound(items[index]));
  return {
    count: places.length,
    before: places.filter((index) => index < cursor).length,
    isOnMatch: places.includes(cursor),
    go: (index) => moveTo(places[index]),
  };
}

/** Returns the paths that end in a found function, heaviest first. Recursion counts once.
 * @param {import("./data.js").PathTree} tree @param {Float64Array} total
 * @param {Uint8Array | null} found @param {number} cursor @param {(path: number) => void} moveTo
 * @returns {Matches} */
export function pathMatches(tree, total, found, cursor, moveTo) {
  /** @type {number[]} */
  const paths = [];
  for (let path = 1; found && path < tree.count; path++)
    if (total[path] && found[tree.functionId[path]] && !tree.isRecursive[path]) paths.push(path);
  const isOnMatch = paths.includes(cursor);
  const isEarlier = (/** @type {number} */ path) =>
    total[path] > total[cursor] || (total[path] === total[cursor] && path < cursor);
  return {
    count: paths.length,
    before: isOnMatch ? paths.filter(isEarlier).length : 0,
    isOnMatch,
    // One letter can match a million paths. A typed array sorts them many times faster.
    go: (index) => {
      const times = Float64Array.from(paths, (path) => -total[path]).sort();
      const equals = paths.filter((path) => -total[path] === times[index]);
      moveTo(equals[index - times.indexOf(times[index])]);
    },
  };
}

export class SearchField {
  field = /** @type {HTMLInputElement} */ (byId("search"));

  /** @param {import("./shell.js").Shell} shell */
  constructor(shell) {
    this.shell = shell;
    const { field } = this;
    field.maxLength = MAX_SEARCH_LENGTH;
    field.addEventListener("input", () => shell.change({ search: field.value }, "search"));
    field.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) this.step(event.shiftKey ? -1 : 1);
    });
    byId("previous-match").addEventListener("click", () => this.step(-1));
    byId("next-match").addEventListener("click", () => this.step(1));
    byId("end-search").addEventListener("click", () => shell.change({ search: "" }));
  }

  #matches() {
    return this.shell.search ? this.shell.shown?.matches?.() : undefined;
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const matches = this.#matches();
    if (!matches?.count) return;
    const { count, before, isOnMatch, go } = matches;
    go((before + count + (direction < 0 ? -1 : Number(isOnMatch))) % count);
  }

  show() {
    const { view, search } = this.shell;
    if (this.field.value !== view.search) this.field.value = view.search;
    const { count = 0, before = 0, isOnMatch = false } = this.#matches() ?? {};
    const [place, all] = [before + 1, count].map((each) => each.toLocaleString("en-US"));
    byId("stepper").hidden = !search;
    byId("match-count").textContent = isOnMatch ? `${place} of ${all}` : `${all} found`;
    for (const id of ["previous-match", "next-match"]) byId(id).toggleAttribute("disabled", !count);
  }
}
