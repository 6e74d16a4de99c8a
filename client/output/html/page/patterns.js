// Parses and matches patterns as client/filter/pattern.c does, so that a saved view means the same
// to profctl. The cases in tests/unit/client/answers check that the two agree.
import { compileModule, compileQuery, NO_FIT } from "./function-query.js";

/**
 * @typedef {import("./data.js").FunctionInfo} FunctionInfo
 * @typedef {{effect: string, text: string, colour: string}} Pattern
 * @typedef {{shown: Uint8Array, colour: Uint8Array, unmatched: Set<string>}} PathMatches
 *   `shown` and `colour` are indexed by path. `unmatched` has the patterns that match nothing.
 */

export const COLOURS = ["", "cyan", "yellow", "green", "red", "magenta", "blue"];
const MAX_STEPS = 1024;
const MAX_PATTERN_BYTES = 65536;

/** @param {string} step @param {boolean} inPath true if the pattern has several steps
 * @returns {(info: FunctionInfo) => number} gives the fit of a function */
function compileStep(step, inPath) {
  const fitModule = /^module:(?!:)/.test(step) && compileModule(step.slice("module:".length));
  const fitCode = compileQuery(step);
  return (info) => {
    if (!isCode(info))
      return step === info.name && (info.kind !== "process" || inPath) ? 0 : NO_FIT;
    return (fitModule || fitCode)(info);
  };
}

/** @param {FunctionInfo} info */
function isCode({ kind }) {
  return kind === "user" || kind === "kernel";
}

/** Returns 1 for each function that the step selects. A step is one part of a pattern such as
 * "a;b;c", and it selects the functions that fit it most closely. A folded function does
 * not count as a closer fit.
 * @param {FunctionInfo[]} functions @param {string} step @param {boolean} inPath */
function matchStep(functions, step, inPath) {
  const fits = functions.map(compileStep(step, inPath));
  const closest = fits.reduce(
    (least, fit, id) =>
      isCode(functions[id]) && !functions[id].isFolded ? Math.min(least, fit) : least,
    NO_FIT,
  );
  return Uint8Array.from(fits, (fit) => Number(fit !== NO_FIT && fit <= closest));
}

/** Strips ASCII white space only, as profctl does. @param {string} text */
function strip(text) {
  return text.replace(/^[ \t\n\f\r]+|[ \t\n\f\r]+$/g, "");
}

/** @param {string} text */
function splitSteps(text) {
  return text.split(";").map(strip);
}

/** Returns the pattern as it is written in a flag or a view file. @param {Pattern} pattern */
export function spellPattern({ text, colour }) {
  return colour ? `${text}=${colour}` : text;
}

/** Splits "=COLOUR" off a highlight. Only a word is a colour, so "operator==" has none.
 * @param {string} effect @param {string} typed @returns {Pattern} */
