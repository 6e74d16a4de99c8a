// Writes a view as the part of the page's address after "#", and reads it back. Anyone can write an
// address, so each value is checked, and a bad one is left out.
import { findProblem, parsePattern, spellPattern } from "./patterns.js";
import { isSame, MAX_SEARCH_LENGTH } from "./state.js";
import { REASONS } from "./waits.js";

const MAX_ADDRESS_LENGTH = 1 << 19;
const ADDRESS_EFFECTS = ["hide", "skip", "focus", "highlight"];
const LOCAL_KEYS = ["range", "span", "stall", "selection", "zoom", "row", "pid", "tid"];

/**
 * @typedef {import("./state.js").View} View
 * @typedef {object} AddressRules what an address may hold in one page
 * @property {string} id tells this page from others
 * @property {View} initial
 * @property {number} length of the report's time
 * @property {(by: string) => number} countFunctions under a grouping
 * @property {string[]} groupings
 * @property {import("./data.js").Profile["filters"]} filters
 */

/** Returns a short id for a page's data. It is the FNV-1a hash. @param {string} data */
export function pageId(data) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < data.length; i++) hash = Math.imul(hash ^ data.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(36);
}

/** Leaves out what equals the initial view, except the patterns.
 * @param {View} view @param {AddressRules} rules */
export function formatAddress({ patterns, tasks, ...rest }, { id, initial }) {
  const fields = new URLSearchParams({ report: id });
  for (const [key, value] of Object.entries(rest))
    if (!isSame(value, initial[/** @type {keyof View} */ (key)]))
      fields.set(key, Array.isArray(value) ? value.join("-") : String(value));
  if (typeof tasks.ids[0] === "number") fields.set(tasks.key, tasks.ids.join("-"));
  else for (const name of tasks.ids) fields.append(tasks.key, String(name));
  for (const pattern of patterns) fields.append(pattern.effect, spellPattern(pattern));
  return String(fields);
}

/** Returns no numbers unless all are below `limit`. @param {string | null} text */
function readNumbers(text, limit = Infinity) {
  const words = text?.split("-") ?? [];
  const isValid = words.every((word) => /^\d{1,19}$/.test(word) && Number(word) < limit);
  return isValid ? words.map(Number) : [];
}

/** @param {string | null} text @param {number} length
 * @returns {import("./state.js").Span | null} */
function readSpan(text, length) {
  const [since, until, extra] = readNumbers(text);
  return since < until && until <= length && extra === undefined ? [since, until] : null;
}

/** @param {URLSearchParams} fields @param {AddressRules} rules */
function readTasks(fields, { groupings, initial }) {
  const key = groupings.find((each) => fields.has(each));
  if (!key) return initial.tasks;
  const ids = key === "pid" || key === "tid" ? readNumbers(fields.get(key)) : fields.getAll(key);
  return { key, ids: [...new Set(/** @type {(number | string)[]} */ (ids))] };
}

/** Returns no reasons unless all are known. @param {string | null} text */
function readReasons(text) {
  const words = text?.split("-") ?? [];
  const isValid = words.every((word) => REASONS.includes(word));
  return isValid ? REASONS.filter((name) => words.includes(name)) : [];
}

/** @param {URLSearchParams} fields @param {AddressRules} rules */
function readPatterns(fields, { filters }) {
  const patterns = [...fields]
    .filter(([key]) => ADDRESS_EFFECTS.includes(key))
    .map(([effect, text]) => parsePattern(effect, text))
    .map((each) => ({
      ...each,
      colour: each.colour || (each.effect === "highlight" ? "cyan" : ""),
    }));
  return findProblem(patterns, filters) ? [] : patterns;
}

/** Returns the view, and a notice for the user if a part of the address was left out.
 * @param {string} text @param {AddressRules} rules @returns {{view: View, notice: string}} */
export function parseAddress(text, rules) {
  const { id, initial, length, groupings } = rules;
  if (text.length > MAX_ADDRESS_LENGTH)
    return { view: initial, notice: "The address is too long, and was not used." };
  const fields = new URLSearchParams(text);
  const isForeign = (fields.get("report") ?? id) !== id;
  // Times and numbers would mean something else here than in the report that they came from.
  for (const key of isForeign ? LOCAL_KEYS : []) fields.delete(key);

  const by = groupings.find((each) => each === fields.get("by")) ?? initial.by;
  const patterns = readPatterns(fields, rules);
  const search = fields.get("search") ?? "";
  /** @type {View} */
  const view = {
    screen: fields.get("screen") ?? "",
    search: search.length > MAX_SEARCH_LENGTH ? "" : search,
    selection: readNumbers(fields.get("selection"), rules.countFunctions(by)),
    row: fields.get("row") ?? "",
    sort: fields.get("sort") ?? "",
    zoom: readNumbers(fields.get("zoom"), rules.countFunctions(by)),
    span: readSpan(fields.get("span"), length),
    stall: readNumbers(fields.get("stall")).slice(0, 2),
    inverted: fields.get("inverted") === "true",
    threads: fields.get("threads") === "true",
    clock: fields.get("clock") ?? "",
    widths: fields.get("widths") ?? "",
    // An address from this page lists all patterns, so it can lack the report's own highlights.
    patterns: patterns.length || fields.get("report") === id ? patterns : initial.patterns,
    range: readSpan(fields.get("range"), length),
    tasks: readTasks(fields, rules),
    by,
    reason: readReasons(fields.get("reason")),
    "no-idle": initial["no-idle"] !== (fields.get("no-idle") === String(!initial["no-idle"])),
  };
  const used = new Set(new URLSearchParams(formatAddress(view, rules)).keys());
  const isDamaged = [...fields].some(
    ([key, value]) => !used.has(key) && value !== String(initial[/** @type {keyof View} */ (key)]),
  );
  const notice = isForeign
    ? "This address is from another report, so its range and selection were left out."
    : isDamaged
      ? "A part of the address does not fit this report, and was left out."
      : "";
  return { view, notice };
}
