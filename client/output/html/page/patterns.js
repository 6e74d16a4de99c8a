// Parses and matches patterns as client/filter/pattern.c does, so that a saved view means the same
// to profctl. The cases in tests/unit/client/answers check that the two agree.
import { isCode } from "./data.js";
import { compileModule, compileQuery, NO_FIT } from "./function-query.js";
import { nearestFunction } from "./nearest-function.js";
import { showStacks, skipFrames, wholeStacks } from "./skipping.js";
import { chosenThreads } from "./totals.js";

/**
 * @typedef {import("./data.js").FunctionInfo} FunctionInfo
 * @typedef {{effect: string, text: string, colour: string}} Pattern
 * @typedef {{shown: Uint8Array, colour: Uint8Array, unmatched: Map<string, string>,
 *   skipped: Uint8Array}} PathMatches `skipped` is indexed by the paths before any skip.
 *   `shown` and `colour` are indexed by path. `unmatched` has the patterns that match nothing, each
 *   with the function that may have been meant, or "".
 */

export const COLOURS = ["", "cyan", "yellow", "green", "red", "magenta", "blue"];
const MAX_STEPS = 1024;
const MAX_PATTERN_BYTES = 65536;
/** Each suggestion compares the pattern with every function. */
const MAX_SUGGESTIONS = 8;

/** @param {string} step @param {boolean} inPath true if the pattern has several steps
 * @returns {(info: FunctionInfo) => number} gives the fit of a function */
function compileStep(step, inPath) {
  const fitModule = /^module:(?!:)/.test(step) && compileModule(step.slice("module:".length));
  const fitCode = compileQuery(step);
  return (info) => {
    if (!isCode(info))
      return step === info.name && (info.kind !== "process" || inPath) ? 0 : NO_FIT;
    if (step === "@system" && info.kind === "kernel") return 0;
    if (step === "@system" || step === "@std") return info.isStandard ? 0 : NO_FIT;
    return (fitModule || fitCode)(info);
  };
}

/** Returns 1 for each function that competes to be a step's closest fit: the code of the chosen
 * threads, unless it is folded.
 * @param {import("./data.js").Profile} profile @param {import("./state.js").Choices} choices */
function findContenders(profile, choices) {
  const { functions, sampleThread, sampleStack } = profile;
  const contends = Uint8Array.from(functions, (info) => Number(isCode(info) && !info.isFolded));
  if (!choices.tasks.ids.length || !choices.patterns.length) return contends;
  const { tree, stackPath } = wholeStacks(profile);
  const chosen = chosenThreads(profile, choices);
  const [isSampled, ran] = [new Uint8Array(tree.count), new Uint8Array(functions.length)];
  sampleStack.forEach((stack, i) => (isSampled[stackPath[stack]] |= chosen[sampleThread[i]]));
  for (let path = tree.count - 1; path > 0; path--) {
    isSampled[tree.parent[path]] |= isSampled[path];
    ran[tree.functionId[path]] |= isSampled[path];
  }
  return contends.map((each, id) => each & ran[id]);
}

/** Returns, for each step of a pattern such as "a;b;c", 1 for each function that the step selects:
 * those that fit it as closely as any contender.
 * @param {FunctionInfo[]} functions @param {Uint8Array} contends @param {Pattern} pattern */
function matchSteps(functions, contends, { effect, text }) {
  return splitSteps(text).map((step, index, { length }) => {
    const fits = functions.map(compileStep(step, length > 1));
    const closest = fits.reduce((min, fit, id) => (contends[id] ? Math.min(min, fit) : min), NO_FIT);
    const needsCode = effect === "skip" && index === length - 1;
    return Uint8Array.from(fits, (fit, id) =>
      Number(fit !== NO_FIT && fit <= closest && (!needsCode || isCode(functions[id]))),
    );
  });
}

/** Strips ASCII white space only, as profctl does. The lookbehind keeps a long run of spaces in the
 * middle from taking quadratic time. @param {string} text */