function parsePattern(effect, typed) {
  const parts = effect === "highlight" ? /^(.*)=(.*)$/su.exec(typed) : null;
  const word = strip(parts?.[2] ?? "");
  if (!parts || !/^#?[a-zA-Z\d]+$/.test(word)) return { effect, text: strip(typed), colour: "" };
  return { effect, text: strip(parts[1]), colour: word.toLowerCase() };
}

/** Returns the reason why profctl would refuse the patterns, or "". The patterns in `filters`,
 * which the report was made with, count towards MAX_STEPS, because a saved view holds them too.
 * @param {Pattern[]} patterns @param {import("./data.js").Profile["filters"]} filters */
function findProblem(patterns, filters) {
  const steps = patterns.flatMap(({ text }) => splitSteps(text));
  const fixedSteps = filters
    .filter(({ name }) => ["focus", "hide", "collapse"].includes(name))
    .flatMap(({ value }) => splitSteps(value));
  const unknown = patterns.find(({ colour }) => !COLOURS.includes(colour));
  if (unknown) return `'${unknown.colour}' is not a colour: use ${COLOURS.slice(1).join(", ")}.`;
  if (steps.some((step) => !step || step === "module:"))
    return "The pattern lacks a name: give a function, module:GLOB, or a path such as a;b.";
  if (steps.length + fixedSteps.length > MAX_STEPS)
    return `The patterns have over ${MAX_STEPS} names: remove some, or choose a function.`;
  const encoder = new TextEncoder();
  if (patterns.some((each) => encoder.encode(spellPattern(each)).length > MAX_PATTERN_BYTES))
    return "The pattern is too long: shorten it with *.";
  return "";
}

/** Returns `earlier` with the typed patterns added, and an error message if the result is invalid.
 * Highlighting the same pattern again moves it to the next colour. A focus replaces earlier ones,
 * because a stack needs to match only one focus, so keeping them would widen the view.
 * @param {import("./data.js").Profile} profile @param {Pattern[]} earlier
 * @param {string} effect @param {string[]} typed */
export function addPatterns({ filters }, earlier, effect, typed) {
  const added = typed.map((text) => parsePattern(effect, text));
  const ofEffect = earlier.filter((each) => each.effect === effect);
  const same = ofEffect.filter(({ text }) => added.some((each) => each.text === text));
  const turn = same.length ? COLOURS.indexOf(same[0].colour) : ofEffect.length;
  const colour = effect === "highlight" ? COLOURS[1 + (turn % (COLOURS.length - 1))] : "";
  const replaced = effect === "focus" ? ofEffect : same;
  const patterns = [
    ...earlier.filter((each) => !replaced.includes(each)),
    ...added.map((each) => ({ ...each, colour: each.colour || colour })),
  ];
  return { patterns, problem: findProblem(patterns, filters) };
}

/** False for a name that a pattern cannot hold literally. Patterns are split at ";" and stripped,
 * and U+FFFD stands for bytes that were not UTF-8. @param {string} name */
function canMatchLiterally(name) {
  return !/[;\ufffd]/.test(name) && strip(name) === name;
}

/** @param {FunctionInfo[]} functions @param {FunctionInfo} info */
function spellFunction(functions, { name, plainName = name, module }) {
  if (!module) return name;
  const escaped = plainName
    .replace(/[*?[\\]|^m(?=odule:)/g, "\\$&")
    .replace(/;|^[ \t\n\f\r]|[ \t\n\f\r]$/g, "?")
    .replace(/\ufffd+/g, "*");
  const suffix = name.slice(plainName.length);
  const isInOtherModule = functions.some(
    (other) =>
      (other.plainName ?? other.name) === plainName && other.module && other.module !== module,
  );
  const prefix = isInOtherModule && canMatchLiterally(module) ? `${module}:` : "";
  return prefix + escaped + (/[;\ufffd]/.test(suffix) ? "" : suffix);
}

/** Returns the patterns that together match a chain of calls, as pattern_spell_calls() in
 * client/model/pattern-spelling.c does.
 * @param {FunctionInfo[]} functions @param {number[]} calls function ids, outermost first */
export function spellCalls(functions, calls) {
  const steps = calls
    .map((id) => functions[id])
    .filter((each) => each.module || canMatchLiterally(each.name));
  const text = steps.map((each) => spellFunction(functions, each)).join(";");
  if (steps.length === 1 && steps[0].kind === "process")
    return [`${text};*`, `${text};[incomplete]`];
  return steps.length ? [text] : [];
}

/** @param {import("./data.js").PathTree} tree @param {string} text
 * @param {(path: number) => void} visit is called for each path at which the pattern ends */
function findEnds({ functions, functionId, parent, count }, text, visit) {
  const steps = splitSteps(text);
  const stepMatches = steps.map((step) => matchStep(functions, step, steps.length > 1));
  const last = stepMatches[steps.length - 1];
  for (let path = 1; path < count; path++) {
    if (!last[functionId[path]]) continue;
    let step = steps.length - 2;
    let at = parent[path];
    for (; step >= 0 && at && stepMatches[step][functionId[at]]; at = parent[at]) step--;
    if (step < 0) visit(path);
  }
}

/** @param {import("./data.js").PathTree} tree @param {Pattern[]} patterns @returns {PathMatches} */
export function matchPatterns(tree, patterns) {
  const [FOCUSED, HIDDEN] = [1, 2];
  const wanted = patterns.some(({ effect }) => effect === "focus") ? FOCUSED : 0;
  const passed = new Uint8Array(tree.count);
  const colour = new Uint8Array(tree.count);
  const shown = new Uint8Array(tree.count).fill(1);
  const unmatched = new Set(patterns.map(({ text }) => text));
  for (const pattern of patterns) {
    let found = false;
    findEnds(tree, pattern.text, (path) => {
      found = true;
      if (pattern.effect === "highlight") colour[path] = COLOURS.indexOf(pattern.colour);
      else passed[path] |= pattern.effect === "hide" ? HIDDEN : FOCUSED;
    });
    if (found) unmatched.delete(pattern.text);
  }
  for (let path = 1; patterns.length && path < tree.count; path++) {
    passed[path] |= passed[tree.parent[path]];
    colour[path] ||= colour[tree.parent[path]];
    shown[path] = passed[path] === wanted ? 1 : 0;
  }
  return { shown, colour, unmatched };
}