function strip(text) {
  return text.replace(/^[ \t\n\f\r]+|(?<![ \t\n\f\r])[ \t\n\f\r]+$/g, "");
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
export function parsePattern(effect, typed) {
  const parts = effect === "highlight" ? /^(.*)=(.*)$/su.exec(typed) : null;
  const word = strip(parts?.[2] ?? "");
  if (!parts || !/^#?[a-zA-Z\d]+$/.test(word)) return { effect, text: strip(typed), colour: "" };
  return { effect, text: strip(parts[1]), colour: word.toLowerCase() };
}

/** Returns the reason why profctl would refuse the patterns, or "". The patterns in `filters`,
 * which the report was made with, count towards MAX_STEPS, because a saved view holds them too.
 * @param {Pattern[]} patterns @param {import("./data.js").Profile["filters"]} filters */
export function findProblem(patterns, filters) {
  const steps = patterns.flatMap(({ text }) => splitSteps(text));
  const fixedSteps = filters
    .filter(({ name }) => ["focus", "hide", "collapse", "skip"].includes(name))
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
    .replace(/[*?[\\]|^m(?=odule:)|^@/g, "\\$&")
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

/** Whether a pattern's steps end at the path. They may name a skipped frame, or leave it out.
 * @param {import("./data.js").PathTree} tree @param {Uint8Array[]} steps @param {number} path
 * @param {Uint8Array} [skipped] by path */
function endsAt({ functionId, parent }, steps, path, skipped) {
  if (!steps[steps.length - 1][functionId[path]]) return false;
  /** The steps that the frame `at` could be, or -1 once all have matched. */
  let wanted = [steps.length - 2];
  for (let at = parent[path]; at && wanted.length && !wanted.includes(-1); at = parent[at]) {
    const next = wanted.filter((step) => steps[step][functionId[at]]).map((step) => step - 1);
    wanted = skipped?.[at] ? [...new Set([...wanted, ...next])] : next;
  }
  return wanted.includes(-1);
}

/** Matches the chosen patterns, and gives the profile the tree that their skips leave. The result
 * depends on the patterns and the tasks, but not on the range.
 * @param {import("./data.js").Profile} profile @param {import("./state.js").Choices} choices
 * @returns {PathMatches} */
export function matchPatterns(profile, choices) {
  const whole = wholeStacks(profile);
  const contends = findContenders(profile, choices);
  const patterns = choices.patterns.map((pattern) => ({
    ...pattern,
    steps: matchSteps(profile.functions, contends, pattern),
  }));
  const has = (/** @type {string} */ wanted) => patterns.some(({ effect }) => effect === wanted);
  const [FOCUSED, HIDDEN] = [1, 2];
  const [passed, skipped] = [0, 0].map(() => new Uint8Array(whole.tree.count));
  const unmatched = new Map(patterns.map(({ text }) => [text, ""]));
  for (let path = 1; patterns.length && path < whole.tree.count; path++) {
    passed[path] = passed[whole.tree.parent[path]];
    for (const { effect, text, steps } of patterns) {
      if (!endsAt(whole.tree, steps, path, skipped)) continue;
      unmatched.delete(text);
      skipped[path] |= Number(effect === "skip");
      passed[path] |= effect === "hide" ? HIDDEN : effect === "focus" ? FOCUSED : 0;
    }
  }
  const misspelt = patterns.filter((each) => unmatched.has(each.text));
  for (const { text, steps } of misspelt.slice(-MAX_SUGGESTIONS)) {
    const unknown = splitSteps(text).find((_, index) => !steps[index].includes(1));
    if (unknown) unmatched.set(text, nearestFunction(profile.functions, unknown));
  }
  const wanted = has("focus") ? FOCUSED : 0;
  let shown = passed.map((each) => Number(each === wanted));
  showStacks(profile, has("skip") ? skipFrames(profile, skipped, shown) : whole);
  const { tree } = profile;
  if (has("skip")) shown = new Uint8Array(tree.count).fill(1, 1);

  const colour = new Uint8Array(tree.count);
  const highlights = patterns.filter((each) => each.colour);
  for (let path = 1; highlights.length && path < tree.count; path++) {
    colour[path] = colour[tree.parent[path]];
    for (const each of highlights)
      if (endsAt(tree, each.steps, path)) colour[path] = COLOURS.indexOf(each.colour);
  }
  return { shown, colour, unmatched, skipped };
}
